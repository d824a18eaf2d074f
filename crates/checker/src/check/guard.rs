//! Whether a kernel guards its edges.
//!
//! A kernel with no guard claims only whole tiles, and one with a guard claims every size. The
//! text cannot tell us which it is, but its threads can. On whole tiles they all make the same
//! accesses. At a ragged edge, a guard keeps some of them back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use launch::Shape;
use simulator::Space;

use crate::plan::volume;
use crate::settle::{Purpose, Reading};
use crate::{Check, Loaded};

const WARP: usize = 32;
/// The edges lie in the last blocks of the grid, in whichever order it walks.
const LAST_BLOCKS: u64 = 16;

/// Whether some access is guarded at one of the `ragged` sizes, but not on whole tiles.
pub(super) fn guards_its_edges(reading: &Reading, check: &Check, ragged: &[Shape]) -> bool {
    let whole = reading.usual_size(check, Purpose::Faults).unwrap_or(reading.shape);
    let always = uneven_accesses(reading, check, whole);
    ragged.iter().any(|&shape| !uneven_accesses(reading, check, shape).is_subset(&always))
}

/// The instructions that some threads of a block use to reach global memory more often than others.
fn uneven_accesses(reading: &Reading, check: &Check, shape: Shape) -> BTreeSet<usize> {
    let mut uneven = BTreeSet::new();
    let Ok(plan) = reading.plan(check, shape) else { return uneven };
    let Loaded { memory, launch, .. } = plan.roomy();
    let threads = volume(plan.block) as usize;
    for block in plan.blocks().saturating_sub(LAST_BLOCKS)..plan.blocks() {
        let mut counts: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let traced = plan.program.kernel().trace(&launch, &memory, block as u32, &mut |step| {
            for (_, request) in step.requests.iter().filter(|(space, _)| *space == Space::Global) {
                let of_each_thread = counts.entry(step.pc).or_insert_with(|| vec![0; threads]);
                for lane in (0..WARP).filter(|&lane| request.address(lane).is_some()) {
                    of_each_thread[step.warp * WARP + lane] += 1;
                }
            }
            ControlFlow::Continue(())
        });
        // A block that was cut short leaves its counts uneven for no reason of its own.
        if traced.is_ok_and(|faults| !faults.iter().any(super::huge::is_cut_short)) {
            counts.retain(|_, counts| counts.iter().any(|count| *count != counts[0]));
            uneven.extend(counts.into_keys());
        }
    }
    uneven
}
