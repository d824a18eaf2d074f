use common::Shape;
use common::testing::sound_at;
use part_two::product::{EPISODE, NAIVE, TILES};

use crate::{counters, refusal};

#[test]
fn each_is_exact_on_one_tile_and_on_several() {
    sound_at(EPISODE.variants(), &[32, 64].map(Shape::square)).unwrap();
}

#[test]
fn a_tile_of_32_leaves_one_global_load_in_32() {
    let [naive, tiles] = [&NAIVE, &TILES].map(|it| counters(it, Shape::square(32)));
    assert_eq!(naive.global_load_requests, 32 * tiles.global_load_requests);
}

#[test]
fn a_matrix_that_is_no_square_of_whole_tiles_is_refused() {
    assert!(refusal(&TILES, Shape::square(100)).ends_with("--size 128"));
    assert!(refusal(&TILES, Shape::new(64, 32)).ends_with("--size 64"));
}
