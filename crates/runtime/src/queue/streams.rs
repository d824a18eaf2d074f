//! Streams and events, and how long each call keeps the host waiting.

use diagnostic::Verdict;
use simulator::Buffer;

use super::Queue;
use super::capture::Position;
use crate::errors::{Code, Failure, Result};
use crate::host::Host;
use crate::memory::{Kind, Unwatched};
use crate::order::{Blocking, Clock, Lane};
use crate::work::{Interest, Moment, Work};

/// The flag of a stream that does not take turns with the default stream.
const NON_BLOCKING: u32 = 1;
/// No handle has these bits, so they are free for the lanes that have none.
const PER_THREAD_LANES: Lane = 1 << 62;
const FREEING_LANE: Lane = 1 << 63;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum StreamId {
    /// The default stream that all threads share.
    Legacy,
    OfThread(u64),
    Created(u64),
}

impl StreamId {
    pub(super) fn lane(self) -> Lane {
        match self {
            Self::Legacy => 0,
            Self::OfThread(thread) => PER_THREAD_LANES | thread,
            Self::Created(handle) => handle,
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Stream {
    pub flags: u32,
    pub priority: i32,
    /// `None` for a default stream, which belongs to whichever context is current.
    pub context: Option<u64>,
}

/// Where an event was last recorded.
#[derive(Clone, Default)]
pub(crate) enum Event {
    #[default]
    NotRecorded,
    After(Clock),
    Captured(Position),
}

/// How long a copy or a fill keeps the host waiting.
enum Wait {
    NotAtAll,
    ForEarlierWork,
    UntilDone,
}

impl Queue {
    pub fn create_stream(&mut self, stream: Stream) -> u64 {
        let handle = self.new_handle();
        self.streams.insert(StreamId::Created(handle), stream);
        let has_others = self.first_lane.is_some() || self.streams.len() > 1;
        self.engine.has_several_lanes |= has_others || stream.flags & NON_BLOCKING != 0;
        handle
    }

    /// Its work goes on.
    pub fn destroy_stream(&mut self, stream: StreamId) -> Result {
        Code::INVALID_HANDLE.unless(self.streams.remove(&stream).is_some())
    }

    pub fn stream(&self, stream: StreamId) -> Result<Stream> {
        match stream {
            StreamId::Created(_) => Ok(*self.streams.get(&stream).ok_or(Code::INVALID_HANDLE)?),
            _ => Ok(Stream::default()),
        }
    }

    pub(super) fn blocking(&self, stream: StreamId) -> Result<Blocking> {
        Ok(match stream {
            StreamId::Legacy => Blocking::Legacy,
            _ if self.stream(stream)?.flags & NON_BLOCKING == 0 => Blocking::Yes,
            _ => Blocking::No,
        })
    }

    pub fn wait_for_stream(&mut self, host: &mut Host, stream: StreamId) -> Result {
        let work = self.work_of_stream(host, stream)?;
        self.wait_for(host, &work)
    }

    pub fn ask_about_stream(&mut self, host: &mut Host, stream: StreamId) -> Result {
        let work = self.work_of_stream(host, stream)?;
        self.ask_about(host, &work)
    }

    fn work_of_stream(&mut self, host: &Host, stream: StreamId) -> Result<Clock> {
        self.forbid_in_captured(stream)?;
        self.forbid_beside_capture(host)?;
        Ok(self.lanes.done(stream.lane(), self.blocking(stream)?))
    }

    /// A copy or a fill, which some forms of the call wait for.
    pub fn transfer(
        &mut self,
        host: &mut Host,
        stream: StreamId,
        work: Work,
        is_async: bool,
    ) -> Result {
        let wait = self.wait_of(&work, is_async);
        if !is_async {
            self.forbid_in_captured(stream)?;
        } else if self.is_captured_now(stream)? {
            return self.submit(host, stream, work);
        }
        // The host may change plain memory as soon as the call returns, so it is read before that.
        let reads_plain_memory = matches!(&work, Work::Copy(copy)
            if self.engine.memory.near(copy.from.address).is_none());
        if reads_plain_memory || !matches!(wait, Wait::NotAtAll) {
            let earlier = self.lanes.before_next(stream.lane(), self.blocking(stream)?);
            self.let_run(Interest::Waits, |ticket| earlier.has(ticket))?;
        }
        let turn = self.enqueue(host, stream, &Clock::default(), work)?;
        self.advance(host)?;
        // If the program is to be copied first, the whole call comes again.
        if self.engine.memory.copied_gaps == Unwatched::Met {
            self.waiting.retain(|job| job.turn.ticket != turn.ticket);
            return Err(Failure::MustWait);
        }
        match wait {
            Wait::NotAtAll => Ok(()),
            Wait::ForEarlierWork => self.wait_for(host, &turn.after),
            Wait::UntilDone => self.wait_for(host, &turn.done()),
        }
    }

    /// This is "API synchronization behavior" in CUDA's manual, held to a card by `waits.cu`.
    fn wait_of(&self, work: &Work, is_async: bool) -> Wait {
        let kind_at = |address| self.engine.memory.kind_at(address);
        let on_device = |kind: Option<Kind>| kind.is_some_and(|kind| !kind.is_mapped());
        let on_host = |kind: Option<Kind>| kind.is_none_or(Kind::is_on_the_host);
        match work {
            Work::Fill(fill) if !is_async && !on_device(kind_at(fill.to.address)) => {
                if fill.extent.bytes() > 0 { Wait::UntilDone } else { Wait::NotAtAll }
            }
            Work::Copy(copy) if copy.extent.bytes() > 0 => {
                let (from, to) = (kind_at(copy.from.address), kind_at(copy.to.address));
                if to.is_none() || on_host(from) && on_host(to) {
                    Wait::UntilDone
                } else if is_async || on_device(from) && on_device(to) {
                    Wait::NotAtAll
                } else if from.is_none() && on_device(to) {
                    // It returns once the bytes are in the driver's own buffer.
                    Wait::ForEarlierWork
                } else {
                    Wait::UntilDone
                }
            }
            _ => Wait::NotAtAll,
        }
    }

    /// Frees memory from `cudaMallocAsync` in no stream, and without waiting for anything.
    pub fn free_at_once(&mut self, host: &mut Host, buffer: Buffer) -> Result {
        let turn = self.lanes.take_turn(FREEING_LANE, Blocking::No, &Clock::default());
        self.engine.perform(host, &turn, &Work::Free(buffer))
    }

    pub fn event(&self, handle: u64) -> Result<&Event> {
        Ok(self.events.get(&handle).ok_or(Code::INVALID_HANDLE)?)
    }

    pub fn record(&mut self, host: &Host, event: u64, stream: StreamId) -> Result {
        self.event(event)?;
        let recorded = if self.is_captured_now(stream)? {
            Event::Captured(self.position_of(stream)?)
        } else {
            Event::After(self.enqueue(host, stream, &Clock::default(), Work::Record(event))?.done())
        };
        self.events.insert(event, recorded);
        Ok(())
    }

    /// Later work in the stream waits for the event, as it was last recorded.
    pub fn hold_stream(&mut self, host: &Host, stream: StreamId, event: u64) -> Result {
        match self.event(event)?.clone() {
            Event::NotRecorded => self.stream(stream).map(drop),
            Event::Captured(position) => self.join_capture(stream, position),
            Event::After(_) if self.is_captured_now(stream)? => {
                self.ruin_capture_of(stream, Code::CAPTURE_ISOLATION)
            }
            Event::After(work) => self.enqueue(host, stream, &work, Work::Nothing).map(drop),
        }
    }

    pub fn wait_for_event(&mut self, host: &mut Host, event: u64) -> Result {
        let work = self.work_of_event(event)?.unwrap_or_default();
        self.forbid_beside_capture(host)?;
        self.wait_for(host, &work)
    }

    pub fn ask_about_event(&mut self, host: &mut Host, event: u64) -> Result {
        let work = self.work_of_event(event)?.unwrap_or_default();
        self.forbid_beside_capture(host)?;
        self.ask_about(host, &work)
    }

    fn work_of_event(&mut self, event: u64) -> Result<Option<Clock>> {
        match self.event(event)?.clone() {
            Event::NotRecorded => Ok(None),
            Event::After(work) => Ok(Some(work)),
            Event::Captured(position) => Err(self.refuse_captured_event(&position).into()),
        }
    }

    pub fn moment_of(&mut self, host: &mut Host, event: u64) -> Result<Moment> {
        let work = self.work_of_event(event)?.ok_or(Code::INVALID_HANDLE)?;
        let moment = *self.engine.timing.events.get(&event).ok_or(Code::INVALID_HANDLE)?;
        if self.lanes.unfinished(&work).next().is_some() {
            let message = format!(
                "`{}` is given an event that may not have happened yet, and returns {}",
                host.origin.name,
                host.describe_error(Code::NOT_READY)
            );
            host.fault(Verdict::Race, message, "call `cudaEventSynchronize` on the event first");
            // A program that asks until it gets a time must get one in the end.
            if self.timed_too_early.replace(event) != Some(event) {
                return Err(Code::NOT_READY.into());
            }
            self.wait_for(host, &work)?;
        }
        Ok(moment)
    }
}
