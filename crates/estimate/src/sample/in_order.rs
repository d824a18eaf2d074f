//! Samples a launch whose blocks wait for each other, as those of a scan in one pass do.
//!
//! A block from the middle of such a grid would wait for ever if it ran alone. So the first few are
//! run in their order, and each finds in memory what those before it left.

use simulator::Order;

use super::{Event, LANES, Line, Neighbour, Sample, Subject, TRIPS, Trace, shortened};
use crate::Error;
use crate::code::{Code, Poll};

/// The first block has nobody to wait for. The third stands for all, and the others lie beside it.
pub(super) const BLOCKS: u32 = 4;
/// The simulator's steps for a block that is run whole.
const MOST_STEPS: u64 = 10_000_000;

/// How a block waits for those before it.
#[derive(Clone, Copy)]
pub(crate) enum Waiting {
    /// It tells the next block nothing until its own wait is over. A lock is like that too.
    InAChain,
    /// It first tells what it knows by itself. Then it reads what others have told, so many in a
    /// step: back to one that knows the rest, or else all the way.
    LookingBack { in_a_step: f64, all_the_way: bool },
}

/// `None` if these blocks never come to a poll.
pub(super) fn sample(subject: Subject) -> Result<Option<Sample>, Error> {
    let [width, height, _] = subject.launch.grid();
    let launch = subject.launch.clone().order(Order::Forward).budget(MOST_STEPS, MOST_STEPS);
    let mut memory = subject.memory.clone();
    let mut run = |index: u32| {
        let place = [index % width, index / width % height, index / width / height];
        let trace = shortened(Subject { memory: &memory, ..subject }, place, &mut &TRIPS[..])?;
        subject.kernel.run(&launch.clone().only_blocks(vec![index]), &mut memory)?;
        Ok::<_, Error>(trace)
    };
    let (_, before, middle, after) = (run(0)?, run(1)?, run(2)?, run(3)?);
    let waiting = Waiting::of(subject.code, &middle, &after);
    // A loop that gets longer from block to block is far longer in the rest of the grid.
    let grows = before.length < middle.length && middle.length < after.length;
    let is_priced = matches!(waiting, Some(Waiting::LookingBack { all_the_way: true, .. }));
    let beside = [(true, before), (false, after)];
    let neighbours = beside.map(|(is_earlier, trace)| Neighbour { axis: 0, is_earlier, trace });
    let sample = Sample::new(subject, vec![middle], 0, neighbours.into());
    let mut heads = subject.code.loops.iter().map(|it| it.head).filter(|&it| sample.has_run[it]);
    let missed_loop = heads.next_back().filter(|_| grows && !is_priced);
    let mut ran = subject.code.ops.iter().zip(&sample.has_run).filter(|(_, has_run)| **has_run);
    Ok(ran.any(|(op, _)| op.polls.is_some()).then_some(Sample { waiting, missed_loop, ..sample }))
}

impl Waiting {
    /// `None` if the next block polls nothing that this one stores.
    fn of(code: &Code, block: &Trace, next: &Trace) -> Option<Self> {
        let polls = |event: &Event| code.ops[event.pc].polls.is_some() && event.access.is_some();
        let first = next.warps.iter().flatten().find(|it| polls(it))?;
        let tells = |event: &Event| {
            let is_polled = |line: &Line| first.lines().iter().any(|it| it.overlaps(*line));
            !code.ops[event.pc].action.is_load() && event.lines().iter().any(is_polled)
        };
        let mut before_its_wait =
            block.warps.iter().flat_map(|it| it.split(polls).next()).flatten();
        let tells_first = before_its_wait.any(tells);
        // All earlier blocks had finished, so one step would do for a block that can stop early.
        let count = |trace: &Trace| trace.warps.iter().flatten().filter(|it| polls(it)).count();
        let poll = code.ops[first.pc].polls?;
        let all_the_way = poll == Poll::AllPlaces || count(next) > count(block);
        if !all_the_way && (poll == Poll::OnePlace || !tells_first) {
            return block.warps.iter().flatten().any(tells).then_some(Self::InAChain);
        }
        // A sampled block has only a few before it. A later one would use all its lanes, and
        // wait about twice as long for the last of them.
        let bytes: u32 = first.lines().iter().map(|line| line.bytes.count_ones()).sum();
        let has_many_lanes = bytes as usize > code.ops[first.pc].action.transfer()?.bytes;
        let in_a_step = if has_many_lanes { LANES as f64 / 2.0 } else { 1.0 };
        Some(Self::LookingBack { in_a_step, all_the_way })
    }
}
