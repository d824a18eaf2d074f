//! In a browser a `usize` has 32 bits, which cannot count the bytes of a huge buffer.
//!
//! A launch that needs more is refused. To try it only at a smaller size would hide the mistakes
//! that need its own, such as an index that overflows.

use anyhow::{Result, ensure};
use launch::{Call, Formula, Passed};

use crate::Plan;

const IS_NARROW: bool = usize::BITS < 64;
const MOST_BYTES: i64 = 1 << 30;
const TOO_LARGE: &str = "the file's own launch has a buffer of more than 1 GiB, which a browser \
    cannot simulate; give a smaller --size, or use `episodes check` on your own computer";

/// Refuses a launch in which the host allocates too much, or passes too large a size.
pub(super) fn ensure_call_fits(call: &Call) -> Result<()> {
    let own_size = |name: &str| call.sizes.iter().find(|size| size.name == name)?.value;
    let is_over = |formula: &Formula, most| formula.evaluate(&own_size).is_some_and(|it| it > most);
    let is_too_large = |passed: &Passed| match passed {
        Passed::Buffer { bytes: Some(bytes), .. } => is_over(bytes, MOST_BYTES),
        Passed::Whole(number) => is_over(number, u32::MAX.into()),
        _ => false,
    };
    ensure!(!(IS_NARROW && call.arguments.iter().any(is_too_large)), TOO_LARGE);
    Ok(())
}

/// The same for buffers whose lengths follow from the launch's size.
pub(super) fn ensure_plan_fits(plan: &Plan) -> Result<()> {
    let is_too_large = plan.buffers.iter().any(|buffer| buffer.bytes() > MOST_BYTES as usize);
    ensure!(!(IS_NARROW && is_too_large), TOO_LARGE);
    Ok(())
}
