//! A card's recorded Nsight Compute profile: the stored format, and the H100's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use launch::Shape;
use serde::{Deserialize, Serialize};

use super::{Found, find, store};
use crate::Variant;
use crate::fingerprint::Fingerprint;
use crate::gpu::GpuLabel;

const FORMAT_VERSION: u64 = 1;
const H100: &str = include_str!("../../recordings/profiles/nvidia-h100-80gb-hbm3.json");
const METHOD: &str =
    "one launch of each variant under Nsight Compute, with caches flushed and clocks left alone";

/// The side at which counters are compared, small enough to simulate quickly.
pub const COUNTED_SIDE: u64 = 1024;

/// The hardware's name for each of the six [`Counters`](simulator::Counters), in their order.
/// The wavefronts are counted by instruction: the pipeline's own counter reads high when busy.
pub const COUNTERS: [&str; 6] = [
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
];

/// What only hardware can tell.
pub const TIME_METRICS: [Metric; 10] = [
    Metric::new("time, µs", "gpu__time_duration.sum", 1e3),
    Metric::new("DRAM busy, % of peak", "dram__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    Metric::new("DRAM read, MB", "dram__bytes_read.sum", 1e6),
    Metric::new("DRAM written, MB", "dram__bytes_write.sum", 1e6),
    Metric::new("L2 busy, % of peak", "lts__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    Metric::new("SM busy, % of peak", "sm__throughput.avg.pct_of_peak_sustained_elapsed", 1.0),
    Metric::new("achieved occupancy, %", "sm__warps_active.avg.pct_of_peak_sustained_active", 1.0),
    Metric::new(
        "warps waiting on global loads, %",
        "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct",
        1.0,
    ),
    Metric::new(
        "warps waiting at a barrier, %",
        "smsp__warp_issue_stalled_barrier_per_warp_active.pct",
        1.0,
    ),
    Metric::new("instructions, millions", "smsp__inst_executed.sum", 1e6),
];

/// One of Nsight Compute's readings.
pub struct Metric {
    /// What tables call it.
    pub label: &'static str,
    /// The hardware's name for it.
    pub name: &'static str,
    /// What to divide it by, to get the unit of the label.
    pub unit: f64,
}

impl Metric {
    const fn new(label: &'static str, name: &'static str, unit: f64) -> Self {
        Self { label, name, unit }
    }
}

/// What Nsight Compute read on one card.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Profile {
    /// The version of this format.
    pub format_version: u64,
    /// The card and its driver.
    pub card: GpuLabel,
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
pub struct ProfiledLaunch {
    /// The variant's name.
    pub variant: String,
    /// Its [`Fingerprint`].
    pub fingerprint: String,
    /// The matrix.
    #[serde(flatten)]
    pub shape: Shape,
    /// Each value under the hardware's name for it.
    pub metrics: BTreeMap<String, f64>,
}

impl Profile {
    /// A profile with no launches yet.
    pub fn new(card: GpuLabel, profiler: String) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            card,
            date: store::today(),
            profiler,
            method: METHOD.into(),
            launches: Vec::new(),
        }
    }

    /// The checked-in profile of an H100.
    pub fn h100() -> Result<Self> {
        Self::parse(H100).context("the built-in H100 profile is damaged; restore it with git")
    }

    /// Reads a profile of this or any earlier format version.
    pub fn parse(json: &str) -> Result<Self> {
        stored::from_json(json, FORMAT_VERSION)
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
            fingerprint: Fingerprint::of(variant)?.to_store(),
            shape,
            metrics,
        });
        Ok(())
    }

    /// A variant's launch that has `metric`.
    pub fn launch_with(
        &self,
        variant: &Variant,
        metric: &str,
    ) -> Result<Option<Found<'_, ProfiledLaunch>>> {
        let launches = self.launches.iter().filter(|launch| launch.metrics.contains_key(metric));
        find(variant, launches, |launch| (&launch.variant, &launch.fingerprint))
    }
}
