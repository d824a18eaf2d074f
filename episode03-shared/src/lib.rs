//! The column access moves into shared memory, where one float of padding makes it cheap.

mod banks;
mod no_barrier;

use common::{Episode, Kernel, Variant, kernel};
use episode01_copy::COPY;
use episode02_naive::{READ_ROWS, WRITE_ROWS};

pub use no_barrier::NO_BARRIER;

static TILE: Kernel = kernel!("tile");
static PADDED: Kernel = kernel!("padded");

/// A column of the tile lies in one bank.
pub static WIDTH_32: Variant = Variant::new("tile, width 32", &TILE, "transpose");

/// A column of the tile lies in all 32 banks.
pub static WIDTH_33: Variant = Variant::new("tile, width 33", &PADDED, "transpose");

/// Episode 03.
pub static EPISODE: Episode =
    Episode::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION"), &[&WIDTH_32, &WIDTH_33])
        .beside(&[&[&COPY], &[&READ_ROWS, &WRITE_ROWS]])
        .with(&[no_barrier::EXPERIMENT, banks::EXPERIMENT]);
