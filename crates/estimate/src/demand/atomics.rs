//! The time for which atomics in global memory take turns in L2.
//!
//! L2 has many slices, and the address chooses one. A slice does one turn at a time: it updates one
//! sector, with one lane for each address in it. Floats must also wait for the last sum.

use std::collections::BTreeMap;

use card::Measured;
use simulator::cost::SECTOR_BYTES;

use super::dram::buffer_at;
use crate::sample::{Sample, Subject, Turns};

/// Two slices share each stretch of this many bytes, and take its pieces in turn.
const STRETCH_BYTES: u64 = 1024;
const PIECE_BYTES: u64 = 256;

/// A sector takes this share of the time if the one beside it comes in the same request.
const BESIDE_ANOTHER: f64 = 0.87;

/// A whole launch's atomics.
#[derive(Default)]
pub(crate) struct Atomics {
    pub nanoseconds: f64,
    /// The share of the turns that come after their warp's last load, so that no load of their own
    /// block can go on meanwhile.
    pub share_at_the_end: f64,
}

/// For each place, the turns that each sampled block takes there.
#[derive(Default)]
struct Places(BTreeMap<u64, BTreeMap<usize, f64>>);

impl Atomics {
    pub(super) fn of(subject: Subject, sample: &Sample, measured: &Measured) -> Self {
        let (mut slices, mut float_sectors) = (Places::default(), Places::default());
        let (mut in_buffers, mut at_the_end) = (BTreeMap::<_, f64>::new(), 0.0);
        for (block, trace) in sample.spread.iter().enumerate() {
            for events in &trace.warps {
                let mut loads_follow = false;
                for event in events.iter().rev() {
                    let (Some(access), op) = (&event.access, &subject.code.ops[event.pc]) else {
                        continue;
                    };
                    loads_follow |= op.action.is_load() && !access.lines.is_empty();
                    let Some(Turns::InL2(sectors)) = &access.turns else { continue };
                    let is_float = op.action.transfer().is_some_and(|it| it.element.is_float());
                    for &(sector, turns) in sectors {
                        let (address, turns) = (sector * SECTOR_BYTES, turns as f64 * event.weight);
                        let has_company = sectors.iter().any(|it| it.0 == sector ^ 1);
                        let in_slice = if has_company { turns * BESIDE_ANOTHER } else { turns };
                        slices.add(slice_of(address), block, in_slice);
                        float_sectors.add(sector, block, if is_float { turns } else { 0.0 });
                        *in_buffers.entry(buffer_at(subject, address)).or_default() += in_slice;
                        at_the_end += if loads_follow { 0.0 } else { in_slice };
                    }
                }
            }
        }
        if in_buffers.is_empty() {
            return Self::default();
        }
        let (blocks, sampled) = (subject.blocks() as f64, sample.spread.len() as f64);
        // However the turns are spread, a small buffer has only so many slices for them.
        let evenly = in_buffers.iter().map(|(&(_, bytes), turns)| {
            let slices = if bytes > PIECE_BYTES { 2 * bytes.div_ceil(STRETCH_BYTES) } else { 1 };
            turns * blocks / sampled / slices as f64
        });
        let in_a_slice = evenly.fold(slices.busiest(blocks, sampled), f64::max);
        let turns: f64 = in_buffers.values().sum();
        let in_all_slices = turns * blocks / sampled * measured.l2_atomic_sector_ps / 1e3;
        // The more slices are in use, the likelier it is that two places fall into the same one.
        let queueing = libm::hypot(in_a_slice * measured.integer_atomic_ns, in_all_slices);
        let adding = float_sectors.busiest(blocks, sampled) * measured.atomic_ns;
        Self { nanoseconds: queueing.max(adding), share_at_the_end: at_the_end / turns }
    }
}

fn slice_of(address: u64) -> u64 {
    address / STRETCH_BYTES * 2 + address / PIECE_BYTES % 2
}

impl Places {
    fn add(&mut self, place: u64, block: usize, turns: f64) {
        *self.0.entry(place).or_default().entry(block).or_default() += turns;
    }

    /// The turns at the busiest place in the whole launch. One sampled block shows that a place is
    /// used, and the others show what share of all blocks use it too.
    fn busiest(&self, blocks: f64, sampled: f64) -> f64 {
        let in_launch = |by_block: &BTreeMap<usize, f64>| {
            let users = by_block.len() as f64;
            let share = (users - 1.0) / (sampled - 1.0).max(1.0);
            by_block.values().sum::<f64>() / users * (1.0 + share * (blocks - 1.0))
        };
        self.0.values().map(in_launch).fold(0.0, f64::max)
    }
}
