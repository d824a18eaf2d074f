//! One variant's row of a report.

use anyhow::Result;
use diagnostic::Verdict;
use estimate::AtSize;

use crate::estimate::default_card;
use crate::gpu::Gpu;
use crate::record::{Found, HEADLINE_SIDE, Record};
use crate::report::{Recorded, Row, Traffic};
use crate::{Episode, Shape, Variant};

pub(crate) struct Trial {
    pub episode: &'static Episode,
    pub variant: &'static Variant,
    pub shape: Shape,
    pub baseline: bool,
    pub explain: bool,
}

impl Trial {
    pub fn run(&self, gpu: Option<&Gpu>) -> Result<Row> {
        let Self { episode, variant, shape, baseline, .. } = *self;
        // With a GPU to validate on, the simulator only counts, which a small matrix is enough for.
        let simulated = if gpu.is_some() { variant.small_like(shape) } else { shape };
        let checked = variant.check(simulated)?;
        let mut failure = (checked.verdict != Verdict::Ok)
            .then(|| format!("on the simulator at {simulated}\n{}", checked.describe_findings()));

        // The GPU can judge what the simulator has no model of.
        let may_launch = matches!(checked.verdict, Verdict::Ok | Verdict::Unsupported);
        let mut timing = None;
        if let Some(gpu) = gpu.filter(|_| may_launch) {
            match variant.validate_on(gpu, shape)? {
                Ok(mut validated) => (timing, failure) = (Some(validated.time()?), None),
                Err(wrong) => failure = Some(format!("on the GPU, {wrong}\n{}", wrong.map())),
            }
        }

        let mut row = Row {
            episode: episode.name(),
            title: episode.title(),
            variant: variant.name(),
            baseline,
            shape,
            element_bytes: variant.launch().element_bytes,
            exact: failure.is_none(),
            failure,
            traffic: Traffic::of(checked.outcome(), simulated),
            timing,
            percent_of_ceiling: None,
            recorded: None,
            recorded_for_older_code: None,
            estimate: None,
            explanation: self.explain.then_some(checked),
            workload: variant.workload(),
            yardstick: variant.yardstick(shape).ok().flatten(),
        };
        if row.exact {
            self.add_other_figures(&mut row, gpu)?;
        }
        Ok(row)
    }

    /// Adds the recorded speed if there is no GPU, and an estimate if this code was never recorded.
    fn add_other_figures(&self, row: &mut Row, gpu: Option<&Gpu>) -> Result<()> {
        let (record, headline) =
            (Record::of_episode(self.episode)?, self.episode.shape_at(HEADLINE_SIDE));
        let found = record.speed(self.variant, headline)?;
        if let Some(Found { value: speed, is_of_older_code }) =
            found.as_ref().filter(|_| gpu.is_none())
        {
            let field = if *is_of_older_code {
                &mut row.recorded_for_older_code
            } else {
                &mut row.recorded
            };
            *field = Some(Recorded::of(record, speed));
        }
        if found.is_none_or(|found| found.is_of_older_code) {
            let plan = self.variant.plan(if gpu.is_some() { self.shape } else { headline });
            let card = default_card(gpu)?;
            row.estimate = plan.ok().and_then(|plan| AtSize::of(&plan, &card));
        }
        Ok(())
    }
}
