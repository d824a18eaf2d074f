//! Memory is slow to answer, so speed depends on how many bytes are asked for at once.

mod sweep;

use common::{Episode, Kernel, Variant, kernel};
use episode01_copy::COPY;
use episode03_shared::WIDTH_33;

static FOUR: Kernel = kernel!("copy_four");
static TILE: Kernel = kernel!("dynamic");

/// 32 rows of 33 floats.
pub const TILE_BYTES: usize = 32 * 33 * size_of::<f32>();

/// The control: a copy with as many bytes in flight as the tile.
pub static COPY_FOUR: Variant = Variant::new("copy, four a thread", &FOUR, "copy").copies();

/// The padded tile, sized by the launch.
pub static DYNAMIC: Variant =
    Variant::new("tile, dynamic", &TILE, "transpose").shared_bytes(TILE_BYTES);

/// Episode 04.
pub static EPISODE: Episode =
    Episode::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION"), &[&COPY_FOUR, &DYNAMIC])
        .beside(&[&[&COPY], &[&WIDTH_33]])
        .with(&[sweep::EXPERIMENT]);
