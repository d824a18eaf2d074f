//! One warp's accesses, step by step.

use anyhow::{Result, ensure};
use serde::Serialize;
use simulator::action::Action;
use simulator::history::Step;

use super::{Tracer, index_in, triple};
use crate::{Picture, line_of};

/// More than anyone steps through.
const MOST_STEPS: usize = 1000;

/// What one warp did to memory, and where it waited for others.
#[derive(Debug, Clone, Serialize)]
pub struct WarpTrace {
    /// In the order in which it ran them.
    pub steps: Vec<WarpStep>,
    /// Whether it goes on after them.
    pub is_cut_short: bool,
}

/// One instruction of a warp. A line is `None` for code from a header.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum WarpStep {
    /// A load, a store or an atomic. A `cp.async` is a load and then a store.
    Access(Box<Picture>),
    /// It waits for the other warps.
    Barrier {
        /// Where.
        line: Option<u32>,
    },
    /// Its lanes pass values to each other.
    Shuffle {
        /// Where.
        line: Option<u32>,
    },
    /// It asks TMA to copy a whole tile, so its lanes have no addresses.
    BulkCopy {
        /// Where.
        line: Option<u32>,
    },
}

impl Tracer<'_> {
    /// The steps of the warp with this number, in the block at `block`.
    pub fn warp(&self, block: [u32; 3], warp: u32) -> Result<WarpTrace> {
        let (grid, warps) = (self.plan.grid, self.launched().warps);
        ensure!(
            block.iter().zip(grid).all(|(at, side)| *at < side),
            "there is no block {}: the last is {}",
            triple(block),
            triple(grid.map(|side| side - 1))
        );
        ensure!(warp < warps, "there is no warp {warp}: a block has warps 0 to {}", warps - 1);

        let replay = self.replay()?;
        let history = replay.history(index_in(grid, block))?;
        let mut all = history.steps_of(warp as usize).flat_map(|step| self.shown(step));
        let steps = all.by_ref().take(MOST_STEPS).collect();
        let is_cut_short = all.next().is_some() || !history.is_whole();
        Ok(WarpTrace { steps, is_cut_short })
    }

    fn shown(&self, Step { location, action, requests }: Step) -> Vec<WarpStep> {
        let line = line_of(self.checked.listing(), location);
        match action {
            Action::Barrier => vec![WarpStep::Barrier { line }],
            Action::Shuffle => vec![WarpStep::Shuffle { line }],
            Action::BulkLoad | Action::BulkStore => vec![WarpStep::BulkCopy { line }],
            // An mbarrier lies in shared memory, but to use one moves no data.
            _ if !action.uses_memory() => Vec::new(),
            _ => {
                let access = |(space, request, array)| {
                    WarpStep::Access(Box::new(Picture {
                        array,
                        ..Picture::new(line, space, &request)
                    }))
                };
                requests.into_iter().map(access).collect()
            }
        }
    }
}
