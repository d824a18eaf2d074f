//! Decides when a block has run for too long, and tells a long loop from an endless one.
//!
//! A loop is endless if the block comes back to a state that it was in before. Only the state that
//! can decide a branch is compared, so a counter that merely grows does not hide the repeat.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::Block;
use super::{Halt, Step};
use crate::lanes::WARP;
use crate::program::Op;
use crate::{Problem, Timeout, Use, limits};

/// A block is looked at each time its warps have taken about this many steps each.
const STEPS_BETWEEN_LOOKS: u64 = 100_000;

/// Brent's method: each state is compared with one saved state, which is replaced after 1, 2, 4,
/// 8 ... looks. That finds a cycle of any length.
#[derive(Default)]
pub(super) struct CycleDetector {
    steps_at_last_look: u64,
    looks: u64,
    saved: Option<u64>,
}

impl CycleDetector {
    fn has_seen(&mut self, state: u64) -> bool {
        let is_repeat = self.saved == Some(state);
        self.looks += 1;
        if self.looks.is_power_of_two() {
            self.saved = Some(state);
        }
        is_repeat
    }
}

impl Block<'_> {
    /// Called each time that every warp has had a turn.
    #[inline]
    pub fn check_time(&mut self) -> Step {
        let (steps, budget) = (self.record.steps, self.launch.block_steps);
        if steps > budget {
            return self.time_out(Timeout::LongBlock, budget);
        }
        if self.clock.is_running_out() {
            return self.time_out(Timeout::LongBlock, steps);
        }
        if steps - self.cycles.steps_at_last_look < STEPS_BETWEEN_LOOKS * self.warps.len() as u64 {
            return Ok(());
        }
        let (new_steps, state) = (steps - self.cycles.steps_at_last_look, self.state());
        self.cycles.steps_at_last_look = steps;
        let is_last_block = u64::from(self.index) + 1 == self.launch.blocks();
        let poll = self.global_poll.take().filter(|_| !is_last_block);
        if self.cycles.has_seen(state) {
            // In a kernel that writes nothing, no later block could set the flag either.
            let writes = |op: &Op| matches!(op, Op::Store { .. } | Op::Atomic(_) | Op::BulkCopy(_));
            let may_be_set = self.program.has(writes);
            if let Some(by) =
                poll.filter(|_| may_be_set && self.program.branch_inputs().include_memory)
            {
                self.report(Problem::WaitsForLaterBlock, by, None, |_| None);
                return Err(Halt);
            }
            // An endless loop would also be running after any number of steps.
            return self
                .time_out(Timeout::Endless, if budget == u64::MAX { steps } else { budget });
        }
        if steps > limits::BLOCK_STEPS && self.has_fatal_fault() {
            return self.time_out(Timeout::LongBlock, steps);
        }
        let without_advance = steps - self.record.steps_at_advance;
        if self
            .monitor
            .is_some_and(|monitor| monitor.report(new_steps, steps, without_advance).is_break())
        {
            return self.time_out(Timeout::Stopped, steps);
        }
        Ok(())
    }

    /// The steps that the monitor has not been told about.
    pub fn unreported_steps(&self) -> u64 {
        self.record.steps - self.cycles.steps_at_last_look
    }

    fn time_out(&mut self, why: Timeout, steps: u64) -> Step {
        self.record.timeout = Some(why);
        self.report(Problem::Timeout(steps), self.latest_loop, None, |_| None);
        Err(Halt)
    }

    /// After such a fault a card would have stopped, or the block's loops may run on junk.
    fn has_fatal_fault(&self) -> bool {
        self.record.faults.iter().any(|fault| {
            matches!(
                fault.problem,
                Problem::OutOfBounds(..)
                    | Problem::Misaligned(..)
                    | Problem::UseAfterFree(_)
                    | Problem::Uninitialized(Use::Address | Use::Condition)
            )
        })
    }

    /// A hash of all that decides where the block goes from here.
    fn state(&self) -> u64 {
        let (inputs, mut hasher) = (self.program.branch_inputs(), DefaultHasher::new());
        inputs.include_memory.then_some(self.memory_changes).hash(&mut hasher);
        self.named_barriers.hash(&mut hasher);
        for warp in &self.warps {
            (warp.live, &warp.ready, &warp.at_collective, &warp.at_barrier).hash(&mut hasher);
            let mut values = [0; WARP];
            for register in (0..warp.registers.len()).filter(|&register| inputs.include(register)) {
                warp.registers.read(register, warp.present, &mut values);
                values[..warp.present.count_ones() as usize].hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
