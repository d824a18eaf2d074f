//! From what a launch asks of the card, to how long it takes.
//!
//! Blocks run in waves: as many as fit on the SMs, and then as many again. A wave takes at least
//! as long as one block lives, and at least as long as each part of the card needs for its work.

use card::{Block, Card, Occupancy, rounded};
use simulator::cost::SECTOR_BYTES;

use crate::code::Unit;
use crate::demand::{Demand, share_missing_l2};
use crate::sample::{LANES, LINE_BYTES, Subject};
use crate::{Limit, Limits};

/// Limits that are close to each other get in each other's way, so the time is a little above the
/// largest: it is this root of the sum of their powers. Two equal limits give 1.19 times one.
const POWER: f64 = 4.0;
/// Warps that meet at barriers lose this share of their work's time again, as they come unevenly.
const LOST_AT_BARRIERS: f64 = 0.12;
/// Two blocks on an SM wait at once for this share of their waits, and more blocks for less.
const IN_STEP: f64 = 0.35;
/// The share by which the wait for a load grows as L2 goes from idle to busy. The card's own
/// figure for DRAM has this in it.
const L2_SLOWDOWN: f64 = 0.45;
/// A grid counts as filling the card, or as spread evenly over the SMs, from this share on.
const NEARLY: f64 = 0.75;
/// A block that lives this many times as long as an average one is left to finish alone.
const STRAGGLER: f64 = 4.0;
/// Each warp of a block adds this to its turnaround.
const WARP_START_CYCLES: f64 = 9.0;
/// Merging sectors is blamed on L2 once it adds this share to DRAM's time.
const NOTICEABLE: f64 = 0.1;
/// Latency depends on how busy DRAM is, which depends on the time. This many rounds settle both.
const ROUNDS: usize = 8;

pub(crate) struct Time {
    pub microseconds: f64,
    pub ceiling_microseconds: f64,
    pub limits: Limits,
    /// Whether the launch waits for a block that has far more to do than the others.
    pub waits_for_one_block: bool,
    /// Whether it takes as long as it does because each block waits for the one before.
    pub takes_turns: bool,
}

/// In nanoseconds: the first six for one block, and the rest for the whole launch.
struct Needs {
    issue: f64,
    sm_memory: f64,
    tensor: f64,
    lifetime: f64,
    /// The part of the lifetime that is spent waiting for loads.
    waiting: f64,
    l2: f64,
    /// The atomics at the end of the last wave, beside which nothing else is left to do.
    last_atomics: f64,
    /// Reads and writes, and the time for which merging sectors holds them up.
    dram: [f64; 3],
    has_barriers: bool,
    has_wgmma: bool,
    slowdown: f64,
    blocks_per_sm: f64,
}

impl Time {
    pub fn of(subject: Subject, card: &Card, occupancy: &Occupancy, demand: &Demand) -> Self {
        let measured = &card.measured;
        let (blocks, sms) = (subject.blocks() as f64, f64::from(card.hardware.multiprocessors));
        let needs = Needs::of(subject, card, occupancy, demand);
        let (on_busiest_sm, fit) = (needs.blocks_per_sm, f64::from(occupancy.blocks_per_sm));

        let (full_wave, lifetime) = needs.wave(fit.min(on_busiest_sm));
        let full_waves = (on_busiest_sm / fit).floor().max(1.0);
        let left_over = (on_busiest_sm - full_waves * fit).max(0.0);
        let waves = full_waves * full_wave + needs.wave(left_over).0 + needs.last_atomics;
        let starts = blocks * measured.block_start_ns;
        let launch = measured.launch_us * 1e3;
        // The time of an empty launch has one turnaround in it already.
        let running = waves.max(starts + needs.lifetime) - measured.block_turnaround_ns;
        let with_the_longest = (running + demand.last_ns).max(demand.longest_ns);
        let in_turns = blocks * demand.turn_ns;
        // The launch is not over until its last stores have reached L2.
        let last_stores = if demand.block.stores() { measured.l2_latency_ns } else { 0.0 };
        let total = launch + with_the_longest.max(in_turns) + last_stores;

        // The bar for waiting leaves out the block's own work, which has bars of its own.
        let own_work = needs.issue.max(needs.sm_memory).max(needs.tensor);
        let lifetime = without(lifetime, own_work);

        // What a grid loses by leaving SMs empty, or partly empty, is a limit of its own.
        let fills = blocks >= NEARLY * sms * fit;
        let is_even = blocks >= NEARLY * sms * on_busiest_sm;
        let has_a_straggler = demand.longest_ns > STRAGGLER * demand.lifetime_ns;
        let too_few = [
            if fills { 0.0 } else { lifetime },
            if is_even { 0.0 } else { own_work * on_busiest_sm },
            if has_a_straggler { demand.longest_ns } else { 0.0 },
            in_turns,
        ];
        let per_sm = if is_even { on_busiest_sm } else { blocks / sms };
        let lives = if fills { (on_busiest_sm / fit).max(1.0) } else { blocks / sms / fit };
        let [reads, writes, merging] = needs.dram;
        let dram = reads + writes;
        let held_up = if merging > NOTICEABLE * dram { dram + merging } else { 0.0 };
        // If most of the data stays in L2, then L2 is to blame for the rest that it lets go.
        let is_in_l2 = demand.dram.share_missed < 0.5;
        let l2 = if is_in_l2 { together([needs.l2, dram]) } else { needs.l2 };
        let limits = [
            (Limit::Dram, dram),
            (Limit::L2, l2.max(held_up).max(demand.atomics.nanoseconds)),
            (Limit::SmMemory, needs.sm_memory * per_sm),
            (Limit::Issue, needs.issue * per_sm),
            (Limit::TensorCores, needs.tensor * per_sm),
            (Limit::BytesInFlight, lifetime * lives),
            (Limit::BlockStarts, starts),
            (Limit::TooFewBlocks, too_few.into_iter().fold(0.0, f64::max)),
            (Limit::Launch, launch),
        ];
        let ceiling = (launch + perfect_copy(card, demand.dram.needed)).min(total);
        Self {
            microseconds: total / 1e3,
            ceiling_microseconds: ceiling / 1e3,
            limits: Limits(limits.map(|(limit, time)| (limit, rounded(time / 1e3))).into()),
            waits_for_one_block: has_a_straggler && demand.longest_ns > running,
            takes_turns: in_turns > running,
        }
    }
}

impl Needs {
    fn of(subject: Subject, card: &Card, occupancy: &Occupancy, demand: &Demand) -> Self {
        let (Demand { block, dram, atomics, .. }, measured) = (demand, &card.measured);
        let (blocks, cycle) = (subject.blocks() as f64, measured.clock_ghz.recip());
        let blocks_per_sm = (blocks / f64::from(card.hardware.multiprocessors)).ceil();
        let fit = f64::from(occupancy.blocks_per_sm);

        // A warp that ends early leaves its place and its registers to the next block, as long as
        // there is shared memory for that block too.
        let least = Block { threads: 1, registers: 1, ..occupancy.block };
        let most = f64::from(card.hardware.sm.occupancy(least).blocks_per_sm);
        let handed_over = demand.warp_lifetime_ns.max(demand.lifetime_ns * fit / most);
        let lifetime = if blocks_per_sm > fit { handed_over } else { demand.lifetime_ns };
        let warps = f64::from(subject.threads().div_ceil(LANES as u32));
        let turnaround = measured.block_turnaround_ns + warps * WARP_START_CYCLES * cycle;

        let last_wave = (fit / blocks_per_sm).min(1.0);
        let last_atomics = atomics.nanoseconds * atomics.share_at_the_end * last_wave;
        let [reads, writes] = dram.busy_ns(measured);
        // A scheduler often has only instructions for an integer unit that is still busy.
        let in_the_way = [Unit::Schedulers, Unit::Logic, Unit::Multiply];
        let issuing = together(in_the_way.map(|unit| unit.cycles(block.price, measured)));
        Self {
            issue: issuing.max(block.busiest_unit(measured).1) * cycle,
            sm_memory: block.sm_memory_cycles(measured) * cycle,
            tensor: Unit::TensorCores.cycles(block.price, measured) * cycle,
            lifetime: lifetime + turnaround,
            waiting: demand.waits_ns.total(),
            l2: (block.l2_ns().total() * blocks).max(atomics.nanoseconds - last_atomics),
            last_atomics,
            dram: [reads, writes, dram.merging_ns(measured)],
            has_barriers: block.price.barriers > 0.0,
            has_wgmma: block.price.wgmma > 0.0,
            slowdown: measured.dram_slowdown,
            blocks_per_sm,
        }
    }

    /// The time for which one block keeps its SM busy.
    fn in_an_sm(&self) -> f64 {
        // A `wgmma` runs by itself, but an `mma` takes its turn among the warp's instructions.
        let mma = if self.has_wgmma { 0.0 } else { self.tensor };
        together([self.issue, self.sm_memory, mma]).max(self.tensor)
    }

    /// The time of a wave with this many blocks on an SM, and how long each of them lives.
    fn wave(&self, blocks: f64) -> (f64, f64) {
        if blocks == 0.0 {
            return (0.0, 0.0);
        }
        let share = blocks / self.blocks_per_sm;
        let [reads, writes, merging] = self.dram.map(|time| time * share);
        let (in_an_sm, l2) = (self.in_an_sm(), self.l2 * share);
        // A block's own work is in its life already, so only that of the others is added.
        let others = in_an_sm * libm::pow(libm::pow(blocks, POWER) - 1.0, POWER.recip());
        let unfilled = if blocks > 1.0 { in_an_sm.min(self.waiting / (blocks - 1.0)) } else { 0.0 };
        let others = others + IN_STEP * unfilled;
        let uneven =
            if self.has_barriers { LOST_AT_BARRIERS * self.issue.max(self.sm_memory) } else { 0.0 };
        let with_the_work = |lifetime: f64| {
            together([in_an_sm.max(lifetime + uneven), others, l2, reads + writes + merging])
        };

        let (mut wave, mut lifetime) = (with_the_work(self.lifetime), self.lifetime);
        for _ in 0..ROUNDS {
            // DRAM is slow to turn from reading to writing, so it is the mix that delays loads.
            let delay = (self.slowdown * 2.0 * reads.min(writes)).max(L2_SLOWDOWN * l2);
            lifetime = self.lifetime + self.waiting * delay / wave;
            wave = with_the_work(lifetime);
        }
        (wave, lifetime)
    }
}

/// `libm` gives the same digits on every machine, which the standard library does not.
fn together<const N: usize>(times: [f64; N]) -> f64 {
    libm::pow(times.map(|time| libm::pow(time, POWER)).iter().sum(), POWER.recip())
}

/// What is left of a time that was put together from `part` and something else.
fn without(time: f64, part: f64) -> f64 {
    libm::pow((libm::pow(time, POWER) - libm::pow(part, POWER)).max(0.0), POWER.recip())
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
