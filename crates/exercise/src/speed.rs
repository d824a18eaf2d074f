//! A kernel's estimated time at a real size, beside that of a stated kernel.
//!
//! That size is far too large to simulate whole, so its output is never compared. A kernel could
//! be fast there by skipping the work. So its time counts only if it moves the bytes that the
//! stated kernel moves, and reaches memory only from lines that ran at a size that was checked.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use card::Card;
use checker::{Checked, Plan};
use diagnostic::Listing;
use estimate::{Cause, Estimate, Microseconds};
use launch::{Build, Launch};
use serde::{Deserialize, Serialize};
use simulator::Space;

use super::{Assignment, Attempt};

/// What the buffers of an estimate may take of the grader's memory.
const MOST_BYTES: u64 = 200 << 20;
/// The bytes are estimated too, so an honest kernel may seem to move somewhat fewer.
const LEAST_SHARE_OF_BYTES: f64 = 0.8;

/// What `time` is measured against.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a file's name, or `{ microseconds = ..., bytes = ... }`")]
pub(super) enum Yardstick {
    File(PathBuf),
    Known(Pace),
}

/// What a kernel is estimated to take on an H100, at its exercise's real size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pace {
    microseconds: f64,
    /// The bytes that it reads or writes, each counted once.
    #[serde(default)]
    bytes: f64,
}

impl Yardstick {
    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn pace(&self) -> Option<Pace> {
        if let Self::Known(pace) = self { Some(*pace) } else { None }
    }

    pub fn validate(&self) -> Result<()> {
        let is_fit =
            |it: Pace| it.microseconds.is_normal() && it.microseconds > 0.0 && it.bytes >= 0.0;
        ensure!(self.pace().is_none_or(is_fit), "`timed_against` needs a time above 0");
        Ok(())
    }
}

impl Assignment {
    /// The pace of the kernel that others are timed against.
    pub fn pace_of(&self, text: &str, build: Build) -> Result<Pace> {
        let attempt = self.attempt(Listing::cuda("timed.cu", text), Ok(build), &Launch::new())?;
        let plan = attempt.plan_for_speed(None)?;
        pace(&estimates(&plan)?, &plan)
    }
}

/// Estimates one attempt, when that is first needed.
pub(super) struct Stopwatch<'a> {
    attempt: &'a Attempt<'a>,
    /// For each launch, the lines that ran at no size that was checked.
    unchecked: Vec<BTreeSet<u32>>,
    estimated: OnceCell<Result<(Plan, Vec<Estimate>), String>>,
    time: OnceCell<Result<f64, String>>,
}

impl<'a> Stopwatch<'a> {
    pub fn new<'c>(attempt: &'a Attempt<'a>, sound: impl Iterator<Item = &'c Checked>) -> Self {
        let never_run = sound.map(|checked| -> Vec<BTreeSet<u32>> {
            checked.launches().map(|(_, it)| it.lines_never_run.iter().copied().collect()).collect()
        });
        let in_both = |a: Vec<_>, b: Vec<_>| a.iter().zip(&b).map(|(a, b)| a & b).collect();
        let unchecked = never_run.reduce(in_both).unwrap_or_default();
        Self { attempt, unchecked, estimated: OnceCell::new(), time: OnceCell::new() }
    }

    /// Its time, over that of the stated kernel.
    pub fn time(&self) -> Result<f64> {
        let time = self.time.get_or_init(|| self.honest_time().map_err(|why| format!("{why:#}")));
        time.clone().map_err(|why| anyhow!(why))
    }

    /// Its speed, as a share of a perfect copy's.
    pub fn share_of_a_copy(&self) -> Result<f64> {
        let (_, estimates) = self.estimated()?;
        Ok(estimates[0].percent_of_ceiling / 100.0)
    }

    /// The estimate behind [`time`](Self::time), if a goal asked for it and there is one.
    pub fn in_words(&self) -> Option<String> {
        let factor = *self.time.get()?.as_ref().ok()?;
        let to_match = self.attempt.assignment.pace?.microseconds;
        let (plan, estimates) = self.estimated().ok()?;
        let slowest = estimates.iter().max_by(|a, b| a.microseconds.total_cmp(&b.microseconds))?;
        Some(terminal::printable(&format!(
            "At {}, an H100 would take an estimated {}, limited by {}. The time to match is {}.",
            plan.shape,
            Microseconds(factor * to_match),
            slowest.limit,
            Microseconds(to_match)
        )))
    }

    fn estimated(&self) -> Result<&(Plan, Vec<Estimate>)> {
        let estimate = || {
            let plan = self.attempt.plan_for_speed(None)?;
            estimates(&plan).map(|estimates| (plan, estimates))
        };
        let estimated = self.estimated.get_or_init(|| estimate().map_err(|why| format!("{why:#}")));
        estimated.as_ref().map_err(|why| anyhow!("its time cannot be estimated: {why}"))
    }

    fn honest_time(&self) -> Result<f64> {
        let to_match = self.attempt.assignment.pace.context("there is no time to match")?;
        let (plan, estimates) = self.estimated()?;
        let own = pace(estimates, plan)?;
        let size = plan.shape;
        let mut causes = estimates.iter().flat_map(|it| &it.caveats).map(|caveat| caveat.cause);
        if let Some(cause) = causes.find(|cause| cause.only_adds_time()) {
            bail!("its time does not count, since the estimate leaves out some work: {cause}");
        }
        ensure!(
            own.bytes >= LEAST_SHARE_OF_BYTES * to_match.bytes,
            "at {size} it seems to leave out {:.0}% of the data, so its time there does not count",
            100.0 * (1.0 - own.bytes / to_match.bytes)
        );
        for (launch, unchecked) in in_turn(plan).zip(&self.unchecked) {
            if let Some(line) = first_access_among(unchecked, launch) {
                bail!(
                    "line {line} runs at {size} and at no size that can be checked, so the time \
                     does not count; take the same path at every size, or choose a smaller tile"
                );
            }
        }
        Ok(own.microseconds / to_match.microseconds)
    }
}

fn in_turn(plan: &Plan) -> impl Iterator<Item = &Plan> {
    plan.earlier.iter().chain([plan])
}

fn estimates(plan: &Plan) -> Result<Vec<Estimate>> {
    ensure!(
        plan.bytes() <= MOST_BYTES,
        "the buffers at {} take more than {} MiB; the rubric needs a smaller `estimate_at`",
        plan.shape,
        MOST_BYTES >> 20
    );
    in_turn(plan).map(|launch| Ok(estimate::of(launch, Card::h100())?)).collect()
}

fn pace(estimates: &[Estimate], plan: &Plan) -> Result<Pace> {
    ensure!(
        estimates.iter().flat_map(|it| &it.caveats).all(|it| it.cause != Cause::BadAddress),
        "at {} it reaches outside an array or is misaligned, so its time there does not count",
        plan.shape
    );
    // Launches go over the same data, and a kernel that needs fewer passes has left none out.
    let bytes = estimates.iter().map(|estimate| estimate.bytes).fold(0.0, f64::max);
    Ok(Pace { microseconds: estimates.iter().map(|it| it.microseconds).sum(), bytes })
}

/// The first of these lines from which the first or the middle block reaches global memory.
fn first_access_among(lines: &BTreeSet<u32>, plan: &Plan) -> Option<u32> {
    if lines.is_empty() {
        return None;
    }
    let loaded = plan.load_generated(|_| |_, bytes: &mut [u8]| bytes.fill(0));
    let (kernel, [x, y, _]) = (plan.program.kernel(), plan.grid);
    let (listing, mut found) = (kernel.listing(), None);
    for block in [0, (y / 2).saturating_mul(x).saturating_add(x / 2)] {
        let traced = kernel.trace(&loaded.launch, &loaded.memory, block, &mut |step| {
            let is_global = step.requests.iter().any(|(space, _)| *space == Space::Global);
            let line = listing[step.pc].location.source_line;
            found = found.or(line.filter(|line| is_global && lines.contains(line)));
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        traced.ok()?;
    }
    found
}
