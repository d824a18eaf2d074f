//! `episodes calibrate`: measures the constants that an estimate needs of a card.

mod measure;

use std::path::PathBuf;

use anyhow::{Context, Result};
use common::gpu::{Gpu, explain};
use common::{Kernel, kernel};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use estimate::{Card, Hardware, Measured};
use measure::{Benchmark, buffer_bytes, measure};
use series::store::{Destination, today};
use terminal::Table;

static BENCHMARKS: Kernel = kernel!("src/calibrate/benchmarks");

#[derive(clap::Args)]
pub struct Options {
    /// The file to write, or a folder in which to name one after the card
    #[arg(long, value_name = "PATH", default_value = ".")]
    output: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let gpu =
        Gpu::get().context("calibrating needs the card itself; `episodes estimate` does not")?;
    let (name, driver) = (&gpu.card().name, &gpu.card().driver);
    let destination = Destination::open(&options.output, gpu.card())?;

    let progress = terminal::spinner(format!("measuring the {name}"));
    let hardware = hardware(gpu)?;
    let measured = to_four_digits(&time_benchmarks(gpu, &hardware)?)?;
    drop(progress);
    let card = Card::new([name, driver, &today()], hardware, measured)
        .context("a benchmark gave no sensible time; close other programs that use the card")?;

    let mut table = Table::new("<>");
    for (constant, value) in serde_json::json!(card.measured).as_object().into_iter().flatten() {
        table.row([constant.clone(), value.to_string()]);
    }
    let path = destination.save(&card)?;
    let path = path.display();
    terminal::print(format_args!(
        "Measured on the {name}:\n\n{table}\n\nWrote {path}. Use it with `episodes estimate FILE --card {path}`."
    ))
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
    let module = stream.context().load_module(BENCHMARKS.ptx()?.into()).map_err(explain)?;

    measure(hardware, l2_bytes, &mut |benchmark| {
        let Benchmark { kernel, blocks, threads, shared_bytes, trips, apart, step } = benchmark;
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

/// No benchmark repeats to more digits.
fn to_four_digits(measured: &Measured) -> Result<Measured> {
    let mut json = serde_json::json!(measured);
    for value in json.as_object_mut().into_iter().flat_map(|constants| constants.values_mut()) {
        *value = format!("{:.3e}", value.as_f64().unwrap_or(0.0)).parse::<f64>()?.into();
    }
    Ok(serde_json::from_value(json)?)
}
