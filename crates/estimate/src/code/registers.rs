//! Predicts how many registers the assembler gives each thread.
//!
//! The assembler first finds how few would do. Then it takes all that it can have without losing
//! a warp, and spends them on loads that start early. So most kernels get 32, 40, 48, 56, 64, 72,
//! 80, 96, 128 or 168, and the prediction need only find the right one of these steps.

use std::collections::BTreeMap;

use card::Sm;
use card::limits::{THREAD_REGISTERS, WARP};
use simulator::action::{Action, Operator, Product};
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
/// It adds that share again for loads that start early, but no more than this many.
const MOST_ELBOW_ROOM: u32 = 10;
/// The registers that addresses and results in passing take, and the fewest that loads can have.
const NEVER_SPARE: u32 = 9;
const ALWAYS_SPARE: u32 = 4;
/// If a run of code has this many loads and no room for them, they go two words at a time.
const HOPELESS: usize = 16;
const IN_PAIRS: u32 = 2;
/// A thread can have this many and lose no warp.
const FREE_OF_CHARGE: u32 = 32;
/// The bytes of the widest load.
const WIDEST: i64 = 16;

/// What a kernel's values need.
#[derive(Default)]
pub(crate) struct Registers {
    /// The most words that are alive at once, if each comes just before its first use.
    least: u32,
    /// The same, if neighbouring loads from shared memory are joined into wide ones.
    wanted: u32,
    /// The words that all the loads bring.
    loaded: u32,
    /// The most that `setmaxnreg` moves to a warp from the others of its block.
    moved: u32,
    /// For each instruction, the words that are alive there.
    alive: Vec<u32>,
    /// For each load, the further words that it takes if it starts early.
    borrowed: Vec<u32>,
    /// For each instruction, the registers that its loads get even if none are spare.
    always_spare: Vec<u32>,
}

impl Registers {
    /// `differs` says which values differ between lanes. The others go in uniform registers.
    pub(super) fn of(code: &Code, differs: &[bool]) -> Self {
        let differs = &without_copies(code, differs);
        let gaps = if code.ops.iter().any(Op::uses_doubles) { GAPS_BETWEEN_DOUBLES } else { 0 };
        let [places, joined] = [false, true].map(|joins| latest_places(code, joins));
        let [alive, with_joins] = [&places, &joined].map(|places| alive(code, differs, places));
        let [least, wanted] = [&alive, &with_joins].map(|it| it.iter().copied().max().unwrap_or(0));
        // A value that is not used until after the next jump or barrier is among those alive.
        let borrows = |(op, &place): (&Op, &usize)| {
            let is_used_next = |next: &Op| op.writes.iter().any(|it| next.reads.contains(it));
            let is_used_soon = code.ops.get(place + 1).is_some_and(is_used_next) || op.unrolled > 1;
            let values = op.writes.iter().filter(|&&value| differs[value]).count() as u32;
            if is_used_soon { op.loaded_words().min(values * op.result_words()) } else { 0 }
        };
        let borrowed = code.ops.iter().zip(&places).map(borrows).collect();
        let loaded = code.ops.iter().map(Op::loaded_words).sum();
        let asked = |op: &Op| if let Action::SetRegisters(count) = op.action { count } else { 0 };
        let moved = code.ops.iter().map(asked).max().unwrap_or(0);
        Self {
            least,
            wanted: wanted + RESERVED + gaps,
            loaded,
            moved,
            alive,
            borrowed,
            always_spare: always_spare(code),
        }
    }

    /// The registers that a load takes from the spare ones while it is on its way.
    pub fn borrowed_by(&self, pc: usize) -> usize {
        self.borrowed[pc] as usize
    }

    /// How many of the registers that a thread was `given` are spare at an instruction.
    pub fn spare(&self, pc: usize, given: u32) -> usize {
        let busy = self.alive[pc] + NEVER_SPARE;
        given.max(self.moved).max(FREE_OF_CHARGE).saturating_sub(busy).max(self.always_spare[pc])
            as usize
    }

    /// The registers that a thread gets, in a block of this many.
    pub fn given(&self, kernel: &Kernel, threads: u32, sm: &Sm) -> u32 {
        self.given_for(self.wanted + self.elbow_room(), kernel, threads, sm)
    }

    /// The fewest and the most that it may well get instead.
    pub fn or_else(&self, kernel: &Kernel, threads: u32, sm: &Sm) -> [u32; 2] {
        let most = self.wanted + self.elbow_room() * 3 / 2;
        [self.wanted, most].map(|needed| self.given_for(needed, kernel, threads, sm))
    }

    /// What the assembler adds before it chooses a step, so that some loads can start early.
    fn elbow_room(&self) -> u32 {
        (self.wanted / ONE_IN).min(MOST_ELBOW_ROOM)
    }

    fn given_for(&self, needed: u32, kernel: &Kernel, threads: u32, sm: &Sm) -> u32 {
        let warps_with = |registers| {
            let one_warp = card::Block { threads: WARP, registers, shared_bytes: 0 };
            Sm { blocks: u32::MAX, ..*sm }.occupancy(one_warp).warps_per_sm
        };
        let step = sm.most_registers_for(warps_with(needed.min(THREAD_REGISTERS)), WARP);
        step.min(needed + IN_PASSING + self.loaded).min(allowed(kernel, threads, sm)).max(1)
    }

    /// Whether it needs more than it may have, so that some values must wait in local memory.
    pub fn are_too_few(&self, kernel: &Kernel, threads: u32, sm: &Sm) -> bool {
        self.least - self.least / ONE_IN > allowed(kernel, threads, sm).max(self.moved)
    }
}

/// Whether the assembler can put it off at no cost: a move, or a step towards an address.
fn is_put_off(op: &Op) -> bool {
    let is_a_move = op.computation().is_some_and(|it| it.operator == Operator::Move);
    is_a_move || op.is_integer(Operator::Add) && op.result_words() == 2
}

/// Where an instruction reads its operands.
fn place_of_use(code: &Code, places: &[usize], pc: usize) -> usize {
    if is_put_off(&code.ops[pc]) { places[pc] } else { pc }
}

fn always_spare(code: &Code) -> Vec<u32> {
    let in_run = |run: &[Op]| {
        let loads = run.iter().filter(|op| op.is_in(Space::Global) && op.loaded_words() > 0);
        vec![if loads.count() >= HOPELESS { IN_PAIRS } else { ALWAYS_SPARE }; run.len()]
    };
    code.ops.split_inclusive(Op::orders_the_code).flat_map(in_run).collect()
}

/// A fragment of `wmma` holds each half twice, as the first tensor cores needed. Later ones do not.
fn without_copies(code: &Code, differs: &[bool]) -> Vec<bool> {
    let mut is_kept = differs.to_vec();
    for op in &code.ops {
        let Action::MatrixProduct(Product { shape: [m, n, k], input, is_async: false, .. }) =
            op.action
        else {
            continue;
        };
        let factors = op.reads.len().saturating_sub(op.writes.len());
        if factors as u32 > (m + n) * k * input.bits / u32::BITS / WARP + 1 {
            op.reads[..factors].iter().skip(1).step_by(2).for_each(|&copy| is_kept[copy] = false);
        }
    }
    is_kept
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
/// until just before its first use, within its stretch of code that has no jump and no barrier. So
/// can a move or an address, and then a value and its copy are not both counted.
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
        let can_wait = |op: &Op| matches!(op.action, Action::Load(_)) || is_put_off(op);
        for &pc in stretch.iter().rev().filter(|&&pc| can_wait(&code.ops[pc])) {
            let op = &code.ops[pc];
            let uses = op.writes.iter().flat_map(|&value| &code.readers[value]);
            let uses = uses.filter(|&&it| it > pc).map(|&it| place_of_use(code, &places, it));
            places[pc] = uses.fold(end, |first, it| first.min(it - 1));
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
fn alive(code: &Code, differs: &[bool], places: &[usize]) -> Vec<u32> {
    let predecessors = code.predecessors();
    let mut alive = vec![0; code.ops.len()];
    // For each instruction, the latest value that was found to be alive there, or written there.
    let (mut visited, mut written) = (vec![None; alive.len()], vec![None; alive.len()]);
    for value in (0..code.values()).filter(|&value| differs[value]) {
        let writers = code.writers[value].iter();
        let words = writers.clone().map(|&pc| code.ops[pc].result_words()).max().unwrap_or(0);
        writers.for_each(|&pc| written[places[pc]] = Some(value));
        let uses = code.readers[value].iter().filter(|_| words > 0);
        let mut pending: Vec<_> = uses.map(|&pc| place_of_use(code, places, pc)).collect();
        while let Some(pc) = pending.pop() {
            if visited[pc].replace(value) != Some(value) {
                alive[pc] += words;
                if alive[pc] > 2 * THREAD_REGISTERS {
                    return alive;
                }
                pending.extend(predecessors[pc].iter().filter(|&&it| written[it] != Some(value)));
            }
        }
    }
    alive
}
