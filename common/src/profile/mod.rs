//! `episodes profile`: Nsight Compute's counters beside the simulator's, and where the time goes.

mod ncu;
mod tables;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use simulator::Counters;

pub use ncu::Ncu;

use crate::gpu::Gpu;
use crate::record::profile::{COUNTED_SIDE, COUNTERS, Profile, TIME_METRICS};
use crate::record::store::Destination;
use crate::{Device, Episode, Shape, Sizes, Variant};

/// A variant, and the episode that it is shown in.
#[derive(Clone, Copy)]
struct Profiled {
    episode: &'static Episode,
    variant: &'static Variant,
}

/// Profiles the episodes, or else shows the recorded profile. `record` is where to save a new one.
///
/// Nsight Compute watches a whole program. `worker` gives the command of one that calls
/// [`launch()`] with the same episodes and this side.
pub fn run(
    episodes: &[&'static Episode],
    json: bool,
    record: Option<&Path>,
    worker: impl Fn(u64) -> Result<Command>,
) -> Result<()> {
    let all = variants(episodes);
    let progress = terminal::spinner("simulating".into());
    let simulated =
        all.iter().map(|&one| Ok((one, one.simulate()?))).collect::<Result<Vec<_>>>()?;
    progress.set_message("profiling");
    let (profile, why_recorded) = match measure(&all, record, worker) {
        Ok(profile) => (profile, None),
        Err(why) if record.is_none() => {
            let recorded = Profile::h100()?;
            let is_in_it = |one: &Profiled| {
                recorded.launches.iter().any(|it| it.variant == one.variant.name())
            };
            ensure!(
                all.iter().any(is_in_it),
                "these kernels have no recorded profile, and there is no live one: {why:#}. \
                 `episodes run NAME --explain` shows the simulator's counts"
            );
            (recorded, Some(format!("{why:#}")))
        }
        Err(why) => return Err(why.context("recording a profile needs a GPU and Nsight Compute")),
    };
    drop(progress);

    let how = if why_recorded.is_some() { "recorded" } else { "measured" };
    let origin = format!("{how} on the {}", profile.card.name);
    let mut sheets = Vec::new();
    for group in simulated.chunk_by(|(a, _), (b, _)| a.episode.name() == b.episode.name()) {
        sheets.push(tables::counters(group, &profile, &origin)?);
        sheets.push(tables::time(group, &profile, &origin)?);
    }
    if json {
        return terminal::print_json(&serde_json::json!({
            "format_version": 1,
            "recorded": why_recorded.is_some(),
            "reason": why_recorded,
            "card": profile.card,
            "tables": sheets,
        }));
    }
    if let Some(why) = why_recorded {
        terminal::print(format_args!(
            "No live profile: {why}.\nShowing the one recorded on {} with Nsight Compute {}.\n",
            profile.date, profile.profiler
        ))?;
    }
    terminal::print(sheets.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))
}

/// Launches each variant once and nothing else, so that launch numbers identify them.
pub fn launch(episodes: &[&'static Episode], side: u64) -> Result<()> {
    let gpu = Gpu::get()?;
    for one in runnable(&variants(episodes), gpu)? {
        gpu.launch_once(&one.variant.plan(one.shape_at(side))?)?;
    }
    Ok(())
}

/// An episode that is profiled alone stands beside its baselines.
fn variants(episodes: &[&'static Episode]) -> Vec<Profiled> {
    let of_episode = |&episode: &&'static Episode| {
        let baselines = episode.baselines().filter(|_| episodes.len() == 1);
        let variants = baselines.chain(episode.variants().iter().copied());
        variants.map(move |variant| Profiled { episode, variant })
    };
    // A profile has one row for each variant, so one of several launches has no place in it.
    episodes.iter().flat_map(of_episode).filter(|one| one.variant.earlier().is_empty()).collect()
}

/// Those of them that the card is not too old for.
fn runnable(all: &[Profiled], gpu: &Gpu) -> Result<Vec<Profiled>> {
    let mut runnable = Vec::new();
    for &one in all {
        match gpu.too_old_for(&one.variant.program()?) {
            Some(why) => {
                terminal::note(format_args!("`{}` is left out: {why}", one.variant.name()))
            }
            None => runnable.push(one),
        }
    }
    Ok(runnable)
}

fn measure(
    all: &[Profiled],
    record: Option<&Path>,
    worker: impl Fn(u64) -> Result<Command>,
) -> Result<Profile> {
    let (ncu, gpu) = (Ncu::find()?, Gpu::get()?);
    let (all, device) = (runnable(all, gpu)?, Device::Gpu(gpu));
    let destination = record.map(|path| Destination::open(path, gpu.card())).transpose()?;
    let timed_side = Sizes::of(all.iter().map(|one| one.variant), device)?.default_side(device);
    let time_metrics = TIME_METRICS.map(|metric| metric.name);
    let mut profile = Profile::new(gpu.card().clone(), ncu.version.clone());
    for (side, metrics) in [(COUNTED_SIDE, &COUNTERS[..]), (timed_side, &time_metrics)] {
        let launches = ncu.measure(metrics, &worker(side)?)?;
        let (seen, launched) = (launches.len(), all.len());
        ensure!(seen == launched, "Nsight Compute saw {seen} of {launched} launches");
        for (one, metrics) in all.iter().zip(launches) {
            profile.add(one.variant, one.shape_at(side), metrics)?;
        }
    }
    if let Some(destination) = destination {
        terminal::note(format_args!("recorded in {}", destination.save(&profile)?.display()));
    }
    Ok(profile)
}

impl Profiled {
    fn shape_at(self, side: u64) -> Shape {
        self.episode.shape_at(side)
    }

    fn simulate(self) -> Result<Counters> {
        let checked = self.variant.check(self.shape_at(COUNTED_SIDE))?;
        ensure!(
            checked.findings.is_empty(),
            "`{}` is faulty, so it is not profiled\n{}",
            self.variant.name(),
            checked.describe_findings()
        );
        Ok(checked.counters)
    }
}
