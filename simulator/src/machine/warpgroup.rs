//! Four neighbouring warps that run `wgmma` together, and trade registers with `setmaxnreg`.
//!
//! Each warp waits at a `wgmma` instruction for the other three, and the last one runs it for all.
//! That meeting orders no accesses. But a product is one operation: once any thread has waited for
//! it, it has stopped reading its tiles for all. NVIDIA's own code relies on that.

use std::collections::VecDeque;
use std::ops::Range;

use super::Step;
use super::block::Block;
use super::warp::Path;
use crate::lanes::{Mask, WARP, first};
use crate::memory::Global;
use crate::program::{WARPS_OF_A_GROUP, WarpgroupOp};
use crate::race::{BarrierName, Stamp};
use crate::{Divergence, Problem};

#[derive(Default)]
pub(super) struct Warpgroup {
    /// The warps that wait for the others.
    pub arrived: Vec<Path>,
    /// The products that have not been waited for, oldest first.
    pub running: VecDeque<Running>,
    /// The groups of products that were committed. That is also the number of the open group.
    pub committed: u64,
    /// How many of those have been waited for.
    pub completed: u64,
    /// How often it has run `wgmma.fence`, and whether it has waited for a product since.
    pub fences: u64,
    pub has_waited_since_fence: bool,
}

/// A product that may still be reading its tiles.
pub(super) struct Running {
    pub group: u64,
    pub stamp: Stamp,
    /// Where those lie in shared memory.
    pub positions: Vec<Range<usize>>,
}

/// The registers that the warps of a block have given to it or taken from it.
#[derive(Default)]
pub(super) struct RegisterPool {
    /// For each warp, how many more each thread has than it had at the start.
    taken: [i64; WARP],
    /// The warps that wait for registers, each with what it will then have taken.
    pub waiting: Vec<(Path, i64)>,
}

impl Block<'_> {
    pub fn arrive_in_warpgroup(
        &mut self,
        op: &WarpgroupOp,
        path: &mut Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        if lanes != Mask::MAX {
            return self.diverged(Divergence::PartialWarp, path.at(first(lanes)), None);
        }
        let index = path.warp / WARPS_OF_A_GROUP;
        if self.launch.threads() < (index + 1) * WARPS_OF_A_GROUP * WARP {
            return self.diverged(Divergence::PartialWarpgroup, path.at(0), None);
        }
        let arrived = &mut self.warpgroups[index].arrived;
        if let Some(other) = arrived.first().filter(|other| !other.frames().eq(path.frames())) {
            let other = other.at(0);
            return self.diverged(Divergence::PartialWarpgroup, path.at(0), Some(other));
        }
        arrived.push(path.split(lanes, path.frame.pc));
        if arrived.len() < WARPS_OF_A_GROUP {
            return Ok(());
        }

        let mut paths = std::mem::take(arrived);
        paths.sort_by_key(|path| path.warp);
        let group = &mut self.warpgroups[index];
        match op {
            WarpgroupOp::Multiply(product) => self.start_product(product, &paths, global)?,
            WarpgroupOp::Fence => {
                (group.fences, group.has_waited_since_fence) = (group.fences + 1, false);
            }
            WarpgroupOp::Commit => group.committed += 1,
            WarpgroupOp::Wait(left_running) => self.wait_for_products(index, *left_running),
        }
        // Warps that only waited for each other are not stuck.
        self.waits.note_progress();
        paths.into_iter().for_each(|path| self.go_on(path));
        Ok(())
    }

    /// From here on, the products count as reads that every thread of the warpgroup has made.
    fn wait_for_products(&mut self, index: usize, left_running: u64) {
        let group = &mut self.warpgroups[index];
        group.completed = group.completed.max(group.committed.saturating_sub(left_running));
        let due = group.running.partition_point(|product| product.group < group.completed);
        if due == 0 {
            return;
        }
        group.has_waited_since_fence = true;
        let name = BarrierName::Warpgroup(index);
        self.clock.begin_completing(name);
        for Running { stamp, positions, .. } in group.running.drain(..due) {
            self.record.steps += positions.len() as u64;
            for bytes in positions {
                let completed = stamp.with_time(self.clock.now());
                self.shared.complete(bytes.start, bytes.len(), stamp, completed);
            }
        }
        self.clock.tick();
        let threads = WARPS_OF_A_GROUP * WARP;
        for thread in index * threads..(index + 1) * threads {
            self.clock.pass(thread, name, true);
        }
    }

    /// `setmaxnreg`. A warp that asks for more waits until others have given that many back.
    pub fn set_registers(&mut self, count: u64, path: &mut Path, lanes: Mask) -> Step {
        if lanes != Mask::MAX {
            return self.diverged(Divergence::PartialWarp, path.at(first(lanes)), None);
        }
        let Some(at_start) = self.program.registers_at_start() else { return Ok(()) };
        let mut waiting = std::mem::take(&mut self.register_pool.waiting);
        waiting.insert(0, (path.split(lanes, path.frame.pc), count as i64 - at_start as i64));
        for (path, wanted) in waiting {
            let pool = &mut self.register_pool;
            if pool.taken.iter().sum::<i64>() - pool.taken[path.warp] + wanted <= 0 {
                pool.taken[path.warp] = wanted;
                self.go_on(path);
            } else {
                pool.waiting.push((path, wanted));
            }
        }
        Ok(())
    }

    /// Called when the block is stuck. Warps that wait for a warp which spins are not the cause.
    pub fn report_stuck_warpgroup(&mut self) -> Step {
        if let Some((path, _)) = self.register_pool.waiting.first() {
            let at_start = self.program.registers_at_start().unwrap_or_default();
            let path = path.clone();
            return self.halt(Problem::TooFewRegisters(at_start), &path, Mask::MAX);
        }
        for (group, warps) in self.warpgroups.iter().zip(self.warps.chunks(WARPS_OF_A_GROUP)) {
            if let Some(path) = group.arrived.first()
                && warps.iter().all(|warp| warp.ready.is_empty())
            {
                let other = warps.iter().find_map(|warp| warp.at_barrier.first());
                let other = other.map(|other| other.at(first(other.lanes)));
                return self.diverged(Divergence::PartialWarpgroup, path.at(0), other);
            }
        }
        Ok(())
    }

    fn go_on(&mut self, mut path: Path) {
        path.frame.pc += 1;
        self.warps[path.warp].ready.push(path);
    }
}
