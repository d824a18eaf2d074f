//! What a plan's buffers hold while it is estimated.

use checker::validate::Fill;
use checker::{Buffer, Loaded, Plan};
use launch::{Element, Kind, Role};

use crate::Error;

/// More than a card holds.
const MOST_BYTES: u64 = 256 << 30;
/// Random data repeats after this many values. It is a prime, so that rows do not look alike.
const PERIOD: u64 = 65_521;
/// Whole numbers stay under this, so that each can pick a histogram's bin.
const WHOLE_NUMBERS: f64 = 128.0;

/// Inputs that come from a file hold its values. Others hold zeros, unless they `need_values`.
pub(crate) fn load(plan: &Plan, need_values: bool) -> Result<Loaded, Error> {
    if let Some(buffer) = plan.buffers.iter().find(|it| it.bytes() > MOST_BYTES) {
        return Err(Error::NoRoom { buffer: buffer.name.clone(), mib: buffer.bytes() >> 20 });
    }
    // An earlier launch may have written an output, so reading one must not stop the estimate.
    Ok(plan.load_generated(|buffer| {
        let buffer = buffer.clone();
        move |offset, bytes: &mut [u8]| match need_values && buffer.role.is_input() {
            true => fill(&buffer, offset, bytes),
            false => bytes.fill(0),
        }
    }))
}

/// A part of an input, from the byte `offset` on.
fn fill(buffer: &Buffer, offset: u64, bytes: &mut [u8]) {
    let lane_bytes = buffer.element.lane_bytes.max(1) as u64;
    for (at, to) in (offset / lane_bytes..).zip(bytes.chunks_mut(lane_bytes as usize)) {
        let fraction = match buffer.role {
            Role::Sorted => at as f64 / (buffer.bytes() / lane_bytes) as f64,
            _ => f64::from(Fill::Scrambled.value((at % PERIOD) as usize) as u16) / 65_536.0,
        };
        to.iter_mut().zip(lane(fraction, buffer.element)).for_each(|(to, byte)| *to = byte);
    }
}

/// The bytes of a value that grows with `fraction`, which is from 0 to 1.
fn lane(fraction: f64, element: Element) -> impl Iterator<Item = u8> {
    let bits = match (element.kind, element.lane_bytes) {
        (Kind::Float, 8) => fraction.to_bits(),
        (Kind::Float | Kind::Struct, 4) => (fraction as f32).to_bits().into(),
        // As a half or a bfloat, these bits are a small positive number.
        (Kind::Float | Kind::Bfloat, 2) => 0x3000 + (fraction * f64::from(0x0c00)) as u64,
        (Kind::Bool, _) => fraction.round() as u64,
        _ => (fraction * WHOLE_NUMBERS) as u64,
    };
    u128::from(bits).to_le_bytes().into_iter().take(element.lane_bytes)
}
