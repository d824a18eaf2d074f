//! What a run found, as JSON or as one table.

mod sheet;
mod text;
mod traffic;

use serde::Serialize;

pub use sheet::Sheet;
pub use traffic::Traffic;

use crate::check::Checked;
use crate::estimate::AtSize;
use crate::gpu::{Card, Ceiling, Timing};
use crate::{ELEMENT_BYTES, Shape};

#[derive(Serialize)]
pub(crate) struct Report {
    pub format_version: u32,
    /// `gpu` or `sim`.
    pub device: &'static str,
    pub reason: String,
    pub card: Option<Card>,
    pub method: Option<&'static str>,
    pub ceilings: Vec<Ceiling>,
    pub results: Vec<Row>,
    pub experiments: Vec<Sheet>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    pub hints: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub episode: &'static str,
    pub variant: &'static str,
    /// Whether it is an earlier episode's variant, there for comparison.
    pub baseline: bool,
    #[serde(flatten)]
    pub shape: Shape,
    /// Only for elements that are not floats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub element_bytes: Option<usize>,
    pub exact: bool,
    pub failure: Option<String>,
    pub traffic: Traffic,
    pub timing: Option<Timing>,
    pub percent_of_ceiling: Option<f64>,
    pub recorded: Option<Recorded>,
    /// Only for a kernel that was edited, so that its recorded speed no longer applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<AtSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Checked>,
    #[serde(skip)]
    pub title: &'static str,
}

/// A variant that this card cannot run.
#[derive(Serialize)]
pub(crate) struct LeftOut {
    pub variant: &'static str,
    pub reason: String,
}

/// A speed from the checked-in results, not from this run.
#[derive(Serialize)]
pub(crate) struct Recorded {
    pub card: &'static str,
    #[serde(flatten)]
    pub shape: Shape,
    pub gbs: f64,
    pub percent_of_ceiling: f64,
}

impl Row {
    /// The matrix of floats whose copy is its ceiling.
    pub fn ceiling_shape(&self) -> Shape {
        self.shape.in_floats(self.element_bytes.unwrap_or(ELEMENT_BYTES))
    }

    /// Measured on a GPU, else recorded.
    pub fn gbs(&self) -> Option<f64> {
        self.timing.map(|timing| timing.gbs).or(self.recorded.as_ref().map(|recorded| recorded.gbs))
    }

    pub fn percent(&self) -> Option<f64> {
        self.percent_of_ceiling
            .or(self.recorded.as_ref().map(|recorded| recorded.percent_of_ceiling))
    }
}
