//! `__syncthreads`: lets a block through once every thread waits, or says why it never can.

use super::block::Block;
use super::record::ThreadAt;
use super::undefined::Undefined;
use super::warp::{Path, Position};
use super::{Halt, Step, keep_if_new};
use crate::lanes::{WARP, contains, first, members};
use crate::program::{Barrier, Op, Program, Reduction};
use crate::{Divergence, Fault, Problem};

fn barrier_at<'a>(program: &'a Program, path: &Path) -> Option<&'a Barrier> {
    match &program.code[path.frame.pc].op {
        Op::Barrier(barrier) => Some(barrier),
        _ => None,
    }
}

/// A path's first thread and its instruction.
fn leader(path: &Path) -> ThreadAt {
    path.at(first(path.lanes))
}

impl Block<'_> {
    /// Called when no warp can run.
    pub fn pass_barrier(&mut self) -> Step {
        if let Some(warp) = self.warps.iter().find(|warp| !warp.at_collective.is_empty()) {
            let other = warp.at_barrier.first().or(warp.at_collective.get(1)).map(leader);
            return self.diverged(
                Divergence::WaitsElsewhere,
                leader(&warp.at_collective[0]),
                other,
            );
        }
        // The threads that one of these waited for may have exited since.
        let named: Vec<_> = self.named_barriers.keys().copied().collect();
        if named.into_iter().any(|id| self.open_named(id)) {
            return Ok(());
        }
        self.report_stuck_warpgroup()?;
        let mut at_named = self.named_barriers.values().flat_map(|barrier| barrier.waiting.first());
        if let Some(by) = at_named.next().map(leader) {
            let other = at_named
                .chain(self.warps.iter().flat_map(|warp| &warp.at_barrier))
                .next()
                .map(leader);
            let how = if other.is_some() { Divergence::WaitsElsewhere } else { Divergence::Exited };
            return self.diverged(how, by, other);
        }
        let waiting: Vec<Path> =
            self.warps.iter_mut().flat_map(|warp| warp.at_barrier.drain(..)).collect();
        let Some(lead) = waiting.first() else { return Ok(()) };
        let same_barrier = |path: &&Path| {
            let both = barrier_at(self.program, lead).zip(barrier_at(self.program, path));
            path.frames().eq(lead.frames())
                || both.is_some_and(|(a, b)| a.id == b.id && !a.aligned && !b.aligned)
        };
        if let Some(stray) = waiting.iter().find(|path| !same_barrier(path)) {
            // Where both are at one barrier in a function, show the two calls that led to it.
            let mut frames = lead.frames().zip(stray.frames());
            let (ours, theirs) =
                frames.find(|(ours, theirs)| ours != theirs).unwrap_or((&lead.frame, &stray.frame));
            let (by, other) = ((leader(lead).0, ours.pc), (leader(stray).0, theirs.pc));
            return self.diverged(Divergence::WaitsElsewhere, by, Some(other));
        }
        self.account_for_exits(lead)?;
        self.reduce(&waiting);

        self.clock.sync_block();
        self.put_off.forget();
        self.record.barriers += 1;
        self.record.steps += 4 * self.warps.len() as u64;
        self.warps.iter_mut().for_each(|warp| warp.forget_history());
        for mut path in waiting {
            path.frame.pc += 1;
            self.warps[path.warp].ready.push(path);
        }
        Ok(())
    }

    pub fn diverged(&mut self, how: Divergence, by: ThreadAt, other: Option<ThreadAt>) -> Step {
        self.report(Problem::BarrierDivergence(how), by, other, |_| None);
        Err(Halt)
    }

    /// The card does not wait for threads that have exited. That is sound if they simply
    /// returned, but not if they first ran code that the barrier is there to guard.
    fn account_for_exits(&mut self, lead: &Path) -> Step {
        let mut latest_turning = None;
        for warp in 0..self.warps.len() {
            for lane in members(self.warps[warp].exited) {
                let (thread, state) = (warp * WARP + lane, &self.warps[warp]);
                let (turning, exit) = (state.turning_pc[lane], state.exit_pc[lane]);
                let access = state.last_access(lane);
                // In a loop, what comes before the barrier also follows it.
                if contains(state.accessed, lane)
                    && self.follows(lead.position(), access)
                    && !self.follows(access, lead.position())
                {
                    let other = (thread, access.pc as usize);
                    return self.diverged(Divergence::Skipped, leader(lead), Some(other));
                }
                if latest_turning.replace(turning) != Some(turning) {
                    self.note_early_exit(lead, (thread, turning), exit);
                }
            }
        }
        Ok(())
    }

    fn note_early_exit(&mut self, lead: &Path, turning: ThreadAt, exit: usize) {
        let program = self.program;
        let line = |pc: usize| program.code[pc].location.source_line.filter(|&line| line > 0);
        let branch = Position { pc: turning.1 as u32, in_kernel: turning.1 as u32 };
        let is_in_loop = self.follows(lead.position(), branch);
        // A `return` lies after its branch. It lies before the barrier too, unless a loop or a
        // function puts the lines in another order than the one in which they run.
        let last = match (line(turning.1), line(lead.frame.pc)) {
            (Some(first), Some(barrier)) if first <= barrier && !is_in_loop => barrier,
            (first, _) => line(exit).filter(|&last| Some(last) > first).unwrap_or(u32::MAX),
        };
        let problem = Problem::BarrierDivergence(Divergence::Exited);
        let mut fault = Fault::new(problem, self.actor(leader(lead)), Some(self.actor(turning)));
        fault.lines_of_return = line(turning.1).map(|first| first..=last);
        keep_if_new(&mut self.record.early_exits, fault);
    }

    fn follows(&mut self, barrier: Position, access: Position) -> bool {
        let program = self.program;
        let (barrier, access) = if program.function_at(barrier.pc as usize)
            == program.function_at(access.pc as usize)
            && barrier.in_kernel == access.in_kernel
        {
            (barrier.pc as usize, access.pc as usize)
        } else {
            (barrier.in_kernel as usize, access.in_kernel as usize)
        };
        // Any barrier may be asked about, so keep the memory that this takes small.
        if self.after_barrier.len() > 16 {
            self.after_barrier.clear();
        }
        self.record.steps += program.code.len() as u64 / 1024;
        self.after_barrier
            .entry(barrier)
            .or_insert_with(|| program.reachable_from(barrier))
            .contains(&access)
    }

    /// `__syncthreads_count`, `_and` and `_or`.
    pub fn reduce(&mut self, waiting: &[Path]) {
        let program = self.program;
        let voters = || {
            waiting
                .iter()
                .filter_map(|path| Some((path, program.code[path.frame.pc].op.reduction()?)))
        };
        let (mut threads, mut true_votes) = (0, 0);
        let mut undefined = Undefined::NONE;
        for (path, (_, vote, _)) in voters() {
            let mut votes = [0; WARP];
            let in_votes = self.fetch(&vote, path, path.lanes, &mut votes);
            if let Some((_, origin)) = in_votes.of(first(in_votes.lanes())) {
                undefined = Undefined::all(origin);
            }
            threads += u64::from(path.lanes.count_ones());
            true_votes += members(path.lanes).map(|lane| votes[lane]).sum::<u64>();
        }
        for (path, (reduction, _, to)) in voters() {
            let result = match reduction {
                Reduction::Count => true_votes,
                Reduction::All => (true_votes == threads).into(),
                Reduction::Any => (true_votes > 0).into(),
            };
            self.assign(to, path, path.lanes, &[result; WARP], &undefined);
        }
    }
}
