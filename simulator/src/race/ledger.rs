//! What the blocks that ran side by side did to global memory. Nothing orders two such blocks, so
//! they race if they share a byte that one of them writes.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use super::{Conflict, Kind, Stamp};
use crate::Access;
use crate::memory::GranuleAccess;

/// The granules in a page.
const PAGE: usize = 1024;

/// An array's number, and the number of a page in it.
type PageName = (u32, u64);

/// The first block to read, and the first to write, each granule of global memory.
pub(crate) struct Ledger {
    granule_bits: u32,
    indices: FxHashMap<PageName, usize>,
    pages: Vec<Page>,
    latest: Option<(PageName, usize)>,
}

/// Most pages are only read or only written, so each list stays empty until needed. An entry is
/// a stamp with its block in the place of its time, or zero.
#[derive(Default)]
struct Page {
    name: PageName,
    reads: Vec<u64>,
    writes: Vec<u64>,
    /// The value that was written last.
    values: Vec<u32>,
}

impl Ledger {
    pub fn new(granule: usize) -> Self {
        let (indices, pages, latest) = Default::default();
        Self { granule_bits: granule.ilog2(), indices, pages, latest }
    }

    /// Records an access, and returns its conflict with another block. That block's index is in the
    /// place of the stamp's time.
    #[inline]
    pub fn record(&mut self, block: u32, access: &GranuleAccess) -> Option<Conflict> {
        let granule = access.offset >> self.granule_bits;
        let page = self.page((access.array, granule / PAGE as u64));
        let index = (granule % PAGE as u64) as usize;
        let by_other_block = |list: &[u64]| {
            let old = Stamp::from_bits(*list.get(index)?)?;
            (old.time() != block).then_some(old)
        };
        let kind = access.stamp.kind();
        let (race, list) = if kind.access() == Access::Read {
            (by_other_block(&page.writes).map(Conflict::Race), &mut page.reads)
        } else {
            page.values.resize(PAGE, 0);
            let same_value =
                std::mem::replace(&mut page.values[index], access.value) == access.value;
            let conflict = match (by_other_block(&page.writes), by_other_block(&page.reads)) {
                (Some(old), None) if same_value && [old.kind(), kind] == [Kind::Write; 2] => {
                    Some(Conflict::SameValue(old))
                }
                (write, read) => write.or(read).map(Conflict::Race),
            };
            (conflict, &mut page.writes)
        };
        list.resize(PAGE, 0);
        if list[index] == 0 {
            list[index] = access.stamp.with_time(block).to_bits();
        }
        race
    }

    /// A hash of all that was written, whatever the order.
    pub fn digest(&self) -> u64 {
        let written = self.pages.iter().filter(|page| !page.writes.is_empty());
        written.fold(0, |sum: u64, page| {
            let mut hasher = DefaultHasher::new();
            (page.name, &page.values).hash(&mut hasher);
            page.writes.iter().for_each(|&write| (write != 0).hash(&mut hasher));
            sum.wrapping_add(hasher.finish())
        })
    }

    /// Hands over all that was written, as an array's number, an offset into it, and bytes.
    pub fn into_stores(self, mut store: impl FnMut(usize, u64, &[u8])) {
        let (granule, mut bytes) = (1 << self.granule_bits, Vec::new());
        for Page { name: (array, page), writes, values, .. } in self.pages {
            let mut index = 0;
            for run in writes.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
                if run[0] != 0 {
                    bytes.clear();
                    for value in &values[index..index + run.len()] {
                        // Adding all four bytes and taking some back is faster than adding a slice.
                        bytes.extend(value.to_le_bytes());
                        bytes.truncate(bytes.len() - (4 - granule));
                    }
                    let first = page * PAGE as u64 + index as u64;
                    store(array as usize, first * granule as u64, &bytes);
                }
                index += run.len();
            }
        }
    }

    #[inline]
    fn page(&mut self, name: PageName) -> &mut Page {
        let index = match self.latest {
            Some((latest, index)) if latest == name => index,
            _ => *self.indices.entry(name).or_insert_with(|| {
                self.pages.push(Page { name, ..Page::default() });
                self.pages.len() - 1
            }),
        };
        self.latest = Some((name, index));
        &mut self.pages[index]
    }
}
