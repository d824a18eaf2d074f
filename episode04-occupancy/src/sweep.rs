//! Turns the dial: asks for ever more shared memory, so that ever fewer blocks fit on an SM.

use anyhow::Result;
use common::gpu::Gpu;
use common::{Experiment, Shape, Sheet, Variant};
use cudarc::driver::sys::CUdevice_attribute::{self, *};
use episode01_copy::COPY;

use crate::{COPY_FOUR, DYNAMIC};

const VARIANTS: &[&Variant] = &[&COPY];
pub const EXPERIMENT: Experiment =
    Experiment::on_gpu("occupancy", "sweeps the blocks in flight", run).of(VARIANTS);

/// The dial moves in steps of this many bytes.
const NOTCH: usize = 256;

/// One position of the dial.
struct Setting {
    shared_bytes: usize,
    blocks: usize,
    limit: &'static str,
}

/// The speed of one kernel at one setting.
struct Reading {
    kernel: &'static str,
    kib_in_flight: u64,
    gbs: u64,
}

fn run(gpu: &Gpu, shape: Shape) -> Result<Sheet> {
    let title = format!("Bandwidth against resident blocks, on the {} at {shape}", gpu.card().name);
    let columns = [
        "kernel",
        "shared bytes",
        "blocks/SM",
        "% occupancy",
        "limited by",
        "KiB in flight/SM",
        "GB/s",
    ];
    let mut sheet = Sheet::new(title, &columns);
    let most_threads = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    let mut readings = Vec::new();
    let variants = [&COPY, &COPY_FOUR, &DYNAMIC];
    let progress = terminal::progress(variants.len());
    for variant in variants {
        progress.set_message(format!("sweeping {}", variant.name()));
        for Setting { shared_bytes, blocks, limit } in settings(gpu, variant, shape)? {
            let timing = variant.clone().shared_bytes(shared_bytes).time_on(gpu, shape)?;
            // Each of these kernels issues the loads of its whole tile before it waits for any.
            let kib_in_flight = blocks as u64 * variant.launch().tile().bytes() / 1024;
            let occupancy = 100 * blocks * threads(variant) / most_threads;
            let (kernel, gbs) = (variant.name(), timing.gbs.round() as u64);
            sheet.row([
                kernel.into(),
                shared_bytes.into(),
                blocks.into(),
                occupancy.into(),
                limit.into(),
                kib_in_flight.into(),
                gbs.into(),
            ]);
            readings.push(Reading { kernel, kib_in_flight, gbs });
        }
        progress.inc(1);
    }
    Ok(sheet.conclude(compare(&readings).unwrap_or_default()))
}

/// If bytes in flight are what counts, the tile held down to the copy's bytes loses its lead.
fn compare(readings: &[Reading]) -> Option<String> {
    let of = |kernel| readings.iter().filter(move |reading| reading.kernel == kernel);
    let (copy, tile) = (of(COPY.name()).next()?, of(DYNAMIC.name()).next()?);
    let held = of(DYNAMIC.name()).min_by_key(|it| it.kib_in_flight.abs_diff(copy.kib_in_flight))?;
    Some(format!(
        "With {} KiB in flight the copy makes {} GB/s. \
         The tile makes {} with {} KiB, and {} when held to {} KiB.",
        copy.kib_in_flight, copy.gbs, tile.gbs, tile.kib_in_flight, held.gbs, held.kib_in_flight
    ))
}

/// The least shared memory that gives each number of resident blocks, from the most blocks down.
/// A copy uses none of it, but is held back all the same.
fn settings(gpu: &Gpu, variant: &Variant, shape: Shape) -> Result<Vec<Setting>> {
    let least_bytes = variant.launch().shared_bytes.unwrap_or(0);
    let most_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let launcher = gpu.prepare(&variant.clone().shared_bytes(most_bytes).plan(shape)?)?;
    // The driver's own occupancy figure.
    let resident_blocks = |shared_bytes| {
        let (kernel, threads) = (launcher.function(), threads(variant) as u32);
        let blocks =
            kernel.occupancy_max_active_blocks_per_multiprocessor(threads, shared_bytes, None);
        blocks.map(|blocks| blocks as usize)
    };
    let mut settings: Vec<Setting> = Vec::new();
    for shared_bytes in (least_bytes..=most_bytes).step_by(NOTCH) {
        let blocks = resident_blocks(shared_bytes)?;
        if blocks > 0 && settings.last().is_none_or(|last| blocks < last.blocks) {
            let limit = limit(gpu, variant, blocks, resident_blocks(0)?)?;
            settings.push(Setting { shared_bytes, blocks, limit });
        }
    }
    Ok(settings)
}

/// What there is too little of for one more block.
fn limit(
    gpu: &Gpu,
    variant: &Variant,
    blocks: usize,
    without_shared: usize,
) -> Result<&'static str> {
    let most_threads = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    Ok(if blocks < without_shared {
        "shared memory"
    } else if (blocks + 1) * threads(variant) > most_threads {
        "threads"
    } else if blocks == attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)? {
        "block slots"
    } else {
        "registers"
    })
}

fn threads(variant: &Variant) -> usize {
    variant.launch().block().iter().product::<u32>() as usize
}

fn attribute(gpu: &Gpu, attribute: CUdevice_attribute) -> Result<usize> {
    Ok(gpu.stream().context().attribute(attribute)? as usize)
}
