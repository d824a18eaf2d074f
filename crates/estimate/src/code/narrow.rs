//! Finds the integers of 64 bits that the assembler keeps in 32.
//!
//! PTX works out every address in 64 bits. Those of shared, constant and local memory need only the
//! lower half, so each step towards one takes half the instructions and half the registers.

use simulator::Space;
use simulator::action::{Action, Operator};

use super::data::reached_from;
use super::{Code, Op};

pub(super) fn apply(code: &mut Code) {
    // The upper half of a value is needed if that of a result which comes from it is.
    let (mut needed, mut comes_from) = (Vec::new(), vec![Vec::new(); code.values()]);
    for op in &code.ops {
        if carries_only_upwards(op) {
            let wide = op.writes.iter().filter(|_| op.result_words() == 2);
            wide.for_each(|&result| comes_from[result].extend(&op.reads));
        } else {
            let short = short_address(op);
            needed.extend(op.reads.iter().filter(|&&read| Some(read) != short));
        }
    }
    let needs_upper_half = reached_from(needed, &comes_from);
    for op in code.ops.iter_mut().filter(|op| carries_only_upwards(op)) {
        let shifts = op.constant().is_some_and(u64::is_power_of_two);
        if let Action::Compute(it) = &mut op.action
            && it.result.bits == 64
            && op.writes.iter().all(|&result| !needs_upper_half[result])
        {
            (it.operand.bits, it.result.bits) = (it.operand.bits.min(32), 32);
            if it.operator == Operator::Multiply && shifts {
                it.operator = Operator::ShiftLeft;
            }
        }
    }
}

/// Whether the lower half of its result follows from the lower halves of its operands.
fn carries_only_upwards(op: &Op) -> bool {
    use Operator::*;
    let operators = [Move, Convert, Add, Multiply, MultiplyAdd, Select, And, Bitwise, ShiftLeft];
    op.writes.len() == 1 && operators.into_iter().any(|operator| op.is_integer(operator))
}

fn short_address(op: &Op) -> Option<usize> {
    let is_short =
        [Space::Shared, Space::Constant, Space::Local].into_iter().any(|it| op.is_in(it));
    op.address().filter(|_| is_short)
}
