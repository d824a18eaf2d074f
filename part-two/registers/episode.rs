//! Each thread works out a patch of the result, so that most operands come from its registers.

use common::{Episode, Kernel, Variant, kernel};

use crate::product::TILES;

static ONE_BY_ONE: Kernel = kernel!("registers/patch");

/// 16 floats from shared memory make 64 products.
pub static PATCH: Variant = Variant::new("product, patches", &ONE_BY_ONE, "product")
    .launched_like(&TILES)
    .block(256, 1)
    .tile(128, 128);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("registers", "A tile in each thread", &[&PATCH]).beside(&[&[&TILES]]);
