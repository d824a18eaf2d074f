//! Predicts how many registers the assembler gives each thread.
//!
//! The assembler first finds how few would do. Then it takes all that it can have without losing
//! a warp, and spends them on loads that start early. So most kernels get 32, 40, 48, 56, 64, 72,
//! 80, 96, 128 or 168, and the prediction need only find the right one of these steps.

use std::collections::BTreeMap;

use card::Sm;
use card::limits::{THREAD_REGISTERS, WARP};
use simulator::action::Action;
use simulator::{Kernel, Space};

use super::{Code, Op};

/// The register that the assembler keeps for itself.
const RESERVED: u32 = 1;
/// A double needs two registers that lie side by side, which leaves some gaps.
const GAPS_BETWEEN_DOUBLES: u32 = 4;
/// A small kernel takes about this many more than its values and its loads.
const IN_PASSING: u32 = 5;
/// The assembler can work out about one value in this many again, instead of keeping it.
const ONE_IN: u32 = 8;
/// The bytes of the widest load.
const WIDEST: i64 = 16;

/// What a kernel's values need.
#[derive(Default)]
pub(crate) struct Registers {
    /// The most words that are alive at once, if each load comes just before its first use.
    least: u32,
    /// The same, if neighbouring loads from shared memory are joined into wide ones.
    wanted: u32,
    /// The words that all the loads bring.
    loaded: u32,
}

impl Registers {
    /// `differs` says which values differ between lanes. The others go in uniform registers.
    pub(super) fn of(code: &Code, differs: &[bool]) -> Self {
        let gaps = if code.ops.iter().any(Op::uses_doubles) { GAPS_BETWEEN_DOUBLES } else { 0 };
        let [least, wanted] =
            [false, true].map(|joins| most_alive(code, differs, &latest_places(code, joins)));
        let loads = code.ops.iter().filter(|op| matches!(op.action, Action::Load(_)));
        let loaded = loads.map(|op| op.result_words() * op.writes.len() as u32).sum();
        Self { least, wanted: wanted + RESERVED + gaps, loaded }
    }

    /// The registers that a thread gets, in a block of this many.
    pub fn given(&self, kernel: &Kernel, threads: u32, sm: &Sm) -> u32 {
        let warps_with = |registers| {
            let one_warp = card::Block { threads: WARP, registers, shared_bytes: 0 };
            Sm { blocks: u32::MAX, ..*sm }.occupancy(one_warp).warps_per_sm
        };
        let step = sm.most_registers_for(warps_with(self.wanted), WARP);
        step.min(self.wanted + IN_PASSING + self.loaded).min(allowed(kernel, threads, sm)).max(1)
    }

    /// Whether it needs more than it may have, so that some values must wait in local memory.
    pub fn are_too_few(&self, kernel: &Kernel, threads: u32, sm: &Sm) -> bool {
        self.least - self.least / ONE_IN > allowed(kernel, threads, sm)
    }
}

/// The most that `__launch_bounds__`, `__maxnreg__` and the block itself leave to a thread.
fn allowed(kernel: &Kernel, threads: u32, sm: &Sm) -> u32 {
    let bound = kernel.max_threads().and_then(|it| u32::try_from(it).ok());
    // The assembler ignores a number of blocks that no SM could hold.
    let can_fit = |&blocks: &u32| {
        bound.is_some_and(|it| blocks <= sm.blocks && it.saturating_mul(blocks) <= sm.threads)
    };
    let blocks = kernel.min_blocks().filter(can_fit).unwrap_or(1).max(1);
    let by_blocks = sm.most_registers_for(blocks, bound.unwrap_or(threads));
    by_blocks.min(kernel.max_registers().unwrap_or(THREAD_REGISTERS))
}

/// For each instruction, the latest place at which it can write its results. A load can wait
/// until just before its first use, within its stretch of code that has no jump and no barrier.
fn latest_places(code: &Code, joins: bool) -> Vec<usize> {
    let predecessors = code.predecessors();
    let mut places: Vec<_> = (0..code.ops.len()).collect();
    let all = places.clone();
    let goes_on = |&pc: &usize, &next: &usize| {
        !code.ops[pc].orders_the_code() && predecessors[next].len() == 1
    };
    for stretch in all.chunk_by(goes_on) {
        let end = stretch[stretch.len() - 1];
        let mut wide_loads = BTreeMap::<_, Vec<usize>>::new();
        for &pc in stretch.iter().filter(|&&pc| matches!(code.ops[pc].action, Action::Load(_))) {
            let op = &code.ops[pc];
            let uses = op.writes.iter().flat_map(|&value| &code.readers[value]);
            places[pc] = uses.filter(|&&it| it > pc).fold(end, |first, &it| first.min(it - 1));
            let can_be_joined = op.action.transfer().is_some_and(|it| it.can_be_joined);
            if joins && can_be_joined && op.is_in(Space::Shared) {
                let piece = op.instruction.offset.div_euclid(WIDEST);
                wide_loads.entry((op.address(), piece)).or_default().push(pc);
            }
        }
        for parts in wide_loads.values() {
            let first = parts.iter().map(|&pc| places[pc]).fold(end, usize::min);
            parts.iter().for_each(|&pc| places[pc] = first);
        }
    }
    places
}

/// A value is alive on every path that leads back from a use to a write.
fn most_alive(code: &Code, differs: &[bool], places: &[usize]) -> u32 {
    let predecessors = code.predecessors();
    let mut alive = vec![0; code.ops.len()];
    // For each instruction, the latest value that was found to be alive there, or written there.
    let (mut visited, mut written) = (vec![None; alive.len()], vec![None; alive.len()]);
    for value in (0..code.values()).filter(|&value| differs[value]) {
        let writers = code.writers[value].iter();
        let words = writers.clone().map(|&pc| code.ops[pc].result_words()).max().unwrap_or(0);
        writers.for_each(|&pc| written[places[pc]] = Some(value));
        let mut pending = if words > 0 { code.readers[value].clone() } else { Vec::new() };
        while let Some(pc) = pending.pop() {
            if visited[pc].replace(value) != Some(value) {
                alive[pc] += words;
                if alive[pc] > 2 * THREAD_REGISTERS {
                    return alive[pc];
                }
                pending.extend(predecessors[pc].iter().filter(|&&it| written[it] != Some(value)));
            }
        }
    }
    alive.into_iter().max().unwrap_or(0)
}
