//! Each tile needs the sum of all before it. Blocks that tell each other save a pass over the list.

use common::{Episode, Kernel, Variant, kernel};

use crate::workloads::SCAN;

static IN_THREE: Kernel = kernel!(in "scan/", "launches", "tile.cuh");
static CHAINED: Kernel = kernel!(in "scan/", "chain", "tile.cuh");
static LOOKING_BACK: Kernel = kernel!(in "scan/", "look_back", "tile.cuh");

/// It reads the list twice. The tiles' sums are a list too, so they come in whole quads.
pub static LAUNCHES: Variant = Variant::new("scan, three launches", &IN_THREE, "scan")
    .does(&SCAN)
    .block(256, 1)
    .tile(1, 16384)
    .after(&[
        "--kernel add_up --block 256 --tile 1x16384 --args sums=cleared[cols/65536*4+4],in=in,cols",
        "--kernel scan_sums --block 256 --grid 1 --args sums=cleared,cols/65536*4+4",
    ])
    .options("--args out,in=in,cols,sums=cleared");

/// It reads the list once, but the blocks take turns. A note is two words.
pub static CHAIN: Variant = Variant::new("scan, chain", &CHAINED, "scan")
    .launched_like(&LAUNCHES)
    .options("--args out,in,cols,cleared[1],cleared[cols/8192+2]");

/// A block waits only until those before it have loaded their tiles.
pub static LOOK_BACK: Variant =
    Variant::new("scan, look back", &LOOKING_BACK, "scan").launched_like(&CHAIN);

/// The episode.
pub static EPISODE: Episode =
    Episode::new("scan", "One pass: blocks look back", &[&LAUNCHES, &CHAIN, &LOOK_BACK]);
