//! The limits that are the same on every GPU from compute capability 7.5 on.

/// The threads in a warp.
pub const WARP: u32 = 32;
/// The most threads in a block.
pub const BLOCK_THREADS: u32 = 1024;
/// The largest block along x, y and z.
pub const BLOCK: [u32; 3] = [1024, 1024, 64];
/// The largest grid along x, y and z.
pub const GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
/// The most registers that a thread can have.
pub const THREAD_REGISTERS: u32 = 255;
/// The shared memory that a block can have unless the program asks for more.
pub const USUAL_SHARED_BYTES: usize = 48 << 10;
/// An SM has four schedulers. A warp lives on one, and each has a quarter of the registers.
pub const SCHEDULERS: u32 = 4;
