//! Estimates for the book: of the episodes, and of the launches that were timed to test them.

use anyhow::{Context, Result, bail};
use card::Card;
use common::record::HEADLINE_SIDE;
use estimate::accuracy::{Accuracy, Timed};
use estimate::{Estimate, Microseconds};

use crate::evidence::Evidence;
use crate::html::{figure, number};
use crate::listing;
use crate::scatter::{Axis, Point, Scatter};

/// The sets of timings that the model was made with, and the one that it was then tested on.
const MADE_WITH: [&str; 6] = ["first", "later", "arithmetic", "ordinary", "parts", "harder"];
const TESTED_WITH: [&str; 1] = ["public"];

/// What `episodes estimate` says of one of the series' kernels.
pub fn of_kernel(evidence: &Evidence, name: &str) -> Result<Estimate> {
    let variant = evidence.variant(name)?;
    let plan = variant.plan(evidence.shape_of(name, HEADLINE_SIDE))?;
    Ok(estimate::of(&plan, Card::h100())?)
}

pub fn timed(evidence: &Evidence, set: &str) -> Result<Vec<Timed>> {
    let path = format!("crates/estimate/timings/{set}.csv");
    let text = listing::read(&evidence.root, &path)?;
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    rows.collect::<Result<_, _>>().with_context(|| format!("cannot read {path}"))
}

/// The measured and the estimated time of each launch that was timed on this card, and whose
/// estimate has no caveat.
fn pairs(evidence: &Evidence, set: &str, card: &str) -> Result<Vec<(f64, f64)>> {
    let pair = match card {
        "H100" => Timed::on_h100,
        "H200" => Timed::on_h200,
        _ => bail!("there are timings from the H100 and the H200, not from `{card}`"),
    };
    Ok(timed(evidence, set)?.iter().filter(|row| !row.has_caveat).filter_map(pair).collect())
}

pub fn accuracy(evidence: &Evidence, set: &str, card: &str) -> Result<Accuracy> {
    Accuracy::of(pairs(evidence, set, card)?).with_context(|| format!("`{set}` has no launches"))
}

/// The launches that were timed, against the line on which an estimate is exact.
pub fn against_measured(evidence: &Evidence) -> Result<String> {
    let mut points = Vec::new();
    for (kind, set) in MADE_WITH.map(|it| (0, it)).into_iter().chain(TESTED_WITH.map(|it| (1, it)))
    {
        let pairs = pairs(evidence, set, "H200")?.into_iter();
        points.extend(pairs.map(|at| Point { at, kind, label: String::new() }));
    }
    let label = |time| Microseconds(time).to_string().replace(".00", "").replace(".0", "");
    let axis = |title| Axis { title, powers: 0..=6, label };
    let scatter = Scatter {
        across: axis("measured time"),
        up: axis("estimated time"),
        line: vec![(1.0, 1.0), (1e6, 1e6)],
        legend: &["an exact estimate", "used to make the model", "public, to test it"],
        points,
    };
    let caption = "Estimated against measured time, on the H200. Each step on an axis \
        is a factor of ten.";
    Ok(figure("chart", &scatter.svg(caption), caption))
}

/// The H100's roofline, with kernels given as a label, operations a byte, and GFLOP/s.
pub fn roofline(kernels: Vec<(String, f64, f64)>) -> String {
    let (card, measured) = (Card::h100(), &Card::h100().measured);
    let peak = 1e3 * card.peak_tflops(measured.fp32_cycles);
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
