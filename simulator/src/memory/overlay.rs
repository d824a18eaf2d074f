//! A private copy of the global sectors that a block touches.
//!
//! Blocks may not depend on each other's stores, so each runs against its own copy. That lets
//! them run on any core in any order with one result. Blocks that use atomics do see each other:
//! they take turns, and share one overlay.

use rustc_hash::FxHashMap;

use super::{Array, SECTOR, in_sector};
use crate::Access;
use crate::order::mix;
use crate::race::{Stamp, Watched};

/// An array's number, and an offset into it.
type Sector = (usize, u64);

pub(crate) struct Overlay {
    pub memory: Watched,
    /// How many stores have changed a value.
    pub changes: u64,
    /// Whether a store has brought padding. Few do, and the search for it is slow.
    pub has_padding: bool,
    scramble: Option<Scramble>,
    /// The sectors in `memory`, in order, and the position of each.
    sectors: Vec<Sector>,
    positions: FxHashMap<Sector, usize>,
    /// Neighbouring lanes tend to share a sector.
    latest: Option<(Sector, usize)>,
}

/// A read or a write of one granule of global memory, and the value that the granule ended with.
pub(crate) struct GranuleAccess {
    pub array: u32,
    pub offset: u64,
    pub stamp: Stamp,
    pub value: u32,
}

/// Another input, with random words in place of all or half of an array's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Scramble {
    /// The array's number. `None` stands for every array.
    pub array: Option<usize>,
    pub keeps_half: bool,
}

impl Scramble {
    fn apply(self, (array, start): Sector, sector: &mut [u8; SECTOR]) {
        /// With these bits clear, a float of any width is finite.
        const EXPONENT_TOPS: u32 = 0x4040_4040;
        for (offset, word) in (start..).step_by(4).zip(sector.as_chunks_mut().0) {
            let random = mix(mix(array as u64) ^ offset);
            if !self.keeps_half || random >> 63 == 0 {
                *word = (random as u32 & !EXPONENT_TOPS).to_le_bytes();
            }
        }
    }
}

impl Overlay {
    pub fn new(granule: usize, scramble: Option<Scramble>) -> Self {
        let (changes, has_padding, sectors, positions, latest) = Default::default();
        Self {
            memory: Watched::new(granule),
            changes,
            has_padding,
            scramble,
            sectors,
            positions,
            latest,
        }
    }

    pub fn sectors(&self) -> usize {
        self.sectors.len()
    }

    /// Where a byte of the array with this number lies in `self.memory`.
    #[inline(always)]
    pub fn position(&mut self, number: usize, array: &Array, offset: u64) -> usize {
        let (start, byte) = in_sector(offset);
        let sector = (number, start);
        let position = match self.latest {
            Some((latest, position)) if latest == sector => position,
            _ => self.find_or_copy(sector, array),
        };
        position + byte
    }

    fn find_or_copy(&mut self, sector: Sector, array: &Array) -> usize {
        let position = *self.positions.entry(sector).or_insert_with(|| {
            let (number, start) = sector;
            let [mut bytes, undefined] = array.sector(start);
            if let Some(scramble) =
                self.scramble.filter(|scramble| scramble.array.is_none_or(|it| it == number))
            {
                scramble.apply(sector, &mut bytes);
            }
            self.sectors.push(sector);
            self.memory.append(&bytes, &undefined)
        });
        self.latest = Some((sector, position));
        position
    }

    /// The other way round: the array's number, and the offset into it.
    pub fn place_of(&self, position: usize) -> (usize, u64) {
        let (array, start) = self.sectors[position / SECTOR];
        (array, start + (position % SECTOR) as u64)
    }

    /// The bytes that were stored with no defined value, each as its array's number and an offset.
    pub fn stored_holes(&self) -> Vec<(usize, u64)> {
        let mut holes = Vec::new();
        if !self.has_padding {
            return holes;
        }
        self.memory.for_each_access(|position, stamp| {
            let bytes = (position..position + self.memory.granule())
                .filter(|_| stamp.kind().access() != Access::Read);
            let undefined = bytes.filter(|&byte| self.memory.peek(byte, 1).undefined != 0);
            holes.extend(undefined.map(|byte| self.place_of(byte)));
        });
        holes
    }

    /// Empties the overlay into a list of what was done to it.
    pub fn drain(&mut self) -> Vec<GranuleAccess> {
        let granule = self.memory.granule();
        let mut accesses = Vec::with_capacity(self.sectors.len() * SECTOR / granule);
        self.memory.for_each_access(|position, stamp| {
            let (array, offset) = self.place_of(position);
            accesses.push(GranuleAccess {
                array: array as u32,
                offset,
                stamp,
                value: self.memory.peek(position, granule).bits as u32,
            });
        });
        self.memory.reset(0, 0);
        self.sectors.clear();
        self.positions.clear();
        self.latest = None;
        self.has_padding = false;
        accesses
    }
}
