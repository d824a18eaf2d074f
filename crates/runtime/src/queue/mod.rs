//! Streams, events and graphs: where work waits for its turn, and where the host waits for it.
//!
//! Work runs as early as it may, which is at once unless a callback or a kernel that spins is
//! ahead of it. But it counts as unfinished until the host has waited for it, and only then may the
//! host use its memory.

mod callbacks;
mod capture;
mod graphs;
mod queries;
mod streams;

use std::collections::{HashMap, VecDeque};

pub(crate) use capture::CaptureMode;
pub(crate) use graphs::{Graph, Node};
pub(crate) use streams::{Event, Stream, StreamId};

use crate::errors::{Code, Failure, Result};
use crate::host::{Host, Origin};
use crate::order::{Clock, Lane, Lanes, Ticket, Turn};
use crate::work::{Engine, Interest, Work};

/// Handles are above this, and this far apart, so that they look like pointers.
const FIRST_HANDLE: u64 = 0x1000;
const HANDLE_STEP: u64 = 0x10;

#[derive(Clone)]
struct Job {
    turn: Turn,
    origin: Origin,
    work: Work,
}

#[derive(Clone, Default)]
pub(crate) struct Queue {
    pub engine: Engine,
    streams: HashMap<StreamId, Stream>,
    pub events: HashMap<u64, Event>,
    pub graphs: HashMap<u64, Graph>,
    captures: capture::Captures,
    /// The error of a kernel that crashed, once the program has seen it. Every call then fails.
    pub crash: Option<Code>,
    lanes: Lanes,
    /// The lane of the first work.
    first_lane: Option<Lane>,
    /// Work that has not run yet, in the order in which it was asked for.
    waiting: VecDeque<Job>,
    pub callbacks: callbacks::Callbacks,
    queries: queries::Queries,
    /// The last event whose time was asked for before it was ready.
    timed_too_early: Option<u64>,
    handles: u64,
}

impl Queue {
    pub fn new_handle(&mut self) -> u64 {
        self.handles += 1;
        FIRST_HANDLE + self.handles * HANDLE_STEP
    }

    /// Puts work in a stream, or in the graph that the stream is being captured into.
    pub fn submit(&mut self, host: &Host, stream: StreamId, work: Work) -> Result {
        if self.is_captured_now(stream)? {
            return self.capture_work(stream, host.origin.clone(), work);
        }
        self.enqueue(host, stream, &Clock::default(), work).map(drop)
    }

    fn enqueue(&mut self, host: &Host, stream: StreamId, also: &Clock, work: Work) -> Result<Turn> {
        let blocking = self.blocking(stream)?;
        let turn = self.lanes.take_turn(stream.lane(), blocking, also);
        self.push(Job { turn: turn.clone(), origin: host.origin.clone(), work });
        Ok(turn)
    }

    fn push(&mut self, job: Job) {
        let lane = job.turn.ticket.lane;
        self.engine.has_several_lanes |= *self.first_lane.get_or_insert(lane) != lane;
        self.waiting.push_back(job);
    }

    /// Runs all the work that can run now.
    pub fn advance(&mut self, host: &mut Host) -> Result {
        // The first work of each lane that is held up.
        let mut held_up: Vec<Ticket> = self.callbacks.under_way().collect();
        let mut index = 0;
        while let Some(job) = self.waiting.get(index) {
            let (ticket, is_callback) = (job.turn.ticket, matches!(job.work, Work::Callback(_)));
            let must_wait = held_up.iter().any(|&earlier| job.turn.after.has(earlier));
            if (must_wait || is_callback) && held_up.iter().all(|it| it.lane != ticket.lane) {
                held_up.push(ticket);
            }
            if must_wait {
                index += 1;
            } else if let Some(job) = self.waiting.remove(index) {
                match self.run(host, &job) {
                    Err(Failure::MustWait) => {
                        self.waiting.insert(index, job);
                        held_up.push(ticket);
                        index += 1;
                    }
                    Err(failure @ Failure::OrdersDiffer(_)) => {
                        self.waiting.insert(index, job);
                        return Err(failure);
                    }
                    ran => ran?,
                }
            }
        }
        if let Some(finished) = self.engine.memory.take_finished(host) {
            self.lanes.host_waits_for(&finished);
            self.engine.memory.end_uses(host, &self.lanes)?;
        }
        Ok(())
    }

    fn run(&mut self, host: &mut Host, job: &Job) -> Result {
        if let Work::Callback(function) = job.work {
            return self.callbacks.start(host, function, job.turn.clone());
        }
        let call = std::mem::replace(&mut host.origin, job.origin.clone());
        let ran = self.engine.perform(host, &job.turn, &job.work);
        host.origin = call;
        ran
    }

    /// The call behind the first launch that has not run yet.
    pub fn next_launch(&self) -> Option<Origin> {
        let job = self.waiting.iter().find(|job| matches!(job.work, Work::Launch(_)))?;
        Some(job.origin.clone())
    }

    /// Holds the current call until the work that it means has really run. That is not yet a wait.
    fn let_run(&mut self, interest: Interest, is_meant: impl Fn(Ticket) -> bool) -> Result {
        let waiting = self.waiting.iter().map(|job| job.turn.ticket);
        if waiting.chain(self.callbacks.under_way()).any(&is_meant) {
            self.callbacks.hurry(&is_meant);
            self.engine.note_interest(interest, is_meant);
            return Err(Failure::MustWait);
        }
        Ok(())
    }

    fn wait_for(&mut self, host: &mut Host, work: &Clock) -> Result {
        self.let_run(Interest::Waits, |ticket| work.has(ticket))?;
        self.lanes.host_waits_for(work);
        self.show_results(host)
    }

    pub fn wait_for_all(&mut self, host: &mut Host) -> Result {
        self.let_run(Interest::Waits, |_| true)?;
        self.lanes.host_waits_for_all();
        self.show_results(host)
    }

    /// Success counts as a wait for the work.
    fn ask_about(&mut self, host: &mut Host, work: &Clock) -> Result {
        let callers = host.origin.callers().collect();
        let is_due = self.queries.ask(callers, work, self.lanes.unfinished(work));
        self.callbacks.may_be_timed |= self.callbacks.under_way().count() > 0;
        self.engine.memory.excuse_first_reads();
        let is_ready = is_due && self.let_run(Interest::Asks, |ticket| work.has(ticket)).is_ok();
        Code::NOT_READY.unless(is_ready)?;
        self.wait_for(host, work)
    }

    fn show_results(&mut self, host: &mut Host) -> Result {
        self.engine.memory.end_uses(host, &self.lanes)?;
        if !self.engine.printed.is_empty() {
            host.program.print(&std::mem::take(&mut self.engine.printed))?;
        }
        self.crash = self.crash.or(self.engine.crash);
        self.crash.map_or(Ok(()), |code| Err(code.into()))
    }

    /// For the calls that tidy up, which work after a crash too.
    pub fn wait_despite_crash(&mut self, host: &mut Host) -> Result {
        match self.wait_for_all(host) {
            Err(Failure::Returns(_)) => Ok(()),
            other => other,
        }
    }

    /// What `cudaDeviceReset` does.
    pub fn reset(&mut self, host: &mut Host) -> Result {
        self.wait_despite_crash(host)?;
        (self.streams, self.events, self.graphs, self.captures, self.crash) = Default::default();
        self.engine.reset(host)
    }
}
