//! What each part of a launch costs. These were not measured one by one, but fitted all together
//! to timed launches on an H200. The crate's README has the method.

use crate::plan::Family;

// In microseconds.
pub const LAUNCH: f32 = 1.1;
pub const BLOCK_START: f32 = 0.0009;
/// How long a block waits for memory: at its start, and for each tile.
pub const DRAM_WAITS: [f32; 2] = [1.2, 0.28];
pub const L2_WAITS: [f32; 2] = [0.029, 0.1];

// Plain factors. See `Effort::microseconds`.
pub const SHOWN_PREPARATION: f32 = 1.1;
pub const SHOWN_PER_WAVE: f32 = 0.11;
pub const BLOCK_SLOWNESS: f32 = 0.24;
pub const WARP_SLOWNESS: f32 = 4.8;
pub const TAIL: f32 = 0.4;

// In bytes at DRAM's peak speed.
pub const DRAM_BYTE: f32 = 1.9;
pub const DRAM_DRIFT: f32 = 0.073;
pub const DRAM_READ_LINE: f32 = 14.0;
pub const DRAM_WRITTEN_SECTOR: f32 = 6.1;
pub const DRAM_WRITTEN_STRIP: f32 = 6.9;
pub const DRAM_PARTIAL_SECTOR: f32 = 61.0;
/// A byte that is read twice, and a sector that is written in two parts, with a long time between.
pub const DRAM_BYTE_AGAIN: f32 = 0.3;
pub const DRAM_SECTOR_AGAIN: f32 = 440.0;
/// A sector at the end of a folded row, whose other part belongs to a tile far away.
pub const DRAM_FOLDED_END: f32 = 21.0;

// In cycles of one SM's way to L2.
pub const L2_READ_SECTOR: f32 = 0.15;
pub const L2_READ_LINE: f32 = 2.0;
pub const L2_WRITTEN_SECTOR: f32 = 0.8;
pub const L2_WRITTEN_STRIP: f32 = 0.27;
pub const L2_PARTIAL_SECTOR: f32 = 2.5;

// In wavefronts.
pub const L1_READ_SECTOR: f32 = 1.6;
pub const L1_PARTIAL_VECTOR: f32 = 8.6;
/// A line that a warp of the direct kernel reads.
pub const L1_LINE: f32 = 0.32;
pub const GATHER: f32 = 0.54;
pub const FURTHER_TEAM: f32 = 1.5;

// In instructions of a thread. First, for the packed kernel to prepare.
pub const PACKED_THREAD: f32 = 220.0;
pub const PACKED_AXIS: f32 = 31.0;
pub const PACKED_PLACE: f32 = 17.0;
pub const PACKED_JUMP: f32 = 6.3;
// For it to move a box.
pub const PACKED_BOX: f32 = 110.0;
pub const PACKED_ELEMENT: f32 = 0.75;
pub const CAST_ELEMENT: f32 = 1.5;
pub const ELEMENT_OF_PARTIAL_VECTOR: f32 = 9.0;
// For the other kernels.
pub const DIRECT_THREAD: f32 = 5.9;
pub const DIRECT_ELEMENT: f32 = 2.2;
pub const DIRECT_AXIS: f32 = 8.6;
pub const UNFOLDING: f32 = 18.0;

pub struct TilePrices {
    /// Instructions for each thread, and for each vector of elements of 1, 2, 4, 8 or 16 bytes.
    pub thread: f32,
    pub vector: [f32; 5],
    /// On top of [`DRAM_BYTE`].
    pub dram_byte: f32,
}

pub fn of_tiles(family: Family) -> TilePrices {
    use Family::*;
    let (thread, vector, dram_byte) = match family {
        Aligned | AlignedCached | AlignedFine => (65.0, [51.0, 55.0, 39.0, 40.0, 30.0], 0.11),
        Ragged => (200.0, [0.0, 0.0, 65.0, 48.0, 30.0], 0.046),
        Shifted | ShiftedCached => (510.0, [47.0, 49.0, 0.0, 0.0, 0.0], 0.071),
        Plain => (330.0, [340.0, 57.0, 99.0, 32.0, 0.0], 0.074),
        Tall | TallFine => (130.0, [190.0, 150.0, 150.0, 150.0, 34.0], 0.021),
        Wide | WideFine => (88.0, [160.0, 100.0, 110.0, 180.0, 58.0], 0.081),
        Small => (200.0, [0.0, 61.0, 160.0, 49.0, 0.0], 0.054),
        FoldedAligned => (99.0, [56.0, 47.0, 36.0, 56.0, 39.0], 0.0093),
        FoldedRagged => (270.0, [200.0, 96.0, 62.0, 160.0, 29.0], 0.034),
        _ => unreachable!("{family:?} is not chosen by the price of its tiles"),
    };
    TilePrices { thread, vector, dram_byte }
}
