//! Finds the host's reads of holes: bytes of managed or pinned memory that nobody has written.
//!
//! Pages with holes are protected, so that each touch is seen. That is too slow for a loop that fills
//! a long buffer, so they are opened after a while. Code that our nvcc compiled checks its own reads
//! from then on. Whatever else cannot be seen is left to a copy of the program, which finds
//! zeros in the holes: see `trials`.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use diagnostic::{Diagnostic, Verdict};
use rangemap::RangeSet;
use simulator::Buffer;

use super::{LONGEST_PADDING, Memory, Touch, Unwatched, addresses, common};
use crate::errors::Result;
use crate::host::{Host, pages_of};

pub(crate) const FILL_FIRST: &str =
    "CUDA does not clear new memory: fill it first, and check that the grid covers every element";

/// Each touch takes two calls, so this many take a second or a few.
const MOST_STEPS: u32 = 16 * 1024;
/// Those stores need no call, so they are cheaper.
const STEPS_TO_FILL_A_PAGE: u32 = 512;
/// A buffer up to this long is filled in a moment, even with its pages protected.
const SHORT_BUFFER: usize = 16 << 10;
/// A longer read is taken for that of an array.
const LONGEST_STRUCTURE: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Holes {
    protected: BTreeMap<Buffer, RangeSet<u64>>,
    /// The pages of each buffer that the host has stored to, and that have not been fetched since.
    stored_to: BTreeMap<Buffer, RangeSet<u64>>,
    steps: u32,
    /// The buffer whose pages are to be opened, once the program has been copied.
    to_open: Option<Buffer>,
    /// Whether the host has read a hole that only a copy of the program can judge.
    needs_a_copy: bool,
}

/// What a read has found.
enum Found {
    /// This byte is unwritten, and the host means to use it.
    Hole(usize),
    /// Unwritten bytes that it may never use, such as a structure's padding.
    Doubt,
}

impl Holes {
    pub fn pages(&self) -> impl Iterator<Item = Range<u64>> {
        self.protected.values().flat_map(RangeSet::iter).cloned()
    }

    fn protects(&self, buffer: Buffer, pages: &Range<u64>) -> bool {
        self.protected.get(&buffer).is_some_and(|it| it.overlaps(pages))
    }

    /// Says whether a page has holes. If so, the stores of a loop that fills it count as followed.
    pub fn let_fill(&mut self, address: u64, is_a_loop: bool) -> bool {
        let has_holes = self.protected.values().any(|pages| pages.contains(&address));
        if has_holes && is_a_loop {
            self.steps = self.steps.saturating_add(STEPS_TO_FILL_A_PAGE);
        }
        has_holes
    }

    pub fn forget(&mut self, buffer: Buffer) {
        self.protected.remove(&buffer);
        self.stored_to.remove(&buffer);
    }
}

impl Memory {
    /// Work has changed a part of a buffer, so its pages may have other holes now.
    pub(super) fn protect_holes(&mut self, buffer: Buffer, part: Range<usize>) {
        let pages = pages_of(addresses(buffer, &part));
        let with_holes = self.pages_with_holes(buffer, pages.clone());
        let protected = self.holes.protected.entry(buffer).or_default();
        protected.remove(pages);
        protected.extend(with_holes);
    }

    /// The host has changed a part of a buffer, so some pages may need no protection any more.
    pub(super) fn open_filled_pages(&mut self, buffer: Buffer, part: Range<usize>) {
        let protected = self.holes.protected.get(&buffer).into_iter();
        let touched = protected.flat_map(|it| common(it, pages_of(addresses(buffer, &part))));
        for pages in touched.collect::<Vec<_>>() {
            self.protect_holes(buffer, self.part_at(buffer, pages));
        }
    }

    fn pages_with_holes(&self, buffer: Buffer, pages: Range<u64>) -> RangeSet<u64> {
        let holes = self.unwritten_runs(buffer, self.part_at(buffer, pages)).into_iter();
        holes.map(|hole| pages_of(addresses(buffer, &hole))).collect()
    }

    /// Judges a touch that races with no work. It `may_be_a_piece` of something larger, as when
    /// machine code copies a structure, or `strlen` reads ahead.
    pub(super) fn look_for_holes(
        &mut self,
        host: &mut Host,
        (buffer, bytes): (Buffer, Range<usize>),
        touch: Touch,
        may_be_a_piece: bool,
    ) -> Result {
        let pages = pages_of(addresses(buffer, &bytes));
        let mut stored_to = self.holes.stored_to.remove(&buffer).unwrap_or_default();
        // A page that is being filled is fetched once the host has gone on to another.
        if touch != Touch::Reads && self.holes.protects(buffer, &pages) {
            stored_to.remove(pages.clone());
            self.holes.stored_to.entry(buffer).or_default().insert(pages.clone());
        }
        for pages in stored_to {
            self.fetch_from_host(host, buffer, self.part_at(buffer, pages))?;
        }
        let found = match touch {
            Touch::Reads => self.found_by_a_read(host, buffer, bytes, may_be_a_piece)?,
            Touch::Updates => self.found_by_a_read(host, buffer, bytes, false)?,
            _ => None,
        };
        match found {
            Some(Found::Hole(byte)) => {
                let name = self.name(buffer);
                let message =
                    format!("the host reads byte {byte} of `{name}`, which nothing has written");
                host.fault(Verdict::Uninitialized, message, FILL_FIRST);
                // The program goes on with the zeros that a card mostly gives.
                self.clear_holes(host, buffer)?;
            }
            Some(Found::Doubt) => {
                self.holes.needs_a_copy = true;
                self.leave_to_a_copy(buffer);
            }
            None => self.count_step(buffer, &pages, touch),
        }
        Ok(())
    }

    fn found_by_a_read(
        &mut self,
        host: &mut Host,
        buffer: Buffer,
        bytes: Range<usize>,
        may_be_a_piece: bool,
    ) -> Result<Option<Found>> {
        if self.unwritten_runs(buffer, bytes.clone()).is_empty() {
            return Ok(None);
        }
        let around = bytes.start.saturating_sub(LONGEST_STRUCTURE)
            ..self.contents.len(buffer).min(bytes.end + LONGEST_STRUCTURE);
        self.fetch_from_host(host, buffer, around.clone())?;
        let holes = self.unwritten_runs(buffer, bytes.clone());
        let Some(first) = holes.first() else { return Ok(None) };

        let whole = if may_be_a_piece { around } else { bytes.clone() };
        let is_partly_written = self.unwritten_runs(buffer, whole.clone()) != [whole];
        let may_be_structures = bytes.len() <= LONGEST_STRUCTURE
            || holes.len() > 1 && holes.iter().all(|hole| hole.len() <= LONGEST_PADDING);
        let is_in_doubt = is_partly_written && may_be_structures;
        Ok(Some(if is_in_doubt { Found::Doubt } else { Found::Hole(first.start) }))
    }

    /// Opens the pages that are slow to follow, for a program that checks its own accesses.
    pub(super) fn leave_to_the_checks(&mut self, buffer: Buffer, is_filling: bool) {
        let len = self.contents.len(buffer);
        if self.holes.steps >= MOST_STEPS / 2 {
            self.holes.forget(buffer);
        } else if is_filling && len > SHORT_BUFFER {
            // If a string has no end, the C library reads on into the last page.
            let last_page = pages_of(addresses(buffer, &(len - 1..len)));
            self.holes.protected.entry(buffer).or_default().remove(0..last_page.start);
        }
    }

    pub(super) fn count_step(&mut self, buffer: Buffer, pages: &Range<u64>, touch: Touch) {
        if !self.holes.protects(buffer, pages) {
            return;
        }
        // A processor that does not tell what a touch is cannot take single steps either.
        let steps = if touch == Touch::Unknown { MOST_STEPS } else { 1 };
        self.holes.steps = self.holes.steps.saturating_add(steps);
        if self.holes.steps >= MOST_STEPS {
            self.leave_to_a_copy(buffer);
        }
    }

    fn leave_to_a_copy(&mut self, buffer: Buffer) {
        self.holes.to_open = Some(buffer);
        self.open_holes.meet();
    }

    /// A program that could not be copied is followed to its end, however slow that is.
    pub(super) fn open_pages_with_holes(&mut self, host: &mut Host) -> Result {
        if self.open_holes == Unwatched::HasNoCopy && take(&mut self.holes.needs_a_copy) {
            let message = "the host copies a structure with unwritten bytes, and no copy of the \
                           program could be made to check that it never uses them";
            let help = "clear that memory with `memset` first";
            host.cannot_check(Diagnostic::fault(Verdict::Unsupported, message).with_help(help));
        }
        let has_a_copy = matches!(self.open_holes, Unwatched::AsItIs | Unwatched::Changed);
        let Some(buffer) = self.holes.to_open.take_if(|_| has_a_copy) else { return Ok(()) };
        if self.open_holes == Unwatched::Changed {
            self.clear_holes(host, buffer)?;
        }
        self.holes.forget(buffer);
        Ok(())
    }

    fn clear_holes(&mut self, host: &mut Host, buffer: Buffer) -> Result {
        let whole = 0..self.contents.len(buffer);
        self.fetch_from_host(host, buffer, whole.clone())?;
        for hole in self.unwritten_runs(buffer, whole.clone()) {
            self.contents.fill(buffer, hole, 0);
        }
        self.send_to_host(host, buffer, whole)
    }
}
