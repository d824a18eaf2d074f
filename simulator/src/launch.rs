//! The shape and arguments of a launch, and the rules that a GPU holds them to.

use crate::error::{Error, Result, within};
use crate::lanes::WARP;
use crate::memory::Scramble;
use crate::program::Program;
use crate::{Order, limits};

const MAX_THREADS: u64 = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// A grid, a block and the kernel's arguments.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: usize,
    pub(crate) arguments: Vec<Vec<u8>>,
    pub(crate) block_steps: u64,
    pub(crate) launch_steps: u64,
    pub(crate) printed_bytes: usize,
    /// What each byte of unwritten memory holds.
    pub(crate) junk: u8,
    pub(crate) workers: usize,
    pub(crate) order: Option<Order>,
    pub(crate) needs_agreement: bool,
    pub(crate) is_cooperative: bool,
    pub(crate) has_exact_spans: bool,
    pub(crate) runs_beside_host: bool,
    pub(crate) copies_padding: bool,
    /// Sorted. `None` stands for the whole grid.
    pub(crate) only_blocks: Option<Vec<u32>>,
    pub(crate) scramble: Option<Scramble>,
}

impl Launch {
    /// A launch with no arguments yet, the default budgets, and every core.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
            arguments: Vec::new(),
            block_steps: limits::BLOCK_STEPS,
            launch_steps: limits::LAUNCH_STEPS,
            printed_bytes: limits::PRINTED_BYTES,
            junk: u8::MAX,
            workers: std::thread::available_parallelism().map_or(1, usize::from),
            order: None,
            needs_agreement: false,
            is_cooperative: true,
            has_exact_spans: false,
            runs_beside_host: false,
            copies_padding: false,
            only_blocks: None,
            scramble: None,
        }
    }

    /// Adds an argument of any type, given by its little-endian bytes.
    pub fn argument(mut self, bytes: &[u8]) -> Self {
        self.arguments.push(bytes.to_vec());
        self
    }

    /// Adds a pointer argument.
    pub fn pointer(self, address: u64) -> Self {
        self.argument(&address.to_le_bytes())
    }

    /// Adds a 32-bit integer argument.
    pub fn int(self, value: u32) -> Self {
        self.argument(&value.to_le_bytes())
    }

    /// Sets the bytes of dynamic shared memory.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Sets the steps that one block, and all blocks together, may take before a timeout.
    pub fn budget(self, block_steps: u64, launch_steps: u64) -> Self {
        Self { block_steps, launch_steps, ..self }
    }

    /// Lifts the budgets. The launch then times out only in a loop that is proven endless, or in a
    /// block that runs on for long after a stray address.
    pub fn unlimited(self) -> Self {
        self.budget(u64::MAX, u64::MAX)
    }

    /// Lets unwritten memory and registers read as zeros, as they mostly do on a card. Using them
    /// is a fault all the same. By default they read as ones, so that no result is right by luck.
    pub fn junk_as_zeros(self) -> Self {
        Self { junk: 0, ..self }
    }

    /// Sets the bytes of `printf` output that are kept.
    pub fn printed_bytes(self, printed_bytes: usize) -> Self {
        Self { printed_bytes, ..self }
    }

    /// Sets how many CPU threads share the blocks. The outcome does not depend on it.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers: workers.max(1), ..self }
    }

    /// Runs in this order and in no other.
    pub fn order(self, order: Order) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Leaves memory as it was if there is no fault but some [orders
    /// differ](crate::Outcome::orders_that_differ), so that the caller can go on from each.
    pub fn only_if_orders_agree(self) -> Self {
        Self { needs_agreement: true, ..self }
    }

    /// Sets whether cooperative groups may wait for the whole grid. By default they may.
    pub fn cooperative(self, is_cooperative: bool) -> Self {
        Self { is_cooperative, ..self }
    }

    /// Makes the outcome's spans list each run of bytes that was touched.
    pub fn exact_spans(self) -> Self {
        Self { has_exact_spans: true, ..self }
    }

    /// Makes the outcome tell what the launch [shares with the host](crate::Sharing).
    pub fn beside_the_host(self) -> Self {
        Self { runs_beside_host: true, ..self }
    }

    /// For a kernel on structures, which are copied with their padding. Unwritten bytes that follow
    /// a field may then be stored as they are, and stay unwritten there.
    pub fn copying_padding(self) -> Self {
        Self { copies_padding: true, ..self }
    }

    /// Runs only the blocks with these indices (x varies fastest). They still see the whole grid.
    pub fn only_blocks(self, mut blocks: Vec<u32>) -> Self {
        blocks.sort_unstable();
        blocks.dedup();
        Self { only_blocks: Some(blocks), ..self }
    }

    /// The blocks along x, y and z.
    pub fn grid(&self) -> [u32; 3] {
        self.grid
    }

    /// The threads of a block along x, y and z.
    pub fn block(&self) -> [u32; 3] {
        self.block
    }

    /// The bytes of dynamic shared memory.
    pub fn dynamic_shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// Each argument's bytes.
    pub fn arguments(&self) -> &[Vec<u8>] {
        &self.arguments
    }

    /// The number of blocks in the grid.
    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    /// The number of threads in a block.
    pub fn threads(&self) -> usize {
        volume(self.block) as usize
    }

    pub(crate) fn blocks_to_run(&self) -> u64 {
        self.only_blocks.as_ref().map_or(self.blocks(), |blocks| blocks.len() as u64)
    }

    /// The index of the `nth` of the blocks that run.
    pub(crate) fn nth_block(&self, nth: u64) -> u32 {
        self.only_blocks.as_ref().map_or(nth as u32, |blocks| blocks[nth as usize])
    }

    /// The registers that one thread may hold in a block of this size.
    pub(crate) fn most_registers(&self) -> usize {
        limits::REGISTERS.min(limits::BLOCK_REGISTERS / self.threads().div_ceil(WARP))
    }

    pub(crate) fn check(&self, program: &Program) -> Result<()> {
        let refuse = |message: String| Err(Error::BadLaunch(message));
        for (what, size, most) in [("block", self.block, MAX_BLOCK), ("grid", self.grid, MAX_GRID)]
        {
            if (0..3).any(|axis| size[axis] == 0 || size[axis] > most[axis]) {
                return refuse(format!(
                    "a {what} of {size:?} is not between [1, 1, 1] and {most:?}"
                ));
            }
        }
        let most = program.max_threads.map_or(MAX_THREADS, |bound| bound.min(MAX_THREADS));
        if volume(self.block) > most {
            return refuse(format!(
                "the block has {} threads, but this kernel takes at most {most}",
                self.threads()
            ));
        }
        if let Some(required) = program.required_block.filter(|&block| block != self.block) {
            return refuse(format!("this kernel requires a block of {required:?}"));
        }
        if self.blocks() > u32::MAX.into() {
            return Err(Error::TooLarge { what: "the number of blocks", limit: u32::MAX as usize });
        }
        let last_chosen = self.only_blocks.iter().flatten().last();
        if let Some(block) = last_chosen.filter(|&&block| u64::from(block) >= self.blocks()) {
            return refuse(format!("the grid has no block {block}"));
        }
        within(
            program.functions[0].registers,
            self.most_registers(),
            "the number of registers in a block this large",
        )?;
        let shared = program.static_shared_bytes.saturating_add(self.shared_bytes);
        if shared > limits::SHARED_BYTES {
            return refuse(format!(
                "a block can have {} bytes of shared memory, not {shared}",
                limits::SHARED_BYTES
            ));
        }
        let given: Vec<_> = self.arguments.iter().map(Vec::len).collect();
        let expected = &program.parameter_bytes;
        if given.len() != expected.len() {
            return refuse(format!(
                "the number of the kernel's parameters is {}, but the launch gives {}",
                expected.len(),
                given.len()
            ));
        }
        if let Some(index) = (0..given.len()).find(|&index| given[index] != expected[index]) {
            return refuse(format!(
                "number {} of the kernel's parameters is {} bytes long, but its argument is {}",
                index + 1,
                expected[index],
                given[index]
            ));
        }
        Ok(())
    }
}

pub(crate) fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The coordinates of the `index`-th thread or block; x varies fastest.
pub(crate) fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

/// The other way round.
pub(crate) fn index_at([x, y, z]: [u32; 3], size: [u32; 3]) -> u32 {
    x + size[0] * (y + size[1] * z)
}
