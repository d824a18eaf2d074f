//! What can go wrong while a kernel runs.

mod wording;

use std::ops::RangeInclusive;

/// One kind of mistake at one instruction, shown by the first thread that made it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub problem: Problem,
    /// Who did it, and where in the code.
    pub by: Actor,
    /// The other side of a race or of a divergent barrier, or the read of an undefined value.
    pub other: Option<Actor>,
    /// The memory concerned.
    pub place: Option<Place>,
    /// What lies behind it, where the simulator can tell.
    pub cause: Option<Cause>,
    /// For an early exit, the source lines that hold the thread's `return`, if it has one.
    pub(crate) lines_of_return: Option<RangeInclusive<u32>>,
}

/// What lies behind a fault. In a race, the writer of a flag is [`Fault::other`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// No fence lies between the other thread's access and the flag that it then sets.
    NoFenceBeforeFlag,
    /// No fence lies between the flag that this thread saw and its access.
    NoFenceAfterFlag,
    /// The fence before the flag reaches only its own block.
    BlockFenceBeforeFlag,
    /// The fence after the flag reaches only its own block.
    BlockFenceAfterFlag,
    /// Two blocks meet at an access that is atomic only within one.
    BlockScopedAtomic,
    /// Both write the same value, but only by the luck of this input.
    SameValue,
    /// The other access is a `cp.async`. A barrier came before the wait for it, and none after.
    BarrierBeforeWait,
    /// The array is too long for a 32-bit index, and the address is where one would wrap to.
    IndexOverflow,
    /// The instruction takes a shared address and was given a generic one, or the other way round.
    GenericAddress,
    /// The lane's address is not used, but before `sm_80` `ldmatrix` needs it to be valid.
    UnusedLane,
    /// The offset into the array is aligned, but the array's start is not.
    ArrayAlignment,
    /// One side of the race is a `wgmma` that reads a tile.
    TileOfProduct,
}

/// The kinds of fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
    /// An access of this many bytes lies outside its array.
    OutOfBounds(Access, usize),
    /// An access of this many bytes is not aligned to its size.
    Misaligned(Access, usize),
    /// No barrier orders an access (the first) against another thread's (the second).
    Race(Access, Access),
    /// A value that nothing wrote took effect.
    Uninitialized(Use),
    /// Threads disagree about a barrier.
    BarrierDivergence(Divergence),
    /// The budget of this many steps ran out.
    Timeout(u64),
    /// The simulator has no model of this instruction.
    Unsupported(String),
    /// Calls went past one of the [`limits`](crate::limits).
    Limit(String),
    /// An `assert` failed or a `trap` ran.
    Trap(String),
    /// An access lies in a buffer that was [freed](crate::Memory::free).
    UseAfterFree(Access),
    /// A load through the read-only cache (`__ldg`, or a `const __restrict__` pointer) reads what
    /// this launch wrote. The cache may still hold the old value, even after a barrier.
    StaleRead,
    /// An access clashes with an asynchronous copy that has not been waited for.
    MissingWait(Access),
    /// A bulk copy reads what a thread stored, with no `fence.proxy.async` between.
    MissingProxyFence,
    /// A block ends while a bulk copy may still be reading its shared memory.
    UnfinishedCopy,
    /// A tensor copy's tile in shared memory is not sure to start on a multiple of this many bytes.
    MisalignedTile(usize),
    /// A write to a tile that a `wgmma` may still be reading.
    TileInUse,
    /// An access to a register that belongs to a `wgmma` which has not been waited for.
    RegisterInUse(Access),
    /// A `wgmma` reads what a thread stored, with no `fence.proxy.async` between.
    UnfencedTile,
    /// No `wgmma.fence` comes before a `wgmma`, or after a write to one of its registers.
    MissingProductFence,
    /// The threads of a warpgroup give a `wgmma` different descriptors or predicates.
    ThreadsDisagree,
    /// `setmaxnreg` waits for ever. Each thread had at most this many registers at the start.
    TooFewRegisters(u64),
    /// Every block that a card can hold at once waits for a flag, so the later ones never start.
    WaitsForLaterBlock,
    /// Every thread waits, and an mbarrier's phase can never end.
    StuckBarrier {
        /// The arrivals that it still waits for.
        arrivals: i64,
        /// The bytes that it still waits for. Negative if more came than were expected.
        bytes: i64,
    },
}

/// What a thread does to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic read-modify-write.
    Atomic,
}

/// How an undefined value took effect. Merely holding one is no fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// It was stored to global memory.
    Stored,
    /// It was part of an address.
    Address,
    /// It decided what ran.
    Condition,
}

/// How threads disagree about a barrier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Divergence {
    /// The other thread went around the barrier and carried on.
    Skipped,
    /// The other thread waits somewhere else.
    WaitsElsewhere,
    /// The other thread returned first. See [`Outcome::early_exits`](crate::Outcome::early_exits).
    Exited,
    /// A lane is missing from the mask that it passed to a warp operation.
    NotInMask,
    /// A lane's mask names another lane, which passes a different mask.
    MasksDiffer,
    /// Only part of a warp runs an instruction that needs all of it, such as `ldmatrix`.
    PartialWarp,
    /// Only some warps of a warpgroup run a `wgmma` instruction, which needs all four.
    PartialWarpgroup,
}

/// A kind of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// Device memory, seen by every block.
    Global,
    /// On-chip memory, private to a block.
    Shared,
    /// A thread's own arrays.
    Local,
    /// Constants and kernel parameters.
    Constant,
}

/// Where an instruction came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The line of the PTX text, from 1.
    pub ptx_line: u32,
    /// The line in the kernel's own source file, if the PTX says. Code inlined from another file
    /// has the line that called it.
    pub source_line: Option<u32>,
    /// The [number of the file](crate::Module::source_file) and the line where the instruction
    /// itself was written, which may be in a header.
    pub written_at: Option<(u32, u32)>,
}

/// A thread at an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Actor {
    /// The instruction.
    pub location: Location,
    /// `blockIdx`.
    pub block: [u32; 3],
    /// `threadIdx`.
    pub thread: [u32; 3],
    /// The thread's warp within its block.
    pub warp: u32,
}

/// An address, told by the array that it is in or nearest to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The kind of memory.
    pub space: Space,
    /// The array's name and size in bytes; `None` for an address near no array.
    pub array: Option<(String, u64)>,
    /// Bytes from the start of the array, or else the address itself.
    pub offset: i64,
}

impl Fault {
    pub(crate) fn new(problem: Problem, by: Actor, other: Option<Actor>) -> Self {
        Self { problem, by, other, place: None, cause: None, lines_of_return: None }
    }

    /// The fault that an [early exit](crate::Outcome::early_exits) is, unless the thread returned.
    ///
    /// A thread may return before a barrier, but may not go around one. Both compile to the same
    /// PTX, so `has_return` must say whether these lines of the source hold a `return`.
    pub fn went_around(&self, has_return: impl Fn(RangeInclusive<u32>) -> bool) -> Option<Self> {
        let problem = Problem::BarrierDivergence(Divergence::Skipped);
        (!has_return(self.lines_of_return.clone()?)).then(|| Self { problem, ..self.clone() })
    }

    /// Whether both are the same mistake, perhaps by other threads.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        let lines = |fault: &Self| (fault.by.location, fault.other.map(|other| other.location));
        lines(self) == lines(earlier) && self.problem == earlier.problem
    }
}
