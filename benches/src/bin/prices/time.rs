//! Times the launches that the library considers. There are tens of thousands, so each gets only
//! a short batch, and no result is validated. The fit averages the noise away.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use benches::workload::{self, Workload};
use cuda_transpose::Transposer;
use cuda_transpose::inspect::{Trial, Trials};
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, DevicePtr};

use crate::trials_of;

const BUFFER_BYTES: usize = 1 << 30;
/// A copy of so many bytes keeps the card busy while the host queues a batch of small launches.
const HOLD_BYTES: usize = 300 << 20;
const LAUNCHES: usize = 3;
const CACHED_LAUNCHES: usize = 20;
/// The host may fall behind small launches, so the better of two batches counts.
const CACHED_BATCHES: usize = 2;
/// A tensor may have hundreds of shapes of box. So many of those that look quickest are timed, and
/// so many of the others.
const FAVOURITES: usize = 20;
const OUTSIDERS: usize = 10;
/// So many of the quickest boxes are also tried with other threads and walks.
const VARIED: usize = 2;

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
        let shapes = trials.shapes();
        let (favourites, others) = shapes.split_at(FAVOURITES.min(shapes.len()));
        let outsiders = others.iter().step_by(others.len().div_ceil(OUTSIDERS).max(1));
        let boxes = favourites.iter().chain(outsiders).flat_map(|shape| trials.of_shape(shape));
        let mut timed = self.time(trials.without_boxes().into_iter().chain(boxes))?;
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The box that the prices like best is varied too, so that they learn from their mistakes.
        let boxes = timed.iter().filter(|(_, trial)| trial.name.starts_with("box"));
        let favourite = boxes.clone().min_by(|a, b| a.1.guess().total_cmp(&b.1.guess()));
        let varied = boxes.take(VARIED).chain(favourite);
        let mut known = HashSet::<String>::from_iter(timed.iter().map(|it| it.1.name.clone()));
        let variants = varied.flat_map(|(_, trial)| trials.variants(trial));
        let variants = variants.filter(|trial| known.insert(trial.name.clone()));
        let more = self.time(variants.chain([trials.chosen()?]))?;
        timed.extend(more);

        let joined =
            |list: &[usize], by| Vec::from_iter(list.iter().map(usize::to_string)).join(by);
        let formats = String::from(formats);
        let (bytes, shape, axes) = (workload.bytes(), joined(&shape, "x"), joined(&axes, " "));
        let line = |(time, trial): (f32, Trial)| {
            format!("{},{bytes},{shape},{axes},{formats},{},{time:.3}", self.card, trial.name)
        };
        Ok(timed.into_iter().map(line).collect())
    }

    /// Each with its microseconds. The host plans the next while the card runs the one before.
    fn time(&mut self, trials: impl Iterator<Item = Trial>) -> Result<Vec<(f32, Trial)>> {
        let mut queued = Vec::new();
        for trial in trials {
            let count = if trial.is_cached() { CACHED_BATCHES } else { 1 };
            let batches =
                (0..count).map(|_| self.queue_batch(&trial)).collect::<Result<Vec<_>>>()?;
            queued.push((batches, trial));
        }
        let least = |batches: &[Batch]| {
            batches
                .iter()
                .try_fold(f32::INFINITY, |least, it| anyhow::Ok(least.min(it.microseconds()?)))
        };
        queued.into_iter().map(|(batches, trial)| Ok((least(&batches)?, trial))).collect()
    }

    fn queue_batch(&mut self, trial: &Trial) -> Result<Batch> {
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
        (0..launches.div_ceil(4)).try_for_each(|_| launch())?;
        let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        (0..launches).try_for_each(|_| launch())?;
        let end = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        Ok(Batch { start, end, launches })
    }
}

/// Some launches between two events.
struct Batch {
    start: CudaEvent,
    end: CudaEvent,
    launches: usize,
}

impl Batch {
    /// For each launch. It waits until they are done.
    fn microseconds(&self) -> Result<f32> {
        Ok(self.start.elapsed_ms(&self.end)? * 1000.0 / self.launches as f32)
    }
}
