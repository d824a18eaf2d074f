//! What the assembler saves by looking at several instructions together.

use std::collections::BTreeSet;

use simulator::action::{Action, NumberKind, Operator};
use simulator::trace::Input;

use super::data::follow;
use super::price::{DIVISION, FREE, LOGIC, PLAIN, RECIPROCAL, SIGNED_DIVISION, alone, latency};
use super::{Code, Op, Price, short_loops};

/// Gives each instruction its price and its latency.
pub(super) fn apply(code: &mut Code) {
    for op in &mut code.ops {
        op.price = alone(op).unwrap_or(PLAIN);
    }
    for pc in code.loops.iter().flat_map(|found| found.body.clone()) {
        // In a loop, parameters and constants are operands of the instructions that use them.
        let op = &mut code.ops[pc];
        if op.reads.is_empty() && matches!(op.action, Action::Compute(_) | Action::Parameter(_)) {
            op.price = FREE;
        }
    }
    let varies = fold_constants(code);
    share_reciprocals(code, &varies);
    short_loops::fold(code);
    fuse(code);
    for op in &mut code.ops {
        op.latency = latency(op);
    }
    for the_loop in code.loops.iter().filter(|it| it.unrolled > 1) {
        for &pc in &the_loop.body {
            if is_bookkeeping(&code.ops[pc]) || the_loop.is_ended_by(pc) {
                let op = &mut code.ops[pc];
                (op.price, op.latency) = (op.price * f64::from(the_loop.unrolled).recip(), 0.0);
            }
        }
    }
}

/// The assembler works out what follows from numbers alone, and makes it part of the instructions
/// that use it. Returns which values those are.
fn fold_constants(code: &mut Code) -> Vec<bool> {
    let is_unknown = |op: &Op| {
        let is_fixed = |input: &Input| matches!(input, Input::Register(_) | Input::Constant(_));
        let changes = |&value: &usize| code.writers[value].len() > 1 && !op.reads.is_empty();
        op.computation().is_none()
            || !op.instruction.inputs.iter().all(is_fixed)
            || op.writes.iter().any(changes)
    };
    let varies = follow(code, is_unknown, |_| true);
    for op in code.ops.iter_mut().filter(|op| op.computation().is_some()) {
        if op.writes.iter().all(|&value| !varies[value]) {
            op.price = FREE;
        }
    }
    varies
}

/// A division of integers starts with the divisor's reciprocal. That is worked out only once for
/// each divisor, and before a loop in which it stays the same.
fn share_reciprocals(code: &mut Code, varies: &[bool]) {
    let mut known = BTreeSet::new();
    for pc in 0..code.ops.len() {
        let op = &code.ops[pc];
        let (DIVISION | SIGNED_DIVISION, Some(&divisor)) = (op.price, op.reads.last()) else {
            continue;
        };
        let around = code.loops.iter().filter(|it| it.body.contains(&pc));
        let stays = around.min_by_key(|it| it.body.len()).is_some_and(|the_loop| {
            code.writers[divisor].iter().all(|writer| !the_loop.body.contains(writer))
        });
        if stays || !varies[divisor] || code.writers[divisor].len() == 1 && !known.insert(divisor) {
            code.ops[pc].price += RECIPROCAL * -1.0;
        }
    }
}

/// Whether it only moves a loop on, so that trips that are put together need it once.
fn is_bookkeeping(op: &Op) -> bool {
    op.is_integer(Operator::Add) && op.reads == op.writes || op.action == Action::Jump
}

/// Makes an instruction free if everything that uses its result can do its work as well.
fn fuse(code: &mut Code) {
    let mut is_fused = vec![false; code.ops.len()];
    for pc in 0..code.ops.len() {
        let [result] = code.ops[pc].writes[..] else { continue };
        let users = &code.readers[result];
        let together = |&user: &usize| {
            let both = fused(&code.ops[pc], &code.ops[user], users.len());
            both.filter(|_| !is_fused[user] && user > pc)
        };
        let is_only_writer = code.writers[result].len() == 1;
        let prices: Option<Vec<Price>> = users.iter().map(together).collect();
        let Some(prices) = prices.filter(|_| is_only_writer && !is_fused[pc]) else {
            continue;
        };
        if matches!(code.ops[pc].action, Action::Compute(_) | Action::Parameter(_)) {
            code.ops[pc].price = FREE;
        }
        for (&user, price) in users.iter().zip(prices) {
            (code.ops[user].price, is_fused[user]) = (price, true);
        }
    }
}

/// The one machine instruction that does the work of both, if there is one.
fn fused(first: &Op, second: &Op, users: usize) -> Option<Price> {
    use Operator::*;
    let (a, b) = (first.computation()?, second.computation()?);
    let joins_tests = b.operand.kind == NumberKind::Predicate;
    match (a.operator, b.operator) {
        (Multiply, Add) if first.uses_floats() => {
            (!a.names_rounding && !b.names_rounding).then_some(second.price)
        }
        _ if second.uses_floats() => None,
        (Multiply, Add) => Some(first.price),
        (ShiftLeft | Convert, Add) if !first.uses_floats() => Some(second.price),
        _ if users > 1 || first.uses_floats() && !joins_tests => None,
        (MultiplyHigh, Add) => Some(first.price),
        (Add, Add) => Some(LOGIC * second.price.instructions),
        (Compare(_), And | Bitwise) => Some(first.price),
        (And | Bitwise, And | Bitwise) => Some(second.price),
        _ => None,
    }
}
