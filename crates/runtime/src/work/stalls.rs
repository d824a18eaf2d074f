//! A kernel may spin until the host sets a flag. The simulator sees only a loop that never ends.
//!
//! Such a launch stays in its stream while the program goes on. When the flag changes, it is run
//! again from its start. If the host waits for it instead, neither will ever go on.

use std::rc::Rc;
use std::time::{Duration, Instant};

use rangemap::RangeSet;
use simulator::{Outcome, Problem};

use super::{Engine, KernelLaunch};
use crate::errors::{Failure, Result};
use crate::host::{Host, Origin};
use crate::memory::Memory;
use crate::order::Ticket;

/// For so long the host may keep asking, or wait while it has other threads.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a call does about work that has not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Asks,
    Waits,
}

#[derive(Clone)]
pub(super) struct Stall {
    ticket: Ticket,
    origin: Origin,
    asked: KernelLaunch,
    outcome: Rc<Outcome>,
    /// What it found in the memory that it may be waiting on.
    found: Found,
    /// That of the current call.
    interest: Option<Interest>,
    first_interest: Option<Instant>,
}

/// The bytes of each flag in the host's memory, and the version of each buffer of the device.
type Found = (Vec<u8>, Vec<u64>);

/// Whether the launch has no fault but that it did not end.
pub(super) fn only_spins(outcome: &Outcome) -> bool {
    let spins = |problem: &_| matches!(problem, Problem::Timeout(_) | Problem::WaitsForLaterBlock);
    !outcome.faults.is_empty() && outcome.faults.iter().all(|fault| spins(&fault.problem))
}

fn look(host: &mut Host, memory: &mut Memory, outcome: &Outcome) -> Result<Found> {
    let mut flags = Vec::new();
    for flag in outcome.sharing.flags.iter().cloned().collect::<RangeSet<_>>() {
        for (buffer, bytes) in memory.parts_of(flag) {
            memory.fetch_from_host(host, buffer, bytes.clone())?;
            flags.extend(&memory.contents.bytes(buffer)[bytes]);
        }
    }
    let on_device = outcome.read.iter().filter(|&&buffer| !memory.is_mirrored(buffer));
    Ok((flags, on_device.map(|&buffer| memory.contents.version(buffer)).collect()))
}

impl Engine {
    /// Keeps a launch that spins. It always fails, so that the queue keeps it too.
    pub(super) fn stall(
        &mut self,
        host: &mut Host,
        ticket: Ticket,
        asked: &KernelLaunch,
        outcome: Rc<Outcome>,
    ) -> Result {
        let found = look(host, &mut self.memory, &outcome)?;
        let (origin, asked, interest, first_interest) =
            (host.origin.clone(), asked.clone(), None, None);
        self.stalls.push(Stall { ticket, origin, asked, outcome, found, interest, first_interest });
        self.await_flags();
        Err(Failure::MustWait)
    }

    fn await_flags(&mut self) {
        let flags = self.stalls.iter().flat_map(|stall| &stall.outcome.sharing.flags);
        self.memory.awaited = flags.cloned().collect();
    }

    pub fn note_interest(&mut self, interest: Interest, is_meant: impl Fn(Ticket) -> bool) {
        for stall in self.stalls.iter_mut().filter(|stall| is_meant(stall.ticket)) {
            stall.interest = Some(interest);
            stall.first_interest.get_or_insert_with(Instant::now);
        }
    }

    /// Succeeds if the launch with this ticket can run now.
    pub(super) fn look_for_news(&mut self, host: &mut Host, ticket: Ticket) -> Result {
        let Some(index) = self.stalls.iter().position(|it| it.ticket == ticket) else {
            return Ok(());
        };
        let stall = &mut self.stalls[index];
        let (interest, name) = (stall.interest.take(), host.origin.name.clone());
        if look(host, &mut self.memory, &stall.outcome)? != stall.found {
            if !stall.outcome.changed.is_empty() {
                let what = format!("`{name}` stores to memory and then waits for a flag. That");
                return Err(host.unsupported(&what));
            }
            self.stalls.remove(index);
            self.await_flags();
            return Ok(());
        }

        let host_could_free_it = !stall.outcome.sharing.flags.is_empty();
        let is_hopeless = interest == Some(Interest::Waits)
            && !(host_could_free_it && host.process.has_several_threads());
        let is_overdue =
            interest.and(stall.first_interest).is_some_and(|it| it.elapsed() > PATIENCE);
        if is_overdue && host_could_free_it {
            let what = format!("`{name}` waits over {PATIENCE:?} for the host to set a flag. That");
            return Err(host.unsupported(&what));
        }
        if is_hopeless || is_overdue {
            let stall = self.stalls.remove(index);
            return self.conclude(host, &stall.asked, &stall.outcome);
        }
        Err(Failure::MustWait)
    }

    /// The program has ended, and has never freed these launches.
    pub fn report_stalls(&mut self, host: &mut Host) {
        for stall in std::mem::take(&mut self.stalls) {
            host.origin = stall.origin;
            self.conclude(host, &stall.asked, &stall.outcome).ok();
        }
    }
}
