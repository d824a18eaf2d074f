//! What each PTX instruction costs once it is machine code.

use std::ops::{AddAssign, Mul};

use simulator::Space;
use simulator::action::{Action, Computation, NumberKind, Operator};
use simulator::trace::Input;

use super::data::follow;
use super::{Code, Op};

/// Cycles from an ordinary instruction to one that needs its result.
const ARITHMETIC_LATENCY: f64 = 4.0;
/// The same for a special function, or for reading `threadIdx` or `blockIdx`.
const SLOW_LATENCY: f64 = 18.0;

/// An instruction has room for only the upper half of a double. Any other must be moved in first.
const MOVES_FOR_A_DOUBLE: f64 = 2.0;

/// The assembler writes out a loop that counts up to this number, or to a smaller one.
const MOST_WRITTEN_OUT: u64 = 32;

/// Machine instructions: how many in all, and how many of them need each of the slower units.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Price {
    pub instructions: f64,
    /// Comparisons, shifts and bit operations. Additions can go to either integer unit.
    pub logic: f64,
    /// Integer multiplications. One with a 64-bit result counts as more than two.
    pub multiply: f64,
    pub fp32: f64,
    pub fp64: f64,
    /// Reciprocals, roots, exponentials and most conversions.
    pub special: f64,
}

const FREE: Price =
    Price { instructions: 0.0, logic: 0.0, multiply: 0.0, fp32: 0.0, fp64: 0.0, special: 0.0 };
const PLAIN: Price = Price { instructions: 1.0, ..FREE };
const LOGIC: Price = Price { logic: 1.0, ..PLAIN };
const MULTIPLY: Price = Price { multiply: 1.0, ..PLAIN };
const WIDE_MULTIPLY: Price = Price { multiply: 2.5, ..PLAIN };
const FP32: Price = Price { fp32: 1.0, ..PLAIN };
const FP64: Price = Price { fp64: 1.0, ..PLAIN };
const SPECIAL: Price = Price { special: 1.0, ..PLAIN };

// The card has no instruction for these. The assembler writes a short routine for each.
const FP32_DIVISION: Price = Price { instructions: 14.0, fp32: 5.0, special: 1.0, ..FREE };
const FP32_ROOT: Price = Price { instructions: 10.5, fp32: 4.0, special: 1.0, ..FREE };
const FP64_DIVISION: Price = Price { instructions: 23.0, fp64: 8.0, special: 1.0, ..FREE };
const FP64_ROOT: Price = Price { instructions: 16.0, fp64: 5.0, special: 1.0, ..FREE };
const FP64_EXTREME: Price = Price { instructions: 8.0, logic: 3.0, fp64: 1.0, ..FREE };
const DIVISION: Price =
    Price { instructions: 21.0, logic: 10.0, multiply: 6.0, special: 3.0, ..FREE };

const LONG_DIVISION: Price =
    Price { instructions: 75.0, logic: 36.0, multiply: 48.0, special: 3.0, ..FREE };
const LONG_DIVISION_BY_A_CONSTANT: Price =
    Price { instructions: 16.0, logic: 9.0, multiply: 13.0, ..FREE };

pub(super) fn assign(code: &mut Code) {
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
    fold_short_loops(code);
    fuse(code);
    for op in &mut code.ops {
        op.latency = latency(op);
        op.price.instructions += MOVES_FOR_A_DOUBLE * long_constants(op);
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

/// The assembler writes out all trips of a short loop whose count it knows. What follows from the
/// counter alone is then a constant.
fn fold_short_loops(code: &mut Code) {
    let is_fixed = |input: &Input| matches!(input, Input::Register(_) | Input::Constant(_));
    let is_unknown =
        |op: &Op| op.computation().is_none() || !op.instruction.inputs.iter().all(is_fixed);
    let varies = follow(code, is_unknown, |_| true);
    let is_known = |op: &Op| !is_unknown(op) && op.reads.iter().all(|&read| !varies[read]);
    for the_loop in &code.loops {
        let mut exits = the_loop.comparisons.iter().filter(|it| it.is_exit);
        let is_short = exits.all(|exit| {
            let op = &code.ops[exit.pc];
            is_known(op) && op.constant().is_some_and(|end| (1..=MOST_WRITTEN_OUT).contains(&end))
        });
        if is_short && !the_loop.has_other_exit && !code.ops[the_loop.head].instruction.no_unroll {
            for &pc in &the_loop.body {
                if is_known(&code.ops[pc]) && !code.ops[pc].uses_floats() {
                    code.ops[pc].price = FREE;
                }
            }
        }
    }
}

/// How many of its operands are doubles with bits in their lower half.
fn long_constants(op: &Op) -> f64 {
    let is_long = |input: &&Input| matches!(input, Input::Constant(bits) if *bits as u32 != 0);
    let count = op.instruction.inputs.iter().filter(is_long).count();
    if op.uses_doubles() && !op.price.has_a_branch() { count as f64 } else { 0.0 }
}

/// Whether it only moves a loop on, so that trips that are put together need it once.
fn is_bookkeeping(op: &Op) -> bool {
    op.is_integer(Operator::Add) && op.reads == op.writes || op.action == Action::Jump
}

/// The price of an instruction that is fused with no other. `None` if the model has none.
fn alone(op: &Op) -> Option<Price> {
    use Action::*;
    Some(match op.action {
        Compute(it) if it.operator == Operator::Move && !op.reads.is_empty() => FREE,
        Compute(it) if it.operator == Operator::Move => PLAIN,
        Compute(it) if it.operator == Operator::Convert => conversion(it),
        Compute(it) if op.uses_floats() => on_floats(it)?,
        Compute(it) => on_integers(it, op.constant().is_some())?,
        // A constant at a fixed address is an operand of the instruction that uses it.
        Load(_) if op.is_in(Space::Constant) && op.reads.is_empty() => FREE,
        Load(_) | Store(_) | Atomic(..) | Parameter(_) | Shuffle | Hint => PLAIN,
        AsyncCopy(_) | BulkLoad | BulkStore | CommitCopies | WaitForCopies | TrackCopies => PLAIN,
        TestMbarrier | UpdateMbarrier | Barrier | DeviceFence | Call | Jump => PLAIN,
        Vote => LOGIC,
        _ => return None,
    })
}

impl Op {
    /// Whether the model knows what it costs.
    pub fn has_a_price(&self) -> bool {
        alone(self).is_some()
    }

    /// About how many machine instructions it becomes.
    pub(super) fn length(&self) -> f64 {
        alone(self).map_or(1.0, |price| price.instructions.max(1.0))
    }
}

fn on_integers(computation: Computation, by_constant: bool) -> Option<Price> {
    use Operator::*;
    let Computation { operator, operand, result, .. } = computation;
    let words = f64::from(operand.words().max(1));
    let is_long = operand.words() == 2;
    Some(match operator {
        Add | Sign => PLAIN * words,
        Multiply | MultiplyAdd if is_long => MULTIPLY * 4.0,
        Multiply | MultiplyAdd if result.words() == 2 => WIDE_MULTIPLY,
        Multiply | MultiplyAdd => MULTIPLY,
        MultiplyHigh if is_long => WIDE_MULTIPLY * 5.0,
        MultiplyHigh => WIDE_MULTIPLY,
        Divide if by_constant && is_long => LONG_DIVISION_BY_A_CONSTANT,
        Divide if by_constant => MULTIPLY * 4.0,
        Divide if is_long => LONG_DIVISION,
        Divide => DIVISION,
        CountBits => SPECIAL * words,
        ShiftLeft if by_constant => PLAIN * words,
        Extreme | Compare(_) | Select | And | Bitwise | ShiftLeft | MoveBits => LOGIC * words,
        Move | Convert | Reciprocal | Root | Function => return None,
    })
}

fn on_floats(computation: Computation) -> Option<Price> {
    use Operator::*;
    let Computation { operator, operand, is_approximate, flushes_tiny, .. } = computation;
    let is_double = operand.bits == 64;
    Some(match operator {
        // A sign is changed on the way into the next instruction.
        Sign => FREE,
        Reciprocal | Root | Function if is_approximate && flushes_tiny => SPECIAL,
        Divide | Root if is_double => FP64_DIVISION,
        Reciprocal | Function if is_double => FP64_ROOT,
        Divide if !is_approximate => FP32_DIVISION,
        Reciprocal | Root if !is_approximate => FP32_ROOT,
        // Tiny numbers are scaled up before it, and down after it.
        Divide | Reciprocal | Root | Function => Price { instructions: 3.0, ..SPECIAL },
        Select | Bitwise => LOGIC * f64::from(operand.words()),
        Extreme if is_double => FP64_EXTREME,
        Add | Multiply | MultiplyAdd | Compare(_) if is_double => FP64,
        Extreme | Compare(_) => LOGIC,
        Add | Multiply | MultiplyAdd => FP32,
        Move | Convert | MultiplyHigh | And | ShiftLeft | MoveBits | CountBits => return None,
    })
}

fn conversion(computation: Computation) -> Price {
    use NumberKind::{Float, Signed};
    let Computation { operand: from, result: to, saturates, .. } = computation;
    match ((from.kind, from.bits), (to.kind, to.bits)) {
        // A card with few units for doubles is slow to convert them too.
        ((Float, 64), _) | (_, (Float, 64)) => Price { fp64: 1.0, ..SPECIAL },
        ((Float, 32), (Float, 32)) if saturates => FP32,
        ((Float, 32), (Float, 32)) => SPECIAL,
        ((_, ..=32), (Float, 32)) | ((Float, 32), (_, 16)) => LOGIC,
        ((Float, _), _) | (_, (Float, _)) => SPECIAL,
        ((Signed, ..64), (Signed, 64)) => LOGIC,
        _ => FREE,
    }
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

fn latency(op: &Op) -> f64 {
    let Price { instructions, special, fp64, .. } = op.price;
    match op.instruction.inputs[..] {
        [Input::OfThread | Input::OfBlock | Input::Clock] => SLOW_LATENCY,
        // The instructions of a routine mostly wait for each other.
        _ => (instructions - special + fp64) * ARITHMETIC_LATENCY + special * SLOW_LATENCY,
    }
}

impl Mul<f64> for Price {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self {
            instructions: self.instructions * times,
            logic: self.logic * times,
            multiply: self.multiply * times,
            fp32: self.fp32 * times,
            fp64: self.fp64 * times,
            special: self.special * times,
        }
    }
}

impl AddAssign for Price {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.logic += other.logic;
        self.multiply += other.multiply;
        self.fp32 += other.fp32;
        self.fp64 += other.fp64;
        self.special += other.special;
    }
}

impl Price {
    /// The least time in which one warp can issue it. The slower units take half a warp a cycle.
    pub fn cycles_in_a_warp(self) -> f64 {
        self.instructions.max(2.0 * self.logic.max(self.multiply).max(self.fp64))
    }

    /// The routines for floats branch away for unusual numbers, and no load moves past a branch.
    pub fn has_a_branch(self) -> bool {
        [FP32_DIVISION, FP32_ROOT, FP64_DIVISION, FP64_ROOT].contains(&self)
    }
}
