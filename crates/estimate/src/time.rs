//! From what a launch asks of the card, to how long it takes.
//!
//! Blocks run in waves: as many as fit on the SMs, and then as many again. A wave takes at least
//! as long as one block lives, and at least as long as each part of the card needs for its work.

use simulator::cost::SECTOR_BYTES;

use crate::demand::{Demand, share_missing_l2};
use crate::report::rounded;
use crate::sample::{LANES, LINE_BYTES, Subject};
use crate::{Card, Limit, Limits, Occupancy};

/// Limits that are close to each other get in each other's way, so the time is a little above
/// the largest: it is this root of the sum of their powers. Two equal limits give 1.19 times one.
const POWER: i32 = 4;
/// A grid counts as filling the card, or as spread evenly over the SMs, from this share on.
const NEARLY: f64 = 0.75;
/// Each warp of a block adds this to its turnaround.
const WARP_START_CYCLES: f64 = 4.0;
/// Merging sectors is blamed on L2 once it adds this share to DRAM's time.
const NOTICEABLE: f64 = 0.1;
/// Latency depends on how busy DRAM is, which depends on the time. This many rounds settle both.
const ROUNDS: usize = 8;

pub(crate) struct Time {
    pub microseconds: f64,
    pub ceiling_microseconds: f64,
    pub limits: Limits,
    /// If each SM has one block: the share of the time that it would save, if its warps could work
    /// and wait at once in spite of their barriers.
    pub gain_from_overlap: f64,
}

/// In nanoseconds: the first four for one block, and the rest for the whole launch.
#[derive(Clone, Copy)]
struct Needs {
    issue: f64,
    sm_memory: f64,
    lifetime: f64,
    /// The part of the lifetime that is spent waiting for loads.
    waiting: f64,
    l2: f64,
    /// Reads and writes, and the time for which merging sectors holds them up.
    dram: [f64; 3],
    has_barriers: bool,
    slowdown: f64,
    blocks_per_sm: f64,
}

impl Time {
    pub fn of(subject: Subject, card: &Card, occupancy: &Occupancy, demand: &Demand) -> Self {
        let measured = &card.measured;
        let (blocks, sms) = (subject.blocks() as f64, f64::from(card.hardware.multiprocessors));
        let needs = Needs::of(subject, card, demand);
        let (on_busiest_sm, fit) = (needs.blocks_per_sm, f64::from(occupancy.blocks_per_sm));

        let (full_wave, lifetime) = needs.wave(fit.min(on_busiest_sm));
        let full_waves = (on_busiest_sm / fit).floor().max(1.0);
        let left_over = (on_busiest_sm - full_waves * fit).max(0.0);
        let waves = full_waves * full_wave + needs.wave(left_over).0;
        let starts = blocks * measured.block_start_ns;
        let launch = measured.launch_us * 1e3;
        // The time of an empty launch has one turnaround in it already.
        let running = waves.max(starts + needs.lifetime) - measured.block_turnaround_ns;

        // What a grid loses by leaving SMs empty, or partly empty, is a limit of its own.
        let fills = blocks >= NEARLY * sms * fit;
        let is_even = blocks >= NEARLY * sms * on_busiest_sm;
        let per_sm = if is_even { on_busiest_sm } else { blocks / sms };
        let busiest_sm = needs.issue.max(needs.sm_memory) * on_busiest_sm;
        let too_few =
            f64::max(if fills { 0.0 } else { lifetime }, if is_even { 0.0 } else { busiest_sm });
        let lives = if fills { (on_busiest_sm / fit).max(1.0) } else { blocks / sms / fit };
        let [reads, writes, merging] = needs.dram;
        let dram = reads + writes;
        let held_up = if merging > NOTICEABLE * dram { dram + merging } else { 0.0 };
        let limits = [
            (Limit::Dram, dram),
            (Limit::L2, needs.l2.max(held_up)),
            (Limit::SmMemory, needs.sm_memory * per_sm),
            (Limit::Issue, needs.issue * per_sm),
            (Limit::BytesInFlight, lifetime * lives),
            (Limit::BlockStarts, starts),
            (Limit::TooFewBlocks, too_few),
            (Limit::Launch, launch),
        ];
        let total = launch + running.max(demand.longest_ns);
        let is_alone = fit.min(on_busiest_sm) == 1.0;
        let overlapped = Needs { has_barriers: false, ..needs }.wave(1.0).0;
        let saved = if is_alone { full_waves * (full_wave - overlapped) } else { 0.0 };
        Self {
            gain_from_overlap: saved / total,
            microseconds: total / 1e3,
            ceiling_microseconds: (launch + perfect_copy(card, demand.dram.needed)).min(total)
                / 1e3,
            limits: Limits(limits.map(|(limit, time)| (limit, rounded(time / 1e3))).into()),
        }
    }
}

impl Needs {
    fn of(subject: Subject, card: &Card, demand: &Demand) -> Self {
        let (Demand { block, dram, .. }, measured) = (demand, &card.measured);
        let (blocks, cycle) = (subject.blocks() as f64, measured.clock_ghz.recip());
        let warps = f64::from(subject.threads().div_ceil(LANES as u32));
        let turnaround = measured.block_turnaround_ns + warps * WARP_START_CYCLES * cycle;
        let [reads, writes] = dram.busy_ns(measured);
        Self {
            issue: block.busiest_unit(measured).1 * cycle,
            sm_memory: block.sm_memory_cycles(measured) * cycle,
            lifetime: demand.lifetime_ns + turnaround,
            waiting: demand.waits_ns.total(),
            l2: (block.l2_ns().total() * blocks).max(demand.atomics_ns),
            dram: [reads, writes, dram.merging_ns(measured)],
            has_barriers: block.barriers > 0.0,
            slowdown: measured.dram_slowdown,
            blocks_per_sm: (blocks / f64::from(card.hardware.multiprocessors)).ceil(),
        }
    }

    /// The time of a wave with this many blocks on an SM, and how long each of them lives.
    fn wave(&self, blocks: f64) -> (f64, f64) {
        if blocks == 0.0 {
            return (0.0, 0.0);
        }
        let share = blocks / self.blocks_per_sm;
        let [reads, writes, merging] = self.dram.map(|time| time * share);
        // Warps that meet at barriers all work at once and all wait at once, so a block cannot
        // hide its own work behind its own waiting. Only other blocks can.
        let own_work = if self.has_barriers { self.issue.max(self.sm_memory) } else { 0.0 };
        let on_sm = if self.has_barriers && blocks == 1.0 { 0.0 } else { blocks };
        let work =
            [self.issue * on_sm, self.sm_memory * on_sm, self.l2 * share, reads + writes + merging];

        let unloaded = self.lifetime + own_work;
        let (mut wave, mut lifetime) = (together(unloaded, work), unloaded);
        for _ in 0..ROUNDS {
            // DRAM is slow to turn from reading to writing, so it is the mix that delays loads.
            let mixed = 2.0 * reads.min(writes) / wave;
            lifetime = unloaded + self.waiting * self.slowdown * mixed;
            wave = together(lifetime, work);
        }
        (wave, lifetime - own_work)
    }
}

fn together(lifetime: f64, work: [f64; 4]) -> f64 {
    let powers = work.iter().chain([&lifetime]).map(|time| time.powi(POWER));
    powers.sum::<f64>().powf(f64::from(POWER).recip())
}

/// The nanoseconds of a copy that reads half of `bytes` and writes the other half.
fn perfect_copy(card: &Card, bytes: f64) -> f64 {
    let measured = &card.measured;
    let dram = bytes * share_missing_l2(card, bytes) / measured.dram_gbs;
    let stored_sectors = bytes / 2.0 / SECTOR_BYTES as f64;
    let loaded_lines = bytes / 2.0 / LINE_BYTES as f64;
    let l2 =
        stored_sectors * measured.l2_store_sector_ps + loaded_lines * measured.l2_load_sector_ps;
    dram.max(l2 / 1e3)
}
