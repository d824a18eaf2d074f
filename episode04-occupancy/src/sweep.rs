//! Turns the dial: asks for ever more shared memory, so that ever fewer blocks fit on an SM.

use anyhow::{Context, Result};
use common::gpu::{Gpu, Launcher, Workbench};
use common::{Shape, Sheet, Variant, terminal};
use cudarc::driver::sys::CUdevice_attribute::*;
use episode01_copy::COPY;

use crate::{COPY_FOUR, DYNAMIC};

/// The dial moves in steps of this many bytes.
const NOTCH: usize = 256;

/// One position of the dial.
struct Setting {
    variant: Variant,
    blocks: usize,
    limit: &'static str,
}

pub fn run(gpu: &Gpu, shape: Shape) -> Result<Sheet> {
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
    let most_threads =
        gpu.stream().context().attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?
            as usize;
    let mut workbench = Workbench::new(gpu, shape)?;
    let mut speeds = Vec::new();

    let variants = [&COPY, &COPY_FOUR, &DYNAMIC];
    let progress = terminal::progress(variants.len());
    for variant in variants {
        progress.set_message(format!("sweeping {}", variant.name()));
        for Setting { variant, blocks, limit } in settings(gpu, variant, shape)? {
            let timing = workbench
                .measure(&variant)?
                .with_context(|| format!("`{}` is wrong", variant.name()))?;
            // Each of these kernels issues the loads of its whole tile before it waits for any.
            let in_flight = blocks * variant.launch().tile().bytes() / 1024;
            let occupancy = 100 * blocks * threads(&variant) / most_threads;
            let gbs = timing.gbs.round() as u64;
            sheet.row([
                variant.name().into(),
                shared_bytes(&variant).into(),
                blocks.into(),
                occupancy.into(),
                limit.into(),
                in_flight.into(),
                gbs.into(),
            ]);
            speeds.push((variant.name(), in_flight, gbs));
        }
        progress.inc(1);
    }
    Ok(sheet.conclude(compare(&speeds).unwrap_or_default()))
}

/// If bytes in flight are what counts, the tile held down to the copy's bytes loses its lead.
fn compare(speeds: &[(&str, usize, u64)]) -> Option<String> {
    let of =
        |variant: &'static Variant| speeds.iter().filter(move |speed| speed.0 == variant.name());
    let &(_, bytes, copy) = of(&COPY).next()?;
    let &(_, most_bytes, tile) = of(&DYNAMIC).next()?;
    let &(_, held_bytes, held) = of(&DYNAMIC).min_by_key(|speed| speed.1.abs_diff(bytes))?;
    Some(format!(
        "With {bytes} KiB in flight the copy makes {copy} GB/s. The tile makes {tile} with {most_bytes} KiB, and {held} when held to {held_bytes} KiB."
    ))
}

/// The least shared memory that gives each number of resident blocks, from the most blocks down.
/// A copy uses none of it, but is held back all the same.
fn settings(gpu: &Gpu, variant: &Variant, shape: Shape) -> Result<Vec<Setting>> {
    let most_bytes =
        gpu.stream().context().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            as usize;
    let with = |bytes| {
        let same = Variant::new(variant.name(), variant.kernel(), variant.entry());
        same.launched_like(variant).shared_bytes(bytes)
    };
    let launcher = gpu.prepare(with(most_bytes).plan(shape)?)?;
    let without_shared = resident_blocks(&launcher, &with(0))?;
    let mut settings: Vec<Setting> = Vec::new();
    for variant in (shared_bytes(variant)..=most_bytes).step_by(NOTCH).map(with) {
        let blocks = resident_blocks(&launcher, &variant)?;
        if blocks > 0 && settings.last().is_none_or(|last| blocks < last.blocks) {
            let limit = limit(gpu, blocks, without_shared, &variant)?;
            settings.push(Setting { variant, blocks, limit });
        }
    }
    Ok(settings)
}

/// The driver's own occupancy figure.
fn resident_blocks(launcher: &Launcher, variant: &Variant) -> Result<usize> {
    Ok(launcher.function().occupancy_max_active_blocks_per_multiprocessor(
        threads(variant) as u32,
        shared_bytes(variant),
        None,
    )? as usize)
}

/// What there is too little of for one more block.
fn limit(
    gpu: &Gpu,
    blocks: usize,
    without_shared: usize,
    variant: &Variant,
) -> Result<&'static str> {
    let most = |attribute| gpu.stream().context().attribute(attribute).map(|value| value as usize);
    Ok(if blocks < without_shared {
        "shared memory"
    } else if (blocks + 1) * threads(variant)
        > most(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?
    {
        "threads"
    } else if blocks == most(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)? {
        "block slots"
    } else {
        "registers"
    })
}

fn threads(variant: &Variant) -> usize {
    variant.launch().block().iter().product::<u32>() as usize
}

fn shared_bytes(variant: &Variant) -> usize {
    variant.launch().shared_bytes.unwrap_or(0)
}
