//! Decides when a block has run for too long, and tells a long loop from an endless one.
//!
//! A loop is endless if the block comes back to a state that it was in before. Only the state that
//! can decide a branch is compared, so a counter that merely grows does not hide the repeat.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::Block;
use super::turns::State;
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
    pub fn check_time(&mut self) -> Step<State> {
        let (steps, budget) = (self.record.steps, self.launch.block_steps);
        if steps > budget {
            return self.time_out(Timeout::LongBlock, budget);
        }
        if self.clock.is_running_out() {
            return self.time_out(Timeout::LongBlock, steps);
        }
        let between_looks = STEPS_BETWEEN_LOOKS * self.warps.len() as u64;
        if self.unreported_steps() < between_looks {
            return Ok(State::Running);
        }
        // A loop that waits for another block need not look like a spin: it may count its tries.
        let may_wait = self.waits.has_polled_since_look
            && steps - self.record.steps_at_advance >= between_looks / 2;
        Ok(match self.is_stuck()? {
            true => State::Stuck,
            false if may_wait => State::Waiting,
            false => State::Running,
        })
    }

    /// Looks at the block, and tells whether it is in a loop that only another block can end.
    pub fn is_stuck(&mut self) -> Step<bool> {
        let (steps, new_steps) = (self.record.steps, self.unreported_steps());
        if new_steps == 0 {
            return Ok(false);
        }
        self.cycles.steps_at_last_look = steps;
        let has_polled = std::mem::take(&mut self.waits.has_polled_since_look);
        if self.cycles.has_seen(self.state()) {
            if has_polled && self.program.branch_inputs().include_memory {
                return Ok(true);
            }
            self.report_endless_wait(None);
            return Err(Halt);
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
        Ok(false)
    }

    /// The block would never end. `problem` says why, if a block that has not run might free it.
    pub fn report_endless_wait(&mut self, problem: Option<Problem>) {
        // In a kernel that writes nothing, no other block could set the flag either.
        let writes = |op: &Op| matches!(op, Op::Store { .. } | Op::Atomic(_) | Op::BulkCopy(_));
        if let Some(problem) = problem.filter(|_| self.program.has(writes)) {
            return self.report(problem, self.waits.global_poll, None, |_| None);
        }
        // An endless loop would also be running after any number of steps.
        let budget = self.launch.block_steps;
        self.report_timeout(
            Timeout::Endless,
            if budget == u64::MAX { self.record.steps } else { budget },
        );
    }

    /// The steps that the monitor has not been told about.
    pub fn unreported_steps(&self) -> u64 {
        self.record.steps - self.cycles.steps_at_last_look
    }

    fn time_out<T>(&mut self, why: Timeout, steps: u64) -> Step<T> {
        self.report_timeout(why, steps);
        Err(Halt)
    }

    fn report_timeout(&mut self, why: Timeout, steps: u64) {
        self.record.timeout = Some(why);
        self.report(Problem::Timeout(steps), self.latest_loop, None, |_| None);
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
        inputs
            .include_memory
            .then_some((self.memory_changes, self.overlay.changes))
            .hash(&mut hasher);
        self.named_barriers.hash(&mut hasher);
        self.warpgroups.iter().for_each(|group| group.arrived.hash(&mut hasher));
        for warp in &self.warps {
            (warp.live, [&warp.ready, &warp.spinning, &warp.at_collective, &warp.at_barrier])
                .hash(&mut hasher);
            let mut values = [0; WARP];
            for register in (0..warp.registers.len()).filter(|&register| inputs.include(register)) {
                warp.registers.read(register, warp.present, &mut values);
                values[..warp.present.count_ones() as usize].hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
