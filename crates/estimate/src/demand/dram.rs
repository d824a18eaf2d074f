//! From one block's footprint and its neighbours', to the bytes that a launch moves through DRAM.

use std::collections::{BTreeMap, BTreeSet};

use card::{Card, Measured};

use super::Tally;
use super::caches::{BURST_BYTES, Footprint, Piece, READ, WRITTEN};
use crate::sample::{LINE_BYTES, Subject};

/// A buffer counts as written whole if this share of the bytes in its bursts are.
const NEARLY_ALL: f64 = 0.9;

/// L2 starts to miss when the data reaches the first of these shares of `l2_keeps_bytes`, and
/// always misses from the second.
const L2_MISSES_BETWEEN: (f64, f64) = (0.7, 1.15);

/// The share of a launch's data that L2 no longer has when the next launch wants it.
pub(crate) fn share_missing_l2(card: &Card, bytes: f64) -> f64 {
    let (none, all) = L2_MISSES_BETWEEN;
    ((bytes / card.measured.l2_keeps_bytes - none) / (all - none)).clamp(0.0, 1.0)
}

/// The footprint of the block before or after the sampled one, along one axis of the grid.
pub(super) struct Beside {
    pub axis: usize,
    pub is_earlier: bool,
    pub footprint: Footprint,
}

/// A whole launch's traffic.
#[derive(Default)]
pub(crate) struct Dram {
    /// The bytes that the kernel reads or writes, each counted once.
    pub needed: f64,
    /// The share of them that L2 has lost since the launch before.
    pub share_missed: f64,
    /// The bytes that come from DRAM, and those that go to it.
    pub moved: [f64; 2],
    /// The first of those, for each load.
    pub fetched: Tally,
    /// The lines among those that follow no other line that is being read, or written.
    pub jumps: [Tally; 2],
    /// The bytes moved and not needed.
    pub wasted: Tally,
    /// The bytes of the lines in which two blocks each write part of a sector. For each such line,
    /// L2 holds up the traffic for about as long as it would take to read it from DRAM.
    pub merged: Tally,
}

/// One buffer's traffic in one direction.
#[derive(Default)]
struct Flow {
    needed: f64,
    /// The same in whole bursts.
    touched: f64,
    /// The same again, with what has left L2 before it is used again.
    moved: f64,
    /// Bursts with a sector that is only partly written. L2 must read those first.
    partly_written: f64,
    /// What is moved, for each instruction.
    moved_by: Tally,
    jumps: Tally,
    merged: Tally,
    wasted: Tally,
}

impl Dram {
    /// The nanoseconds for which DRAM reads, and for which it writes.
    pub fn busy_ns(&self, measured: &Measured) -> [f64; 2] {
        let per_jump = [measured.dram_read_jump_ps, measured.dram_write_jump_ps];
        [READ, WRITTEN].map(|it| {
            self.moved[it] / measured.dram_gbs + self.jumps[it].total() * per_jump[it] / 1e3
        })
    }

    pub fn merging_ns(&self, measured: &Measured) -> f64 {
        self.merged.total() / measured.dram_gbs
    }

    pub fn moved_in_all(&self) -> f64 {
        self.moved.iter().sum()
    }

    /// `blocks` like this one make up the launch, and `at_once` of them run together. `others`
    /// are the footprints of the rest of the sample.
    pub(super) fn of(
        subject: Subject,
        card: &Card,
        (footprint, neighbours): (&Footprint, &[Beside]),
        others: &[&Footprint],
        (blocks, at_once): (f64, f64),
    ) -> Self {
        let grid = subject.launch.grid().map(f64::from);
        let flows = |sharers| flows(subject, footprint, neighbours, grid, sharers);

        // How many blocks along each axis get their common data from one fetch. All do, if L2 can
        // keep it from one to the next. Otherwise only those that run together do.
        let (mut sharers, mut apart) = ([1.0; 3], 1.0);
        for axis in 0..3 {
            let between: f64 = flows(sharers).values().map(|flow| flow.moved * apart).sum();
            let together = (at_once / apart).clamp(1.0, grid[axis]);
            sharers[axis] =
                if between <= card.measured.l2_keeps_bytes { grid[axis] } else { together };
            apart *= grid[axis];
        }

        let (mut dram, mut in_use) = (Self::default(), BTreeMap::<u64, f64>::new());
        let elsewhere = [READ, WRITTEN].map(|it| bytes_elsewhere(subject, footprint, others, it));
        for (((start, size), direction), flow) in flows(sharers) {
            let size = size + elsewhere[direction];
            // Blocks that are not neighbours can share data too. It shows as more than there is.
            let times = blocks.min(size as f64 / flow.touched);
            let (needed, touched) = ((flow.needed * blocks).min(size as f64), flow.touched * times);
            dram.needed += needed;
            dram.moved[direction] += flow.moved * times;
            dram.fetched.add_all(&flow.moved_by, if direction == READ { times } else { 0.0 });
            dram.jumps[direction].add_all(&flow.jumps, times);
            if needed < NEARLY_ALL * touched {
                dram.moved[READ] += flow.partly_written * times;
            }
            // A line is merged once, however many of its sectors are shared.
            dram.merged.add_all(&flow.merged, times.min(touched / flow.merged.total().max(1.0)));
            let wasted = (flow.moved * times - needed).max(0.0);
            dram.wasted.add_all(&flow.wasted, wasted / flow.wasted.total().max(1.0));
            let buffer = in_use.entry(start).or_default();
            *buffer = buffer.max(touched);
        }
        let missed = share_missing_l2(card, in_use.values().sum());
        Self {
            share_missed: missed,
            moved: dram.moved.map(|bytes| bytes * missed),
            fetched: dram.fetched.times(missed),
            jumps: dram.jumps.map(|jumps| jumps.times(missed)),
            merged: dram.merged.times(missed),
            ..dram
        }
    }
}

/// The bytes of the buffers that other blocks use and this one does not. It stands for those blocks
/// too, as when each block writes one of three arrays.
fn bytes_elsewhere(
    subject: Subject,
    own: &Footprint,
    others: &[&Footprint],
    direction: usize,
) -> u64 {
    let buffers = |footprint: &Footprint| -> BTreeSet<_> {
        footprint[direction].keys().map(|burst| buffer_at(subject, burst * BURST_BYTES)).collect()
    };
    let of_others: BTreeSet<_> = others.iter().flat_map(|it| buffers(it)).collect();
    of_others.difference(&buffers(own)).map(|(_, bytes)| bytes).sum()
}

/// One block's share of the traffic, for each buffer (its address and size) and direction.
fn flows(
    subject: Subject,
    footprint: &Footprint,
    neighbours: &[Beside],
    grid: [f64; 3],
    sharers: [f64; 3],
) -> BTreeMap<((u64, u64), usize), Flow> {
    let mut flows = BTreeMap::<_, Flow>::new();
    for direction in [READ, WRITTEN] {
        for (burst, piece) in &footprint[direction] {
            let (mut needed_share, mut moved_share) = (1.0, 1.0);
            let (mut is_completed, mut is_completed_in_time) = (false, false);
            for axis in 0..3 {
                let mut along: Vec<_> = neighbours.iter().filter(|it| it.axis == axis).collect();
                along.sort_by_key(|it| !it.is_earlier);
                let mask =
                    |it: &&Beside| it.footprint[direction].get(burst).map_or(0, |it| it.mask);
                let common = along.first().map_or(0, mask) & piece.mask;
                let common = f64::from(common.count_ones()) / f64::from(piece.mask.count_ones());
                needed_share *= 1.0 - common + common / grid[axis];
                moved_share *= 1.0 - common + common / sharers[axis];
                // A neighbour that uses other bytes of the burst is taken to pay for those.
                let uses_the_rest = along.iter().any(|it| mask(it) & !piece.mask != 0);
                is_completed |= uses_the_rest;
                is_completed_in_time |= uses_the_rest && sharers[axis] > 1.0;
            }
            let size = |is_completed| if is_completed { piece.bytes } else { piece.burst_bytes() };
            let moved = size(is_completed_in_time) * moved_share * (1.0 + piece.repeats);
            let flow =
                flows.entry((buffer_at(subject, burst * BURST_BYTES), direction)).or_default();
            flow.needed += piece.bytes * needed_share;
            flow.touched += size(is_completed) * needed_share;
            flow.moved += moved;
            let at_first = moved / (1.0 + piece.repeats);
            flow.moved_by.add(piece.pc, at_first);
            flow.moved_by.add(piece.repeated_by, moved - at_first);
            flow.wasted.add(piece.pc, (moved - piece.bytes * needed_share).max(0.0));
            if !follows_a_line(*burst, piece.phase, direction, footprint, neighbours) {
                flow.jumps.add(piece.pc, moved / LINE_BYTES as f64);
            }
            let partial = if direction == WRITTEN { partial_sectors(piece) } else { 0.0 };
            if is_completed_in_time {
                flow.merged.add(piece.pc, partial * piece.bursts * LINE_BYTES as f64);
            } else if partial > 0.0 {
                flow.partly_written += moved;
            }
        }
    }
    flows
}

/// Whether the line before this burst's is used at about the same time: in the same phase, by this
/// block or by one that starts just before or after it. DRAM is quicker on neighbouring lines.
fn follows_a_line(
    burst: u64,
    phase: u32,
    direction: usize,
    own: &Footprint,
    neighbours: &[Beside],
) -> bool {
    let per_line = LINE_BYTES / BURST_BYTES;
    let before = (burst / per_line * per_line).wrapping_sub(1);
    let fastest_axis = neighbours.iter().map(|it| it.axis).min();
    let close = neighbours.iter().filter(|it| Some(it.axis) == fastest_axis);
    let mut footprints = close.map(|it| &it.footprint).chain([own]);
    footprints.any(|it| it[direction].get(&before).is_some_and(|piece| piece.phase == phase))
}

/// The bytes that it has of sectors that it does not have whole, counted in sectors.
fn partial_sectors(piece: &Piece) -> f64 {
    let sectors = [piece.mask as u32, (piece.mask >> u32::BITS) as u32];
    sectors.map(|mask| f64::from(mask.count_ones() % u32::BITS) / f64::from(u32::BITS)).iter().sum()
}

/// The address and size of the buffer that holds an address.
pub(super) fn buffer_at(subject: Subject, address: u64) -> (u64, u64) {
    let found = subject.memory.find(address).map(|(buffer, _)| subject.memory.addresses(buffer));
    let buffer = found.map(|all| (all.start, all.end - all.start));
    // A `__device__` variable may be in no buffer.
    buffer.unwrap_or((0, simulator::limits::STATIC_BYTES as u64))
}
