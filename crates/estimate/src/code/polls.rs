//! Finds how blocks talk to each other: by waiting for a flag, or by taking tickets from a counter.

use simulator::Space;
use simulator::action::{Action, Operator, Update};
use simulator::trace::Input;

use super::data::follow;
use super::{Code, Loop, Op};

/// Which places a block polls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Poll {
    /// The same one, until it changes or a swap succeeds.
    OnePlace,
    /// One after another, until what it sees lets it stop.
    UntilItKnows,
    /// One after another, whatever it sees.
    AllPlaces,
}

pub(super) fn mark(code: &mut Code) {
    let in_loops = code.loops.iter().flat_map(|it| &it.body).map(|&pc| &code.ops[pc]);
    let answers: Vec<_> = in_loops.filter(|op| can_poll(op)).map(|op| &op.writes).collect();
    let was_polled =
        follow(code, |op| answers.contains(&&op.writes), |op| !op.action.uses_memory());
    let decides =
        |op: &Op| op.action == Action::Jump && op.guard().is_some_and(|it| was_polled[it]);
    let waits = |the_loop: &&Loop| {
        let ops = || the_loop.body.iter().map(|&pc| &code.ops[pc]);
        // A loop that swaps in the larger of two values seldom changes anything for other blocks.
        let keeps_the_larger = ops().any(|op| matches!(op.action, Action::Atomic(..)))
            && ops().any(|op| op.uses_floats() && compares(op));
        // A loop that tries for a lock may also hold the work that is done under it.
        let only_polls = ops().all(|op| !op.action.uses_memory() || can_poll(op));
        ops().any(decides) && (only_polls || ops().any(swaps)) && !keeps_the_larger
    };
    let waiting: Vec<_> = code.loops.iter().filter(waits).flat_map(|it| it.body.clone()).collect();
    for pc in waiting {
        let op = &code.ops[pc];
        if can_poll(op) {
            let steps = op.address().map_or(&[][..], |address| &code.writers[address]);
            let moves = |it: &&Loop| {
                it.body.contains(&pc) && steps.iter().any(|step| it.body.contains(step))
            };
            let can_stop = |walk: &Loop| {
                let leaves = |&pc: &usize| code.successors(pc).any(|it| !walk.body.contains(&it));
                walk.body.iter().any(|pc| decides(&code.ops[*pc]) && leaves(pc))
            };
            let walk = code.loops.iter().filter(moves).min_by_key(|it| it.body.len());
            code.ops[pc].polls = Some(match walk.filter(|_| !swaps(op)) {
                None => Poll::OnePlace,
                Some(walk) if can_stop(walk) => Poll::UntilItKnows,
                Some(_) => Poll::AllPlaces,
            });
        } else if op.action == Action::Sleep {
            // A sleep between two polls is taken to be short.
            code.ops[pc].action = Action::Hint;
        }
    }
    // Blocks that wait are sampled in their order, so their counters are right as they are.
    if !code.has_polls() {
        mark_tickets(code);
    }
}

/// Whether it sees what other blocks store while the kernel runs.
fn can_poll(op: &Op) -> bool {
    op.is_seen_by_other_blocks() && !op.writes.is_empty()
}

fn swaps(op: &Op) -> bool {
    can_poll(op) && matches!(op.action, Action::Atomic(_, Update::Replace))
}

fn compares(op: &Op) -> bool {
    op.computation()
        .is_some_and(|it| matches!(it.operator, Operator::Extreme | Operator::Compare(_)))
}

/// A ticket is the old value of a counter to which each block adds 1.
fn mark_tickets(code: &mut Code) {
    let has_a_place = |input: &Input| matches!(input, Input::OfThread | Input::OfBlock);
    let is_own = |op: &Op| op.action.uses_memory() || op.instruction.inputs.iter().any(has_a_place);
    let differs = follow(code, is_own, |_| true);
    for pc in 0..code.ops.len() {
        let op = &code.ops[pc];
        let Action::Atomic(transfer, update) = op.action else { continue };
        let adds_one = update == Update::Add && op.constant() == Some(1)
            || op.instruction.opcode.contains(".inc");
        code.ops[pc].takes_a_ticket = adds_one
            && transfer.space != Some(Space::Shared)
            && op.is_result_used
            && op.address().is_none_or(|address| !differs[address])
            && !code.loops.iter().any(|it| it.body.contains(&pc));
    }
}
