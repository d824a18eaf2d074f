//! How far estimates have been from the times that cards gave.

use serde::{Deserialize, Serialize};

/// The error on other people's kernels, each when the model first met it: `timings/public.csv`.
pub const KNOWN_ERROR: KnownError = KnownError { median_percent: 7, nine_in_ten_percent: 20 };

/// How far estimates have been from measured times, in percent of those, rounded up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct KnownError {
    /// Half of them were at least this close.
    pub median_percent: u32,
    /// Nine in ten were at least this close.
    pub nine_in_ten_percent: u32,
}

/// One row of a file in `timings`: a launch that was timed, beside its estimates.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Timed {
    /// The kernel's file, in the folder that is named after the set, or in a public repository.
    pub file: String,
    /// The options of `episodes estimate`.
    pub options: String,
    /// The registers that a thread got on the H200.
    pub registers: u32,
    /// The time on the H100, if it was timed there.
    pub h100_us: Option<f64>,
    /// The time on the H200.
    pub h200_us: Option<f64>,
    /// The estimate of the first.
    pub h100_estimate_us: Option<f64>,
    /// The estimate of the second.
    pub h200_estimate_us: Option<f64>,
    /// Whether the estimate says that it may be far off.
    pub has_caveat: bool,
}

/// The errors of some estimates, in percent of the measured times.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Accuracy {
    /// How many there are.
    pub launches: usize,
    /// Half of them are at least this close.
    pub median: f64,
    /// Nine in ten are.
    pub nine_in_ten: f64,
    /// All are.
    pub worst: f64,
}

impl Timed {
    /// The measured and the estimated time on the H100.
    pub fn on_h100(&self) -> Option<(f64, f64)> {
        self.h100_us.zip(self.h100_estimate_us)
    }

    /// The same on the H200.
    pub fn on_h200(&self) -> Option<(f64, f64)> {
        self.h200_us.zip(self.h200_estimate_us)
    }
}

impl Accuracy {
    /// Of pairs of a measured and an estimated time. `None` if there are none.
    pub fn of(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        let error = |(measured, estimated): (f64, f64)| 100.0 * (estimated / measured - 1.0).abs();
        let mut errors: Vec<f64> = pairs.into_iter().map(error).collect();
        errors.sort_by(f64::total_cmp);
        let launches = errors.len();
        let within = |tenths: usize| Some(errors[(launches * tenths).div_ceil(10).checked_sub(1)?]);
        Some(Self { launches, median: within(5)?, nine_in_ten: within(9)?, worst: within(10)? })
    }
}
