//! Catches the host as it touches memory too early, or reads what nobody has written.
//!
//! Between two calls, the pages that hold such bytes are protected. Touching one is a segmentation
//! fault, which `shim/watch.c` brings here. A page holds other bytes too. If the touch was of one
//! of those, the page is opened for that one instruction.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use diagnostic::Verdict;
use rangemap::{RangeMap, RangeSet};
use simulator::{Access, Buffer};

use super::mirror::{UNWRITTEN, WAIT_FIRST, WORD};
use super::{Allocation, FREE_LATER, Kind, LONGEST_PADDING, Memory};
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
}

/// What the program does after a segmentation fault, by the same file's numbers.
pub(crate) enum AfterFault {
    Crash = 0,
    GoOn = 1,
    TakeOneStep = 2,
}

#[derive(Clone, Default)]
pub(super) struct Guard {
    /// The pages with unwritten bytes. A buffer is left out once the host has begun to fill it.
    unwritten: BTreeMap<Buffer, RangeSet<u64>>,
    /// The buffers for which that must be worked out again.
    changed: BTreeSet<Buffer>,
    /// The pages that each thread may use until its next call.
    opened: HashMap<u64, RangeSet<u64>>,
    steps: HashMap<Buffer, u32>,
}

impl Guard {
    pub fn was_sent(&mut self, buffer: Buffer) {
        self.changed.insert(buffer);
    }

    pub fn forget(&mut self, buffer: Buffer) {
        self.unwritten.remove(&buffer);
        self.changed.remove(&buffer);
    }
}

impl Memory {
    /// The thread has made another call, so it is done with the pages that were opened for it.
    pub fn close_pages(&mut self, thread: u64) {
        self.guard.opened.remove(&thread);
    }

    /// Protects the pages that need it now.
    pub fn protect(&mut self, host: &mut Host) -> Result {
        // Only a program that was built from source can catch the fault.
        if host.runtime_version.is_none() {
            return Ok(());
        }
        for buffer in std::mem::take(&mut self.guard.changed) {
            let holes = self.holes(buffer, 0..self.contents.len(buffer)).into_iter();
            let pages: RangeSet<_> = holes.map(|hole| pages_of(addresses(buffer, &hole))).collect();
            self.guard.forget(buffer);
            self.guard.unwritten.extend((!pages.is_empty()).then_some((buffer, pages)));
        }

        let (mut read, mut written) = (RangeSet::new(), RangeSet::new());
        written.extend(self.guard.unwritten.values().flat_map(RangeSet::iter).cloned());
        for buffer in self.uses.buffers() {
            let Some(own) = self.live(buffer.address()).ok().and_then(own_pages) else { continue };
            for work in self.uses.of(buffer).filter(|work| work.keeps_host_out) {
                let pages = work.bytes.sure.iter().map(|run| pages_of(addresses(buffer, run)));
                let pages = pages.map(|it| it.start.max(own.start)..it.end.min(own.end));
                let list = if work.access == Access::Read { &mut read } else { &mut written };
                list.extend(pages.filter(|pages| !pages.is_empty()));
            }
        }
        let mut wanted = RangeMap::new();
        wanted.extend(read.into_iter().map(|pages| (pages, Protection::ReadOnly)));
        wanted.extend(written.into_iter().map(|pages| (pages, Protection::NoAccess)));
        let opened = self.guard.opened.values().flat_map(RangeSet::iter);
        opened.for_each(|pages| wanted.remove(pages.clone()));
        host.program.protect_only(wanted)
    }

    /// The unwritten parts of a buffer that the host has no reason to read.
    fn holes(&mut self, buffer: Buffer, part: Range<usize>) -> Vec<Range<usize>> {
        let may_be_padding = self.allocation(buffer).may_hold_structures;
        let shortest = if may_be_padding { LONGEST_PADDING + 1 } else { WORD };
        let mut holes = self.unwritten_runs(buffer, part);
        holes.retain(|hole| hole.len() >= shortest);
        holes
    }

    /// Judges a touch of these addresses by the host, and opens their pages.
    pub fn host_touches(&mut self, host: &mut Host, touched: Range<u64>, touch: Touch) -> Result {
        self.guard.opened.entry(host.call.thread).or_default().insert(pages_of(touched.clone()));
        let Ok(&Allocation { buffer, len, .. }) = self.live(touched.start) else { return Ok(()) };
        let offset = |address: u64| (address - buffer.address()).min(len) as usize;
        let bytes = offset(touched.start)..offset(touched.end);

        let name = self.name(buffer).to_owned();
        let clash = (self.uses.in_the_way(buffer, bytes.clone()))
            .find(|(work, _)| touch == Touch::Writes || work.access != Access::Read)
            .map(|(work, byte)| (work.by.clone(), work.access, byte));
        if let Some((work, access, byte)) = clash {
            let verb = ["uses", "reads", "writes"][touch as usize];
            let doing = if access == Access::Read { "reading" } else { "writing" };
            let work = host.describe(&work);
            let message = format!(
                "the host {verb} byte {byte} of `{name}` while {work} may still be {doing} it"
            );
            host.fault(Verdict::Race, message, WAIT_FIRST);
            self.uses.let_host_in(buffer);
        } else if self.was_unwritten(buffer, bytes.start) {
            let word = touched.start - (bytes.start % WORD) as u64;
            if touch != Touch::Reads || host.program.read::<[u8; WORD]>(word)? != UNWRITTEN {
                self.guard.forget(buffer);
                return Ok(());
            }
            let byte = bytes.start;
            let message =
                format!("the host reads byte {byte} of `{name}`, which nothing has written");
            let help = "CUDA does not clear new memory: fill it first, and check that the grid \
                        covers every element";
            host.fault(Verdict::Uninitialized, message, help);
            self.clear_unwritten(host, buffer)?;
        }
        Ok(())
    }

    /// Whether the word around a byte was unwritten when the simulator last saw it.
    fn was_unwritten(&mut self, buffer: Buffer, byte: usize) -> bool {
        let (word, len) = (byte - byte % WORD, self.contents.len(buffer));
        let around = word.saturating_sub(2 * WORD)..len.min(word + 2 * WORD);
        let has_the_word = |hole: &Range<usize>| hole.start <= word && word + WORD <= hole.end;
        self.guard.unwritten.contains_key(&buffer)
            && self.holes(buffer, around).iter().any(has_the_word)
    }

    /// Once the fault is told, the program goes on with the zeros that a card mostly gives.
    fn clear_unwritten(&mut self, host: &mut Host, buffer: Buffer) -> Result {
        let whole = 0..self.contents.len(buffer);
        self.fetch_from_host(host, buffer, whole.clone())?;
        for hole in self.unwritten_runs(buffer, whole.clone()) {
            self.contents.fill(buffer, hole, 0);
        }
        self.send_to_host(host, buffer, whole)
    }

    /// Explains a segmentation fault.
    pub fn host_fault(
        &mut self,
        host: &mut Host,
        address: u64,
        touch: Touch,
        registers: u64,
    ) -> Result<AfterFault> {
        let protection = host.program.protected.get(&address).copied();
        let nearest = self.mapped().rfind(|it| it.start() <= address);
        let owner = nearest.filter(|it| own_pages(it).is_some_and(|own| own.contains(&address)));
        let Some(buffer) = owner.map(|allocation| allocation.buffer) else {
            return self.explain_crash(host, address, registers).map(|()| AfterFault::Crash);
        };
        let touch = if protection == Some(Protection::ReadOnly) { Touch::Writes } else { touch };
        self.host_touches(host, address..address + 1, touch)?;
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

fn addresses(buffer: Buffer, bytes: &Range<usize>) -> Range<u64> {
    buffer.address() + bytes.start as u64..buffer.address() + bytes.end as u64
}

/// The host's pages that hold this allocation and nothing else.
fn own_pages(allocation: &Allocation) -> Option<Range<u64>> {
    let (start, end) = (allocation.start(), allocation.start() + allocation.len);
    match allocation.kind {
        Kind::Registered => Some(start.next_multiple_of(PAGE_BYTES)..end - end % PAGE_BYTES),
        kind => kind.is_mapped().then(|| pages_of(start..end)),
    }
}
