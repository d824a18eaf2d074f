//! Atomics, and the loads and stores that serve as flags.

use super::access::Element;
use super::block::Block;
use super::transfer::{Part, Storage, Transfer};
use crate::lanes::{Lanes, WARP, first, members};
use crate::memory::Datum;
use crate::program::{Address, Atomic};
use crate::race::{Kind, Reading, Writing};
use crate::{Space, Use};

/// The most registers that one lane's atomic moves.
const MOST_ELEMENTS: usize = 4;

/// The steps that one lane's part takes.
const LANE_STEPS: u64 = 2;

impl Address {
    fn reading(&self) -> Reading {
        let Self { scope, acquires, waits, .. } = *self;
        Reading { scope, acquires, waits, is_ticket: false, is_lock: false }
    }

    fn writing(&self, is_update: bool) -> Writing {
        Writing { scope: self.scope, releases: self.releases, is_update }
    }
}

impl Block<'_> {
    /// Lanes take turns, as the order arranges them.
    pub fn atomic(&mut self, transfer: Transfer, atomic: &Atomic) {
        let Transfer { at, path, lanes, global, .. } = transfer;
        let mut operands = [[0; WARP]; MOST_ELEMENTS];
        for (operand, source) in operands.iter_mut().zip(&atomic.from) {
            *operand = self.defined(source, Use::Stored, path, lanes, global).0;
        }
        let mut olds = [Element::ZERO; MOST_ELEMENTS];
        let olds = &mut olds[..at.bytes / atomic.from[0].ty.bytes()];
        self.for_each_part(transfer, |block, part| {
            let mut turns = [0; WARP];
            let turns = &mut turns[..part.lanes.count_ones() as usize];
            turns.iter_mut().zip(members(part.lanes)).for_each(|(turn, lane)| *turn = lane);
            block.choices.arrange(turns);
            block.clock.tick();
            for &lane in &*turns {
                block.update(part, lane, atomic, &operands, olds);
            }
            block.clock.end_signal(at.writing(true));
            let is_repeat = atomic.is_result_used && block.note_poll(part);
            block.is_interrupted = !is_repeat && block.choices.interrupts();
        });
        for (&target, old) in atomic.to.iter().zip(&*olds) {
            self.assign(target, path, lanes, &old.values, &old.undefined);
        }
    }

    fn update(
        &mut self,
        part: &Part,
        lane: usize,
        atomic: &Atomic,
        operands: &[Lanes],
        olds: &mut [Element],
    ) {
        let Transfer { at, path, global, .. } = part.transfer;
        let (ty, in_global) = (atomic.from[0].ty, part.space == Space::Global);
        let (before, mut after) = (self.peek(part, lane, at.bytes), Datum::default());
        for (index, old) in olds.iter_mut().enumerate() {
            let shift = index as u32 * ty.bits;
            let [bits, undefined] =
                [before.bits, before.undefined].map(|all| (all >> shift) as u64 & ty.mask());
            let update =
                |old| (atomic.update)(old, operands[index][lane], operands[1][lane], in_global);
            // An exchange needs no defined old value, and an `and` may clear what is not.
            if undefined != 0 {
                let unsure = update(bits & !undefined) ^ update(bits | undefined);
                let unsure = if atomic.is_bitwise || unsure == 0 { unsure } else { ty.mask() };
                after.undefined |= u128::from(unsure) << shift;
                old.undefined.mark(lane, undefined, self.origin(part, lane, before.undefined));
            }
            after.bits |= u128::from(update(bits) & ty.mask()) << shift;
            old.values[lane] = bits;
        }
        if after.undefined != 0 && in_global {
            let origin = self.origin(part, lane, before.undefined);
            self.report_undefined(Use::Stored, origin, path, lane, global);
        }
        self.record.steps += LANE_STEPS;
        let kind = if atomic.is_result_used { Kind::AtomicUpdate } else { Kind::AtomicWrite };
        self.write(part, lane, after, self.stamp(part, lane, kind));

        let Some(flag) = part.flag(lane) else { return };
        if atomic.is_result_used || at.acquires {
            let is_ticket = matches!(atomic.name, "add" | "inc" | "dec") && operands[0][lane] != 0;
            let (is_lock, waits) = (atomic.is_compare_and_swap, at.waits && !is_ticket);
            self.clock.observe(
                path.thread(lane),
                flag,
                Reading { is_ticket, is_lock, waits, ..at.reading() },
            );
        }
        self.clock.signal(path.thread(lane), flag, at.writing(true));
    }

    /// The lanes have made an atomic or `volatile` load.
    pub fn read_flags(&mut self, part: &Part) {
        let Transfer { at, path, .. } = part.transfer;
        for (lane, flag) in members(part.lanes).filter_map(|lane| Some((lane, part.flag(lane)?))) {
            self.record.steps += LANE_STEPS;
            self.clock.observe(path.thread(lane), flag, at.reading());
        }
        self.is_interrupted = !self.note_poll(part) && self.choices.interrupts();
    }

    /// The lanes have made such a store.
    pub fn set_flags(&mut self, part: &Part) {
        let Transfer { at, path, .. } = part.transfer;
        for (lane, flag) in members(part.lanes).filter_map(|lane| Some((lane, part.flag(lane)?))) {
            self.record.steps += LANE_STEPS;
            self.clock.signal(path.thread(lane), flag, at.writing(false));
        }
        self.clock.end_signal(at.writing(false));
        self.is_interrupted = self.choices.interrupts();
    }

    /// A warp that reads one address again and again, while nothing changes, waits for a flag.
    /// Tells whether this read is such a repeat.
    fn note_poll(&mut self, part: &Part) -> bool {
        let (Transfer { at, path, .. }, leader) = (part.transfer, first(part.lanes));
        if part.space == Space::Global {
            self.waits.note_global_poll(path.at(leader));
        }
        if matches!(part.storage, Storage::Overlay) {
            for lane in members(part.lanes) {
                self.waits.await_change(&self.overlay, part.positions[lane] as usize, at.bytes);
            }
        }
        let poll = (path.frame.pc, part.addresses[leader], self.memory_changes);
        part.space != Space::Local && self.warps[path.warp].note_poll(poll)
    }
}
