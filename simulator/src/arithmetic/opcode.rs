//! An opcode's modifiers and types.

use super::format::{Format, NEAREST};

/// An opcode being decoded. Each modifier that is understood is taken off it; one left over at
/// the end makes the instruction unsupported, so no modifier is ever ignored by accident.
pub(crate) struct Opcode<'a> {
    pub name: &'a str,
    modifiers: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Predicate,
    Untyped,
    Unsigned,
    Signed,
    Float(Format),
    /// Two numbers side by side in one register.
    FloatPair(Format),
    UnsignedPair,
    SignedPair,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        Self { name: parts.next().unwrap_or_default(), modifiers: parts.collect() }
    }

    /// Takes the first modifier that `meaning` knows.
    pub fn take_with<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, found) =
            self.modifiers.iter().enumerate().find_map(|(i, m)| Some((i, meaning(m)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub fn take_any(&mut self, choices: &[&str]) -> Option<&'a str> {
        self.take_with(|modifier| choices.contains(&modifier).then_some(modifier))
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_with(Type::parse)
    }

    /// Takes every modifier that passes `test`.
    pub fn discard(&mut self, test: impl Fn(&str) -> bool) {
        self.modifiers.retain(|modifier| !test(modifier));
    }

    pub fn is_all_taken(&self) -> bool {
        self.modifiers.is_empty()
    }
}

impl Type {
    pub const PREDICATE: Self = Self { kind: Kind::Predicate, bits: 1 };
    pub const U16: Self = Self { kind: Kind::Unsigned, bits: 16 };
    pub const S32: Self = Self { kind: Kind::Signed, bits: 32 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };
    pub const BF16: Self = Self { kind: Kind::Float(Format::BF16), bits: 16 };
    pub const F32: Self = Self { kind: Kind::Float(Format::F32), bits: 32 };
    pub const F64: Self = Self { kind: Kind::Float(Format::F64), bits: 64 };

    pub fn parse(word: &str) -> Option<Self> {
        let (kind, bits) = match word {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Float(Format::F16), 16),
            "bf16" => (Kind::Float(Format::BF16), 16),
            "tf32" => (Kind::Float(Format::TF32), 32),
            "f32" => (Kind::Float(Format::F32), 32),
            "f64" => (Kind::Float(Format::F64), 64),
            "e4m3x2" => (Kind::FloatPair(Format::E4M3), 16),
            "e5m2x2" => (Kind::FloatPair(Format::E5M2), 16),
            "f16x2" => (Kind::FloatPair(Format::F16), 32),
            "bf16x2" => (Kind::FloatPair(Format::BF16), 32),
            "u16x2" => (Kind::UnsignedPair, 32),
            "s16x2" => (Kind::SignedPair, 32),
            _ => {
                let (letter, bits) = word.split_at_checked(1)?;
                let kind = match letter {
                    "b" => Kind::Untyped,
                    "u" => Kind::Unsigned,
                    "s" => Kind::Signed,
                    _ => return None,
                };
                (kind, bits.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?)
            }
        };
        Some(Self { kind, bits })
    }

    /// The type of each half of a pair. Any other type is its own element.
    #[inline]
    pub fn element(self) -> Self {
        let kind = match self.kind {
            Kind::FloatPair(format) => Kind::Float(format),
            Kind::UnsignedPair => Kind::Unsigned,
            Kind::SignedPair => Kind::Signed,
            _ => return self,
        };
        Self { kind, bits: self.bits / 2 }
    }

    #[inline]
    pub fn is_pair(self) -> bool {
        matches!(self.kind, Kind::FloatPair(_) | Kind::UnsignedPair | Kind::SignedPair)
    }

    /// Applies `function` to each half of a pair, or else to the whole.
    #[inline]
    pub fn map_elements(self, operands: [u64; 3], function: impl Fn([u64; 3]) -> u64) -> u64 {
        if !self.is_pair() {
            return function(operands);
        }
        let half = self.element();
        let at = |shift| {
            (function(operands.map(|bits| half.extend(bits >> shift))) & half.mask()) << shift
        };
        at(0) | at(half.bits)
    }

    /// How many of it fit in a 32-bit register. A wider type has a register of its own.
    #[inline]
    pub fn per_register(self) -> usize {
        (32_usize >> self.bits.ilog2()).max(1)
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Untyped | Kind::Unsigned | Kind::Signed)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Keeps a value's low bits, and extends them with its sign or with zeros.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        self.extension().apply(value)
    }

    #[inline(always)]
    pub fn extension(self) -> Extension {
        let sign = u64::from(self.is_signed()) << (self.bits - 1);
        Extension { keep: self.mask(), flip: sign, subtract: sign }
    }

    /// The number that an extended value stands for.
    pub fn number(self, value: u64) -> i128 {
        if self.is_signed() { (value as i64).into() } else { value.into() }
    }

    /// The number that these bits stand for. A 64-bit integer may be rounded.
    #[inline]
    pub fn to_double(self, bits: u64) -> f64 {
        match Format::of(self) {
            Some(format) => format.widen(bits >> (self.bits - format.bits())),
            None => self.number(self.extend(bits)) as f64,
        }
    }

    /// The bits of the nearest number. An integer that is too large wraps, unless it `saturates`.
    #[inline]
    pub fn nearest(self, number: f64, saturates: bool) -> u64 {
        match Format::of(self) {
            Some(format) => format.narrow(number, NEAREST),
            None if saturates => self.saturate(number as i128),
            None => number as i64 as u64,
        }
    }

    /// The nearest number that this type can hold.
    pub fn saturate(self, number: i128) -> u64 {
        let most = i128::from(self.mask() >> u32::from(self.is_signed()));
        number.clamp(if self.is_signed() { -most - 1 } else { 0 }, most) as u64
    }
}

/// Turns the bits in a register into a 64-bit operand. Sign extension, zero extension, negation
/// and constants all take the same three steps, with no branch, so the compiler can vectorize them.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    keep: u64,
    flip: u64,
    subtract: u64,
}

impl Extension {
    /// Gives `value`, whatever the bits are.
    pub fn constant(value: u64) -> Self {
        Self { keep: 0, flip: value, subtract: 0 }
    }

    /// Also negates a predicate, if `negated`.
    pub fn negated(self, negated: bool) -> Self {
        Self { flip: self.flip ^ u64::from(negated), ..self }
    }

    #[inline(always)]
    pub fn apply(self, bits: u64) -> u64 {
        (bits & self.keep ^ self.flip).wrapping_sub(self.subtract)
    }
}
