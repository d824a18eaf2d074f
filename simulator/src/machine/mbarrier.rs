//! mbarriers: barriers in shared memory at which arriving and waiting are separate steps.
//!
//! An mbarrier goes through phases. A phase ends when the expected threads have arrived and the
//! expected bytes have been copied. A thread that sees it end is ordered after all of that.

use rustc_hash::FxHashMap;

use super::async_copy::InFlight;
use super::block::Block;
use super::record::ThreadAt;
use super::transfer::Transfer;
use super::undefined::{Origin, Undefined};
use super::{Halt, Step};
use crate::lanes::{Mask, WARP, first, members};
use crate::memory::Datum;
use crate::program::{Action, MbarrierOp, Queue};
use crate::race::{BarrierName, Kind};
use crate::trace::Phase;
use crate::{Place, Problem, Space, Use};

/// An mbarrier counts threads in 20 bits.
const MOST_ARRIVALS: i64 = (1 << 20) - 1;

#[derive(Default)]
pub(super) struct Mbarriers {
    by_address: FxHashMap<u64, Mbarrier>,
    /// The latest wait whose phase was not over: who waited, and at which mbarrier.
    pub failed_wait: Option<(ThreadAt, u64)>,
    /// For a tracer: the phase that the running instruction arrived in, copied to or saw end.
    pub traced: Option<Phase>,
}

#[derive(Default)]
struct Mbarrier {
    place: Option<Place>,
    expected_arrivals: i64,
    /// The number of phases that have ended.
    phase: u64,
    /// What the current phase still waits for. A copy may come before its bytes are expected.
    missing_arrivals: i64,
    missing_bytes: i64,
    /// The copies of the current phase, and those of ended phases that no thread has waited for.
    copies: Vec<InFlight>,
    ended_copies: Vec<InFlight>,
}

impl Block<'_> {
    pub fn mbarrier(&mut self, op: &MbarrierOp, transfer: Transfer) -> Step {
        let Transfer { path, lanes, global, .. } = transfer;
        let operands = op.operand.map_or([1; WARP], |operand| {
            self.defined(&operand, Use::Condition, path, lanes, global).0
        });
        let (mut results, addresses) =
            ([0; WARP], self.find_mbarriers(transfer, op.action == Action::Init)?);
        self.record.steps += 4 * u64::from(lanes.count_ones());
        self.memory_changes += u64::from(op.action != Action::Test);
        for lane in members(lanes) {
            let (address, operand) = (addresses[lane], operands[lane] as i64);
            let mbarrier = self.mbarriers.by_address.entry(address).or_default();
            match op.action {
                Action::Init if !(1..=MOST_ARRIVALS).contains(&operand) => {
                    return self.halt(
                        Problem::Trap(format!("an mbarrier cannot expect {operand} arrivals")),
                        path,
                        1 << lane,
                    );
                }
                Action::Init => {
                    (mbarrier.expected_arrivals, mbarrier.missing_arrivals) = (operand, operand)
                }
                Action::Invalidate => drop(self.mbarriers.by_address.remove(&address)),
                Action::ExpectBytes => mbarrier.missing_bytes += operand,
                Action::CompleteBytes => mbarrier.missing_bytes -= operand,
                Action::Arrive { expects_bytes, drops } => {
                    let (arrivals, bytes) = if expects_bytes { (1, operand) } else { (operand, 0) };
                    mbarrier.missing_bytes += bytes;
                    mbarrier.missing_arrivals -= arrivals;
                    mbarrier.expected_arrivals -= if drops { arrivals } else { 0 };
                    results[lane] = mbarrier.phase;
                    self.mbarriers.traced =
                        Some(Phase { mbarrier: address, number: mbarrier.phase + 1 });
                    let name = BarrierName::Mbarrier(address);
                    self.clock.arrive(path.warp, 1 << lane, name, !op.is_relaxed);
                }
                Action::TrackCopies { arrives } => {
                    let queue = &mut self.warps[path.warp].queue(Queue::Plain).copies;
                    let own = queue.extract_if(.., |(copy, _)| copy.lane() == lane);
                    mbarrier.copies.extend(own.map(|(copy, _)| copy));
                    mbarrier.missing_arrivals -= i64::from(arrives);
                    self.mbarriers.traced =
                        Some(Phase { mbarrier: address, number: mbarrier.phase + 1 });
                }
                Action::Test if mbarrier.phase % 2 == operand as u64 % 2 => {
                    self.mbarriers.failed_wait = Some((path.at(lane), address));
                }
                Action::Test => {
                    results[lane] = 1;
                    self.mbarriers.traced =
                        Some(Phase { mbarrier: address, number: mbarrier.phase });
                    self.see_phase_end(address, path.thread(lane), !op.is_relaxed);
                }
            }
            if !matches!(op.action, Action::Test | Action::Invalidate) {
                self.end_phase_if_due(address, transfer, 1 << lane)?;
            }
        }
        if op.action == Action::Test && members(lanes).any(|lane| results[lane] == 0) {
            // Any failed wait counts as the same poll, whichever instruction made it.
            self.warps[path.warp].note_poll((usize::MAX, 0, self.memory_changes));
        }
        self.assign(op.to, path, lanes, &results, &Undefined::NONE);
        Ok(())
    }

    /// One lane's bulk copy reports its bytes to the mbarrier that `transfer` names.
    pub fn deliver(&mut self, transfer: Transfer, bytes: u64, copies: Vec<InFlight>) -> Step {
        let address = self.find_mbarriers(transfer, false)?[first(transfer.lanes)];
        let mbarrier = self.mbarriers.by_address.entry(address).or_default();
        mbarrier.missing_bytes -= bytes as i64;
        mbarrier.copies.extend(copies);
        self.mbarriers.traced = Some(Phase { mbarrier: address, number: mbarrier.phase + 1 });
        self.memory_changes += 1;
        self.end_phase_if_due(address, transfer, transfer.lanes)
    }

    /// Called when every thread has waited for long, and nothing has changed.
    pub fn report_stuck_mbarrier(&mut self) -> Step {
        let Some((by, address)) = self.mbarriers.failed_wait else { return Ok(()) };
        let mbarrier = self.mbarriers.by_address.remove(&address).unwrap_or_default();
        let problem = Problem::StuckBarrier {
            arrivals: mbarrier.missing_arrivals,
            bytes: mbarrier.missing_bytes,
        };
        self.report(problem, by, None, |_| mbarrier.place);
        Err(Halt)
    }

    /// Each lane's mbarrier, by its shared address. Setting one up is a plain write and any other
    /// use an atomic read, so a barrier must lie between the two.
    fn find_mbarriers(&mut self, transfer: Transfer, sets_up: bool) -> Step<[u64; WARP]> {
        let Transfer { path, lanes, global, .. } = transfer;
        let (mut addresses, mut found) = ([0; WARP], 0);
        self.for_each_part(transfer, |block, part| {
            if part.space != Space::Shared {
                let problem = Problem::Trap("an mbarrier must lie in shared memory".into());
                return block.report(problem, path.at(first(part.lanes)), None, |_| None);
            }
            if !sets_up {
                block.note_reads(part);
            }
            for lane in members(part.lanes) {
                let address = part.addresses[lane];
                if sets_up {
                    block.write(part, lane, Datum::default(), block.stamp(part, lane, Kind::Write));
                    let place = Some(block.place(Space::Shared, address, path, global));
                    block
                        .mbarriers
                        .by_address
                        .insert(address, Mbarrier { place, ..Mbarrier::default() });
                } else if !block.mbarriers.by_address.contains_key(&address) {
                    let origin = Origin::read(path.at(lane), Space::Shared, address);
                    block.report_undefined(Use::Condition, origin, path, lane, global);
                    continue;
                }
                (addresses[lane], found) = (address, found | 1 << lane);
            }
        });
        if found == lanes { Ok(addresses) } else { Err(Halt) }
    }

    fn end_phase_if_due(&mut self, address: u64, transfer: Transfer, lanes: Mask) -> Step {
        let mbarrier = self.mbarriers.by_address.entry(address).or_default();
        if mbarrier.missing_arrivals < 0 {
            let message = format!(
                "more than the expected {} threads arrive at this mbarrier",
                mbarrier.expected_arrivals
            );
            return self.halt(Problem::Trap(message), transfer.path, lanes);
        }
        if (mbarrier.missing_arrivals, mbarrier.missing_bytes) == (0, 0) {
            mbarrier.phase += 1;
            mbarrier.missing_arrivals = mbarrier.expected_arrivals;
            mbarrier.ended_copies.append(&mut mbarrier.copies);
            self.clock.end_phase(BarrierName::Mbarrier(address));
        }
        Ok(())
    }

    /// The first thread to see a phase end completes its copies, for all who wait at the mbarrier.
    fn see_phase_end(&mut self, address: u64, thread: usize, acquires: bool) {
        let name = BarrierName::Mbarrier(address);
        let copies =
            std::mem::take(&mut self.mbarriers.by_address.entry(address).or_default().ended_copies);
        if !copies.is_empty() {
            self.clock.begin_completing(name);
            copies.iter().for_each(|copy| self.complete(copy, thread));
            self.clock.tick();
        }
        self.clock.pass(thread, name, acquires);
    }
}
