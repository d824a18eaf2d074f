//! The numbers that a buffer's bytes stand for.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use launch::{Element, Kind};

use crate::Plan;
use crate::plan::poison;

/// Whether the lanes are floating-point numbers. A struct's words most often are.
pub(crate) fn is_float(element: Element) -> bool {
    matches!(
        (element.kind, element.lane_bytes),
        (Kind::Float | Kind::Bfloat, _) | (Kind::Struct, 4)
    )
}

/// The bits of one floating-point lane.
pub(super) fn float_bits(value: f64, element: Element) -> u64 {
    match (element.kind, element.lane_bytes) {
        (Kind::Bfloat, _) => bf16::from_f64(value).to_bits().into(),
        (_, 2) => f16::from_f64(value).to_bits().into(),
        (_, 4) => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// A number, as one lane of this type holds it.
pub(crate) fn encode_lane(number: &str, element: Element) -> Result<Vec<u8>> {
    let (bytes, bits) = (element.lane_bytes, 8 * element.lane_bytes as u32);
    let range = match element.kind {
        Kind::Float | Kind::Bfloat if bytes <= 8 => {
            return Ok(float_bits(number.parse()?, element).to_le_bytes()[..bytes].into());
        }
        Kind::Signed if bytes <= 8 => -(1 << (bits - 1))..1 << (bits - 1),
        Kind::Unsigned if bytes <= 8 => 0..1 << bits,
        Kind::Bool => 0..2,
        _ => bail!(
            "it is a struct, which --args cannot fill; `episodes exec` runs the whole program"
        ),
    };
    let whole: i128 = number.parse().ok().context("it takes a whole number")?;
    ensure!(range.contains(&whole), "it holds only {} to {}", range.start, range.end - 1);
    Ok(whole.to_le_bytes()[..bytes].into())
}

/// The bits of up to 8 bytes, of which the first is the lowest.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// The number in one lane.
pub(crate) fn number(lane: &[u8], element: Element) -> f64 {
    let bits = little_endian(lane);
    let spare = 64 - 8 * lane.len();
    match (element.kind, lane.len()) {
        (Kind::Bfloat, _) => bf16::from_bits(bits as u16).into(),
        (Kind::Float, 2) => f16::from_bits(bits as u16).into(),
        (Kind::Float | Kind::Struct, 4) => f32::from_bits(bits as u32).into(),
        (Kind::Float, _) => f64::from_bits(bits),
        (Kind::Signed, _) => ((bits << spare) as i64 >> spare) as f64,
        _ => bits as f64,
    }
}

/// The lanes of one element, each with no more digits than it has.
pub(crate) fn show(bytes: &[u8], element: Element) -> String {
    let lanes = bytes.chunks(element.lane_bytes).map(|lane| match number(lane, element) {
        _ if element.kind == Kind::Unsigned => little_endian(lane).to_string(),
        whole if !is_float(element) => whole.to_string(),
        float if lane.len() <= 4 => format!("{:?}", float as f32),
        double => format!("{double:?}"),
    });
    lanes.collect::<Vec<_>>().join(", ")
}

/// Each buffer in which the kernel wrote a NaN, with the number of such elements.
pub(crate) fn not_numbers(plan: &Plan, contents: &[Vec<u8>]) -> Vec<(String, usize)> {
    let floats = plan.buffers.iter().zip(contents).filter(|(buffer, _)| {
        buffer.given.is_none() && matches!(buffer.element.kind, Kind::Float | Kind::Bfloat)
    });
    let counted = floats.map(|(buffer, bytes)| {
        let (element, unwritten) = (buffer.element, poison(buffer.element.bytes));
        let has_nan = |it: &&[u8]| {
            *it != unwritten && it.chunks(element.lane_bytes).any(|it| number(it, element).is_nan())
        };
        (buffer.name.clone(), bytes.chunks(element.bytes).filter(has_nan).count())
    });
    counted.filter(|(_, count)| *count > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_must_fit_its_parameter() {
        let stored = |number, kind, bytes| encode_lane(number, Element::scalar(kind, bytes)).ok();
        assert_eq!(stored("-2", Kind::Signed, 2), Some(vec![0xfe, 0xff]));
        assert_eq!(stored("1", Kind::Float, 4), Some(1f32.to_le_bytes().into()));
        assert_eq!(stored("1", Kind::Float, 2), Some(vec![0x00, 0x3c]));
        assert_eq!(stored("256", Kind::Unsigned, 1), None);
        assert_eq!(stored("0.5", Kind::Signed, 4), None);
    }
}
