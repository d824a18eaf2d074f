//! How many blocks fit on an SM at once, and what stops more from fitting.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::Sm;
use crate::limits::{BLOCK_THREADS, SCHEDULERS, THREAD_REGISTERS, WARP};

/// A thread gets its registers in steps of this many.
const REGISTER_STEP: u32 = 8;

/// What one block of a kernel needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Block {
    /// Its threads.
    #[serde(skip)]
    pub threads: u32,
    /// The registers of each thread.
    pub registers: u32,
    /// Its shared memory, static and dynamic.
    pub shared_bytes: usize,
}

/// How full an SM can be.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Occupancy {
    /// The warps that fit on an SM, in percent of the most that it can hold, to two decimals.
    pub percent: f64,
    /// The blocks that fit on an SM. With 0, the kernel cannot be launched.
    pub blocks_per_sm: u32,
    /// Their warps.
    pub warps_per_sm: u32,
    /// What an SM runs out of first.
    pub capped_by: Cap,
    /// What each block needs.
    #[serde(flatten)]
    pub block: Block,
}

/// What an SM can run out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    /// Places for threads.
    Threads,
    /// Places for blocks.
    Blocks,
    /// Shared memory.
    SharedMemory,
    /// Registers.
    Registers,
}

impl Sm {
    /// How many such blocks fit at once.
    pub fn occupancy(&self, block: Block) -> Occupancy {
        let warps = block.threads.div_ceil(WARP).max(1);
        let is_allowed = (1..=BLOCK_THREADS).contains(&block.threads);
        let by_threads = (if is_allowed { self.threads / WARP / warps } else { 0 }, Cap::Threads);
        let others = [
            (self.blocks, Cap::Blocks),
            (self.blocks_with_shared(block.shared_bytes), Cap::SharedMemory),
            (self.warps_with_registers(block.registers) / warps, Cap::Registers),
        ];
        let fewer =
            |least: (u32, Cap), next: (u32, Cap)| if next.0 < least.0 { next } else { least };
        let (blocks_per_sm, capped_by) = others.into_iter().fold(by_threads, fewer);
        let warps_per_sm = blocks_per_sm * warps;
        let share = f64::from(warps_per_sm * WARP) / f64::from(self.threads);
        let percent = (1e4 * share).round() / 1e2;
        Occupancy { percent, blocks_per_sm, warps_per_sm, capped_by, block }
    }

    /// The largest block that has room for this many registers in each thread.
    pub fn most_threads_with(&self, registers: u32) -> u32 {
        BLOCK_THREADS.min(WARP * self.warps_with_registers(registers))
    }

    /// The most registers that a thread can have, if this many blocks of this size are to fit.
    pub fn most_registers_for(&self, blocks: u32, threads: u32) -> u32 {
        let warps = blocks.saturating_mul(threads.div_ceil(WARP)).max(1);
        let each = self.registers_of_a_lane() / warps.div_ceil(SCHEDULERS);
        (each / REGISTER_STEP * REGISTER_STEP).min(THREAD_REGISTERS)
    }

    /// The registers that the warps of one scheduler share, for each of their 32 lanes.
    fn registers_of_a_lane(&self) -> u32 {
        self.registers / SCHEDULERS / WARP
    }

    fn warps_with_registers(&self, registers: u32) -> u32 {
        let steps = registers.div_ceil(REGISTER_STEP).max(1);
        self.registers_of_a_lane() / REGISTER_STEP / steps * SCHEDULERS
    }

    fn blocks_with_shared(&self, bytes: usize) -> u32 {
        // Turing, the only one on which the driver reserves nothing, hands it out in larger steps.
        let step = if self.reserved_shared_bytes == 0 { 256 } else { 128 };
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        let steps = bytes.saturating_add(self.reserved_shared_bytes).div_ceil(step);
        (self.shared_bytes / step).checked_div(steps).unwrap_or(u32::MAX)
    }
}

impl Display for Cap {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Threads => "threads",
            Self::Blocks => "blocks",
            Self::SharedMemory => "shared memory",
            Self::Registers => "registers",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Capability;

    fn on(capability: u32, threads: u32, registers: u32, shared_bytes: usize) -> (u32, Cap) {
        let sm = Capability::of(capability).unwrap().sm;
        let found = sm.occupancy(Block { threads, registers, shared_bytes });
        (found.blocks_per_sm, found.capped_by)
    }

    #[test]
    fn each_resource_can_be_the_one_that_runs_out() {
        assert_eq!(on(90, 256, 32, 4224), (8, Cap::Threads));
        assert_eq!(on(90, 32, 16, 0), (32, Cap::Blocks));
        assert_eq!(on(90, 256, 33, 0), (6, Cap::Registers));
        assert_eq!(on(90, 256, 16, 36 << 10), (6, Cap::SharedMemory));
    }

    #[test]
    fn the_drivers_kilobyte_can_keep_a_block_out_but_not_on_turing() {
        assert_eq!(on(90, 256, 16, 57 << 10), (3, Cap::SharedMemory));
        assert_eq!(on(75, 128, 16, 16 << 10), (4, Cap::SharedMemory));
        assert_eq!(on(75, 32, 16, 0), (16, Cap::Blocks));
    }

    #[test]
    fn no_block_fits_if_one_needs_too_much() {
        assert_eq!(on(90, 1025, 16, 0), (0, Cap::Threads));
        assert_eq!(on(90, 0, 16, 0), (0, Cap::Threads));
        assert_eq!(on(90, 1024, 65, 0), (0, Cap::Registers));
        assert_eq!(on(90, 32, u32::MAX, usize::MAX), (0, Cap::SharedMemory));
    }

    #[test]
    fn threads_and_registers_trade_against_each_other() {
        let sm = Capability::of(90).unwrap().sm;
        assert_eq!([64, 65, 255].map(|it| sm.most_threads_with(it)), [1024, 896, 256]);
        assert_eq!([1, 2, 3].map(|it| sm.most_registers_for(it, 256)), [255, 128, 80]);
    }
}
