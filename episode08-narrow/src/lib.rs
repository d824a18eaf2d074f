//! An access costs about the same whatever it moves, so narrow elements must travel together.

use common::{Episode, Kernel, Variant, kernel};
use episode05_profiler::WALK_DOWN;

static ONE_BY_ONE: Kernel = kernel!("one_by_one");
static WORDS: Kernel = kernel!("words");

/// Half the bytes of a float for each access.
pub static HALVES: Variant =
    Variant::new("halves, one by one", &ONE_BY_ONE, "halves").element_bytes(2);

/// A quarter of them.
pub static BYTES: Variant =
    Variant::new("bytes, one by one", &ONE_BY_ONE, "bytes").element_bytes(1);

/// Patches of 2 x 2 halves.
pub static HALVES_IN_WORDS: Variant =
    Variant::new("halves, in words", &WORDS, "halves").tile(64, 64).element_bytes(2);

/// Patches of 4 x 4 bytes.
pub static BYTES_IN_WORDS: Variant =
    Variant::new("bytes, in words", &WORDS, "bytes").tile(128, 128).element_bytes(1);

/// Episode 08.
pub static EPISODE: Episode = Episode::new(
    env!("CARGO_PKG_NAME"),
    env!("CARGO_PKG_DESCRIPTION"),
    &[&HALVES, &BYTES, &HALVES_IN_WORDS, &BYTES_IN_WORDS],
)
.beside(&[&[&WALK_DOWN]]);
