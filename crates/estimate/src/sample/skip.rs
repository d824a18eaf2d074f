//! Skips the middle of a long loop.
//!
//! The first trip is run as it is. The next few are the sample. Counters and pointers grow by the
//! same step on each of those, so we can tell on which trip a comparison will change its answer.
//! We move the counters on to just before that trip, and let the sample stand for those between.

use std::collections::BTreeMap;

use simulator::action::{NumberKind, Operator, Test};
use simulator::trace::{Executed, Input};

use super::LANES;
use crate::Cause;
use crate::code::{Code, Comparison, Loop, Op};

/// The trips that are left to run after a skip, so that the loop ends by itself.
const LAST_TRIPS: u64 = 2;
/// Trips count as alike if the halves of the sample differ by less than this share.
const ALIKE: f64 = 0.1;

type Values = BTreeMap<usize, [u64; LANES]>;

/// One warp's way through one loop.
pub(super) struct Visit {
    pub lanes: u32,
    /// The trips finished since the loop began, or since the last skip.
    finished: u32,
    /// The warp's number of events, and its time, when the sample began.
    start: (usize, f64),
    halfway: f64,
    /// The registers when the sample began, and before its last trip.
    at_start: Values,
    before_last: Values,
}

/// How to account for trips that were skipped.
pub(super) struct Skip {
    /// Each event from this one on now stands for `weight` times as many.
    pub first_event: usize,
    pub weight: f64,
    /// The instructions that were skipped.
    pub time: f64,
    /// Why the sample may not stand for them.
    pub cause: Option<Cause>,
}

/// A value that grows by the same step on every trip.
#[derive(Clone, Copy)]
struct Counter {
    now: [u64; LANES],
    step: [u64; LANES],
}

impl Visit {
    pub fn new(lanes: u32) -> Self {
        let (at_start, before_last) = Default::default();
        Self { lanes, finished: 0, start: (0, 0.0), halfway: 0.0, at_start, before_last }
    }

    /// Called when the warp comes back to the top, with its number of events and its time.
    pub fn next_trip(
        &mut self,
        code: &Code,
        the_loop: &Loop,
        trips: u32,
        now: (usize, f64),
        executed: &mut Executed,
    ) -> Option<Skip> {
        let values = |executed: &Executed| -> Values {
            let registers = the_loop.registers.keys();
            registers.filter_map(|&number| Some((number, executed.register(number)?))).collect()
        };
        self.finished += 1;
        if self.finished == 1 {
            (self.start, self.at_start) = (now, values(executed));
        }
        if self.finished == 1 + trips / 2 {
            self.halfway = now.1;
        }
        if self.finished == trips {
            self.before_last = values(executed);
        }
        if self.finished <= trips {
            return None;
        }
        self.finished = 0;

        let counters = self.counters(the_loop, trips, &values(executed));
        let (skipped, cause) = self.trips_to_skip(code, the_loop, &counters)?;
        for (&register, Counter { now, step }) in &counters {
            let later = |lane: usize| now[lane].wrapping_add(step[lane].wrapping_mul(skipped));
            executed.set_register(register, &std::array::from_fn(later));
        }
        let (first_half, second_half) = (self.halfway - self.start.1, now.1 - self.halfway);
        let differ = (first_half - second_half).abs() > ALIKE * first_half;
        let share = skipped as f64 / f64::from(trips);
        Some(Skip {
            first_event: self.start.0,
            weight: 1.0 + share,
            time: (first_half + second_half) * share,
            cause: cause.or(differ.then_some(Cause::TripsDiffer)),
        })
    }

    fn counters(&self, the_loop: &Loop, trips: u32, values: &Values) -> BTreeMap<usize, Counter> {
        let counter = |(&register, now): (&usize, &[u64; LANES])| {
            let (start, before) = (self.at_start.get(&register)?, self.before_last.get(&register)?);
            let step = std::array::from_fn(|lane| now[lane].wrapping_sub(before[lane]));
            let is_steady = self.active().all(|lane| {
                let expected = start[lane].wrapping_add(step[lane].wrapping_mul(trips.into()));
                number(expected ^ now[lane], the_loop.registers[&register], false) == 0
            });
            is_steady.then_some((register, Counter { now: *now, step }))
        };
        values.iter().filter_map(counter).collect()
    }

    /// `None` if the end is near, or cannot be foreseen.
    fn trips_to_skip(
        &self,
        code: &Code,
        the_loop: &Loop,
        counters: &BTreeMap<usize, Counter>,
    ) -> Option<(u64, Option<Cause>)> {
        let (mut exit, mut other) = (u64::MAX, u64::MAX);
        let mut may_end_sooner = the_loop.has_other_exit;
        for &Comparison { pc, is_exit } in &the_loop.comparisons {
            match (self.trips_until_change(&code.ops[pc], counters), is_exit) {
                (Some(trips), true) => exit = exit.min(trips),
                (Some(trips), false) => other = other.min(trips),
                (None, _) => may_end_sooner |= is_exit,
            }
        }
        // Warps that meet at a barrier must skip alike, and only the exit is the same for all.
        let alike = if the_loop.has_barrier { exit } else { exit.min(other) };
        // An even number keeps a pair of buffers that take turns in step.
        let skipped = alike.saturating_sub(LAST_TRIPS) & !1;
        let cause = if may_end_sooner {
            Some(Cause::LoopEnd)
        } else {
            ((other as f64) < skipped as f64 * (1.0 - ALIKE)).then_some(Cause::TripsDiffer)
        };
        (exit < u64::MAX && skipped > 0).then_some((skipped, cause))
    }

    /// The trips until a comparison first changes its answer in some lane: `u64::MAX` for never,
    /// and `None` if it compares something other than counters.
    fn trips_until_change(&self, setp: &Op, counters: &BTreeMap<usize, Counter>) -> Option<u64> {
        let operand = |index: usize| match *setp.instruction.inputs.get(index)? {
            Input::Register(register) => counters.get(&register).copied(),
            Input::Constant(value) => Some(Counter { now: [value; LANES], step: [0; LANES] }),
            _ => None,
        };
        let (left, right, comparison) = (operand(0)?, operand(1)?, setp.computation()?);
        let (kind, bits) = (comparison.operand.kind, comparison.operand.bits);
        let holds = |gap: i128| match comparison.operator {
            Operator::Compare(Test::Less) => gap < 0,
            Operator::Compare(Test::Greater) => gap > 0,
            _ => gap == 0,
        };
        let in_lane = |lane: usize| {
            let value =
                |counter: &Counter| number(counter.now[lane], bits, kind != NumberKind::Unsigned);
            let gap = value(&left) - value(&right);
            let slope = number(left.step[lane].wrapping_sub(right.step[lane]), bits, true);
            let meet = (-gap).checked_div(slope)?;
            (meet.max(1)..=meet + 1).find(|trips| holds(gap + trips * slope) != holds(gap))
        };
        let soonest = self.active().filter_map(in_lane).min();
        Some(soonest.and_then(|trips| trips.try_into().ok()).unwrap_or(u64::MAX))
    }

    fn active(&self) -> impl Iterator<Item = usize> {
        (0..LANES).filter(|lane| self.lanes >> lane & 1 == 1)
    }
}

/// The low `bits` of a register, as a number.
fn number(register: u64, bits: u32, is_signed: bool) -> i128 {
    let unused = u64::BITS - bits;
    let high = register << unused;
    if is_signed { (high as i64 >> unused).into() } else { (high >> unused).into() }
}
