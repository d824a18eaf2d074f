//! What a cast must give, worked out another way than the kernels do: by a search among all the
//! numbers that a format has.

use crate::{Cast, Float};

pub const WIDE: [Float; 3] = [Float::F32, Float::F16, Float::Bf16];
pub const NARROW: [Float; 2] = [Float::F8E4M3, Float::F8E5M2];

/// Every pair of formats, and for the 8-bit ones also with a scale, and saturating.
pub fn every_cast() -> Vec<Cast> {
    let from_each = WIDE.into_iter().flat_map(|from| {
        let others = WIDE.into_iter().chain(NARROW).filter(move |&to| to != from);
        let scaled = NARROW.map(|to| Cast::new(from, to).scale(-3.3));
        let saturating = NARROW.map(|to| Cast::new(from, to).saturate());
        others.map(move |to| Cast::new(from, to)).chain(scaled).chain(saturating)
    });
    from_each.collect()
}

/// A format of 16 bits or fewer.
struct Format {
    fraction_bits: i32,
    bias: i32,
    /// The code after that of the largest number: infinity, or NaN if the format has none.
    too_large: u32,
    sign: u32,
}

impl Format {
    fn of(format: Float) -> Self {
        let (fraction_bits, bias, too_large) = match format {
            Float::F16 => (10, 15, 0x7c00),
            Float::Bf16 => (7, 127, 0x7f80),
            Float::F8E4M3 => (3, 7, 0x7f),
            Float::F8E5M2 => (2, 15, 0x7c),
            Float::F32 => unreachable!("Rust has floats"),
        };
        Self { fraction_bits, bias, too_large, sign: 1 << (8 * format.bytes() - 1) }
    }

    /// Of a code with no sign, as if every code were a number.
    fn value(&self, code: u32) -> f64 {
        let one = 1 << self.fraction_bits;
        let (exponent, fraction) = ((code / one) as i32, code % one);
        let digits = if exponent == 0 { fraction } else { one + fraction };
        f64::from(digits) * 2f64.powi(exponent.max(1) - self.bias - self.fraction_bits)
    }

    fn nearest(&self, size: f64) -> u32 {
        let (mut below, mut above) = (0, self.too_large);
        while above - below > 1 {
            let middle = below.midpoint(above);
            if self.value(middle) <= size { below = middle } else { above = middle }
        }
        let halfway = self.value(below).midpoint(self.value(above));
        if size < halfway || (size == halfway && below % 2 == 0) { below } else { above }
    }
}

/// The only NaN that a GPU's arithmetic gives.
const NAN: f32 = f32::from_bits(0x7fff_ffff);

fn to_float(format: Float, bits: u32) -> f32 {
    match format {
        Float::F32 => f32::from_bits(bits),
        Float::Bf16 => f32::from_bits(bits << 16),
        _ => {
            let half = Format::of(format);
            let size = match bits & !half.sign {
                code if code > half.too_large => return NAN,
                code if code == half.too_large => f32::INFINITY,
                code => half.value(code) as f32,
            };
            if bits & half.sign == 0 { size } else { -size }
        }
    }
}

/// The bytes of one element, after the cast.
pub fn converted(cast: Cast, element: &[u8]) -> Vec<u8> {
    let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
    let mut value = to_float(cast.from, bits);
    if let Some(scale) = cast.scale {
        value *= f32::from_bits(scale);
        value = if value.is_nan() { NAN } else { value };
    }
    if cast.to == Float::F32 {
        return value.to_le_bytes().into();
    }
    let format = Format::of(cast.to);
    let sign = if value.is_sign_negative() { format.sign } else { 0 };
    let code = match (value.is_nan(), cast.to.bytes()) {
        (true, 1) => sign | 0x7f,
        (true, _) => 0x7fff,
        (false, _) if cast.saturates => {
            let largest = format.value(format.too_large - 1);
            sign | format.nearest(largest.min(value.abs().into()))
        }
        (false, _) => sign | format.nearest(value.abs().into()),
    };
    code.to_le_bytes()[..cast.to.bytes()].into()
}

/// These are from PyTorch 2.11.
#[test]
fn the_search_gives_known_bits() {
    let code = |to, value: f32| converted(Cast::new(Float::F32, to), &value.to_le_bytes());
    assert_eq!(code(Float::F16, 65_519.0), [0xff, 0x7b]);
    assert_eq!(code(Float::F16, 65_520.0), [0x00, 0x7c]);
    assert_eq!(code(Float::Bf16, -0.1), [0xcd, 0xbd]);
    let e4m3 = [464.0, 465.0, -0.3, 0.001, 1.0625].map(|value| code(Float::F8E4M3, value)[0]);
    assert_eq!(e4m3, [0x7e, 0x7f, 0xaa, 0x01, 0x38]);
    let e5m2 = [61_439.0, 61_440.0, -0.3, 1e-5].map(|value| code(Float::F8E5M2, value)[0]);
    assert_eq!(e5m2, [0x7b, 0x7c, 0xb5, 0x01]);
}

/// These are from PyTorch 2.16.
#[test]
fn a_saturating_cast_gives_known_bits() {
    let cast = Cast::new(Float::F32, Float::F8E4M3).saturate();
    let values = [447.0, 465.0, 1e9, f32::NEG_INFINITY, f32::NAN];
    let codes = values.map(|value| converted(cast, &value.to_le_bytes())[0]);
    assert_eq!(codes, [0x7e, 0x7e, 0x7e, 0xfe, 0x7f]);
}
