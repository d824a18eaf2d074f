use common::Shape;
use common::testing::sound_at;
use part_two::attention::{EPISODE, FUSED, PRODUCER};

use crate::{counters, refusal};

/// Three steps go round a ring of two.
#[test]
fn each_is_right_on_several_heads_and_steps() {
    sound_at(EPISODE.variants(), &[Shape::new(2, 128)]).unwrap();
    sound_at(EPISODE.variants(), &[Shape::new(1, 384)]).unwrap();
}

#[test]
fn no_score_is_ever_stored() {
    let counters = counters(&FUSED, Shape::new(1, 256));
    assert_eq!(counters.shared_store_wavefronts, 0);
    // A request stores 32 pairs of the output.
    assert_eq!(counters.global_store_requests, 256 * 128 / 64);
}

#[test]
fn part_of_a_tile_is_refused() {
    assert!(refusal(&PRODUCER, Shape::new(2, 200)).contains("--size 2x256"));
}
