//! What one block did: its requests, its faults and its work.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::block::Block;
use super::coverage::Coverage;
use super::touched::Touched;
use super::warp::Path;
use super::{Halt, Step, actor, keep_if_new};
use crate::lanes::{Mask, first};
use crate::memory::GranuleAccess;
use crate::{
    Access, Activity, Actor, Cause, Fault, Footprint, Place, Problem, Site, Space, Timeout,
};

/// A thread of the running block, and an instruction.
pub(super) type ThreadAt = (usize, usize);

#[derive(Default)]
pub(super) struct Record {
    pub block: u32,
    /// All that it did to watched global memory. Empty if the blocks run in turn.
    pub accesses: Vec<GranuleAccess>,
    /// The [padding](crate::Launch::copying_padding) among its stores.
    pub padding: Vec<(usize, u64)>,
    /// Each global array that it used, by number, with how and where.
    pub spans: Vec<(usize, Access, Range<u64>)>,
    /// Empty unless the launch asks for exact spans.
    pub touched: Touched,
    /// Its steps when it last touched a new part of global memory.
    pub steps_at_advance: u64,
    pub lowest_store: Option<u64>,
    pub sites: FxHashMap<(usize, Space), Site>,
    pub faults: Vec<Fault>,
    /// The races that it would have, if the values that were written had differed.
    pub same_values: Vec<Fault>,
    pub early_exits: Vec<Fault>,
    pub coverage: Coverage,
    pub timeout: Option<Timeout>,
    pub footprint: Option<Footprint>,
    pub printed: String,
    pub activity: Activity,
    pub barriers: u64,
    pub steps: u64,
    pub halted: bool,
    /// Whether it stored to an array that was not being watched. The launch must then start again.
    pub wrote_unwatched: bool,
}

impl Record {
    #[inline]
    pub fn note_use(&mut self, array: usize, access: Access, bytes: Range<u64>) {
        match self.spans.iter_mut().find(|span| (span.0, span.1) == (array, access)) {
            Some((.., span)) if span.start <= bytes.start && bytes.end <= span.end => return,
            Some((.., span)) => *span = hull(span, &bytes),
            None => self.spans.push((array, access, bytes)),
        }
        self.steps_at_advance = self.steps;
    }
}

/// The shortest range that holds both.
pub(super) fn hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

impl Block<'_> {
    pub fn actor(&self, (thread, pc): ThreadAt) -> Actor {
        actor(self.program, self.launch, self.index, thread, pc)
    }

    /// Notes a fault. The block goes on, since a later fault may turn out to be this one's cause.
    #[cold]
    pub fn report(
        &mut self,
        problem: Problem,
        by: ThreadAt,
        other: Option<ThreadAt>,
        place: impl FnOnce(&Self) -> Option<Place>,
    ) {
        let other = other.map(|(thread, pc)| (self.index, thread, pc));
        self.report_against(problem, by, other, |block| (place(block), None));
    }

    /// The same, where the other side is a block, a thread of it and an instruction, and the
    /// cause may be known.
    pub fn report_against(
        &mut self,
        problem: Problem,
        by: ThreadAt,
        other: Option<(u32, usize, usize)>,
        details: impl FnOnce(&Self) -> (Option<Place>, Option<Cause>),
    ) {
        self.record.steps += 1;
        let other_pc = other.map(|(.., pc)| pc);
        if self.reported.insert((by.1, other_pc, std::mem::discriminant(&problem))) {
            let other = other
                .map(|(block, thread, pc)| actor(self.program, self.launch, block, thread, pc));
            let (place, cause) = details(self);
            let fault = Fault { place, cause, ..Fault::new(problem, self.actor(by), other) };
            keep_if_new(&mut self.record.faults, fault);
        }
    }

    /// Notes a fault from which the block cannot go on.
    pub fn halt<T>(&mut self, problem: Problem, path: &Path, lanes: Mask) -> Step<T> {
        self.report(problem, path.at(first(lanes)), None, |_| None);
        Err(Halt)
    }
}
