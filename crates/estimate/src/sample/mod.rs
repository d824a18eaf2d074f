//! Runs a sample of a launch on the simulator: a few blocks, and a few trips of each long loop.

mod access;
mod in_order;
mod merge;
mod record;
mod skip;
mod turns;
mod widen;

use simulator::{Kernel, Launch, Memory};

pub(crate) use access::{Access, LINE_BYTES, Line};
pub(crate) use in_order::Waiting;
pub(crate) use record::{Event, Trace};
use record::{Recorded, record};
pub(crate) use turns::{CONSTANT_LINE_BYTES, Turns};

use crate::Error;
use crate::code::{Code, Doubts, Loop};

/// The threads in a warp.
pub(crate) const LANES: usize = 32;
/// The work that one block should stay under, where an arithmetic instruction counts as 1.
const BLOCK_WORK: u64 = 200_000;
/// The work allowed for a block whose loops cannot be shortened enough.
const LONG_BLOCK_WORK: u64 = 3_000_000;
/// No more blocks are sampled once this much work is done.
const LAUNCH_WORK: u64 = 300_000;
const MOST_BLOCKS: u32 = 16;
/// The trips of a long loop that stand for the rest. Fewer are tried if a block is too much work.
const TRIPS: [u32; 5] = [32, 16, 8, 4, 2];
/// A loop of this many instructions does no more than wait.
const LONGEST_WAIT: usize = 30;

/// The blocks that were run.
pub(crate) struct Sample {
    /// Blocks from all over the grid. Their average stands for every block.
    pub spread: Vec<Trace>,
    /// The index in `spread` of the block that did the most.
    pub busiest: usize,
    /// The blocks next to that one, which show what data blocks share.
    pub neighbours: Vec<Neighbour>,
    /// The first block and the last, if they may run a loop that the others do not.
    pub ends: Vec<Trace>,
    /// For each instruction, whether one of those blocks ran it.
    pub has_run: Vec<bool>,
    /// The first instruction of a long loop that some other block may run.
    pub missed_loop: Option<usize>,
    /// How a block waits for those before it, if it does.
    pub waiting: Option<Waiting>,
}

pub(crate) struct Neighbour {
    pub axis: usize,
    /// Whether it starts before the busiest block.
    pub is_earlier: bool,
    pub trace: Trace,
}

/// What is being estimated.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub launch: &'a Launch,
    pub memory: &'a Memory,
}

impl Subject<'_> {
    pub fn blocks(&self) -> u64 {
        self.launch.grid().into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    pub fn threads(&self) -> u32 {
        self.launch.block().into_iter().fold(1, u32::saturating_mul)
    }
}

impl Sample {
    pub fn of(subject: Subject) -> Result<Self, Error> {
        if subject.code.has_polls()
            && subject.blocks() >= in_order::BLOCKS.into()
            && let Some(sample) = in_order::sample(subject)?
        {
            return Ok(sample);
        }
        let grid = subject.launch.grid();
        // A loop with an mbarrier is run in full, so there is no use in trying fewer trips.
        let is_pipeline = |it: &Loop| it.has_mbarrier && it.body.len() > LONGEST_WAIT;
        let mut trips =
            &TRIPS[..if subject.code.loops.iter().any(is_pipeline) { 1 } else { TRIPS.len() }];
        let (mut places, mut spread, mut work) = (Vec::new(), Vec::<Trace>::new(), 0);
        let fewest = if subject.code.counts_trips_by_block() { 2 } else { 1 };
        for place in spread_over(grid) {
            // Stopping at a power of two keeps the sample even.
            if work > LAUNCH_WORK && spread.len().is_power_of_two() && spread.len() >= fewest {
                break;
            }
            let trace = shortened(subject, place, &mut trips)?;
            work += trace.work;
            places.push(place);
            spread.push(trace);
        }
        let by_length = |&a: &usize, &b: &usize| spread[a].length.total_cmp(&spread[b].length);
        let busiest = (0..spread.len()).rev().max_by(by_length).unwrap_or(0);

        let mut neighbours = Vec::new();
        for (axis, is_earlier) in (0..3).flat_map(|axis| [(axis, true), (axis, false)]) {
            let mut place = places[busiest];
            place[axis] = place[axis].wrapping_add_signed(if is_earlier { -1 } else { 1 });
            if place[axis] < grid[axis] && spread[busiest].work <= 2 * BLOCK_WORK {
                let trace = shortened(subject, place, &mut trips)?;
                neighbours.push(Neighbour { axis, is_earlier, trace });
            }
        }

        let mut sample = Self::new(subject, spread, busiest, neighbours);
        if (places.len() as u64) < subject.blocks() {
            sample.look_for_rare_loops(subject, trips)?;
        }
        Ok(sample)
    }

    fn new(
        subject: Subject,
        spread: Vec<Trace>,
        busiest: usize,
        neighbours: Vec<Neighbour>,
    ) -> Self {
        let has_run = vec![false; subject.code.ops.len()];
        let (ends, missed_loop, waiting) = Default::default();
        let mut sample = Self { spread, busiest, neighbours, ends, has_run, missed_loop, waiting };
        sample.note_what_ran();
        sample
    }

    fn look_for_rare_loops(&mut self, subject: Subject, mut trips: &[u32]) -> Result<(), Error> {
        // Thread 0 may divide zero on every trip, where no other does.
        let Code { ops, loops, .. } = subject.code;
        let may_divide_zero =
            loops.iter().flat_map(|it| &it.body).any(|&pc| ops[pc].divides_own_number);
        // The block with the last ticket often has a job of its own.
        let is_plain = !may_divide_zero && !ops.iter().any(|op| op.takes_a_ticket);
        if is_plain && Doubts::of(subject.code, &self.has_run).at_an_edge.is_empty() {
            return Ok(());
        }
        for place in [[0; 3], subject.launch.grid().map(|blocks| blocks - 1)] {
            self.ends.push(shortened(subject, place, &mut trips)?);
        }
        self.note_what_ran();
        // A loop that ran is explained if an end of the grid ran it for another number of trips.
        let an_end_differs = self.ends.iter().any(|it| it.length != self.spread[0].length);
        let mut doubts = Doubts::of(subject.code, &self.has_run).anywhere.into_iter();
        self.missed_loop = doubts.find(|&head| !(self.has_run[head] && an_end_differs));
        Ok(())
    }

    fn note_what_ran(&mut self) {
        let warps = self.spread.iter().chain(&self.ends).flat_map(|trace| &trace.warps);
        warps.flatten().for_each(|event| self.has_run[event.pc] = true);
    }
}

/// Runs a block with as many trips of each loop as fit, and drops from `trips` those that do not.
fn shortened(subject: Subject, place: [u32; 3], trips: &mut &[u32]) -> Result<Trace, Error> {
    loop {
        let is_last_try = trips.len() == 1;
        let most_work = if is_last_try { LONG_BLOCK_WORK } else { BLOCK_WORK };
        match record(subject, place, trips[0], most_work)? {
            Recorded::Whole(trace) => return Ok(trace),
            Recorded::TooLong(location) if is_last_try => return Err(Error::TooLong(location)),
            Recorded::TooLong(_) => *trips = &trips[1..],
        }
    }
}

/// Different blocks of the grid, so ordered that the first 2, 4, 8 or 16 cover each axis evenly.
fn spread_over(grid: [u32; 3]) -> Vec<[u32; 3]> {
    let mut places = Vec::new();
    for turn in 0..MOST_BLOCKS {
        // Reversed bits count 0, 8, 4, 12, 2 and so on. Each axis takes these in another order,
        // so that the blocks do not all lie on the diagonal.
        let slice = turn.reverse_bits() >> (u32::BITS - MOST_BLOCKS.ilog2());
        let place = std::array::from_fn(|axis| {
            let slice = (slice * [1, 7, 11][axis] + [4, 9, 6][axis]) % MOST_BLOCKS;
            // A little past the slice's middle. The middle itself is a round number, which a
            // kernel that splits its index into a row and a column would always find at an edge.
            let within = 0.5 + (f64::from(turn + 1) * std::f64::consts::SQRT_2).fract() / 4.0;
            ((f64::from(slice) + within) / f64::from(MOST_BLOCKS) * f64::from(grid[axis])) as u32
        });
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}
