//! The tests that every episode has.

use anyhow::{Context, Result, ensure};
use diagnostic::Verdict;

use crate::gpu::Gpu;
use crate::record::HEADLINE_SIDE;
use crate::report::Traffic;
use crate::{Device, Episode, Shape, Sizes, Variant};

/// Declares an episode's two standard tests: sound on the simulator, and exact on a GPU.
#[macro_export]
macro_rules! episode_tests {
    ($episode:expr) => {
        #[test]
        fn every_variant_is_sound_on_the_simulator() {
            $crate::testing::sound_on_the_simulator(&$episode).unwrap();
        }

        #[test]
        #[ignore = "needs a GPU"]
        fn every_variant_is_exact_on_the_gpu() {
            $crate::testing::exact_on_the_gpu(&$episode).unwrap();
        }
    };
}

/// Fails unless every variant is exact and free of faults, on one tile and on several.
pub fn sound_on_the_simulator(episode: &Episode) -> Result<()> {
    for variant in episode.variants() {
        let (side, usual) = (variant.side_of_whole_tiles(), episode.shape_at(HEADLINE_SIDE));
        // A ragged edge stays as it is.
        let tiles = |count: u64, whole: u64| whole.min(count * side + whole % side);
        let one = Shape::new(usual.rows.min(side), usual.cols.min(side));
        sound_at(&[variant], &[one, Shape::new(tiles(3, usual.rows), tiles(3, usual.cols))])?;
    }
    Ok(())
}

/// Fails unless each variant is right and free of faults at each of these shapes.
pub fn sound_at(variants: &[&Variant], shapes: &[Shape]) -> Result<()> {
    for variant in variants {
        for &shape in shapes {
            let checked = variant.check(shape)?;
            ensure!(
                checked.verdict == Verdict::Ok,
                "`{}` at {shape}:\n{}",
                variant.name(),
                checked.describe_findings()
            );
        }
    }
    Ok(())
}

/// Fails unless every variant is exact on the GPU at the default size, or at `EPISODES_TEST_SIDE`,
/// which lets a slow tool such as racecheck use a smaller one.
pub fn exact_on_the_gpu(episode: &Episode) -> Result<()> {
    let gpu = Gpu::get()?;
    let sizes = Sizes::of(episode.variants().iter().copied(), Device::Gpu(gpu))?;
    let side = std::env::var("EPISODES_TEST_SIDE")
        .map_or(Ok(sizes.default_side(Device::Gpu(gpu))), |side| side.parse());
    let shape = episode.shape_at(side.context("EPISODES_TEST_SIDE must be a whole number")?);
    sizes.check(shape)?;
    let mut tested = 0;
    for variant in episode.variants() {
        if let Some(why) = gpu.too_old_for(&variant.program()?) {
            terminal::note(format_args!("`{}` is left out: {why}", variant.name()));
            continue;
        }
        variant
            .validate_on(gpu, shape)?
            .with_context(|| format!("`{}` at {shape}", variant.name()))?;
        tested += 1;
    }
    ensure!(tested > 0, "the {} is too old for every variant", gpu.card().name);
    Ok(())
}

/// A variant's sectors per load, sectors per store and conflict degree on a few tiles.
pub fn costs(variant: &Variant) -> Result<(Option<f64>, Option<f64>, Option<f64>)> {
    let shape = variant.small_like(variant.workload().size_at(HEADLINE_SIDE));
    let traffic = Traffic::of(&variant.simulate(shape)?.outcome, shape);
    Ok((
        traffic.load_sectors_per_request,
        traffic.store_sectors_per_request,
        traffic.conflict_degree,
    ))
}
