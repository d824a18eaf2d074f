//! Gives turns to the warps of a block, and notices when all of them only wait.

use super::block::Block;
use super::record::ThreadAt;
use super::warp::Path;
use super::{Halt, Step};
use crate::lanes::WARP;
use crate::memory::Overlay;

/// Steps that a warp runs before the next gets a turn, so that one can wait on another.
const TURN: u64 = 20_000;

/// If every warp only waits for this many rounds, none will ever do more.
const ROUNDS_OF_A_DEADLOCK: u64 = 32;

/// The most bytes that a sleeping block watches for news.
const AWAITED_PLACES: usize = 64;

/// How a block stands after a round.
pub(super) enum State {
    Running,
    /// It seems to wait for another block.
    Waiting,
    /// It is sure to, until global memory changes.
    Stuck,
    Ended,
}

/// What a block's atomic and `volatile` reads say about whether it waits.
#[derive(Default)]
pub(super) struct Waits {
    /// The latest such read of global memory, and whether there was one since the block was last
    /// looked at.
    pub global_poll: ThreadAt,
    pub has_polled_since_look: bool,
    /// What happened in this round.
    has_polled: bool,
    has_spun: bool,
    /// Each position in the overlay that was polled in it, with a length and what was there.
    awaited: Vec<(usize, usize, u128)>,
    idle_rounds: u64,
}

impl Waits {
    pub fn note_global_poll(&mut self, by: ThreadAt) {
        (self.global_poll, self.has_polled_since_look, self.has_polled) = (by, true, true);
    }

    pub fn note_progress(&mut self) {
        self.idle_rounds = 0;
    }

    pub fn await_change(&mut self, overlay: &Overlay, position: usize, bytes: usize) {
        let is_new = self.awaited.last().is_none_or(|last| last.0 != position);
        if is_new && self.awaited.len() < AWAITED_PLACES {
            self.awaited.push((position, bytes, overlay.memory.peek(position, bytes).bits));
        }
    }
}

impl Block<'_> {
    /// Gives each warp a turn, or else lets them all through a barrier.
    pub fn run_round(
        &mut self,
        step: &mut impl FnMut(&mut Self, &mut Path) -> Step,
    ) -> Step<State> {
        let (steps_before, changes_before) = (self.record.steps, self.memory_changes);
        (self.mbarriers.failed_wait, self.waits.has_polled, self.waits.has_spun) =
            Default::default();
        self.waits.awaited.clear();
        let mut warps: [usize; WARP] = std::array::from_fn(|warp| warp);
        let warps = &mut warps[..self.warps.len()];
        self.choices.arrange(warps);
        for &warp in &*warps {
            self.run_turn(warp, step)?;
        }
        if self.record.wrote_unwatched {
            return Err(Halt);
        }
        let can_run = self.warps.iter().any(|warp| !warp.ready.is_empty());
        if self.record.steps == steps_before && !can_run {
            self.waits.idle_rounds = 0;
            return self.pass_barrier().map(|()| State::Running);
        }

        let all_wait =
            self.memory_changes == changes_before && self.warps.iter().all(|warp| warp.only_waits);
        let waits_for_others = all_wait && self.waits.has_spun && self.waits.has_polled;
        let is_idle = all_wait && !waits_for_others;
        self.waits.idle_rounds = if is_idle { self.waits.idle_rounds + 1 } else { 0 };
        if self.waits.idle_rounds > ROUNDS_OF_A_DEADLOCK {
            self.report_stuck_warpgroup()?;
            self.report_stuck_mbarrier()?;
        }
        let state = self.check_time()?;
        if self.warps.iter().all(|warp| warp.live == 0) {
            self.check_unfinished_copies();
            return Ok(State::Ended);
        }
        Ok(match state {
            State::Running if waits_for_others => State::Waiting,
            state => state,
        })
    }

    /// Whether something that it polled in its last round has changed.
    pub fn has_news_in(&self, overlay: &Overlay) -> bool {
        let mut awaited = self.waits.awaited.iter();
        awaited.any(|&(position, bytes, seen)| overlay.memory.peek(position, bytes).bits != seen)
    }

    /// Lanes may run past others that spin, but not into an instruction that needs them all.
    #[inline(always)]
    fn waits_for_spinning_lanes(&self, path: &Path) -> bool {
        let needs_all = |path: &Path| self.program.code[path.frame.pc].op.needs_whole_warp();
        self.warps[path.warp].spinning.iter().any(|other| !needs_all(other)) && needs_all(path)
    }

    fn run_turn(
        &mut self,
        index: usize,
        step: &mut impl FnMut(&mut Self, &mut Path) -> Step,
    ) -> Step {
        let end = self.record.steps + self.warps[index].rest_of_turn.take().unwrap_or(TURN);
        while self.record.steps < end {
            let Some(mut path) = self.warps[index].next_path(self.program) else {
                if self.release_collectives(index) {
                    continue;
                }
                break;
            };
            // With no other path to meet, there is no need to choose again after each step.
            let mut must_wait;
            loop {
                must_wait = self.waits_for_spinning_lanes(&path);
                if must_wait {
                    break;
                }
                self.record.steps += 1 + self.warps[index].ready.len() as u64 / 2;
                step(self, &mut path)?;
                let warp = &self.warps[index];
                let is_alone = warp.ready.is_empty() && !warp.is_spinning();
                if path.lanes == 0 || !is_alone || self.is_interrupted || self.record.steps >= end {
                    break;
                }
            }
            // Lanes that wait for a flag sit out the rest of the turn, so that others can set it.
            let warp = &mut self.warps[index];
            let is_spinning = warp.take_spinning();
            self.waits.has_spun |= is_spinning;
            let paths = if is_spinning || must_wait { &mut warp.spinning } else { &mut warp.ready };
            paths.extend((path.lanes != 0).then_some(path));
            if std::mem::take(&mut self.is_interrupted) {
                warp.rest_of_turn = Some(end.saturating_sub(self.record.steps));
                warp.only_waits = false;
                return Ok(());
            }
        }
        let warp = &mut self.warps[index];
        warp.only_waits = self.record.steps < end;
        warp.ready.append(&mut warp.spinning);
        Ok(())
    }
}
