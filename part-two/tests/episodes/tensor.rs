use common::Shape;
use common::testing::sound_at;
use part_two::tensor::{EPISODE, FRAGMENTS, STAGES, SWIZZLED};

use crate::{counters, refusal};

/// One tile has fewer steps than the ring has places, and four tiles have more.
#[test]
fn each_is_exact_on_one_tile_and_on_several() {
    sound_at(EPISODE.variants(), &[Shape::square(128)]).unwrap();
    sound_at(&[&STAGES], &[Shape::square(256)]).unwrap();
}

#[test]
fn the_swizzle_takes_away_an_8_way_conflict() {
    let [plain, swizzled] =
        [&FRAGMENTS, &SWIZZLED].map(|it| counters(it, Shape::square(128)).shared_load_wavefronts);
    // Each of 4 warps loads 8 fragments for every 16 of k, and a fragment has 4 quarters.
    assert_eq!(swizzled, 4 * 8 * (128 / 16) * 4);
    assert_eq!(plain, 8 * swizzled);
}

#[test]
fn part_of_a_tile_is_refused() {
    assert!(refusal(&STAGES, Shape::square(192)).contains("--size 256"));
}
