//! The instructions that the assembler adds, and that no line of the PTX shows.

use std::collections::BTreeSet;
use std::ops::Range;

use simulator::Space;
use simulator::action::Action;
use simulator::trace::Input;

use super::data::follow;
use super::price::{LOGIC, PLAIN};
use super::{Code, Op};

/// A warp first sets up its stack, and what its loads and stores need.
const AT_THE_START: f64 = 2.0;
/// It works out where its block's shared memory begins.
const FOR_SHARED_MEMORY: f64 = 3.0;
/// Where lanes may part, one instruction says where they will meet again, and one waits there.
const TO_MEET_AGAIN: f64 = 2.0;
/// A guarded address fetches its pointer from the parameters once more.
const FOR_A_GUARDED_ADDRESS: f64 = 1.0;
/// An instruction has room for only the upper half of a double. Any other must be moved in first.
const MOVES_FOR_A_DOUBLE: f64 = 2.0;

/// `differs` says which values differ between lanes.
pub(super) fn add(code: &mut Code, differs: &[bool], local_bytes: usize) {
    choose_among_registers(code, local_bytes);
    for pc in 0..code.ops.len() {
        let meets_again = if parts_lanes(code, pc, differs) { TO_MEET_AGAIN } else { 0.0 };
        let moves = MOVES_FOR_A_DOUBLE * long_constants(&code.ops[pc]);
        code.ops[pc].price.instructions += meets_again + moves;
    }
    for pc in guarded_addresses(code) {
        code.ops[pc].price.instructions += FOR_A_GUARDED_ADDRESS;
    }
    let uses_shared = code.ops.iter().any(|op| op.is_in(Space::Shared));
    if let Some(Op { price, .. }) = code.ops.first_mut() {
        price.instructions += AT_THE_START + if uses_shared { FOR_SHARED_MEMORY } else { 0.0 };
    }
}

/// Whether it is a jump that only some lanes may take, and after which they have more to do.
fn parts_lanes(code: &Code, pc: usize, differs: &[bool]) -> bool {
    let (op, run) = (&code.ops[pc], code.jumped_over(pc));
    !run.is_empty()
        && !op.becomes_guards
        && op.guard().is_some_and(|guard| differs[guard])
        && run.end < code.ops.len()
        && code.successors(run.end).next().is_some()
}

/// The accesses to global memory whose addresses are worked out under the same guard as they are.
fn guarded_addresses(code: &Code) -> BTreeSet<usize> {
    let in_run = |run: Range<usize>| {
        run.clone().filter(move |&pc| {
            let mut steps = code.ops[pc].address().into_iter().flat_map(|it| &code.writers[it]);
            code.ops[pc].is_in(Space::Global) && steps.any(|step| run.contains(step))
        })
    };
    let jumps = (0..code.ops.len()).filter(|&pc| code.ops[pc].becomes_guards);
    jumps.flat_map(|pc| in_run(code.jumped_over(pc))).collect()
}

/// An index cannot choose a register. So an access to a small array tests for each place that it
/// could mean, and has a guarded move for each word of the array.
fn choose_among_registers(code: &mut Code, array_bytes: usize) {
    let changes = |op: &Op| {
        op.computation().is_none()
            || op.instruction.inputs.contains(&Input::OfThread)
            || op.writes.iter().any(|&value| code.writers[value].len() > 1)
    };
    let varies = follow(code, changes, |_| true);
    for op in code.ops.iter_mut().filter(|op| op.is_in(Space::Local) && !op.is_written_out) {
        let has_an_index =
            matches!(op.instruction.inputs[0], Input::Register(_)) && varies[op.reads[0]];
        if let (Action::Parameter(_), Some(transfer), true) =
            (op.action, op.instruction.action.transfer(), has_an_index)
        {
            op.price = LOGIC * (array_bytes / transfer.bytes) as f64;
            op.price += PLAIN * (array_bytes / size_of::<u32>()) as f64;
        }
    }
}

/// How many of its operands are doubles with bits in their lower half.
fn long_constants(op: &Op) -> f64 {
    let is_long = |input: &&Input| matches!(input, Input::Constant(bits) if *bits as u32 != 0);
    let count = op.instruction.inputs.iter().filter(is_long).count();
    if op.uses_doubles() && !op.price.has_a_branch() { count as f64 } else { 0.0 }
}
