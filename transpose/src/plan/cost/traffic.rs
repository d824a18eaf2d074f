//! What a launch asks of the memory.

use super::Effort;
use super::Item::{self, *};
use crate::Operand::{Destination, Source};
use crate::plan::boxes::BoxShape;
use crate::plan::{LINE_BYTES, PAIR_BYTES, SECTOR_BYTES};

/// The bytes of three patches, and the items of each: strips and pairs that are read, the same that
/// are written, and partial sectors.
#[rustfmt::skip]
const PATCHES: [(usize, [Item; 5]); 3] = [
    (256 << 10,
        [NearReadStrip, NearReadPair, NearWrittenStrip, NearWrittenPair, NearPartialSector]),
    (RUNNING_BYTES,
        [RunningReadStrip, RunningReadPair, RunningWrittenStrip, RunningWrittenPair,
            RunningPartialSector]),
    (12 << 20,
        [CachedReadStrip, CachedReadPair, CachedWrittenStrip, CachedWrittenPair,
            CachedPartialSector]),
];
const RUNNING_BYTES: usize = 3 << 20;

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
        Self { count, bytes, alignment: 1 << (steps | PAIR_BYTES).trailing_zeros() }
    }

    /// How many sectors or lines they touch, if they start at each possible place equally often.
    pub fn touch(&self, unit: usize) -> f32 {
        let step = self.alignment.min(unit);
        self.count * (self.bytes.next_multiple_of(step) + unit - step) as f32 / unit as f32
    }

    /// How many more they touch than they could fill.
    fn excess(&self, unit: usize) -> f32 {
        (self.touch(unit) - self.count * self.bytes as f32 / unit as f32).max(0.0)
    }

    /// How many of their ends lie inside a sector. A kernel may move or trim most ends to a
    /// sector's boundary, and leave only those of rows with `untrimmed_bytes`.
    fn partial_sectors(&self, untrimmed_bytes: usize) -> f32 {
        let unit = SECTOR_BYTES;
        let ends_on = 1 << (self.bytes | self.alignment).trailing_zeros();
        let on_a_boundary = (self.alignment.min(unit) + unit.min(ends_on)) as f32 / unit as f32;
        let share = self.bytes as f32 / self.bytes.max(untrimmed_bytes) as f32;
        self.count * (2.0 - on_a_boundary) * share
    }
}

impl Effort {
    pub fn read(&mut self, strips: Strips) {
        self.add_to_memory(ReadSector, strips.touch(SECTOR_BYTES));
        self.add_to_memory(ReadLine, strips.touch(LINE_BYTES));
        self.add_to_memory(ReadPair, strips.touch(PAIR_BYTES));
        self.add_to_memory(ReadStrip, strips.count);
        self.add(SectorThroughL1, strips.touch(SECTOR_BYTES) / self.blocks);
    }

    /// For loads that go past L1. Then two parts of a sector are two requests to L2.
    pub fn skip_l1(&mut self, sectors_in_two_parts: f32) {
        self.add_to_memory(SplitSectorPastL1, sectors_in_two_parts);
        let counts = &mut self.counts;
        counts[SectorPastL1 as usize] = counts[ReadSector as usize];
        counts[StripPastL1 as usize] = counts[ReadStrip as usize];
        counts[SectorThroughL1 as usize] = 0.0;
        counts[ByteWithLittleL1 as usize] = 0.0;
    }

    /// Returns the number of partial sectors.
    pub fn write(&mut self, strips: Strips, untrimmed_bytes: usize) -> f32 {
        let partial_sectors = strips.partial_sectors(untrimmed_bytes);
        self.add_to_memory(WrittenSector, strips.touch(SECTOR_BYTES));
        self.add_to_memory(WrittenLine, strips.touch(LINE_BYTES));
        self.add_to_memory(WrittenPair, strips.touch(PAIR_BYTES));
        self.add_to_memory(WrittenStrip, strips.count);
        self.add_to_memory(PartialSector, partial_sectors);
        self.add(PartialSectorThroughL1, partial_sectors / self.blocks);
        partial_sectors
    }

    /// Adds what depends on the order of the blocks. `patch` gives the part of the tensor that so
    /// many blocks in a row cover. Within L2 the order hardly matters.
    pub fn sweep<'a>(&mut self, patch: impl Fn(f32) -> BoxShape<'a>, untrimmed_bytes: usize) {
        if self.is_cached {
            return;
        }
        for (bytes, items) in PATCHES {
            let patch = patch((bytes as f32 / self.bytes * self.blocks).max(1.0));
            let [reads, writes] = [Source, Destination].map(|operand| patch.strips(operand));
            let counts = [
                reads.count,
                reads.excess(PAIR_BYTES),
                writes.count,
                writes.excess(PAIR_BYTES),
                writes.partial_sectors(untrimmed_bytes),
            ];
            for (item, count) in items.into_iter().zip(counts) {
                self.add_to_memory(item, count);
            }
            if bytes == RUNNING_BYTES {
                for (item, strips) in [(ScatteredRead, reads), (ScatteredWrite, writes)] {
                    let doublings = (1.0 + bytes as f32 / strips.bytes as f32).log2();
                    self.add_to_memory(item, doublings * self.bytes);
                }
            }
        }
    }
}
