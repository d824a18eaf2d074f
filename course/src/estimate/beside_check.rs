//! The one line that `episodes check` shows of an estimate.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use checker::Checked;
use common::estimate::{AtSize, default_card};
use common::gpu::Gpu;
use serde::Serialize;

/// What `check` found, with an estimate if the kernel is sound.
#[derive(Serialize)]
pub struct WithEstimate<'a> {
    #[serde(flatten)]
    checked: &'a Checked,
    estimate: Option<AtSize>,
}

impl<'a> WithEstimate<'a> {
    pub fn new(checked: &'a Checked) -> Result<Self> {
        // Beside a measured time it must be of the same launch, and if it can, of the same card.
        let gpu = checked.gpu.as_ref().map(|_| Gpu::get()).transpose()?;
        let plan = if gpu.is_some() { checked.plan() } else { checked.plan_for_speed() };
        let card = default_card(gpu)?;
        Ok(Self { checked, estimate: plan.and_then(|plan| AtSize::of(plan, &card)) })
    }
}

/// The verdict stays the last line.
impl Display for WithEstimate<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let text = self.checked.to_string();
        match (&self.estimate, text.rsplit_once("\n\n")) {
            (Some(estimate), Some((rest, verdict))) => {
                write!(f, "{rest}\n\n{estimate}\n\n{verdict}")
            }
            _ => f.write_str(&text),
        }
    }
}
