//! Say here what this episode changes, and why that should be faster.

use common::{Episode, Kernel, Variant, kernel};
use episode09_async::TMA as PREVIOUS;

static KERNEL: Kernel = kernel!("released", "tma.cuh");

/// To launch it another way, add `.block(x, y)`, `.tile(rows, cols)` or `.shared_bytes(n)`.
pub static VARIANT: Variant =
    Variant::new("released", &KERNEL, "transpose").launched_like(&PREVIOUS);

/// Episode 10.
pub static EPISODE: Episode =
    Episode::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION"), &[&VARIANT])
        .beside(&[&[&PREVIOUS]]);
