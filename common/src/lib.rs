//! What every episode shares: device setup, validation, timing, recordings and reports.
//!
//! An episode embeds its `.cu` files with [`kernel!`], declares a [`Variant`] for each way to
//! launch them, and gathers those in an [`Episode`]. [`main`], `bench::main` and
//! [`episode_tests!`] do the rest. Nothing here knows what a kernel is for: that is its variant's
//! [`Workload`](checker::Workload).

#[cfg(feature = "bench")]
pub mod bench;
pub mod calibrate;
mod device;
mod episode;
pub mod estimate;
pub mod fingerprint;
pub mod gpu;
mod kernel;
pub mod profile;
pub mod record;
mod report;
mod run;
mod schedule;
mod size;
pub mod testing;
mod trial;
mod variant;

pub use device::{Device, DeviceChoice};
pub use episode::{Episode, Experiment};
pub use kernel::Kernel;
pub use report::{Sheet, Traffic};
pub use run::{RunOptions, main, run};
pub use size::{Sizes, ensure_it_can_be_simulated};
pub use variant::Variant;

// An experiment is given one, and an episode should need no other crate to say so.
pub use launch::Shape;
