//! Validates work on the GPU. A workload fills and judges the buffers, as it does on the simulator.
//!
//! The simulator stops an access that leaves its buffer, and a card may not. So here each buffer
//! lies between two guard zones, which must be unchanged afterwards.
//!
//! ```text
//! | guard | buffer | guard |
//! ```

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use checker::validate::{Mismatch, POISON};
use checker::{Data, Plan, Ran, Work, Workload};
use cudarc::driver::{CudaSlice, CudaViewMut};

use super::{Gpu, Timing, explain};

const GUARD_BYTES: usize = 4 << 20;
/// Left free for the guard zones, the driver and cuBLAS.
const HEADROOM_BYTES: usize = 160 << 20;

/// Queues the work once, on a plan's buffers.
type Enqueue<'a> = Box<dyn FnMut(&mut [CudaViewMut<u8>]) -> Result<()> + 'a>;

/// A plan's buffers on the card, and the work that is done on them.
struct Workbench<'a> {
    gpu: &'a Gpu,
    /// Each with its guard zones.
    buffers: Vec<CudaSlice<u8>>,
    enqueue: Enqueue<'a>,
}

/// Work that has passed validation. This is the only way from a plan to a time.
pub struct Validated<'a> {
    workbench: Workbench<'a>,
    work: Work,
    buffer_bytes: usize,
}

impl Gpu {
    /// The bytes that buffers can have in the memory that is free now.
    pub fn free_bytes(&self) -> Result<usize> {
        self.stream.synchronize().map_err(explain)?;
        let (free, _) = self.stream.context().mem_get_info().map_err(explain)?;
        Ok(free.saturating_sub(HEADROOM_BYTES))
    }

    /// Runs a plan's kernel on each of the workload's inputs, and judges what it leaves.
    ///
    /// A kernel that strays far can crash the context, so that every later call fails, and one that
    /// never ends hangs it. The simulator finds both, so run that first.
    pub fn validate(
        &self,
        plan: &Plan,
        workload: &dyn Workload,
    ) -> Result<Result<Validated<'_>, Mismatch>> {
        let launcher = self.prepare(plan)?;
        self.validate_peer(plan, workload, move |buffers| launcher.enqueue(buffers))
    }

    /// The same for another library, which `enqueue` calls in place of the plan's kernel.
    pub fn validate_peer<'a>(
        &'a self,
        plan: &Plan,
        workload: &dyn Workload,
        enqueue: impl FnMut(&mut [CudaViewMut<u8>]) -> Result<()> + 'a,
    ) -> Result<Result<Validated<'a>, Mismatch>> {
        let mut workbench = Workbench::new(self, plan, Box::new(enqueue))?;
        let mut outside = 0;
        let mismatch = workload.validate(plan, &mut |contents| {
            workbench.upload(contents)?;
            workbench.launch()?;
            workbench.download(contents)?;
            outside = workbench.changed_guard_words()?;
            Ok(if outside == 0 { Ran::Cleanly } else { Ran::WithFaults })
        })?;
        if mismatch.is_none() && outside == 0 {
            return Ok(Ok(Validated {
                workbench,
                work: workload.work(plan),
                buffer_bytes: plan.bytes() as usize,
            }));
        }
        let mut mismatch = mismatch.unwrap_or_else(|| Mismatch::none("out", "any", plan.shape));
        mismatch.outside = outside as u64;
        Ok(Err(mismatch))
    }

    /// Runs a plan once and launches nothing else, for a profiler to watch.
    pub(crate) fn launch_once(&self, plan: &Plan) -> Result<()> {
        let launcher = self.prepare(plan)?;
        let mut workbench = Workbench::new(self, plan, Box::new(|it| launcher.enqueue(it)))?;
        workbench.upload(&Data::PLAIN.fill(plan))?;
        workbench.launch()?;
        self.stream.synchronize().map_err(explain)
    }
}

impl<'a> Workbench<'a> {
    fn new(gpu: &'a Gpu, plan: &Plan, enqueue: Enqueue<'a>) -> Result<Self> {
        let (guard, mut buffers) = (guard(), Vec::new());
        for planned in &plan.buffers {
            let bytes = (planned.bytes() as usize).saturating_add(2 * GUARD_BYTES);
            let mut buffer = gpu.stream.alloc_zeros(bytes).map_err(explain).with_context(|| {
                format!("cannot allocate the {} MiB of `{}`", bytes >> 20, planned.name)
            })?;
            for zone in guard_zones(&buffer) {
                gpu.stream.memcpy_htod(&guard, &mut buffer.slice_mut(zone)).map_err(explain)?;
            }
            buffers.push(buffer);
        }
        Ok(Self { gpu, buffers, enqueue })
    }

    fn upload(&mut self, contents: &[Vec<u8>]) -> Result<()> {
        for (bytes, mut buffer) in contents.iter().zip(inside_guards(&mut self.buffers)) {
            self.gpu.stream.memcpy_htod(bytes, &mut buffer).map_err(explain)?;
        }
        Ok(())
    }

    fn launch(&mut self) -> Result<()> {
        (self.enqueue)(&mut inside_guards(&mut self.buffers))
    }

    fn download(&mut self, contents: &mut [Vec<u8>]) -> Result<()> {
        for (bytes, buffer) in contents.iter_mut().zip(inside_guards(&mut self.buffers)) {
            self.gpu.stream.memcpy_dtoh(&buffer, bytes).map_err(explain)?;
        }
        self.gpu.stream.synchronize().map_err(explain)
    }

    fn changed_guard_words(&self) -> Result<usize> {
        let (stream, mut changed) = (&self.gpu.stream, 0);
        for buffer in &self.buffers {
            for zone in guard_zones(buffer) {
                let bytes = stream.clone_dtoh(&buffer.slice(zone)).map_err(explain)?;
                stream.synchronize().map_err(explain)?;
                let (words, _) = bytes.as_chunks();
                changed += words.iter().filter(|&&word| u32::from_le_bytes(word) != POISON).count();
            }
        }
        Ok(changed)
    }
}

/// What a guard zone holds.
fn guard() -> Vec<u8> {
    POISON.to_le_bytes().repeat(GUARD_BYTES / size_of_val(&POISON))
}

fn guard_zones(buffer: &CudaSlice<u8>) -> [Range<usize>; 2] {
    [0..GUARD_BYTES, buffer.len() - GUARD_BYTES..buffer.len()]
}

fn inside_guards(buffers: &mut [CudaSlice<u8>]) -> Vec<CudaViewMut<'_, u8>> {
    let inside = buffers.iter_mut().map(|buffer| {
        let [before, after] = guard_zones(buffer);
        buffer.slice_mut(before.end..after.start)
    });
    inside.collect()
}

impl Validated<'_> {
    /// What one launch does, which its speed is counted in.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Times it on the workload's last input, by [`METHOD`](super::METHOD).
    pub fn time(&mut self) -> Result<Timing> {
        let (gpu, launch) = (self.workbench.gpu, || self.workbench.launch());
        match self.work {
            Work::Bytes(bytes) => gpu.time(bytes as usize, launch),
            Work::Operations(count) => {
                Ok(gpu.time(self.buffer_bytes, launch)?.with_operations(count))
            }
        }
    }

    /// The GPU's time for so many launches, for a harness that does its own statistics.
    pub fn time_launches(&mut self, launches: u64) -> Result<Duration> {
        self.workbench.gpu.time_launches(launches, || self.workbench.launch())
    }
}
