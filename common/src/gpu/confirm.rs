//! Confirms on the GPU a launch that the simulator found sound, and times it.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use checker::{Checked, Remark, Workload};
use serde::Serialize;

use super::{Ceiling, Gpu, GpuLabel, Timing};
use crate::record::Yardstick;

/// A sound kernel on a real card.
#[derive(Debug, Clone, Serialize)]
pub struct Timed {
    /// The card.
    pub card: GpuLabel,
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
        // A launch that does not fit the simulator was only sampled, so it is not known to be safe.
        let plan = checked.plan().filter(|plan| is_fit && plan.ensure_it_fits().is_ok());
        let Some(plan) = plan.filter(|_| workload.moves().is_some()) else { return Ok(None) };
        let Some(Yardstick::Copy(as_many_bytes)) = Yardstick::of(plan, workload) else {
            return Ok(None);
        };
        let timing = match self.validate(plan, workload)? {
            Ok(mut validated) => validated.time()?,
            Err(mismatch) => {
                checked.fail_on(&self.card.name, mismatch);
                return Ok(None);
            }
        };
        let ceiling = self.ceiling(as_many_bytes)?;
        let percent_of_ceiling = timing.percent_of(&ceiling.faster());
        let timed = Timed { card: self.card.clone(), timing, ceiling, percent_of_ceiling };
        checked.gpu = Some(Remark { json: serde_json::to_value(&timed)?, text: timed.to_string() });
        Ok(Some(timed))
    }
}

impl Display for Timed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Timing { median_us, spread_percent, gbs, .. } = self.timing;
        write!(
            f,
            "Exact on the {} too: {median_us:.1} µs (spread {spread_percent:.1}%), \
             {gbs:.0} GB/s, {:.1}% of the ceiling.",
            self.card.name, self.percent_of_ceiling
        )?;
        f.write_str(if self.ceiling.fits_in_l2 {
            " This matrix fits in L2; try a larger --size."
        } else {
            ""
        })
    }
}
