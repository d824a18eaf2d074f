//! Some points, and what it takes to earn them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Quantity;
use super::sizes::Size;

type Limits = BTreeMap<Quantity, f64>;

/// Some points, and the limits that a sound kernel must keep to earn them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// All or nothing.
    pub points: f64,
    /// What to do, in a few words.
    pub text: String,
    /// Where the kernel must be sound, if that is not at every size of the exercise.
    pub(super) sizes: Option<Vec<Size>>,
    #[serde(default)]
    pub(super) at_least: Limits,
    #[serde(default)]
    pub(super) at_most: Limits,
    /// Another way to meet the goal: these upper limits, in place of all the others.
    #[serde(default)]
    pub(super) or_at_most: Limits,
}

impl Goal {
    /// Everything that it sets a limit on.
    pub(super) fn quantities(&self) -> impl Iterator<Item = Quantity> {
        self.at_least.keys().chain(self.at_most.keys()).chain(self.or_at_most.keys()).copied()
    }

    /// A sentence for each limit that a kernel misses, given a way to measure it.
    pub(super) fn misses(&self, measure: impl Fn(Quantity) -> Result<f64>) -> Vec<String> {
        let missed = |limits: &Limits, bound, is_kept: fn(&f64, &f64) -> bool| -> Vec<String> {
            let miss = |(&quantity, &limit): (&Quantity, &f64)| match measure(quantity) {
                Ok(found) if is_kept(&found, &limit) => None,
                Ok(found) => Some(quantity.complaint(found, bound, limit)),
                Err(why) => Some(terminal::printable(&format!("{why:#}"))),
            };
            limits.iter().filter_map(miss).collect()
        };
        let mut misses = missed(&self.at_least, "at least", f64::ge);
        misses.extend(missed(&self.at_most, "at most", f64::le));
        if misses.is_empty() || self.or_at_most.is_empty() {
            return misses;
        }
        let others = missed(&self.or_at_most, "also met by at most", f64::le);
        if others.is_empty() { others } else { [misses, others].concat() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_set_of_limits_meets_a_goal() {
        let written = "points = 1\ntext = 't'\nat_most.barriers = 1\nor_at_most.time = 1.5";
        let goal: Goal = toml::from_str(written).unwrap();
        let misses = |barriers, time| {
            goal.misses(|quantity| Ok(if quantity == Quantity::Time { time } else { barriers }))
                .len()
        };
        assert_eq!([misses(1.0, 9.0), misses(2.0, 1.5), misses(2.0, 1.6)], [0, 0, 2]);
    }
}
