//! Each fault as a sentence.

use std::fmt::{self, Display, Formatter};

use super::{Access, Actor, Cause, Divergence, Fault, Place, Problem, Space, Use};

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
                Divergence::PartialWarpgroup => {
                    write!(f, "{by} runs this without its whole warpgroup")
                }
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
                    "{by} starts a copy out of shared memory, and the block ends \
                    with no wait for it"
                )
            }
            Problem::MisalignedTile(bytes) => {
                write!(
                    f,
                    "{by} copies a tile at {place}, which is not sure to lie \
                    on a multiple of {bytes} bytes"
                )
            }
            Problem::TileInUse => {
                write!(f, "{by} writes {place} while a `wgmma` may still be reading it")
            }
            Problem::RegisterInUse(access) => {
                write!(f, "{by} {access} a register that a `wgmma` may still be using")
            }
            Problem::UnfencedTile => write!(
                f,
                "{by} has `wgmma` read {place}, which {other} wrote, with no proxy fence between"
            ),
            Problem::MissingProductFence => {
                write!(f, "{by} gives `wgmma` registers that no `wgmma.fence` has made ready")
            }
            Problem::ThreadsDisagree => {
                write!(f, "{by} gives `wgmma` another operand than the rest of its warpgroup does")
            }
            Problem::TooFewRegisters(at_start) => write!(
                f,
                "{by} waits for ever for more registers than its block has, which is \
                {at_start} for each thread"
            ),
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
