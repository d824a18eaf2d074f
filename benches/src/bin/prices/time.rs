//! Times the launches that the library considers. There are tens of thousands, so each gets only
//! a short batch, and no result is validated. The fit averages the noise away.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use benches::workload::{self, Workload};
use cuda_transpose::Transposer;
use cuda_transpose::inspect::{Trial, Trials};
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use crate::trials_of;

const BUFFER_BYTES: usize = 1 << 30;
/// A copy of so many bytes keeps the card busy while the host queues a batch of small launches.
const HOLD_BYTES: usize = 400 << 20;
const LAUNCHES: usize = 4;
const CACHED_LAUNCHES: usize = 20;
/// The host may fall behind small launches, so the best of a few batches counts.
const CACHED_BATCHES: usize = 3;
/// So many of the quickest boxes are also tried with other threads and walks.
const VARIED: usize = 4;

pub fn run(lists: &[PathBuf]) -> Result<()> {
    let lists = lists.iter().map(|list| workload::read(Some(list))).collect::<Result<Vec<_>>>()?;
    let mut bench = Bench::new().context("cannot time here")?;
    terminal::print("card,bytes,shape,axes,cast,launch,microseconds")?;
    for workload in lists.into_iter().flatten() {
        match bench.time_all(&workload) {
            Ok(lines) => terminal::print(lines.join("\n"))?,
            Err(why) => terminal::note(format!("{workload} is left out: {why:#}")),
        }
    }
    Ok(())
}

struct Bench {
    card: String,
    stream: Arc<CudaStream>,
    transposer: Transposer,
    src: CudaSlice<u8>,
    dst: CudaSlice<u8>,
}

impl Bench {
    fn new() -> Result<Self> {
        let context = common::gpu::Gpu::get()?.stream().context();
        let (card, known) = (context.name()?, Trials::CARDS);
        ensure!(known.contains(&&*card), "this is the {card}; use the {}", known.join(" or the "));
        let stream = context.default_stream();
        // Varied bytes, since a card moves zeros faster. In every format they are numbers near 1.
        let byte = |index: usize| (index.wrapping_mul(0x9e37_79b9) >> 24) as u8 & 0x83 | 0x3c;
        let src = stream.clone_htod(&Vec::from_iter((0..BUFFER_BYTES).map(byte)))?;
        let dst = stream.alloc_zeros(BUFFER_BYTES)?;
        Ok(Self { card, transposer: Transposer::new(context)?, stream, src, dst })
    }

    /// A line for each launch. The last is the one that today's prices choose.
    fn time_all(&mut self, workload: &Workload) -> Result<Vec<String>> {
        let ((shape, axes), formats) = (workload.shape_and_axes(), workload.formats());
        let widest = formats.0.map_or(0, |[_, to]| to.bytes()).max(workload.bytes());
        ensure!(shape.iter().product::<usize>() * widest <= BUFFER_BYTES, "it has over 1 GiB");

        let trials = trials_of(&self.card, workload)?;
        let mut timed = Vec::new();
        for trial in trials.first_round() {
            timed.push((self.time(&trial)?, trial));
        }
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The box that the prices like best is varied too, so that they learn from their mistakes.
        let favourite = timed.iter().min_by(|a, b| a.1.guess().total_cmp(&b.1.guess()));
        let varied = timed.iter().take(VARIED).chain(favourite);
        let variants = Vec::from_iter(varied.flat_map(|(_, trial)| trials.variants(trial)));
        for trial in variants.into_iter().chain([trials.chosen()?]) {
            if timed.iter().all(|(_, known)| known.name != trial.name) {
                timed.push((self.time(&trial)?, trial));
            }
        }

        let joined =
            |list: &[usize], by| Vec::from_iter(list.iter().map(usize::to_string)).join(by);
        let formats = String::from(formats);
        let (bytes, shape, axes) = (workload.bytes(), joined(&shape, "x"), joined(&axes, " "));
        let line = |(time, trial): (f32, Trial)| {
            format!("{},{bytes},{shape},{axes},{formats},{},{time:.3}", self.card, trial.name)
        };
        Ok(timed.into_iter().map(line).collect())
    }

    /// In microseconds.
    fn time(&mut self, trial: &Trial) -> Result<f32> {
        let batches = if trial.is_cached() { CACHED_BATCHES } else { 1 };
        (0..batches).try_fold(f32::INFINITY, |least, _| Ok(least.min(self.time_batch(trial)?)))
    }

    fn time_batch(&mut self, trial: &Trial) -> Result<f32> {
        let stream = &self.stream;
        if trial.is_cached() {
            stream.memcpy_dtod(
                &self.src.slice(..HOLD_BYTES),
                &mut self.dst.slice_mut(..HOLD_BYTES),
            )?;
        }
        let [src, dst] = [&self.src, &self.dst].map(|buffer| buffer.device_ptr(stream).0);
        // SAFETY: both buffers are whole allocations of this context, and the workload fits them.
        let launch = || unsafe { trial.launch(&self.transposer, stream.cu_stream(), src, dst) };
        let launches = if trial.is_cached() { CACHED_LAUNCHES } else { LAUNCHES };
        (0..launches / 4).try_for_each(|_| launch())?;
        let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        (0..launches).try_for_each(|_| launch())?;
        let end = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        Ok(start.elapsed_ms(&end)? * 1000.0 / launches as f32)
    }
}
