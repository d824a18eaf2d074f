//! The speeds that `episodes calibrate` measures.

use serde::{Deserialize, Serialize};

/// How fast a card is. Each name ends in its unit; `ps` is picoseconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// An empty launch of one block, in a queue of them.
    pub launch_us: f64,
    /// From the start of one block to the start of the next, anywhere on the card.
    pub block_start_ns: f64,
    /// From the end of a block to the first instruction of the one that takes its place.
    pub block_turnaround_ns: f64,
    /// The SMs' clock.
    pub clock_ghz: f64,
    /// The time for which a warp's multiply-add on floats occupies an SM.
    pub fp32_cycles: f64,
    /// The same on doubles.
    pub fp64_cycles: f64,
    /// The same for a root, an exponential or another special function.
    pub special_cycles: f64,
    /// The same for each address that a warp looks up in constant memory.
    pub constant_cycles: f64,
    /// One try of an atomic on a float in shared memory, from its load to the next try.
    pub retry_cycles: f64,
    /// The time for which one step of `mma` occupies an SM: 16 x 8 x 16 products of halves. This
    /// and the next three are missing if the card cannot run the instruction, or the file is older.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mma_cycles: Option<f64>,
    /// The further wait for its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mma_latency_cycles: Option<f64>,
    /// The time for as many products of a `wgmma`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wgmma_cycles: Option<f64>,
    /// The further wait for a group of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wgmma_latency_cycles: Option<f64>,
    /// One pass through the banks of shared memory or L1.
    pub wavefront_cycles: f64,
    /// The size of the data at which a copy is halfway from L2's speed to DRAM's.
    pub l2_keeps_bytes: f64,
    /// The wait for a load that hits L2.
    pub l2_latency_ns: f64,
    /// L2's time for each sector that is loaded.
    pub l2_load_sector_ps: f64,
    /// Its least time for each line that a load touches.
    pub l2_load_line_ps: f64,
    /// L2's time for each sector that is stored.
    pub l2_store_sector_ps: f64,
    /// Its least time for each line that a store touches.
    pub l2_store_line_ps: f64,
    /// From one atomic on a float to the next at the same address.
    pub atomic_ns: f64,
    /// The same for integers.
    pub integer_atomic_ns: f64,
    /// L2's time for each sector that an atomic updates, if they are spread over all of it.
    pub l2_atomic_sector_ps: f64,
    /// A large copy's bytes read plus bytes written, in 10^9 a second.
    pub dram_gbs: f64,
    /// What a line costs on top of that if it is read far from any other that is being read.
    pub dram_read_jump_ps: f64,
    /// The same for a line that is written.
    pub dram_write_jump_ps: f64,
    /// The wait for a load from an idle DRAM.
    pub dram_latency_ns: f64,
    /// How much longer it takes to wait for the slowest of twice as many loads.
    pub dram_spread_ns: f64,
    /// The share by which that wait grows as a copy takes DRAM from idle to busy.
    pub dram_slowdown: f64,
}

/// A number to four digits. No benchmark repeats to more, and no estimate is closer.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
