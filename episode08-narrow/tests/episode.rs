//! Narrow elements waste no sector. They waste requests, until they travel in words.

use common::testing::costs;
use common::{Shape, Variant};
use episode08_narrow::{BYTES, BYTES_IN_WORDS, EPISODE, HALVES, HALVES_IN_WORDS};

common::episode_tests!(EPISODE);

#[test]
fn words_fill_four_sectors_with_every_request() {
    assert_eq!(costs(&HALVES).unwrap(), (Some(2.0), Some(2.0), Some(1.0)));
    assert_eq!(costs(&BYTES).unwrap(), (Some(1.0), Some(1.0), Some(1.0)));
    for variant in [&HALVES_IN_WORDS, &BYTES_IN_WORDS] {
        assert_eq!(costs(variant).unwrap(), (Some(4.0), Some(4.0), Some(1.0)));
    }
}

#[test]
fn the_same_sectors_take_a_half_or_a_quarter_of_the_requests() {
    let loads = |variant: &Variant| {
        let counters = variant.simulate(Shape::square(128)).unwrap().outcome.counters();
        (counters.global_load_sectors, counters.global_load_requests)
    };
    assert_eq!([&HALVES, &HALVES_IN_WORDS].map(loads), [(1024, 512), (1024, 256)]);
    assert_eq!([&BYTES, &BYTES_IN_WORDS].map(loads), [(512, 512), (512, 128)]);
}
