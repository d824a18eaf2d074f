//! The kinds of access, and which of them may meet in any order.
//!
//! PTX lets any two `volatile` accesses meet. But a program that passes data in that way gets
//! stale values, so here `volatile` is only good for talking to an atomic or to a waiting loop.

use crate::Access;

/// No kind is zero, so a number whose lowest four bits are zero is never a stamp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Read = 1,
    Write,
    /// A write that its block later replaced with another value.
    Overwritten,
    VolatileWrite,
    VolatileRead,
    /// Also a `volatile` read that waits for a flag.
    AtomicRead,
    /// Also an update whose result nobody looks at.
    AtomicWrite,
    AtomicUpdate,
    /// The same three in global memory, where they are atomic only within their block.
    BlockRead,
    BlockWrite,
    BlockUpdate,
}

/// When two accesses race, if nothing puts them in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clash {
    Never,
    AcrossBlocks,
    Always,
}

impl Kind {
    /// In the order of their numbers.
    pub(super) const ALL: [Self; 11] = [
        Self::Read,
        Self::Write,
        Self::Overwritten,
        Self::VolatileWrite,
        Self::VolatileRead,
        Self::AtomicRead,
        Self::AtomicWrite,
        Self::AtomicUpdate,
        Self::BlockRead,
        Self::BlockWrite,
        Self::BlockUpdate,
    ];

    /// Whether it goes to memory itself, past every cache. The word is PTX's.
    pub fn is_strong(self) -> bool {
        !matches!(self, Self::Read | Self::Write | Self::Overwritten)
    }

    pub fn is_update(self) -> bool {
        matches!(self, Self::AtomicUpdate | Self::BlockUpdate)
    }

    pub fn is_block_scoped(self) -> bool {
        matches!(self, Self::BlockRead | Self::BlockWrite | Self::BlockUpdate)
    }

    /// The same atomic access, if it reaches only its own block.
    pub fn block_scoped(self) -> Self {
        match self {
            Self::AtomicRead => Self::BlockRead,
            Self::AtomicWrite => Self::BlockWrite,
            Self::AtomicUpdate => Self::BlockUpdate,
            other => other,
        }
    }

    pub fn access(self) -> Access {
        match self {
            Self::Read | Self::VolatileRead | Self::AtomicRead | Self::BlockRead => Access::Read,
            Self::Write | Self::Overwritten | Self::VolatileWrite => Access::Write,
            _ => Access::Atomic,
        }
    }

    pub(super) fn clash(self, other: Self) -> Clash {
        let both_read = self.access() == Access::Read && other.access() == Access::Read;
        if both_read {
            Clash::Never
        } else if !self.tolerates(other) || !other.tolerates(self) {
            Clash::Always
        } else if self.is_block_scoped() || other.is_block_scoped() {
            Clash::AcrossBlocks
        } else {
            Clash::Never
        }
    }

    fn tolerates(self, other: Self) -> bool {
        let other_listens =
            other.is_update() || matches!(other, Self::AtomicRead | Self::BlockRead);
        if self == Self::VolatileWrite { other_listens } else { self.is_strong() }
    }
}
