use common::Shape;
use common::testing::sound_at;
use part_two::softmax::{EPISODE, KEPT, PASSES, RUNNING};

use crate::{counters, refusal};

#[test]
fn each_is_close_on_short_rows_and_on_long_ones() {
    let shapes = [Shape::new(3, 4), Shape::new(3, 1100), Shape::new(2, 4096)];
    sound_at(EPISODE.variants(), &shapes).unwrap();
    sound_at(&[&PASSES, &RUNNING], &[Shape::new(1, 5000)]).unwrap();
}

#[test]
fn the_row_is_loaded_three_times_then_twice_then_once() {
    let shape = Shape::new(1, 4096);
    let loads = |variant| counters(variant, shape).global_load_sectors * 32 / shape.bytes();
    assert_eq!([&PASSES, &RUNNING, &KEPT].map(loads), [3, 2, 1]);
}

#[test]
fn a_row_that_is_too_long_to_keep_is_refused() {
    assert!(refusal(&KEPT, Shape::new(2, 4100)).ends_with("--size 2x4096"));
}
