//! Faults that an optimiser erases. It assumes that a kernel has none, so it can remove the very
//! access that is at fault. A build with no optimiser shows them, but is many times slower.
//!
//! So that build runs only where it can tell something new:
//!
//! 1. `suspects` lists its instructions whose faults the optimised build may hide. Most kernels
//!    have none, and need no second run.
//! 2. `sketch` cuts the kernel down to what decides which threads run the suspects, and with which
//!    addresses. That is quick to run. Of the blocks that decide alike, only one is run whole.

mod cells;
mod paths;
mod sketch;
mod suspects;

use std::ops::ControlFlow;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use sketch::Sketch;

use crate::error::Result;
use crate::machine::{self, Prober};
use crate::progress::Monitor;
use crate::{Fault, Kernel, Launch, Location, Memory, Order, Progress};

/// A kernel that was built with no optimiser, and may show what its optimised twin hides.
pub struct Unoptimised {
    kernel: Kernel,
    /// For each instruction, whether it is a suspect.
    is_suspect: Vec<bool>,
    /// `None` if the data decides, so that no block can stand for another.
    sketch: Option<Sketch>,
}

/// What the earlier launches of one [`Unoptimised`] kernel have shown.
#[derive(Clone, Default)]
pub struct Cleared {
    /// By a hash of what a block decides: whether one such block stands for all.
    decisions: FxHashMap<u64, bool>,
    launches: FxHashSet<Launch>,
}

impl Unoptimised {
    /// `None` if the optimiser can have hidden nothing on the lines that pass `is_of_interest`.
    pub fn new(
        kernel: Kernel,
        optimised: &Kernel,
        is_of_interest: &dyn Fn(Location) -> bool,
    ) -> Option<Self> {
        let program = &kernel.0;
        let cells = cells::Cells::of(program);
        let suspects = suspects::find(program, &cells, &optimised.0, is_of_interest);
        let mut is_suspect = vec![false; program.code.len()];
        suspects.iter().for_each(|&pc| is_suspect[pc] = true);
        let sketch = (!suspects.is_empty()).then(|| Sketch::of(program, &cells, &suspects))?;
        Some(Self { kernel, is_suspect, sketch })
    }

    /// The faults of a launch, in enough of its blocks to show all that the optimiser may hide.
    /// `memory` is left as it was. `listener` is as for [`Kernel::run_with_progress`].
    pub fn faults(
        &self,
        launch: &Launch,
        memory: &Memory,
        cleared: &mut Cleared,
        listener: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Vec<Fault>> {
        let (program, mut launch) = (&self.kernel.0, launch.clone().order(Order::Forward));
        (launch.has_exact_spans, launch.runs_beside_host) = (false, false);
        launch.check(program)?;
        if cleared.launches.contains(&launch) {
            return Ok(Vec::new());
        }
        let monitor = Monitor::new(listener, launch.blocks());
        let mut faults = Vec::new();
        let others = self.run_one_of_each_kind(&launch, memory, cleared, &monitor, &mut faults);
        let launch = match others {
            Some(blocks) if blocks.is_empty() => {
                cleared.launches.insert(launch);
                return Ok(faults);
            }
            Some(blocks) => launch.only_blocks(blocks),
            None => launch,
        };
        let monitor = Monitor::new(listener, launch.blocks_to_run());
        faults.extend(machine::faults_of(program, &launch, memory, &monitor));
        Ok(faults)
    }

    /// Gives the blocks for which none of those can stand. `None` means all.
    fn run_one_of_each_kind(
        &self,
        launch: &Launch,
        memory: &Memory,
        cleared: &mut Cleared,
        monitor: &Monitor,
        faults: &mut Vec<Fault>,
    ) -> Option<Vec<u32>> {
        let sketch = self.sketch.as_ref()?;
        let mut prober = Prober::new(&self.kernel.0, launch, memory, monitor);
        let mut others = Vec::new();
        for block in 0..launch.blocks() as u32 {
            let decisions = prober.decisions(block, sketch)?;
            match cleared.decisions.get(&decisions) {
                Some(true) => {}
                Some(false) => others.push(block),
                None => {
                    // A block that does not end may be waiting for the others.
                    let seen = prober.whole(block, &self.is_suspect)?;
                    faults.extend(seen.faults);
                    // Whether such a value takes effect may depend on anything that comes later.
                    cleared.decisions.insert(decisions, !seen.has_unset_values);
                }
            }
        }
        Some(others)
    }
}
