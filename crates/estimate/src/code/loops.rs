//! Finds a kernel's loops, and the comparisons that end them.

use std::collections::{BTreeMap, BTreeSet};

use simulator::trace::Input;

use super::{Code, Kind, Op};

/// The assembler unrolls a loop only if its body has at most this many instructions.
const LONGEST_UNROLLED_BODY: usize = 100;
/// The trips that it then puts together.
const UNROLLED_TRIPS: u32 = 4;

pub(crate) struct Loop {
    /// Its instructions, those of inner loops included.
    pub body: BTreeSet<usize>,
    /// The registers that it writes or compares, in its function's numbers, with their bits.
    pub registers: BTreeMap<usize, u32>,
    pub comparisons: Vec<Comparison>,
    /// Whether something other than a comparison of integers can end it.
    pub has_other_exit: bool,
    /// Whether it may wait at a barrier, so that all warps must make the same trips.
    pub has_barrier: bool,
    /// Whether it uses an mbarrier, whose phases would be lost if trips were skipped.
    pub has_mbarrier: bool,
    /// The trips that the assembler is expected to put together.
    pub unrolled: u32,
}

/// A `setp` on integers.
pub(crate) struct Comparison {
    pub pc: usize,
    /// Whether it decides when the loop ends.
    pub is_exit: bool,
}

impl Loop {
    pub fn is_ended_by(&self, pc: usize) -> bool {
        self.comparisons.iter().any(|comparison| comparison.pc == pc && comparison.is_exit)
    }
}

pub(super) fn find(code: &mut Code) {
    let mut predecessors = vec![Vec::new(); code.ops.len()];
    for pc in 0..code.ops.len() {
        successors(code, pc).for_each(|next| predecessors[next].push(pc));
    }
    let writers = code.writers();
    for (head, ends) in jumps_back(code) {
        // The body is all that can reach a jump back without passing the head.
        let (mut body, mut pending) = (BTreeSet::from([head]), ends);
        while let Some(pc) = pending.pop() {
            if body.insert(pc) {
                pending.extend(&predecessors[pc]);
            }
        }
        code.ops[head].opens = Some(code.loops.len());
        let found = describe(code, head, body, &writers);
        for &pc in found.body.iter().filter(|_| found.unrolled > 1) {
            code.ops[pc].unrolled = found.unrolled;
        }
        code.loops.push(found);
    }
}

fn successors(code: &Code, pc: usize) -> impl Iterator<Item = usize> {
    let Op { instruction, kind, .. } = &code.ops[pc];
    let goes_on = (*kind != Kind::Jump || instruction.guard.is_some()) && pc + 1 < code.ops.len();
    instruction.jumps.iter().copied().chain(goes_on.then_some(pc + 1))
}

/// Each loop's head, with the instructions that lead back to it. A depth-first search finds them:
/// they lead to an instruction that the search has entered and not yet left.
fn jumps_back(code: &Code) -> BTreeMap<usize, Vec<usize>> {
    let mut heads = BTreeMap::<_, Vec<_>>::new();
    let (mut entered, mut left) = (vec![false; code.ops.len()], vec![false; code.ops.len()]);
    for start in 0..code.ops.len() {
        if std::mem::replace(&mut entered[start], true) {
            continue;
        }
        let mut path = vec![(start, successors(code, start))];
        while let Some((pc, onward)) = path.last_mut() {
            match onward.next() {
                Some(next) if !entered[next] => {
                    entered[next] = true;
                    path.push((next, successors(code, next)));
                }
                Some(next) if !left[next] => heads.entry(next).or_default().push(*pc),
                Some(_) => {}
                None => {
                    left[*pc] = true;
                    path.pop();
                }
            }
        }
    }
    heads
}

fn describe(code: &Code, head: usize, body: BTreeSet<usize>, writers: &[Vec<usize>]) -> Loop {
    let ops = || body.iter().map(|&pc| &code.ops[pc]);
    let deciders = deciders(code, &body, writers);
    let compares_integers = |op: &Op| op.opcode().name() == "setp" && !op.opcode().is_float();
    let comparisons: Vec<_> = (body.iter().filter(|&&pc| compares_integers(&code.ops[pc])))
        .map(|&pc| Comparison { pc, is_exit: deciders.contains(&pc) })
        .collect();

    let mut registers = BTreeMap::new();
    for op in comparisons.iter().map(|comparison| &code.ops[comparison.pc]) {
        let operands = op.instruction.inputs.iter().take(2).filter_map(super::register_of);
        registers.extend(operands.map(|register| (register, op.opcode().bits())));
    }
    for op in ops().filter(|op| !op.opcode().is_float() && op.opcode().result_words() > 0) {
        let bits = op.opcode().bits() * if op.opcode().has("wide") { 2 } else { 1 };
        registers.extend(op.instruction.outputs.iter().map(|&register| (register, bits.min(64))));
    }

    // The assembler can count the trips if what is compared grows by a constant.
    let counts = |&pc: &usize| {
        let mut steps = code.ops[pc].reads.iter().flat_map(|&read| &writers[read]);
        steps.any(|step| {
            let op = &code.ops[*step];
            body.contains(step)
                && op.opcode().name() == "add"
                && matches!(op.instruction.inputs[1], Input::Constant(_))
        })
    };
    let is_only_layout =
        |op: &Op| op.becomes_guards || op.kind == Kind::Jump && op.guard().is_none();
    let is_unrolled = !code.ops[head].instruction.no_unroll
        && body.len() <= LONGEST_UNROLLED_BODY
        && ops().filter(|op| op.kind.orders_the_code() && !is_only_layout(op)).count() == 1
        && deciders.iter().all(counts);
    Loop {
        has_other_exit: deciders.iter().any(|&pc| !compares_integers(&code.ops[pc])),
        has_barrier: ops().any(|op| matches!(op.kind, Kind::Barrier | Kind::Call)),
        has_mbarrier: ops()
            .any(|op| op.opcode().name() == "mbarrier" || op.opcode().has("mbarrier")),
        unrolled: if is_unrolled { UNROLLED_TRIPS } else { 1 },
        registers,
        comparisons,
        body,
    }
}

/// The instructions in a loop whose results decide when it ends.
fn deciders(code: &Code, body: &BTreeSet<usize>, writers: &[Vec<usize>]) -> BTreeSet<usize> {
    let leaves = |&&pc: &&usize| {
        let op = &code.ops[pc];
        let returns = op.kind == Kind::Jump && op.instruction.jumps.is_empty();
        returns || successors(code, pc).any(|next| !body.contains(&next))
    };
    let mut pending: Vec<_> =
        body.iter().filter(leaves).filter_map(|&pc| code.ops[pc].guard()).collect();
    let (mut seen, mut deciders) = (BTreeSet::new(), BTreeSet::new());
    while let Some(predicate) = pending.pop() {
        for &pc in writers[predicate].iter().filter(|&pc| body.contains(pc) && seen.insert(*pc)) {
            if code.ops[pc].opcode().has("pred") && code.ops[pc].opcode().name() != "vote" {
                pending.extend(&code.ops[pc].reads);
            } else {
                deciders.insert(pc);
            }
        }
    }
    deciders
}
