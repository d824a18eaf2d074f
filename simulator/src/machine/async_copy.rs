//! `cp.async`: a copy from global to shared memory that runs while its thread goes on.
//!
//! The simulator moves the bytes at once, but marks them as in flight. Until the copy has been
//! waited for, any access to them is a fault, even by its own thread and even after a barrier.

use super::Step;
use super::block::Block;
use super::transfer::{Part, Transfer};
use super::undefined::Origin;
use super::warp::Path;
use crate::arithmetic::Type;
use crate::lanes::{Lanes, Mask, WARP, contains, lanes_where, members};
use crate::memory::{Datum, Global};
use crate::program::{AsyncCopy, Queue, WaitForCopies};
use crate::race::{Kind, Stamp};
use crate::{Access, Problem, Use, limits};

/// Bytes that a copy may still be reading or writing.
pub(super) struct InFlight {
    pub stamp: Stamp,
    /// When it began.
    started: u32,
    pub position: usize,
    pub bytes: usize,
}

/// A warp's copies that have not been waited for.
#[derive(Default)]
pub(super) struct CopyQueue {
    /// Each with the number of its group.
    pub copies: Vec<(InFlight, u64)>,
    /// The groups that each lane has committed. That is also the number of its open group.
    committed: Lanes,
}

impl InFlight {
    /// `stamp` is of the moment at which the copy begins.
    pub fn new(part: &Part, lane: usize, stamp: Stamp) -> Self {
        let (position, bytes) = (part.positions[lane] as usize, part.transfer.bytes(lane));
        Self { stamp: stamp.in_flight(), started: stamp.time(), position, bytes }
    }

    pub fn lane(&self) -> usize {
        self.stamp.thread() % WARP
    }
}

impl CopyQueue {
    pub fn push(&mut self, copy: InFlight) {
        let group = self.committed[copy.lane()];
        self.copies.push((copy, group));
    }

    pub fn commit_group(&mut self, lanes: Mask) {
        members(lanes).for_each(|lane| self.committed[lane] += 1);
    }
}

impl Block<'_> {
    pub fn start_copy(
        &mut self,
        copy: &AsyncCopy,
        path: &Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        if self.warps[path.warp].queue(Queue::Plain).copies.len() >= limits::COPIES_IN_FLIGHT {
            let message = format!(
                "this warp has started {} asynchronous copies without waiting for them",
                limits::COPIES_IN_FLIGHT
            );
            return self.halt(Problem::Limit(message), path, lanes);
        }
        // What is not read is filled with zeros.
        let bytes = copy.to.bytes as u64;
        let mut lengths = [bytes; WARP];
        if let Some(source) = &copy.source_bytes {
            let values = self.defined(source, Use::Address, path, lanes, global).0;
            let is_ignore_flag = source.ty == Type::PREDICATE;
            lengths = values.map(|value| if is_ignore_flag { (1 - value) * bytes } else { value });
        }
        let too_long = lanes & lanes_where(|lane| lengths[lane] > bytes);
        if too_long != 0 {
            let message = format!("`cp.async` of {bytes} bytes is given a larger source size");
            return self.halt(Problem::Trap(message), path, too_long);
        }

        let (mut data, mut origins) = ([Datum::default(); WARP], [Origin::NeverSet; WARP]);
        let reading = lanes & lanes_where(|lane| lengths[lane] > 0);
        let read = Transfer::new(&copy.from, Access::Read, path, reading, global);
        self.for_each_part(Transfer { lengths: Some(&lengths), ..read }, |block, part| {
            block.note_reads(part);
            for lane in members(part.lanes) {
                data[lane] = block.peek(part, lane, lengths[lane] as usize);
                if data[lane].undefined != 0 {
                    origins[lane] = block.origin(part, lane, data[lane].undefined);
                }
            }
        });
        let write = Transfer::new(&copy.to, Access::Write, path, lanes, global);
        self.for_each_part(write, |block, part| {
            for lane in members(part.lanes) {
                let stamp = block.stamp(part, lane, Kind::Write);
                block.write(part, lane, data[lane], stamp.in_flight());
                if data[lane].undefined != 0 {
                    block.keep_origin(part, lane, data[lane].undefined, origins[lane]);
                }
                block.warps[path.warp].queue(Queue::Plain).push(InFlight::new(part, lane, stamp));
            }
        });
        Ok(())
    }

    pub fn wait_for_copies(&mut self, wait: &WaitForCopies, path: &Path, lanes: Mask) {
        let mut queue = std::mem::take(self.warps[path.warp].queue(wait.queue));
        if wait.commits_first {
            queue.commit_group(lanes);
        }
        self.record.steps += queue.copies.len() as u64 / 4;
        queue.copies.retain(|(copy, group)| {
            let is_due = contains(lanes, copy.lane())
                && queue.committed[copy.lane()] - group > wait.left_running
                && (!wait.only_reads || copy.stamp.kind() == Kind::Read);
            if is_due {
                if copy.started < self.clock.last_barrier() && matches!(wait.queue, Queue::Plain) {
                    self.waited_late.insert(copy.stamp.pc());
                }
                self.complete(copy, copy.stamp.thread());
            }
            !is_due
        });
        *self.warps[path.warp].queue(wait.queue) = queue;
    }

    /// From here on, the copy counts as an access that `thread` made just now.
    pub fn complete(&mut self, copy: &InFlight, thread: usize) {
        let (by, in_shared) = ((thread, copy.stamp.pc()), copy.stamp.is_in_shared());
        let completed = Stamp::new(self.clock.now(), by, copy.stamp.kind(), in_shared);
        let memory = if in_shared { &mut self.shared } else { &mut self.overlay.memory };
        memory.complete(copy.position, copy.bytes, copy.stamp, completed);
    }
}
