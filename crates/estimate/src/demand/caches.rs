//! Follows one block's accesses through L1, and notes what it needs from beyond L2.
//!
//! A cache keeps data until other data has filled it. So an access hits if the bytes that all
//! blocks have used since the same data was last used would fit in the cache.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use simulator::action::Action;

use super::{Tally, reuse};
use crate::code::{Code, Op};
use crate::sample::{Access, Event, LINE_BYTES, Line, Trace};

/// DRAM moves two sectors at a time.
pub(crate) const BURST_BYTES: u64 = 64;

// Sectors on their way from and to L2 go through the banks as well.
const PASSES_PER_LOADED_SECTOR: f64 = 0.25;
const PASSES_PER_STORED_SECTOR: f64 = 0.5;
/// An SM can take 64 bytes from L2 in a cycle.
const CYCLES_PER_LOADED_SECTOR: f64 = 0.5;

/// Data that is used again after this share of a block's life counts as a new pass over it.
const NEW_PASS: f64 = 0.1;

/// Blocks are not in step, so L2 loses some bursts sooner than the average, and some later.
const LOST_BETWEEN: (f64, f64) = (0.8, 1.6);

/// The share of each cache that one block can count on.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub l1_bytes: f64,
    pub l2_bytes: f64,
}

/// What one access asked of L2.
#[derive(Clone, Copy, Default)]
pub(crate) struct Beyond {
    /// For each number of sectors from 1 to 4, the lines of which it asked that many.
    pub lines: [u32; 4],
    /// The lines that the warp must wait for. Another warp may have asked for them first.
    pub awaited: u32,
}

impl Beyond {
    fn sectors(self) -> f64 {
        (1..).zip(self.lines).map(|(sectors, lines)| f64::from(sectors * lines)).sum()
    }

    /// An access's passes through the banks, with those of its sectors on their way.
    pub fn passes(self, op: &Op, access: &Access) -> f64 {
        let each = match op.action {
            // These sectors go straight from L2 to shared memory or back.
            Action::BulkLoad | Action::BulkStore => 0.0,
            Action::AsyncCopy(copy) if copy.skips_l1 => 0.0,
            Action::Atomic(..) => 0.0,
            action if action.is_load() => PASSES_PER_LOADED_SECTOR,
            _ => PASSES_PER_STORED_SECTOR,
        };
        access.passes() + each * self.sectors()
    }

    /// The cycles for which a load's sectors fill the way from L2 into the SM.
    pub fn cycles_from_l2(self) -> f64 {
        self.sectors() * CYCLES_PER_LOADED_SECTOR
    }
}

/// The part of one burst that a block reads, or writes.
#[derive(Default)]
pub(crate) struct Piece {
    /// One bit for each byte.
    pub mask: u64,
    /// The bytes that it stands for, skipped trips included.
    pub bytes: f64,
    /// The bursts that it stands for.
    pub bursts: f64,
    /// How many more times than once L2 has to fetch it.
    pub repeats: f64,
    pub repeated_by: usize,
    /// The instruction that touched it first, and the barriers that its warp had passed.
    pub pc: usize,
    pub phase: u32,
    latest: f64,
}

/// The bursts that a block reads, and those that it writes, by their numbers.
pub(crate) type Footprint = [BTreeMap<u64, Piece>; 2];
pub(crate) const READ: usize = 0;
pub(crate) const WRITTEN: usize = 1;

pub(crate) struct Traffic {
    /// One for each event of each warp.
    pub beyond: Vec<Vec<Beyond>>,
    pub footprint: Footprint,
    /// The lines that accesses may find gone from L2, as too many others are in use at once.
    pub crowded_out: Tally,
}

/// An access, with its place among the events.
struct Placed<'a> {
    warp: usize,
    index: usize,
    /// The barriers that its warp had passed.
    phase: u32,
    /// The same with the real jumps. What was fetched before one of these has arrived after it.
    stretch: u32,
    event: &'a Event,
    access: &'a Access,
}

/// A sector in L1.
struct Cached {
    latest: f64,
    /// The stretch in which it was fetched, and the warps that have seen it arrive.
    stretch: u32,
    warps: u32,
}

impl Traffic {
    pub fn of(code: &Code, trace: &Trace, room: Room) -> Self {
        let accesses = in_order(code, trace);
        let [l1_lasts, l2_lasts] = how_long_caches_keep(code, trace, &accesses, room);
        let mut l1 = FxHashMap::default();
        let mut beyond: Vec<_> =
            trace.warps.iter().map(|events| vec![Beyond::default(); events.len()]).collect();
        let in_caches = accesses.iter().flat_map(|it| &it.access.lines);
        let mut distances =
            reuse::distances(&Vec::from_iter(in_caches.map(|it| it.number))).into_iter();
        let places = [room.l1_bytes, room.l2_bytes].map(|bytes| bytes / LINE_BYTES as f64);
        let (mut crowded_out, mut lines_to_lose) = (Tally::default(), 0.0);
        for placed in &accesses {
            let op = &code.ops[placed.event.pc];
            let is_load = op.action.is_load();
            let skips_l1 = op.action.transfer().is_none_or(|transfer| transfer.skips_l1);
            let beyond = &mut beyond[placed.warp][placed.index];
            for &line in &placed.access.lines {
                let distance = distances.next().flatten();
                let [from_l1, from_l2] = places.map(|it| reuse::chance_of_loss(distance, it));
                // Whole lines that are lost are in the footprint, which counts bytes.
                if u64::from(line.bytes.count_ones()) < BURST_BYTES {
                    crowded_out.add(placed.event.pc, from_l2 * placed.event.weight);
                }
                lines_to_lose += if is_load { from_l1 } else { 0.0 };
                if lines_to_lose >= 1.0 {
                    lines_to_lose -= 1.0;
                    line.sectors().for_each(|sector| _ = l1.remove(&sector));
                }
                let (sectors, is_awaited) = match is_load {
                    true if placed.access.is_local => (0, false),
                    true if !skips_l1 => look_up(&mut l1, line, placed, l1_lasts),
                    _ => (line.sectors().count(), true),
                };
                if sectors > 0 {
                    beyond.lines[sectors - 1] += 1;
                }
                beyond.awaited += u32::from(is_awaited);
            }
        }
        let footprint = footprint(code, &accesses, l2_lasts);
        Self { beyond, footprint, crowded_out }
    }
}

/// The footprint alone, which is all that is needed of a neighbouring block.
pub(crate) fn footprint_of(code: &Code, trace: &Trace, room: Room) -> Footprint {
    let accesses = in_order(code, trace);
    let [_, l2_lasts] = how_long_caches_keep(code, trace, &accesses, room);
    footprint(code, &accesses, l2_lasts)
}

/// The instructions of a warp after which L1, and L2, have been filled with other data.
fn how_long_caches_keep(code: &Code, trace: &Trace, accesses: &[Placed], room: Room) -> [f64; 2] {
    // A second pass over the same data pushes out what is older, just as the first did.
    let footprint = footprint(code, accesses, NEW_PASS * trace.length);
    let pieces = footprint.iter().flat_map(BTreeMap::values);
    let in_all_passes: f64 = pieces.map(|it| it.burst_bytes() * (1.0 + it.repeats)).sum();
    let once = bytes_touched(&footprint);
    let lasts = |room| if once <= room { f64::MAX } else { room / in_all_passes * trace.length };
    [room.l1_bytes, room.l2_bytes].map(lasts)
}

/// The bytes of all the bursts in a footprint.
pub(crate) fn bytes_touched(footprint: &Footprint) -> f64 {
    footprint.iter().flat_map(BTreeMap::values).map(Piece::burst_bytes).sum()
}

impl Piece {
    pub fn burst_bytes(&self) -> f64 {
        // A short sample can hold bytes of a burst whose start it does not stand for.
        (self.bursts * BURST_BYTES as f64).max(self.bytes)
    }
}

/// The simulator runs one warp after another. On a card they advance side by side.
fn in_order<'a>(code: &Code, trace: &'a Trace) -> Vec<Placed<'a>> {
    let mut accesses = Vec::new();
    for (warp, events) in trace.warps.iter().enumerate() {
        let (mut phase, mut stretch) = (0, 0);
        for (index, event) in events.iter().enumerate() {
            phase += u32::from(code.ops[event.pc].action == Action::Barrier);
            stretch += u32::from(code.ops[event.pc].ends_a_stretch());
            if let Some(access) = event.access.as_deref().filter(|it| !it.lines.is_empty()) {
                accesses.push(Placed { warp, index, phase, stretch, event, access });
            }
        }
    }
    accesses.sort_by(|a, b| a.phase.cmp(&b.phase).then(a.access.time.total_cmp(&b.access.time)));
    accesses
}

/// How many of a line's sectors miss L1, and whether the warp has to wait for any.
fn look_up(l1: &mut FxHashMap<u64, Cached>, line: Line, at: &Placed, lasts: f64) -> (usize, bool) {
    let (mut missed, mut is_awaited) = (0, false);
    let (now, warp) = (at.access.time, 1 << at.warp);
    for sector in line.sectors() {
        match l1.get_mut(&sector).filter(|cached| now - cached.latest <= lasts) {
            Some(cached) => {
                is_awaited |= cached.stretch >= at.stretch && cached.warps & warp == 0;
                (cached.latest, cached.warps) = (now, cached.warps | warp);
            }
            None => {
                l1.insert(sector, Cached { latest: now, stretch: at.stretch, warps: warp });
                (missed, is_awaited) = (missed + 1, true);
            }
        }
    }
    (missed, is_awaited)
}

/// L2 keeps a burst for about `lasts` instructions.
fn footprint(code: &Code, accesses: &[Placed], lasts: f64) -> Footprint {
    let (none, all) = LOST_BETWEEN;
    let share_lost = |since: f64| ((since / lasts - none) / (all - none)).clamp(0.0, 1.0);
    let mut footprint = Footprint::default();
    for &Placed { event, access, phase, .. } in accesses.iter().filter(|it| !it.access.is_local) {
        let directions: &[usize] = match code.ops[event.pc].action {
            Action::Store(_) | Action::BulkStore => &[WRITTEN],
            Action::Atomic(..) => &[READ, WRITTEN],
            _ => &[READ],
        };
        for (burst, mask) in access.lines.iter().flat_map(|&line| bursts(line)) {
            for &direction in directions {
                // What the block has just written is still in L2.
                let written = footprint[WRITTEN].get(&burst).filter(|_| directions == [READ]);
                if written
                    .is_some_and(|it| mask & !it.mask == 0 && access.time - it.latest <= lasts)
                {
                    continue;
                }
                let piece = footprint[direction].entry(burst).or_default();
                if piece.mask == 0 {
                    (piece.bursts, piece.pc, piece.phase) = (event.weight, event.pc, phase);
                } else if let lost @ f64::MIN_POSITIVE.. = share_lost(access.time - piece.latest) {
                    piece.repeats += lost * event.weight / piece.bursts;
                    piece.repeated_by = event.pc;
                }
                piece.bytes += f64::from((mask & !piece.mask).count_ones()) * event.weight;
                (piece.mask, piece.latest) = (piece.mask | mask, access.time);
            }
        }
    }
    footprint
}

/// The bursts that a line touches, each with a bit for each byte.
fn bursts(line: Line) -> impl Iterator<Item = (u64, u64)> {
    let per_line = LINE_BYTES / BURST_BYTES;
    let burst = move |at| (line.number * per_line + at, (line.bytes >> (at * BURST_BYTES)) as u64);
    (0..per_line).map(burst).filter(|&(_, mask)| mask != 0)
}
