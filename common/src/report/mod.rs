//! What a run found, as JSON or as one table.

mod sheet;
mod text;
mod traffic;

use checker::{Checked, Workload};
use estimate::AtSize;
use serde::Serialize;

pub use sheet::Sheet;
pub use traffic::Traffic;

use crate::Shape;
use crate::gpu::{Ceiling, GpuLabel, Timing};
use crate::record::{Record, Speed, Yardstick};

#[derive(Serialize)]
pub(crate) struct Report {
    pub format_version: u32,
    /// `gpu` or `sim`.
    pub device: &'static str,
    pub reason: String,
    pub card: Option<GpuLabel>,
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
    /// In its place, if the kernel has been edited since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_for_older_code: Option<Recorded>,
    /// Only for code that was never recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<AtSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Checked>,
    #[serde(skip)]
    pub title: &'static str,
    #[serde(skip)]
    pub workload: &'static dyn Workload,
    #[serde(skip)]
    pub yardstick: Option<Yardstick>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gflops: Option<f64>,
    pub percent_of_ceiling: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent_of_peer: Option<f64>,
    #[serde(skip)]
    timing: Timing,
}

/// The speed that a row's table shows.
pub(crate) struct Shown {
    pub rate: f64,
    pub unit: &'static str,
    /// Of its yardstick.
    pub percent: Option<f64>,
}

impl Recorded {
    pub fn of(record: &'static Record, speed: &Speed) -> Self {
        let (percent, timing) = (record.percent(speed), speed.timing);
        let has_peer = matches!(speed.yardstick(), Some(Yardstick::Peer(_)));
        Self {
            card: &record.card.name,
            shape: speed.shape,
            gbs: timing.gbs,
            gflops: timing.gflops,
            percent_of_ceiling: percent.filter(|_| !has_peer),
            percent_of_peer: percent.filter(|_| has_peer),
            timing,
        }
    }
}

impl Shown {
    pub fn new(timing: Timing, percent: Option<f64>) -> Self {
        Self { rate: timing.rate(), unit: timing.unit(), percent }
    }
}

impl Row {
    pub fn is_set_against(&self, ceiling: &Ceiling) -> bool {
        self.yardstick == Some(Yardstick::Copy(ceiling.shape))
    }

    /// What was recorded, for this code or for older code.
    pub fn any_recorded(&self) -> Option<&Recorded> {
        self.recorded.as_ref().or(self.recorded_for_older_code.as_ref())
    }

    /// Measured on a GPU, else recorded.
    pub fn speed(&self) -> Option<Shown> {
        let measured = self.timing.map(|timing| Shown::new(timing, self.percent_of_ceiling));
        let recorded =
            |it: &Recorded| Shown::new(it.timing, it.percent_of_ceiling.or(it.percent_of_peer));
        measured.or(self.any_recorded().map(recorded))
    }
}
