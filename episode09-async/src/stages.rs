//! What asynchronous copies are for: one block alone on its SM can still keep the memory busy.

use anyhow::Result;
use common::gpu::Gpu;
use common::{Experiment, Kernel, Shape, Sheet, Variant, kernel};
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;

static KERNEL: Kernel = kernel!("stages");

static ONE: Variant = Variant::new("one stage", &KERNEL, "one").block(16, 16);
static TWO: Variant = Variant::new("two stages", &KERNEL, "two").block(16, 16);
static FOUR: Variant = Variant::new("four stages", &KERNEL, "four").block(16, 16);

const VARIANTS: &[&Variant] = &[&ONE, &TWO, &FOUR];
pub const EXPERIMENT: Experiment =
    Experiment::on_gpu("stages", "keeps several tiles in flight in one block", run).of(VARIANTS);

const TILE: Shape = Shape::square(64);
/// Each variant, and the tiles that it keeps in flight.
const STAGES: [(&Variant, u64); 3] = [(&ONE, 1), (&TWO, 2), (&FOUR, 4)];
/// More tiles in a row than the ring has places.
const SIMULATED: Shape = Shape::square(384);

fn run(gpu: &Gpu, shape: Shape) -> Result<Sheet> {
    let title = format!("One block for each SM, on the {} at {shape}", gpu.card().name);
    let mut sheet = Sheet::new(title, &["stages", "KiB in flight/SM", "GB/s", "% of ceiling"]);
    if let Some(why) = gpu.too_old_for(&ONE.program()?) {
        return Ok(sheet.conclude(format!("This is left out: {why}.")));
    }
    // A block that asks for all the shared memory has its SM to itself.
    let context = gpu.stream().context();
    let all_shared = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let ceiling = gpu.ceiling(shape)?.faster();
    for (variant, stages) in STAGES {
        ensure_sound(variant, stages)?;
        let alone = over_whole_rows(variant, shape).shared_bytes(all_shared as usize);
        let timing = alone.time_on(gpu, shape)?;
        sheet.row([
            stages.into(),
            (stages * TILE.bytes() / 1024).into(),
            (timing.gbs.round() as u64).into(),
            timing.percent_of(&ceiling).into(),
        ]);
    }
    Ok(sheet.conclude("The threads and their registers are the same in every row."))
}

/// One block for each row of tiles.
fn over_whole_rows(variant: &Variant, shape: Shape) -> Variant {
    variant.clone().tile(TILE.rows as usize, shape.cols as usize)
}

fn ensure_sound(variant: &Variant, stages: u64) -> Result<()> {
    let shared_bytes = (stages * TILE.bytes()) as usize;
    over_whole_rows(variant, SIMULATED).shared_bytes(shared_bytes).ensure_safe_to_launch(SIMULATED)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_ring_is_sound_in_the_memory_that_it_needs_and_in_no_less() {
        for (variant, stages) in super::STAGES {
            super::ensure_sound(variant, stages).unwrap();
            assert!(super::ensure_sound(variant, stages - 1).is_err());
        }
    }
}
