//! Order that comes from release and acquire, as in locks and `__threadfence` reductions.
//!
//! ```text
//! writer: data = 1;  fence;  atomic write to flag       (release)
//! reader: atomic read of flag;  fence;  read data       (acquire)
//! ```
//!
//! A fence notes what its thread has done and seen. An atomic write attaches that note to its
//! address, the flag. A thread that reads the flag observes the note, and its next fence orders it
//! after all that the note covers. Between two blocks, all four steps must reach the whole device.
//! An access that is marked `.release` or `.acquire` is its own fence, for its own flag only.
//!
//! NVIDIA's own code leaves out the reader's fence in two ways, so both are allowed. The data may
//! be read as `volatile`. And a thread that fences and then takes a ticket from a counter acquires.
//!
//! A barrier for part of a block is a flag too. Arriving releases, but only once the phase ends.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::knowledge::Knowledge;
use super::vector::{VectorClock, Who};
use super::{Clock, Fence, Scope, Stamp, Synchronization, Timeline};
use crate::Cause;
use crate::lanes::{Mask, WARP, members};

/// Four bytes of shared or global memory, by their position in what is watched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    in_shared: bool,
    index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum BarrierName {
    /// A barrier at this shared address.
    Mbarrier(u64),
    /// One of the block's 16 barriers.
    Named(u64),
    /// The waits of this warpgroup for its products.
    Warpgroup(usize),
}

/// How an atomic or `volatile` access reads a flag.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub scope: Scope,
    pub acquires: bool,
    /// It counts up or down once, and no loop waits for it.
    pub is_ticket: bool,
    /// It is a compare-and-swap. What a lock guards needs a fence, `volatile` or not.
    pub is_lock: bool,
    /// A loop waits for it.
    pub waits: bool,
}

/// How one writes a flag.
#[derive(Clone, Copy)]
pub(crate) struct Writing {
    pub scope: Scope,
    pub releases: bool,
    /// An update adds to what the flag releases. A store replaces it.
    pub is_update: bool,
}

#[derive(Default)]
pub(super) struct Flag {
    released: VectorClock,
    /// The block and the thread that wrote it last. That thread's own stores replace nothing.
    writer: (u32, usize),
    /// How often what it releases has been replaced.
    sequence: u32,
}

#[derive(Default)]
struct Barrier {
    number: usize,
    /// What all arrivals so far have brought, and the same when the latest phase ended.
    arrived: Knowledge,
    released: Knowledge,
}

/// One block's part.
#[derive(Default)]
pub(super) struct Flags {
    /// What every thread knew at the last block barrier, and what some know by now.
    of_block: Arc<Knowledge>,
    of_thread: FxHashMap<usize, Arc<Knowledge>>,
    /// What each word releases to this block alone.
    flags: FxHashMap<Word, Flag>,
    barriers: FxHashMap<BarrierName, Barrier>,
    /// For each scope, when the latest fence was.
    fences: [u32; 2],
    /// Whether a thread has read a flag in global memory, and whether one has waited for any flag.
    has_listened: bool,
    has_waited: bool,
}

impl Word {
    pub fn at(position: usize, in_shared: bool) -> Self {
        Self { in_shared, index: position / 4 }
    }

    fn writers(self, block: u32) -> Who {
        match self.in_shared {
            true => Who::SharedWriters(block, self.index),
            false => Who::GlobalWriters(self.index),
        }
    }
}

impl Flag {
    fn note_write(&mut self, writer: (u32, usize), writing: Writing) {
        if !writing.is_update && self.writer != writer {
            (self.released, self.sequence) = (VectorClock::default(), self.sequence + 1);
        }
        self.writer = writer;
    }
}

impl Flags {
    pub fn known_to(&self, thread: usize) -> &Arc<Knowledge> {
        self.of_thread.get(&thread).unwrap_or(&self.of_block)
    }

    fn learner(&mut self, thread: usize) -> &mut Knowledge {
        Arc::make_mut(self.of_thread.entry(thread).or_insert_with(|| self.of_block.clone()))
    }

    fn barrier(&mut self, name: BarrierName) -> &mut Barrier {
        let number = self.barriers.len();
        self.barriers.entry(name).or_insert_with(|| Barrier { number, ..Barrier::default() })
    }

    pub fn share_in_block(&mut self) {
        if !self.of_thread.is_empty() {
            let pooled = Arc::make_mut(&mut self.of_block);
            self.of_thread.drain().for_each(|(_, own)| pooled.learn(&own));
        }
    }

    pub fn share_in_warp(&mut self, warp: usize, lanes: Mask) {
        if self.of_thread.is_empty() {
            return;
        }
        let mut known = threads(warp, lanes).map(|thread| self.known_to(thread));
        let Some(first) = known.next() else { return };
        let mut pooled = first.clone();
        for other in known.filter(|other| !Arc::ptr_eq(other, first)) {
            Arc::make_mut(&mut pooled).learn(other);
        }
        if !Arc::ptr_eq(&pooled, first) {
            self.of_thread.extend(threads(warp, lanes).map(|thread| (thread, pooled.clone())));
        }
    }
}

impl Timeline {
    /// Where each flag in global memory is, if a fence came before it.
    pub fn flag_positions(&self) -> impl Iterator<Item = usize> {
        self.flags.keys().map(|index| index * 4)
    }

    /// Whether whoever acquires the flag at this position comes after an access.
    pub fn releases(&self, position: usize, access: Stamp) -> bool {
        let (known, time) = (&self.flags[&(position / 4)].released, access.time());
        let block = self.block_at(time);
        time < known.get(Who::Thread(block, access.thread())) || time < known.get(Who::Block(block))
    }
}

impl Clock {
    pub fn fence(&mut self, warp: usize, lanes: Mask, fence: Fence) {
        self.tick();
        for thread in threads(warp, lanes) {
            if fence.acquires {
                self.flags.learner(thread).acquire_observed(fence.scope);
            }
            if fence.releases {
                let past = Some(Arc::new(self.past_of(thread)));
                self.flags.learner(thread).fenced[fence.scope.and_narrower()].fill(past);
                self.flags.fences[fence.scope as usize] = self.now();
            }
        }
    }

    /// The thread reads `word` atomically. The clock must have ticked since the word was written.
    pub fn observe(&mut self, thread: usize, word: Word, reading: Reading) {
        self.flags.has_listened |= !word.in_shared;
        self.flags.has_waited |= reading.waits;
        if self.finest < Synchronization::Flags {
            return;
        }
        let of_device = self.timeline.flags.get(&word.index).filter(|_| !word.in_shared);
        let is_current = |own: &&Flag| of_device.is_none_or(|flag| flag.sequence == own.sequence);
        let of_block = self.flags.flags.get(&word).filter(is_current);
        let released = [of_block, of_device].map(|flag| flag.map(|flag| flag.released.clone()));

        let known = self.flags.learner(thread);
        known.acquired.raise(word.writers(self.block), self.timeline.now);
        for scope in reading.scope.and_narrower() {
            let Some(released) = &released[scope] else { continue };
            if reading.acquires || reading.is_ticket && known.fenced[scope].is_some() {
                known.acquired.join(released);
                continue;
            }
            known.observed[scope].join(released);
            if !reading.is_lock {
                known.glimpsed.join(released);
            }
        }
    }

    /// The thread writes `word` atomically. The clock must have ticked since its last access.
    pub fn signal(&mut self, thread: usize, word: Word, writing: Writing) {
        if self.finest < Synchronization::Flags {
            return;
        }
        let (writer, fenced) = ((self.block, thread), &self.flags.known_to(thread).fenced);
        let own = writing.releases.then(|| Arc::new(self.past_of(thread)));
        let to_block = own.clone().or(fenced[Scope::Block as usize].clone());
        let to_device = own.or(fenced[Scope::Device as usize].clone());

        if to_block.is_some() {
            self.flags.flags.entry(word).or_default();
            if !word.in_shared {
                self.timeline.flags.entry(word.index).or_default();
            }
        }
        let mut sequence = None;
        if !word.in_shared
            && let Some(flag) = self.timeline.flags.get_mut(&word.index)
        {
            flag.note_write(writer, writing);
            sequence = Some(flag.sequence);
            if let Some(past) = to_device.filter(|_| writing.scope == Scope::Device) {
                past.add_to(&mut flag.released, self.block);
            }
        }
        if let Some(flag) = self.flags.flags.get_mut(&word) {
            match sequence {
                None => flag.note_write(writer, writing),
                Some(sequence) if sequence == flag.sequence => {}
                Some(sequence) => *flag = Flag { sequence, ..Flag::default() },
            }
            if let Some(past) = to_block {
                past.add_to(&mut flag.released, self.block);
            }
        }
    }

    /// Ends an instruction that wrote flags, so that whoever reads them does so later.
    pub fn end_signal(&mut self, writing: Writing) {
        let signals = self.timeline.signals.entry(self.block).or_default();
        signals.strong_write = self.timeline.now;
        for (released, fence) in signals.released.iter_mut().zip(self.flags.fences) {
            *released = fence.max(*released);
        }
        if writing.releases {
            signals.released[writing.scope as usize] = self.timeline.now;
        }
        self.tick();
    }

    /// The lanes arrive at a barrier for part of a block. Unless that `releases`, they bring only
    /// what their fences have covered.
    pub fn arrive(&mut self, warp: usize, lanes: Mask, name: BarrierName, releases: bool) {
        self.tick();
        let mut arrived = std::mem::take(&mut self.flags.barrier(name).arrived);
        for thread in threads(warp, lanes) {
            let known = self.flags.known_to(thread);
            if releases {
                arrived.learn(known);
                self.past_of(thread).add_to(&mut arrived.acquired, self.block);
            } else if let Some(past) = &known.fenced[Scope::Block as usize] {
                past.add_to(&mut arrived.acquired, self.block);
            }
        }
        self.flags.barrier(name).arrived = arrived;
    }

    /// From now on, whoever passes the barrier is ordered after all who have arrived.
    pub fn end_phase(&mut self, name: BarrierName) {
        let barrier = self.flags.barrier(name);
        barrier.released = barrier.arrived.clone();
    }

    /// The same goes for the copies that complete from now until the next [`tick`](Self::tick).
    pub fn begin_completing(&mut self, name: BarrierName) {
        self.tick();
        let (now, barrier) = (self.timeline.now, self.flags.barrier(name));
        self.timeline.completions.insert(now, barrier.number);
        for known in [&mut barrier.arrived, &mut barrier.released] {
            known.acquired.raise(Who::Copies(self.block, barrier.number), now + 1);
        }
    }

    /// The thread sees that a phase has ended. Unless that `acquires`, a fence must follow.
    pub fn pass(&mut self, thread: usize, name: BarrierName, acquires: bool) {
        let released = self.flags.barrier(name).released.clone();
        let known = self.flags.learner(thread);
        if acquires {
            known.learn(&released);
        } else {
            known.observed[Scope::Block as usize].join(&released.acquired);
            self.flags.has_waited = true;
        }
    }

    /// Whether `known` covers an access.
    pub(super) fn covers(&self, known: &VectorClock, access: Stamp) -> bool {
        let (block, time) = (self.block_of(access), access.time());
        let completed_at = |&barrier: &usize| time < known.get(Who::Copies(block, barrier));
        time < known.get(Who::Thread(block, access.thread()))
            || time < known.get(Who::Block(block))
            || self.timeline.completions.get(&time).is_some_and(completed_at)
    }

    /// Whether `new` may follow `old` at this position, although no fence or barrier orders them:
    /// `old` wrote a flag that has been read since, or `new` goes past the caches.
    pub(super) fn excuses(&self, old: Stamp, new: Stamp, position: usize) -> bool {
        if self.finest < Synchronization::Flags {
            return false;
        }
        let known = self.flags.known_to(new.thread());
        let writers = Word::at(position, new.is_in_shared()).writers(self.block);
        let wrote_flag = old.kind().is_strong() && old.kind().access() != crate::Access::Read;
        wrote_flag && old.time() < known.acquired.get(writers)
            || new.kind().is_strong() && self.covers(&known.glimpsed, old)
    }

    /// Which fence would have put `old` before what `thread` does now, if flags are in play.
    pub fn missing_fence(&self, old: Stamp, thread: usize) -> Option<Cause> {
        let [in_block, in_device] = &self.flags.known_to(thread).observed;
        let [block_fence, device_fence] = self.flags.fences;
        if self.covers(in_block, old) {
            return Some(Cause::NoFenceAfterFlag);
        }
        if self.covers(in_device, old) {
            let is_narrow = block_fence > device_fence;
            return Some(if is_narrow {
                Cause::BlockFenceAfterFlag
            } else {
                Cause::NoFenceAfterFlag
            });
        }
        let signals = self.timeline.signals.get(&self.block_of(old))?;
        let is_across = !self.is_own(old);
        let has_heard = self.flags.has_waited || is_across && self.flags.has_listened;
        let signalled_later = signals.strong_write > old.time();
        match signals.released.map(|time| time > old.time()) {
            [false, false] if has_heard && signalled_later => Some(Cause::NoFenceBeforeFlag),
            [true, false] if has_heard && is_across => Some(Cause::BlockFenceBeforeFlag),
            _ => None,
        }
    }
}

fn threads(warp: usize, lanes: Mask) -> impl Iterator<Item = usize> {
    members(lanes).map(move |lane| warp * WARP + lane)
}
