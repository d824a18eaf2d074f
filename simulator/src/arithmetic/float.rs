//! Floating-point arithmetic with one exact answer.

use std::convert::identity;
use std::num::FpCategory;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::format::{Format, NEAREST, rounding, sum_for_narrowing};
use super::{Opcode, Operation, Spread, Type, Update, approximate};

/// The steps of an instruction that the host has too.
pub(super) const NATIVE_STEPS: u64 = 2;
/// Of one whose result is rounded in software.
pub(super) const STEPS: u64 = 16;
/// Of one on doubles that is done wholly in software.
const SOFTWARE_STEPS: u64 = 64;

/// From three operands to a result, all as the bits of one format.
pub(super) type Function = Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>;

/// The plain instructions on floats or on doubles, which run at the host's own speed.
/// `$adjust` is applied to each operand, and to the result.
macro_rules! native {
    ($name:expr, $ty:expr, $float:ty, $bits:ty, $adjust:expr) => {{
        fn operation(
            ty: Type,
            operands: usize,
            function: impl Fn([$float; 3]) -> $float + Send + Sync + 'static,
        ) -> Operation {
            Operation::new(ty, &[ty; 3][..operands], move |[a, b, c, _]| {
                let operand = |bits| $adjust(<$float>::from_bits(bits as $bits));
                let result = $adjust(function([operand(a), operand(b), operand(c)]));
                if result.is_nan() { (<$bits>::MAX >> 1).into() } else { result.to_bits().into() }
            })
        }
        match $name {
            ("add", _) => Some(operation($ty, 2, |[a, b, _]| a + b)),
            ("sub", _) => Some(operation($ty, 2, |[a, b, _]| a - b)),
            ("mul", _) => Some(operation($ty, 2, |[a, b, _]| a * b)),
            ("div", Some(_)) => Some(operation($ty, 2, |[a, b, _]| a / b)),
            ("fma" | "mad", Some(_)) => Some(operation($ty, 3, |[a, b, c]| a.mul_add(b, c))),
            _ => None,
        }
    }};
}

/// `.ftz`, which `--use_fast_math` puts on every instruction.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

pub(super) fn decode(opcode: &mut Opcode, ty: Type) -> Option<Operation> {
    let format =
        Format::of(ty.element()).filter(|format| format.bits() >= 16 && *format != Format::TF32)?;
    match opcode.name {
        "copysign" if ty.bits >= 32 && !ty.is_pair() => {
            let copy = move |sign: u64, size: u64| sign & format.sign() | size & !format.sign();
            return Some(Operation::binary(ty, copy).spread(Spread::Moved(2)));
        }
        "testp" => return classify(opcode, ty),
        _ => {}
    }
    let (round, flush) = (opcode.take_with(rounding), opcode.take("ftz"));
    if opcode.is_all_taken() && round.is_none_or(|round| round == NEAREST) {
        let native = match (ty, flush) {
            (Type::F32, false) => native!((opcode.name, round), ty, f32, u32, identity),
            (Type::F32, true) => native!((opcode.name, round), ty, f32, u32, flushed),
            (Type::F64, false) => native!((opcode.name, round), ty, f64, u64, identity),
            _ => None,
        };
        if let Some(operation) = native {
            return Some(operation.steps(NATIVE_STEPS));
        }
    }

    let clamp = Clamp::take(opcode);
    let (operands, function) = match opcode.take_any(&["approx", "full"]) {
        Some(precision) if round.is_none() => {
            approximate::function(opcode.name, precision, format, flush)?
        }
        Some(_) => return None,
        None => function(opcode, format, round)?,
    };
    let scalar = move |values: [u64; 3]| {
        let result = function(values.map(|bits| format.flush(flush, bits)));
        clamp.apply(format, format.flush(flush, result))
    };
    let is_software = format == Format::F64 && round.is_some_and(|round| round != NEAREST);
    let steps = if is_software { SOFTWARE_STEPS } else { STEPS };
    Some(Operation::elementwise(ty, operands, scalar).steps(steps))
}

/// A limit on a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clamp {
    None,
    /// `.sat`: into 0 to 1, with NaN as 0.
    Unit,
    /// `.relu`: a negative result becomes 0.
    Positive,
}

impl Clamp {
    pub fn take(opcode: &mut Opcode) -> Self {
        match opcode.take_any(&["sat", "relu"]) {
            Some("sat") => Self::Unit,
            Some(_) => Self::Positive,
            None => Self::None,
        }
    }

    #[inline]
    pub fn apply(self, format: Format, bits: u64) -> u64 {
        if self == Self::None {
            return bits;
        }
        match format.widen(bits) {
            value if value > 1.0 && self == Self::Unit => format.narrow(1.0, NEAREST),
            value if value > 0.0 || value.is_nan() && self == Self::Positive => bits,
            _ => 0,
        }
    }
}

/// The number of operands, and what becomes of them.
fn function(
    opcode: &mut Opcode,
    format: Format,
    round: Option<Round>,
) -> Option<(usize, Function)> {
    let (one, sign) = (format.narrow(1.0, NEAREST), format.sign());
    let mode = round.unwrap_or(NEAREST);
    // Adding this zero changes no product, not even one that is a zero of either sign.
    let zero = if mode == Round::TowardNegative { 0 } else { sign };
    let fused = move |values| multiply_add(format, values, mode);
    Some(match (opcode.name, round) {
        ("add", _) => (2, Box::new(move |[a, b, _]| fused([a, one, b]))),
        ("sub", _) => (2, Box::new(move |[a, b, _]| fused([a, one, b ^ sign]))),
        ("mul", _) => (2, Box::new(move |[a, b, _]| fused([a, b, zero]))),
        ("fma" | "mad", Some(_)) => (3, Box::new(fused)),
        ("div", Some(_)) => (2, Box::new(move |[a, b, _]| divide(format, a, b, mode))),
        ("rcp", Some(_)) => (1, Box::new(move |[a, ..]| divide(format, one, a, mode))),
        ("sqrt", Some(_)) => (1, Box::new(move |[a, ..]| square_root(format, a, mode))),
        ("abs", None) => (1, Box::new(move |[a, ..]| a & !sign)),
        ("neg", None) => (1, Box::new(move |[a, ..]| a ^ sign)),
        ("min" | "max", None) => (2, extreme(opcode, format)),
        _ => return None,
    })
}

#[inline]
fn multiply_add(format: Format, operands: [u64; 3], round: Round) -> u64 {
    if format == Format::F64 {
        let [a, b, c] = operands.map(|bits| Double::from_bits(bits.into()));
        return a.mul_add_r(b, c, round).value.to_bits() as u64;
    }
    // The product of two narrower numbers is exact in a double.
    let [a, b, c] = operands.map(|bits| format.widen(bits));
    format.narrow(sum_for_narrowing(a * b, c, round), round)
}

// A double has over twice the digits of a float. So a quotient or a root that is first rounded to a
// double still rounds to the right float.

fn divide(format: Format, a: u64, b: u64, round: Round) -> u64 {
    if format == Format::F64 && round != NEAREST {
        let [a, b] = [a, b].map(|bits| Double::from_bits(bits.into()));
        return a.div_r(b, round).value.to_bits() as u64;
    }
    format.narrow(format.widen(a) / format.widen(b), round)
}

fn square_root(format: Format, a: u64, round: Round) -> u64 {
    let (square, mut root) = (format.widen(a), format.widen(a).sqrt());
    if format == Format::F64 {
        // Scaled up, a tiny number's error cannot underflow.
        let scale = if square < 1.0 { (1u128 << 100) as f64 } else { 1.0 };
        let excess = (root * scale).mul_add(root * scale, -square * scale * scale);
        root = match round {
            Round::TowardPositive if excess < 0.0 => root.next_up(),
            Round::TowardNegative | Round::TowardZero if excess > 0.0 => root.next_down(),
            _ => root,
        };
    }
    format.narrow(root, round)
}

/// `min` and `max`. A NaN loses to a number, unless `.NaN` says otherwise.
fn extreme(opcode: &mut Opcode, format: Format) -> Function {
    let (wants_smaller, keeps_nan) = (opcode.name == "min", opcode.take("NaN"));
    // `.xorsign.abs` compares sizes, and gives the result the sign of the operands' product.
    let sign = if opcode.take("xorsign") && opcode.take("abs") { format.sign() } else { 0 };
    Box::new(move |[a, b, _]| {
        let (first, second) = (format.widen(a & !sign), format.widen(b & !sign));
        match (first.is_nan(), second.is_nan()) {
            (true, true) => return format.nan(),
            (true, _) | (_, true) if keeps_nan => return format.nan(),
            _ => {}
        }
        let first_wins =
            second.is_nan() || !first.is_nan() && first.total_cmp(&second).is_lt() == wants_smaller;
        (if first_wins { a } else { b }) & !sign | (a ^ b) & sign
    })
}

/// `testp`
fn classify(opcode: &mut Opcode, ty: Type) -> Option<Operation> {
    use FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    let format = Format::of(ty)?;
    let accepted: &[_] = opcode.take_with(|test| match test {
        "finite" => Some(&[Zero, Subnormal, Normal][..]),
        "infinite" => Some(&[Infinite]),
        "number" => Some(&[Zero, Subnormal, Normal, Infinite]),
        "notanumber" => Some(&[Nan]),
        "normal" => Some(&[Zero, Normal]),
        "subnormal" => Some(&[Subnormal]),
        _ => None,
    })?;
    let test = move |[a, ..]: [u64; 4]| {
        let class = if format.is_subnormal(a) { Subnormal } else { format.widen(a).classify() };
        accepted.contains(&class).into()
    };
    Some(Operation::new(Type::PREDICATE, &[ty], test).steps(STEPS))
}

/// An atomic on floats. Adding singles in global memory flushes subnormals.
pub(super) fn atomic_update(opcode: &mut Opcode, ty: Type) -> Option<Update> {
    let format = Format::of(ty.element())?;
    if format.bits() == 16 && !opcode.take("noftz") {
        return None;
    }
    let name =
        opcode.take_any(if format.bits() == 16 { &["add", "min", "max"] } else { &["add"] })?;
    let function = match format {
        Format::F64 => {
            Box::new(|[a, b, _]: [u64; 3]| (f64::from_bits(a) + f64::from_bits(b)).to_bits())
        }
        _ => function(&mut Opcode::new(name), format, None)?.1,
    };
    Some(Box::new(move |old, operand, _, in_global| {
        let flush = |bits| format.flush(in_global && format == Format::F32, bits);
        ty.map_elements([old, operand, 0], |values| flush(function(values.map(flush))))
    }))
}
