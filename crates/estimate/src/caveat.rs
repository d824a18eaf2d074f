//! The reasons why an estimate may be far off.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashSet;
use serde::Serialize;
use simulator::Location;

use crate::code::{Code, Kind};
use crate::demand::{Block, Demand};
use crate::sample::{Sample, Trace};
use crate::time::Time;
use crate::{KNOWN_ERROR, Limit};

/// Blocks count as alike if the shortest runs at least this share of the longest's instructions.
const ALIKE: f64 = 0.7;
/// Atomics count as heavy from this share of the time on.
const HEAVY: f64 = 0.25;
/// TMA has been timed only on tiles of several kilobytes with long rows. A copy counts as small if
/// it moves fewer bytes than this, or uses less of each line.
const LEAST_BYTES_PER_COPY: f64 = 2048.0;
const LEAST_BYTES_PER_LINE: f64 = 64.0;

/// A reason why an estimate may be far off, and where it arises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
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
    /// Atomics take much of the time.
    HeavyAtomics,
    /// It calls `printf`, or uses tensor cores. The model has no price for those.
    NoPrice,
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
}

/// The first caveat of each kind, the gravest first.
pub(crate) fn all(code: &Code, sample: &Sample, demand: &Demand, time: &Time) -> Vec<Caveat> {
    let at = |cause, pc: usize| Caveat::at(cause, code.ops[pc].instruction.location);
    let mut caveats: Vec<_> = sample.spread.iter().flat_map(|it| it.caveats.clone()).collect();

    let mut has_run = vec![false; code.ops.len()];
    for events in sample.spread.iter().flat_map(|trace| &trace.warps) {
        events.iter().for_each(|event| has_run[event.pc] = true);
        // A call into the driver shows as one that is followed by no instruction of a function.
        let outside = events
            .windows(2)
            .find(|pair| code.ops[pair[0].pc].kind == Kind::Call && pair[1].pc == pair[0].pc + 1);
        caveats.extend(outside.map(|pair| at(Cause::NoPrice, pair[0].pc)));
    }
    for (pc, op) in code.ops.iter().enumerate().filter(|&(pc, _)| has_run[pc]) {
        caveats.extend(op.follows_data.then(|| at(Cause::DependsOnData, pc)));
        caveats.extend(op.opcode().name().ends_with("mma").then(|| at(Cause::NoPrice, pc)));
    }

    let busiest = &sample.spread[sample.busiest];
    caveats.extend(wait_for_warps(code, busiest).map(|pc| at(Cause::WarpsWait, pc)));
    caveats.extend(small_copy(code, &demand.block).map(|pc| at(Cause::SmallCopies, pc)));
    caveats
        .extend(store_with_gaps(code, &demand.block, time).map(|pc| at(Cause::StoreWithGaps, pc)));
    let could_gain = 100.0 * time.gain_from_overlap > f64::from(KNOWN_ERROR.nine_in_ten_percent);
    // Every tiny launch has one block on an SM, and its time is mostly the launch's own.
    if could_gain && time.limits.largest() != Limit::Launch {
        let barrier =
            (0..code.ops.len()).find(|&pc| has_run[pc] && code.ops[pc].kind == Kind::Barrier);
        caveats.extend(barrier.map(|pc| at(Cause::LoneBlock, pc)));
    }

    let longest = busiest.length;
    if sample.spread.iter().any(|trace| trace.length < ALIKE * longest) {
        caveats.push(Caveat { cause: Cause::BlocksDiffer, line: None, ptx_line: None });
    }

    let is_atomic = |pc: usize| code.ops[pc].kind == Kind::Atomic;
    let conflicts = demand.block.wasted_wavefronts.only(is_atomic);
    let in_l2 = demand.atomics_ns / 1e3 / time.microseconds;
    let in_sm = conflicts.total() / demand.block.wavefronts.total().max(1.0)
        * (time.limits.get(Limit::SmMemory) / time.microseconds);
    if in_l2.max(in_sm) > HEAVY {
        let busiest = demand.block.requests.only(is_atomic).largest(code);
        caveats.extend(busiest.map(|pc| at(Cause::HeavyAtomics, pc)));
    }

    caveats.sort_by_key(|caveat| caveat.cause);
    caveats.dedup_by_key(|caveat| caveat.cause);
    caveats
}

/// A wait at an mbarrier for a phase that was given no copy.
fn wait_for_warps(code: &Code, trace: &Trace) -> Option<usize> {
    let events = trace.warps.iter().flatten();
    let (waits, copies): (Vec<_>, Vec<_>) = (events.filter_map(|it| Some((it.pc, it.phase?))))
        .partition(|&(pc, _)| code.ops[pc].kind == Kind::MbarrierWait);
    let with_copies: FxHashSet<_> = copies.into_iter().map(|(_, phase)| phase).collect();
    let for_warps =
        waits.iter().find(|(_, phase)| phase.number > 0 && !with_copies.contains(phase));
    for_warps.map(|&(pc, _)| pc)
}

fn small_copy(code: &Code, block: &Block) -> Option<usize> {
    (0..code.ops.len()).filter(|&pc| code.ops[pc].kind.is_bulk_copy()).find(|&pc| {
        let bytes = block.bytes.get(pc);
        bytes < LEAST_BYTES_PER_COPY * block.requests.get(pc)
            || bytes < LEAST_BYTES_PER_LINE * block.lines.get(pc)
    })
}

/// L2's prices come from stores of whole lines, and of one sector in each line.
fn store_with_gaps(code: &Code, block: &Block, time: &Time) -> Option<usize> {
    let busiest = block.l2_ns().largest(code).filter(|_| time.limits.largest() == Limit::L2)?;
    let mostly_has_gaps = 2.0 * block.lines_with_gaps.get(busiest) > block.lines.get(busiest);
    (mostly_has_gaps && !code.ops[busiest].kind.is_load()).then_some(busiest)
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::BadAddress => "an access is out of bounds or misaligned",
            Self::DependsOnData => "the work depends on the data",
            Self::LoopEnd => "a loop may end sooner than its counter says",
            Self::BlocksDiffer => "the work differs between blocks",
            Self::TripsDiffer => "the work differs between the trips of a loop",
            Self::HeavyAtomics => "many atomics wait for each other",
            Self::NoPrice => "the model has no price for printf or for tensor cores",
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
