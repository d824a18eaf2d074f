//! What happens without the barrier: a failure, and an expected one.

use anyhow::{Result, ensure};
use common::check::Verdict;
use common::gpu::Workbench;
use common::record::Record;
use common::validate::Mismatch;
use common::{Device, Kernel, Shape, Sheet, Variant, kernel};

static KERNEL: Kernel = kernel!("no_barrier");

/// The padded tile with a race in it.
pub static NO_BARRIER: Variant = Variant::new("tile, no barrier", &KERNEL, "transpose");

/// A race shows on any size, and the simulator need not take long to find it.
const SIMULATED: Shape = Shape::square(256);

pub fn run(device: Device, shape: Shape) -> Result<Sheet> {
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
    let mut add = |device: &str, shape: Shape, result: &str, mismatch: Option<&Mismatch>| {
        let wrong = mismatch.map_or(0, |mismatch| mismatch.wrong);
        sheet.row([
            device.into(),
            shape.to_string().into(),
            result.into(),
            wrong.into(),
            (100.0 * wrong as f64 / shape.cells() as f64).into(),
        ]);
    };
    add("simulator", SIMULATED, "race", checked.mismatch.as_ref());
    if let Some(gpu) = device.gpu() {
        let mut workbench = Workbench::new(gpu, shape)?;
        let mismatch = workbench.validate_kernel(&NO_BARRIER)?.err();
        add(
            &gpu.card().name,
            shape,
            if mismatch.is_some() { "wrong" } else { "right, by luck" },
            mismatch.as_ref(),
        );
    } else {
        let recorded = Record::h100()?.experiment(&crate::EPISODE, "no-barrier")?;
        if let Some([card, rest @ ..]) =
            recorded.and_then(|sheet| sheet.cells.last()).map(Vec::as_slice)
        {
            let device = format!("{}, recorded", card.as_str().unwrap_or_default());
            sheet.row([device.into()].into_iter().chain(rest.iter().cloned()));
        }
    }
    Ok(sheet.conclude(format!("How many cells go wrong depends on the order in which warps happen to run. The race does not:\n\n{}", checked.describe_findings())))
}
