//! What happens without the barrier: a failure, and an expected one.

use anyhow::{Result, ensure};
use common::record::{OLDER_CODE, Record};
use common::{Device, Experiment, Kernel, Shape, Sheet, Variant, kernel};
use diagnostic::Verdict;

static KERNEL: Kernel = kernel!("no_barrier");

/// The padded tile with a race in it.
pub static NO_BARRIER: Variant = Variant::new("tile, no barrier", &KERNEL, "transpose");

const VARIANTS: &[&Variant] = &[&NO_BARRIER];
pub const EXPERIMENT: Experiment =
    Experiment::on_request("no-barrier", "runs the tile without its barrier", run).of(VARIANTS);

/// A race shows on any size, and the simulator need not take long to find it.
const SIMULATED: Shape = Shape::square(256);

fn run(device: Device, shape: Shape) -> Result<Sheet> {
    let checked = NO_BARRIER.check(SIMULATED)?;
    ensure!(
        checked.verdict == Verdict::Race,
        "{} is meant to race, but its verdict is `{}`; restore it",
        KERNEL.name(),
        checked.verdict
    );

    let mut sheet = Sheet::new(
        "The padded tile without its barrier (an expected failure)",
        &["device", "matrix", "result", "wrong cells", "% wrong"],
    );
    let mut add = |device: &str, shape: Shape, result: &str, wrong: u64| {
        let percent = 100.0 * wrong as f64 / shape.cells() as f64;
        let matrix = shape.to_string();
        sheet.row([device.into(), matrix.into(), result.into(), wrong.into(), percent.into()]);
    };
    add("simulator", SIMULATED, "race", checked.mismatch.as_ref().map_or(0, |found| found.wrong));
    match device.gpu() {
        Some(gpu) => match NO_BARRIER.validate_on(gpu, shape)? {
            Ok(_) => add(&gpu.card().name, shape, "right, by luck", 0),
            Err(mismatch) => add(&gpu.card().name, shape, "wrong", mismatch.wrong),
        },
        None => add_recorded_row(&mut sheet)?,
    }
    Ok(sheet.conclude(format!(
        "How many cells go wrong depends on the order in which warps happen to run. \
         The race does not:\n\n{}",
        checked.describe_findings()
    )))
}

/// A reader with no GPU still sees what a card made of it.
fn add_recorded_row(sheet: &mut Sheet) -> Result<()> {
    let record = Record::h100()?;
    let Some(recorded) = record.experiment(&crate::EPISODE, "no-barrier")? else { return Ok(()) };
    let mark = if recorded.is_of_older_code { format!(" for {OLDER_CODE}") } else { String::new() };
    let device = format!("{}, recorded{mark}", record.card.name);
    let on_the_card = recorded.value.cells.last().into_iter().flatten();
    sheet.row([device.into()].into_iter().chain(on_the_card.skip(1).cloned()));
    Ok(())
}
