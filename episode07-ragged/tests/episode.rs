//! Any shape is exact, and the shift keeps the stores on sector boundaries.

use common::Shape;
use episode07_ragged::{EPISODE, GUARDED, SHIFTED};

common::episode_tests!(EPISODE);

#[test]
fn sides_around_every_boundary_are_sound() {
    let sides = [1, 2, 7, 9, 57, 63, 64, 65, 71, 127, 129];
    for variant in EPISODE.variants() {
        for shape in sides.into_iter().flat_map(|rows| sides.map(|cols| Shape::new(rows, cols))) {
            assert!(variant.simulate(shape).unwrap().is_sound(), "{} at {shape}", variant.name());
        }
    }
}

#[test]
fn only_the_sector_where_two_rows_meet_is_written_twice() {
    let shape = Shape::new(255, 64);
    let [guarded, shifted] = [&GUARDED, &SHIFTED]
        .map(|variant| variant.simulate(shape).unwrap().outcome.counters().global_store_sectors);
    let rows_that_start_mid_sector = shape.cols / 8 * 7;
    assert_eq!(shifted, shape.bytes() / 32 + rows_that_start_mid_sector);
    assert!(guarded > shifted + shifted / 6);
}
