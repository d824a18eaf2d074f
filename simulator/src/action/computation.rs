//! What an instruction that only computes does, and on which type.

use crate::arithmetic::{Kind, Opcode, Operation, Type};

/// An instruction that works out a value from its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Computation {
    /// What it does.
    pub operator: Operator,
    /// The type of its first operand.
    pub operand: Number,
    /// The type of its first result.
    pub result: Number,
    /// `.approx` or `.full`: it need not be rounded correctly.
    pub is_approximate: bool,
    /// `.ftz`: it takes tiny floats for zero.
    pub flushes_tiny: bool,
    /// Whether it says how to round. The assembler then may not fuse it with another.
    pub names_rounding: bool,
    /// `.sat`: it holds its result within a range.
    pub saturates: bool,
}

/// What a computation does. Those that a card does in the same way share a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// It copies, packs or unpacks a value, or changes an address's kind.
    Move,
    /// From one type to another.
    Convert,
    /// An addition or a subtraction.
    Add,
    /// It flips or drops a sign.
    Sign,
    /// The smaller or the larger of two.
    Extreme,
    /// A product. On integers, its lower half or the whole.
    Multiply,
    /// The same, plus a third operand.
    MultiplyAdd,
    /// The upper half of a product of integers.
    MultiplyHigh,
    /// A quotient or a remainder.
    Divide,
    /// One divided by the operand.
    Reciprocal,
    /// A square root.
    Root,
    /// A sine, an exponential, a logarithm or the like, which is always approximate.
    Function,
    /// A comparison.
    Compare(Test),
    /// One of two values, as a third says.
    Select,
    /// The bits that two values have in common.
    And,
    /// Any other operation on bits that stay in their places.
    Bitwise,
    /// A shift to the left.
    ShiftLeft,
    /// Any other way to move bits.
    MoveBits,
    /// It counts, finds or reverses bits.
    CountBits,
}

/// What a comparison tells apart. Each also stands for its opposite, as `<` does for `>=`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Test {
    /// `a < b`
    Less,
    /// `a > b`
    Greater,
    /// `a == b`, or whether a float is a number at all.
    Equal,
}

/// The type of a value in a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    /// How its bits are read.
    pub kind: NumberKind,
    /// The bits of each part.
    pub bits: u32,
    /// 2 if two halves lie side by side, and otherwise 1.
    pub parts: u32,
}

/// How a value's bits are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumberKind {
    /// True or false.
    Predicate,
    /// Bits that have no type.
    Bits,
    /// A whole number from 0 up.
    Unsigned,
    /// A whole number with a sign.
    Signed,
    /// A float of any size.
    Float,
}

impl Computation {
    /// `None` for one that the simulator can run, but that has no name here yet.
    pub(super) fn of(opcode: &Opcode, operation: &Operation) -> Option<Self> {
        let has_any = |words: &[&str]| words.iter().any(|word| opcode.has(word));
        Some(Self {
            operator: Operator::of(opcode)?,
            operand: Number::of(*operation.inputs.first()?),
            result: Number::of(operation.outputs.first()?.ty),
            is_approximate: has_any(&["approx", "full"]),
            flushes_tiny: opcode.has("ftz"),
            names_rounding: has_any(&["rn", "rz", "rm", "rp"]),
            saturates: opcode.has("sat"),
        })
    }
}

impl Operator {
    fn of(opcode: &Opcode) -> Option<Self> {
        Some(match opcode.name {
            "mov" | "cvta" | "createpolicy" => Self::Move,
            "cvt" => Self::Convert,
            "add" | "sub" | "addc" | "subc" | "sad" => Self::Add,
            "neg" | "abs" => Self::Sign,
            "min" | "max" => Self::Extreme,
            "mul" | "mad" | "madc" if opcode.has("hi") => Self::MultiplyHigh,
            "mul" | "mul24" => Self::Multiply,
            "fma" | "mad" | "madc" | "mad24" | "dp2a" | "dp4a" => Self::MultiplyAdd,
            "div" | "rem" => Self::Divide,
            "rcp" => Self::Reciprocal,
            "sqrt" => Self::Root,
            "rsqrt" | "sin" | "cos" | "ex2" | "lg2" | "tanh" => Self::Function,
            "setp" | "set" | "testp" | "isspacep" => Self::Compare(Test::of(opcode)),
            "selp" | "slct" => Self::Select,
            "and" => Self::And,
            "or" | "xor" | "not" | "cnot" | "lop3" | "copysign" => Self::Bitwise,
            "shl" => Self::ShiftLeft,
            "shr" | "shf" | "prmt" | "bfe" | "bfi" | "bmsk" | "szext" => Self::MoveBits,
            "popc" | "clz" | "brev" | "bfind" => Self::CountBits,
            _ => return None,
        })
    }
}

impl Test {
    fn of(opcode: &Opcode) -> Self {
        let has_any = |words: [&str; 6]| words.iter().any(|word| opcode.has(word));
        if has_any(["lt", "lo", "ltu", "ge", "hs", "geu"]) {
            Self::Less
        } else if has_any(["gt", "hi", "gtu", "le", "ls", "leu"]) {
            Self::Greater
        } else {
            Self::Equal
        }
    }
}

impl Number {
    pub(super) fn of(ty: Type) -> Self {
        let kind = match ty.kind {
            Kind::Predicate => NumberKind::Predicate,
            Kind::Untyped => NumberKind::Bits,
            Kind::Unsigned | Kind::UnsignedPair => NumberKind::Unsigned,
            Kind::Signed | Kind::SignedPair => NumberKind::Signed,
            Kind::Float(_) | Kind::FloatPair(_) => NumberKind::Float,
        };
        Self { kind, bits: ty.element().bits, parts: if ty.is_pair() { 2 } else { 1 } }
    }

    /// Whether it is a float of any size.
    pub fn is_float(self) -> bool {
        self.kind == NumberKind::Float
    }

    /// The 32-bit registers that it fills. Predicates have registers of their own.
    pub fn words(self) -> u32 {
        if self.kind == NumberKind::Predicate { 0 } else { self.bits.div_ceil(32) }
    }
}
