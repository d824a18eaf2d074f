//! Estimates for the book: of the episodes, and of the launches that were timed to test them.

use anyhow::{Context, Result, bail};
use common::record::HEADLINE_SIDE;
use estimate::{Card, Estimate, Microseconds};
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::html::{figure, number};
use crate::listing;
use crate::scatter::{Axis, Point, Scatter};

/// One row of a file in `crates/estimate/timings`.
#[derive(Serialize, Deserialize)]
pub struct Timed {
    file: String,
    defines: String,
    block: String,
    h100_us: Option<f64>,
    h200_us: Option<f64>,
    h100_estimate_us: f64,
    h200_estimate_us: f64,
}

/// How far the estimates of one file were from one card's times, in percent of those.
#[derive(Serialize)]
pub struct Accuracy {
    launches: usize,
    median: f64,
    nine_in_ten: f64,
    worst: f64,
}

/// What `episodes estimate` says of one of the series' kernels.
pub fn of_kernel(evidence: &Evidence, name: &str) -> Result<Estimate> {
    let variant = evidence.variant(name)?;
    let plan = variant.plan(evidence.shape_of(name, HEADLINE_SIDE))?;
    common::estimate::of(&plan, Card::h100())
}

pub fn timed(evidence: &Evidence, set: &str) -> Result<Vec<Timed>> {
    let path = format!("crates/estimate/timings/{set}.csv");
    let text = listing::read(&evidence.root, &path)?;
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    rows.collect::<Result<_, _>>().with_context(|| format!("cannot read {path}"))
}

/// The measured and the estimated time of each launch that was timed on this card.
fn pairs(evidence: &Evidence, set: &str, card: &str) -> Result<Vec<(f64, f64)>> {
    let pair: fn(&Timed) -> _ = match card {
        "H100" => |row| Some((row.h100_us?, row.h100_estimate_us)),
        "H200" => |row| Some((row.h200_us?, row.h200_estimate_us)),
        _ => bail!("there are timings from the H100 and the H200, not from `{card}`"),
    };
    Ok(timed(evidence, set)?.iter().filter_map(pair).collect())
}

pub fn accuracy(evidence: &Evidence, set: &str, card: &str) -> Result<Accuracy> {
    let error = |(measured, estimated): (f64, f64)| 100.0 * (estimated / measured - 1.0).abs();
    let mut errors: Vec<f64> = pairs(evidence, set, card)?.into_iter().map(error).collect();
    errors.sort_by(f64::total_cmp);
    let within = |tenths: usize| {
        let last = (errors.len() * tenths).div_ceil(10).checked_sub(1);
        last.map(|last| errors[last]).with_context(|| format!("`{set}` has no launches"))
    };
    Ok(Accuracy {
        launches: errors.len(),
        median: within(5)?,
        nine_in_ten: within(9)?,
        worst: within(10)?,
    })
}

/// Every launch that was timed, against the line on which an estimate is exact.
pub fn against_measured(evidence: &Evidence) -> Result<String> {
    let mut points = Vec::new();
    for (kind, set) in ["first", "later"].into_iter().enumerate() {
        for card in ["H100", "H200"] {
            let pairs = pairs(evidence, set, card)?.into_iter();
            points.extend(pairs.map(|at| Point { at, kind, label: String::new() }));
        }
    }
    let label = |time| Microseconds(time).to_string().replace(".00", "").replace(".0", "");
    let axis = |title| Axis { title, powers: 0..=5, label };
    let scatter = Scatter {
        across: axis("measured time"),
        up: axis("estimated time"),
        line: vec![(1.0, 1.0), (1e5, 1e5)],
        legend: &[
            "an exact estimate",
            "timed before the model was made",
            "timed after it was settled",
        ],
        points,
    };
    let caption = "Estimated against measured time, on the H100 and the H200. Each step on an axis \
        is a factor of ten.";
    Ok(figure("chart", &scatter.svg(caption), caption))
}

/// The H100's roofline, with kernels given as a label, operations a byte, and GFLOP/s.
pub fn roofline(kernels: Vec<(String, f64, f64)>) -> String {
    let Card { hardware, measured, .. } = Card::h100();
    // A warp's multiply-add is two operations in each of 32 lanes.
    let peak =
        64.0 * f64::from(hardware.multiprocessors) * measured.clock_ghz / measured.fp32_cycles;
    let point = |(label, per_byte, speed)| Point { at: (per_byte, speed), kind: 0, label };
    let scatter = Scatter {
        across: Axis { title: "operations for each byte", powers: -1..=3, label: number },
        up: Axis { title: "TFLOP/s", powers: 2..=5, label: |speed| number(speed / 1e3) },
        line: vec![(0.1, 0.1 * measured.dram_gbs), (peak / measured.dram_gbs, peak), (1e3, peak)],
        legend: &["the roof", "a kernel, as measured"],
        points: kernels.into_iter().map(point).collect(),
    };
    let caption = "The roofline of the H100. On the slope, DRAM is the limit. On the flat part, \
        arithmetic is.";
    figure("chart", &scatter.svg(caption), caption)
}
