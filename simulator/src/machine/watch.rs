//! Reads and writes the bytes of valid addresses, and reports the races among them.

use super::block::Block;
use super::transfer::{Part, Storage, Transfer};
use super::undefined::Origin;
use super::{access_of, actor, keep_if_new};
use crate::lanes::members;
use crate::memory::Datum;
use crate::program::{Op, Semantics};
use crate::race::{Conflict, Kind, Scope, Stamp};
use crate::{Access, Cause, Fault, Problem, Space};

/// No type's alignment is larger, so padding begins less than this far after a multiple of it.
const WIDEST_FIELD: usize = 16;

impl Block<'_> {
    /// One lane's bytes. This leaves no trace: see [`Self::note_reads`].
    #[inline(always)]
    pub fn peek(&self, part: &Part, lane: usize, bytes: usize) -> Datum {
        self.peek_at(part, lane, part.positions[lane] as usize, bytes)
    }

    #[inline(always)]
    fn peek_at(&self, part: &Part, lane: usize, position: usize, bytes: usize) -> Datum {
        match part.storage {
            Storage::Shared => self.shared.peek(position, bytes),
            Storage::Overlay => self.overlay.memory.peek(position, bytes),
            Storage::Unwatched(array) => array.read(position, bytes),
            Storage::Local => {
                self.warps[part.transfer.path.warp].locals[lane].read(position, bytes)
            }
        }
    }

    /// Checks each lane's read against earlier writes, and remembers it for later ones.
    #[inline(always)]
    pub fn note_reads(&mut self, part: &Part) {
        let at = part.transfer.at;
        let kind = match at.semantics {
            Semantics::Plain | Semantics::ReadOnly => Kind::Read,
            Semantics::Volatile | Semantics::FirstGuess => Kind::VolatileRead,
            Semantics::Atomic => Kind::AtomicRead,
        };
        for lane in members(part.lanes) {
            let (position, bytes) = (part.positions[lane] as usize, part.transfer.bytes(lane));
            let stamp = self.stamp(part, lane, kind);
            let Some(memory) = part.storage.watched(&mut self.shared, &mut self.overlay) else {
                return;
            };
            if let Some(write) = memory.read(position, bytes, stamp, &self.clock) {
                self.report_race(part, lane, Conflict::Race(write));
            } else if at.semantics == Semantics::ReadOnly
                && let Some(write) = memory.find_write(position, bytes, |_| true)
            {
                self.report_conflict(Problem::StaleRead, part, lane, write);
            }
        }
    }

    #[inline(always)]
    pub fn stamp(&self, part: &Part, lane: usize, kind: Kind) -> Stamp {
        let in_shared = part.space == Space::Shared;
        let is_narrow = part.transfer.at.scope == Scope::Block && !in_shared;
        let kind = if is_narrow { kind.block_scoped() } else { kind };
        Stamp::new(self.clock.now(), part.transfer.path.at(lane), kind, in_shared)
    }

    /// Stores one lane's bytes.
    #[inline(always)]
    pub fn write(&mut self, part: &Part, lane: usize, datum: Datum, stamp: Stamp) {
        let (position, bytes) = (part.positions[lane] as usize, part.transfer.bytes(lane));
        let memory = match part.storage {
            Storage::Shared => &mut self.shared,
            Storage::Overlay => &mut self.overlay.memory,
            Storage::Local => {
                let local = &mut self.warps[part.transfer.path.warp].locals[lane];
                self.memory_changes += u64::from(local.read(position, bytes).bits != datum.bits);
                return local.write(position, bytes, datum);
            }
            Storage::Unwatched(_) => return self.record.wrote_unwatched = true,
        };
        let is_change = memory.peek(position, bytes).bits != datum.bits;
        let conflict = memory.write(position, bytes, datum, stamp, &self.clock);
        self.note_change(part, is_change);
        if let Some(conflict) = conflict {
            self.report_race(part, lane, conflict);
        }
    }

    #[inline(always)]
    pub fn note_change(&mut self, part: &Part, is_change: bool) {
        self.memory_changes += u64::from(is_change);
        self.overlay.changes += u64::from(is_change && part.space == Space::Global);
    }

    /// The lane stores these `undefined` bits. Shared memory keeps where they came from.
    pub fn keep_origin(&mut self, part: &Part, lane: usize, undefined: u128, origin: Origin) {
        if part.space == Space::Shared {
            let (position, granule) = (part.positions[lane] as usize, self.shared.granule());
            let bytes = (position..).zip(undefined.to_le_bytes()).filter(|(_, bits)| *bits != 0);
            self.shared_origins.extend(bytes.map(|(byte, _)| (byte / granule, origin)));
        }
    }

    /// Where the first of the `undefined` bits that the lane reads came from.
    pub fn origin(&self, part: &Part, lane: usize, undefined: u128) -> Origin {
        let skipped = undefined.trailing_zeros() as usize / 8;
        let byte = part.positions[lane] as usize + skipped;
        let kept = self.shared_origins.get(&(byte / self.shared.granule()));
        if let Some(&kept) = kept.filter(|_| part.space == Space::Shared) {
            return kept;
        }
        let mut before = byte - byte % WIDEST_FIELD..byte;
        let is_written = |position| self.peek_at(part, lane, position, 1).undefined == 0;
        let address = part.addresses[lane] + skipped as u64;
        Origin::read(part.transfer.path.at(lane), part.space, address)
            .padding_if(self.launch.copies_padding && before.any(is_written))
    }

    #[cold]
    pub fn report_race(&mut self, part: &Part, lane: usize, conflict: Conflict) {
        let access = part.transfer.access;
        match conflict {
            Conflict::Race(other) if other.is_in_flight() && self.is_product(other.pc()) => {
                self.report_conflict(Problem::TileInUse, part, lane, other);
            }
            Conflict::Race(other) if other.is_in_flight() => {
                self.report_conflict(Problem::MissingWait(access), part, lane, other);
            }
            Conflict::Race(other) => {
                let problem = Problem::Race(access, access_of(self.program, other));
                self.report_conflict(problem, part, lane, other);
            }
            Conflict::SameValue(other) => self.note_same_value(part, lane, other),
        }
    }

    #[cold]
    pub fn report_conflict(&mut self, problem: Problem, part: &Part, lane: usize, other: Stamp) {
        let Transfer { path, global, .. } = part.transfer;
        let is_race = matches!(problem, Problem::Race(..));
        let side = (self.clock.block_of(other), other.thread(), other.pc());
        self.report_against(problem, path.at(lane), Some(side), |block| {
            let place = block.place(part.space, part.addresses[lane], path, global);
            (Some(place), block.cause_of_race(part, lane, other).filter(|_| is_race))
        });
    }

    fn cause_of_race(&self, part: &Part, lane: usize, other: Stamp) -> Option<Cause> {
        let Transfer { at, path, .. } = part.transfer;
        let is_narrow = at.scope == Scope::Block || other.kind().is_block_scoped();
        let are_strong = at.semantics.is_strong() && other.kind().is_strong();
        if is_narrow && are_strong && !self.clock.is_own(other) {
            Some(Cause::BlockScopedAtomic)
        } else if self.waited_late.contains(&other.pc()) {
            Some(Cause::BarrierBeforeWait)
        } else if self.is_product(path.frame.pc) || self.is_product(other.pc()) {
            Some(Cause::TileOfProduct)
        } else {
            self.clock.missing_fence(other, path.thread(lane))
        }
    }

    fn is_product(&self, pc: usize) -> bool {
        matches!(self.program.code[pc].op, Op::Warpgroup(_))
    }

    fn note_same_value(&mut self, part: &Part, lane: usize, other: Stamp) {
        let Transfer { path, global, .. } = part.transfer;
        let pcs = [path.frame.pc, other.pc()];
        if self.same_values.insert(pcs) && !self.program.stores_constants(pcs) {
            let block = self.clock.block_of(other);
            let other = actor(self.program, self.launch, block, other.thread(), other.pc());
            let problem = Problem::Race(Access::Write, Access::Write);
            let mut fault = Fault::new(problem, self.actor(path.at(lane)), Some(other));
            fault.place = Some(self.place(part.space, part.addresses[lane], path, global));
            keep_if_new(&mut self.record.same_values, fault);
        }
    }
}
