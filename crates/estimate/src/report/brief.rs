//! The one line of an estimate that other commands show.

use std::fmt::{self, Display, Formatter};

use card::Card;
use checker::{Checked, Plan};
use launch::Shape;
use serde::Serialize;

use crate::Estimate;

/// An estimate that stands beside other results, and so must say which size it is for.
#[derive(Debug, Clone, Serialize)]
pub struct AtSize {
    #[serde(flatten)]
    shape: Shape,
    /// The estimate itself.
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// What `episodes check` found, with an estimate if the kernel is sound.
#[derive(Serialize)]
pub struct WithEstimate<'a> {
    #[serde(flatten)]
    checked: &'a Checked,
    /// `None` unless the kernel is sound, and can be estimated.
    pub estimate: Option<AtSize>,
}

impl AtSize {
    /// `None` if the launch cannot be estimated; `episodes estimate` says why. A plan of several
    /// launches has no one limit, so it gets no line either.
    pub fn of(plan: &Plan, card: &Card) -> Option<Self> {
        let estimate = plan.earlier.is_empty().then(|| crate::of(plan, card).ok())??;
        Some(Self { shape: plan.shape, estimate })
    }
}

impl Display for AtSize {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "At {}, {}.", self.shape, terminal::printable(&self.estimate.to_string()))
    }
}

impl<'a> WithEstimate<'a> {
    /// Beside a measured time, the estimate is of the launch that was timed.
    pub fn new(checked: &'a Checked, card: &Card) -> Self {
        let plan = if checked.gpu.is_some() { checked.plan() } else { checked.plan_for_speed() };
        Self { checked, estimate: plan.and_then(|plan| AtSize::of(plan, card)) }
    }
}

/// The verdict stays the last line.
impl Display for WithEstimate<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let text = self.checked.to_string();
        match (&self.estimate, text.rsplit_once("\n\n")) {
            (Some(estimate), Some((rest, verdict))) => {
                write!(f, "{rest}\n\n{estimate}\n\n{verdict}")
            }
            _ => f.write_str(&text),
        }
    }
}
