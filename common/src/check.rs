//! Judges a kernel of the series on the simulator.

use anyhow::Result;
pub use checker::Checked;
use checker::{Budget, Check, Subject};
use diagnostic::Listing;
pub use diagnostic::Verdict;
use launch::{Build, Launch};

use crate::{Device, Shape, Sizes, Variant};

/// Refuses a matrix that is too large for the simulator, or for the grid of this launch.
pub fn ensure_it_can_be_simulated(launch: &Launch, shape: Shape) -> Result<()> {
    Sizes::on(Device::Simulator)?.within_grid(launch).check(shape)
}

impl Variant {
    /// Its verdict on one matrix, with the evidence. An error means that it cannot be launched so.
    pub fn check(&self, shape: Shape) -> Result<Checked> {
        ensure_it_can_be_simulated(self.launch(), shape)?;
        let listing = Listing::cuda(self.kernel().name(), self.kernel().source()?.text());
        let build = Build::of_ptx(self.kernel().ptx()?, Some(self.entry()));
        let check =
            Check { budget: Budget::MOVING, ..Check::new(self.launch().clone(), self.workload()) };
        Subject::new(listing, Ok(build)).check_as_declared(&[], &check, shape)
    }
}
