//! What asynchronous copies are for: one block alone on its SM can still keep the memory busy.

use anyhow::{Context, Result};
use common::check::Verdict;
use common::gpu::{Gpu, Workbench};
use common::{Kernel, Shape, Sheet, Variant, kernel};
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;

static KERNEL: Kernel = kernel!("stages");

const TILE: Shape = Shape::square(64);
/// Each function of the kernel, and the tiles that it keeps in flight.
const STAGES: [(&str, usize); 3] = [("one", 1), ("two", 2), ("four", 4)];
/// More tiles in a row than the ring has places.
const SIMULATED: Shape = Shape::square(384);

pub fn run(gpu: &Gpu, shape: Shape) -> Result<Sheet> {
    let title = format!("One block for each SM, on the {} at {shape}", gpu.card().name);
    let mut sheet = Sheet::new(title, &["stages", "KiB in flight/SM", "GB/s", "% of ceiling"]);
    if let Some(why) = gpu.too_old_for(&Variant::new("", &KERNEL, STAGES[0].0).program()?) {
        return Ok(sheet.conclude(format!("This is left out: {why}.")));
    }
    // A block that asks for all the shared memory has its SM to itself.
    let context = gpu.stream().context();
    let all_shared = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let mut workbench = Workbench::new(gpu, shape)?;
    let ceiling = workbench.ceiling()?;
    for (entry, stages) in STAGES {
        ensure_sound(entry, stages)?;
        let variant = over_whole_rows(entry, shape).shared_bytes(all_shared as usize);
        let timing = workbench.measure(&variant)?;
        let timing = timing.with_context(|| format!("`{entry}` of {} is wrong", KERNEL.name()))?;
        sheet.row([
            stages.into(),
            (stages * TILE.bytes() / 1024).into(),
            (timing.gbs.round() as u64).into(),
            ceiling.percent(&timing).into(),
        ]);
    }
    Ok(sheet.conclude("The threads and their registers are the same in every row."))
}

/// One block for each row of tiles.
fn over_whole_rows(entry: &'static str, shape: Shape) -> Variant {
    Variant::new(entry, &KERNEL, entry).block(16, 16).tile(TILE.rows, shape.cols)
}

/// An edited kernel that loops for ever would hang the card, so the simulator sees it first.
fn ensure_sound(entry: &'static str, stages: usize) -> Result<()> {
    let variant = over_whole_rows(entry, SIMULATED).shared_bytes(stages * TILE.bytes());
    let checked = variant.check(SIMULATED)?;
    anyhow::ensure!(checked.verdict == Verdict::Ok, "{}", checked.describe_findings());
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_ring_is_sound_in_the_memory_that_it_needs_and_in_no_less() {
        for (entry, stages) in super::STAGES {
            super::ensure_sound(entry, stages).unwrap();
            assert!(super::ensure_sound(entry, stages - 1).is_err());
        }
    }
}
