//! Which accesses happen before which.
//!
//! Time here is not a speed. It goes up by one at each barrier, fence and flag, so that an
//! access can be placed before or after them.

use rustc_hash::FxHashMap;

use super::flags::Flags;
use super::kind::Clash;
use super::knowledge::Past;
use super::{Stamp, Timeline};
use crate::lanes::{Mask, WARP, members};

/// The finest way in which a kernel can order two threads. The coarser it is, the fewer accesses
/// need to be remembered.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Synchronization {
    /// `__syncthreads`
    #[default]
    Block,
    /// `__syncwarp`
    Warp,
    /// Any thread may signal to any other, as with a fence and an atomic.
    Flags,
}

/// One block's view of the order.
#[derive(Default)]
pub(crate) struct Clock {
    pub(super) finest: Synchronization,
    pub timeline: Timeline,
    pub(super) block: u32,
    /// When the block began, when its present turn did, and when it last passed a barrier.
    block_start: u32,
    turn_start: u32,
    block_barrier: u32,
    /// `seen[thread][lane]`: that lane's accesses before this time are visible to the thread.
    /// Empty until the first `__syncwarp`.
    seen: Vec<[u32; WARP]>,
    pub(super) flags: Flags,
    /// When each thread ran `fence.proxy.async`, and when the block had last passed a barrier then.
    proxy_fences: FxHashMap<usize, Vec<(u32, u32)>>,
}

impl Clock {
    pub fn new(finest: Synchronization) -> Self {
        Self { finest, ..Self::default() }
    }

    pub fn now(&self) -> u32 {
        self.timeline.now
    }

    /// Whether time is close to the most that a stamp can hold.
    pub fn is_running_out(&self) -> bool {
        self.timeline.now > u32::MAX / 8 * 7
    }

    /// When the running block began, or last passed a barrier. That is never zero.
    #[inline(always)]
    pub fn last_barrier(&self) -> u32 {
        self.block_barrier
    }

    pub fn tick(&mut self) {
        self.timeline.now += 1;
    }

    pub fn start_block(&mut self, block: u32) {
        let timeline = std::mem::take(&mut self.timeline);
        *self = Self { timeline, block, ..Self::new(self.finest) };
        self.resume();
        (self.block_start, self.block_barrier) = (self.turn_start, self.turn_start);
    }

    /// The block gets a turn.
    pub fn resume(&mut self) {
        if self.timeline.turns.last().is_none_or(|&(_, block)| block != self.block) {
            self.tick();
            self.turn_start = self.now();
            self.timeline.turns.push((self.turn_start, self.block));
        }
    }

    /// The index of the block that made the access.
    pub fn block_of(&self, stamp: Stamp) -> u32 {
        if self.is_surely_own(stamp) { self.block } else { self.timeline.block_at(stamp.time()) }
    }

    #[inline(always)]
    fn is_surely_own(&self, stamp: Stamp) -> bool {
        stamp.is_in_shared() || stamp.time() >= self.turn_start
    }

    /// Whether the running block made the access.
    #[inline(always)]
    pub fn is_own(&self, stamp: Stamp) -> bool {
        self.is_surely_own(stamp)
            || stamp.time() >= self.block_start && self.block_of(stamp) == self.block
    }

    /// `__syncthreads`
    pub fn sync_block(&mut self) {
        self.tick();
        self.block_barrier = self.timeline.now;
        self.flags.share_in_block();
    }

    /// `__syncwarp` among `lanes`. Each also learns all that the others had seen.
    pub fn sync_lanes(&mut self, warp: usize, lanes: Mask) {
        self.tick();
        self.seen.resize(self.seen.len().max((warp + 1) * WARP), [0; WARP]);
        let seen = &mut self.seen[warp * WARP..];
        let mut pooled = [0; WARP];
        for lane in members(lanes) {
            pooled = std::array::from_fn(|other| pooled[other].max(seen[lane][other]));
            pooled[lane] = self.timeline.now;
        }
        for lane in members(lanes) {
            seen[lane] = pooled;
        }
        self.flags.share_in_warp(warp, lanes);
    }

    /// A shuffle or a vote orders none of the lanes' own accesses. But it is how one lane tells the
    /// others that it has seen a flag, as in NVIDIA's own groups of several warps.
    pub fn share_flags(&mut self, warp: usize, lanes: Mask) {
        self.flags.share_in_warp(warp, lanes);
    }

    /// All that the thread has done and acquired before the latest tick.
    pub(super) fn past_of(&self, thread: usize) -> Past {
        let mut times = self.seen.get(thread).copied().unwrap_or_default();
        times[thread % WARP] = self.now();
        Past {
            acquired: self.flags.known_to(thread).acquired.clone(),
            barrier: self.block_barrier,
            warps: vec![(thread / WARP, times)],
        }
    }

    pub fn proxy_fence(&mut self, warp: usize, lanes: Mask) {
        self.tick();
        for thread in members(lanes).map(|lane| warp * WARP + lane) {
            self.proxy_fences
                .entry(thread)
                .or_default()
                .push((self.timeline.now, self.block_barrier));
        }
    }

    /// Whether a proxy fence lies between a write and a bulk copy that `issuer` starts now. Either
    /// the writer fences before it tells the issuer, or the issuer fences after it has been told.
    pub fn is_proxy_fenced(&self, write: Stamp, issuer: usize) -> bool {
        let fences = |thread| self.proxy_fences.get(&thread).map_or(&[][..], Vec::as_slice);
        let own = fences(write.thread());
        let by_writer = own.get(own.partition_point(|&(time, _)| time <= write.time()));
        let by_issuer = |&(time, barrier): &(u32, u32)| {
            write.time() < barrier || write.time() < time && self.is_since_barrier(write)
        };
        !self.is_own(write)
            || by_writer.is_some_and(|&(time, _)| self.orders(write.with_time(time), issuer))
            || fences(issuer).last().is_some_and(by_issuer)
    }

    /// Whether `earlier` is sure to come before whatever `thread` does now.
    #[inline(always)]
    pub fn orders(&self, earlier: Stamp, thread: usize) -> bool {
        self.is_behind_barrier(earlier)
            || earlier.thread() == thread && self.is_since_barrier(earlier)
            || self.finest > Synchronization::Block && self.orders_finely(earlier, thread)
    }

    /// Whether two accesses to this position race, given that nothing [orders](Self::orders) them.
    pub(super) fn races(&self, old: Stamp, new: Stamp, position: usize) -> bool {
        let clashes = match old.kind().clash(new.kind()) {
            Clash::Never => false,
            Clash::AcrossBlocks => !self.is_own(old),
            Clash::Always => true,
        };
        clashes && !self.excuses(old, new, position)
    }

    fn orders_finely(&self, earlier: Stamp, thread: usize) -> bool {
        let other = earlier.thread();
        let by_syncwarp = self.is_since_barrier(earlier)
            && other / WARP == thread / WARP
            && self.seen.get(thread).is_some_and(|seen| earlier.time() < seen[other % WARP]);
        by_syncwarp
            || self.finest == Synchronization::Flags
                && self.covers(&self.flags.known_to(thread).acquired, earlier)
    }

    /// Whether the running block made the access, and has passed a barrier since.
    #[inline(always)]
    pub fn is_behind_barrier(&self, stamp: Stamp) -> bool {
        stamp.time() < self.block_barrier && self.is_own(stamp)
    }

    /// Whether the running block has completed the access since its last barrier.
    #[inline(always)]
    pub fn is_since_barrier(&self, stamp: Stamp) -> bool {
        (self.block_barrier..=self.now()).contains(&stamp.time()) && self.is_own(stamp)
    }

    /// Whether no thread can be ordered after both accesses, until the next block barrier.
    #[inline(always)]
    pub fn nobody_can_follow(&self, first: Stamp, second: Stamp) -> bool {
        let are_apart = match self.finest {
            Synchronization::Block => first.thread() != second.thread(),
            Synchronization::Warp => first.thread() / WARP != second.thread() / WARP,
            Synchronization::Flags => return false,
        };
        are_apart && self.is_since_barrier(first) && self.is_since_barrier(second)
            || self.is_own(first) != self.is_own(second)
    }
}
