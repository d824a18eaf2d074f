//! Inputs for kernels that compute, and the numbers that their buffers hold.

use compiler::{Element, Kind};
use half::{bf16, f16};

use super::blank;
use crate::validate::Fill;
use crate::{Plan, Role};

/// Whole numbers stay below this, so that one can pick a histogram's bin.
const WHOLE_NUMBERS: usize = 256;

/// What the inputs hold. Whole numbers are never negative, since they may be used as indices.
#[derive(Clone, Copy)]
pub(super) enum Data {
    /// Floats above 0 and up to 1 that use all their bits. They show lost precision.
    Positive,
    /// Sixteenths from -1 to 1. Their sums are exact in any order, although the signs cancel.
    Signed,
}

impl Data {
    /// The contents of each buffer. Two plans with the same inputs get the same data.
    pub fn fill(self, plan: &Plan) -> Vec<Vec<u8>> {
        let mut lanes_before = 0;
        let contents = plan.buffers().map(|buffer| {
            if buffer.role != Role::In {
                return blank(buffer);
            }
            let lanes = buffer.bytes() / buffer.element.lane_bytes;
            lanes_before += lanes;
            let random =
                (lanes_before - lanes..lanes_before).map(|lane| Fill::Scrambled.value(lane));
            random.flat_map(|random| self.lane(random, buffer.element, buffer.elements)).collect()
        });
        contents.collect()
    }

    fn lane(self, random: u32, element: Element, elements: usize) -> Vec<u8> {
        let float = match self {
            Self::Positive => f64::from(random % (1 << 24) + 1) / f64::from(1 << 24),
            Self::Signed => (f64::from(random % 33) - 16.0) / 16.0,
        };
        let whole = match element.kind {
            Kind::Float | Kind::Bfloat => return float_bytes(float, element),
            // A struct's words are most often floats, and as integers they are as good as any.
            Kind::Struct if element.lane_bytes == 4 => return float_bytes(float, Element::FLOAT),
            Kind::Bool => random as usize % 2,
            Kind::Signed if element.lane_bytes == 1 => random as usize % 128,
            _ => random as usize % WHOLE_NUMBERS.min(elements),
        };
        (whole as u64).to_le_bytes()[..element.lane_bytes].into()
    }
}

/// One lane of a floating-point element.
pub(crate) fn float_bytes(value: f64, element: Element) -> Vec<u8> {
    match (element.kind, element.lane_bytes) {
        (Kind::Bfloat, _) => bf16::from_f64(value).to_le_bytes().into(),
        (_, 2) => f16::from_f64(value).to_le_bytes().into(),
        (_, 4) => (value as f32).to_le_bytes().into(),
        _ => value.to_le_bytes().into(),
    }
}

/// The bits of up to 8 bytes, of which the first is the lowest.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// The number in one lane.
pub(super) fn number(lane: &[u8], element: Element) -> f64 {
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

/// The tolerance when none is given: what adding in another order can change. Integers get none.
pub(super) fn usual_tolerance(element: Element) -> f64 {
    match (element.kind, element.lane_bytes) {
        (Kind::Bfloat, _) => 5e-2,
        (Kind::Float, 2) => 1e-2,
        (Kind::Float, 4) => 1e-4,
        (Kind::Float, _) => 1e-10,
        _ => 0.0,
    }
}
