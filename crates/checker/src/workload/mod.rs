//! What a kernel is for: the inputs that it is tried on, and what it must make of them.

mod data;
mod labels;
mod moved;
mod numbers;
mod reference;

use anyhow::{Result, bail};
use launch::{Item, Launch, Shape};

pub use data::Data;
pub(crate) use numbers::{encode_lane, is_float, not_numbers, number, show};
pub use reference::{BadReference, Reference};

use crate::validate::{Mismatch, Operation};
use crate::{Plan, Program};

/// Runs a kernel once, on the simulator or on a GPU. It gets the contents of each of the plan's
/// buffers, and leaves in them what the kernel did.
pub type Run<'a> = dyn FnMut(&mut [Vec<u8>]) -> Result<Ran> + 'a;

/// How one run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ran {
    /// No fault was seen.
    Cleanly,
    /// It has a fault, so more inputs would show nothing new.
    WithFaults,
}

/// What a kernel's speed is counted in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Bytes that must be read or written.
    Bytes(u64),
    /// Additions and multiplications.
    Operations(u64),
}

/// A job that kernels do, such as a transpose or a sum.
pub trait Workload: Sync {
    /// Runs the kernel on each input until an output is wrong, and says how that one is.
    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>>;

    /// What a kernel for this job takes, where its launch does not say.
    fn arguments(&self, program: &Program, _shape: Shape) -> Result<Vec<Item>> {
        bail!("nothing says what the arguments of `{}` are; give --args", program.name())
    }

    /// The options of `episodes check` that every kernel for this job shares, such as `--args`.
    fn options(&self) -> &str {
        ""
    }

    /// Refuses a matrix that a kernel with this launch does not take, and names one that it does.
    fn ensure_it_takes(&self, _launch: &Launch, _shape: Shape) -> Result<()> {
        Ok(())
    }

    /// Whether a right output is right in every bit, and not only within a tolerance.
    fn is_exact(&self) -> bool {
        true
    }

    /// The least that any kernel must do. Unless the job says otherwise, that is to move each
    /// buffer once.
    fn work(&self, plan: &Plan) -> Work {
        Work::Bytes(plan.bytes())
    }

    /// The matrix that it runs on when the series runs at `side`. A vector is one row.
    fn size_at(&self, side: u64) -> Shape {
        Shape::square(side)
    }

    /// The libraries that are recorded on the same job. If it is counted in operations, it is set
    /// against the first.
    fn peers(&self) -> &[&str] {
        &[]
    }

    /// One sentence for the report, on what the output is held to.
    fn remark(&self) -> Option<&str> {
        None
    }

    /// How cells move, if the job only moves the cells of one matrix.
    fn moves(&self) -> Option<Operation> {
        None
    }

    /// The kernel that gives the right output, if there is one.
    fn reference(&self) -> Option<&Reference> {
        None
    }
}

/// Any output will do. Accesses are counted and faults are found.
pub struct Unjudged;

impl Workload for Unjudged {
    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        // With no reference to say what the kernel must cope with, whole numbers stay small.
        for data in Data::tried_on(plan).into_iter().take(2) {
            if run(&mut data.with_small_integers().fill(plan))? == Ran::WithFaults {
                break;
            }
        }
        Ok(None)
    }

    fn remark(&self) -> Option<&str> {
        Some("The output is not judged.")
    }
}
