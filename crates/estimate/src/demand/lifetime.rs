//! How long one block lives if it has the card to itself.
//!
//! A warp does not wait for a load until it needs the value, and the assembler moves loads up as
//! far as it can. So loads that do not depend on each other overlap, and what counts is the
//! longest chain of instructions that do.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use simulator::trace::{Input, Phase};

use super::Tally;
use super::caches::{Beyond, Traffic};
use crate::Card;
use crate::code::{Code, Kind, Op};
use crate::sample::{Event, Trace};

// In cycles. These differ little from one card to the next.
const SHARED_LATENCY: f64 = 22.0;
const L1_LATENCY: f64 = 30.0;
const CYCLES_PER_WAVEFRONT: f64 = 2.0;
const JUMP_LATENCY: f64 = 12.0;
const BARRIER_LATENCY: f64 = 12.0;
const BARRIER_LATENCY_PER_WARP: f64 = 2.0;
/// The registers that a thread cannot spare for loads in flight.
const BUSY_REGISTERS: u32 = 12;

/// One block's life, in cycles.
#[derive(Default)]
pub(crate) struct Lifetime {
    pub cycles: f64,
    /// The cycles that an average warp spends waiting for each load.
    pub waits: Tally,
}

/// The cycles until memory answers.
#[derive(Clone, Copy)]
struct Latency {
    l2: f64,
    dram: f64,
    /// DRAM's latency varies, so the slowest of twice as many lines takes this much longer.
    per_doubling: f64,
    /// The share of the lines asked of L2 that it has to fetch.
    from_dram: f64,
}

impl Latency {
    /// The wait for the last of this many lines.
    fn of(self, lines: f64) -> f64 {
        let any_from_dram = 1.0 - (1.0 - self.from_dram).powf(lines);
        let slowest = self.dram + self.per_doubling * (lines * self.from_dram).max(1.0).log2();
        self.l2 + any_from_dram * (slowest - self.l2)
    }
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
        card: &Card,
        (trace, traffic): (&Trace, &Traffic),
        from_dram: f64,
    ) -> Self {
        let cycles = |nanoseconds: f64| nanoseconds * card.measured.clock_ghz;
        let latency = Latency {
            l2: cycles(card.measured.l2_latency_ns),
            dram: cycles(card.measured.dram_latency_ns),
            per_doubling: cycles(card.measured.dram_spread_ns),
            from_dram,
        };
        let warps = trace.warps.len() as f64;
        let (mut phases, mut waits) = (Vec::<f64>::new(), Tally::default());
        let mut deliveries = FxHashMap::default();
        // The warps that ask TMA for tiles go first, so that the others know how long to wait.
        let mut in_order: Vec<_> = trace.warps.iter().zip(&traffic.beyond).collect();
        in_order.sort_by_cached_key(|(events, _)| {
            !events.iter().any(|it| code.ops[it.pc].kind == Kind::BulkLoad && it.phase.is_some())
        });
        for (events, beyond) in in_order {
            let mut warp = Warp::new(code, latency, &mut deliveries);
            let (mut phase, mut spent) = (0, 0.0);
            for (index, (event, &beyond)) in events.iter().zip(beyond).enumerate() {
                let before = warp.clock;
                if let Some((load, wait)) = warp.issue(event, beyond, events.get(index + 1)) {
                    waits.add(load, wait * event.weight / warps);
                }
                let is_barrier = code.ops[event.pc].kind == Kind::Barrier;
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
                    phases.resize(phases.len().max(phase + 1), 0.0);
                    phases[phase] = phases[phase].max(std::mem::take(&mut spent));
                    phase += 1;
                    warp.passed.push(warp.clock);
                }
            }
        }
        Self { cycles: phases.iter().sum(), waits }
    }
}

impl<'a> Warp<'a> {
    fn new(
        code: &'a Code,
        latency: Latency,
        deliveries: &'a mut FxHashMap<Phase, Delivery>,
    ) -> Self {
        Self {
            code,
            latency,
            values: vec![Ready::default(); code.values],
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
        match op.kind {
            Kind::Load | Kind::Atomic | Kind::AsyncCopy => {
                (start, done) = self.load(op, event, beyond, start);
            }
            Kind::Shuffle => done.at = start.at + SHARED_LATENCY,
            Kind::AsyncCommit => self.copies.push(Ready::default()),
            Kind::AsyncWait => start = start.or_later(self.finished_copies(op)),
            Kind::BulkLoad | Kind::AsyncArrive => self.deliver(op, event, beyond, start),
            Kind::BulkStore if event.access.is_some() => {
                let at = start.at.max(self.clock) + self.latency.l2;
                self.add_to_open_group(Ready { at, load: None });
            }
            Kind::MbarrierWait => {
                start = start.or_later(self.delivered(event));
                done = Ready { at: start.at + SHARED_LATENCY, load: None };
            }
            _ => {}
        }
        if matches!(op.kind, Kind::Store | Kind::Atomic) {
            let (latest, base) = &mut self.stores[usize::from(op.opcode().has("shared"))];
            let same_base = base.is_none_or(|base| base == op.instruction.inputs[0]);
            *base = Some(if same_base { op.instruction.inputs[0] } else { Input::OfThread });
            *latest = latest.or_later(start);
        }
        op.writes.iter().for_each(|&written| self.values[written] = done);

        // An instruction that the assembler drops does not wait.
        let issued = op.price.instructions > 0.0 && !event.is_joined;
        let wait = if issued { (start.at - self.clock).max(0.0) } else { 0.0 };
        self.clock += wait + if issued { op.price.cycles_in_a_warp() } else { 0.0 };
        match op.kind {
            Kind::Fence => self.wait_for(self.latency.l2),
            Kind::Jump if op.becomes_guards && !op.follows_data => {}
            Kind::Jump if self.is_unrolled_away(op) => {}
            kind if kind.orders_the_code() => {
                let is_taken = next.is_some_and(|next| next.pc != event.pc + 1);
                self.wait_for(if is_taken { JUMP_LATENCY } else { 0.0 });
            }
            _ if op.price.has_a_branch() => self.wait_for(0.0),
            _ => {}
        }
        start.load.map(|load| (load, wait))
    }

    /// When a load can start, and when its value arrives.
    fn load(&mut self, op: &Op, event: &Event, beyond: Beyond, mut start: Ready) -> (Ready, Ready) {
        let Some(access) = &event.access else {
            return (start, Ready { at: start.at + op.latency, ..start });
        };
        let is_shared = access.lines.is_empty();
        // The assembler cannot tell two pointers apart, unless the code says `__restrict__`.
        let (store, base) = self.stores[usize::from(is_shared)];
        if !op.opcode().has("nc") && base != Some(op.instruction.inputs[0]) {
            start = start.or_later(store);
        }
        // The banks serve a warp's loads in turn.
        let wavefronts = access.wavefronts.actual as f64;
        let passes = (self.banks_free - start.at).max(0.0) + CYCLES_PER_WAVEFRONT * wavefronts;
        self.banks_free = start.at + passes;
        if is_shared {
            return (start, Ready { at: start.at + SHARED_LATENCY + passes, ..start });
        }

        let words = op.writes.len() * op.opcode().result_words() as usize;
        let room = self.code.registers.max(32) - BUSY_REGISTERS;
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
        if op.kind == Kind::AsyncCopy {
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
        let done = if op.kind == Kind::BulkLoad {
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
