//! The reasons why an estimate may be far off.

use std::fmt::{self, Display, Formatter};

use card::Card;
use diagnostic::{Diagnostic, Listing};
use rustc_hash::FxHashSet;
use serde::Serialize;
use simulator::Location;
use simulator::action::Action;

use crate::Limit;
use crate::code::Code;
use crate::demand::{Block, Demand};
use crate::sample::{Sample, Subject, Trace};
use crate::time::Time;

/// Blocks count as alike if the shortest runs at least this share of the longest's instructions.
const ALIKE: f64 = 0.7;
/// A rough price matters from this share of its unit's time on.
const NOTICEABLE: f64 = 0.2;
/// A block that is alone on its SM is hard to predict from this share of its life on.
const MUCH_OVERLAP: f64 = 0.3;
/// TMA has been timed only on tiles of several kilobytes with long rows. A copy counts as small if
/// it moves fewer bytes than this, or uses less of each line.
const LEAST_BYTES_PER_COPY: f64 = 2048.0;
const LEAST_BYTES_PER_LINE: f64 = 64.0;

/// A reason why an estimate may be far off, and where it arises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Caveat {
    /// The reason.
    pub cause: Cause,
    /// The line in the kernel's source, if it arises on one and the PTX says which.
    pub line: Option<u32>,
    /// The line of the PTX.
    pub ptx_line: Option<u32>,
}

/// What the model cannot tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A thread uses an address that is out of bounds or misaligned.
    BadAddress,
    /// Values from memory choose an address or a branch.
    DependsOnData,
    /// A loop was taken to run its full count, but something else can end it sooner.
    LoopEnd,
    /// The sampled blocks do different amounts of work.
    BlocksDiffer,
    /// So do the trips of a loop.
    TripsDiffer,
    /// A long loop may run in blocks that were not sampled.
    MissedLoop,
    /// It calls `printf`, or uses tensor cores or another instruction that has no price.
    NoPrice,
    /// A thread needs more registers than it may have.
    Spills,
    /// Lookups in constant memory miss its small cache.
    ManyConstants,
    /// Warps wait at an mbarrier for each other, and not for a copy.
    WarpsWait,
    /// TMA copies small tiles or short rows, so its own speed may be the limit.
    SmallCopies,
    /// Each SM has one block, which both waits and works between its barriers.
    LoneBlock,
    /// The limit is a store that skips sectors within a line.
    StoreWithGaps,
}

impl Caveat {
    pub(crate) fn at(cause: Cause, location: Location) -> Self {
        Self { cause, line: location.source_line, ptx_line: Some(location.ptx_line) }
    }

    /// The caveat as a warning on its line.
    pub fn diagnostic(&self, listing: &Listing) -> Diagnostic {
        let line = if listing.is_ptx { self.ptx_line } else { self.line };
        Diagnostic::warning("cannot-tell", self.cause.to_string()).at(line)
    }
}

impl Cause {
    /// Whether it is about work that the estimate leaves out, so that a card can only be slower.
    pub fn only_adds_time(self) -> bool {
        matches!(self, Self::MissedLoop | Self::NoPrice | Self::Spills | Self::SmallCopies)
    }
}

/// The first caveat of each kind, the gravest first.
pub(crate) fn all(
    subject: Subject,
    card: &Card,
    sample: &Sample,
    demand: &Demand,
    time: &Time,
) -> Vec<Caveat> {
    let Subject { kernel, code, .. } = subject;
    let at = |cause, pc: usize| Caveat::at(cause, code.ops[pc].instruction.location);
    let nowhere = |cause| Caveat { cause, line: None, ptx_line: None };
    let traces = sample.spread.iter().chain(&sample.ends);
    let mut caveats: Vec<_> = traces.flat_map(|it| it.caveats.clone()).collect();

    let has_run = &sample.has_run;
    for (pc, op) in code.ops.iter().enumerate().filter(|&(pc, _)| has_run[pc]) {
        caveats.extend(op.follows_data.then(|| at(Cause::DependsOnData, pc)));
        caveats.extend((!op.has_a_price()).then(|| at(Cause::NoPrice, pc)));
    }
    caveats.extend(sample.missed_loop.map(|pc| at(Cause::MissedLoop, pc)));
    if code.registers.are_too_few(kernel, subject.threads(), &card.hardware.sm) {
        caveats.push(nowhere(Cause::Spills));
    }

    let misses = &demand.block.constant_misses;
    if misses.total() > NOTICEABLE * demand.block.sm_memory_cycles(&card.measured) {
        caveats.extend(misses.largest(code).map(|pc| at(Cause::ManyConstants, pc)));
    }

    let busiest = &sample.spread[sample.busiest];
    caveats.extend(wait_for_warps(code, busiest).map(|pc| at(Cause::WarpsWait, pc)));
    caveats.extend(small_copy(code, &demand.block).map(|pc| at(Cause::SmallCopies, pc)));
    caveats
        .extend(store_with_gaps(code, &demand.block, time).map(|pc| at(Cause::StoreWithGaps, pc)));
    // Every tiny launch has one block on an SM, and its time is mostly the launch's own.
    if time.may_overlap > MUCH_OVERLAP && time.limits.largest() != Limit::Launch {
        let barrier =
            (0..code.ops.len()).find(|&pc| has_run[pc] && code.ops[pc].action == Action::Barrier);
        caveats.extend(barrier.map(|pc| at(Cause::LoneBlock, pc)));
    }

    let longest = busiest.length;
    if sample.spread.iter().any(|it| it.length < ALIKE * longest) || time.waits_for_one_block {
        caveats.push(nowhere(Cause::BlocksDiffer));
    }

    caveats.sort_by_key(|caveat| caveat.cause);
    caveats.dedup_by_key(|caveat| caveat.cause);
    caveats
}

/// A wait at an mbarrier for a phase that was given no copy.
fn wait_for_warps(code: &Code, trace: &Trace) -> Option<usize> {
    let events = trace.warps.iter().flatten();
    let (waits, copies): (Vec<_>, Vec<_>) = (events.filter_map(|it| Some((it.pc, it.phase?))))
        .partition(|&(pc, _)| code.ops[pc].action == Action::TestMbarrier);
    let with_copies: FxHashSet<_> = copies.into_iter().map(|(_, phase)| phase).collect();
    let for_warps =
        waits.iter().find(|(_, phase)| phase.number > 0 && !with_copies.contains(phase));
    for_warps.map(|&(pc, _)| pc)
}

fn small_copy(code: &Code, block: &Block) -> Option<usize> {
    (0..code.ops.len()).filter(|&pc| code.ops[pc].action.is_bulk_copy()).find(|&pc| {
        let bytes = block.bytes.get(pc);
        bytes < LEAST_BYTES_PER_COPY * block.requests.get(pc)
            || bytes < LEAST_BYTES_PER_LINE * block.lines.get(pc)
    })
}

/// L2's prices come from stores of whole lines, and of one sector in each line.
fn store_with_gaps(code: &Code, block: &Block, time: &Time) -> Option<usize> {
    let busiest = block.l2_ns().largest(code).filter(|_| time.limits.largest() == Limit::L2)?;
    let mostly_has_gaps = 2.0 * block.lines_with_gaps.get(busiest) > block.lines.get(busiest);
    (mostly_has_gaps && !code.ops[busiest].action.is_load()).then_some(busiest)
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::BadAddress => "an access is out of bounds or misaligned",
            Self::DependsOnData => "the work depends on the data",
            Self::LoopEnd => "a loop may end sooner than its counter says",
            Self::BlocksDiffer => "the work differs between blocks",
            Self::TripsDiffer => "the work differs between the trips of a loop",
            Self::MissedLoop => "a few blocks may run a long loop that no sampled block did",
            Self::NoPrice => "the model has no price for printf, tensor cores and the like",
            Self::ManyConstants => "the lookups use more constant memory than its cache holds",
            Self::Spills => "a thread needs more registers than it may have",
            Self::WarpsWait => "the model does not see warps wait for each other at an mbarrier",
            Self::SmallCopies => {
                "the model has no price for TMA's work on small tiles or short rows"
            }
            Self::LoneBlock => {
                "an SM has one block, and its warps may overlap more than the model sees"
            }
            Self::StoreWithGaps => "a store skips sectors within a line, which may cost L2 more",
        })
    }
}
