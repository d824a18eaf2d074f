//! A product needs each cell n times. A tile in shared memory serves 32 of those with one load.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::PRODUCT;

static PLAIN: Kernel = kernel!("product/naive");
static TILED: Kernel = kernel!("product/tiles");

/// Two global loads for each multiplication.
pub static NAIVE: Variant =
    Variant::new("product, naive", &PLAIN, "product").does(&PRODUCT).block(32, 32).tile(32, 32);

/// Two shared loads in their place.
pub static TILES: Variant = Variant::new("product, tiles", &TILED, "product").launched_like(&NAIVE);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("product", "A tile that is used many times", &[&NAIVE, &TILES]);
