//! From a sample to what a launch asks of each part of the card.

mod atomics;
mod block;
mod caches;
mod dram;
mod lifetime;
mod reuse;
mod tally;

use card::{Card, Occupancy};

use atomics::Atomics;
pub(crate) use block::Block;
use caches::{Room, Traffic, bytes_touched, footprint_of};
pub(crate) use dram::share_missing_l2;
use dram::{Beside, Dram};
use lifetime::Lifetime;
pub(crate) use tally::Tally;

use crate::sample::{Sample, Subject, Waiting};

/// L1 and shared memory are one array. This much of it can only be L1.
const LEAST_L1_BYTES: f64 = 28.0 * 1024.0;

pub(crate) struct Demand {
    /// What an average block asks.
    pub block: Block,
    pub dram: Dram,
    /// How long an average block lives if nothing else runs, and the longest one, in nanoseconds.
    pub lifetime_ns: f64,
    pub longest_ns: f64,
    /// How long an average warp of it lives.
    pub warp_lifetime_ns: f64,
    /// The part of the average for which a warp waits on each load.
    pub waits_ns: Tally,
    pub atomics: Atomics,
    /// If blocks wait for each other in a chain: what each adds to the wait of all later ones.
    pub turn_ns: f64,
    /// How much longer than an average block the last one lives.
    pub last_ns: f64,
}

impl Demand {
    pub fn of(subject: Subject, sample: &Sample, card: &Card, occupancy: &Occupancy) -> Self {
        let (code, blocks) = (subject.code, subject.blocks() as f64);
        let sms = f64::from(card.hardware.multiprocessors);
        let at_once = blocks.min(sms * f64::from(occupancy.blocks_per_sm));
        let on_an_sm = (at_once / sms).ceil();
        let unused_shared = f64::from(card.hardware.sm.shared_bytes)
            - on_an_sm * occupancy.block.shared_bytes as f64;
        let room = Room {
            l1_bytes: (LEAST_L1_BYTES + unused_shared) / on_an_sm,
            l2_bytes: card.measured.l2_keeps_bytes / at_once,
        };
        let traffic: Vec<_> = sample.spread.iter().map(|it| Traffic::of(code, it, room)).collect();
        let share = 1.0 / traffic.len() as f64;
        let mut block = Block::default();
        for (trace, traffic) in sample.spread.iter().zip(&traffic) {
            block.add(code, &card.measured, (trace, traffic), share);
        }

        let beside = sample.neighbours.iter().map(|neighbour| Beside {
            axis: neighbour.axis,
            is_earlier: neighbour.is_earlier,
            footprint: footprint_of(code, &neighbour.trace, room),
        });
        let busiest = &traffic[sample.busiest].footprint;
        let average: f64 = traffic.iter().map(|it| bytes_touched(&it.footprint) * share).sum();
        let like_busiest = blocks * average / bytes_touched(busiest).max(1.0);
        let dram = Dram::of(
            subject,
            card,
            (busiest, &beside.collect::<Vec<_>>()),
            &Vec::from_iter(traffic.iter().map(|it| &it.footprint)),
            (like_busiest, at_once),
        );

        let fetched_share = |pc| match block.requests.get(pc) {
            // Only a block at an end of the grid runs this load.
            0.0 => dram.share_missed,
            _ => dram.fetched.get(pc) / (block.bytes_from_l2.get(pc) * blocks).max(1.0),
        };
        let from_dram = &(0..code.ops.len()).map(|pc| fetched_share(pc).min(1.0)).collect();
        let cycle_ns = 1.0 / card.measured.clock_ghz;
        let (mut lifetime_ns, mut longest_ns, mut waits_ns) = (0.0, 0.0f64, Tally::default());
        let (mut warp_lifetime_ns, mut turn_ns) = (0.0, 0.0);
        let registers = occupancy.block.registers;
        for sampled in sample.spread.iter().zip(&traffic) {
            let Lifetime { cycles, of_a_warp, waits, turn } =
                Lifetime::of(code, registers, card, sampled, from_dram);
            warp_lifetime_ns += of_a_warp * cycle_ns * share;
            turn_ns += turn * cycle_ns * share;
            lifetime_ns += cycles * cycle_ns * share;
            longest_ns = longest_ns.max(cycles * cycle_ns);
            waits_ns.add_all(&waits, cycle_ns * share);
        }
        let mut last_ns = 0.0;
        for end in &sample.ends {
            let sampled = (end, &Traffic::of(code, end, room));
            let cycles = Lifetime::of(code, registers, card, sampled, from_dram).cycles;
            longest_ns = longest_ns.max(cycles * cycle_ns);
            last_ns = (cycles * cycle_ns - lifetime_ns).max(0.0);
        }
        if let Some(Waiting::LookingBack { in_a_step, all_the_way }) = sample.waiting {
            let steps = match all_the_way {
                true => (blocks + at_once) / 2.0 / in_a_step,
                false => steps_back(at_once / in_a_step, lifetime_ns / turn_ns),
            };
            lifetime_ns += steps * turn_ns;
            warp_lifetime_ns += steps * turn_ns;
        }
        let turn_ns = if let Some(Waiting::InAChain) = sample.waiting { turn_ns } else { 0.0 };
        let atomics = Atomics::of(subject, sample, &card.measured);
        Self {
            block,
            dram,
            lifetime_ns,
            warp_lifetime_ns,
            longest_ns,
            waits_ns,
            atomics,
            turn_ns,
            last_ns,
        }
    }
}

/// How many steps a block looks back until it meets one that has finished. It must pass those that
/// start during two steps, and the longer it looks, the fewer blocks start. Both arguments count
/// steps: to pass all blocks that run at once, and for the rest of a block's life.
fn steps_back(past_all: f64, life: f64) -> f64 {
    (libm::sqrt(life * life + 8.0 * past_all) - life) / 2.0
}
