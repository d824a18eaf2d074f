//! Gives turns to blocks that can see each other's stores.
//!
//! As on a card, several blocks are resident at once. One that waits for a flag sleeps until the
//! flag changes. The order says which block starts next and which gets the next turn. But once all
//! residents wait, the lowest block that has not started goes next, whatever the order: a card
//! starts blocks from the lowest up, and NVIDIA's own scan relies on it.

use rustc_hash::FxHashSet;

use super::block::Block;
use super::merge::Merger;
use super::turns::State;
use super::{Halt, Step};
use crate::lanes::{Lanes, WARP};
use crate::memory::{Global, Overlay};
use crate::order::Choices;
use crate::race::Timeline;
use crate::{Order, Problem, Space, limits};

/// An order keeps this many blocks resident by its own choice.
const CHOSEN_RESIDENTS: usize = 16;

struct Resident<'a> {
    block: Box<Block<'a>>,
    is_awake: bool,
    /// It was proven to wait for ever, unless global memory changes after this many changes.
    stuck_at: Option<u64>,
}

/// What the blocks have in common. The one whose turn it is holds it meanwhile.
struct Device {
    overlay: Overlay,
    timeline: Timeline,
}

/// The blocks that have not started, by their number among those that run.
struct Queue {
    count: u64,
    /// The order's own sequence goes round in steps of `stride`.
    next: u64,
    stride: u64,
    lowest: u64,
    /// Those above `lowest` that have started.
    started: FxHashSet<u64>,
}

struct Scheduler<'a, 'm> {
    merger: &'m mut Merger<'a>,
    device: Device,
    queue: Queue,
    choices: Choices,
    residents: Vec<Resident<'a>>,
    /// Those of ended blocks, for their memory.
    spare: Vec<Resident<'a>>,
    steps: u64,
    /// Whether every resident has waited at once, and no block has ended since.
    may_be_deadlocked: bool,
}

pub(super) fn run_in_turns(merger: &mut Merger) {
    let (program, launch) = (merger.program, merger.launch);
    let mut choices = Choices::new(launch.order.unwrap_or_default(), u64::MAX);
    let overlay = Overlay::new(program.granule(Space::Global), launch.scramble);
    let mut scheduler = Scheduler {
        device: Device { overlay, timeline: Timeline::default() },
        queue: Queue::new(launch.blocks_to_run(), &mut choices),
        choices,
        residents: Vec::new(),
        spare: Vec::new(),
        steps: 0,
        may_be_deadlocked: false,
        merger,
    };
    while !scheduler.merger.is_done() {
        match scheduler.choose() {
            Some(resident) => scheduler.give_turn(resident),
            None => scheduler.report_deadlock(),
        }
    }
    let Device { mut overlay, timeline } = scheduler.device;
    if launch.runs_beside_host {
        merger.outcome.sharing.releases = merger.releases(&overlay, &timeline);
    }
    merger.padding = overlay.stored_holes();
    // The races among these accesses have been found already, so they count as one block's.
    merger.merge_accesses(0, &overlay.drain());
}

impl Scheduler<'_, '_> {
    /// The resident whose turn it is, unless all are stuck.
    fn choose(&mut self) -> Option<usize> {
        if self.residents.len() <= CHOSEN_RESIDENTS {
            for resident in self.residents.iter_mut().filter(|resident| !resident.is_awake) {
                resident.is_awake = resident.block.has_news_in(&self.device.overlay);
            }
        }
        while self.residents.len() < CHOSEN_RESIDENTS
            && (self.choices.is_seeded() || self.awake().next().is_none())
            && let Some(nth) = self.queue.take_next()
        {
            self.start(nth);
        }
        if self.awake().next().is_none() {
            if self.residents.len() < self.most_residents()
                && let Some(nth) = self.queue.take_lowest()
            {
                self.start(nth);
            } else {
                let changes = Some(self.device.overlay.changes);
                self.residents.iter_mut().for_each(|it| it.is_awake = it.stuck_at != changes);
                self.may_be_deadlocked = true;
            }
        }
        let skipped = match self.choices.is_seeded() {
            true => self.choices.below(self.awake().count().max(1) as u64),
            false => 0,
        };
        self.awake().nth(skipped as usize)
    }

    fn awake(&self) -> impl Iterator<Item = usize> {
        (0..self.residents.len()).filter(|&index| self.residents[index].is_awake)
    }

    /// What a card holds, and besides that those that the order started ahead of their time.
    fn room_on_a_card(&self) -> usize {
        let Merger { program, launch, .. } = *self.merger;
        let shared_bytes = program.static_shared_bytes + launch.shared_bytes;
        let ahead = if self.choices.order == Order::Forward { 0 } else { CHOSEN_RESIDENTS };
        limits::resident_blocks(launch.threads(), shared_bytes) + ahead
    }

    fn most_residents(&self) -> usize {
        let Merger { program, launch, .. } = *self.merger;
        let registers = program.functions[0].registers * launch.threads().div_ceil(WARP);
        let room = limits::RESIDENT_REGISTER_BYTES / (registers * size_of::<Lanes>()) as u64;
        self.room_on_a_card().min(room as usize)
    }

    fn start(&mut self, nth: u64) {
        let Merger { program, launch, monitor, .. } = *self.merger;
        let spare = self.spare.pop().map(|resident| resident.block);
        let mut block = spare.unwrap_or_else(|| Box::new(Block::new(program, launch, monitor)));
        self.device.exchange(&mut block);
        block.start(launch.nth_block(nth));
        self.device.exchange(&mut block);
        self.residents.push(Resident { block, is_awake: true, stuck_at: None });
    }

    fn give_turn(&mut self, index: usize) {
        let Resident { block, is_awake, stuck_at } = &mut self.residents[index];
        let steps_before = block.record.steps;
        self.device.exchange(block);
        let state = take_turn(block, self.merger.global, self.may_be_deadlocked);
        self.device.exchange(block);
        self.steps += block.record.steps - steps_before;
        match state {
            Ok(State::Running) => {}
            Ok(State::Waiting) => *is_awake = false,
            Ok(State::Stuck) => (*is_awake, *stuck_at) = (false, Some(self.device.overlay.changes)),
            Ok(State::Ended) => self.retire(index, false),
            Err(Halt) => return self.halt(index),
        }
        // The merger notices that the launch has run out of steps once it has them all.
        while self.steps > self.merger.launch.launch_steps && !self.residents.is_empty() {
            self.retire(0, false);
        }
    }

    fn retire(&mut self, index: usize, halted: bool) {
        let mut resident = self.residents.remove(index);
        self.merger.merge(resident.block.finish(halted, self.merger.global));
        self.spare.push(resident);
        self.may_be_deadlocked = false;
    }

    /// Ends the launch. What the other residents met may be the cause, so they are merged first.
    fn halt(&mut self, index: usize) {
        let culprit = self.residents.remove(index);
        self.residents.push(culprit);
        while !self.residents.is_empty() {
            self.retire(0, self.residents.len() == 1);
        }
    }

    fn report_deadlock(&mut self) {
        let (launch, is_full) = (self.merger.launch, self.queue.take_lowest().is_some());
        let limit = |why: &str| Some(Problem::Limit(why.into()));
        let problem = if launch.blocks_to_run() < launch.blocks() {
            limit("this waits for a block that is not among those that run")
        } else if is_full && self.most_residents() < self.room_on_a_card() {
            limit("the blocks that wait for each other have too many registers for the simulator")
        } else {
            is_full.then_some(Problem::WaitsForLaterBlock)
        };
        self.residents[0].block.report_endless_wait(problem);
        self.halt(0);
    }
}

fn take_turn(block: &mut Block, global: &Global, may_be_deadlocked: bool) -> Step<State> {
    block.clock.resume();
    match block.run_round(&mut |block, path| block.step(path, global))? {
        State::Waiting if may_be_deadlocked && block.is_stuck()? => Ok(State::Stuck),
        state => Ok(state),
    }
}

impl Device {
    /// Lends it to the block, or takes it back.
    fn exchange(&mut self, block: &mut Block) {
        std::mem::swap(&mut self.overlay, &mut block.overlay);
        std::mem::swap(&mut self.timeline, &mut block.clock.timeline);
    }
}

impl Queue {
    fn new(count: u64, choices: &mut Choices) -> Self {
        /// A prime above any count of blocks. Steps of this size reach each block once.
        const PRIME: u64 = 6_949_403_093;
        let last = count.saturating_sub(1);
        let (next, stride) = match choices.order {
            Order::Forward => (0, 1),
            Order::Reverse => (last, last),
            // Neighbours are the likeliest to talk, so an odd seed keeps them together.
            Order::Seeded(seed) if seed % 2 == 1 => (0, 1),
            Order::Seeded(_) => (choices.below(last + 1), PRIME),
        };
        Self { count, next, stride, lowest: 0, started: FxHashSet::default() }
    }

    fn take_next(&mut self) -> Option<u64> {
        while self.lowest < self.count {
            let nth = self.next;
            self.next = (nth + self.stride) % self.count;
            if nth >= self.lowest && !self.started.contains(&nth) {
                return Some(self.take(nth));
            }
        }
        None
    }

    fn take_lowest(&mut self) -> Option<u64> {
        (self.lowest < self.count).then(|| self.take(self.lowest))
    }

    fn take(&mut self, nth: u64) -> u64 {
        self.started.insert(nth);
        while self.started.remove(&self.lowest) {
            self.lowest += 1;
        }
        nth
    }
}
