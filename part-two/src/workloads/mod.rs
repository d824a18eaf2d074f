//! The jobs of part two: which shapes each takes, what it is tried on, and what it must give.
//!
//! Where small whole numbers make the answer exact in any order, it must be exact. Otherwise it is
//! held to one that is worked out here, in doubles. The last input of each job is random, and is
//! the one that is timed.

mod attention;
mod input;
mod judge;
mod list;
mod matrix;
mod product;
mod softmax;

use common::Shape;
use common::record::{HEADLINE_SIDE, SIMULATED_SIDE};

pub use attention::ATTENTION;
pub use list::{SCAN, SUM};
pub use product::{BFLOAT_PRODUCT, PRODUCT};
pub use softmax::SOFTMAX;

/// The sizes at which a job runs.
struct Sizes {
    /// The simulator is soon done with this one.
    simulated: Shape,
    /// For a machine that is short of memory.
    modest: Shape,
    /// The one that is recorded.
    full: Shape,
}

impl Sizes {
    /// The size that goes with this side of a transpose.
    fn at(&self, side: u64) -> Shape {
        match side {
            ..=SIMULATED_SIDE => self.simulated,
            HEADLINE_SIDE.. => self.full,
            _ => self.modest,
        }
    }
}
