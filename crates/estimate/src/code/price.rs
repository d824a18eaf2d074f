//! What each PTX instruction costs once it is machine code.

use std::ops::{AddAssign, Mul};

use simulator::Space;
use simulator::action::{Action, Computation, NumberKind, Operator};
use simulator::trace::Input;

use super::{Op, tensor};

/// Cycles from an ordinary instruction to one that needs its result.
const ARITHMETIC_LATENCY: f64 = 4.0;
/// The same for a comparison, to a jump or a guard.
const PREDICATE_LATENCY: f64 = 13.0;
/// The same for a special function, or for reading `threadIdx` or `blockIdx`.
const SLOW_LATENCY: f64 = 18.0;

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
    pub barriers: f64,
    /// Steps of a tensor core, for each of the two instructions.
    pub mma: f64,
    pub wgmma: f64,
    /// Passes through the banks that no address shows: for a `wgmma`, or an access with no lane.
    pub passes: f64,
}

pub(super) const FREE: Price = Price {
    instructions: 0.0,
    logic: 0.0,
    multiply: 0.0,
    fp32: 0.0,
    fp64: 0.0,
    special: 0.0,
    barriers: 0.0,
    mma: 0.0,
    wgmma: 0.0,
    passes: 0.0,
};
pub(super) const PLAIN: Price = Price { instructions: 1.0, ..FREE };
pub(super) const LOGIC: Price = Price { logic: 1.0, ..PLAIN };
const MULTIPLY: Price = Price { multiply: 1.0, ..PLAIN };
const WIDE_MULTIPLY: Price = Price { multiply: 2.5, ..PLAIN };
const FP32: Price = Price { fp32: 1.0, ..PLAIN };
const FP64: Price = Price { fp64: 1.0, ..PLAIN };
const SPECIAL: Price = Price { special: 1.0, ..PLAIN };
/// A test, the function, and two multiplications that scale a tiny number up and down again.
const SCALED_SPECIAL: Price = Price { instructions: 4.0, ..SPECIAL };

// The card has no instruction for these. The assembler writes a short routine for each.
const FP32_DIVISION: Price = Price { instructions: 13.0, fp32: 5.0, special: 1.0, ..FREE };
const FP32_ROOT: Price = Price { instructions: 10.5, fp32: 4.0, special: 1.0, ..FREE };
const FP64_DIVISION: Price = Price { instructions: 23.0, fp64: 8.0, special: 1.0, ..FREE };
const FP64_ROOT: Price = Price { instructions: 16.0, fp64: 5.0, special: 1.0, ..FREE };
const FP64_EXTREME: Price = Price { instructions: 8.0, logic: 3.0, fp64: 1.0, ..FREE };
pub(super) const DIVISION: Price =
    Price { instructions: 21.0, logic: 10.0, multiply: 6.0, special: 3.0, ..FREE };
pub(super) const SIGNED_DIVISION: Price = Price { instructions: 26.0, logic: 12.0, ..DIVISION };
/// The part of a division that needs only the divisor.
pub(super) const RECIPROCAL: Price =
    Price { instructions: 10.0, logic: 3.0, multiply: 3.5, ..DIVISION };
const LONG_DIVISION: Price =
    Price { instructions: 75.0, logic: 36.0, multiply: 48.0, special: 3.0, ..FREE };
const LONG_DIVISION_BY_A_CONSTANT: Price =
    Price { instructions: 16.0, logic: 9.0, multiply: 13.0, ..FREE };

/// The price of an instruction that is fused with no other. `None` if the model has none.
pub(super) fn alone(op: &Op) -> Option<Price> {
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
        TestMbarrier | UpdateMbarrier | DeviceFence | Call | Jump => PLAIN,
        // It goes the same way as accesses to shared memory.
        Barrier => Price { barriers: 1.0, passes: 0.6, ..PLAIN },
        CommitProducts | WaitForProducts { .. } | SetRegisters(_) => PLAIN,
        MatrixProduct(it) if it.is_async => {
            Price { wgmma: tensor::steps(it)?, passes: tensor::passes(it), ..PLAIN }
        }
        MatrixProduct(it) => {
            let steps = tensor::steps(it)?;
            Price { instructions: steps.ceil(), mma: steps, ..FREE }
        }
        Vote => LOGIC,
        _ => return None,
    })
}

impl Op {
    /// Whether the model knows what it costs.
    pub fn has_a_price(&self) -> bool {
        alone(self).is_some()
    }

    /// About how many machine instructions it becomes. An address takes one, and a number none.
    pub(super) fn length(&self) -> f64 {
        let scales = [Operator::Multiply, Operator::ShiftLeft, Operator::Convert];
        let is_scale = scales.into_iter().any(|it| self.is_integer(it)) && self.result_words() == 2;
        let price = alone(self).map_or(1.0, |price| price.instructions);
        match self.computation() {
            Some(it) if it.operator == Operator::Move || is_scale => 0.0,
            _ if self.is_integer(Operator::Add) => 1.0,
            _ => price,
        }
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
        Divide if operand.kind == NumberKind::Signed => SIGNED_DIVISION,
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
    // The assembler does the same work on two halves in one instruction.
    let share = if (operand.bits, operand.parts) == (16, 1) { 0.5 } else { 1.0 };
    Some(match operator {
        // A sign is changed on the way into the next instruction.
        Sign => FREE,
        Reciprocal | Root | Function if is_approximate && flushes_tiny => SPECIAL,
        Divide | Root if is_double => FP64_DIVISION,
        Reciprocal | Function if is_double => FP64_ROOT,
        Divide if !is_approximate => FP32_DIVISION,
        Reciprocal | Root if !is_approximate => FP32_ROOT,
        Divide | Reciprocal | Root | Function => SCALED_SPECIAL,
        Select | Bitwise => LOGIC * f64::from(operand.words()),
        Extreme if is_double => FP64_EXTREME,
        Add | Multiply | MultiplyAdd | Compare(_) if is_double => FP64,
        Extreme | Compare(_) => LOGIC * share,
        Add | Multiply | MultiplyAdd => FP32 * share,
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

/// The cycles until its result can be used. Those of the routines were timed on one warp.
pub(super) fn latency(op: &Op) -> f64 {
    let Price { instructions, special, fp64, .. } = op.price;
    if let [Input::OfThread | Input::OfBlock | Input::Clock] = op.instruction.inputs[..] {
        return SLOW_LATENCY;
    }
    let is_root = op.computation().is_some_and(|it| it.operator == Operator::Root);
    match op.price {
        SCALED_SPECIAL => 39.0,
        FP32_ROOT if !is_root => 76.0,
        FP32_ROOT | FP32_DIVISION => 56.0,
        FP64_DIVISION if !is_root => 124.0,
        FP64_DIVISION | FP64_ROOT => 93.0,
        DIVISION | SIGNED_DIVISION => 90.0,
        _ if instructions > 0.0 && op.result_words() == 0 => PREDICATE_LATENCY,
        // The instructions of any other routine mostly wait for each other.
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
            barriers: self.barriers * times,
            mma: self.mma * times,
            wgmma: self.wgmma * times,
            passes: self.passes * times,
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
        self.barriers += other.barriers;
        self.mma += other.mma;
        self.wgmma += other.wgmma;
        self.passes += other.passes;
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
