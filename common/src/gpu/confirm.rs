//! Confirms on the GPU a launch that the simulator found sound, and times it.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use checker::validate::Mismatch;
use checker::{Hardware, Plan, Role, Value};
use cudarc::driver::{CudaSlice, DevicePtr};
use serde::Serialize;

use super::launcher::{launch, load};
use super::{Card, Ceiling, Gpu, Timing, Workbench, explain};
use crate::ELEMENT_BYTES;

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

impl Hardware for Gpu {
    type Timed = Timed;

    fn name(&self) -> &str {
        &self.card.name
    }

    fn confirm(&self, plan: &Plan) -> Result<Result<Timed, Mismatch>> {
        let function = load(self, plan)?;
        let element_bytes = plan.arguments.iter().find_map(|argument| match argument.value {
            Value::Buffer { role: Role::In, element, .. } => Some(element.bytes),
            _ => None,
        });
        let element_bytes = element_bytes.unwrap_or(ELEMENT_BYTES);
        // On the simulator this very launch stayed inside buffers of these sizes.
        let enqueue = |buffers: &[CudaSlice<u8>]| {
            let addresses: Vec<_> =
                buffers.iter().map(|it| it.device_ptr(&self.stream).0).collect();
            launch(self, &function, plan, &addresses)
        };

        let mut buffers = Vec::new();
        let mismatch = plan.validate_with(|contents| {
            let uploaded = contents.iter().map(|bytes| self.stream.clone_htod(bytes));
            buffers = uploaded.collect::<Result<_, _>>().map_err(explain)?;
            enqueue(&buffers)?;
            for (buffer, bytes) in buffers.iter().zip(contents) {
                self.stream.memcpy_dtoh(buffer, bytes).map_err(explain)?;
            }
            self.stream.synchronize().map_err(explain)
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
