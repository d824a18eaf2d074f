//! Each thread works out a patch of the result, so that most operands come from its registers.

use common::{Episode, Kernel, Variant, kernel};

use crate::product::TILES;

static ONE_BY_ONE: Kernel = kernel!("registers/patch");
static IN_QUADS: Kernel = kernel!("registers/quads");
static LOADING_AHEAD: Kernel = kernel!("registers/ahead");

/// 16 floats from shared memory make 64 products.
pub static PATCH: Variant = Variant::new("product, patches", &ONE_BY_ONE, "product")
    .launched_like(&TILES)
    .block(256, 1)
    .tile(128, 128);

/// Four instructions load those 16 floats.
pub static QUADS: Variant =
    Variant::new("product, quads", &IN_QUADS, "product").launched_like(&PATCH);

/// The next step's loads are in flight during this step's products.
pub static AHEAD: Variant =
    Variant::new("product, loads ahead", &LOADING_AHEAD, "product").launched_like(&PATCH);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("registers", "A tile in each thread", &[&PATCH, &QUADS, &AHEAD])
        .beside(&[&[&TILES]]);
