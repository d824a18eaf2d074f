//! Barriers for part of a block: `bar.sync`, `bar.red` and `bar.arrive` with a count of threads.

use super::Step;
use super::block::Block;
use super::warp::Path;
use crate::lanes::{Mask, WARP, first, members};
use crate::memory::Global;
use crate::program::{BARRIERS, PartialBarrier};
use crate::race::BarrierName;
use crate::{Problem, Use};

/// One of a block's 16 barriers, since it last let its threads go.
#[derive(Default, Hash)]
pub(super) struct NamedBarrier {
    /// The lanes of each warp that have arrived.
    arrived: [Mask; WARP],
    /// The threads that it waits for. `None` stands for all that have not exited.
    threads: Option<u64>,
    pub waiting: Vec<Path>,
}

impl Block<'_> {
    pub fn arrive_at_named(
        &mut self,
        barrier: &PartialBarrier,
        path: &mut Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        let mut value =
            |source| self.defined(source, Use::Condition, path, lanes, global).0[first(lanes)];
        let (id, threads) = (value(&barrier.id), barrier.threads.as_ref().map(value));
        let count = threads.unwrap_or((WARP * self.warps.len()) as u64);
        if id >= BARRIERS || count == 0 || !count.is_multiple_of(WARP as u64) {
            let message = format!(
                "a barrier has a number below 16 and waits for whole warps; \
                this is barrier {id} for {count} threads"
            );
            return self.halt(Problem::Trap(message), path, lanes);
        }
        self.record.steps += 4 * u64::from(lanes.count_ones());
        self.clock.arrive(path.warp, lanes, BarrierName::Named(id), true);
        let state = self.named_barriers.entry(id).or_default();
        (state.arrived[path.warp], state.threads) = (state.arrived[path.warp] | lanes, threads);
        if barrier.waits {
            state.waiting.push(path.split(lanes, path.frame.pc));
        }
        self.open_named(id);
        Ok(())
    }

    /// Lets the barrier's threads go if all have arrived, and tells whether any did go.
    pub fn open_named(&mut self, id: u64) -> bool {
        let state = self.named_barriers.entry(id).or_default();
        // The card counts whole warps, however many of their lanes are left.
        let mut warps = self.warps.iter().zip(state.arrived);
        let is_due = match state.threads {
            None => warps.all(|(warp, lanes)| warp.live & !lanes == 0),
            Some(threads) => {
                let arrived = warps.filter(|(warp, lanes)| *lanes != 0 && warp.live & !lanes == 0);
                (WARP * arrived.count()) as u64 >= threads
            }
        };
        if !is_due {
            return false;
        }
        let (name, waiting) = (BarrierName::Named(id), std::mem::take(state).waiting);
        let has_waiting = !waiting.is_empty();
        self.clock.end_phase(name);
        self.reduce(&waiting);
        for mut path in waiting {
            members(path.lanes).for_each(|lane| self.clock.pass(path.thread(lane), name, true));
            path.frame.pc += 1;
            self.warps[path.warp].ready.push(path);
        }
        has_waiting
    }
}
