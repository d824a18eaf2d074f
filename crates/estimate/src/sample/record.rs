//! Records what each warp of one block does.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use simulator::action::Action;
use simulator::trace::{Executed, Phase};
use simulator::{Location, Problem};

use super::skip::{Skip, Visit};
use super::{Access, LANES, Line, Subject, merge, turns, widen};
use crate::code::{Code, Op, Price, register_of};
use crate::{Cause, Caveat, Error};

/// Simulating an access is about this many times the work of simulating arithmetic.
const ACCESS_WORK: u64 = 12;
/// The same for each step of a tensor core.
const STEP_WORK: f64 = 12.0;
/// The further instructions of a division whose dividend is 0.
const SLOW_DIVISION: f64 = 33.0;
/// Lanes are matched one value at a time.
const PASSES_FOR_A_MATCH: f64 = 2.0;

/// What one block did.
pub(crate) struct Trace {
    pub warps: Vec<Vec<Event>>,
    /// The instructions of its longest warp, skipped trips included.
    pub length: f64,
    /// What it took to simulate.
    pub work: u64,
    pub caveats: Vec<Caveat>,
}

/// An instruction that a warp ran.
pub(crate) struct Event {
    pub pc: usize,
    /// How many lanes reached it.
    pub lanes: u32,
    /// How many runs of the instruction this one stands for.
    pub weight: f64,
    pub access: Option<Box<Access>>,
    /// Whether the assembler joins it to a neighbouring access, which then does its work.
    pub is_joined: bool,
    /// The phase of an mbarrier that it arrived at, gave copies to, or waited for.
    pub phase: Option<Phase>,
    /// Whether it divides a float that is 0 in some lane, which takes the routine's slow way.
    pub divides_zero: bool,
    /// If it is a `__match_any_sync`, how many different values its lanes have.
    pub values_to_match: u8,
}

impl Event {
    /// The lines of global or local memory that it touched.
    pub fn lines(&self) -> &[Line] {
        self.access.as_ref().map_or(&[], |access| &access.lines)
    }

    /// The machine instructions that it stands for, given the event after it.
    pub fn price(&self, code: &Code, next: Option<&Self>) -> Price {
        let mut price = code.issued(self.pc, next.map(|next| next.pc));
        price.instructions += if self.divides_zero { SLOW_DIVISION } else { 0.0 };
        price.passes += PASSES_FOR_A_MATCH * f64::from(self.values_to_match);
        price
    }
}

pub(super) enum Recorded {
    Whole(Trace),
    /// The block was stopped here.
    TooLong(Location),
}

#[derive(Default)]
struct Warp {
    events: Vec<Event>,
    /// The instructions that it has run or skipped.
    time: f64,
    /// Its latest visit to each loop.
    visits: Vec<Option<Visit>>,
    /// The event of its latest wait at an mbarrier, if that wait is not over.
    failed_wait: Option<usize>,
}

/// Runs the block at `place`. Of each long loop, `trips` trips stand for those that are skipped.
pub(super) fn record(
    subject: Subject,
    [x, y, z]: [u32; 3],
    trips: u32,
    most_work: u64,
) -> Result<Recorded, Error> {
    let Subject { kernel, code, launch, memory } = subject;
    let [width, height, _] = launch.grid();
    // The simulator refuses a grid so large that this would wrap.
    let index = z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x);
    let (mut warps, mut caveats) = (Vec::<Warp>::new(), Vec::new());
    let (mut work, mut latest_loop) = (0, 0);
    let mut sleep = None;

    let faults = kernel.trace(launch, memory, index, &mut |mut executed| {
        warps.resize_with(warps.len().max(executed.warp + 1), Warp::default);
        let (warp, op) = (&mut warps[executed.warp], &code.ops[executed.pc]);
        // A library sleeps between its tries at an mbarrier, and only the last try counts.
        if op.action == Action::Sleep && warp.failed_wait.is_none() {
            sleep = Some(op.instruction.location);
            return ControlFlow::Break(());
        }
        if let Some(opened) = op.opens {
            latest_loop = executed.pc;
            let cause = warp.start_trip(code, opened, trips, &mut executed);
            caveats.extend(cause.map(|cause| Caveat::at(cause, op.instruction.location)));
        }
        if op.takes_a_ticket {
            count_earlier_blocks(op, index, &mut executed);
        }
        let uses_memory = op.action.uses_memory();
        let access = uses_memory.then(|| Access::of(op, &executed, warp.time)).flatten();
        let requests = if op.action.is_bulk_copy() { executed.requests.len() as u64 } else { 1 };
        work += if access.is_some() { ACCESS_WORK * requests } else { 1 };
        work += (STEP_WORK * (op.price.mma + op.price.wgmma)) as u64;
        if op.action == Action::TestMbarrier {
            warp.forget_failed_wait(&executed);
        }
        let (lanes, divides_zero) = (executed.lanes.count_ones(), divides_zero(op, &executed));
        let values_to_match = values_to_match(op, &executed);
        let (Executed { pc, phase, .. }, access) = (executed, access.map(Box::new));
        warp.events.push(Event {
            pc,
            lanes,
            weight: 1.0,
            access,
            is_joined: false,
            phase,
            divides_zero,
            values_to_match,
        });
        warp.time += 1.0;
        if work > most_work { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if let Some(location) = sleep {
        return Err(Error::Sleeps(location));
    }
    if work > most_work {
        return Ok(Recorded::TooLong(code.ops[latest_loop].instruction.location));
    }
    for fault in faults {
        let location = fault.by.location;
        match fault.problem {
            Problem::Timeout(_) => return Ok(Recorded::TooLong(location)),
            Problem::Unsupported(what) => return Err(Error::Unsupported(what, location)),
            Problem::Trap(_) | Problem::BarrierDivergence(_) | Problem::StuckBarrier { .. } => {
                return Err(Error::Stops(location));
            }
            Problem::OutOfBounds(..) | Problem::Misaligned(..) => {
                caveats.push(Caveat::at(Cause::BadAddress, location));
            }
            // Skipped trips leave memory unwritten, so the other faults mean nothing here.
            _ => {}
        }
    }
    let length = warps.iter().map(|warp| warp.time).fold(0.0, f64::max);
    let mut warps: Vec<_> = warps.into_iter().map(|warp| warp.events).collect();
    widen::join_shared_accesses(code, &mut warps);
    warps.iter_mut().for_each(|events| merge::merge_stores(code, events));
    turns::count_rivals(&mut warps);
    Ok(Recorded::Whole(Trace { warps, length, work, caveats }))
}

/// The block runs alone, but on a card those before it would have taken their tickets.
fn count_earlier_blocks(op: &Op, blocks: u32, executed: &mut Executed) {
    for &register in &op.instruction.outputs {
        let tickets = executed.register(register).unwrap_or_default();
        executed.set_register(register, &tickets.map(|it| it.wrapping_add(blocks.into())));
    }
}

fn divides_zero(op: &Op, executed: &Executed) -> bool {
    op.divides_own_number && first_operands(op, executed).contains(&0)
}

fn values_to_match(op: &Op, executed: &Executed) -> u8 {
    let matches = op.action == Action::Shuffle && op.instruction.opcode.starts_with("match.any");
    if matches { first_operands(op, executed).len() as u8 } else { 0 }
}

/// The different values that the lanes have as an instruction's first operand.
fn first_operands(op: &Op, executed: &Executed) -> BTreeSet<u64> {
    let register = op.instruction.inputs.first().and_then(register_of);
    let values = register.and_then(|it| executed.register(it));
    let lanes = (0..LANES).filter(|lane| executed.lanes >> lane & 1 == 1);
    lanes.filter_map(|lane| Some(values?[lane])).collect()
}

impl Warp {
    /// How often a warp asks an mbarrier depends on the order in which the simulator runs the
    /// warps. On a card it sleeps in between, so only its last try counts.
    fn forget_failed_wait(&mut self, wait: &Executed) {
        if let Some(failed) = self.failed_wait.take()
            && self.events[failed..].iter().all(|it| it.access.is_none() && it.phase.is_none())
        {
            self.time -= self.events.drain(failed..).len() as f64;
        }
        self.failed_wait = wait.phase.is_none().then_some(self.events.len());
    }

    /// Called at the top of a loop. Skips trips if it can, and says if that was not safe.
    fn start_trip(
        &mut self,
        code: &Code,
        opened: usize,
        trips: u32,
        executed: &mut Executed,
    ) -> Option<Cause> {
        let the_loop = Some(&code.loops[opened]).filter(|it| !it.has_mbarrier)?;
        let came_round = self.events.last().is_some_and(|last| the_loop.body.contains(&last.pc));
        self.visits.resize_with(code.loops.len(), || None);
        let visit = &mut self.visits[opened];
        let Some(visit) =
            visit.as_mut().filter(|visit| came_round && visit.lanes == executed.lanes)
        else {
            *visit = Some(Visit::new(executed.lanes));
            return None;
        };
        let now = (self.events.len(), self.time);
        let Skip { first_event, weight, time, cause } =
            visit.next_trip(code, the_loop, trips, now, executed)?;
        self.events.iter_mut().skip(first_event).for_each(|event| event.weight *= weight);
        self.time += time;
        cause
    }
}
