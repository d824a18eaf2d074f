//! Which variants a run shows, and at which shape.

use anyhow::{Result, ensure};
use checker::Work;

use crate::record::{SIDES, SIMULATED_SIDE};
use crate::report::LeftOut;
use crate::{Device, Episode, Shape, Sizes, Variant};

/// The whole series takes any multiple of this. An episode with a larger tile rounds the side up.
const SERIES_STEP: u64 = 64;
/// The simulator takes minutes over a product of 1024 x 1024, which has this many.
const MOST_SIMULATED_OPERATIONS: u64 = 1 << 31;

/// One episode's part of a run.
pub(crate) struct Part {
    pub episode: &'static Episode,
    pub shape: Shape,
    /// Groups of earlier variants. In the whole series there are none: each has a row already.
    pub beside: Vec<Vec<&'static Variant>>,
    pub own: Vec<&'static Variant>,
}

impl Part {
    pub fn variants(&self) -> impl Iterator<Item = &'static Variant> {
        self.beside.iter().flatten().chain(&self.own).copied()
    }
}

/// A part for each episode. It refuses a size that they cannot take.
pub(crate) fn parts(
    episodes: &[&'static Episode],
    size: Option<Shape>,
    device: Device,
) -> Result<Vec<Part>> {
    let alone = episodes.len() == 1;
    let part = |&episode: &&'static Episode| Part {
        episode,
        shape: Shape::square(0),
        beside: episode.beside.iter().filter(|_| alone).map(|group| group.to_vec()).collect(),
        own: episode.variants().into(),
    };
    let mut parts: Vec<_> = episodes.iter().map(part).collect();
    let all = || parts.iter().flat_map(Part::variants);
    let side = Sizes::of(all(), device)?.default_side(device);
    let has_a_say = |variant: &&Variant| {
        let tile = variant.launch().tile();
        alone || tile.rows.max(tile.cols) <= SERIES_STEP
    };
    Sizes::of(all().filter(has_a_say), device)?.check(size.unwrap_or(Shape::square(side)))?;

    for part in &mut parts {
        // Beside a kernel that has no guards, even a ragged episode runs on whole tiles.
        let unguarded = part.variants().find(|variant| !variant.is_ragged());
        let shape_at =
            |side| unguarded.map_or(part.episode.shape_at(side), |it| it.workload().size_at(side));
        let sizes = Sizes::of(part.variants(), device)?;
        // A job whose usual matrix has no room runs as it would in a smaller series.
        let smaller = SIDES.into_iter().rev().filter(|&smaller| smaller < side);
        let mut usual = [side].into_iter().chain(smaller).map(shape_at);
        let fitting = usual.find(|&shape| sizes.round_up(shape).is_ok());
        part.shape = sizes.round_up(size.or(fitting).unwrap_or(shape_at(side)))?;
        part.variants().try_for_each(|variant| ensure_it_runs(variant, part.shape, device))?;
    }
    Ok(parts)
}

/// Refuses a shape that the variant's job does not take, or that is too much work to simulate.
fn ensure_it_runs(variant: &Variant, shape: Shape, device: Device) -> Result<()> {
    let workload = variant.workload();
    workload.ensure_it_takes(variant.launch(), shape)?;
    // A variant that cannot be planned says why when its own turn comes.
    if let Ok(Work::Operations(operations)) = variant.plan(shape).map(|plan| workload.work(&plan)) {
        ensure!(
            device.gpu().is_some() || operations <= MOST_SIMULATED_OPERATIONS,
            "{shape} takes {} billion operations, which is too many to simulate; try --size {}",
            operations / 1_000_000_000,
            workload.size_at(SIMULATED_SIDE).as_option()
        );
    }
    Ok(())
}

/// Takes out the variants that the card is too old for, and says which they were.
pub(crate) fn leave_out_the_too_new(parts: &mut [Part], device: Device) -> Vec<LeftOut> {
    let mut left_out = Vec::new();
    let Some(gpu) = device.gpu() else { return left_out };
    for group in parts.iter_mut().flat_map(|part| part.beside.iter_mut().chain([&mut part.own])) {
        group.retain(|variant| {
            // One that does not even compile stays, so that its error is shown.
            let why = variant.program().ok().and_then(|program| gpu.too_old_for(&program));
            let Some(reason) = why else { return true };
            left_out.push(LeftOut { variant: variant.name(), reason });
            false
        });
    }
    left_out
}
