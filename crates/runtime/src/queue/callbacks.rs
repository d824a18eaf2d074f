//! A callback runs on a thread of its own, and the work behind it waits until it has ended.
//!
//! It may tell the rest of the program that results are there, so its start counts as a wait by the
//! host. To let no missing wait slip through, it starts late: when the program waits, or else after
//! a pause, since the program may be waiting for it in a way that CUDA cannot see.

use std::time::{Duration, Instant};

use super::Queue;
use crate::errors::{Failure, Result};
use crate::host::{Host, HostFunction};
use crate::order::{Ticket, Turn};

/// Each pause that runs out makes the next one half as long.
const FIRST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub(super) struct Callbacks {
    /// As on a GPU, there is one at a time.
    current: Option<Callback>,
    pauses: u32,
}

#[derive(Clone)]
struct Callback {
    turn: Turn,
    /// `None` once the program waits for it.
    pause_ends: Option<Instant>,
    /// Known once it has begun.
    thread: Option<u64>,
}

impl Callbacks {
    pub fn under_way(&self) -> Option<Ticket> {
        self.current.as_ref().map(|callback| callback.turn.ticket)
    }

    pub fn start(&mut self, host: &mut Host, function: HostFunction, turn: Turn) -> Result {
        let pause_ends = Some(Instant::now() + FIRST_PAUSE / 2_u32.saturating_pow(self.pauses));
        self.current = Some(Callback { turn, pause_ends, thread: None });
        host.program.call_on_thread(function)
    }

    pub fn hurry(&mut self) {
        self.current.iter_mut().for_each(|callback| callback.pause_ends = None);
    }
}

impl Queue {
    pub fn callback_begins(&mut self, host: &mut Host) -> Result {
        let Some(callback) = &mut self.callbacks.current else { return Ok(()) };
        match callback.pause_ends {
            Some(end) if Instant::now() < end => return Err(Failure::MustWait),
            Some(_) => self.callbacks.pauses += 1,
            None => {}
        }
        callback.thread = Some(host.call.thread);
        self.lanes.host_waits_for(&callback.turn.after);
        self.show_results(host)
    }

    pub fn callback_ends(&mut self) {
        self.callbacks.current = None;
    }

    pub fn is_callback(&self, thread: u64) -> bool {
        self.callbacks.current.as_ref().is_some_and(|callback| callback.thread == Some(thread))
    }
}
