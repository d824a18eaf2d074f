//! The hardware copies the tile by itself. That frees the threads; it does not speed up the memory.

mod mistakes;
mod stages;

use common::{Episode, Kernel, Variant, kernel};
use episode06_vector::SWIZZLED;

static COPIES: Kernel = kernel!("copies");
static BOXES: Kernel = kernel!("tma", "tma.cuh");

/// Each thread starts the copies of its own quads. It needs compute capability 8.0.
pub static CP_ASYNC: Variant =
    Variant::new("tile by cp.async", &COPIES, "transpose").launched_like(&SWIZZLED);

/// One thread starts the copies of two boxes. It needs compute capability 9.0.
pub static TMA: Variant = Variant::new("tile by TMA", &BOXES, "transpose")
    .block(16, 16)
    .tile(64, 64)
    .tma_box(64, 32, 128);

/// Episode 09.
pub static EPISODE: Episode =
    Episode::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION"), &[&CP_ASYNC, &TMA])
        .beside(&[&[&SWIZZLED]])
        .with(&[stages::EXPERIMENT, mistakes::EXPERIMENT]);
