//! What a plan's buffers hold while it is estimated.

use checker::validate::Fill;
use checker::{Buffer, Loaded, Plan};
use launch::{Element, Kind, Role};

use crate::Error;

/// An input larger than this keeps its zeros, since filling it would take too long.
const MOST_FILLED_BYTES: usize = 512 << 20;
/// Random data repeats after this many values. It is a prime, so that rows do not look alike.
const PERIOD: usize = 65_521;
/// Whole numbers stay under this, so that each can pick a histogram's bin.
const WHOLE_NUMBERS: f64 = 128.0;

/// Inputs that come from a file hold its values. Others hold zeros, unless they `need_values`.
pub(crate) fn load(plan: &Plan, need_values: bool) -> Result<Loaded, Error> {
    let contents = plan.buffers.iter().map(|buffer| contents(buffer, need_values));
    let contents = contents.collect::<Result<Vec<_>, _>>()?;
    // An earlier launch may have written an output, so reading one must not stop the estimate.
    let mut plan = plan.clone();
    plan.buffers.iter_mut().for_each(|buffer| buffer.role = Role::In);
    Ok(plan.load(contents))
}

fn contents(buffer: &Buffer, needs_values: bool) -> Result<Vec<u8>, Error> {
    if let Some(given) = &buffer.given {
        return Ok(given.to_vec());
    }
    // The system gives zeros no memory until they are written.
    let mut bytes = bytemuck::allocation::try_zeroed_vec(buffer.bytes())
        .map_err(|()| Error::NoRoom { buffer: buffer.name.clone(), mib: buffer.bytes() >> 20 })?;
    if needs_values && bytes.len() <= MOST_FILLED_BYTES {
        fill(buffer, &mut bytes);
    }
    Ok(bytes)
}

fn fill(buffer: &Buffer, bytes: &mut [u8]) {
    let (element, lane_bytes) = (buffer.element, buffer.element.lane_bytes.max(1));
    match buffer.role {
        Role::In => {
            let random = |at| f64::from(Fill::Scrambled.value(at) as u16) / 65_536.0;
            let period: Vec<u8> = (0..PERIOD).flat_map(|at| lane(random(at), element)).collect();
            let parts = bytes.chunks_mut(period.len().max(1));
            parts.for_each(|part| part.iter_mut().zip(&period).for_each(|(to, from)| *to = *from));
        }
        Role::Sorted => {
            let lanes = (bytes.len() / lane_bytes) as f64;
            for (at, to) in bytes.chunks_mut(lane_bytes).enumerate() {
                to.iter_mut().zip(lane(at as f64 / lanes, element)).for_each(|(to, it)| *to = it);
            }
        }
        Role::Out | Role::Zeros | Role::Scratch | Role::Cleared => {}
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
