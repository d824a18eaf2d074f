//! Two products with a softmax between them, whose scores are never written out.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::ATTENTION;

static IN_ONE_STAGE: Kernel =
    kernel!(in "attention/", "fused", "../warpgroup/hopper.cuh", "softmax.cuh");
static WITH_A_PRODUCER: Kernel =
    kernel!(in "attention/", "producer", "../warpgroup/hopper.cuh", "softmax.cuh");

/// 128 queries, keys or values.
const TILE_BYTES: usize = 128 * 128 * 2;

/// It keeps its queries, and one stage of keys and values. Both need compute capability 9.0.
pub static FUSED: Variant = Variant::new("attention, fused", &IN_ONE_STAGE, "attention")
    .does(&ATTENTION)
    .element_bytes(2)
    .block(256, 1)
    .tile(1, 128)
    .shared_bytes((1 + 2) * TILE_BYTES)
    .options("--tma-box 128x64 --swizzle 128");

/// A ninth warp fills a ring of two stages.
pub static PRODUCER: Variant = Variant::new("attention, producer", &WITH_A_PRODUCER, "attention")
    .launched_like(&FUSED)
    .block(288, 1)
    .shared_bytes((1 + 2 * 2) * TILE_BYTES);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("attention", "Softmax between two products", &[&FUSED, &PRODUCER]);
