//! A card's recorded Nsight Compute profile: the stored format, and the H100's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use common::gpu::Card;
use common::record::parse_versioned;
use common::{Shape, Variant};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
const METHOD: &str =
    "one launch of each variant under Nsight Compute, with caches flushed and clocks left alone";

/// The side at which counters are compared, small enough to simulate quickly.
pub const COUNTED_SIDE: usize = 1024;

/// The hardware's name for each of the six [`Counters`](common::Counters), in their order.
/// The wavefronts are counted by instruction: the pipeline's own counter reads high when busy.
pub const COUNTERS: [&str; 6] = [
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
];

/// What only hardware can tell: a label, the metric, and what to divide it by.
pub const TIME_METRICS: [(&str, &str, f64); 10] = [
    ("time, µs", "gpu__time_duration.sum", 1e3),
    ("DRAM busy, % of peak", "dram__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    ("DRAM read, MB", "dram__bytes_read.sum", 1e6),
    ("DRAM written, MB", "dram__bytes_write.sum", 1e6),
    ("L2 busy, % of peak", "lts__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    ("SM busy, % of peak", "sm__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    ("achieved occupancy, %", "sm__warps_active.avg.pct_of_peak_sustained_active", 1.0),
    (
        "warps waiting on global loads, %",
        "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct",
        1.0,
    ),
    ("warps waiting at a barrier, %", "smsp__warp_issue_stalled_barrier_per_warp_active.pct", 1.0),
    ("instructions, millions", "smsp__inst_executed.sum", 1e6),
];

/// What Nsight Compute read on one card.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The version of this format.
    pub format_version: u32,
    /// The card and its driver.
    pub card: Card,
    /// The day, in UTC.
    pub date: String,
    /// Nsight Compute's version.
    pub profiler: String,
    /// How the launches were profiled.
    pub method: String,
    /// The launches.
    pub launches: Vec<ProfiledLaunch>,
}

/// One profiled launch.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProfiledLaunch {
    /// The variant's name.
    pub variant: String,
    /// Its [fingerprint](Variant::fingerprint).
    pub fingerprint: String,
    /// The matrix.
    #[serde(flatten)]
    pub shape: Shape,
    /// Each value under the hardware's name for it.
    pub metrics: BTreeMap<String, f64>,
}

#[doc(hidden)]
pub use ProfiledLaunch as Launch;

impl Profile {
    /// A profile with no launches yet.
    pub fn new(card: Card, profiler: String) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            card,
            date: crate::store::today(),
            profiler,
            method: METHOD.into(),
            launches: Vec::new(),
        }
    }

    /// The checked-in profile of an H100.
    pub fn h100() -> Result<Self> {
        Self::parse(recordings::H100_PROFILE)
            .context("the built-in H100 profile is damaged; restore it with git")
    }

    /// Reads a profile of this or any earlier format version.
    pub fn parse(json: &str) -> Result<Self> {
        parse_versioned(json, FORMAT_VERSION)
    }

    /// Adds a launch.
    pub fn add(
        &mut self,
        variant: &Variant,
        shape: Shape,
        metrics: BTreeMap<String, f64>,
    ) -> Result<()> {
        self.launches.push(ProfiledLaunch {
            variant: variant.name().into(),
            fingerprint: variant.fingerprint()?,
            shape,
            metrics,
        });
        Ok(())
    }

    /// A variant's launch that has `metric`, unless the variant has been edited since.
    pub fn launch_with(&self, variant: &Variant, metric: &str) -> Result<Option<&ProfiledLaunch>> {
        for launch in self.launches.iter().filter(|launch| launch.metrics.contains_key(metric)) {
            if variant.has_fingerprint(&launch.fingerprint)? {
                return Ok(Some(launch));
            }
        }
        Ok(None)
    }
}
