//! How long one block lives if it has the card to itself.
//!
//! A warp does not wait for a load until it needs the value, and the assembler moves loads up as
//! far as it can. So loads that do not depend on each other overlap, and what counts is the
//! longest chain of instructions that do.

use std::collections::VecDeque;

use card::Card;
use rustc_hash::FxHashMap;
use simulator::Space;
use simulator::action::Action;
use simulator::trace::{Input, Phase};

use super::Tally;
use super::caches::{Beyond, Traffic};
use super::latency::Latency;
use crate::code::{Code, Op};
use crate::sample::{Event, Trace, Turns};

// In cycles. These differ little from one card to the next.
const SHARED_LATENCY: f64 = 22.0;
const L1_LATENCY: f64 = 30.0;
const CYCLES_PER_WAVEFRONT: f64 = 2.0;
const JUMP_LATENCY: f64 = 12.0;
/// The branch at the end of a routine waits for the instructions before it.
const ROUTINE_LATENCY: f64 = 30.0;
const BARRIER_LATENCY: f64 = 12.0;
const BARRIER_LATENCY_PER_WARP: f64 = 2.0;
/// A lane waits for this share of the tries of another warp at its address. The rest overlap.
const WAIT_FOR_A_RIVAL: f64 = 0.75;
/// The registers that a thread cannot spare for loads in flight.
const BUSY_REGISTERS: u32 = 12;

/// One block's life, in cycles.
#[derive(Default)]
pub(crate) struct Lifetime {
    pub cycles: f64,
    /// The cycles until an average warp ends.
    pub of_a_warp: f64,
    /// The cycles that an average warp spends waiting for each load.
    pub waits: Tally,
}

/// When a value is ready, and the load from global memory that it waited for, if any.
#[derive(Clone, Copy, Default)]
struct Ready {
    at: f64,
    load: Option<usize>,
}

impl Ready {
    fn or_later(self, other: Self) -> Self {
        if other.at > self.at { other } else { self }
    }
}

/// The copies that one phase of an mbarrier waits for. Any warp may have started them.
#[derive(Clone, Copy, Default)]
struct Delivery {
    /// The lines that TMA fetches for it.
    lines: f64,
    /// Each warp has its own clock, so `done` counts from a barrier: the last of this many.
    barriers: usize,
    done: Ready,
}

/// The schedule of one warp.
struct Warp<'a> {
    code: &'a Code,
    registers: u32,
    latency: Latency,
    values: Vec<Ready>,
    /// When the latest instruction was issued.
    clock: f64,
    /// No instruction can be moved up to before this time.
    floor: f64,
    /// The latest stores to global and to shared memory, which a load may not pass, and their
    /// address registers.
    stores: [(Ready, Option<Input>); 2],
    /// When the banks will have served the warp's loads so far.
    banks_free: f64,
    /// When each register that a load is filling will be free again.
    in_flight: VecDeque<Ready>,
    /// The lines that are being waited for together, and when the first of them arrives.
    batch: (f64, f64),
    /// When each group of asynchronous copies is done. The last is still open.
    copies: Vec<Ready>,
    deliveries: &'a mut FxHashMap<Phase, Delivery>,
    /// When it started, and when it passed each barrier.
    passed: Vec<f64>,
    trips: u32,
}

impl Lifetime {
    pub(super) fn of(
        code: &Code,
        registers: u32,
        card: &Card,
        (trace, traffic): (&Trace, &Traffic),
        from_dram: f64,
    ) -> Self {
        let latency = Latency::new(card, from_dram);
        let warps = trace.warps.len() as f64;
        let (mut phases, mut waits) = (Vec::<f64>::new(), Tally::default());
        // For each warp, its last phase and the time that it spent in it.
        let mut last_phases = Vec::new();
        let mut deliveries = FxHashMap::default();
        // The warps that ask TMA for tiles go first, so that the others know how long to wait.
        let mut in_order: Vec<_> = trace.warps.iter().zip(&traffic.beyond).collect();
        in_order.sort_by_cached_key(|(events, _)| {
            !events
                .iter()
                .any(|it| code.ops[it.pc].action == Action::BulkLoad && it.phase.is_some())
        });
        for (events, beyond) in in_order {
            let mut warp = Warp::new(code, registers, latency, &mut deliveries);
            let (mut phase, mut spent) = (0, 0.0);
            for (index, (event, &beyond)) in events.iter().zip(beyond).enumerate() {
                let before = warp.clock;
                if let Some((load, wait)) = warp.issue(event, beyond, events.get(index + 1)) {
                    waits.add(load, wait * event.weight / warps);
                }
                let is_barrier = code.ops[event.pc].action == Action::Barrier;
                if is_barrier {
                    warp.wait_for(BARRIER_LATENCY + BARRIER_LATENCY_PER_WARP * warps);
                }
                // A barrier, like the end of the block, waits for the slowest warp.
                let ends_phase = is_barrier || index + 1 == events.len();
                if ends_phase {
                    warp.wait_for_the_slowest_of(warps);
                }
                spent += (warp.clock - before) * event.weight;
                if ends_phase {
                    last_phases.extend((index + 1 == events.len()).then_some((phase, spent)));
                    phases.resize(phases.len().max(phase + 1), 0.0);
                    phases[phase] = phases[phase].max(std::mem::take(&mut spent));
                    phase += 1;
                    warp.passed.push(warp.clock);
                }
            }
        }
        let life = |&(phase, last): &(usize, f64)| phases[..phase].iter().sum::<f64>() + last;
        let of_a_warp = last_phases.iter().map(life).sum::<f64>() / warps;
        Self { cycles: phases.iter().sum(), of_a_warp, waits }
    }
}

impl<'a> Warp<'a> {
    fn new(
        code: &'a Code,
        registers: u32,
        latency: Latency,
        deliveries: &'a mut FxHashMap<Phase, Delivery>,
    ) -> Self {
        Self {
            code,
            registers,
            latency,
            values: vec![Ready::default(); code.values()],
            clock: 0.0,
            floor: 0.0,
            stores: Default::default(),
            banks_free: 0.0,
            in_flight: VecDeque::new(),
            batch: (0.0, 0.0),
            copies: vec![Ready::default()],
            deliveries,
            passed: vec![0.0],
            trips: 0,
        }
    }

    /// Schedules one instruction. If it had to wait for a load, returns that, and the wait.
    fn issue(
        &mut self,
        event: &Event,
        beyond: Beyond,
        next: Option<&Event>,
    ) -> Option<(usize, f64)> {
        let op = &self.code.ops[event.pc];
        let operands = op.reads.iter().map(|&read| self.values[read]);
        let mut start = operands.fold(Ready { at: self.floor, load: None }, Ready::or_later);
        let mut done = Ready { at: start.at + op.latency, ..start };
        match op.action {
            Action::Load(_) | Action::Atomic(..) | Action::AsyncCopy(_) => {
                (start, done) = self.load(op, event, beyond, start);
            }
            Action::Shuffle => done.at = start.at + SHARED_LATENCY,
            Action::CommitCopies => self.copies.push(Ready::default()),
            Action::WaitForCopies => start = start.or_later(self.finished_copies(op)),
            Action::BulkLoad | Action::TrackCopies => self.deliver(op, event, beyond, start),
            Action::BulkStore if event.access.is_some() => {
                let at = start.at.max(self.clock) + self.latency.l2;
                self.add_to_open_group(Ready { at, load: None });
            }
            Action::TestMbarrier => {
                start = start.or_later(self.delivered(event));
                done = Ready { at: start.at + SHARED_LATENCY, load: None };
            }
            _ => {}
        }
        if matches!(op.action, Action::Store(_) | Action::Atomic(..)) {
            let (latest, base) = &mut self.stores[usize::from(op.is_in(Space::Shared))];
            let same_base = base.is_none_or(|base| base == op.instruction.inputs[0]);
            *base = Some(if same_base { op.instruction.inputs[0] } else { Input::OfThread });
            *latest = latest.or_later(start);
        }
        op.writes.iter().for_each(|&written| self.values[written] = done);

        // An instruction that the assembler drops does not wait.
        let issued = op.price.instructions > 0.0 && !event.is_joined;
        let wait = if issued { (start.at - self.clock).max(0.0) } else { 0.0 };
        self.clock += wait + if issued { op.price.cycles_in_a_warp() } else { 0.0 };
        match op.action {
            Action::DeviceFence => self.wait_for(self.latency.l2),
            Action::Jump if op.becomes_guards && !op.follows_data => {}
            Action::Jump if self.is_unrolled_away(op) => {}
            _ if op.orders_the_code() => {
                let is_taken = next.is_some_and(|next| next.pc != event.pc + 1);
                self.wait_for(if is_taken { JUMP_LATENCY } else { 0.0 });
            }
            _ if op.price.has_a_branch() => self.wait_for(ROUTINE_LATENCY),
            _ => {}
        }
        start.load.map(|load| (load, wait))
    }

    /// When a load can start, and when its value arrives.
    fn load(&mut self, op: &Op, event: &Event, beyond: Beyond, mut start: Ready) -> (Ready, Ready) {
        let Some(access) = &event.access else {
            return (start, Ready { at: start.at + op.latency, ..start });
        };
        match &access.turns {
            Some(Turns::Constants { addresses, .. }) => {
                let cycles = L1_LATENCY + CYCLES_PER_WAVEFRONT * *addresses as f64;
                return (start, Ready { at: start.at + cycles, ..start });
            }
            // The warp cannot go on until its last lane has got through.
            Some(Turns::Retries(retries)) => {
                let turns = retries.tries as f64 * (1.0 + WAIT_FOR_A_RIVAL * retries.rivals);
                start.at = start.at.max(self.clock) + turns * self.latency.retry;
                return (start, start);
            }
            _ => {}
        }
        let is_shared = access.lines.is_empty();
        // The assembler cannot tell two pointers apart, unless the code says `__restrict__`.
        let (store, base) = self.stores[usize::from(is_shared)];
        let is_read_only = op.action.transfer().is_some_and(|it| it.is_read_only);
        if !is_read_only && base != Some(op.instruction.inputs[0]) {
            start = start.or_later(store);
        }
        // The banks serve a warp's loads in turn.
        let wavefronts = access.wavefronts.actual as f64;
        let passes = (self.banks_free - start.at).max(0.0) + CYCLES_PER_WAVEFRONT * wavefronts;
        // The assembler starts later loads before an atomic that waits for its operand.
        if !matches!(op.action, Action::Atomic(..)) {
            self.banks_free = start.at + passes;
        }
        if is_shared {
            return (start, Ready { at: start.at + SHARED_LATENCY + passes, ..start });
        }

        let words = op.writes.len() * op.result_words() as usize;
        let room = self.registers.max(32) - BUSY_REGISTERS;
        while self.in_flight.len() + words > room as usize {
            start = start.or_later(self.in_flight.pop_front().unwrap_or_default());
        }
        let mut latency = L1_LATENCY;
        if beyond.awaited > 0 {
            if start.at >= self.batch.1 {
                self.batch = (0.0, start.at + self.latency.l2);
            }
            self.batch.0 += f64::from(beyond.awaited);
            latency = self.latency.of(self.batch.0);
        }
        let done = Ready { at: start.at + latency + passes, load: Some(event.pc) };
        self.in_flight.extend(std::iter::repeat_n(done, words));
        if matches!(op.action, Action::AsyncCopy(_)) {
            self.add_to_open_group(done);
        }
        (start, done)
    }

    fn add_to_open_group(&mut self, done: Ready) {
        if let Some(open) = self.copies.last_mut() {
            *open = open.or_later(done);
        }
    }

    /// Notes when the copies that an instruction hands to an mbarrier will be done.
    fn deliver(&mut self, op: &Op, event: &Event, beyond: Beyond, start: Ready) {
        let Some(phase) = event.phase else { return };
        let delivery = self.deliveries.entry(phase).or_default();
        delivery.lines += f64::from(beyond.awaited);
        let done = if op.action == Action::BulkLoad {
            let at = start.at.max(self.clock) + self.latency.of(delivery.lines);
            Ready { at, load: Some(event.pc) }
        } else {
            self.copies.iter().copied().fold(Ready::default(), Ready::or_later)
        };
        let barriers = self.passed.len() - 1;
        let done = Ready { at: done.at - self.passed[barriers], ..done };
        if (barriers, done.at) > (delivery.barriers, delivery.done.at) {
            (delivery.barriers, delivery.done) = (barriers, done);
        }
    }

    /// When the copies that a wait at an mbarrier is for are done, on this warp's clock.
    fn delivered(&self, wait: &Event) -> Ready {
        let Some(&Delivery { barriers, done, .. }) =
            wait.phase.and_then(|phase| self.deliveries.get(&phase))
        else {
            return Ready::default();
        };
        Ready { at: self.passed.get(barriers).unwrap_or(&self.clock) + done.at, ..done }
    }

    /// When all groups of copies are done but those that a `cp.async.wait_group` leaves running.
    fn finished_copies(&mut self, op: &Op) -> Ready {
        let running = match op.instruction.inputs[..] {
            [Input::Constant(groups)] => groups as usize + 1,
            _ => 0,
        };
        let finished = self.copies.drain(..self.copies.len().saturating_sub(running));
        let finished = finished.fold(Ready::default(), Ready::or_later);
        self.copies.resize(self.copies.len().max(1), Ready::default());
        finished
    }

    /// Whether this run of a jump is one of those that unrolling removes.
    fn is_unrolled_away(&mut self, jump: &Op) -> bool {
        let ends_a_trip = jump.guard().is_some();
        self.trips += u32::from(ends_a_trip);
        jump.unrolled > 1 && !(ends_a_trip && self.trips.is_multiple_of(jump.unrolled))
    }

    /// Lets time pass, and keeps later instructions from moving up.
    fn wait_for(&mut self, cycles: f64) {
        self.clock += cycles;
        self.floor = self.clock;
        self.stores = Default::default();
    }

    fn wait_for_the_slowest_of(&mut self, warps: f64) {
        let (lines, arrival) = self.batch;
        // Lines that are still on their way are not needed before this point.
        if lines > 0.0 && arrival <= self.clock {
            self.wait_for(self.latency.of(lines * warps) - self.latency.of(lines));
            self.batch.0 = 0.0;
        }
    }
}
