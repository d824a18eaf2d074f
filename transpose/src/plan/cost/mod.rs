//! Guesses how long a launch takes, so that the quickest of several can be chosen.
//!
//! A launch keeps four things busy: the memory, the SMs' instruction slots, their shared memory,
//! and their room for blocks. It takes about as long as the busiest needs, and somewhat longer if
//! another is nearly as busy. The guesses serve only to compare launches of the same tensor.

pub mod prices;
mod tiles;
mod traffic;

pub use traffic::{Strips, Traffic};

use super::Kernel;
use crate::card::Card;
use prices::*;

pub const WARP: usize = 32;
/// An SM starts this many instructions in each cycle, each for one warp.
const INSTRUCTIONS_PER_CYCLE: f32 = 4.0;
const CYCLES_PER_MICROSECOND: f32 = 1980.0;

/// What a launch has to do.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    pub blocks: f32,
    pub threads: usize,
    /// How many of the blocks an SM runs at once.
    pub resident: usize,
    /// How many tiles a block moves, one after another.
    pub tiles_per_block: usize,
    /// A block's instructions, counted once for each warp: those that find the places of a box,
    /// and all the others.
    pub preparation: f32,
    pub instructions: f32,
    /// A block's turns at shared memory and L1.
    pub wavefronts: f32,
    /// Of all blocks together.
    pub traffic: Traffic,
}

impl Effort {
    pub fn microseconds(&self, card: &Card) -> f32 {
        let is_cached = card.stays_in_l2(self.traffic.bytes);
        let blocks_per_sm = self.blocks / card.sms as f32;
        let waves = blocks_per_sm / self.resident as f32;

        // A small launch prepares while the one before it runs, if the SM has room for both.
        let shown =
            if is_cached { SHOWN_PREPARATION + SHOWN_PER_WAVE * waves.min(2.0) } else { 1.0 };
        let issuing = (self.preparation * shown + self.instructions) / INSTRUCTIONS_PER_CYCLE;
        let accessing = self.wavefronts + self.traffic.wavefronts() / self.blocks;
        let [issuing, accessing] = [issuing, accessing].map(|it| it / CYCLES_PER_MICROSECOND);

        // While a block lives, it waits for memory and for its own warps.
        let [at_start, per_tile] = if is_cached { L2_WAITS } else { DRAM_WAITS };
        let waiting = at_start + per_tile * self.tiles_per_block as f32;
        let slowness = BLOCK_SLOWNESS + WARP_SLOWNESS / (self.threads / WARP) as f32;
        let life = waiting + (issuing + accessing) * slowness;

        let memory = match is_cached {
            true => self.traffic.l2_cycles() / card.sms as f32 / CYCLES_PER_MICROSECOND,
            false => self.traffic.dram_bytes(self.tiles_per_block) / (card.dram_gbs * 1000) as f32,
        };
        let busiest = soft_max([
            memory,
            issuing * blocks_per_sm.ceil(),
            accessing * blocks_per_sm.ceil(),
            life * waves.max(1.0),
            self.blocks * BLOCK_START,
        ]);
        // At the end, DRAM is idle while the last blocks finish.
        LAUNCH + busiest + if is_cached { 0.0 } else { TAIL * life }
    }
}

/// A little more than the largest, by as much as the others come near it.
fn soft_max<const N: usize>(times: [f32; N]) -> f32 {
    times.iter().map(|&time| f64::from(time).powi(5)).sum::<f64>().powf(0.2) as f32
}

/// How many blocks an SM has room for, as in episode 04.
pub fn resident_blocks(kernel: Kernel, threads: usize, shared_bytes: usize, card: &Card) -> usize {
    /// Each quarter of an SM has this many registers, and holds whole warps.
    const REGISTERS_PER_QUARTER: usize = 16_384;
    /// The driver's share, and the kernel's own small arrays.
    const MORE_SHARED_BYTES: usize = 1800;
    const MOST_BLOCKS: usize = 32;
    let warps = REGISTERS_PER_QUARTER / (WARP * kernel.registers) * 4;
    let by_threads = card.threads_per_sm.min(warps * WARP) / threads;
    let by_memory = card.shared_bytes_per_sm / (shared_bytes + MORE_SHARED_BYTES);
    by_threads.min(by_memory).clamp(1, MOST_BLOCKS)
}
