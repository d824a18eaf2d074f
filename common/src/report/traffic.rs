//! The simulator's counts, boiled down to the few that the series talks about.

use serde::Serialize;
use simulator::{Access, Counters, Outcome, Space};

use crate::Shape;

/// How well one launch used memory.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Traffic {
    /// The matrix that was simulated.
    #[serde(flatten)]
    pub shape: Shape,
    /// The average over all global loads.
    pub load_sectors_per_request: Option<f64>,
    /// The average over all global stores.
    pub store_sectors_per_request: Option<f64>,
    /// Wavefronts over the ideal, for the worst shared access; `None` with no shared memory.
    pub conflict_degree: Option<f64>,
    /// The totals.
    pub counters: Counters,
}

impl Traffic {
    /// Sums up a launch over `shape`.
    pub fn of(outcome: &Outcome, shape: Shape) -> Self {
        let counters = outcome.counters();
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let shared = [Access::Read, Access::Write]
            .into_iter()
            .flat_map(|access| outcome.sites_of(Space::Shared, access));
        Self {
            shape,
            load_sectors_per_request: ratio(
                counters.global_load_sectors,
                counters.global_load_requests,
            ),
            store_sectors_per_request: ratio(
                counters.global_store_sectors,
                counters.global_store_requests,
            ),
            conflict_degree: shared
                .filter_map(|site| ratio(site.cost.actual, site.cost.ideal))
                .reduce(f64::max),
            counters,
        }
    }
}
