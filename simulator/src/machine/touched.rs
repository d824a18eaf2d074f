//! Exactly which bytes of global memory each kind of access has reached.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Access;

/// A page has one bit for each byte, in this many words.
const WORDS: usize = 16;
const BITS: u64 = u64::BITS as u64;
const PAGE: u64 = WORDS as u64 * BITS;

/// By the array's number, the kind of access and the page's number.
#[derive(Default)]
pub(super) struct Touched(FxHashMap<(usize, Access, u64), [u64; WORDS]>);

impl Touched {
    /// Notes `bytes` at each of `offsets`.
    pub fn note(
        &mut self,
        array: usize,
        access: Access,
        offsets: impl Iterator<Item = u64>,
        bytes: usize,
    ) {
        let mut offsets = offsets.peekable();
        while let Some(&first) = offsets.peek() {
            let page = self.0.entry((array, access, first / PAGE)).or_default();
            // An access is aligned to its size, so it lies within one word.
            while let Some(offset) = offsets.next_if(|offset| offset / PAGE == first / PAGE) {
                page[(offset % PAGE / BITS) as usize] |= ((1 << bytes) - 1) << (offset % BITS);
            }
        }
    }

    pub fn add(&mut self, other: Self) {
        for (name, words) in other.0 {
            let page = self.0.entry(name).or_default();
            page.iter_mut().zip(words).for_each(|(own, other)| *own |= other);
        }
    }

    /// Each longest run of bytes, in order.
    pub fn into_runs(self) -> Vec<(usize, Access, Range<u64>)> {
        let mut pages: Vec<_> = self.0.into_iter().collect();
        pages.sort_unstable_by_key(|(name, _)| *name);
        let mut runs: Vec<(usize, Access, Range<u64>)> = Vec::new();
        for ((array, access, page), words) in pages {
            for (mut start, mut word) in (page * PAGE..).step_by(BITS as usize).zip(words) {
                while word != 0 {
                    let gap = word.trailing_zeros();
                    let len = (word >> gap).trailing_ones();
                    let bytes = start + u64::from(gap)..start + u64::from(gap + len);
                    (start, word) = (bytes.end, word.unbounded_shr(gap + len));
                    match runs.last_mut() {
                        Some(run) if (run.0, run.1, run.2.end) == (array, access, bytes.start) => {
                            run.2.end = bytes.end;
                        }
                        _ => runs.push((array, access, bytes)),
                    }
                }
            }
        }
        runs
    }
}
