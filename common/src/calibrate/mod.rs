//! Measures the constants that an estimate needs of a card.

mod measure;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};
use card::{Card, Hardware, Measured, rounded};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use measure::{Benchmark, buffer_bytes, measure};
use terminal::Table;

use crate::gpu::{Gpu, explain};
use crate::{Kernel, kernel};

const HEADERS: &[(&str, &[u8])] =
    &[("benchmarks.cuh", include_bytes!("../../kernels/benchmarks.cuh"))];
static BENCHMARKS: Kernel = kernel!("kernels/benchmarks").including(HEADERS);
static MMA: Kernel = kernel!("kernels/benchmarks_mma").including(HEADERS);
static WGMMA: Kernel = kernel!("kernels/benchmarks_wgmma").including(HEADERS);

/// The benchmarks of tensor cores have files of their own, since an older card cannot load them.
fn file_of(kernel: &str) -> &'static Kernel {
    match kernel {
        "mma" | "mma_chain" => &MMA,
        "wgmma" | "wgmma_chain" => &WGMMA,
        _ => &BENCHMARKS,
    }
}

/// Runs the benchmarks, which takes some seconds.
pub fn card(gpu: &Gpu, date: &str) -> Result<Card> {
    let (name, driver) = (&gpu.card().name, &gpu.card().driver);
    let _progress = terminal::spinner(format!("measuring the {name}"));
    let hardware = hardware(gpu)?;
    let measured = to_four_digits(&time_benchmarks(gpu, &hardware)?)?;
    Card::new([name, driver, date], hardware, measured)
        .context("a benchmark gave no sensible time; close other programs that use the card")
}

/// What was measured, as a table.
pub fn describe(card: &Card) -> String {
    let mut table = Table::new("<>");
    for (constant, value) in serde_json::json!(card.measured).as_object().into_iter().flatten() {
        table.row([constant.clone(), value.to_string()]);
    }
    format!("Measured on the {}:\n\n{table}", card.name)
}

fn hardware(gpu: &Gpu) -> Result<Hardware> {
    use CUdevice_attribute::*;
    let ask = |attribute| gpu.stream().context().attribute(attribute).map(|value| value as u32);
    let sm = card::Sm {
        threads: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        blocks: ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        registers: ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
        shared_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
        reserved_shared_bytes: ask(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)?,
    };
    Ok(Hardware { multiprocessors: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?, sm })
}

fn time_benchmarks(gpu: &Gpu, hardware: &Hardware) -> Result<Measured> {
    let (stream, l2_bytes) = (gpu.stream(), u32::try_from(gpu.card().l2_bytes)?);
    let floats = buffer_bytes(l2_bytes) as usize / size_of::<f32>();
    // A card can be faster on zeros. The benchmarks need only that no value is negative.
    let values: Vec<f32> = (0..floats).map(|index| (index % 1009) as f32 / 7.0).collect();
    let input = stream.clone_htod(&values).map_err(explain)?;
    let mut out = stream.alloc_zeros::<f32>(floats).map_err(explain)?;
    let (major, minor) = stream.context().compute_capability().map_err(explain)?;
    let capability = u32::try_from(10 * major + minor)?;
    let mut modules = HashMap::new();

    measure(hardware, (capability, l2_bytes), &mut |benchmark| {
        let Benchmark { kernel, blocks, threads, shared_bytes, trips, apart, step } = benchmark;
        let file = file_of(kernel);
        let module = match modules.entry(file.name()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(place) => {
                place.insert(stream.context().load_module(file.ptx()?.into()).map_err(explain)?)
            }
        };
        let function = module.load_function(kernel).map_err(explain)?;
        let most_shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        function.set_attribute(most_shared, shared_bytes as i32).map_err(explain)?;
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (threads, 1, 1),
            shared_mem_bytes: shared_bytes,
        };
        let timing = gpu.time(0, || {
            let mut launch = stream.launch_builder(&function);
            launch.arg(&mut out).arg(&input).arg(&trips).arg(&apart).arg(&step);
            // SAFETY: every benchmark takes these five parameters, and `measure` keeps each one
            // within buffers of this size.
            unsafe { launch.launch(config) }.map_err(explain)?;
            Ok(())
        })?;
        Ok(timing.median_us * 1e3)
    })
}

fn to_four_digits(measured: &Measured) -> Result<Measured> {
    let mut json = serde_json::json!(measured);
    for value in json.as_object_mut().into_iter().flat_map(|constants| constants.values_mut()) {
        *value = rounded(value.as_f64().unwrap_or(0.0)).into();
    }
    Ok(serde_json::from_value(json)?)
}
