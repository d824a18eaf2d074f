//! The likely fix for each kind of fault and of wrong result. Where the cause is not known, there
//! is no advice, since wrong advice is worse than none.

mod faults;
mod results;

use diagnostic::Listing;
use simulator::{Outcome, Space};

pub(crate) use faults::local_overrun;

use crate::Plan;

const FORGOT_SHARED: &str = "each thread has its own copy of an array that is not marked \
    `__shared__`, so it never sees what the others wrote; mark the array `__shared__`";

/// What advice can draw on.
pub(crate) struct Setting<'a> {
    pub listing: &'a Listing,
    pub outcome: &'a Outcome,
    /// The launch in the user's own terms: options, or `<<<...>>>`.
    pub launch: &'a str,
    pub shared_bytes: usize,
    /// `None` when a program made the launch itself.
    pub plan: Option<&'a Plan>,
}

impl Setting<'_> {
    /// A barrier in a kernel with no shared memory is most often there for an array that should be.
    fn waits_for_nothing(&self) -> bool {
        self.outcome.barriers > 0 && !self.uses_shared_memory()
    }

    fn uses_shared_memory(&self) -> bool {
        self.outcome.sites.iter().any(|site| site.space == Space::Shared)
    }
}
