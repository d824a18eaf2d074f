//! The scoreboard as CSV, and its companion JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use benches::fingerprint::{self, FORMAT_VERSION};
use common::gpu::{GpuLabel, METHOD, Timing};
use common::record::store::{self, Destination};
use serde::Serialize;

use crate::measure::Timings;
use benches::workload::Workload;

/// The columns after the workload's own.
const RESULTS: [&str; 8] =
    ["copy_gbs", "cublas", "torch", "torch_compile", "cupy", "jax", "cutensor", "ours"];
const CEILING: &str = "the faster of a device memcpy and a kernel that copies 16 bytes a thread, \
    each timed before and after the transposes";

/// One line. A workload that failed has no timings.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub workload: Workload,
    #[serde(flatten)]
    pub timings: Option<Timings>,
}

impl Row {
    /// The library's speed in percent of the ceiling.
    pub fn ours(&self) -> Option<f64> {
        self.timings.as_ref().map(|timings| 100.0 * timings.ours.gbs / timings.ceiling.gbs)
    }
}

/// The first line, for a list of workloads like this one.
pub fn header(workload: &Workload) -> String {
    Vec::from_iter(workload.columns().into_iter().map(|(name, _)| name).chain(RESULTS)).join(",")
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let results = RESULTS.map(|column| {
            let Timings { ceiling, cublas, ours, .. } = self.timings.as_ref()?;
            let percent = |timing: &Timing| format!("{:.1}", 100.0 * timing.gbs / ceiling.gbs);
            match column {
                "copy_gbs" => Some(format!("{:.0}", ceiling.gbs)),
                "cublas" => cublas.as_ref().map(percent),
                "ours" => Some(percent(ours)),
                _ => None,
            }
        });
        let workload = self.workload.columns().into_iter().map(|(_, cell)| cell);
        let mut line = csv::Writer::from_writer(Vec::new());
        line.write_record(workload.chain(results.map(Option::unwrap_or_default)))
            .map_err(|_| fmt::Error)?;
        let line = line.into_inner().map_err(|_| fmt::Error)?;
        f.write_str(String::from_utf8_lossy(&line).trim_end())
    }
}

/// The two files of a recording. It is opened first, so that a bad path shows before the measuring.
pub struct Recorder {
    csv: PathBuf,
    json: Destination,
}

impl Recorder {
    pub fn open(csv: PathBuf, card: &GpuLabel) -> Result<Self> {
        ensure!(
            csv.extension().is_some_and(|extension| extension == "csv") && !csv.is_dir(),
            "cannot record in {}; name a file that ends in .csv",
            csv.display()
        );
        Ok(Self { json: Destination::open(&csv.with_extension("json"), card)?, csv })
    }

    pub fn save(self, card: &GpuLabel, cublas_version: Option<&str>, rows: &[Row]) -> Result<()> {
        let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
        std::fs::write(&self.csv, format!("{}\n{lines}", header(&rows[0].workload)))
            .with_context(|| format!("cannot write {}", self.csv.display()))?;
        let families = rows.iter().filter_map(|row| row.timings.as_ref()?.family);
        let families = BTreeSet::from_iter(families).into_iter();
        let fingerprints = BTreeMap::from_iter(families.map(|it| (it, fingerprint::of_family(it))));
        self.json.save(&serde_json::json!({
            "format_version": FORMAT_VERSION,
            "card": card,
            "date": store::today(),
            "fingerprints": fingerprints,
            "ceiling": CEILING,
            "methods": { "copy_gbs": METHOD, "cublas": METHOD, "ours": METHOD },
            "versions": { "cublas": cublas_version, "ours": env!("CARGO_PKG_VERSION") },
            "timings": rows,
        }))?;
        Ok(())
    }
}
