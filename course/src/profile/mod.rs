//! `episodes profile`: Nsight Compute's counters beside the simulator's, and where the time goes.

mod ncu;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use common::gpu::{Gpu, Workbench};
use common::{Counters, Device, Episode, Shape, Sheet, Sizes, Variant, terminal};
use series::profile::{COUNTED_SIDE, COUNTERS, Profile, TIME_METRICS};
use series::store::Destination;

pub use ncu::Ncu;

/// The hidden command that Nsight Compute is pointed at.
pub const WORKER: &str = "profile-worker";

#[derive(clap::Args)]
pub struct Options {
    /// Its number or name [default: all]
    episode: Option<String>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Save the profile as JSON, in a file or, named after the card, in a folder
    #[arg(long, value_name = "PATH")]
    record: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Launches {
    side: usize,
    episode: Option<String>,
}

/// A variant with its episode.
type Profiled = (&'static Episode, &'static Variant);

/// The variants to profile.
fn variants(name: Option<&str>) -> Result<Vec<Profiled>> {
    let Some(name) = name else {
        return Ok(series::SERIES
            .iter()
            .flat_map(|&episode| episode.variants().iter().map(move |&variant| (episode, variant)))
            .collect());
    };
    let episode = series::find(name)?;
    Ok(episode
        .baselines()
        .chain(episode.variants().iter().copied())
        .map(|variant| (episode, variant))
        .collect())
}

/// Those of them that the card is not too old for.
fn runnable(variants: &[Profiled], gpu: &Gpu) -> Result<Vec<Profiled>> {
    let mut runnable = Vec::new();
    for &(episode, variant) in variants {
        match gpu.too_old_for(&variant.program()?) {
            Some(why) => terminal::note(format_args!("`{}` is left out: {why}", variant.name())),
            None => runnable.push((episode, variant)),
        }
    }
    Ok(runnable)
}

impl Launches {
    /// Launches each variant once and nothing else, so that launch numbers identify them.
    pub fn run(&self) -> Result<()> {
        let gpu = Gpu::get()?;
        for (episode, variant) in runnable(&variants(self.episode.as_deref())?, gpu)? {
            let shape = episode.shape_at(self.side);
            let launcher = gpu.prepare(variant.plan(shape)?)?;
            Workbench::new(gpu, shape)?.launch_once(|out, input| launcher.enqueue(out, input))?;
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let variants = variants(options.episode.as_deref())?;
    let progress = terminal::spinner("simulating".into());
    let simulated = variants
        .iter()
        .map(|&(episode, variant)| Ok((episode, variant, simulate(episode, variant)?)))
        .collect::<Result<Vec<Simulated>>>()?;
    progress.set_message("profiling");
    let (profile, why_recorded) = match measure(options, &variants) {
        Ok(profile) => (profile, None),
        Err(why) if options.record.is_none() => (Profile::h100()?, Some(format!("{why:#}"))),
        Err(why) => return Err(why.context("recording a profile needs a GPU and Nsight Compute")),
    };
    drop(progress);

    let origin = format!(
        "{} on the {}",
        if why_recorded.is_some() { "recorded" } else { "measured" },
        profile.card.name
    );
    let mut sheets = Vec::new();
    for group in simulated.chunk_by(|a, b| a.0.name() == b.0.name()) {
        sheets.extend([
            compare_counters(group, &profile, &origin)?,
            show_time(group, &profile, &origin)?,
        ]);
    }
    if options.json {
        return terminal::print_json(
            &serde_json::json!({ "format_version": 1, "recorded": why_recorded.is_some(), "reason": why_recorded, "card": profile.card, "tables": sheets }),
        );
    }
    if let Some(why) = why_recorded {
        terminal::print(format_args!(
            "No live profile: {why}.\nShowing the one recorded on {} with Nsight Compute {}.\n",
            profile.date, profile.profiler
        ))?;
    }
    terminal::print(sheets.iter().map(Sheet::to_string).collect::<Vec<_>>().join("\n\n"))
}

fn simulate(episode: &Episode, variant: &Variant) -> Result<Counters> {
    let checked = variant.check(episode.shape_at(COUNTED_SIDE))?;
    ensure!(
        checked.findings.is_empty(),
        "`{}` is faulty, so it is not profiled\n{}",
        variant.name(),
        checked.describe_findings()
    );
    Ok(checked.counters)
}

fn measure(options: &Options, variants: &[Profiled]) -> Result<Profile> {
    let (ncu, gpu) = (Ncu::find()?, Gpu::get()?);
    let variants = runnable(variants, gpu)?;
    let destination =
        options.record.as_ref().map(|path| Destination::open(path, gpu.card())).transpose()?;
    let timed_side = Sizes::of(variants.iter().map(|pair| pair.1), Device::Gpu(gpu))?
        .default_side(Device::Gpu(gpu));
    let mut profile = Profile::new(gpu.card().clone(), ncu.version.clone());
    for (side, metrics) in
        [(COUNTED_SIDE, &COUNTERS[..]), (timed_side, &TIME_METRICS.map(|metric| metric.1))]
    {
        let mut worker = crate::check::worker(WORKER)?;
        worker.arg(side.to_string()).args(&options.episode);
        let launches = ncu.measure(metrics, &worker)?;
        ensure!(
            launches.len() == variants.len(),
            "Nsight Compute saw {} of {} launches",
            launches.len(),
            variants.len()
        );
        for (&(episode, variant), metrics) in variants.iter().zip(launches) {
            profile.add(variant, episode.shape_at(side), metrics)?;
        }
    }
    if let Some(destination) = destination {
        terminal::note(format_args!("recorded in {}", destination.save(&profile)?.display()));
    }
    Ok(profile)
}

type Simulated = (&'static Episode, &'static Variant, Counters);

fn compare_counters(group: &[Simulated], profile: &Profile, origin: &str) -> Result<Sheet> {
    let episode = group[0].0;
    let title =
        format!("{}: counters at {}, {origin}", episode.name(), episode.shape_at(COUNTED_SIDE));
    let mut sheet = Sheet::new(title, &["kernel", "counter", "Nsight Compute", "simulator"]);
    let (mut compared, mut equal) = (0, 0);
    for (_, variant, counters) in group {
        for ((name, simulated), metric) in counters.named().into_iter().zip(COUNTERS) {
            let hardware =
                profile.launch_with(variant, metric)?.map(|launch| launch.metrics[metric] as u64);
            compared += usize::from(hardware.is_some());
            equal += usize::from(hardware == Some(simulated));
            sheet.row([variant.name().into(), name.into(), hardware.into(), simulated.into()]);
        }
    }
    Ok(sheet.conclude(format!("{equal} of {compared} counters are equal.")))
}

fn show_time(group: &[Simulated], profile: &Profile, origin: &str) -> Result<Sheet> {
    let columns: Vec<_> = std::iter::once("metric")
        .chain(group.iter().map(|(_, variant, _)| variant.name()))
        .collect();
    let mut sheet = Sheet::new("", &columns);
    let mut shape: Option<Shape> = None;
    for (label, metric, scale) in TIME_METRICS {
        let mut cells = vec![label.into()];
        for (_, variant, _) in group {
            let launch = profile.launch_with(variant, metric)?;
            shape = shape.or(launch.map(|launch| launch.shape));
            cells.push(launch.map(|launch| launch.metrics[metric] / scale).into());
        }
        sheet.row(cells);
    }
    let at = shape.map(|shape| format!(" at {shape}")).unwrap_or_default();
    sheet.title = format!("{}: where the time goes{at}, {origin}", group[0].0.name());
    Ok(sheet.conclude("The simulator has no clock and no caches, so it has none of these."))
}
