//! Many floats become one. Shuffles shorten the adding, and more floats for each thread hide it.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::SUM;

static IN_SHARED: Kernel = kernel!("sum/tree");
static BY_SHUFFLES: Kernel = kernel!("sum/shuffles");
static MANY_EACH: Kernel = kernel!("sum/more");

/// A barrier for each round of pairs.
pub static TREE: Variant =
    Variant::new("sum, tree", &IN_SHARED, "sum").does(&SUM).block(1024, 1).tile(1, 1024);

/// One barrier in all.
pub static SHUFFLES: Variant =
    Variant::new("sum, shuffles", &BY_SHUFFLES, "sum").launched_like(&TREE);

/// Each thread loads 16 floats before the block adds anything.
pub static MORE: Variant =
    Variant::new("sum, 16 a thread", &MANY_EACH, "sum").launched_like(&TREE).tile(1, 16 * 1024);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("sum", "Shuffles, and more for each thread", &[&TREE, &SHUFFLES, &MORE]);
