//! Finds long loops that a few chosen blocks may run, and that a sample of blocks would miss.

use std::collections::BTreeSet;

use simulator::action::{Action, NumberKind, Operator, Test};
use simulator::trace::Input;

use super::data::follow;
use super::{Code, Loop, Op};

/// A loop whose count is made only from numbers under this cannot take long.
const SMALL: u64 = 1024;

/// The loops that a sample says too little about, each by its first instruction.
#[derive(Default)]
pub(crate) struct Doubts {
    /// Loops that the blocks at an edge of the grid may run, or run for longer.
    pub at_an_edge: Vec<usize>,
    /// Those of them that a block anywhere in the grid may, since a test singles blocks out.
    pub anywhere: Vec<usize>,
}

impl Doubts {
    /// `has_run` says of each instruction whether a sampled block ran it.
    pub fn of(code: &Code, has_run: &[bool]) -> Self {
        let computes = |op: &Op| op.computation().is_some();
        let of_block = follow(code, |op| op.instruction.inputs.contains(&Input::OfBlock), computes);
        let singles_out = |op: &Op| {
            op.reads.iter().any(|&read| of_block[read]) && tests_for_a_few_values(code, op)
        };
        let singled_out = follow(code, singles_out, computes);
        let is_large = follow(code, can_give_a_large_number, |op| !keeps_low_bits(op));

        // The tests that a compiler adds around the copies of a loop look at the loop's count.
        let of_thread =
            follow(code, |op| op.instruction.inputs.contains(&Input::OfThread), computes);
        let of_count = follow(code, keeps_low_bits, computes);
        let by_itself = |op: &Op| op.reads.iter().all(|&it| !of_thread[it] && !of_count[it]);
        let named = follow(code, |op| singles_out(op) && by_itself(op), computes);

        let [for_some, for_a_few, for_named] =
            [&of_block, &singled_out, &named].map(|it| behind(code, has_run, it));
        let ran = code.ops.iter().zip(has_run).filter(|(_, has_run)| **has_run);
        let work_done: BTreeSet<_> = ran.filter_map(|(op, _)| work(op)).collect();
        let mut doubts = Self::default();
        for the_loop in &code.loops {
            let ends_by = |values: &[bool]| {
                let exits = the_loop.comparisons.iter().filter(|it| it.is_exit);
                exits.flat_map(|it| &code.ops[it.pc].reads).any(|&read| values[read])
            };
            let head = the_loop.head;
            let is_new = !has_run[head] && !is_a_copy(code, the_loop, &work_done);
            let is_chosen = for_named[head]
                || is_new && for_a_few[head]
                || has_run[head] && ends_by(&singled_out);
            if ends_by(&is_large) || the_loop.has_other_exit {
                doubts.at_an_edge.extend((is_chosen || is_new && for_some[head]).then_some(head));
                doubts.anywhere.extend(is_chosen.then_some(head));
            }
        }
        doubts
    }
}

/// `x == a`, or `a <= x && x < b`, which a compiler writes as an unsigned `x - a < b - a`.
fn tests_for_a_few_values(code: &Code, op: &Op) -> bool {
    let Some(test) = op.computation().filter(|_| op.compares_integers()) else { return false };
    let subtracts = |&pc: &usize| {
        let writer = &code.ops[pc];
        writer.is_integer(Operator::Add) && writer.constant().is_some_and(|it| (it as i32) < 0)
    };
    let is_range = test.operand.kind == NumberKind::Unsigned
        && op.constant().is_some()
        && op.reads.iter().flat_map(|&read| &code.writers[read]).any(subtracts);
    test.operator == Operator::Compare(Test::Equal) || is_range
}

fn can_give_a_large_number(op: &Op) -> bool {
    let is_large = |input: &Input| match *input {
        Input::Constant(number) => u64::from((number as i32).unsigned_abs()) > SMALL,
        input => matches!(input, Input::OfLaunch | Input::OfBlock),
    };
    op.computation().is_none() || op.instruction.inputs.iter().any(is_large) && !keeps_low_bits(op)
}

fn keeps_low_bits(op: &Op) -> bool {
    op.is_integer(Operator::And) && op.constant().is_some_and(|mask| mask <= SMALL)
}

/// For each instruction, whether it did not run because of a jump that one of `values` decides.
fn behind(code: &Code, has_run: &[bool], values: &[bool]) -> Vec<bool> {
    let decides = |&pc: &usize| has_run[pc] && code.ops[pc].reads.iter().any(|&read| values[read]);
    let jumps = (0..code.ops.len()).filter(|&pc| code.ops[pc].action == Action::Jump);
    let mut pending: Vec<_> = jumps.filter(decides).flat_map(|pc| code.successors(pc)).collect();
    let (mut is_behind, mut calls) = (vec![false; code.ops.len()], false);
    while let Some(pc) = pending.pop() {
        if !has_run[pc] && !std::mem::replace(&mut is_behind[pc], true) {
            calls |= code.ops[pc].action == Action::Call;
            pending.extend(code.successors(pc));
        }
    }
    for (is_behind, op) in is_behind.iter_mut().zip(&code.ops) {
        *is_behind |= calls && op.instruction.function > 0;
    }
    is_behind
}

/// The line of source of an access or of arithmetic on floats, and which of the two it is.
fn work(op: &Op) -> Option<(u32, bool)> {
    let line = op.instruction.location.source_line?;
    (op.action.uses_memory() || op.uses_floats()).then_some((line, op.action.uses_memory()))
}

/// A compiler that unrolls a loop makes several copies of it, and a launch may need only one.
fn is_a_copy(code: &Code, the_loop: &Loop, work_done: &BTreeSet<(u32, bool)>) -> bool {
    let own: BTreeSet<_> = the_loop.body.iter().filter_map(|&pc| work(&code.ops[pc])).collect();
    !own.is_empty() && own.is_subset(work_done)
}
