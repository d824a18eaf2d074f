//! What a launch asks of the memory.

use super::Effort;
use super::Item::*;
use crate::Operand::{Destination, Source};
use crate::plan::boxes::BoxShape;
use crate::plan::{LINE_BYTES, PAIR_BYTES, SECTOR_BYTES};

/// The bytes of three patches: of blocks that start at nearly the same time, that run together, and
/// whose data is in L2 together.
const PATCH_BYTES: [usize; 3] = [256 << 10, 3 << 20, 12 << 20];
/// DRAM is quickest while all that is on its way lies within a few pages. On an H200, writes to
/// 7 pages at once are as quick as a copy's, and writes to 32 lose 3%, or 8% if they split pairs.
const PAGE_BYTES: usize = 2 << 20;
const HALF_FAR_PAGES: f32 = 14.0;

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

    /// What is left when their ends are moved to the boundaries of sectors.
    pub fn trimmed(self, overlap_bytes: usize) -> Self {
        let bytes = (self.bytes - overlap_bytes).next_multiple_of(SECTOR_BYTES);
        let count = self.count * (self.bytes - overlap_bytes) as f32 / bytes as f32;
        Self { count, bytes, alignment: self.alignment.max(SECTOR_BYTES) }
    }

    /// How many of their ends lie inside a sector or a pair of lines.
    pub fn ends_inside(&self, unit: usize) -> f32 {
        let ends_on = 1 << (self.bytes | self.alignment).trailing_zeros();
        let on_a_boundary = (self.alignment.min(unit) + unit.min(ends_on)) as f32 / unit as f32;
        self.count * (2.0 - on_a_boundary)
    }

    /// A kernel may move or trim most ends to a sector's boundary, and leave only those of rows
    /// with `untrimmed_bytes`.
    pub fn partial_sectors(&self, untrimmed_bytes: usize) -> f32 {
        self.ends_inside(SECTOR_BYTES) * self.bytes as f32 / self.bytes.max(untrimmed_bytes) as f32
    }
}

impl Effort {
    pub fn read(&mut self, strips: Strips) {
        self.add_to_memory(ReadSector, strips.touch(SECTOR_BYTES));
        self.add_to_memory(ReadLine, strips.touch(LINE_BYTES));
        self.add_to_memory(ReadPair, strips.touch(PAIR_BYTES));
        self.add_to_memory(ReadStrip, strips.count);
        self.split_reads += strips.ends_inside(PAIR_BYTES);
        if self.has_little_l1 {
            self.add_to_memory(LineWithLittleL1, strips.touch(LINE_BYTES));
        }
        self.add(SectorThroughL1, strips.touch(SECTOR_BYTES) / self.blocks);
    }

    /// For loads that go past L1. Then two parts of a sector are two requests to L2.
    pub fn skip_l1(&mut self, sectors_in_two_parts: f32) {
        self.add_to_memory(SplitSectorPastL1, sectors_in_two_parts);
        let counts = &mut self.counts;
        counts[SectorPastL1 as usize] = counts[ReadSector as usize];
        counts[StripPastL1 as usize] = counts[ReadStrip as usize];
        counts[SectorThroughL1 as usize] = 0.0;
        counts[LineWithLittleL1 as usize] = 0.0;
    }

    /// For loads that have L2 fetch whole pairs of lines. That is quicker, but a waste unless
    /// another block soon wants the rest.
    pub fn fetch_pairs(&mut self) {
        self.add_to_memory(FetchedByte, self.bytes);
        self.add_to_memory(FetchedSplitPair, self.split_reads);
        self.counts[FarSplitRead as usize] = 0.0;
        self.counts.swap(NearReadPair as usize, FetchedNearPair as usize);
        self.counts.swap(CachedReadPair as usize, FetchedCachedPair as usize);
    }

    pub fn write(&mut self, strips: Strips, partial_sectors: f32) {
        self.add_to_memory(WrittenSector, strips.touch(SECTOR_BYTES));
        self.add_to_memory(WrittenLine, strips.touch(LINE_BYTES));
        self.add_to_memory(WrittenPair, strips.touch(PAIR_BYTES));
        self.add_to_memory(WrittenStrip, strips.count);
        self.add_to_memory(PartialSector, partial_sectors);
        self.add(PartialSectorThroughL1, partial_sectors / self.blocks);
        self.split_writes += strips.ends_inside(PAIR_BYTES);
    }

    /// Adds what depends on the order of the blocks. `patch` gives the part of the tensor that so
    /// many blocks in a row cover. Within L2 the order hardly matters.
    pub fn sweep<'a>(&mut self, patch: impl Fn(f32) -> BoxShape<'a>, untrimmed_bytes: usize) {
        if self.is_cached {
            return;
        }
        let blocks = |bytes: usize| (bytes as f32 / self.bytes * self.blocks).max(1.0);
        let [near, running, cached] = PATCH_BYTES.map(blocks).map(patch);
        let [far_reads, far_writes] = [Source, Destination].map(|operand| {
            let far = (running.pages(operand, PAGE_BYTES) / HALF_FAR_PAGES).powi(2);
            far / (1.0 + far)
        });
        let strips_at_once = PATCH_BYTES[1] as f32 / running.strips(Source).bytes as f32;
        let writes = cached.strips(Destination);
        for (item, count) in [
            (NearReadPair, near.strips(Source).excess(PAIR_BYTES)),
            (CachedReadPair, cached.strips(Source).excess(PAIR_BYTES)),
            (CachedWrittenPair, writes.excess(PAIR_BYTES)),
            (CachedWrittenStrip, writes.count),
            (CachedPartialSector, writes.partial_sectors(untrimmed_bytes)),
            (ScatteredRead, (1.0 + strips_at_once).log2() * self.bytes),
            (FarRead, far_reads * self.bytes),
            (FarWrite, far_writes * self.bytes),
            (FarSplitRead, far_reads * self.split_reads),
            (FarSplitWrite, far_writes * self.split_writes),
        ] {
            self.add_to_memory(item, count);
        }
    }
}
