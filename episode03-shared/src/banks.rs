//! Strides through the 32 banks: the rule, the simulator's count and, on a GPU, the clock.

use anyhow::{Result, ensure};
use common::gpu::{Gpu, explain};
use common::record::{OLDER_CODE, Record};
use common::{Device, Experiment, Kernel, Shape, Sheet, Variant, kernel};
use cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};
use simulator::{Launch, Memory, Module};

static KERNEL: Kernel = kernel!("banks");
static TIMED: Variant = Variant::new("banks", &KERNEL, "timed");

const VARIANTS: &[&Variant] = &[&TIMED];
pub const EXPERIMENT: Experiment =
    Experiment::on_request("banks", "tries every stride through the banks", run).of(VARIANTS);

const LANES: u32 = 32;
const BROADCAST: u32 = 0;
/// Enough loads in a row to bury the cost of reading the clock.
const TIMED_LOADS: u32 = 4096;
const REPEATS: usize = 5;

fn run(device: Device, _: Shape) -> Result<Sheet> {
    let counted = Module::parse(KERNEL.ptx()?)?.kernel("counted")?;
    let timed =
        device.gpu().map(|gpu| anyhow::Ok((gpu, gpu.load(KERNEL.ptx()?, "timed")?))).transpose()?;
    let clock = device.gpu().map_or("measuring cycles needs a GPU".into(), |gpu| {
        format!("cycles on the {}", gpu.card().name)
    });
    let columns = ["stride", "predicted degree", "counted wavefronts", "cycles a load"];
    let mut sheet = Sheet::new(
        format!("One warp reads shared memory at each stride, in words ({clock})"),
        &columns,
    );
    for stride in (1..=33).chain([BROADCAST]) {
        let cycles = timed.as_ref().map(|(gpu, kernel)| cycles(gpu, kernel, stride)).transpose()?;
        let name = if stride == BROADCAST { "broadcast".into() } else { stride.into() };
        sheet.row([
            name,
            predicted_degree(stride).into(),
            wavefronts(&counted, stride)?.into(),
            cycles.into(),
        ]);
    }
    if device.gpu().is_none() {
        add_recorded_cycles(&mut sheet)?;
    }
    Ok(sheet.conclude(
        "The degree is the largest factor that the stride shares with 32. \
         Lanes that read one word share one wavefront.",
    ))
}

/// A reader with no GPU still sees what a clock made of it, in a column that says whose clock.
fn add_recorded_cycles(sheet: &mut Sheet) -> Result<()> {
    let record = Record::h100()?;
    let Some(recorded) = record.experiment(&crate::EPISODE, "banks")? else { return Ok(()) };
    let mark =
        if recorded.is_of_older_code { format!(", for {OLDER_CODE}") } else { String::new() };
    sheet.columns.push(format!("recorded on the {}{mark}", record.card.name));
    for (row, recorded) in sheet.cells.iter_mut().zip(&recorded.value.cells) {
        row.extend(recorded.last().cloned());
    }
    Ok(())
}

/// The greatest common divisor of the stride and 32, except that a broadcast is free.
fn predicted_degree(stride: u32) -> u32 {
    if stride == BROADCAST { 1 } else { (1 << stride.trailing_zeros()).min(LANES) }
}

fn wavefronts(kernel: &simulator::Kernel, stride: u32) -> Result<u64> {
    let mut memory = Memory::new();
    let out = memory.unwritten("out", vec![0; 4 * LANES as usize]);
    let launch = Launch::new([1, 1, 1], [LANES, 1, 1]).pointer(out.address()).int(stride).int(1);
    let outcome = kernel.run(&launch, &mut memory)?;
    match outcome.faults.first() {
        Some(fault) => anyhow::bail!("{}: {fault}", KERNEL.name()),
        None => Ok(outcome.counters().shared_load_wavefronts),
    }
}

/// The median over a few launches.
fn cycles(gpu: &Gpu, kernel: &CudaFunction, stride: u32) -> Result<f64> {
    let stream = gpu.stream();
    let (mut out, mut elapsed) =
        (stream.alloc_zeros::<u32>(LANES as usize)?, stream.alloc_zeros::<i64>(1)?);
    let one_warp =
        LaunchConfig { grid_dim: (1, 1, 1), block_dim: (LANES, 1, 1), shared_mem_bytes: 0 };
    let mut totals = Vec::new();
    for _ in 0..REPEATS {
        let mut launch = stream.launch_builder(kernel);
        launch.arg(&mut out).arg(&stride).arg(&TIMED_LOADS).arg(&mut elapsed);
        // SAFETY: these are `timed`'s parameters, and it writes one word a lane and one count.
        unsafe { launch.launch(one_warp) }.map_err(explain)?;
        ensure!(
            stream.clone_dtoh(&out)?.into_iter().eq((0..LANES).map(|lane| lane * stride)),
            "{} read the wrong words",
            KERNEL.name()
        );
        totals.extend(stream.clone_dtoh(&elapsed)?);
    }
    totals.sort_unstable();
    Ok(totals[REPEATS / 2] as f64 / f64::from(TIMED_LOADS))
}
