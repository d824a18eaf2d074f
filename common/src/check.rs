//! Names that other crates still know by this path.

pub use checker::Checked;
pub use diagnostic::Verdict;

pub use crate::size::ensure_it_can_be_simulated;
