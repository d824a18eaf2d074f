//! One variant's row of a report.

use anyhow::Result;

use crate::check::Verdict;
use crate::estimate::{AtSize, default_card};
use crate::gpu::{Gpu, Workbench};
use crate::record::{HEADLINE_SIDE, Record};
use crate::report::{Recorded, Row, Traffic};
use crate::size::common_multiple;
use crate::{Episode, Shape, Variant};

/// With a GPU to validate on, the simulator only counts, which a small matrix is enough for.
const COUNTING_SIDE: usize = 256;

pub(crate) struct Trial {
    pub episode: &'static Episode,
    pub variant: &'static Variant,
    pub shape: Shape,
    pub baseline: bool,
    pub explain: bool,
}

impl Trial {
    pub fn run(&self, workbench: Option<&mut Workbench>) -> Result<Row> {
        let Self { episode, variant, shape, baseline, .. } = *self;
        let simulated = if workbench.is_some() { small_like(variant, shape) } else { shape };
        let checked = variant.check(simulated)?;
        let mut failure = (checked.verdict != Verdict::Ok)
            .then(|| format!("on the simulator at {simulated}\n{}", checked.describe_findings()));
        let (mut timing, mut recorded) = (None, None);
        let has_gpu = workbench.is_some();
        match workbench {
            // The GPU can judge what the simulator has no model of.
            Some(workbench) if matches!(checked.verdict, Verdict::Ok | Verdict::Unsupported) => {
                let measured = workbench.measure(variant)?;
                failure = measured
                    .as_ref()
                    .err()
                    .map(|mismatch| format!("on the GPU, {mismatch}\n{}", mismatch.map()));
                timing = measured.ok();
            }
            None if failure.is_none() => recorded = self.recorded()?,
            _ => {}
        }
        let estimate = if failure.is_none() { self.estimate(has_gpu)? } else { None };
        Ok(Row {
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
            recorded,
            estimate,
            explanation: self.explain.then_some(checked),
        })
    }

    /// For a kernel with no recorded speed: at the size that is timed, or else that was recorded.
    fn estimate(&self, has_gpu: bool) -> Result<Option<AtSize>> {
        if self.recorded()?.is_some() {
            return Ok(None);
        }
        let shape = if has_gpu { self.shape } else { self.episode.shape_at(HEADLINE_SIDE) };
        let card = default_card(has_gpu.then(Gpu::get).transpose()?)?;
        let plan = self.variant.plan(shape);
        Ok(plan.ok().and_then(|plan| AtSize::of(&plan, &card)))
    }

    fn recorded(&self) -> Result<Option<Recorded>> {
        let (record, shape) = (Record::h100()?, self.episode.shape_at(HEADLINE_SIDE));
        Ok(record
            .timing(self.variant, shape)?
            .zip(record.ceiling(self.variant.ceiling_shape(shape)))
            .map(|(timing, ceiling)| Recorded {
                card: &record.card.name,
                shape,
                gbs: timing.gbs,
                percent_of_ceiling: ceiling.percent(&timing),
            }))
    }
}

/// A few tiles each way, with the same ragged edges as `shape`.
pub(crate) fn small_like(variant: &Variant, shape: Shape) -> Shape {
    let tile = variant.launch().tile();
    let period = COUNTING_SIDE.next_multiple_of(common_multiple(tile.rows.max(1), tile.cols));
    let shrink = |side: usize| side.min(period + side % period);
    Shape::new(shrink(shape.rows), shrink(shape.cols))
}
