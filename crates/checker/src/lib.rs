//! Tries to break a kernel on the simulator, and turns what happened into findings and pictures.
//!
//! A [`Check`] has a [`Launch`](launch::Launch), which may leave much open, and a [`Workload`],
//! which knows what the output must be. From there:
//!
//! 1. `settle` closes the gaps, from the file's own `<<<...>>>` or by stated defaults.
//! 2. `bind` gives each parameter its value at one size. That is a [`Plan`].
//! 3. The workload runs the plan on several inputs, and judges each output.
//! 4. `check` does so at every size that the kernel claims, and gives a [`Checked`].
//!
//! From a [`Checked`], [`trace`] follows one warp or one cell.
//!
//! A launch that a program made by itself gets a [`KernelReport`].

mod advice;
mod array;
mod bind;
mod check;
mod findings;
mod plan;
mod program;
mod report;
mod settle;
mod simulation;
pub mod trace;
pub mod validate;
mod warnings;
mod workload;

pub use array::{Array, Arrays};
pub use bind::MapLayout;
pub use check::{Check, Checked, ERASED_NOTE, Remark, Subject, is_erasable};
pub use plan::{Argument, Budget, Buffer, Loaded, Plan, Value};
pub use program::Program;
pub use report::{KernelReport, Lane, Line, Picture, line_of};
pub use simulation::Simulation;
pub use workload::{BadReference, Data, Ran, Reference, Run, Unjudged, Work, Workload};
