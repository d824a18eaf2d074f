//! Three passes over a row become two, and then the row is loaded only once.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::SOFTMAX;

static IN_THREE: Kernel = kernel!(in "softmax/", "passes", "block.cuh");
static IN_TWO: Kernel = kernel!(in "softmax/", "running", "block.cuh");
static IN_ONE: Kernel = kernel!(in "softmax/", "kept", "block.cuh");

/// It loads each row three times.
pub static PASSES: Variant = Variant::new("softmax, three passes", &IN_THREE, "softmax")
    .does(&SOFTMAX)
    .block(256, 1)
    .options("--grid rows");

/// It loads each row twice.
pub static RUNNING: Variant =
    Variant::new("softmax, running max", &IN_TWO, "softmax").launched_like(&PASSES);

/// It loads each row once, and so takes rows of at most 4096.
pub static KEPT: Variant =
    Variant::new("softmax, row kept", &IN_ONE, "softmax").launched_like(&PASSES).tile(1, 4096);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("softmax", "Keep the row on the chip", &[&PASSES, &RUNNING, &KEPT]);
