//! Confirms on the GPU a launch that the simulator found sound, and times it.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use checker::validate::Mismatch;
use checker::{Checked, Plan, Ran, Remark, Workload};
use cudarc::driver::{CudaSlice, DevicePtr};
use serde::Serialize;

use super::launcher::{launch, load};
use super::{Card, Ceiling, Gpu, Timing, Workbench, explain};

/// A larger launch was only sampled on the simulator, so it is not known to be safe.
const MOST_BYTES: usize = 1100 << 20;

/// A sound kernel on a real card.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Timed {
    /// The card.
    pub card: Card,
    /// The kernel's time.
    pub timing: Timing,
    /// The copies' times in the same run.
    pub ceiling: Ceiling,
    /// The kernel against the faster copy.
    pub percent_of_ceiling: f64,
}

impl Gpu {
    /// Validates and times a sound transpose or copy, at the size at which it was found sound, and
    /// adds the result to its report. A faulty one is never launched. Nor is one that prints, since
    /// every timed launch would.
    pub fn confirm(&self, checked: &mut Checked, workload: &dyn Workload) -> Result<Option<Timed>> {
        let is_fit = checked.findings.is_empty() && checked.printed.is_empty();
        let plan = checked.plan().filter(|plan| is_fit && plan.bytes() <= MOST_BYTES);
        let Some(plan) = plan.filter(|_| workload.moves().is_some()) else { return Ok(None) };
        match self.measure(plan, workload)? {
            Ok(timed) => {
                let json = serde_json::to_value(&timed)?;
                checked.gpu = Some(Remark { json, text: timed.to_string() });
                return Ok(Some(timed));
            }
            Err(mismatch) => checked.fail_on(&self.card.name, mismatch),
        }
        Ok(None)
    }

    fn measure(&self, plan: &Plan, workload: &dyn Workload) -> Result<Result<Timed, Mismatch>> {
        let function = load(self, plan)?;
        let element_bytes = plan.buffers[0].element.bytes;
        // On the simulator this very launch stayed inside buffers of these sizes.
        let enqueue = |buffers: &[CudaSlice<u8>]| {
            let addresses: Vec<_> =
                buffers.iter().map(|it| it.device_ptr(&self.stream).0).collect();
            launch(self, &function, plan, &addresses)
        };

        let mut buffers = Vec::new();
        let mismatch = workload.validate(plan, &mut |contents| {
            let uploaded = contents.iter().map(|bytes| self.stream.clone_htod(bytes));
            buffers = uploaded.collect::<Result<_, _>>().map_err(explain)?;
            enqueue(&buffers)?;
            for (buffer, bytes) in buffers.iter().zip(contents) {
                self.stream.memcpy_dtoh(buffer, bytes).map_err(explain)?;
            }
            self.stream.synchronize().map_err(explain)?;
            Ok(Ran::Cleanly)
        })?;
        if let Some(mismatch) = mismatch {
            return Ok(Err(mismatch));
        }
        let timing = self.time(2 * plan.shape.cells() * element_bytes, || enqueue(&buffers))?;
        drop(buffers);
        let ceiling = Workbench::new(self, plan.shape.in_floats(element_bytes))?.ceiling()?;
        let percent_of_ceiling = ceiling.percent(&timing);
        Ok(Ok(Timed { card: self.card.clone(), timing, ceiling, percent_of_ceiling }))
    }
}

impl Display for Timed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Timing { median_us, spread_percent, gbs } = self.timing;
        write!(
            f,
            "Exact on the {} too: {median_us:.1} µs (spread {spread_percent:.1}%), {gbs:.0} GB/s, {:.1}% of the ceiling.",
            self.card.name, self.percent_of_ceiling
        )?;
        f.write_str(if self.ceiling.fits_in_l2 {
            " This matrix fits in L2; try a larger --size."
        } else {
            ""
        })
    }
}
