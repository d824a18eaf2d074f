//! Launches that were refused. Such a kernel did not run, and printing the error does not change
//! that. It is no fault only if the program reads the error and then launches the kernel properly.

use diagnostic::{Diagnostic, Verdict};

use crate::host::{Api, Host, Origin};

/// A loop may be refused without end.
const MOST_KEPT: usize = 256;

/// What a launch is meant to do: its kernel, and the pointers among its arguments.
#[derive(Clone, PartialEq)]
pub(super) struct Purpose {
    pub function: u64,
    pub pointers: Vec<u64>,
}

#[derive(Clone)]
struct Refusal {
    purpose: Purpose,
    message: String,
    origin: Origin,
    thread: u64,
    was_read: bool,
    /// The driver returns the error from the call itself, where tests of a library expect it.
    is_the_drivers: bool,
}

#[derive(Clone, Default)]
pub(super) struct Refusals {
    open: Vec<Refusal>,
    any_was_accepted: bool,
}

impl Refusals {
    pub fn add(&mut self, host: &mut Host, purpose: Purpose, message: String) {
        host.call.is_explained = true;
        if self.open.len() < MOST_KEPT {
            let is_the_drivers = host.call.api == Api::Driver;
            let (origin, thread, was_read) =
                (host.origin.clone(), host.call.thread, is_the_drivers);
            self.open.push(Refusal { purpose, message, origin, thread, was_read, is_the_drivers });
        }
    }

    pub fn error_was_read(&mut self, thread: u64) {
        self.open.iter_mut().for_each(|refusal| refusal.was_read |= refusal.thread == thread);
    }

    pub fn was_accepted(&mut self, host: &mut Host, purpose: &Purpose) {
        self.any_was_accepted = true;
        for refusal in self.open.extract_if(.., |it| it.was_read && it.purpose == *purpose) {
            refusal.warn(host);
        }
    }

    pub fn report(&mut self, host: &mut Host) {
        for refusal in self.open.drain(..) {
            if refusal.is_the_drivers && self.any_was_accepted {
                refusal.warn(host);
                continue;
            }
            let (unread, help) = match refusal.was_read {
                true => ("", "correct the launch"),
                false => (
                    ", and the program never reads it",
                    "correct the launch, and check `cudaGetLastError()` after each one",
                ),
            };
            let fault = Diagnostic::fault(Verdict::InvalidLaunch, refusal.message + unread);
            host.blame(&refusal.origin, fault.with_help(help));
        }
    }
}

impl Refusal {
    fn warn(self, host: &mut Host) {
        let warning = Diagnostic::warning("host", self.message).with_help("correct the launch");
        host.blame(&self.origin, warning);
    }
}
