//! Which variants a run shows, and at which shape.

use anyhow::Result;

use crate::report::LeftOut;
use crate::{Device, Episode, Shape, Sizes, Variant};

/// The whole series takes any multiple of this. An episode with a larger tile rounds the side up.
const SERIES_STEP: usize = 64;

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
        let usual = unguarded.map_or(part.episode.shape_at(side), |it| it.workload().size_at(side));
        part.shape = Sizes::of(part.variants(), device)?.round_up(size.unwrap_or(usual))?;
    }
    Ok(parts)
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
