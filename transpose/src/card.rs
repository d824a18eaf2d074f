//! What the choice of a kernel needs to know about the card.

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cudarc::driver::{CudaContext, DriverError};

use crate::plan::Family;

/// About how long a block takes from its first load to its last store, when DRAM is busy.
const BLOCK_NANOSECONDS: usize = 1900;
/// No card with slower memory than an H100's was measured, so none gets less than suits that one.
const LEAST_BYTES_IN_FLIGHT: usize = 48 << 10;

/// The driver takes this much for each block.
pub const DRIVERS_SHARED_BYTES: usize = 1024;

/// An SM is a streaming multiprocessor.
#[derive(Debug, Clone, Copy)]
pub struct Card {
    pub l2_bytes: usize,
    pub sms: usize,
    pub threads_per_sm: usize,
    pub shared_bytes_per_sm: usize,
    pub shared_bytes_per_block: usize,
    /// DRAM's peak speed in GB/s, which is bytes a nanosecond.
    pub dram_gbs: usize,
    /// A family that gets every job that it offers to do, so that a small test can reach it.
    pub favourite: Option<Family>,
}

impl Card {
    /// The two that the library is tuned on.
    pub const H100: Self = Self { l2_bytes: 50 << 20, dram_gbs: 3352, ..Self::H200 };
    pub const H200: Self = Self {
        l2_bytes: 60 << 20,
        sms: 132,
        threads_per_sm: 2048,
        shared_bytes_per_sm: 228 << 10,
        shared_bytes_per_block: 227 << 10,
        dram_gbs: 4814,
        favourite: None,
    };

    pub fn of(context: &CudaContext) -> Result<Self, DriverError> {
        let ask = |attribute| context.attribute(attribute).map(|value| value as usize);
        let kilohertz = ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        // Data moves on both edges of the clock.
        let bytes_per_clock = 2 * ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8;
        Ok(Self {
            l2_bytes: ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            sms: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_sm: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_sm: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            shared_bytes_per_block: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            dram_gbs: kilohertz * bytes_per_clock / 1_000_000,
            favourite: None,
        })
    }

    /// The number of threads that it runs at once.
    pub fn threads(&self) -> usize {
        self.sms * self.threads_per_sm
    }

    /// Whether so many bytes are about one wave of blocks: two vectors for each thread.
    pub fn is_one_wave(&self, bytes: usize) -> bool {
        bytes <= self.threads() * 32
    }

    /// Whether a source and a destination of so many bytes each stay in L2 together.
    pub fn stays_in_l2(&self, bytes: usize) -> bool {
        bytes <= self.l2_bytes * 2 / 5
    }

    /// The bytes that one SM must have in flight to keep DRAM busy, as in episode 04.
    pub fn bytes_in_flight(&self) -> usize {
        (self.dram_gbs * BLOCK_NANOSECONDS / self.sms).max(LEAST_BYTES_IN_FLIGHT)
    }

    /// How many blocks with so much shared memory an SM can hold, and still have a fair L1. The two
    /// are one memory, which is split in steps: on Hopper, 196 KiB leave 60, and more leave 28.
    pub fn blocks_that_leave_l1(&self, shared_bytes: usize) -> usize {
        self.shared_bytes_per_sm * 6 / 7 / (shared_bytes + DRIVERS_SHARED_BYTES)
    }

    /// Whether DRAM is so fast that the SMs can hardly keep up, as on an H200. Then it pays to save
    /// instructions. Otherwise it pays to give DRAM the order that it likes best.
    pub fn has_fast_dram(&self) -> bool {
        self.bytes_in_flight() > LEAST_BYTES_IN_FLIGHT * 5 / 4
    }
}
