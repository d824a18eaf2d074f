//! Every variant at every size, beside memcpy and cuBLAS. `--record` keeps the results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use benches::cublas::{self, Cublas};
use common::check::Verdict;
use common::gpu::{Ceiling, Gpu, Timing, Workbench};
use common::record::{HEADLINE_SIDE, Record, Speed};
use common::validate::Operation;
use common::{Device, Episode, Shape, Sizes, Table, terminal};
use series::SERIES;
use series::store::{self, Destination};

const SIDES: [usize; 5] = [1024, 2048, 4096, 8192, 16384];

/// Validates and times every variant from 1024 to 16384. With no GPU, shows the recorded H100.
#[derive(clap::Parser)]
struct Arguments {
    /// Save the results as JSON, in a file or, named after the card, in a folder
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = concat!(env!("CARGO_MANIFEST_DIR"), "/results"))]
    record: Option<PathBuf>,
}

fn main() -> ExitCode {
    let arguments: Arguments = clap::Parser::parse();
    terminal::exit(side_by_side(arguments.record).map(|()| true))
}

fn side_by_side(path: Option<PathBuf>) -> Result<()> {
    let gpu = match Gpu::get() {
        Err(why) if path.is_none() => {
            terminal::print(format_args!(
                "Timing needs a GPU, and {why}. These results are recorded."
            ))?;
            return terminal::print(describe(Record::h100()?));
        }
        gpu => gpu.context("recording needs a GPU")?,
    };
    let destination = path.map(|path| Destination::open(&path, gpu.card())).transpose()?;
    let mut record = measure(gpu)?;
    terminal::print(describe(&record))?;
    if let Some(destination) = destination {
        add_experiments(&mut record, gpu)?;
        terminal::print(format_args!("\nRecorded in {}", destination.save(&record)?.display()))?;
    }
    Ok(())
}

fn measure(gpu: &'static Gpu) -> Result<Record> {
    let mut record = Record::new(gpu.card().clone(), store::today());
    let cublas = Cublas::load(gpu)
        .inspect_err(|why| record.notes.push(format!("{} is left out: {why:#}", cublas::NAME)))
        .ok();
    SERIES.iter().try_for_each(|episode| ensure_safe_to_launch(episode))?;
    let mut too_new = Vec::new();
    for variant in SERIES.iter().flat_map(|episode| episode.variants()) {
        if let Some(why) = gpu.too_old_for(&variant.program()?) {
            record.notes.push(format!("{} is left out: {why}", variant.name()));
            too_new.push(variant.name());
        }
    }

    let mut shapes: Vec<_> = SIDES
        .iter()
        .flat_map(|&side| SERIES.iter().map(move |episode| (side, episode.shape_at(side))))
        .collect();
    shapes.sort_by_key(|&(side, shape)| (shape.rows != shape.cols, side));
    shapes.dedup();
    let progress = terminal::progress(shapes.len());
    for (side, shape) in shapes {
        progress.set_message(shape.to_string());
        let episodes = SERIES.iter().filter(|episode| episode.shape_at(side) == shape);
        let variants = episodes.flat_map(|episode| episode.variants()).copied();
        let variants: Vec<_> = variants.filter(|it| !too_new.contains(&it.name())).collect();
        if Sizes::of(variants.iter().copied(), Device::Gpu(gpu))?.check(shape).is_err() {
            record
                .notes
                .push(format!("{shape} is left out: it does not fit in the card's free memory"));
            continue;
        }
        let mut workbench = Workbench::new(gpu, shape)?;
        let before = workbench.ceilings(variants.iter().copied())?;
        for variant in &variants {
            let timing = workbench.measure(variant)?;
            let timing =
                timing.with_context(|| format!("`{}` is wrong at {shape}", variant.name()))?;
            record.add_variant(variant, shape, timing)?;
        }
        if let Some(cublas) = &cublas {
            let validated = workbench
                .validate(Operation::Transpose, |out, input| cublas.transpose(out, input, shape))?;
            record.add(cublas::NAME, None, shape, validated.context("geam is wrong")?.time()?);
        }
        let after = workbench.ceilings(variants)?;
        record.ceilings.extend(before.into_iter().zip(after).map(|(one, other)| one.best(other)));
        progress.inc(1);
    }
    Ok(record)
}

/// An edited kernel that loops for ever would hang the card, so the simulator sees it first.
fn ensure_safe_to_launch(episode: &Episode) -> Result<()> {
    for variant in episode.variants() {
        let checked = variant.check(episode.shape_at(256))?;
        ensure!(
            matches!(checked.verdict, Verdict::Ok | Verdict::Unsupported),
            "`{}` is faulty\n{}",
            variant.name(),
            checked.describe_findings()
        );
    }
    Ok(())
}

fn add_experiments(record: &mut Record, gpu: &'static Gpu) -> Result<()> {
    let side = SIDES
        .into_iter()
        .rfind(|&side| side <= HEADLINE_SIDE && record.ceiling(Shape::square(side)).is_some());
    let side = side.context("no size fits in the card's free memory")?;
    for episode in SERIES {
        for experiment in episode.experiments() {
            if let Some(sheet) = experiment.run(Device::Gpu(gpu), episode.shape_at(side))? {
                record.add_experiment(episode, experiment.name(), sheet)?;
            }
        }
    }
    Ok(())
}

fn describe(record: &Record) -> String {
    let mut text = format!(
        "{}, driver {}, {}. Percent of the ceiling; * fits in L2.",
        record.card.name, record.card.driver, record.date
    );
    for speeds in tables(record) {
        let first_row = speeds.iter().filter(|speed| speed.variant == speeds[0].variant);
        let columns: Vec<_> =
            first_row.filter_map(|speed| Some((speed.shape, record.ceiling_of(speed)?))).collect();
        let row = |name: &str, cell: &dyn Fn(Shape, &Ceiling) -> String| {
            let cells = columns.iter().map(|&(shape, ceiling)| cell(shape, ceiling));
            std::iter::once(name.to_string()).chain(cells).collect::<Vec<_>>()
        };
        let percent = |ceiling: &Ceiling, timing: Option<Timing>| {
            timing.map_or("-".into(), |timing| format!("{:.1}", ceiling.percent(&timing)))
        };
        let mut table = Table::new("<");
        let elements = speeds[0].element_bytes.map(|bytes| format!("{bytes}-byte elements"));
        table.header(row(&elements.unwrap_or_default(), &|shape, ceiling| {
            shape.as_option() + if ceiling.fits_in_l2 { "*" } else { "" }
        }));
        table.row(row("ceiling, GB/s", &|_, ceiling| format!("{:.0}", ceiling.gbs())));
        table.row(row("memcpy", &|_, ceiling| percent(ceiling, Some(ceiling.memcpy))));
        table.row(row("copy, 16 bytes a thread", &|_, it| percent(it, Some(it.copy16))));
        for first in speeds.iter().filter(|speed| speed.shape == speeds[0].shape) {
            table.row(row(&first.variant, &|shape, ceiling| {
                let found =
                    speeds.iter().find(|it| it.variant == first.variant && it.shape == shape);
                percent(ceiling, found.map(|speed| speed.timing))
            }));
        }
        text += &format!("\n\n{table}");
    }
    record.notes.iter().fold(text, |text, note| format!("{text}\n\nnote: {note}"))
}

/// The results that share their ceilings: squares of floats, odd shapes, and then narrow elements.
fn tables(record: &Record) -> impl Iterator<Item = Vec<&Speed>> {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for speed in &record.results {
        let kind = (speed.element_bytes, speed.shape.rows != speed.shape.cols);
        tables.entry(kind).or_default().push(speed);
    }
    tables.into_values()
}
