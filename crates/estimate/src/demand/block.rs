//! Adds up the work that one block gives each part of the card.

use std::collections::BTreeSet;

use card::Measured;
use simulator::action::{Action, Operator};
use simulator::cost::SECTOR_BYTES;

use super::Tally;
use super::caches::{Beyond, Traffic};
use crate::code::{Code, Op, Price, Unit, operations_in_a_step};
use crate::sample::{Access, CONSTANT_LINE_BYTES, Trace, Turns};

/// An SM sends L2 one sector in a cycle, and needs at least this many cycles for a line.
const LEAST_CYCLES_PER_STORED_LINE: f64 = 2.0;

/// The constants that an SM keeps close by, and the cycles that it takes to fetch another line.
const CONSTANT_CACHE_BYTES: f64 = 3300.0;
const CONSTANT_MISS_CYCLES: f64 = 32.0;

/// One block's work. Everything is counted in warps, not in threads.
#[derive(Default)]
pub(crate) struct Block {
    pub price: Price,
    /// The same, for each instruction.
    prices: Vec<Price>,
    /// Operations on floats and on doubles, counted for each lane. A multiply-add is two.
    pub operations: [f64; 2],
    /// The instructions of divisions that take their slow way.
    pub slow_divisions: Tally,
    /// Those of the tensor cores, and the bits of the numbers that they multiply.
    pub tensor_operations: f64,
    pub tensor_bits: u32,
    /// The cycles for which lookups keep constant memory busy, and the addresses that they use.
    pub constant_cycles: Tally,
    pub constant_addresses: Tally,
    /// The part of those cycles that is due to constants that are not in the cache.
    pub constant_misses: Tally,
    /// Accesses, their passes through the banks, and the passes that better addresses would save.
    pub requests: Tally,
    pub wavefronts: Tally,
    pub wasted_wavefronts: Tally,
    /// The lines that accesses touch, and the sectors and bytes that they touch in them.
    pub lines: Tally,
    pub sectors: Tally,
    pub bytes: Tally,
    /// The lines in which they skip a sector between two that they touch.
    pub lines_with_gaps: Tally,
    /// The lines that they may find crowded out of L2.
    pub crowded_out: Tally,
    pub bytes_from_l2: Tally,
    stored_sectors: f64,
    /// All passes through the banks, and the cycles for which the ways to and from L2 are in use.
    passes: f64,
    sending_cycles: f64,
    receiving_cycles: f64,
    /// The nanoseconds for which L2 takes requests and stores, and for which it gives out sectors.
    /// It does both at once.
    l2_in: Tally,
    l2_out: Tally,
}

impl Block {
    /// Adds `share` of a sampled block.
    pub(super) fn add(
        &mut self,
        code: &Code,
        measured: &Measured,
        (trace, traffic): (&Trace, &Traffic),
        share: f64,
    ) {
        self.prices.resize(code.ops.len(), Price::default());
        self.crowded_out.add_all(&traffic.crowded_out, share);
        let constants_missed = share_of_constants_missed(trace);
        for (events, beyond) in trace.warps.iter().zip(&traffic.beyond) {
            for (index, event) in events.iter().enumerate().filter(|(_, event)| !event.is_joined) {
                let (pc, times) = (event.pc, event.weight * share);
                let price = event.price(code, events.get(index + 1)) * times;
                self.price += price;
                self.prices[pc] += price;
                self.slow_divisions
                    .add(pc, if event.divides_zero { price.instructions } else { 0.0 });
                match (code.ops[pc].action, &event.access) {
                    (Action::Compute(_), _) => {
                        self.add_operations(&code.ops[pc], f64::from(event.lanes) * times);
                    }
                    (Action::MatrixProduct(product), _) => {
                        self.tensor_bits = product.input.bits;
                        self.tensor_operations +=
                            (price.mma + price.wgmma) * operations_in_a_step(product.input.bits);
                    }
                    (Action::Shuffle, _) => {
                        self.wavefronts.add(pc, times);
                        self.passes += times;
                    }
                    (action, Some(access)) => {
                        self.add_access(pc, access, times);
                        self.passes += beyond[index].passes(&code.ops[pc], access) * times;
                        self.receiving_cycles += if action.is_load() {
                            beyond[index].cycles_from_l2() * times
                        } else {
                            0.0
                        };
                        self.add_constants(pc, access, constants_missed, measured, times);
                        self.add_traffic(pc, action, beyond[index], measured, times);
                    }
                    _ => {}
                }
            }
        }
    }

    fn add_operations(&mut self, op: &Op, lanes: f64) {
        use Operator::*;
        let Some(it) = op.computation().filter(|it| it.result.is_float()) else { return };
        let each = match it.operator {
            MultiplyAdd => 2.0,
            Add | Multiply | Divide | Reciprocal | Root | Function => 1.0,
            _ => 0.0,
        };
        match it.result.bits {
            32 => self.operations[0] += each * lanes,
            64 => self.operations[1] += each * lanes,
            _ => {}
        }
    }

    fn add_constants(&mut self, pc: usize, it: &Access, missed: f64, card: &Measured, times: f64) {
        if let Some(Turns::Constants { addresses, lines }) = &it.turns {
            let fetching = missed * lines.len() as f64 * CONSTANT_MISS_CYCLES;
            let serving = *addresses as f64 * card.constant_cycles;
            self.constant_cycles.add(pc, serving.max(fetching) * times);
            self.constant_misses.add(pc, (fetching - serving).max(0.0) * times);
            self.constant_addresses.add(pc, *addresses as f64 * times);
        }
    }

    fn add_access(&mut self, pc: usize, access: &Access, times: f64) {
        let (passes, ideal) = (access.passes(), access.wavefronts.ideal);
        self.requests.add(pc, times);
        self.wavefronts.add(pc, passes * times);
        self.wasted_wavefronts.add(pc, (passes - ideal as f64).max(0.0) * times);
        for line in &access.lines {
            self.lines.add(pc, times);
            self.lines_with_gaps.add(pc, if line.has_a_gap() { times } else { 0.0 });
            self.sectors.add(pc, line.sectors().count() as f64 * times);
            self.bytes.add(pc, f64::from(line.bytes.count_ones()) * times);
        }
    }

    fn add_traffic(
        &mut self,
        pc: usize,
        action: Action,
        beyond: Beyond,
        card: &Measured,
        times: f64,
    ) {
        for (sectors, lines) in (1..).zip(beyond.lines).filter(|&(_, lines)| lines > 0) {
            let (sectors, lines) = (f64::from(sectors), f64::from(lines) * times);
            let nanoseconds =
                |per_sector: f64, least: f64| lines * (sectors * per_sector).max(least) / 1e3;
            if action.is_load() {
                self.bytes_from_l2.add(pc, lines * sectors * SECTOR_BYTES as f64);
                self.l2_out.add(pc, nanoseconds(card.l2_load_sector_ps, card.l2_load_line_ps));
                // The request for a line is about as large as a sector.
                self.l2_in.add(pc, nanoseconds(0.0, card.l2_load_sector_ps));
            } else if !matches!(action, Action::Atomic(..)) {
                self.stored_sectors += lines * sectors;
                self.sending_cycles += lines * sectors.max(LEAST_CYCLES_PER_STORED_LINE);
                self.l2_in.add(pc, nanoseconds(card.l2_store_sector_ps, card.l2_store_line_ps));
            }
        }
    }

    pub fn stores(&self) -> bool {
        self.stored_sectors > 0.0
    }

    pub fn bytes_through_l2(&self) -> f64 {
        self.bytes_from_l2.total() + self.stored_sectors * SECTOR_BYTES as f64
    }

    /// L2's time, in the busier of its two directions.
    pub fn l2_ns(&self) -> &Tally {
        if self.l2_in.total() > self.l2_out.total() { &self.l2_in } else { &self.l2_out }
    }

    pub fn sm_memory_cycles(&self, measured: &Measured) -> f64 {
        let banks = (self.passes + self.price.passes) * measured.wavefront_cycles;
        banks.max(self.sending_cycles).max(self.receiving_cycles).max(self.constant_cycles.total())
    }

    /// Of the units that every kernel has, the one that has the most to do, and its cycles.
    pub fn busiest_unit(&self, measured: &Measured) -> (Unit, f64) {
        let units = Unit::ALL.into_iter().filter(|&unit| unit != Unit::TensorCores);
        let times = units.map(|unit| (unit, unit.cycles(self.price, measured)));
        times.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((Unit::Schedulers, 0.0))
    }

    /// The cycles for which each instruction occupies a unit.
    pub fn cycles_on(&self, unit: Unit, measured: &Measured) -> Tally {
        self.prices.iter().map(|&price| unit.cycles(price, measured)).collect()
    }
}

/// The share of a block's lookups that do not find their line in the cache for constants.
fn share_of_constants_missed(trace: &Trace) -> f64 {
    let mut used = BTreeSet::<u64>::new();
    for access in trace.warps.iter().flatten().filter_map(|event| event.access.as_ref()) {
        if let Some(Turns::Constants { lines, .. }) = &access.turns {
            used.extend(lines);
        }
    }
    (1.0 - CONSTANT_CACHE_BYTES / (used.len() as u64 * CONSTANT_LINE_BYTES) as f64).max(0.0)
}
