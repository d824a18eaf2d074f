//! Tells the caller how far a long launch has come.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The caller hears from a launch about once in this many steps, which is a few milliseconds.
const STEPS_BETWEEN_REPORTS: u64 = 200_000;

/// How far a launch has come. The counts go back to zero if the simulator starts it again: in
/// another order, or when it first sees a store to a buffer that it took for an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The blocks that have finished.
    pub blocks_done: u64,
    /// The blocks in the grid.
    pub blocks: u64,
    /// The steps taken so far.
    pub steps: u64,
    /// The steps taken by the unfinished block that makes this report, or else zero.
    pub steps_in_block: u64,
    /// Those of them since the block last reached a new part of global memory.
    pub steps_without_advance: u64,
}

pub(crate) type Listener<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

/// The counts that all workers add to.
pub(crate) struct Monitor<'a> {
    listener: Listener<'a>,
    blocks: u64,
    blocks_done: AtomicU64,
    steps: AtomicU64,
    stopped: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub fn new(listener: Listener<'a>, blocks: u64) -> Self {
        let (blocks_done, steps, stopped) = Default::default();
        Self { listener, blocks, blocks_done, steps, stopped }
    }

    pub fn restart(&self) {
        self.blocks_done.store(0, Relaxed);
        self.steps.store(0, Relaxed);
    }

    pub fn was_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    pub fn finish_block(&self, new_steps: u64) {
        self.blocks_done.fetch_add(1, Relaxed);
        // The block is over anyway. The launch notices a stop when it merges the block.
        let _ = self.report(new_steps, 0, 0);
    }

    pub fn report(
        &self,
        new_steps: u64,
        steps_in_block: u64,
        steps_without_advance: u64,
    ) -> ControlFlow<()> {
        let before = self.steps.fetch_add(new_steps, Relaxed);
        let (steps, blocks_done) = (before + new_steps, self.blocks_done.load(Relaxed));
        let progress = Progress {
            blocks_done,
            blocks: self.blocks,
            steps,
            steps_in_block,
            steps_without_advance,
        };
        let is_due = steps / STEPS_BETWEEN_REPORTS > before / STEPS_BETWEEN_REPORTS;
        if self.was_stopped() || is_due && (self.listener)(progress).is_break() {
            self.stopped.store(true, Relaxed);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}
