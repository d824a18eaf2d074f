//! Tries to break a launch that went well: in other orders, and on other inputs.

use std::collections::BTreeSet;

use super::grid::run_once;
use super::merge::Run;
use crate::launch::index_at;
use crate::memory::{Global, Scramble};
use crate::program::{Op, Program};
use crate::progress::Monitor;
use crate::{Access, Cause, Fault, Launch, Memory, Order, Problem, Timeout};

const OTHER_ORDERS: [Order; 4] =
    [Order::Reverse, Order::Seeded(1), Order::Seeded(2), Order::Seeded(3)];

/// A launch of more steps than this is tried in the first two of them only.
const LONG_LAUNCH: u64 = 50_000_000;

/// The arrays that are scrambled, at most.
const SCRAMBLED_ARRAYS: usize = 8;

/// A trial ends, and shows nothing, once it has taken far more steps than the first run did.
fn bounded(launch: &Launch, first: &Run) -> Launch {
    let steps = first.outcome.steps.saturating_mul(16).saturating_add(10_000_000);
    launch.clone().budget(steps.min(launch.block_steps), steps)
}

/// Adds to `first` what the other orders show, if its threads communicated.
pub(super) fn try_other_orders(
    program: &Program,
    launch: &Launch,
    global: &mut Global,
    monitor: Option<&Monitor>,
    first: &mut Run,
) {
    let mut digest = None;
    for &order in orders_worth_trying(program, launch, first) {
        let other = run_once(program, &bounded(launch, first).order(order), global, monitor);
        first.coverage.add(&other.coverage);
        let Run { mut outcome, ledger, .. } = other;
        let ran_out =
            matches!(outcome.timeout, Some(Timeout::LongBlock | Timeout::LongLaunch { .. }));
        if ran_out {
            outcome.faults.retain(|fault| !matches!(fault.problem, Problem::Timeout(_)));
            outcome.timeout = None;
        }
        if !outcome.faults.is_empty() {
            let found = &mut first.outcome;
            (found.faults, found.timeout, found.order) = (outcome.faults, outcome.timeout, order);
            return;
        }
        if !ran_out && ledger.digest() != *digest.get_or_insert_with(|| first.ledger.digest()) {
            first.outcome.orders_that_differ.push(order);
        }
    }
}

fn orders_worth_trying(program: &Program, launch: &Launch, first: &Run) -> &'static [Order] {
    if !program.threads_communicate || launch.blocks_to_run() * launch.threads() as u64 == 1 {
        return &[];
    }
    // Updates of one kind that nobody looks at give one result in any order, but for rounding.
    let (mut updates, mut is_rounded, mut is_seen) = (BTreeSet::new(), false, false);
    for instruction in first.coverage.instructions(program) {
        match &instruction.op {
            Op::Load { at, .. } | Op::Store { at, .. } => is_seen |= at.semantics.is_strong(),
            Op::Atomic(atomic) => {
                is_seen |= atomic.is_result_used || matches!(atomic.name, "exch" | "cas");
                is_rounded |= !atomic.from[0].ty.element().is_integer();
                updates.insert(atomic.name);
            }
            _ => {}
        }
    }
    let count = match is_seen || updates.len() > 1 {
        true if first.outcome.steps > LONG_LAUNCH => 2,
        true => OTHER_ORDERS.len(),
        false => usize::from(is_rounded),
    };
    &OTHER_ORDERS[..count]
}

/// Two threads wrote one value to one place. That is harmless if they do so on every input, as with
/// a flag, or with tiles that overlap. So their blocks run again, with one array at a time
/// scrambled. The writes race if the values then differ.
pub(super) fn try_other_inputs(
    program: &Program,
    launch: &Launch,
    memory: &Memory,
    first: &Run,
) -> Option<Fault> {
    let sides = |fault: &Fault| [fault.by, fault.other.unwrap_or(fault.by)];
    let lines = |fault: &Fault| BTreeSet::from(sides(fault).map(|actor| actor.location));
    let actors = first.same_values.iter().flat_map(sides);
    let blocks: Vec<_> = actors.map(|actor| index_at(actor.block, launch.grid)).collect();
    if blocks.is_empty() {
        return None;
    }
    let mut trial = bounded(launch, first).only_blocks(blocks);
    let mut global = Global::new(&program.variables, &launch.arguments, memory);
    global.watches_everything = true;

    let read = first.spans.keys().filter(|(_, access)| *access == Access::Read);
    let inputs = read.map(|&(array, _)| array).filter(|&array| !global.array(array).is_constant);
    let mut arrays: Vec<_> = inputs.take(SCRAMBLED_ARRAYS).map(Some).collect();
    // A product of zeros changes only if both of its inputs do.
    arrays.extend((arrays.len() > 1).then_some(None));
    for array in arrays {
        for keeps_half in [false, true] {
            trial.scramble = Some(Scramble { array, keeps_half });
            let mut races = run_once(program, &trial, &mut global, None).outcome.faults;
            races.retain(|fault| fault.problem == Problem::Race(Access::Write, Access::Write));
            let differs = |same: &&Fault| races.iter().any(|race| lines(race) == lines(same));
            if let Some(same) = first.same_values.iter().find(differs) {
                return Some(Fault { cause: Some(Cause::SameValue), ..same.clone() });
            }
        }
    }
    None
}
