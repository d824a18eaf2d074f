//! Inputs for kernels that compute. Each kind is there to show one kind of mistake.

use launch::{Element, Kind, Role};

use super::numbers::{float_bits, is_float, number};
use crate::validate::Fill;
use crate::{Buffer, Plan};

/// Small whole numbers stay below this, so that one can pick a histogram's bin.
const SMALL: usize = 256;
/// Sets the buffers' random numbers apart. It is a prime, so that they do not repeat each other.
const BUFFER_STRIDE: u64 = 100_000_007;

/// What the inputs hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Data {
    values: Values,
    /// Whether whole numbers follow `values` too. If not they are small, and so can be indices.
    has_wide_integers: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Values {
    /// Above 0 and up to 1, using all their bits. They show lost precision.
    Positive,
    /// Sixteenths from -1 to 1. Their sums are exact in any order, although the signs cancel.
    Signed,
    /// Both signs, and so large that `exp` overflows.
    Large,
    /// All far below zero. They show a maximum that starts from 0.
    Negative,
    /// Both signs, near zero. They show a missing epsilon, and a threshold that is not relative.
    Tiny,
}

impl Data {
    /// Floats from 0 to 1, and small whole numbers. Any kernel should take these.
    pub const PLAIN: Self = Self { values: Values::Positive, has_wide_integers: false };

    /// Every kind that is worth trying on this plan, the plain one first.
    pub fn tried_on(plan: &Plan) -> Vec<Self> {
        let can_vary = plan.buffers.iter().any(|it| it.role.is_input() && it.given.is_none());
        let others = [Values::Signed, Values::Large, Values::Negative, Values::Tiny];
        let others = others.into_iter().filter(|_| can_vary && !plan.budget.is_one_fill);
        let others = others.map(|values| Self { values, has_wide_integers: true });
        std::iter::once(Self::PLAIN).chain(others).collect()
    }

    /// The same floats, with whole numbers that can be used as indices.
    pub(super) fn with_small_integers(self) -> Self {
        Self { has_wide_integers: false, ..self }
    }

    /// What reports call it.
    pub fn name(self) -> &'static str {
        match self.values {
            Values::Positive => "positive",
            Values::Signed => "signed",
            Values::Large => "large",
            Values::Negative => "negative",
            Values::Tiny => "tiny",
        }
    }

    /// Whether it is there to show gross mistakes. Long sums of such values also round badly, in
    /// the reference as much as in the kernel.
    pub(super) fn is_extreme(self) -> bool {
        matches!(self.values, Values::Large | Values::Negative | Values::Tiny)
    }

    /// About how large an input is, or 1 if it is smaller.
    pub(super) fn magnitude(self) -> f64 {
        match self.values {
            Values::Positive | Values::Signed | Values::Tiny => 1.0,
            Values::Large | Values::Negative => 128.0,
        }
    }

    /// The contents of each buffer before the kernel runs.
    pub fn fill(self, plan: &Plan) -> Vec<Vec<u8>> {
        let fill = |(index, buffer): (usize, &Buffer)| match &buffer.given {
            Some(bytes) => bytes.to_vec(),
            None if buffer.role.is_input() => {
                let mut bytes = buffer.zeros();
                self.write(index, buffer, 0, &mut bytes);
                if buffer.role == Role::Sorted { sorted(&bytes, buffer.element) } else { bytes }
            }
            None => buffer.blank(),
        };
        plan.buffers.iter().enumerate().map(fill).collect()
    }

    /// Plain data for a buffer that is too large to fill. The function gives any part of it.
    pub(crate) fn plain(
        index: usize,
        buffer: &Buffer,
    ) -> impl Fn(u64, &mut [u8]) + Send + Sync + use<> {
        let buffer = buffer.clone();
        move |offset, bytes| match buffer.role {
            role if role.starts_as_zeros() => bytes.fill(0),
            _ => Self::PLAIN.write(index, &buffer, offset, bytes),
        }
    }

    /// Part of the input with this index, from the byte `offset` on.
    fn write(self, index: usize, buffer: &Buffer, offset: u64, bytes: &mut [u8]) {
        let element = buffer.element;
        let first_lane = index as u64 * BUFFER_STRIDE + offset / element.lane_bytes as u64;
        for (lane, bytes) in (first_lane..).zip(bytes.chunks_mut(element.lane_bytes)) {
            let random = Fill::Scrambled.value((lane % i32::MAX as u64) as usize);
            let bits = if is_float(element) {
                float_bits(self.float(random, element), element)
            } else {
                self.whole(random, buffer) as u64
            };
            bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        }
    }

    fn float(self, random: u32, element: Element) -> f64 {
        let sixteenths = (f64::from(random % 33) - 16.0) / 16.0;
        // The exponential of a double overflows only past 709.
        let far = if element.lane_bytes == 8 { 1024.0 } else { 128.0 };
        // A half has few digits left below 2^-14.
        let near = if (element.kind, element.lane_bytes) == (Kind::Float, 2) { 6 } else { 12 };
        match self.values {
            Values::Positive => f64::from(random % (1 << 24) + 1) / f64::from(1 << 24),
            Values::Signed => sixteenths,
            Values::Large => far * sixteenths,
            Values::Negative => far * (sixteenths - 3.0) / 2.0,
            Values::Tiny => sixteenths / f64::from(1 << near),
        }
    }

    fn whole(self, random: u32, buffer: &Buffer) -> i64 {
        let Element { kind, lane_bytes, .. } = buffer.element;
        let (random, is_signed) = (i64::from(random), kind == Kind::Signed);
        let small = if is_signed && lane_bytes == 1 { SMALL / 2 } else { SMALL } as i64;
        match self.values {
            _ if kind == Kind::Bool => random % 2,
            _ if !self.has_wide_integers => random % small.min(buffer.elements as i64),
            Values::Signed if is_signed => random % small - small / 2,
            Values::Negative if is_signed => -1 - random % small,
            // Past 16 bits, but thousands of them still add up without an overflow.
            Values::Large => random % (1 << 17),
            Values::Tiny => random % 2,
            _ => random % small,
        }
    }
}

fn sorted(bytes: &[u8], element: Element) -> Vec<u8> {
    let mut lanes: Vec<_> = bytes.chunks(element.lane_bytes).collect();
    lanes.sort_by(|a, b| number(a, element).total_cmp(&number(b, element)));
    lanes.concat()
}
