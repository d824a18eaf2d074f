//! What the blocks of a launch have in common: the time, and the flags in global memory.

use rustc_hash::FxHashMap;

use super::flags::Flag;

/// Only one block runs at a time, and it holds this meanwhile. A block that sees nothing of the
/// others has one of its own.
#[derive(Default)]
pub(crate) struct Timeline {
    pub(super) now: u32,
    /// When each turn began, and the block that had it.
    pub(super) turns: Vec<(u32, u32)>,
    /// What each word of global memory releases to the whole device.
    pub(super) flags: FxHashMap<usize, Flag>,
    /// The times at which asynchronous copies completed, and the number of their barrier.
    pub(super) completions: FxHashMap<u32, usize>,
    /// Only the explanation of a race needs these.
    pub(super) signals: FxHashMap<u32, Signals>,
}

/// When a block last did what a release is made of.
#[derive(Clone, Copy, Default)]
pub(super) struct Signals {
    pub strong_write: u32,
    /// For each scope, the latest fence or release that a strong write has followed.
    pub released: [u32; 2],
}

impl Timeline {
    /// The block that was running at this time.
    pub(super) fn block_at(&self, time: u32) -> u32 {
        self.turns[self.turns.partition_point(|&(start, _)| start <= time) - 1].1
    }
}
