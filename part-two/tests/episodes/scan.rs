use common::Shape;
use common::testing::sound_at;
use part_two::scan::{EPISODE, LOOK_BACK};

use crate::refusal;

#[test]
fn each_is_exact_in_every_order_of_blocks() {
    sound_at(EPISODE.variants(), &[4, 50_004].map(|length| Shape::new(1, length))).unwrap();
}

#[test]
fn a_length_that_is_no_whole_number_of_quads_is_refused() {
    assert!(refusal(&LOOK_BACK, Shape::new(1, 1001)).ends_with("--size 1x1004"));
}
