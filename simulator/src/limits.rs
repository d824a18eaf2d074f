//! The largest input of each kind that the simulator takes.

/// Bytes of PTX text.
pub const PTX_BYTES: usize = 4 << 20;
/// Instructions in a kernel and the functions it calls; also the cases of their jump tables.
pub const INSTRUCTIONS: usize = 100_000;
/// Depth of nested braces.
pub const NESTING: usize = 64;
/// PTX registers that one thread holds, over all its active calls.
pub const REGISTERS: usize = 16_384;
/// The same over all the warps of a block, which is what bounds the memory that they take.
pub const BLOCK_REGISTERS: usize = 8 * REGISTERS;
/// Calls active at once in one thread.
pub const CALL_DEPTH: usize = 64;
/// Bytes of local memory in one thread, over all its active calls.
pub const LOCAL_BYTES: usize = 32 << 10;
/// Bytes of static shared memory in a block, as on every CUDA card.
pub const STATIC_SHARED_BYTES: usize = 48 << 10;
/// Bytes of `__constant__` variables in a module, as on every CUDA card.
pub const CONSTANT_BYTES: usize = 64 << 10;
/// Bytes of a kernel's parameters, as on every CUDA card. PTX before 8.1 allows only 4,352.
pub const PARAMETER_BYTES: usize = 32_764;
/// Bytes of static and dynamic shared memory in a block, as on an H100.
pub const SHARED_BYTES: usize = 227 << 10;
/// Bytes of `__device__` and `__constant__` variables and kernel parameters.
pub const STATIC_BYTES: usize = 16 << 20;
/// Bytes of one variable of a module that is [loaded](crate::Module::load).
pub const LOADED_VARIABLE_BYTES: usize = 2 << 30;
/// Copies by `cp.async` that the lanes of one warp have started and not waited for.
pub const COPIES_IN_FLIGHT: usize = 1 << 16;
/// Products by `wgmma` that one warpgroup has started and not waited for.
pub const PRODUCTS_IN_FLIGHT: usize = 4096;
/// Shared variables that one kernel uses; also `__device__` and `__constant__` ones.
pub const VARIABLES: usize = 2048;
/// Bytes of `printf` output that are kept by default.
pub const PRINTED_BYTES: usize = 64 << 10;
/// Different faults that are kept.
pub const FAULTS: usize = 64;
/// Blocks whose footprint is kept.
pub const FOOTPRINTS: usize = 64;
/// Steps that one block may take by default. A step is the work of one arithmetic instruction
/// in one warp; memory accesses and floating point count as several.
pub const BLOCK_STEPS: u64 = 25_000_000;
/// Steps that a whole launch may take by default.
pub const LAUNCH_STEPS: u64 = 4_000_000_000;
/// Bytes that the registers of all resident blocks may take in the simulator.
pub const RESIDENT_REGISTER_BYTES: u64 = 4 << 30;

/// How many blocks can wait for each other: as many as an H100 holds at once, if their registers
/// allow it. Each has this many threads and this many bytes of shared memory.
pub fn resident_blocks(threads: usize, shared_bytes: usize) -> usize {
    const SMS: usize = 132;
    const BLOCKS_OF_AN_SM: usize = 32;
    const WARPS_OF_AN_SM: usize = 64;
    const SHARED_BYTES_OF_AN_SM: usize = 228 << 10;
    const RESERVED_BYTES_OF_A_BLOCK: usize = 1 << 10;
    let by_warps = WARPS_OF_AN_SM / threads.div_ceil(crate::lanes::WARP).max(1);
    let by_shared = SHARED_BYTES_OF_AN_SM / shared_bytes.saturating_add(RESERVED_BYTES_OF_A_BLOCK);
    SMS * BLOCKS_OF_AN_SM.min(by_warps).min(by_shared)
}
