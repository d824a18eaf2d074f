//! What can go wrong while a kernel runs.

use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;

/// One kind of mistake at one instruction, shown by the first thread that made it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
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
}

/// The kinds of fault.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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
}

/// A kind of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Place {
    /// The kind of memory.
    pub space: Space,
    /// The array's name and size in bytes; `None` for an address near no array.
    pub array: Option<(String, usize)>,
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

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let by = self.by;
        let place = self.place.as_ref().map_or("memory".into(), Place::to_string);
        let other = match self.other {
            Some(other) if other.block == by.block => format!("thread {}", triple(other.thread)),
            Some(other) => other.to_string(),
            None => "another thread".into(),
        };
        match &self.problem {
            Problem::OutOfBounds(access, bytes) => {
                let plural = if *bytes == 1 { "" } else { "s" };
                write!(f, "{by} {access} {bytes} byte{plural} at {place}")?;
                match &self.place {
                    Some(Place { space: Space::Constant, .. }) if *access != Access::Read => {
                        write!(f, ", which is read-only")
                    }
                    Some(Place { array: Some((_, size)), .. }) => {
                        write!(f, ", which has {size} bytes")
                    }
                    _ => write!(f, ", which is in no array"),
                }
            }
            Problem::Misaligned(access, bytes) => {
                let what = match self.cause {
                    Some(Cause::ArrayAlignment) => "and that array does not start on",
                    _ => "which is not",
                };
                write!(f, "{by} {access} {bytes} bytes at {place}, {what} a multiple of {bytes}")
            }
            Problem::Race(access, others) => {
                let why = match self.cause {
                    Some(Cause::NoFenceBeforeFlag) => "with no fence before the flag between them",
                    Some(Cause::NoFenceAfterFlag) => "with no fence after the flag between them",
                    Some(Cause::BlockFenceBeforeFlag | Cause::BlockFenceAfterFlag) => {
                        "with a fence between that reaches only one block"
                    }
                    Some(Cause::BlockScopedAtomic) => "with an atomic that reaches only one block",
                    Some(Cause::BarrierBeforeWait) => "with no barrier after the wait for the copy",
                    _ => "with no barrier between",
                };
                write!(f, "{by} {access} {place} and {other} {others} it, {why}")
            }
            Problem::Uninitialized(usage) => {
                let effect = match usage {
                    Use::Stored => "stores a value",
                    Use::Address => "takes an address from a value",
                    Use::Condition => "branches on a value",
                };
                match (&self.place, self.other) {
                    (Some(_), _) => {
                        write!(f, "{by} {effect} read from {place}, where nothing was written")
                    }
                    (None, Some(_)) => {
                        write!(f, "{by} {effect} shuffled from a lane that took no part")
                    }
                    (None, None) => write!(f, "{by} {effect} that was never set"),
                }
            }
            Problem::BarrierDivergence(how) => match how {
                Divergence::Skipped => {
                    write!(f, "{by} waits at a barrier that {other} went around")
                }
                Divergence::WaitsElsewhere => {
                    write!(f, "{by} waits for {other}, which waits elsewhere")
                }
                Divergence::Exited => {
                    write!(f, "{by} waits at a barrier that {other} never reaches")
                }
                Divergence::NotInMask => write!(f, "{by} is not in the lane mask that it passes"),
                Divergence::PartialWarp => write!(f, "{by} runs this without its whole warp"),
                Divergence::MasksDiffer => {
                    write!(f, "{by} has {other} in its lane mask, but that passes another mask")
                }
            },
            Problem::UseAfterFree(access) => write!(f, "{by} {access} {place}, which was freed"),
            Problem::StaleRead => {
                write!(f, "{by} reads {place} through the read-only cache, but {other} wrote it")
            }
            Problem::MissingWait(access) => {
                write!(f, "{by} {access} {place} while a copy by {other} may still be using it")
            }
            Problem::WaitsForLaterBlock => {
                write!(f, "{by} waits for a block that cannot start until another has ended")
            }
            Problem::MissingProxyFence => {
                write!(
                    f,
                    "{by} has TMA read {place}, which {other} wrote, with no proxy fence between"
                )
            }
            Problem::UnfinishedCopy => {
                write!(
                    f,
                    "{by} starts a copy out of shared memory, and the block ends with no wait for it"
                )
            }
            Problem::MisalignedTile(bytes) => {
                write!(
                    f,
                    "{by} copies a tile at {place}, which is not sure to lie on a multiple of {bytes} bytes"
                )
            }
            Problem::StuckBarrier { arrivals, bytes } => {
                write!(f, "{by} waits for ever at the mbarrier at {place}, which ")?;
                match (*arrivals, *bytes) {
                    (1, _) => write!(f, "lacks 1 arrival"),
                    (2.., _) => write!(f, "lacks {arrivals} arrivals"),
                    (_, ..0) => write!(f, "got {} bytes more than it expected", -bytes),
                    _ => write!(f, "expects {bytes} bytes more"),
                }
            }
            Problem::Timeout(steps) => write!(f, "{by} is still running after {steps} steps"),
            Problem::Unsupported(text) => write!(f, "the simulator has no model of `{text}`"),
            Problem::Limit(what) | Problem::Trap(what) => write!(f, "{by}: {what}"),
        }
    }
}

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

impl Display for Actor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "thread {} of block {}", triple(self.thread), triple(self.block))
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Atomic => "atomically updates",
        })
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Constant => "constant",
        })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.array {
            Some((name, _)) => write!(f, "byte {} of {} `{name}`", self.offset, self.space),
            None => write!(f, "{} address {:#x}", self.space, self.offset),
        }
    }
}
