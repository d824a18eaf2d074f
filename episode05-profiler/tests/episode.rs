//! The order of the blocks is all that changed.

use common::Shape;
use common::testing::costs;
use episode05_profiler::{EPISODE, WALK_DOWN};

common::episode_tests!(EPISODE);

#[test]
fn every_counter_is_still_at_its_ideal() {
    assert_eq!(costs(&WALK_DOWN).unwrap(), (Some(4.0), Some(4.0), Some(1.0)));
}

#[test]
fn blocks_that_follow_each_other_write_side_by_side() {
    let tile = WALK_DOWN.launch().tile();
    let blocks = WALK_DOWN.simulate(Shape::square(4 * tile.cols)).unwrap().outcome.footprints;
    let first_cell = |block: usize| blocks[block].lowest_store.as_ref().unwrap().offset as u64 / 4;
    assert_eq!([0, 1, 2].map(first_cell), [0, tile.cols, 2 * tile.cols]);
}
