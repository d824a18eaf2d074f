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

use super::instructions::{Instructions, Step};
use super::marks::WORD;
use super::mirror::WAIT_FIRST;
use super::{Allocation, FREE_LATER, Kind, Memory, addresses, common};
use crate::errors::Result;
use crate::host::{Host, PAGE_BYTES, Protection, pages_of};

/// The part of a signal's context that holds the processor's general registers.
type Registers = [u64; 32];

/// What the host did to an address, by the numbers of `shim/connection.h`.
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

/// What the program does after a segmentation fault, by the numbers of `shim/watch.c`.
enum AfterFault {
    Crash = 0,
    TakeOneStep = 1,
    /// The same, and it need not tell of more stores to this page.
    GoOnFilling = 2,
}

#[derive(Clone, Default)]
pub(super) struct Guard {
    /// The pages that each thread may use until its next call.
    opened: HashMap<u64, RangeSet<u64>>,
    instructions: Instructions,
}

impl Memory {
    /// The thread has made another call, so it is done with the pages that were opened for it.
    pub fn close_pages(&mut self, thread: u64) {
        self.guard.opened.remove(&thread);
    }

    /// The pages of the allocation at an address that can be protected.
    fn guarded_pages(&self, address: u64) -> Range<u64> {
        self.live(address).ok().and_then(own_pages).unwrap_or_default()
    }

    pub(super) fn is_guarded(&self, run: &Range<u64>) -> bool {
        let pages = self.guarded_pages(run.start);
        pages.contains(&run.start) && run.end <= pages.end
    }

    /// The addresses that some kinds of unfinished access keep the host from: those that a page
    /// can guard, and the others.
    pub(super) fn closed(&self, which: fn(Access) -> bool) -> (RangeSet<u64>, RangeSet<u64>) {
        let (mut guarded, mut unguarded) = (RangeSet::new(), RangeSet::new());
        for buffer in self.uses.buffers().filter(|&buffer| self.is_mirrored(buffer)) {
            let uses = self.uses.of(buffer).filter(|work| which(work.access));
            let runs = uses.flat_map(|work| work.closed.iter());
            let mut runs: RangeSet<_> = runs.map(|run| addresses(buffer, run)).collect();
            let pages = self.guarded_pages(buffer.address());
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
        self.open_pages_with_holes(host)?;
        let (read, _) = self.closed(|access| access == Access::Read);
        let (written, _) = self.closed(|access| access != Access::Read);
        let awaited = self.awaited.iter().filter(|flag| self.is_guarded(flag)).cloned();
        let mut wanted = RangeMap::new();
        wanted.extend(awaited.chain(read).map(|run| (pages_of(run), Protection::ReadOnly)));
        let hidden = self.holes.pages().chain(written.into_iter().map(pages_of));
        wanted.extend(hidden.map(|pages| (pages, Protection::NoAccess)));
        let opened = self.guard.opened.values().flat_map(RangeSet::iter);
        opened.for_each(|pages| wanted.remove(pages.clone()));
        host.program.flags = self.span_of_unguarded_flags();
        host.program.protect_only(wanted)
    }

    /// Judges a touch of these addresses, and opens their pages. One that the stand-in announces
    /// has no step.
    pub fn host_touches(
        &mut self,
        host: &mut Host,
        touched: Range<u64>,
        touch: Touch,
        step: Option<Step>,
    ) -> Result {
        let instruction = step.map(|it| it.instruction);
        let may_read_ahead =
            instruction.is_some_and(|it| it != 0 && host.process.is_the_systems(it));
        let pages = pages_of(touched.clone());
        self.guard.opened.entry(host.call.thread).or_default().insert(pages.clone());
        // On a page that stays open, nobody would see the host wait for a flag.
        if touch == Touch::Unknown {
            self.see_flags(pages.clone());
            self.update_veil(host)?;
        }
        let allocation = self.live(touched.start).ok().filter(|it| it.kind.is_mapped());
        let Some(&Allocation { buffer, .. }) = allocation else { return Ok(()) };
        let bytes = self.part_at(buffer, touched.clone());
        let word = touched.start - (bytes.start % WORD) as u64;

        // An instruction that faults at the start of a page may have begun on the page before, and
        // the system's functions may read more than they use.
        let may_end_sooner = may_read_ahead || step.is_some() && touched.start == pages.start;
        let sure = if may_end_sooner { touched.start..touched.start + 1 } else { touched.clone() };
        if let Some(race) = self.race_with_work(host, buffer, self.part_at(buffer, sure), touch) {
            let is_flag = self.veil.contains_key(&touched.start);
            let read =
                (touched.start, instruction.into_iter().chain(host.origin.callers()).collect());
            if !is_flag || touch == Touch::Writes {
                host.blame(&host.origin.clone(), race);
                self.uses.let_host_in(buffer);
            } else if touch != Touch::Reads || self.is_polled(host, read, race) {
                self.see_flags(word..word + WORD as u64);
            }
            return Ok(());
        }
        if touch == Touch::Unknown && self.closed(|_| true).0.overlaps(&pages) {
            let message = "the host uses a page of which unfinished work uses another part, and \
                           only on x86 can it be followed there";
            let help = "give the two parts allocations of their own";
            host.cannot_check(Diagnostic::fault(Verdict::Unsupported, message).with_help(help));
        }
        let is_filling = touch == Touch::Writes || touch != Touch::Reads && step.is_some();
        if host.process.sees_every_access() {
            self.leave_to_the_checks(buffer, is_filling);
        }
        // The stand-in looks for the pattern just before the program reads it.
        if instruction.is_some_and(|it| host.process.is_the_stand_ins(it)) {
            self.count_step(buffer, &pages, touch);
            return Ok(());
        }
        let may_be_a_piece = may_read_ahead || step.is_some_and(|it| !it.walks_an_array);
        self.look_for_holes(host, (buffer, bytes), touch, may_be_a_piece)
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

    /// Explains a segmentation fault. The answer's lower half is what the program does next, and
    /// its upper half the bytes that the instruction stores.
    pub fn host_fault(
        &mut self,
        host: &mut Host,
        address: u64,
        touch: Touch,
        (instruction, registers): (u64, u64),
    ) -> Result<u64> {
        let nearest = self.mapped().rfind(|it| it.start() <= address);
        if !nearest.and_then(own_pages).is_some_and(|pages| pages.contains(&address)) {
            return self.explain_crash(host, address, registers).map(|()| AfterFault::Crash as u64);
        }
        let may_read = host.program.protected.get(&address) == Some(&Protection::ReadOnly);
        let touch = if may_read && touch == Touch::Unknown { Touch::Writes } else { touch };
        let (step, touched) = self.guard.instructions.step(host, instruction, address);
        self.host_touches(host, touched, touch, Some(step))?;

        let page = pages_of(address..address + 1);
        let (closed, _) = self.closed(|_| true);
        let has_only_holes = !closed.overlaps(&page) && !self.awaited.overlaps(&page);
        let is_filling = touch == Touch::Writes
            && has_only_holes
            && self.holes.let_fill(address, step.is_repeated);
        let next = if is_filling { AfterFault::GoOnFilling } else { AfterFault::TakeOneStep };
        let stored_bytes = if touch == Touch::Reads { 0 } else { step.sure_bytes };
        Ok(u64::from(stored_bytes) << 32 | next as u64)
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
