//! What a thread has learnt through flags, and what its fences have made ready to pass on.

use std::sync::Arc;

use super::vector::{Row, VectorClock, Who, greatest};

/// The threads that a fence or an atomic reaches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    Block,
    Device,
}

/// `__threadfence` both acquires and releases. PTX also has each half by itself.
#[derive(Clone, Copy)]
pub(crate) struct Fence {
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
}

/// All that one thread, or several of one block, had done and acquired at some moment.
#[derive(Clone)]
pub(super) struct Past {
    pub acquired: VectorClock,
    /// The time of the block's last barrier.
    pub barrier: u32,
    /// The times since then, by warp.
    pub warps: Vec<(usize, Row)>,
}

/// The lists have one entry for each [`Scope`].
#[derive(Clone, Default)]
pub(super) struct Knowledge {
    /// The accesses that come before all that the thread does from now on.
    pub acquired: VectorClock,
    /// What the flags that it read had released. A fence of that scope acquires it.
    pub observed: [VectorClock; 2],
    /// The part of that which its `volatile` and atomic accesses follow even with no fence.
    pub glimpsed: VectorClock,
    /// Its past at its latest fence of that scope or a wider one.
    pub fenced: [Option<Arc<Past>>; 2],
}

impl Scope {
    /// This scope and those inside it, as indices.
    pub(super) fn and_narrower(self) -> std::ops::RangeInclusive<usize> {
        Self::Block as usize..=self as usize
    }
}

impl Past {
    pub fn add_to(&self, clock: &mut VectorClock, block: u32) {
        clock.join(&self.acquired);
        clock.raise(Who::Block(block), self.barrier);
        for (warp, times) in &self.warps {
            clock.raise_warp(block, *warp, times);
        }
    }

    fn join(&mut self, other: &Self) {
        self.acquired.join(&other.acquired);
        self.barrier = self.barrier.max(other.barrier);
        for &(warp, times) in &other.warps {
            match self.warps.iter_mut().find(|(own, _)| *own == warp) {
                Some((_, own)) => *own = greatest(own, &times),
                None => self.warps.push((warp, times)),
            }
        }
    }
}

impl Knowledge {
    pub fn learn(&mut self, other: &Self) {
        self.acquired.join(&other.acquired);
        self.glimpsed.join(&other.glimpsed);
        for scope in Scope::Device.and_narrower() {
            self.observed[scope].join(&other.observed[scope]);
            match (&mut self.fenced[scope], &other.fenced[scope]) {
                (Some(own), Some(others)) if !Arc::ptr_eq(own, others) => {
                    Arc::make_mut(own).join(others);
                }
                (own @ None, others) => own.clone_from(others),
                _ => {}
            }
        }
    }

    pub fn acquire_observed(&mut self, scope: Scope) {
        for scope in scope.and_narrower() {
            self.acquired.join(&std::mem::take(&mut self.observed[scope]));
        }
    }
}
