//! Every variant at every size, beside memcpy and its peers. `--record` keeps the results.

mod part_two;
mod python;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use benches::cublas::{self, Cublas};
use checker::validate::Operation;
use common::gpu::{Ceiling, Gpu, Timing};
use common::record::store::Destination;
use common::record::{HEADLINE_SIDE, OLDER_CODE, Record, SIDES, Speed};
use common::{Device, Episode, Shape, Sizes, Variant};
use cudarc::driver::CudaViewMut;
use series::SERIES;
use terminal::Table;

const OWN_RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/results");

/// Validates and times every transpose from 1024 to 16384. With no GPU, shows the recorded results.
#[derive(clap::Parser)]
struct Arguments {
    /// Time part two instead. Its peers need python3 with PyTorch, and nvcc
    #[arg(long)]
    part_two: bool,
    /// Save the results as JSON, in a file or, named after the card, in a folder
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = OWN_RESULTS)]
    record: Option<PathBuf>,
}

fn main() -> ExitCode {
    terminal::exit(side_by_side(clap::Parser::parse()).map(|()| true))
}

fn side_by_side(Arguments { part_two, record: mut path }: Arguments) -> Result<()> {
    let gpu = match Gpu::get() {
        Err(why) if path.is_none() => {
            terminal::print(format_args!(
                "Timing needs a GPU, and {why}. These results are recorded."
            ))?;
            let [transposes, arithmetic] = Record::built_in()?;
            return terminal::print(describe(
                if part_two { arithmetic } else { transposes },
                part_two,
            )?);
        }
        gpu => gpu.context("recording needs a GPU")?,
    };
    // Each part has a folder, so that one card can have a recording of both.
    if let Some(folder) = path.as_mut().filter(|path| part_two && path.is_dir()) {
        folder.push(series::PART_TWO);
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let destination = path.map(|path| Destination::open(&path, gpu.card())).transpose()?;
    let mut record = if part_two { part_two::measure(gpu)? } else { measure(gpu)? };
    terminal::print(describe(&record, part_two)?)?;
    if let Some(destination) = destination {
        add_experiments(&mut record, gpu, &series::choose(part_two.then_some(series::PART_TWO))?)?;
        terminal::print(format_args!("\nRecorded in {}", destination.save(&record)?.display()))?;
    }
    Ok(())
}

fn measure(gpu: &'static Gpu) -> Result<Record> {
    let mut record = Record::new(gpu.card().clone());
    let cublas = Cublas::load(gpu)
        .inspect_err(|why| record.notes.push(format!("{} is left out: {why:#}", cublas::NAME)))
        .ok();

    // The variants that share a matrix. Squares come first, and then each kind by its size.
    let mut matrices = BTreeMap::<_, Vec<&Variant>>::new();
    for episode in SERIES {
        for variant in runnable(episode, gpu, &mut record)? {
            for shape in SIDES.map(|side| episode.shape_at(side)) {
                matrices.entry((shape.rows != shape.cols, shape)).or_default().push(variant);
            }
        }
    }

    let progress = terminal::progress(matrices.len());
    for ((_, shape), variants) in matrices {
        progress.set_message(shape.to_string());
        if Sizes::of(variants.iter().copied(), Device::Gpu(gpu))?.check(shape).is_err() {
            record.notes.push(format!("{shape} is left out: it does not fit in the free memory"));
            continue;
        }
        gpu.read_ceilings(variants.iter().copied(), shape, &mut record.ceilings)?;
        for variant in &variants {
            record.add_variant(variant, shape, variant.time_on(gpu, shape)?)?;
        }
        if let Some(cublas) = &cublas {
            add_geam(&mut record, gpu, cublas, &variants, shape)?;
        }
        gpu.read_ceilings(variants, shape, &mut record.ceilings)?;
        progress.inc(1);
    }
    Ok(record)
}

/// The variants that the card is not too old for. It refuses one that could hang the card.
fn runnable(episode: &Episode, gpu: &Gpu, record: &mut Record) -> Result<Vec<&'static Variant>> {
    let mut runnable = Vec::new();
    for &variant in episode.variants() {
        variant.ensure_safe_to_launch(episode.shape_at(HEADLINE_SIDE))?;
        match gpu.too_old_for(&variant.program()?) {
            Some(why) => record.notes.push(format!("{} is left out: {why}", variant.name())),
            None => runnable.push(variant),
        }
    }
    Ok(runnable)
}

/// Times cuBLAS on the same job, if one of the variants transposes floats.
fn add_geam(
    record: &mut Record,
    gpu: &Gpu,
    cublas: &Cublas,
    variants: &[&Variant],
    shape: Shape,
) -> Result<()> {
    let transposes_floats = |variant: &&&Variant| {
        variant.workload().moves() == Some(Operation::Transpose)
            && variant.launch().element_bytes.is_none()
    };
    let Some(variant) = variants.iter().find(transposes_floats) else { return Ok(()) };
    let floats = shape.cells() as usize;
    let geam = |buffers: &mut [CudaViewMut<u8>]| {
        let [out, input] = buffers else { bail!("a transpose has two buffers") };
        // SAFETY: any four bytes are a `u32`, and both buffers start on a multiple of four.
        let matrices = unsafe { out.transmute_mut::<u32>(floats).zip(input.transmute_mut(floats)) };
        let (mut out, input) = matrices.context("a buffer is shorter than the matrix")?;
        cublas.transpose(&mut out, &input.as_view(), shape)
    };
    let (plan, workload) = (variant.plan(shape)?, variant.workload());
    let timing = gpu.validate_peer(&plan, workload, geam)?.context("geam is wrong")?.time()?;
    record.add_peer(cublas::NAME, &plan, workload, timing);
    Ok(())
}

fn add_experiments(record: &mut Record, gpu: &'static Gpu, episodes: &[&Episode]) -> Result<()> {
    let was_timed = |shape: Shape| record.results.iter().any(|speed| speed.shape == shape);
    let was_measured = |side: u64| episodes.iter().any(|it| was_timed(it.shape_at(side)));
    let side = SIDES.into_iter().rfind(|&side| side <= HEADLINE_SIDE && was_measured(side));
    let side = side.context("no size fits in the card's free memory")?;
    for episode in episodes {
        for experiment in episode.experiments() {
            if let Some(sheet) = experiment.run(Device::Gpu(gpu), episode.shape_at(side))? {
                record.add_experiment(episode, experiment, sheet)?;
            }
        }
    }
    Ok(())
}

fn describe(record: &Record, is_of_part_two: bool) -> Result<String> {
    let mut parts = vec![format!(
        "{}, driver {}, {}.{}",
        record.card.name,
        record.card.driver,
        record.date,
        if is_of_part_two { "" } else { " Percent of the ceiling; * fits in L2." }
    )];
    let tables = if is_of_part_two { vec![part_two::table(record)?] } else { tables(record)? };
    parts.extend(tables.iter().map(Table::to_string));
    parts.extend(record.notes.iter().map(|note| format!("note: {note}")));
    Ok(parts.join("\n\n"))
}

fn tables(record: &Record) -> Result<Vec<Table>> {
    // Results that share their yardsticks share a table: squares, odd shapes, narrow elements.
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for speed in &record.results {
        let Shape { rows, cols } = speed.shape;
        let kind = (speed.element_bytes, rows != cols);
        tables.entry(kind).or_default().push(speed);
    }
    tables.values().map(|speeds| table(record, speeds)).collect()
}

/// A row for each variant, and a column for each size of the first.
fn table(record: &Record, speeds: &[&Speed]) -> Result<Table> {
    let first = speeds[0];
    let row = |name: &str, cell: &dyn Fn(&Speed) -> Option<String>| {
        let columns = speeds.iter().filter(|speed| speed.variant == first.variant);
        let cells = columns.map(|column| cell(column).unwrap_or("-".into()));
        std::iter::once(name.to_string()).chain(cells).collect::<Vec<_>>()
    };
    let ceiling = |column: &Speed| record.ceiling(column.yardstick()?.copied()?);

    let mut table = Table::new("<");
    let elements = first.element_bytes.map(|bytes| format!("{bytes}-byte elements"));
    table.header(row(&elements.unwrap_or_default(), &|column| {
        let fits_in_l2 = ceiling(column).is_some_and(|ceiling| ceiling.fits_in_l2);
        Some(column.shape.as_option() + if fits_in_l2 { "*" } else { "" })
    }));
    table.row(row("ceiling, GB/s", &|column| {
        Some(format!("{:.0}", record.yardstick_of(column)?.rate()))
    }));
    if ceiling(first).is_some() {
        let percent = |column: &Speed, copy: fn(&Ceiling) -> Timing| {
            ceiling(column).map(|it| format!("{:.1}", copy(it).percent_of(&it.faster())))
        };
        table.row(row("memcpy", &|column| percent(column, |it| it.memcpy)));
        table.row(row("copy, 16 bytes a thread", &|column| percent(column, |it| it.copy16)));
    }
    for speed in speeds.iter().filter(|speed| speed.shape == first.shape) {
        table.row(row(&label(record, speed)?, &|column| {
            let own =
                speeds.iter().find(|it| it.variant == speed.variant && it.shape == column.shape);
            Some(format!("{:.1}", record.percent(own?)?))
        }));
    }
    Ok(table)
}

/// A speed's name, with a mark if its kernel has been edited since.
fn label(record: &Record, speed: &Speed) -> Result<String> {
    let mut variants = series::all().flat_map(|episode| episode.variants());
    let variant = variants.find(|variant| variant.name() == speed.variant);
    let found = variant.map(|variant| record.speed(variant, speed.shape)).transpose()?;
    Ok(match found.flatten() {
        Some(found) if found.is_of_older_code => format!("{} ({OLDER_CODE})", speed.variant),
        _ => speed.variant.clone(),
    })
}
