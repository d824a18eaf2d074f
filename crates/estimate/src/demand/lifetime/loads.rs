//! How far up the assembler can move a warp's loads, and when their values arrive.

use std::collections::VecDeque;

use simulator::Space;
use simulator::action::Action;
use simulator::trace::Input;

use super::latency::Lines;
use super::warp::SHARED_LATENCY;
use super::{Ready, Sm};
use crate::code::Op;
use crate::demand::caches::Beyond;
use crate::sample::{Access, Event, Turns};

// In cycles. These differ little from one card to the next.
const L1_LATENCY: f64 = 30.0;
/// One warp alone gets only every second pass through the banks.
const CYCLES_PER_WAVEFRONT: f64 = 2.0;
/// The assembler spreads accesses out between other work. So a warp stops to wait for the banks
/// only if they are this far behind.
const LONGEST_QUEUE: f64 = 400.0;
/// A lane waits for this share of the tries of another warp at its address. The rest overlap.
const WAIT_FOR_A_RIVAL: f64 = 0.75;
/// With more rivals than this, the banks are full, and it is they that set the time.
const MOST_RIVALS: f64 = 16.0;

/// One warp's accesses that are under way. Each pair is for global and for shared memory.
#[derive(Default)]
pub(super) struct Loads {
    /// The latest stores, which a load may not pass, and their address registers.
    stores: [(Ready, Option<Input>); 2],
    /// When each register that a load is filling will be free again.
    in_flight: [VecDeque<Ready>; 2],
    /// When the banks will have served the warp's loads so far.
    banks_free: f64,
    /// The lines that are being waited for together, and when the first of them arrives.
    batch: (Lines, f64),
}

impl Loads {
    /// A load needs a register for its value, and cannot pass a store that may be at its address.
    pub fn earliest(&mut self, sm: &Sm, op: &Op, event: &Event) -> Ready {
        let Some(access) = &event.access else { return Ready::default() };
        let kind = usize::from(access.lines.is_empty());
        // The assembler cannot tell two pointers apart, unless the code says `__restrict__`.
        let (store, base) = self.stores[kind];
        let is_read_only = op.action.transfer().is_some_and(|it| it.is_read_only);
        let can_pass = is_read_only || base == Some(op.instruction.inputs[0]);
        let mut start =
            if can_pass || op.is_in(Space::Constant) { Ready::default() } else { store };

        let registers = &sm.code.registers;
        let (words, spare) =
            (registers.borrowed_by(event.pc), registers.spare(event.pc, sm.registers));
        while words > 0
            && self.in_flight[kind].len() + words > spare
            && let Some(freed) = self.in_flight[kind].pop_front()
        {
            start = start.or_later(freed);
        }
        start
    }

    /// Returns when the value arrives. The warp's clock moves on if it has to queue.
    pub fn access(
        &mut self,
        sm: &mut Sm,
        (op, event, beyond): (&Op, &Event, Beyond),
        mut start: Ready,
        clock: &mut f64,
    ) -> Ready {
        let Some(access) = &event.access else { return start.after(op.latency) };
        let done = match &access.turns {
            Some(Turns::Constants { addresses, .. }) => {
                return start.after(L1_LATENCY + CYCLES_PER_WAVEFRONT * *addresses as f64);
            }
            // The warp cannot go on until its last lane has got through.
            Some(Turns::Retries(retries)) => {
                let of_rivals = retries.rivals.min(MOST_RIVALS) * retries.lanes_at_an_address;
                let turns = retries.tries as f64 + WAIT_FOR_A_RIVAL * of_rivals;
                *clock += turns * sm.latency.retry;
                start = Ready::at(*clock);
                start
            }
            _ => {
                let queueing = sm.units.banks.join(*clock, beyond.passes(op, access));
                *clock += (queueing - LONGEST_QUEUE).max(0.0);
                if matches!(op.action, Action::Store(_)) {
                    start
                } else {
                    let done =
                        self.arrival(sm, (op, event, beyond), access, start, (*clock, queueing));
                    let freed = done.or_later(Ready::at(*clock));
                    let words = sm.code.registers.borrowed_by(event.pc);
                    self.in_flight[usize::from(access.lines.is_empty())]
                        .extend(std::iter::repeat_n(freed, words));
                    done
                }
            }
        };
        if matches!(op.action, Action::Store(_) | Action::Atomic(..)) {
            let (latest, base) = &mut self.stores[usize::from(op.is_in(Space::Shared))];
            let same_base = base.is_none_or(|base| base == op.instruction.inputs[0]);
            *base = Some(if same_base { op.instruction.inputs[0] } else { Input::OfThread });
            *latest = latest.or_later(start);
        }
        done
    }

    fn arrival(
        &mut self,
        sm: &mut Sm,
        (op, event, beyond): (&Op, &Event, Beyond),
        access: &Access,
        start: Ready,
        (now, queueing): (f64, f64),
    ) -> Ready {
        let behind_its_own = (self.banks_free - start.at).max(0.0);
        let own = CYCLES_PER_WAVEFRONT * access.wavefronts.actual as f64;
        // The assembler starts later loads before an atomic that waits for its operand.
        if !matches!(op.action, Action::Atomic(..)) {
            self.banks_free = start.at + behind_its_own + own;
        }
        let in_the_banks = behind_its_own.max(queueing) + own;
        if access.lines.is_empty() {
            return start.after(SHARED_LATENCY + in_the_banks);
        }
        let mut latency = L1_LATENCY + in_the_banks;
        if beyond.awaited > 0 {
            if start.at >= self.batch.1 {
                self.batch = (Lines::default(), start.at + sm.latency.l2);
            }
            self.batch.0 += sm.latency.lines(event.pc, beyond.awaited);
            let on_the_way = sm.units.from_l2.join(now, beyond.cycles_from_l2());
            latency = sm.latency.of(self.batch.0) + in_the_banks.max(on_the_way);
        }
        Ready { at: start.at + latency, load: Some(event.pc) }
    }

    /// How much longer the slowest warp of the block has waited for the latest lines.
    pub fn wait_for_the_slowest(&mut self, sm: &Sm, now: f64) -> f64 {
        let (lines, arrival) = self.batch;
        // Lines that are still on their way are not needed before this point.
        if lines.all == 0.0 || arrival > now {
            return 0.0;
        }
        self.batch.0 = Lines::default();
        sm.latency.of(lines * sm.warps) - sm.latency.of(lines)
    }

    pub fn forget_stores(&mut self) {
        self.stores = Default::default();
    }
}
