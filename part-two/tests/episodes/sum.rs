use common::Shape;
use common::testing::sound_at;
use part_two::sum::{EPISODE, MORE, SHUFFLES, TREE};

use crate::refusal;

#[test]
fn each_is_exact_at_any_length() {
    sound_at(EPISODE.variants(), &[1, 1023, 16_411].map(|length| Shape::new(1, length))).unwrap();
}

#[test]
fn shuffles_leave_one_barrier_of_ten() {
    let barriers = |it: &common::Variant| it.simulate(Shape::new(1, 256)).unwrap().outcome.barriers;
    assert_eq!([&TREE, &SHUFFLES, &MORE].map(barriers), [10, 1, 1]);
}

#[test]
fn a_matrix_is_refused() {
    assert!(refusal(&MORE, Shape::square(1000)).ends_with("--size 1x1000"));
    assert!(refusal(&MORE, Shape::new(1, u64::MAX)).ends_with("--size 1x1073741824"));
}
