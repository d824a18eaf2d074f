//! Follows values through a kernel: which come from memory, and which differ between threads.

use simulator::Space;
use simulator::action::{Action, Operator};
use simulator::trace::Input;

use super::{Code, Op};

/// A library function compares its argument with a float at least this large, or with one at
/// most this small, to set aside the rare values that its usual formula cannot take.
const RARELY_ABOVE: f64 = 1e5;
const RARELY_BELOW: f64 = 1e-30;

pub(super) fn mark(code: &mut Code) {
    let is_data = values_from_memory(code);
    let reaches_out = |op: &Op| op.action.uses_memory() && !is_on_the_sm(op);
    for pc in 0..code.ops.len() {
        let op = &code.ops[pc];
        // Guarded instructions are issued whether they run or not, so only their traffic varies.
        let guard_matters = match op.action {
            Action::Jump if op.becomes_guards => {
                code.ops[code.jumped_over(pc)].iter().any(reaches_out)
            }
            Action::Jump => true,
            _ => reaches_out(op),
        };
        let is_switch = op.action == Action::Jump && !op.instruction.inputs.is_empty();
        let case = op.reads.first().copied().filter(|_| is_switch);
        let steering = [op.address(), case, op.guard().filter(|_| guard_matters)];
        // A tile's coordinates are its address.
        let coordinates = op.reads.iter().copied().filter(|_| op.action.is_bulk_copy());
        let divides = op.computation().is_some_and(|it| {
            it.operator == Operator::Divide && it.result.is_float() && !it.is_approximate
        });
        let is_own =
            matches!(op.instruction.inputs[..], [Input::Register(_), _]) && !is_data[op.reads[0]];
        let follows_data =
            steering.into_iter().flatten().chain(coordinates).any(|value| is_data[value]);
        (code.ops[pc].follows_data, code.ops[pc].divides_own_number) =
            (follows_data, divides && is_own);
    }
}

fn is_on_the_sm(op: &Op) -> bool {
    [Space::Shared, Space::Local, Space::Constant].into_iter().any(|space| op.is_in(space))
}

/// For each PTX register, whether a value from global memory or the clock can reach it. Shared
/// memory, local memory and the arguments of calls are each treated as one more register.
fn values_from_memory(code: &Code) -> Vec<bool> {
    let store_of = |op: &Op| {
        let stores = [op.is_in(Space::Shared), op.is_in(Space::Local), is_argument(op)];
        stores.into_iter().position(|is_used| is_used).map(|index| code.values() + index)
    };
    let mut flows_to = vec![Vec::<usize>::new(); code.values() + 3];
    let mut sources = Vec::<usize>::new();
    for op in code.ops.iter().filter(|op| !looks_for_rare_floats(op)) {
        let mut results = op.writes.clone();
        match store_of(op) {
            Some(store) if op.writes.is_empty() => results.push(store),
            Some(store) => flows_to[store].extend(&results),
            None => {}
        }
        match op.action {
            Action::Load(_) if is_on_the_sm(op) => {}
            Action::Load(_) | Action::Atomic(..) => sources.extend(&results),
            Action::AsyncCopy(_) | Action::BulkLoad => sources.push(code.values()),
            _ if op.instruction.inputs.contains(&Input::Clock) => sources.extend(&results),
            _ => {}
        }
        op.reads.iter().for_each(|&read| flows_to[read].extend(&results));
    }
    reached_from(sources, &flows_to)
}

/// Whether it passes a value to a call or back. The kernel's own parameters have fixed addresses.
fn is_argument(op: &Op) -> bool {
    let is_result = matches!(op.instruction.inputs[..], [Input::OfLaunch]);
    matches!(op.instruction.action, Action::Parameter(_))
        && (op.instruction.function > 0 || op.writes.is_empty() || is_result)
}

/// Such a comparison gives the same answer for all ordinary data.
pub(super) fn looks_for_rare_floats(op: &Op) -> bool {
    let (Some(computation), Some(bits)) = (op.computation(), op.constant()) else { return false };
    let size = match computation.operand.bits {
        32 => f64::from(f32::from_bits(bits as u32)).abs(),
        64 => f64::from_bits(bits).abs(),
        _ => return false,
    };
    matches!(computation.operator, Operator::Compare(_))
        && computation.operand.is_float()
        && (size >= RARELY_ABOVE || size > 0.0 && size <= RARELY_BELOW)
}

/// For each PTX register, whether the assembler must expect a different value in each lane.
pub(super) fn differs_between_threads(code: &Code) -> Vec<bool> {
    let is_source = |op: &Op| match op.action {
        Action::Compute(_) | Action::Parameter(_) => {
            op.uses_floats() && !op.reads.is_empty()
                || op.instruction.inputs.iter().any(|it| matches!(it, Input::OfThread))
        }
        _ => !op.is_in(Space::Constant),
    };
    follow(code, is_source, |_| true)
}

/// For each PTX register, whether a result of a source can reach it through instructions that
/// pass it on.
pub(super) fn follow(
    code: &Code,
    is_source: impl Fn(&Op) -> bool,
    passes_on: impl Fn(&Op) -> bool,
) -> Vec<bool> {
    let results = |readers: &Vec<usize>| {
        let ops = readers.iter().map(|&pc| &code.ops[pc]).filter(|op| passes_on(op));
        ops.flat_map(|op| op.writes.clone()).collect()
    };
    let flows_to: Vec<Vec<usize>> = code.readers.iter().map(results).collect();
    let sources = code.ops.iter().filter(|op| is_source(op));
    reached_from(sources.flat_map(|op| op.writes.clone()).collect(), &flows_to)
}

/// For each register, whether it is one of `pending`, or one of those flows into it.
pub(super) fn reached_from(mut pending: Vec<usize>, flows_to: &[Vec<usize>]) -> Vec<bool> {
    let mut is_reached = vec![false; flows_to.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_reached[value], true) {
            pending.extend(&flows_to[value]);
        }
    }
    is_reached
}
