//! Follows values through a kernel: which come from memory, and which differ between threads.

use simulator::trace::Input;

use super::{Code, Kind, Op};

pub(super) fn mark(code: &mut Code) {
    let is_data = values_from_memory(code);
    let reaches_out = |op: &Op| op.kind.uses_memory() && !is_on_the_sm(op);
    for pc in 0..code.ops.len() {
        let op = &code.ops[pc];
        // Guarded instructions are issued whether they run or not, so only their traffic varies.
        let guard_matters = match op.kind {
            Kind::Jump if op.becomes_guards => {
                code.ops[code.jumped_over(pc)].iter().any(reaches_out)
            }
            Kind::Jump => true,
            _ => reaches_out(op),
        };
        let case = op.reads.first().copied().filter(|_| op.opcode().name() == "brx");
        let steering = [op.address(), case, op.guard().filter(|_| guard_matters)];
        // A tile's coordinates are its address.
        let coordinates = op.reads.iter().copied().filter(|_| op.kind.is_bulk_copy());
        code.ops[pc].follows_data =
            steering.into_iter().flatten().chain(coordinates).any(|value| is_data[value]);
    }
}

fn is_on_the_sm(op: &Op) -> bool {
    ["shared", "local", "const"].iter().any(|space| op.opcode().has(space))
}

/// For each PTX register, whether a value from global memory can reach it. Shared memory, local
/// memory and the arguments of calls are each treated as one more register.
fn values_from_memory(code: &Code) -> Vec<bool> {
    let space = |op: &Op| {
        let is_argument = op.instruction.function > 0 || op.writes.is_empty() || is_result(op);
        let spaces = [("shared", true), ("local", true), ("param", is_argument)];
        let position = spaces.iter().position(|&(name, used)| used && op.opcode().has(name));
        let moves_data = !matches!(op.opcode().name(), "cvta" | "mbarrier");
        position.filter(|_| moves_data).map(|index| code.values + index)
    };
    let mut flows_to = vec![Vec::<usize>::new(); code.values + 3];
    let mut sources = Vec::<usize>::new();
    for op in &code.ops {
        let mut results = op.writes.clone();
        match space(op) {
            Some(space) if op.writes.is_empty() => results.push(space),
            Some(space) => flows_to[space].extend(&results),
            None => {}
        }
        let is_source = match op.kind {
            Kind::Load => !is_on_the_sm(op),
            kind => matches!(kind, Kind::Atomic | Kind::AsyncCopy | Kind::BulkLoad),
        };
        if is_source {
            sources.extend(&results);
        }
        op.reads.iter().for_each(|&read| flows_to[read].extend(&results));
    }
    reached_from(sources, &flows_to)
}

/// Whether an `ld.param` in the kernel reads what a call returned. The kernel's own parameters
/// have fixed addresses.
fn is_result(op: &Op) -> bool {
    matches!(op.instruction.inputs[..], [Input::OfLaunch])
}

/// For each PTX register, whether the assembler must expect a different value in each lane.
pub(super) fn differs_between_threads(code: &Code) -> Vec<bool> {
    let results = |pc: &usize| code.ops[*pc].writes.clone();
    let flows_to: Vec<Vec<usize>> =
        code.readers().iter().map(|readers| readers.iter().flat_map(results).collect()).collect();
    let sources = code.ops.iter().filter(|op| {
        op.kind != Kind::Compute
            || op.opcode().is_float() && !op.reads.is_empty()
            || op.instruction.inputs.contains(&Input::OfThread)
    });
    reached_from(sources.flat_map(|op| op.writes.clone()).collect(), &flows_to)
}

/// For each register, whether it is one of `pending`, or one of those flows into it.
fn reached_from(mut pending: Vec<usize>, flows_to: &[Vec<usize>]) -> Vec<bool> {
    let mut is_reached = vec![false; flows_to.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_reached[value], true) {
            pending.extend(&flows_to[value]);
        }
    }
    is_reached
}
