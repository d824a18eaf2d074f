//! Each episode's kernels are right, and cost what its chapter says.

mod attention;
mod product;
mod registers;
mod scan;
mod softmax;
mod sum;
mod tensor;
mod warpgroup;
mod workloads;

use common::gpu::Gpu;
use common::record::SIMULATED_SIDE;
use common::{Shape, Variant, testing};
use simulator::Counters;

#[test]
#[ignore = "needs a GPU"]
fn every_variant_is_right_on_the_gpu() {
    for episode in part_two::EPISODES {
        testing::exact_on_the_gpu(episode).unwrap();
    }
}

/// The driver's path has code of its own: it clears buffers, and makes several launches.
#[test]
#[ignore = "needs a GPU, real or simulated"]
fn the_driver_tells_right_from_wrong() {
    let gpu = Gpu::real_or_simulated().unwrap();
    for episode in [&part_two::sum::EPISODE, &part_two::scan::EPISODE] {
        for variant in episode.variants() {
            assert!(variant.validate_on(gpu, episode.shape_at(SIMULATED_SIDE)).unwrap().is_ok());
        }
    }
    let too_few_blocks = part_two::product::TILES.clone().options("--grid 2x1");
    let mismatch = too_few_blocks.validate_on(gpu, Shape::square(64)).unwrap().err().unwrap();
    assert_eq!(mismatch.unwritten, 32 * 64);
}

fn counters(variant: &Variant, shape: Shape) -> Counters {
    variant.simulate(shape).unwrap().outcome.counters()
}

/// Why a variant does not take a shape.
fn refusal(variant: &Variant, shape: Shape) -> String {
    format!("{:#}", variant.check(shape).err().expect("it took the shape"))
}
