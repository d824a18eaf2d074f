//! A vector clock: for each thread, the time before which its accesses are known to be over.
//!
//! A launch has millions of threads, and clocks are passed on at every flag. So a clock is a tree
//! whose branches it shares with its copies. A copy is free, and to join two clocks costs only as
//! much as they differ.

use std::sync::Arc;

use crate::lanes::WARP;

const BRANCHES: u64 = 8;

/// A block has rows for its 32 warps, and as many more for itself and its copies.
const ROWS_OF_A_BLOCK: u64 = 64;
const MOST_THREADS: usize = 1024;
/// Enough for all the words of a block's shared memory.
const ROWS_OF_SHARED_WORDS: u64 = 2048;

/// The times of 32 neighbours.
pub(super) type Row = [u32; WARP];

/// Whose accesses a time speaks of. Blocks go by their index.
#[derive(Clone, Copy)]
pub(super) enum Who {
    Thread(u32, usize),
    /// All of its threads.
    Block(u32),
    /// The asynchronous copies that report to the block's barrier with this number.
    Copies(u32, usize),
    /// Whoever wrote this word of global memory atomically.
    GlobalWriters(usize),
    /// The same in a block's shared memory.
    SharedWriters(u32, usize),
}

impl Who {
    /// Its row and its column. The three families take turns, so that all start at small numbers.
    fn place(self) -> (u64, usize) {
        let (family, first_row, index) = match self {
            Self::Thread(block, thread) => (0, u64::from(block) * ROWS_OF_A_BLOCK, thread),
            Self::Block(block) => return Self::Thread(block, MOST_THREADS).place(),
            Self::Copies(block, barrier) => {
                let index = MOST_THREADS + 1 + barrier % (MOST_THREADS - 1);
                return Self::Thread(block, index).place();
            }
            Self::GlobalWriters(word) => (1, 0, word),
            Self::SharedWriters(block, word) => (2, u64::from(block) * ROWS_OF_SHARED_WORDS, word),
        };
        (3 * (first_row + (index / WARP) as u64) + family, index % WARP)
    }
}

#[derive(Clone, Default)]
pub(super) struct VectorClock(Option<Arc<Node>>);

/// Row 0 is in the node itself. The others are dealt out among its branches.
#[derive(Clone, Default)]
struct Node {
    times: Row,
    branches: [VectorClock; BRANCHES as usize],
}

impl VectorClock {
    pub fn get(&self, who: Who) -> u32 {
        let (row, column) = who.place();
        self.row(row).map_or(0, |times| times[column])
    }

    pub fn raise(&mut self, who: Who, time: u32) {
        let (row, column) = who.place();
        if self.get(who) < time {
            self.row_mut(row)[column] = time;
        }
    }

    /// Raises the times of all the threads of a warp.
    pub fn raise_warp(&mut self, block: u32, warp: usize, times: &Row) {
        let row = Who::Thread(block, warp * WARP).place().0;
        let greatest = self.row(row).map_or(*times, |old| greatest(old, times));
        if self.row(row) != Some(&greatest) {
            *self.row_mut(row) = greatest;
        }
    }

    /// Keeps the greater of each time.
    pub fn join(&mut self, other: &Self) {
        if let Some(joined) = self.joined(other) {
            *self = joined;
        }
    }

    /// `None` if `self` is the result. Where `other` is, it is shared and not copied.
    fn joined(&self, other: &Self) -> Option<Self> {
        let theirs = other.0.as_ref()?;
        let Some(ours) = &self.0 else { return Some(other.clone()) };
        if Arc::ptr_eq(ours, theirs) {
            return None;
        }
        let times = greatest(&ours.times, &theirs.times);
        let mut changed: [_; BRANCHES as usize] =
            std::array::from_fn(|index| ours.branches[index].joined(&theirs.branches[index]));
        let is_theirs = |index: usize| {
            changed[index].as_ref().unwrap_or(&ours.branches[index]).is(&theirs.branches[index])
        };
        if times == theirs.times && (0..changed.len()).all(is_theirs) {
            return Some(other.clone());
        }
        if times == ours.times && changed.iter().all(Option::is_none) {
            return None;
        }
        let branches = std::array::from_fn(|index| {
            changed[index].take().unwrap_or_else(|| ours.branches[index].clone())
        });
        Some(Self(Some(Arc::new(Node { times, branches }))))
    }

    fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    fn row(&self, row: u64) -> Option<&Row> {
        let node = self.0.as_ref()?;
        match row.checked_sub(1) {
            None => Some(&node.times),
            Some(rest) => node.branches[(rest % BRANCHES) as usize].row(rest / BRANCHES),
        }
    }

    fn row_mut(&mut self, row: u64) -> &mut Row {
        let node = Arc::make_mut(self.0.get_or_insert_default());
        match row.checked_sub(1) {
            None => &mut node.times,
            Some(rest) => node.branches[(rest % BRANCHES) as usize].row_mut(rest / BRANCHES),
        }
    }
}

pub(super) fn greatest(a: &Row, b: &Row) -> Row {
    std::array::from_fn(|column| a[column].max(b[column]))
}
