//! Which pages are protected because they hold bytes that nobody has written.
//!
//! The host fills such memory with plain stores, and to follow each of them would take too long. So
//! only the first and the last page are followed store by store, since a wrong bound shows there.
//! The pages between are opened as the host comes to them, and looked at again at its next call.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use rangemap::RangeSet;
use simulator::Buffer;

use super::mirror::WORD;
use super::{LONGEST_PADDING, Memory, addresses};
use crate::errors::Result;
use crate::host::{Host, PAGE_BYTES, pages_of};

/// A page is followed for as long as it takes to fill it with floats and to read them back.
const MOST_STEPS_IN_A_PAGE: u32 = 2048;
/// This bounds the time that it takes in a program with many buffers.
const MOST_STEPS_IN_ALL: u32 = 16 * 1024;

#[derive(Clone, Default)]
pub(super) struct UnwrittenPages {
    protected: BTreeMap<Buffer, RangeSet<u64>>,
    /// The buffers for which that must be worked out again.
    changed: BTreeSet<Buffer>,
    /// For each buffer that the host has ever stored to, the pages since its last call.
    filled: BTreeMap<Buffer, RangeSet<u64>>,
    steps_in_page: HashMap<u64, u32>,
    steps_in_all: u32,
}

impl UnwrittenPages {
    pub fn was_sent(&mut self, buffer: Buffer) {
        self.changed.insert(buffer);
    }

    pub fn forget(&mut self, buffer: Buffer) {
        self.protected.remove(&buffer);
        self.changed.remove(&buffer);
        self.filled.remove(&buffer);
    }

    pub fn host_has_filled(&self, buffer: Buffer) -> bool {
        self.filled.contains_key(&buffer)
    }

    pub fn note_store(&mut self, buffer: Buffer, pages: Range<u64>) {
        if self.protected.get(&buffer).is_some_and(|it| it.overlaps(&pages)) {
            self.filled.entry(buffer).or_default().insert(pages);
        }
    }

    /// Says whether the host is filling this page. If so, that may be the last touch to be seen.
    pub fn follow(&mut self, buffer: Buffer, page: Range<u64>, all: Range<u64>) -> bool {
        let has_page = |pages: &&mut RangeSet<u64>| pages.contains(&page.start);
        let protected = self.protected.get_mut(&buffer).filter(has_page);
        let Some((protected, filled)) =
            protected.zip(self.filled.get_mut(&buffer).filter(has_page))
        else {
            return false;
        };
        let inner = all.start + PAGE_BYTES..all.end - PAGE_BYTES;
        if inner.contains(&page.start) {
            // Each time it opens as much again, so a long buffer costs few faults.
            let reach: u64 = filled.iter().map(|pages| pages.end - pages.start).sum();
            let start = page.start.saturating_sub(reach).max(inner.start);
            let opened = start..inner.end.min(page.start + reach);
            protected.remove(opened.clone());
            filled.insert(opened);
            return true;
        }
        let steps = self.steps_in_page.entry(page.start).or_default();
        (*steps, self.steps_in_all) = (*steps + 1, self.steps_in_all.saturating_add(1));
        if *steps >= MOST_STEPS_IN_A_PAGE || self.steps_in_all >= MOST_STEPS_IN_ALL {
            protected.remove(page);
        }
        true
    }
}

impl Memory {
    /// Takes in what the host has filled since its last call, so that the rest is watched again.
    pub fn look_at_filled_pages(&mut self, host: &mut Host) -> Result {
        let filled = self.unwritten.filled.values_mut().flat_map(std::mem::take);
        for pages in filled.collect::<Vec<_>>() {
            for (buffer, bytes) in self.parts_of(pages) {
                self.fetch_from_host(host, buffer, bytes)?;
                self.unwritten.changed.insert(buffer);
            }
        }
        Ok(())
    }

    pub(super) fn unwritten_pages(&mut self) -> impl Iterator<Item = Range<u64>> {
        for buffer in std::mem::take(&mut self.unwritten.changed) {
            let holes = self.holes(buffer, 0..self.contents.len(buffer)).into_iter();
            let pages = holes.map(|hole| pages_of(addresses(buffer, &hole))).collect();
            self.unwritten.protected.insert(buffer, pages);
        }
        self.unwritten.protected.values().flat_map(RangeSet::iter).cloned()
    }

    /// The unwritten parts of a buffer that the host has no reason to read.
    fn holes(&mut self, buffer: Buffer, part: Range<usize>) -> Vec<Range<usize>> {
        let may_be_padding = self.allocation(buffer).may_hold_structures;
        let shortest = if may_be_padding { LONGEST_PADDING + 1 } else { WORD };
        let mut holes = self.unwritten_runs(buffer, part);
        holes.retain(|hole| hole.len() >= shortest);
        holes
    }

    /// Whether the word around a byte was unwritten when the simulator last saw it.
    pub(super) fn was_unwritten(&mut self, buffer: Buffer, byte: usize) -> bool {
        let (word, len) = (byte - byte % WORD, self.contents.len(buffer));
        let around = word.saturating_sub(2 * WORD)..len.min(word + 2 * WORD);
        let has_the_word = |hole: &Range<usize>| hole.start <= word && word + WORD <= hole.end;
        self.holes(buffer, around).iter().any(has_the_word)
    }

    /// Once the fault is told, the program goes on with the zeros that a card mostly gives.
    pub(super) fn clear_unwritten(&mut self, host: &mut Host, buffer: Buffer) -> Result {
        let whole = 0..self.contents.len(buffer);
        self.fetch_from_host(host, buffer, whole.clone())?;
        for hole in self.unwritten_runs(buffer, whole.clone()) {
            self.contents.fill(buffer, hole, 0);
        }
        self.send_to_host(host, buffer, whole)
    }
}
