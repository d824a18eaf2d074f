//! The assembler writes out all trips of a short loop whose count it knows. What follows from the
//! counter alone is then a constant, and a constant that is added to an index costs nothing.

use simulator::Space;
use simulator::action::{Action, Operator};
use simulator::trace::Input;

use super::data::follow;
use super::loops::LONGEST_COUNTED_BODY;
use super::{Code, Op, Price};

/// It writes out a loop that counts up to this number, or to a smaller one.
const MOST_TRIPS: u64 = 32;

pub(super) fn fold(code: &mut Code) {
    let is_fixed = |input: &Input| matches!(input, Input::Register(_) | Input::Constant(_));
    let is_unknown =
        |op: &Op| op.computation().is_none() || !op.instruction.inputs.iter().all(is_fixed);
    let varies = follow(code, is_unknown, |_| true);
    let has_known_operands = |op: &Op| op.reads.iter().all(|&read| !varies[read]);
    let is_known = |op: &Op| !is_unknown(op) && has_known_operands(op);
    for the_loop in &code.loops {
        let mut exits = the_loop.comparisons.iter().filter(|it| it.is_exit);
        let is_short = exits.all(|exit| {
            let op = &code.ops[exit.pc];
            is_known(op) && op.constant().is_some_and(|end| (1..=MOST_TRIPS).contains(&end))
        });
        if !is_short || the_loop.has_other_exit || code.ops[the_loop.head].instruction.no_unroll {
            continue;
        }
        // A long body stays a loop, but what it knows is still worked out only once for a warp.
        let left = the_loop.body.iter().map(|&pc| &code.ops[pc]).filter(|op| !is_known(op));
        let is_written_out = left.map(Op::length).sum::<f64>() <= LONGEST_COUNTED_BODY;
        for &pc in &the_loop.body {
            let op = &mut code.ops[pc];
            op.is_written_out = is_written_out;
            let adds_a_constant =
                op.is_integer(Operator::Add) && op.reads.iter().any(|&read| !varies[read]);
            let is_decided = op.action == Action::Jump || op.is_in(Space::Constant);
            let is_gone = adds_a_constant || is_decided && has_known_operands(op);
            if is_known(op) && !op.uses_floats() || is_written_out && is_gone {
                op.price = Price::default();
            }
        }
    }
}
