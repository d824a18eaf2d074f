//! A callback runs on a thread of its own, and the work behind it waits until it has ended.
//!
//! It may tell the rest of the program that results are there, so its start counts as a wait by the
//! host. To let no missing wait slip through, it starts late: when the program waits for it, or else
//! after a pause, since the program may be waiting in a way that CUDA cannot see.
//!
//! Other faults show only if it runs at once, or only if it comes later than a `sleep`. Copies of
//! the program try both: see `trials`.

use std::time::{Duration, Instant};

use super::Queue;
use crate::errors::{Failure, Result};
use crate::host::{Host, HostFunction};
use crate::memory::Unwatched;
use crate::order::{Ticket, Turn};

/// Each pause that runs out makes the next one half as long.
const FIRST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Callbacks {
    /// Those whose turn has come, and that have not ended.
    under_way: Vec<Callback>,
    pub pause: Duration,
    /// If it is `Changed`, each runs at once.
    pub timing: Unwatched,
    /// Whether the program may have looked out for one, or one has overtaken another. What it prints
    /// may then rightly depend on when they ran.
    pub may_be_timed: bool,
}

#[derive(Clone)]
struct Callback {
    function: HostFunction,
    turn: Turn,
    since: Instant,
    is_waited_for: bool,
    /// Known once it has begun. As on a GPU, one runs at a time.
    thread: Option<u64>,
}

impl Default for Callbacks {
    fn default() -> Self {
        let (under_way, timing, may_be_timed) = Default::default();
        Self { under_way, pause: FIRST_PAUSE, timing, may_be_timed }
    }
}

impl Callbacks {
    pub(super) fn under_way(&self) -> impl Iterator<Item = Ticket> {
        self.under_way.iter().map(|callback| callback.turn.ticket)
    }

    pub(super) fn start(&mut self, host: &mut Host, function: HostFunction, turn: Turn) -> Result {
        // The program must be copied before it has the callback's thread.
        self.timing.meet();
        if self.timing == Unwatched::Met {
            return Err(Failure::MustWait);
        }
        let (since, is_waited_for) = (Instant::now(), self.timing == Unwatched::Changed);
        self.under_way.push(Callback { function, turn, since, is_waited_for, thread: None });
        host.program.start_callback_thread()
    }

    pub(super) fn hurry(&mut self, is_meant: impl Fn(Ticket) -> bool) {
        self.under_way.iter_mut().for_each(|it| it.is_waited_for |= is_meant(it.turn.ticket));
    }

    /// Holds the thread that has queued a callback which is to run at once. The callback may need a
    /// lock that this thread has, so it is not held for long.
    pub fn let_catch_up(&self) -> Result {
        let is_fresh = |callback: &Callback| callback.since.elapsed() < FIRST_PAUSE;
        let must_wait = self.timing == Unwatched::Changed && self.under_way.iter().any(is_fresh);
        if must_wait { Err(Failure::MustWait) } else { Ok(()) }
    }

    pub fn end(&mut self, thread: u64) {
        self.under_way.retain(|callback| callback.thread != Some(thread));
    }

    pub fn runs_on(&self, thread: u64) -> bool {
        self.under_way.iter().any(|callback| callback.thread == Some(thread))
    }
}

impl Queue {
    /// Gives the calling thread a callback to run, once one is due.
    pub fn begin_callback(&mut self, host: &mut Host) -> Result<HostFunction> {
        let Callbacks { under_way, pause, may_be_timed, .. } = &mut self.callbacks;
        let is_free = under_way.iter().all(|callback| callback.thread.is_none());
        let due = under_way.iter().position(|it| it.is_waited_for || it.since.elapsed() > *pause);
        let due = due.filter(|_| is_free).ok_or(Failure::MustWait)?;
        let callback = &mut under_way[due];
        *may_be_timed |= due > 0 || !callback.is_waited_for;
        if !callback.is_waited_for {
            *pause /= 2;
        }
        callback.thread = Some(host.call.thread);
        let function = callback.function;
        self.lanes.host_waits_for(&callback.turn.after);
        match self.show_results(host) {
            Ok(()) | Err(Failure::Returns(_)) => Ok(function),
            Err(failure) => Err(failure),
        }
    }
}
