//! Guesses how long a launch takes, so that the quickest of several can be chosen.
//!
//! An [`Effort`] counts what the launch asks of the card, item by item, and `prices` has a price
//! for each. Every item keeps one [`Resource`] busy. The launch takes about as long as the busiest
//! needs, and somewhat longer if another is nearly as busy. The guesses serve only to compare
//! launches of the same tensor.

mod items;
mod prices;
mod tiles;
mod traffic;

pub use items::{Item, Resource};
pub use traffic::Strips;

use super::Kernel;
use crate::card::{Card, DRIVERS_SHARED_BYTES};
use crate::tensor::Tensor;

pub const WARP: usize = 32;
/// The resources' times are raised to this power, added up, and lowered again. That gives a little
/// more than the largest, by as much as the others come near it.
pub const SHARPNESS: i32 = 4;
/// About how many bytes one SM moves to or from L2 in a nanosecond.
const L2_GBS_PER_SM: usize = 32;

/// The blocks of a launch.
#[derive(Debug, Clone, Copy)]
pub struct Blocks {
    pub count: f32,
    pub threads: usize,
    pub shared_bytes: usize,
    /// If the launch is paced.
    pub most_resident: Option<usize>,
}

/// What a launch has to do.
#[derive(Debug, Clone)]
pub struct Effort {
    pub kernel: Kernel,
    /// Whether the tensor stays in L2. That has prices of its own.
    pub is_cached: bool,
    /// For each item. They allow for the card's size, so the same prices serve for any card.
    pub counts: [f32; Item::ALL.len()],
    bytes: f32,
    blocks: f32,
    bytes_per_microsecond: f32,
    blocks_per_sm: f32,
    waves: f32,
    has_little_l1: bool,
    /// The ends of strips that lie inside a pair of lines.
    split_reads: f32,
    split_writes: f32,
}

impl Effort {
    /// With the items that every launch has.
    pub fn new(tensor: &Tensor, kernel: Kernel, blocks: Blocks, card: &Card) -> Self {
        let (bytes, is_cached) = (tensor.bytes() as f32, card.stays_in_l2(tensor.bytes()));
        let gbs = if is_cached { card.sms * L2_GBS_PER_SM } else { card.dram_gbs };
        let blocks_per_sm = (blocks.count / card.sms as f32).ceil();
        let room = resident_blocks(kernel, blocks, card);
        let resident = (room as f32).min(blocks_per_sm);
        let mut effort = Self {
            kernel,
            is_cached,
            counts: [0.0; Item::ALL.len()],
            bytes,
            blocks: blocks.count,
            bytes_per_microsecond: gbs as f32 * 1000.0,
            blocks_per_sm,
            waves: blocks_per_sm / resident,
            has_little_l1: room > card.blocks_that_leave_l1(blocks.shared_bytes),
            split_reads: 0.0,
            split_writes: 0.0,
        };
        let (block_bytes, warps) = (bytes / blocks.count, (blocks.threads / WARP) as f32);
        let thread_part = resident * blocks.threads as f32 / card.threads_per_sm as f32;
        effort.add(Item::Launch, 1.0);
        effort.add(Item::LastBlockByte, block_bytes);
        effort.add(Item::LastThreadByte, block_bytes / warps);
        effort.add(Item::TakenThreads, thread_part);
        effort.add(Item::Block, 1.0);
        effort.add(Item::Warp, warps);
        effort.add(Item::WaitForBlock, 1.0);
        effort.add(Item::WaitForByte, block_bytes);
        effort.add_to_memory(Item::Byte, bytes);
        effort.add_to_memory(Item::ByteOfLargeBlock, block_bytes * bytes);
        effort.add_to_memory(Item::ByteOfSlowThread, block_bytes / warps * bytes);
        effort.add_to_memory(Item::ByteInLongLine, resident * block_bytes * bytes);
        effort
    }

    /// Adds what one block needs of an item.
    pub fn add(&mut self, item: Item, count: f32) {
        let times = match item.resource() {
            Resource::Once => 1.0,
            Resource::Memory => self.blocks / self.bytes_per_microsecond,
            Resource::Instructions | Resource::SharedMemory | Resource::Starts => {
                self.blocks_per_sm
            }
            Resource::Room => self.waves,
        };
        self.counts[item as usize] += count * times;
    }

    /// Adds what all blocks together need of the memory.
    pub fn add_to_memory(&mut self, item: Item, count: f32) {
        self.counts[item as usize] += count / self.bytes_per_microsecond;
    }

    pub fn microseconds(&self) -> f32 {
        let prices = prices::of(self.kernel, self.is_cached);
        let mut times = [0.0; Resource::COUNT];
        for ((item, count), price) in Item::ALL.into_iter().zip(self.counts).zip(prices) {
            times[item.resource() as usize] += f64::from(count * price);
        }
        let [once, at_the_same_time @ ..] = times;
        let powers: f64 = at_the_same_time.into_iter().map(|time| time.powi(SHARPNESS)).sum();
        (once + powers.powf(1.0 / f64::from(SHARPNESS))) as f32
    }
}

/// How many blocks an SM has room for, as in episode 04.
fn resident_blocks(kernel: Kernel, blocks: Blocks, card: &Card) -> usize {
    /// Each quarter of an SM has this many registers, and holds whole warps.
    const REGISTERS_PER_QUARTER: usize = 16_384;
    const MOST_BLOCKS: usize = 32;
    let warps = REGISTERS_PER_QUARTER / (WARP * kernel.registers) * 4;
    let by_threads = card.threads_per_sm.min(warps * WARP) / blocks.threads;
    let by_memory = card.shared_bytes_per_sm / (blocks.shared_bytes + DRIVERS_SHARED_BYTES);
    by_threads.min(by_memory).clamp(1, blocks.most_resident.unwrap_or(MOST_BLOCKS).min(MOST_BLOCKS))
}
