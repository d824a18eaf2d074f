//! Runs episodes: what `episodes run` and each episode's own binary do.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, CommandFactory, FromArgMatches, Parser};

use crate::episode::Procedure;
use crate::gpu::METHOD;
use crate::record::{OLDER_CODE, Record};
use crate::report::{Report, Row};
use crate::schedule::{self, Part};
use crate::trial::Trial;
use crate::{Device, DeviceChoice, Episode, Experiment, Shape, Sheet, Variant};

/// The options of a run.
#[derive(Debug, Default, Args)]
pub struct RunOptions {
    /// The matrix: N, or ROWSxCOLS [default for a transpose: 8192 on a GPU, 1024 without]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub size: Option<Shape>,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    pub device: DeviceChoice,
    /// Print JSON instead of a table
    #[arg(long)]
    pub json: bool,
    /// Show each kernel's source with what every line costs
    #[arg(long)]
    pub explain: bool,
    /// Also run one of an episode's experiments, such as `banks` or `no-barrier`
    #[arg(long = "experiment", value_name = "NAME")]
    pub experiments: Vec<String>,
}

/// An episode's whole `main`.
pub fn main(episode: &'static Episode) -> ExitCode {
    #[derive(Parser)]
    struct Arguments {
        #[command(flatten)]
        options: RunOptions,
    }
    let matches = Arguments::command().name(episode.name()).about(episode.title()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    terminal::exit(run(&[episode], &arguments.options))
}

/// Runs and reports the episodes, and tells whether every variant was exact.
pub fn run(episodes: &[&'static Episode], options: &RunOptions) -> Result<bool> {
    let experiments = choose_experiments(episodes, &options.experiments)?;
    let (device, reason) = options.device.open()?;
    let mut parts = schedule::parts(episodes, options.size, device)?;
    let mut report = Report {
        format_version: 1,
        device: if device.gpu().is_some() { "gpu" } else { "sim" },
        reason,
        card: device.gpu().map(|gpu| gpu.card().clone()),
        method: device.gpu().map(|_| METHOD),
        ceilings: Vec::new(),
        results: Vec::new(),
        experiments: Vec::new(),
        left_out: schedule::leave_out_the_too_new(&mut parts, device),
        hints: hints(episodes, options),
    };
    measure(&parts, device, options.explain, &mut report)?;
    let all_exact = report.results.iter().all(|row| row.exact);
    for (episode, experiment) in experiments.into_iter().filter(|_| all_exact) {
        let shape = parts
            .iter()
            .find(|part| part.episode.name() == episode.name())
            .map_or(parts[0].shape, |part| part.shape);
        report.experiments.extend(conduct(episode, experiment, device, shape)?);
    }
    if options.json {
        terminal::print_json(&report)?
    } else {
        terminal::print(&report)?
    }
    Ok(all_exact)
}

fn measure(parts: &[Part], device: Device, explain: bool, report: &mut Report) -> Result<()> {
    let progress = terminal::progress(parts.iter().flat_map(Part::variants).count());
    for same_shape in parts.chunk_by(|a, b| a.shape == b.shape) {
        let shape = same_shape[0].shape;
        // The ceiling is read before and after, and the best reading counts.
        let read_ceilings = |ceilings: &mut Vec<_>| match device.gpu() {
            Some(gpu) => {
                gpu.read_ceilings(same_shape.iter().flat_map(Part::variants), shape, ceilings)
            }
            None => Ok(()),
        };
        read_ceilings(&mut report.ceilings)?;
        for part in same_shape {
            let row = |variant: &'static Variant, baseline: bool| {
                progress.set_message(variant.name());
                let trial = Trial {
                    episode: part.episode,
                    variant,
                    shape,
                    baseline,
                    explain: explain && !baseline,
                };
                trial.run(device.gpu()).inspect(|_| progress.inc(1))
            };
            for group in &part.beside {
                let rows =
                    group.iter().map(|variant| row(variant, true)).collect::<Result<Vec<_>>>()?;
                // A failure outranks any speed, so that it is not hidden.
                let merit = |row: &Row| {
                    if row.exact {
                        row.speed().map_or(0.0, |speed| speed.rate)
                    } else {
                        f64::INFINITY
                    }
                };
                report
                    .results
                    .extend(rows.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))));
            }
            for variant in &part.own {
                report.results.push(row(variant, false)?);
            }
        }
        read_ceilings(&mut report.ceilings)?;
    }
    for row in &mut report.results {
        let ceiling = report.ceilings.iter().find(|ceiling| row.is_set_against(ceiling));
        row.percent_of_ceiling =
            ceiling.zip(row.timing).map(|(ceiling, timing)| timing.percent_of(&ceiling.faster()));
    }
    Ok(())
}

fn choose_experiments(
    episodes: &[&'static Episode],
    names: &[String],
) -> Result<Vec<(&'static Episode, &'static Experiment)>> {
    let all: Vec<_> = episodes
        .iter()
        .flat_map(|&episode| {
            episode.experiments().iter().map(move |experiment| (episode, experiment))
        })
        .collect();
    if let Some(unknown) =
        names.iter().find(|&name| all.iter().all(|(_, experiment)| experiment.name != name))
    {
        let known: Vec<_> = all.iter().map(|(_, experiment)| experiment.name).collect();
        if known.is_empty() {
            bail!("this episode has no experiments; leave out --experiment");
        }
        bail!("there is no experiment `{unknown}` here; choose from: {}", known.join(", "));
    }
    let is_wanted = |experiment: &Experiment| {
        names.iter().any(|name| name == experiment.name)
            || episodes.len() == 1 && matches!(experiment.procedure, Procedure::OnGpu(_))
    };
    Ok(all.into_iter().filter(|(_, experiment)| is_wanted(experiment)).collect())
}

fn conduct(
    episode: &Episode,
    experiment: &Experiment,
    device: Device,
    shape: Shape,
) -> Result<Option<Sheet>> {
    if let Some(sheet) = experiment.run(device, shape)? {
        return Ok(Some(sheet));
    }
    let Some(recorded) = Record::of_episode(episode)?.experiment(episode, experiment.name)? else {
        let name = experiment.name;
        terminal::note(format_args!("the {name} experiment needs a GPU, and was never recorded"));
        return Ok(None);
    };
    let mark = if recorded.is_of_older_code { format!(" for {OLDER_CODE}") } else { String::new() };
    let title = format!("Recorded{mark}, since this needs a GPU. {}", recorded.value.title);
    Ok(Some(Sheet { title, ..recorded.value.clone() }))
}

fn hints(episodes: &[&'static Episode], options: &RunOptions) -> Vec<String> {
    let [episode] = episodes else {
        // A numbered episode goes by its number.
        let name = episodes.get(2).map_or("", |episode| episode.name());
        let number = name.strip_prefix("episode0").and_then(|rest| rest.get(..1));
        return vec![format!(
            "One episode, line by line: episodes run {} --explain \
             (in the checkout, `cargo run --release --` stands for `episodes`).",
            number.unwrap_or(name)
        )];
    };
    let unasked = episode.experiments().iter().filter(|experiment| {
        matches!(experiment.procedure, Procedure::OnRequest(_))
            && !options.experiments.iter().any(|name| name == experiment.name)
    });
    let explain = (!options.explain).then(|| "--explain shows what each line costs.".into());
    explain
        .into_iter()
        .chain(
            unasked.map(|experiment| {
                format!("--experiment {} {}.", experiment.name, experiment.about)
            }),
        )
        .collect()
}
