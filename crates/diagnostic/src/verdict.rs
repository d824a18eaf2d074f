//! The verdicts.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// What a kernel, or one finding about it, comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Exact, and no fault was found.
    Ok,
    /// The result is not exact, or an assertion failed.
    Wrong,
    /// No barrier orders two accesses.
    Race,
    /// A value that nothing wrote took effect.
    Uninitialized,
    /// An access lies outside its array.
    OutOfBounds,
    /// An access is not aligned to its size.
    Misaligned,
    /// Threads disagree about a barrier.
    BarrierDivergence,
    /// The step budget ran out.
    Timeout,
    /// The file does not compile.
    CompileError,
    /// The simulator has no model of an instruction, or the kernel is past one of its limits.
    Unsupported,
    /// A GPU refuses one of a program's launches, and the program never reads the error.
    InvalidLaunch,
    /// Somebody stopped the program before its end, which is no fault of its code.
    Interrupted,
}

impl Verdict {
    /// The lowest is the likeliest cause of the others. A stray address ruins whatever follows,
    /// a skipped barrier causes races, and a race causes reads of memory not yet written.
    pub fn depth(self) -> u8 {
        match self {
            Self::CompileError | Self::Unsupported | Self::InvalidLaunch => 0,
            Self::OutOfBounds | Self::Misaligned => 1,
            Self::BarrierDivergence => 2,
            Self::Race => 3,
            Self::Uninitialized => 4,
            Self::Timeout => 5,
            Self::Wrong => 6,
            Self::Interrupted => 7,
            Self::Ok => 8,
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Wrong => "wrong",
            Self::Race => "race",
            Self::Uninitialized => "uninitialized",
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::BarrierDivergence => "barrier-divergence",
            Self::Timeout => "timeout",
            Self::CompileError => "compile-error",
            Self::Unsupported => "unsupported",
            Self::InvalidLaunch => "invalid-launch",
            Self::Interrupted => "interrupted",
        })
    }
}
