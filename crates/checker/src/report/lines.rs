//! Adds up the simulator's counts by source line.

use std::collections::BTreeMap;

use diagnostic::Listing;
use serde::Serialize;
use simulator::{Access, Outcome, Space};

use super::line_of;

/// One kind of access on one line.
#[derive(Debug, Clone, Serialize)]
pub struct Line {
    /// The line, from 1; `None` for code from a header.
    pub line: Option<u32>,
    /// `global` or `shared`.
    pub space: String,
    /// `load`, `store` or `atomic`.
    pub access: &'static str,
    /// `sectors` or `wavefronts`: what `actual` and `ideal` count.
    pub unit: &'static str,
    /// How many times a warp made it.
    pub requests: u64,
    /// What they cost in all.
    pub actual: u64,
    /// What they would have cost with the best addresses.
    pub ideal: u64,
}

pub(crate) fn of(outcome: &Outcome, listing: &Listing) -> Vec<Line> {
    let mut lines = BTreeMap::new();
    for site in &outcome.sites {
        let line = line_of(listing, site.location);
        let total = lines.entry((line, site.access, site.space)).or_insert_with(|| Line {
            line,
            space: site.space.to_string(),
            access: name(site.access),
            unit: unit(site.space),
            requests: 0,
            actual: 0,
            ideal: 0,
        });
        total.requests += site.requests;
        total.actual += site.cost.actual;
        total.ideal += site.cost.ideal;
    }
    lines.into_values().collect()
}

pub(super) fn unit(space: Space) -> &'static str {
    if space == Space::Shared { "wavefronts" } else { "sectors" }
}

pub(crate) fn name(access: Access) -> &'static str {
    match access {
        Access::Read => "load",
        Access::Write => "store",
        Access::Atomic => "atomic",
    }
}
