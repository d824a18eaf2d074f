//! What a launch asks of the memory.

use super::prices::*;
use crate::plan::{LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};

/// Stretches of memory that blocks read or write: the rows of tiles, or the runs of boxes.
#[derive(Debug, Clone, Copy)]
pub struct Strips {
    pub count: f32,
    /// In each.
    pub bytes: usize,
    /// Each starts on a multiple of this many bytes, which is a power of two.
    pub alignment: usize,
}

impl Strips {
    /// `steps` is the first one's address and all the distances between them, joined by `|`.
    pub fn new(count: f32, bytes: usize, steps: usize) -> Self {
        Self { count, bytes, alignment: 1 << (steps | LINE_BYTES).trailing_zeros() }
    }

    /// How many sectors or lines they touch, if they start at each possible place equally often.
    pub fn touch(&self, unit: usize) -> f32 {
        let step = self.alignment.min(unit);
        self.count * (self.bytes.next_multiple_of(step) + unit - step) as f32 / unit as f32
    }

    /// How many of their ends lie inside a vector or a sector.
    pub fn ends_inside(&self, unit: usize) -> f32 {
        let ends_on = 1 << (self.bytes | self.alignment).trailing_zeros();
        let on_a_boundary = (self.alignment.min(unit) + unit.min(ends_on)) as f32 / unit as f32;
        self.count * (2.0 - on_a_boundary)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Traffic {
    /// What has to be read, and again written.
    pub bytes: usize,
    pub read_sectors: f32,
    pub read_lines: f32,
    pub written_sectors: f32,
    pub written_strips: f32,
    /// Those of which a block writes only a part.
    pub partial_sectors: f32,
    pub partial_vectors: f32,
    /// Further work for DRAM, in bytes: mostly for lines that leave L2 before their second use.
    pub wasted: f32,
}

impl Traffic {
    /// Of the strips that cut a row of the destination, only one in `strips_per_end` keeps its
    /// ragged ends. That is more than 1 if the kernel moves or trims the others to whole sectors.
    pub fn new(bytes: usize, reads: Strips, writes: Strips, strips_per_end: usize) -> Self {
        Self {
            bytes,
            read_sectors: reads.touch(SECTOR_BYTES),
            read_lines: reads.touch(LINE_BYTES),
            written_sectors: writes.touch(SECTOR_BYTES),
            written_strips: writes.count,
            partial_sectors: writes.ends_inside(SECTOR_BYTES) / strips_per_end as f32,
            partial_vectors: writes.ends_inside(VECTOR_BYTES) / strips_per_end as f32,
            wasted: 0.0,
        }
    }

    pub fn wavefronts(&self) -> f32 {
        L1_READ_SECTOR * self.read_sectors + L1_PARTIAL_VECTOR * self.partial_vectors
    }

    pub fn l2_cycles(&self) -> f32 {
        L2_READ_SECTOR * self.read_sectors
            + L2_READ_LINE * self.read_lines
            + L2_WRITTEN_SECTOR * self.written_sectors
            + L2_WRITTEN_STRIP * self.written_strips
            + L2_PARTIAL_SECTOR * self.partial_sectors
    }

    /// As many bytes as DRAM could move at its peak speed in the time that it needs for this.
    pub fn dram_bytes(&self, tiles_per_block: usize) -> f32 {
        // Blocks that live long drift apart, so DRAM sees neighbouring tiles at different times.
        let per_byte = DRAM_BYTE + DRAM_DRIFT * (tiles_per_block as f32).log2();
        per_byte * self.bytes as f32
            + DRAM_READ_LINE * self.read_lines
            + DRAM_WRITTEN_SECTOR * self.written_sectors
            + DRAM_WRITTEN_STRIP * self.written_strips
            + DRAM_PARTIAL_SECTOR * self.partial_sectors
            + self.wasted
    }
}
