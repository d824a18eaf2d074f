//! Runs episodes: what `episodes run` and each episode's own binary do.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, CommandFactory, FromArgMatches, Parser};

use crate::episode::Procedure;
use crate::gpu::{METHOD, Workbench};
use crate::record::Record;
use crate::report::{Report, Row};
use crate::schedule::{self, Part};
use crate::trial::Trial;
use crate::{Device, DeviceChoice, Episode, Experiment, Shape, Sheet, Variant, terminal};

/// The options of a run.
#[derive(Debug, Default, Args)]
#[non_exhaustive]
pub struct RunOptions {
    /// The matrix: N, or ROWSxCOLS for a ragged episode [default: 8192 on a GPU, 1024 without]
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
        let mut workbench = device.gpu().map(|gpu| Workbench::new(gpu, shape)).transpose()?;
        // The ceiling is read before and after, and the best reading counts.
        let mut read_ceiling = |workbench: &mut Option<Workbench>| {
            let Some(workbench) = workbench else { return Ok(()) };
            for reading in workbench.ceilings(same_shape.iter().flat_map(Part::variants))? {
                match report.ceilings.iter_mut().find(|ceiling| ceiling.shape == reading.shape) {
                    Some(ceiling) => *ceiling = ceiling.best(reading),
                    None => report.ceilings.push(reading),
                }
            }
            anyhow::Ok(())
        };
        read_ceiling(&mut workbench)?;
        for part in same_shape {
            let mut row = |variant: &'static Variant, baseline: bool| {
                progress.set_message(variant.name());
                let trial = Trial {
                    episode: part.episode,
                    variant,
                    shape,
                    baseline,
                    explain: explain && !baseline,
                };
                trial.run(workbench.as_mut()).inspect(|_| progress.inc(1))
            };
            for group in &part.beside {
                let rows =
                    group.iter().map(|variant| row(variant, true)).collect::<Result<Vec<_>>>()?;
                // A failure outranks any speed, so that it is not hidden.
                let merit =
                    |row: &Row| if row.exact { row.gbs().unwrap_or(0.0) } else { f64::INFINITY };
                report
                    .results
                    .extend(rows.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))));
            }
            for variant in &part.own {
                report.results.push(row(variant, false)?);
            }
        }
        read_ceiling(&mut workbench)?;
    }
    for row in &mut report.results {
        let ceiling = report.ceilings.iter().find(|ceiling| ceiling.shape == row.ceiling_shape());
        row.percent_of_ceiling =
            ceiling.zip(row.timing).map(|(ceiling, timing)| ceiling.percent(&timing));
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
    let recorded = Record::h100()?.experiment(episode, experiment.name)?.cloned();
    if recorded.is_none() {
        terminal::note(format_args!(
            "the {} experiment needs a GPU, and no recorded result fits the edited kernels",
            experiment.name
        ));
    }
    Ok(recorded.map(|sheet| Sheet {
        title: format!("Recorded, since this needs a GPU. {}", sheet.title),
        ..sheet
    }))
}

fn hints(episodes: &[&'static Episode], options: &RunOptions) -> Vec<String> {
    let [episode] = episodes else {
        return vec!["One episode, line by line: episodes run 3 --explain (in the checkout, `cargo run --release --` stands for `episodes`).".into()];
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
