//! Finds a kernel's loops, and the comparisons that end them.

use std::collections::{BTreeMap, BTreeSet};

use simulator::action::{Action, NumberKind, Operator};

use super::{Code, Op};

/// The assembler unrolls a loop only if its body has at most this many instructions, or about half
/// as many if it knows the number of trips.
const LONGEST_UNROLLED_BODY: f64 = 90.0;
pub(super) const LONGEST_COUNTED_BODY: f64 = 55.0;
/// The trips that it then puts together.
const UNROLLED_TRIPS: u32 = 4;

pub(crate) struct Loop {
    /// The instruction at which each trip starts.
    pub head: usize,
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

/// A comparison of integers.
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
    let predecessors = code.predecessors();
    for (head, ends) in jumps_back(code) {
        // The body is all that can reach a jump back without passing the head.
        let (mut body, mut pending) = (BTreeSet::from([head]), ends);
        while let Some(pc) = pending.pop() {
            if body.insert(pc) {
                pending.extend(&predecessors[pc]);
            }
        }
        code.ops[head].opens = Some(code.loops.len());
        let found = describe(code, head, body);
        for &pc in found.body.iter().filter(|_| found.unrolled > 1) {
            code.ops[pc].unrolled = found.unrolled;
        }
        code.loops.push(found);
    }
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
        let mut path = vec![(start, code.successors(start))];
        while let Some((pc, onward)) = path.last_mut() {
            match onward.next() {
                Some(next) if !entered[next] => {
                    entered[next] = true;
                    path.push((next, code.successors(next)));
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

fn describe(code: &Code, head: usize, body: BTreeSet<usize>) -> Loop {
    let ops = || body.iter().map(|&pc| &code.ops[pc]);
    let deciders = deciders(code, &body);
    let comparisons: Vec<_> = (body.iter().filter(|&&pc| code.ops[pc].compares_integers()))
        .map(|&pc| Comparison { pc, is_exit: deciders.contains(&pc) })
        .collect();

    let mut registers = BTreeMap::new();
    for op in comparisons.iter().map(|comparison| &code.ops[comparison.pc]) {
        let bits = op.computation().map_or(u64::BITS, |it| it.operand.bits);
        let operands = op.instruction.inputs.iter().take(2).filter_map(super::register_of);
        registers.extend(operands.map(|register| (register, bits)));
    }
    for op in ops() {
        let result = match op.action {
            Action::Compute(computation) if !op.uses_floats() => computation.result,
            Action::Load(transfer) => transfer.element,
            Action::Parameter(number) => number,
            _ => continue,
        };
        if !result.is_float() && result.words() > 0 {
            let bits = result.bits * result.parts;
            registers.extend(op.instruction.outputs.iter().map(|&register| (register, bits)));
        }
    }

    // The assembler can count the trips if what is compared grows by a constant.
    let counts = |&pc: &usize| {
        let mut steps = code.ops[pc].reads.iter().flat_map(|&read| &code.writers[read]);
        steps.any(|step| {
            let op = &code.ops[*step];
            body.contains(step) && op.is_integer(Operator::Add) && op.constant().is_some()
        })
    };
    let is_only_layout =
        |op: &Op| op.becomes_guards || op.action == Action::Jump && op.guard().is_none();
    let ends_at_a_number = |&pc: &usize| code.ops[pc].constant().is_some_and(|end| end != 0);
    let is_counted = deciders.iter().all(ends_at_a_number);
    let longest = if is_counted { LONGEST_COUNTED_BODY } else { LONGEST_UNROLLED_BODY };
    let is_unrolled = !code.ops[head].instruction.no_unroll
        && ops().map(Op::length).sum::<f64>() <= longest
        && ops().filter(|op| op.orders_the_code() && !is_only_layout(op)).count() == 1
        && deciders.iter().all(counts);
    Loop {
        head,
        has_other_exit: deciders.iter().any(|&pc| !code.ops[pc].compares_integers()),
        has_barrier: ops().any(|op| matches!(op.action, Action::Barrier | Action::Call)),
        has_mbarrier: ops().any(|op| {
            use Action::{BulkLoad, TestMbarrier, TrackCopies, UpdateMbarrier};
            matches!(op.action, BulkLoad | TestMbarrier | TrackCopies | UpdateMbarrier)
        }),
        unrolled: if is_unrolled { UNROLLED_TRIPS } else { 1 },
        registers,
        comparisons,
        body,
    }
}

/// The instructions in a loop whose results decide when it ends.
fn deciders(code: &Code, body: &BTreeSet<usize>) -> BTreeSet<usize> {
    let leaves = |&&pc: &&usize| {
        let op = &code.ops[pc];
        let returns = op.action == Action::Jump && op.instruction.jumps.is_empty();
        returns || code.successors(pc).any(|next| !body.contains(&next))
    };
    let mut pending: Vec<_> =
        body.iter().filter(leaves).filter_map(|&pc| code.ops[pc].guard()).collect();
    let (mut seen, mut deciders) = (BTreeSet::new(), BTreeSet::new());
    while let Some(predicate) = pending.pop() {
        for &pc in
            code.writers[predicate].iter().filter(|&pc| body.contains(pc) && seen.insert(*pc))
        {
            let computation = code.ops[pc].computation();
            if computation.is_some_and(|it| it.operand.kind == NumberKind::Predicate) {
                pending.extend(&code.ops[pc].reads);
            } else {
                deciders.insert(pc);
            }
        }
    }
    deciders
}
