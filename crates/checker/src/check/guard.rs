//! Whether a kernel guards its edges.
//!
//! A kernel with no guard claims only whole tiles, and one with a guard claims every size. The
//! text cannot tell us which it is, but its threads can. With no guard, the same threads make an
//! access at every size. At a ragged edge, a guard keeps some of them back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use launch::Shape;
use simulator::action::Action;
use simulator::{Fault, Problem, Space};

use crate::plan::volume;
use crate::settle::Reading;
use crate::{Check, Loaded};

const WARP: usize = 32;
/// The edges lie in the last blocks of the grid, in whichever order it walks.
const LAST_BLOCKS: u64 = 16;

/// For each thread of a block, whether it ran one instruction as often as any other did.
type Team = Vec<bool>;

/// Whether some access has another team at one of the `ragged` sizes than on `whole` tiles.
pub(super) fn guards_its_edges(
    reading: &Reading,
    check: &Check,
    whole: Shape,
    ragged: &[Shape],
) -> bool {
    let usual = teams(reading, check, whole);
    ragged.iter().any(|&shape| !teams(reading, check, shape).is_subset(&usual))
}

/// Each part of a block that reaches global memory without the rest.
fn teams(reading: &Reading, check: &Check, shape: Shape) -> BTreeSet<Team> {
    let mut teams = BTreeSet::new();
    let Ok(plan) = reading.plan(check, shape) else { return teams };
    let Loaded { memory, launch, .. } = plan.roomy();
    let threads = volume(plan.block) as usize;
    // TMA cuts its boxes at an edge by itself. That says nothing of what the threads do there.
    let listing = plan.program.kernel().listing();
    let is_tma = |pc: usize| matches!(listing[pc].action, Action::BulkLoad | Action::BulkStore);
    let last = plan.blocks().saturating_sub(LAST_BLOCKS)..plan.blocks();
    let blocks: BTreeSet<_> = last.map(|block| block as u32).chain(plan.outer_blocks()).collect();
    for block in blocks {
        let mut counts: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let faults = plan.program.kernel().trace(&launch, &memory, block, &mut |step| {
            let is_counted = |(space, _): &&(Space, _)| *space == Space::Global && !is_tma(step.pc);
            for (_, request) in step.requests.iter().filter(is_counted) {
                let of_each_thread = counts.entry(step.pc).or_insert_with(|| vec![0; threads]);
                for lane in (0..WARP).filter(|&lane| request.address(lane).is_some()) {
                    of_each_thread[step.warp * WARP + lane] += 1;
                }
            }
            ControlFlow::Continue(())
        });
        // A block that stops early, as at a misaligned address, leaves its counts uneven too.
        if faults.is_ok_and(|faults| !faults.iter().any(stops_a_block)) {
            let team = |counts: Vec<u32>| {
                let most = counts.iter().max();
                counts.iter().map(|count| Some(count) == most).collect::<Team>()
            };
            teams.extend(counts.into_values().map(team).filter(|team| team.contains(&false)));
        }
    }
    teams
}

fn stops_a_block(fault: &Fault) -> bool {
    !matches!(
        fault.problem,
        Problem::Race(..)
            | Problem::Uninitialized(_)
            | Problem::OutOfBounds(..)
            | Problem::BarrierDivergence(_)
    )
}
