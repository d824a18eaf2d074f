//! The reasons why an estimate may be far off.

use std::fmt::{self, Display, Formatter};

use card::Card;
use card::limits::WARP;
use diagnostic::{Diagnostic, Listing};
use serde::Serialize;
use simulator::Location;
use simulator::action::Action;
use simulator::cost::SECTOR_BYTES;

use crate::code::{Code, Price};
use crate::demand::{Block, Demand};
use crate::sample::{Sample, Subject};
use crate::time::Time;
use crate::{Limit, occupancy};

/// Blocks count as alike if the shortest runs at least this share of the longest's instructions.
const ALIKE: f64 = 0.7;
/// A rough price matters from this share of its unit's time on.
const NOTICEABLE: f64 = 0.2;
/// Launches have taken two or three times their estimates from this share of lost lines on.
const CROWDED: f64 = 0.12;
/// A store is scattered from this many lines on, and a row is long from this many such stores on.
const SCATTERED_LINES: f64 = 16.0;
const LONG_ROW: f64 = 64.0;
/// With up to two warps for each scheduler, little hides how each is scheduled.
const FEW_WARPS: u64 = 8;
/// A time is in doubt if a few registers more or fewer would change it by this factor.
const LARGE_CHANGE: f64 = 1.25;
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
    /// Blocks wait for what other blocks store.
    BlocksWait,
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
    /// It calls `printf`, or uses another instruction that has no price.
    NoPrice,
    /// A thread needs more registers than it may have.
    Spills,
    /// Lookups in constant memory miss its small cache.
    ManyConstants,
    /// TMA copies small tiles or short rows, so its own speed may be the limit.
    SmallCopies,
    /// A few registers more or fewer would change how many blocks fit, and the time with that.
    Registers,
    /// The threads that run together use more lines at once than L2 holds.
    Crowded,
    /// Each thread stores along a row of its own, a few bytes at a time.
    RowForEachThread,
    /// An SM has so few warps that the order of their instructions sets the time.
    FewWarps,
    /// A few blocks wait for data that L2 may or may not still have.
    EdgeOfL2,
    /// It often divides zero, which takes a slow way.
    DividesZero,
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
        caveats.extend(op.polls.map(|_| at(Cause::BlocksWait, pc)));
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
    caveats.extend(small_copy(code, &demand.block).map(|pc| at(Cause::SmallCopies, pc)));
    caveats
        .extend(store_with_gaps(code, &demand.block, time).map(|pc| at(Cause::StoreWithGaps, pc)));
    caveats.extend(
        row_for_each_thread(subject, &demand.block).map(|pc| at(Cause::RowForEachThread, pc)),
    );
    if time.limits.largest() == Limit::TooFewBlocks {
        let lost = demand.dram.share_missed;
        caveats.extend((lost.min(1.0 - lost) > NOTICEABLE).then(|| nowhere(Cause::EdgeOfL2)));
        caveats.extend(has_few_warps(subject, card, demand).then(|| nowhere(Cause::FewWarps)));
    }
    let Block { crowded_out, lines, slow_divisions, price, .. } = &demand.block;
    if crowded_out.total() > CROWDED * lines.total() {
        caveats.extend(crowded_out.largest(code).map(|pc| at(Cause::Crowded, pc)));
    }
    if slow_divisions.total() > NOTICEABLE * price.instructions {
        caveats.extend(slow_divisions.largest(code).map(|pc| at(Cause::DividesZero, pc)));
    }
    if hangs_on_registers(subject, card, demand, time) {
        caveats.push(nowhere(Cause::Registers));
    }

    let longest = busiest.length;
    if sample.spread.iter().any(|it| it.length < ALIKE * longest) || time.waits_for_one_block {
        caveats.push(nowhere(Cause::BlocksDiffer));
    }

    caveats.sort_by_key(|caveat| caveat.cause);
    caveats.dedup_by_key(|caveat| caveat.cause);
    caveats
}

/// A wait for DRAM is so long that the order of the work around it hardly matters.
fn has_few_warps(subject: Subject, card: &Card, demand: &Demand) -> bool {
    let blocks = subject.blocks().div_ceil(card.hardware.multiprocessors.into());
    let warps = blocks.saturating_mul(subject.threads().div_ceil(WARP).into());
    let Price { barriers, mma, wgmma, .. } = demand.block.price;
    let lost = demand.dram.share_missed;
    let waits_for_dram = lost * demand.waits_ns.total() > demand.lifetime_ns / 2.0;
    // Barriers leave the assembler less choice.
    let is_few = warps <= if barriers > 0.0 { FEW_WARPS / 2 } else { FEW_WARPS };
    is_few && !waits_for_dram && mma + wgmma == 0.0
}

fn hangs_on_registers(subject: Subject, card: &Card, demand: &Demand, time: &Time) -> bool {
    let others =
        subject.code.registers.or_else(subject.kernel, subject.threads(), &card.hardware.sm);
    others.into_iter().filter_map(|it| occupancy::with(subject, card, it).ok()).any(|occupancy| {
        let change = Time::of(subject, card, &occupancy, demand).microseconds / time.microseconds;
        change.max(change.recip()) > LARGE_CHANGE
    })
}

/// Such loops have taken from two thirds to twice their estimates, by the length of the rows alone.
fn row_for_each_thread(subject: Subject, block: &Block) -> Option<usize> {
    let is_scattered_store = |pc: usize| {
        let (op, lines) = (&subject.code.ops[pc], block.lines.get(pc));
        matches!(op.action, Action::Store(_))
            && lines >= SCATTERED_LINES * block.requests.get(pc)
            && block.bytes.get(pc) < lines * SECTOR_BYTES as f64 / 2.0
    };
    let stores = block.requests.only(is_scattered_store);
    let warps = f64::from(subject.threads().div_ceil(WARP));
    stores.largest(subject.code).filter(|_| stores.total() >= LONG_ROW * warps)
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
            Self::BlocksWait => "blocks wait for each other, and their order is the card's choice",
            Self::DependsOnData => "the work depends on the data",
            Self::LoopEnd => "a loop may end sooner than its counter says",
            Self::BlocksDiffer => "the work differs between blocks",
            Self::TripsDiffer => "the work differs between the trips of a loop",
            Self::MissedLoop => "a few blocks may run a long loop that no sampled block did",
            Self::NoPrice => "the model has no price for printf and a few other instructions",
            Self::ManyConstants => "the lookups use more constant memory than its cache holds",
            Self::Spills => "a thread needs more registers than it may have",
            Self::SmallCopies => {
                "the model has no price for TMA's work on small tiles or short rows"
            }
            Self::Registers => "the time depends on a few registers, which the assembler chooses",
            Self::Crowded => "the threads use more lines at once than L2 holds, which costs more",
            Self::RowForEachThread => "each thread stores along its own row, and L2's speed varies",
            Self::EdgeOfL2 => "the data only just fits in L2, and a few blocks wait for it",
            Self::FewWarps => "with so few warps, the assembler's order of work sets the time",
            Self::DividesZero => "this often divides zero, which is far slower than other numbers",
            Self::StoreWithGaps => "a store skips sectors within a line, which may cost L2 more",
        })
    }
}
