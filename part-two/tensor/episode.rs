//! A warp multiplies small matrices with one instruction. The hard part is to feed it.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::BFLOAT_PRODUCT;

static IN_PLAIN_TILES: Kernel = kernel!(in "tensor/", "fragments", "mma.cuh");
static IN_SWIZZLED_TILES: Kernel = kernel!(in "tensor/", "swizzled", "mma.cuh");
static IN_A_RING: Kernel = kernel!(in "tensor/", "stages", "mma.cuh");

/// A tile of `a` and one of `b`.
const STAGE_BYTES: usize = 2 * 128 * 64 * 2;

/// Each `ldmatrix` has an 8-way bank conflict. All three need compute capability 8.0.
pub static FRAGMENTS: Variant = Variant::new("product, mma", &IN_PLAIN_TILES, "product")
    .does(&BFLOAT_PRODUCT)
    .element_bytes(2)
    .block(128, 1)
    .tile(128, 128);

/// No conflict is left.
pub static SWIZZLED: Variant =
    Variant::new("product, mma swizzled", &IN_SWIZZLED_TILES, "product").launched_like(&FRAGMENTS);

/// Two steps travel while a third is multiplied.
pub static STAGES: Variant = Variant::new("product, mma stages", &IN_A_RING, "product")
    .launched_like(&FRAGMENTS)
    .shared_bytes(3 * STAGE_BYTES);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("tensor", "Tensor cores: a warp works as one", &[&FRAGMENTS, &SWIZZLED, &STAGES]);
