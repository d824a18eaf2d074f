//! Reads and writes the bytes of valid addresses, and reports the races among them.

use super::block::Block;
use super::locate::{Part, Storage, Transfer};
use crate::Problem;
use crate::lanes::members;
use crate::memory::Datum;
use crate::program::Semantics;
use crate::race::{Kind, Stamp};

impl Block<'_> {
    /// One lane's bytes. This leaves no trace: see [`Self::note_reads`].
    #[inline(always)]
    pub fn peek(&self, part: &Part, lane: usize, bytes: usize) -> Datum {
        let position = part.positions[lane] as usize;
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
        let Transfer { at, path, .. } = part.transfer;
        if matches!(part.storage, Storage::Local | Storage::Unwatched(_)) {
            return;
        }
        let is_atomic = at.semantics.is_strong();
        let kind = if is_atomic { Kind::AtomicRead } else { Kind::Read };
        for lane in members(part.lanes) {
            if is_atomic {
                self.clock.acquire(path.thread(lane), part.flag(lane));
            }
            let (position, bytes) = (part.positions[lane] as usize, part.transfer.bytes(lane));
            let stamp = self.stamp(part, lane, kind);
            let Some(memory) = part.storage.watched(&mut self.shared, &mut self.overlay) else {
                return;
            };
            if let Some(write) = memory.read(position, bytes, stamp, &self.clock) {
                self.report_race(part, lane, write);
            } else if at.semantics == Semantics::ReadOnly
                && let Some(write) = memory.find_write(position, bytes, |_| true)
            {
                self.report_conflict(Problem::StaleRead, part, lane, write);
            }
        }
    }

    #[inline(always)]
    pub fn stamp(&self, part: &Part, lane: usize, kind: Kind) -> Stamp {
        let (thread, pc) = part.transfer.path.at(lane);
        Stamp::new(self.clock.now(), pc, thread, kind)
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
        self.memory_changes += u64::from(memory.peek(position, bytes).bits != datum.bits);
        if let Some(other) = memory.write(position, bytes, datum, stamp, &self.clock) {
            self.report_race(part, lane, other);
        }
        if stamp.kind().is_atomic() {
            self.clock.release(stamp.thread(), part.flag(lane));
        }
    }

    #[cold]
    pub fn report_race(&mut self, part: &Part, lane: usize, other: Stamp) {
        let Transfer { access, path, .. } = part.transfer;
        if self.program.is_volatile_message(path.frame.pc, other.pc()) {
            return;
        }
        let problem = if other.is_in_flight() {
            Problem::MissingWait(access)
        } else {
            Problem::Race(access, other.kind().access())
        };
        self.report_conflict(problem, part, lane, other);
    }

    #[cold]
    pub fn report_conflict(&mut self, problem: Problem, part: &Part, lane: usize, other: Stamp) {
        let Transfer { path, global, .. } = part.transfer;
        let block = self.index - self.clock.blocks_ago(other) as u32;
        self.report_against(
            problem,
            path.at(lane),
            Some((block, other.thread(), other.pc())),
            |b| Some(b.place(part.space, part.addresses[lane], path, global)),
        );
    }
}
