//! The schedule of one warp.
//!
//! A warp does not wait for a load until it needs the value, and the assembler moves loads up as
//! far as it can. So loads that do not depend on each other overlap, and what counts is the
//! longest chain of instructions that do.

use simulator::action::{Action, Product};
use simulator::trace::Input;

use super::loads::Loads;
use super::units::in_a_quarter;
use super::{Ready, Sm};
use crate::code::{BARRIER_CYCLES, Code, Op, Unit};
use crate::demand::caches::Beyond;
use crate::sample::Event;

// In cycles. These differ little from one card to the next.
pub(super) const SHARED_LATENCY: f64 = 22.0;
const JUMP_LATENCY: f64 = 12.0;
/// The branch at the end of a routine waits for the instructions before it.
const ROUTINE_LATENCY: f64 = 30.0;
const SLOW_DIVISION_LATENCY: f64 = 270.0;
const BARRIER_LATENCY: f64 = 8.0;
/// A fence takes as long as this many trips to L2, and far longer if it is for the host too.
const FENCE: f64 = 1.5;
const SYSTEM_FENCE: f64 = 8.0;
/// The measured wait for a `wgmma` has the rest of its loop in it, which is scheduled here anyway.
const LOOP_AROUND_A_WGMMA: f64 = 36.0;
/// The assembler spreads other work out between `mma`s, so it goes on while they wait in line.
const LONGEST_QUEUE_OF_PRODUCTS: f64 = 200.0;
/// It has too few registers to move work on floats up any further than this.
const FURTHEST_AHEAD: f64 = 20.0;

/// What a warp does next.
pub(super) enum Next {
    /// It issues an instruction, at this time or later.
    At(f64),
    Barrier,
    Mbarrier,
    End,
}

pub(super) struct Warp<'a> {
    number: usize,
    events: &'a [Event],
    beyond: &'a [Beyond],
    /// The index of its next event, and when all that this needs is there.
    next: usize,
    start: Ready,
    /// When the latest instruction was issued.
    clock: f64,
    /// The same, with the trips that were skipped.
    pub life: f64,
    /// No instruction can be moved up to before this time.
    floor: f64,
    /// The same for arithmetic, which can pass a barrier.
    floor_of_arithmetic: f64,
    values: Vec<Ready>,
    loads: Loads,
    copies: Groups,
    products: Groups,
    trips: u32,
    /// When it began to wait for earlier blocks, and the cycles until later ones see its answer.
    first_poll: Option<f64>,
    pub turn: f64,
}

/// Work that goes on while the warp does something else. The warp closes it in groups.
#[derive(Default)]
struct Groups {
    closed: Vec<Ready>,
    open: Ready,
}

/// Lets these warps go on together, when the last has come and their stores are done.
pub(super) fn pass_barrier(warps: &mut [Warp], waiting: &[usize], sm: &Sm) {
    let mut arrivals: Vec<_> = waiting.iter().map(|&number| warps[number].clock).collect();
    arrivals.sort_by(f64::total_cmp);
    let counted = arrivals.iter().fold(0.0, |counted: f64, &at| counted.max(at) + BARRIER_CYCLES);
    let clock = arrivals.last().copied().unwrap_or(0.0);
    let life = waiting.iter().map(|&number| warps[number].life).fold(0.0, f64::max);
    let cycles = counted.max(sm.units.banks.free_at) - clock + BARRIER_LATENCY;
    for &number in waiting {
        let warp = &mut warps[number];
        (warp.clock, warp.life) = (clock, life + cycles * warp.events[warp.next].weight);
        let floor_of_arithmetic = warp.floor_of_arithmetic;
        warp.wait_for(cycles);
        warp.floor_of_arithmetic = floor_of_arithmetic;
        warp.next += 1;
    }
}

impl<'a> Warp<'a> {
    pub fn new(code: &Code, number: usize, events: &'a [Event], beyond: &'a [Beyond]) -> Self {
        Self {
            number,
            events,
            beyond,
            next: 0,
            start: Ready::default(),
            clock: 0.0,
            life: 0.0,
            floor: 0.0,
            floor_of_arithmetic: 0.0,
            values: vec![Ready::default(); code.values()],
            loads: Loads::default(),
            copies: Groups::default(),
            products: Groups::default(),
            trips: 0,
            first_poll: None,
            turn: 0.0,
        }
    }

    /// Finds out when its next instruction can start.
    pub fn prepare(&mut self, sm: &Sm) -> Next {
        let Some(event) = self.events.get(self.next) else { return Next::End };
        let op = &sm.code.ops[event.pc];
        let operands = op.reads.iter().map(|&read| self.values[read]);
        let ahead = if op.uses_floats() { self.clock - FURTHEST_AHEAD } else { 0.0 };
        let floor = if op.computation().is_some() { self.floor_of_arithmetic } else { self.floor };
        let start = operands.fold(Ready::at(floor.max(ahead)), Ready::or_later);
        self.start = start.or_later(match op.action {
            Action::Load(_) | Action::Atomic(..) | Action::AsyncCopy(_) => {
                self.loads.earliest(sm, op, event)
            }
            Action::WaitForCopies => self.copies.all_but(copies_left_running(op)),
            Action::WaitForProducts { left_running } => self.products.all_but(Some(left_running)),
            Action::TestMbarrier => match event.phase.map(|phase| sm.mbarriers.end_of(phase)) {
                Some(None) => return Next::Mbarrier,
                end => end.flatten().unwrap_or_default(),
            },
            Action::Barrier => {
                self.reach_barrier(sm, op, start);
                return Next::Barrier;
            }
            _ => Ready::default(),
        });
        Next::At(if is_issued(op, event) { self.clock.max(self.start.at) } else { self.clock })
    }

    /// Issues the instruction that was prepared.
    pub fn issue(&mut self, sm: &mut Sm) {
        let (event, before) = (&self.events[self.next], self.clock);
        let op = &sm.code.ops[event.pc];
        if is_issued(op, event) {
            if let Some(load) = self.start.load {
                let wait = (self.start.at - self.clock).max(0.0);
                sm.waits.add(load, wait * event.weight / sm.warps);
            }
            self.clock = self.clock.max(self.start.at);
        }
        self.note_turn(sm, op);
        let done = self.run(sm, op, event);
        op.writes.iter().for_each(|&written| self.values[written] = done);
        self.end_stretch(sm, op, event);
        self.next += 1;
        if self.next == self.events.len() {
            self.wait_for_the_slowest(sm);
        }
        self.life += (self.clock - before) * event.weight;
    }

    fn note_turn(&mut self, sm: &Sm, op: &Op) {
        if op.polls.is_some() {
            self.first_poll.get_or_insert(self.clock);
        }
        if let Some(since) = self.first_poll
            && op.is_seen_by_other_blocks()
        {
            // A store goes to L2, and the poll that is then under way just misses it.
            self.turn = self.clock + 2.0 * sm.latency.l2 - since;
        }
    }

    /// Keeps the SM's units busy with an instruction, and returns when its results are ready.
    fn run(&mut self, sm: &mut Sm, op: &Op, event: &Event) -> Ready {
        let (start, beyond) = (self.start, self.beyond[self.next]);
        if let Action::MatrixProduct(product) = op.action {
            return self.multiply(sm, op, product);
        }
        if is_issued(op, event) {
            let price = event.price(sm.code, self.events.get(self.next + 1));
            if price.passes > 0.0 {
                sm.units.banks.join(self.clock, price.passes);
            }
            self.clock = sm.units.start(self.number, price, self.clock, &sm.card.measured);
            self.clock += op.price.cycles_in_a_warp();
        }
        let mut done = start.after(op.latency);
        match op.action {
            Action::Load(_) | Action::Store(_) | Action::Atomic(..) | Action::AsyncCopy(_) => {
                done = self.loads.access(sm, (op, event, beyond), start, &mut self.clock);
                if matches!(op.action, Action::AsyncCopy(_)) {
                    self.copies.add(done);
                }
            }
            Action::Shuffle => {
                done = start.after(SHARED_LATENCY + sm.units.banks.join(self.clock, 1.0))
            }
            Action::CommitCopies => self.copies.close(),
            Action::CommitProducts => self.products.close(),
            Action::BulkStore if event.access.is_some() => {
                self.copies.add(Ready::at(self.clock + sm.latency.l2));
            }
            Action::TestMbarrier => done = Ready::at(start.at + SHARED_LATENCY),
            _ => self.arrive(sm, op, event, beyond),
        }
        done
    }

    /// Tells an mbarrier when the copies that an instruction hands to it will be done.
    fn arrive(&mut self, sm: &mut Sm, op: &Op, event: &Event, beyond: Beyond) {
        let Some(phase) = event.phase else { return };
        let done = match op.action {
            Action::BulkLoad => {
                let lines =
                    sm.mbarriers.add_lines(phase, sm.latency.lines(event.pc, beyond.awaited));
                let on_the_way = beyond.cycles_from_l2();
                let queueing = sm.units.from_l2.join(self.clock, on_the_way) + on_the_way;
                let cycles = sm.latency.of(lines).max(sm.latency.l2 + queueing);
                Ready { at: self.clock + cycles, load: Some(event.pc) }
            }
            Action::TrackCopies => self.copies.latest(),
            _ => Ready::at(self.clock + SHARED_LATENCY),
        };
        sm.mbarriers.arrive(phase, done);
    }

    /// The result of an `mma` is waited for when it is used, and that of a `wgmma` with its group.
    fn multiply(&mut self, sm: &mut Sm, op: &Op, product: Product) -> Ready {
        let measured = &sm.card.measured;
        let begins = sm.units.start(self.number, op.price, self.clock, measured);
        let ends = begins + in_a_quarter(Unit::TensorCores, op.price, measured);
        if product.is_async {
            sm.units.banks.join(self.clock, op.price.passes);
            let ends = ends.max(sm.units.banks.free_at);
            self.clock += op.price.cycles_in_a_warp();
            let latency = measured.wgmma_latency_cycles.unwrap_or(0.0) - LOOP_AROUND_A_WGMMA;
            self.products.add(Ready::at(ends + latency.max(0.0)));
            return self.start;
        }
        self.clock =
            self.clock.max(begins - LONGEST_QUEUE_OF_PRODUCTS) + op.price.cycles_in_a_warp();
        self.start.after(ends - begins + measured.mma_latency_cycles.unwrap_or(0.0))
    }

    /// Nothing moves up past a jump or a wait.
    fn end_stretch(&mut self, sm: &Sm, op: &Op, event: &Event) {
        match op.action {
            Action::DeviceFence => {
                let is_for_the_host = op.instruction.opcode.contains(".sys");
                self.wait_for(sm.latency.l2 * if is_for_the_host { SYSTEM_FENCE } else { FENCE });
            }
            Action::Jump if op.becomes_guards && !op.follows_data => {}
            Action::Jump if !is_issued(op, event) || self.is_unrolled_away(op) => {}
            _ if op.orders_the_code() => {
                let next = self.events.get(self.next + 1);
                let is_taken = next.is_some_and(|next| next.pc != event.pc + 1);
                self.wait_for(if is_taken { JUMP_LATENCY } else { 0.0 });
            }
            _ if event.divides_zero => self.wait_for(SLOW_DIVISION_LATENCY),
            _ if op.price.has_a_branch() => self.wait_for(ROUTINE_LATENCY),
            _ => {}
        }
    }

    /// Whether this run of a jump is one of those that unrolling removes.
    fn is_unrolled_away(&mut self, jump: &Op) -> bool {
        let ends_a_trip = jump.guard().is_some();
        self.trips += u32::from(ends_a_trip);
        jump.unrolled > 1 && !(ends_a_trip && self.trips.is_multiple_of(jump.unrolled))
    }

    fn reach_barrier(&mut self, sm: &Sm, op: &Op, start: Ready) {
        let before = self.clock;
        self.clock = self.clock.max(start.at) + op.price.cycles_in_a_warp();
        self.wait_for_the_slowest(sm);
        self.life += (self.clock - before) * self.events[self.next].weight;
    }

    /// A barrier, like the end of the block, waits for the warp whose loads were the least lucky.
    fn wait_for_the_slowest(&mut self, sm: &Sm) {
        self.clock += self.loads.wait_for_the_slowest(sm, self.clock);
    }

    /// Lets time pass, and keeps later instructions from moving up.
    fn wait_for(&mut self, cycles: f64) {
        self.clock += cycles;
        (self.floor, self.floor_of_arithmetic) = (self.clock, self.clock);
        self.loads.forget_stores();
    }
}

/// An instruction that the assembler drops does not wait.
fn is_issued(op: &Op, event: &Event) -> bool {
    op.price.instructions > 0.0 && !event.is_joined
}

/// `None` for `cp.async.wait_all`.
fn copies_left_running(wait: &Op) -> Option<u64> {
    if let [Input::Constant(groups)] = wait.instruction.inputs[..] { Some(groups) } else { None }
}

impl Groups {
    fn add(&mut self, done: Ready) {
        self.open = self.open.or_later(done);
    }

    fn close(&mut self) {
        self.closed.push(std::mem::take(&mut self.open));
    }

    fn latest(&self) -> Ready {
        self.closed.iter().copied().fold(self.open, Ready::or_later)
    }

    /// When all closed groups are done but the last few. With no number, the open one counts too.
    fn all_but(&mut self, left_running: Option<u64>) -> Ready {
        if left_running.is_none() {
            self.close();
        }
        let finished = (self.closed.len() as u64).saturating_sub(left_running.unwrap_or(0));
        self.closed.drain(..finished as usize).fold(Ready::default(), Ready::or_later)
    }
}
