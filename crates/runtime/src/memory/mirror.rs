//! Memory that both sides can use. Its true bytes are in the program, and the simulator has a copy.
//!
//! Work fetches what it needs before it runs, and sends back what it wrote. Whatever differs from
//! the copy is what the host has written since. For bytes that were unwritten, see `marks`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use diagnostic::{Diagnostic, Verdict};
use simulator::{Buffer, Outcome};

use super::marks::{UNWRITTEN, WORD};
use super::{Allocation, Memory};
use crate::errors::Result;
use crate::host::{Host, PAGE_BYTES, words};
use crate::order::{Lanes, Use};

/// Long runs go in pieces, so that they need little memory on the way.
pub(crate) const PIECE_BYTES: usize = 4 << 20;

pub(crate) const WAIT_FIRST: &str = "launches, fills and asynchronous copies return at once: wait \
    for the stream first, or call `cudaDeviceSynchronize()`";

impl Memory {
    pub fn is_mirrored(&self, buffer: Buffer) -> bool {
        let allocation = self.allocations.get(&buffer.address());
        allocation.is_some_and(|it| it.kind.is_mapped()) && !self.contents.is_freed(buffer)
    }

    /// The parts of such buffers that lie at these addresses.
    pub fn parts_of(&self, run: Range<u64>) -> Vec<(Buffer, Range<usize>)> {
        let below = self.allocations.range(..run.end).rev().map(|(_, it)| it);
        let inside = below.take_while(|it| it.start() + it.len > run.start);
        let part = |it: &Allocation| (it.buffer, self.part_at(it.buffer, run.clone()));
        inside.filter(|it| self.is_mirrored(it.buffer)).map(part).collect()
    }

    /// The uses that pass `which` no longer keep the host from these addresses.
    pub(super) fn open(&mut self, run: Range<u64>, which: impl Fn(&Use) -> bool) {
        for (buffer, bytes) in self.parts_of(run) {
            self.uses.open(buffer, bytes, &which);
        }
    }

    /// What the program holds in this part of a buffer, unless the host has written it.
    pub fn as_sent(&self, buffer: Buffer, part: Range<usize>) -> Cow<'_, [u8]> {
        let mut bytes = Cow::Borrowed(&self.contents.bytes(buffer)[part.clone()]);
        for run in self.unwritten_runs(buffer, part.clone()) {
            let holes = &mut bytes.to_mut()[run.start - part.start..run.end - part.start];
            let pattern = UNWRITTEN.repeat(holes.len() / WORD + 2);
            holes.copy_from_slice(&pattern[run.start % WORD..][..holes.len()]);
        }
        bytes
    }

    pub fn unwritten_runs(&self, buffer: Buffer, part: Range<usize>) -> Vec<Range<usize>> {
        let runs = self.contents.runs(buffer, part).into_iter();
        runs.filter(|(_, is_written)| !is_written).map(|(run, _)| run).collect()
    }

    /// Gives the host a part of a buffer, if it is one that the host can use.
    pub fn send_to_host(&mut self, host: &mut Host, buffer: Buffer, part: Range<usize>) -> Result {
        if self.is_mirrored(buffer) && !part.is_empty() {
            for piece in pieces(part.clone()) {
                let address = buffer.address() + piece.start as u64;
                let mut bytes = self.as_sent(buffer, piece.clone());
                for (run, shown) in self.veiled(address, bytes.len()) {
                    bytes.to_mut()[run].fill(shown);
                }
                host.program.write(address, &*bytes)?;
                self.send_marks(host, buffer, piece)?;
            }
            self.protect_holes(buffer, part);
        }
        Ok(())
    }

    /// Takes in what the host has written to a part of a buffer.
    pub fn fetch_from_host(
        &mut self,
        host: &mut Host,
        buffer: Buffer,
        part: Range<usize>,
    ) -> Result {
        if !self.is_mirrored(buffer) {
            return Ok(());
        }
        let end = part.end.next_multiple_of(WORD).min(self.contents.len(buffer));
        for piece in pieces(part.start - part.start % WORD..end) {
            let address = buffer.address() + piece.start as u64;
            let mut now = host.program.read_bytes(address, piece.len())?;
            let before = self.as_sent(buffer, piece.clone());
            for (run, shown) in self.veiled(address, now.len()) {
                let pairs = now[run.clone()].iter_mut().zip(&before[run]);
                pairs.filter(|(now, _)| **now == shown).for_each(|(now, before)| *now = *before);
            }
            let changes = self.written_by_host(host, (buffer, piece.clone()), &before, &now)?;
            let too_early = self.first_early_change(buffer, piece.start, &before, &now, &changes);
            if let Some((origin, diagnostic)) = too_early {
                host.blame(&origin, diagnostic);
                self.uses.let_host_in(buffer);
            }
            let has_changed = !changes.is_empty();
            for run in changes {
                let pointers =
                    run.start - run.start % 8..run.end.next_multiple_of(8).min(now.len());
                self.look_for_pointers(&now[pointers]);
                self.contents.write(buffer, piece.start + run.start, &now[run]);
            }
            if has_changed {
                self.allocation(buffer).may_hold_structures = true;
                self.open_filled_pages(buffer, piece);
            }
        }
        Ok(())
    }

    /// Protected pages show most such changes as they happen. This finds the rest.
    fn first_early_change(
        &self,
        buffer: Buffer,
        start: usize,
        before: &[u8],
        now: &[u8],
        changes: &[Range<usize>],
    ) -> Option<(crate::host::Origin, Diagnostic)> {
        let (work, byte) = changes.iter().find_map(|run| {
            let run = start + run.start..start + run.end;
            self.uses.in_the_way(buffer, run.clone()).find_map(|(work, first)| {
                let is_changed = |&byte: &usize| before[byte - start] != now[byte - start];
                let mut changed = (first..run.end).filter(is_changed);
                Some((work, changed.find(|byte| work.closed.contains(byte))?))
            })
        })?;
        let message = format!(
            "`{}` {} byte {byte} of `{}`, and the host changes it without waiting for that",
            work.by.name,
            work.verb,
            self.name(buffer)
        );
        Some((work.by.clone(), Diagnostic::fault(Verdict::Race, message).with_help(WAIT_FIRST)))
    }

    /// The host has waited for some work, so it may now use what that work used.
    pub fn end_uses(&mut self, host: &mut Host, order: &Lanes) -> Result {
        let mirrored: Vec<_> = self.uses.buffers().filter(|&it| self.is_mirrored(it)).collect();
        for buffer in mirrored {
            let ended = self.uses.of(buffer).filter(|it| order.was_waited_for(it.ticket));
            let runs = ended.flat_map(|it| it.closed.iter());
            let hull = runs.cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            self.fetch_from_host(host, buffer, hull.unwrap_or_default())?;
        }
        self.uses.drop_those_waited_for(order);
        self.drop_signals_waited_for(order);
        self.update_veil(host)
    }

    /// Notices the address of pinned memory among bytes that go to the device.
    pub fn look_for_pointers(&mut self, bytes: &[u8]) {
        let hidden = || self.mapped().filter(|it| !it.kernels_know_it);
        let (Some(first), Some(last)) = (hidden().next(), hidden().next_back()) else { return };
        let addresses = first.start() - PAGE_BYTES..last.start() + last.len + PAGE_BYTES;
        for address in words(bytes).filter(|word| addresses.contains(word)) {
            if let Some((buffer, _)) = self.contents.find(address)
                && let Some(allocation) = self.allocations.get_mut(&buffer.address())
            {
                allocation.kernels_know_it = true;
            }
        }
    }

    /// Fetches all that a kernel could reach, and says whether there is any.
    pub fn fetch_for_launch(&mut self, host: &mut Host) -> Result<bool> {
        let mut fetched = BTreeSet::new();
        loop {
            let is_new = |it: &&Allocation| it.kernels_know_it && !fetched.contains(&it.buffer);
            let new: Vec<_> = self.mapped().filter(is_new).map(|it| it.buffer).collect();
            if new.is_empty() {
                return Ok(!fetched.is_empty());
            }
            for buffer in new {
                self.fetch_from_host(host, buffer, 0..self.contents.len(buffer))?;
                fetched.insert(buffer);
            }
        }
    }

    /// Stops the program if a kernel found pinned memory that was not fetched.
    pub fn check_all_was_fetched(&self, host: &mut Host, outcome: &Outcome) -> Result {
        let is_used = |it: &Buffer| outcome.read.contains(it) || outcome.written.contains(it);
        let Some(hidden) = self.mapped().find(|it| !it.kernels_know_it && is_used(&it.buffer))
        else {
            return Ok(());
        };
        let name = self.name(hidden.buffer);
        let what = format!("reaching the pinned memory `{name}` through a disguised pointer");
        Err(host.unsupported(&what))
    }
}

fn pieces(part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = part.end;
    part.step_by(PIECE_BYTES).map(move |start| start..end.min(start + PIECE_BYTES))
}
