//! TMA fills the tiles and the tensor cores read them, so the threads only say when.

use common::{Episode, Kernel, Variant, kernel};

use crate::tensor::STAGES;

static IN_ONE_STAGE: Kernel = kernel!(in "warpgroup/", "wgmma", "hopper.cuh");
static WITH_A_PRODUCER: Kernel = kernel!(in "warpgroup/", "producer", "hopper.cuh");
static IN_WHOLE_SECTORS: Kernel = kernel!(in "warpgroup/", "sectors", "hopper.cuh");

/// A tile of `a` and one of `b`.
const STAGE_BYTES: usize = (128 + 256) * 64 * 2;

/// It loads a step, and then multiplies it. All three need compute capability 9.0, and no other.
pub static WGMMA: Variant = Variant::new("product, wgmma", &IN_ONE_STAGE, "product")
    .launched_like(&STAGES)
    .block(256, 1)
    .tile(128, 256)
    .shared_bytes(STAGE_BYTES)
    .options("--tma-box 128x64,64x64 --swizzle 128");

/// A ninth warp loads up to four steps ahead.
pub static PRODUCER: Variant = Variant::new("product, producer", &WITH_A_PRODUCER, "product")
    .launched_like(&WGMMA)
    .block(288, 1)
    .shared_bytes(4 * STAGE_BYTES);

/// The result goes out through shared memory.
pub static SECTORS: Variant =
    Variant::new("product, whole sectors", &IN_WHOLE_SECTORS, "product").launched_like(&PRODUCER);

/// The episode.
pub static EPISODE: Episode = Episode::new(
    "warpgroup",
    "Four warps work as one, and TMA feeds them",
    &[&WGMMA, &PRODUCER, &SECTORS],
)
.beside(&[&[&STAGES]]);
