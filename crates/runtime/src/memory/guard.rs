//! Catches the host as it touches memory too early, or reads what nobody has written.
//!
//! Between two calls, the pages that hold such bytes are protected. Touching one is a segmentation
//! fault, which `shim/watch.c` brings here. A page holds other bytes too. If the touch was of one
//! of those, the page is opened for that one instruction.

use std::collections::HashMap;
use std::ops::Range;

use diagnostic::{Diagnostic, Verdict};
use rangemap::{RangeMap, RangeSet};
use simulator::{Access, Buffer};

use super::mirror::{UNWRITTEN, WAIT_FIRST, WORD};
use super::{Allocation, FREE_LATER, Kind, Memory, addresses, common};
use crate::errors::Result;
use crate::host::{Host, PAGE_BYTES, Protection, pages_of};

/// Each step takes two calls. After this many in one buffer, its pages are opened for longer.
const MOST_STEPS: u32 = 2048;
/// The part of a signal's context that holds the processor's general registers.
type Registers = [u64; 32];

/// What the host did to an address, by the numbers of `shim/watch.c`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Touch {
    /// Not every processor tells.
    Unknown = 0,
    Reads = 1,
    Writes = 2,
    /// It reads and writes in one instruction.
    Updates = 3,
    /// An atomic exchange. An atomic store is made so too, and ignores the old value.
    Swaps = 4,
}

/// What the program does after a segmentation fault, by the same file's numbers.
pub(crate) enum AfterFault {
    Crash = 0,
    GoOn = 1,
    TakeOneStep = 2,
}

#[derive(Clone, Default)]
pub(super) struct Guard {
    /// The pages that each thread may use until its next call.
    opened: HashMap<u64, RangeSet<u64>>,
    steps: HashMap<Buffer, u32>,
}

impl Memory {
    /// The thread has made another call, so it is done with the pages that were opened for it.
    pub fn close_pages(&mut self, thread: u64) {
        self.guard.opened.remove(&thread);
    }

    /// The pages of the allocation at an address that can be protected.
    fn guarded_pages(&self, host: &Host, address: u64) -> Range<u64> {
        // Only a program that was built from source can catch the fault.
        let allocation = self.live(address).ok().filter(|_| host.runtime_version.is_some());
        allocation.and_then(own_pages).unwrap_or_default()
    }

    pub(super) fn is_watched(&self, host: &Host, run: &Range<u64>) -> bool {
        let pages = self.guarded_pages(host, run.start);
        pages.contains(&run.start) && run.end <= pages.end
    }

    /// The addresses that some kinds of unfinished access keep the host from: those that a page
    /// can guard, and the others.
    pub(super) fn closed(
        &self,
        host: &Host,
        which: fn(Access) -> bool,
    ) -> (RangeSet<u64>, RangeSet<u64>) {
        let (mut guarded, mut unguarded) = (RangeSet::new(), RangeSet::new());
        for buffer in self.uses.buffers().filter(|&buffer| self.is_mirrored(buffer)) {
            let uses = self.uses.of(buffer).filter(|work| which(work.access));
            let runs = uses.flat_map(|work| work.closed.iter());
            let mut runs: RangeSet<_> = runs.map(|run| addresses(buffer, run)).collect();
            let pages = self.guarded_pages(host, buffer.address());
            if !pages.is_empty() {
                guarded.extend(common(&runs, pages.clone()));
                runs.remove(pages);
            }
            unguarded.extend(runs);
        }
        (guarded, unguarded)
    }

    /// Protects the pages that need it now.
    pub fn protect(&mut self, host: &mut Host) -> Result {
        if host.runtime_version.is_none() {
            return Ok(());
        }
        let (read, _) = self.closed(host, |access| access == Access::Read);
        let (written, _) = self.closed(host, |access| access != Access::Read);
        let awaited = self.awaited.iter().filter(|flag| self.is_watched(host, flag)).cloned();
        let mut wanted = RangeMap::new();
        wanted.extend(awaited.chain(read).map(|run| (pages_of(run), Protection::ReadOnly)));
        let hidden = self.unwritten_pages().chain(written.into_iter().map(pages_of));
        wanted.extend(hidden.map(|pages| (pages, Protection::NoAccess)));
        let opened = self.guard.opened.values().flat_map(RangeSet::iter);
        opened.for_each(|pages| wanted.remove(pages.clone()));
        host.program.protect_only(wanted)
    }

    /// Judges a touch of these addresses, and opens their pages. A system call has no instruction.
    pub fn host_touches(
        &mut self,
        host: &mut Host,
        touched: Range<u64>,
        touch: Touch,
        instruction: Option<u64>,
    ) -> Result {
        let pages = pages_of(touched.clone());
        self.guard.opened.entry(host.call.thread).or_default().insert(pages.clone());
        // On a page that stays open, nobody would see the host wait for a flag.
        if instruction.is_none() || touch == Touch::Unknown {
            self.see_flags(pages.clone());
            self.update_veil(host)?;
        }
        let Ok(&Allocation { buffer, len, .. }) = self.live(touched.start) else { return Ok(()) };
        let offset = |address: u64| (address - buffer.address()).min(len) as usize;
        let bytes = offset(touched.start)..offset(touched.end);
        let word = touched.start - (bytes.start % WORD) as u64;
        if touch != Touch::Reads {
            self.unwritten.note_store(buffer, pages);
        }

        if let Some(race) = self.race_with_work(host, buffer, bytes.clone(), touch) {
            let is_flag = self.veil.contains_key(&touched.start);
            let read = (touched.start, instruction.unwrap_or_default());
            if !is_flag || touch == Touch::Writes {
                host.blame(&host.origin.clone(), race);
                self.uses.let_host_in(buffer);
            } else if touch != Touch::Reads || self.is_polled(host, read, race) {
                self.see_flags(word..word + WORD as u64);
            }
            return Ok(());
        }
        // `strlen` and its like read ahead, past the part that the host has filled.
        let may_read_ahead = self.unwritten.host_has_filled(buffer)
            && instruction.is_none_or(|it| host.process.is_the_systems(it));
        if matches!(touch, Touch::Reads | Touch::Updates)
            && !may_read_ahead
            && self.was_unwritten(buffer, bytes.start)
            && host.program.read::<[u8; WORD]>(word)? == UNWRITTEN
        {
            let (byte, name) = (bytes.start, self.name(buffer));
            let message =
                format!("the host reads byte {byte} of `{name}`, which nothing has written");
            let help = "CUDA does not clear new memory: fill it first, and check that the grid \
                        covers every element";
            host.fault(Verdict::Uninitialized, message, help);
            self.clear_unwritten(host, buffer)?;
        }
        Ok(())
    }

    fn race_with_work(
        &self,
        host: &mut Host,
        buffer: Buffer,
        bytes: Range<usize>,
        touch: Touch,
    ) -> Option<Diagnostic> {
        let writes = !matches!(touch, Touch::Reads | Touch::Unknown);
        let mut uses = self.uses.in_the_way(buffer, bytes);
        let (work, byte) = uses.find(|(work, _)| writes || work.access != Access::Read)?;
        let verb = if writes { "writes" } else { ["uses", "reads"][touch as usize] };
        let doing = if work.access == Access::Read { "reading" } else { "writing" };
        let (name, work) = (self.name(buffer), host.describe(&work.by));
        let message =
            format!("the host {verb} byte {byte} of `{name}` while {work} may still be {doing} it");
        Some(Diagnostic::fault(Verdict::Race, message).with_help(WAIT_FIRST))
    }

    /// Explains a segmentation fault.
    pub fn host_fault(
        &mut self,
        host: &mut Host,
        address: u64,
        touch: Touch,
        (instruction, registers): (u64, u64),
    ) -> Result<AfterFault> {
        let nearest = self.mapped().rfind(|it| it.start() <= address);
        let owner = nearest.and_then(|it| Some((it.buffer, own_pages(it)?)));
        let Some((buffer, all_pages)) = owner.filter(|(_, pages)| pages.contains(&address)) else {
            return self.explain_crash(host, address, registers).map(|()| AfterFault::Crash);
        };
        let may_read = host.program.protected.get(&address) == Some(&Protection::ReadOnly);
        let touch = if may_read && touch == Touch::Unknown { Touch::Writes } else { touch };
        self.host_touches(host, address..address + 1, touch, Some(instruction))?;

        let page = pages_of(address..address + 1);
        let has_flags = self.veil.overlaps(&page) || self.awaited.overlaps(&page);
        if self.unwritten.follow(buffer, page, all_pages) || has_flags {
            return Ok(AfterFault::TakeOneStep);
        }
        let steps = self.guard.steps.entry(buffer).or_default();
        *steps = steps.saturating_add(1);
        Ok(if *steps <= MOST_STEPS { AfterFault::TakeOneStep } else { AfterFault::GoOn })
    }

    fn explain_crash(&self, host: &mut Host, address: u64, registers: u64) -> Result {
        // For an address as high as the device's, x86 reports 0. It is in a register, though.
        let suspects = match address {
            0 => host.program.read::<Registers>(registers)?.to_vec(),
            _ => vec![address],
        };
        let mut allocations = suspects.into_iter().filter_map(|address| self.near(address));
        let (what, help) = match allocations.find(|it| !it.kind.is_mapped() || address != 0) {
            Some(allocation) if !allocation.kind.is_mapped() => (
                format!("`{}`, which is device memory", self.name(allocation.buffer)),
                "only kernels can use it: copy it with `cudaMemcpy`, or allocate it with \
                 `cudaMallocManaged`",
            ),
            Some(allocation) if self.is_freed(allocation) => {
                (self.name_of_freed(host, allocation), FREE_LATER)
            }
            _ => (
                "memory that it does not have".into(),
                "check the pointers and indices on this line",
            ),
        };
        host.fault(Verdict::OutOfBounds, format!("the host uses {what}"), help);
        Ok(())
    }
}

/// The host's pages that hold this allocation and nothing else.
fn own_pages(allocation: &Allocation) -> Option<Range<u64>> {
    let (start, end) = (allocation.start(), allocation.start() + allocation.len);
    match allocation.kind {
        Kind::Registered => Some(start.next_multiple_of(PAGE_BYTES)..end - end % PAGE_BYTES),
        kind => kind.is_mapped().then(|| pages_of(start..end)),
    }
}
