//! A job that `common` has never heard of gets all that a transpose gets: validation on both
//! devices, a time, a recording and its charts.

mod declared;

use book::Pages;
use common::gpu::{Gpu, Timing};
use common::record::{HEADLINE_SIDE, Record, Yardstick};
use common::{DeviceChoice, Episode, RunOptions, Shape, Variant, testing};
use declared::{PEER, PRODUCT, PRODUCTS, SUM, SUMS};

static EPISODES: [&Episode; 2] = [&SUMS, &PRODUCTS];

/// Each with blocks that are further apart than its kernel thinks, so that some work is not done.
fn with_too_few_blocks() -> [(Variant, Shape); 2] {
    [
        (SUM.clone().tile(1, 2048), Shape::new(1, 4099)),
        (PRODUCT.clone().tile(32, 16), Shape::square(32)),
    ]
}

#[test]
fn the_simulator_tells_right_from_wrong() {
    for episode in EPISODES {
        testing::sound_on_the_simulator(episode).unwrap();
    }
    let options = RunOptions { device: DeviceChoice::Sim, ..RunOptions::default() };
    assert!(common::run(&EPISODES, &options).unwrap());
    for (variant, shape) in with_too_few_blocks() {
        assert_eq!(variant.check(shape).unwrap().verdict.to_string(), "wrong");
    }
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn the_driver_tells_right_from_wrong() {
    let gpu = Gpu::real_or_simulated().unwrap();
    let [sum, product] = with_too_few_blocks();
    for (right, (wrong, shape), wrong_cells) in [(&SUM, sum, 1), (&PRODUCT, product, 512)] {
        assert!(right.validate_on(gpu, shape).unwrap().is_ok());
        assert_eq!(wrong.validate_on(gpu, shape).unwrap().err().unwrap().wrong, wrong_cells);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn each_is_timed_in_its_own_unit() {
    let options = RunOptions { device: DeviceChoice::Gpu, ..RunOptions::default() };
    assert!(common::run(&EPISODES, &options).unwrap());
    let timing = PRODUCT.time_on(Gpu::get().unwrap(), Shape::square(160)).unwrap();
    assert!((timing.rate() * timing.median_us * 1e3 / 8_192_000.0 - 1.0).abs() < 1e-3);
}

#[test]
fn a_recording_and_its_chart_set_bytes_against_a_copy_and_operations_against_the_peer() {
    let timing = |median_us, gbs| Timing { median_us, spread_percent: 0.0, gbs, gflops: None };
    let [vector, matrix] = EPISODES.map(|episode| episode.shape_at(HEADLINE_SIDE));
    // Reading a vector is as many bytes as copying half of it, and one float is written.
    let half = Shape::new(1, vector.cols / 2 + 1);
    assert_eq!(SUM.yardstick(vector).unwrap(), Some(Yardstick::Copy(half)));

    let mut record = Record::h100().unwrap().clone();
    let mut ceiling = record.ceilings[0];
    (ceiling.shape, ceiling.memcpy, ceiling.copy16) = (half, timing(1.0, 90.0), timing(1.0, 200.0));
    record.ceilings.push(ceiling);
    record.add_variant(&SUM, vector, timing(1.0, 150.0)).unwrap();
    let product_in = |median_us| timing(median_us, 1.0).with_operations(8_000_000);
    record.add_variant(&PRODUCT, matrix, product_in(8.0)).unwrap();
    record.add_peer(PEER, &PRODUCT.plan(matrix).unwrap(), PRODUCT.workload(), product_in(2.0));

    let root = tempfile::tempdir().unwrap();
    let results = root.path().join("benches/results");
    std::fs::create_dir_all(&results).unwrap();
    common::record::store::Destination::open(&results, &record.card)
        .unwrap()
        .save(&record)
        .unwrap();
    let pages = Pages::of_episodes(root.path(), &EPISODES).unwrap();
    for (page, shown) in [
        ("{{ ladder(['sum']) }}", "sum: 150 GB/s · 75.0%"),
        ("{{ ladder(['product'], ['another product']) }}", "product: 1,000 GFLOP/s · 25.0%"),
        ("{{ sizes(['product']) }}", "another product: from 4,000 GFLOP/s at 256"),
        ("{{ counts('product').threads }}", "256"),
    ] {
        let filled = pages.expand("page.md", page).unwrap();
        assert!(filled.contains(shown), "{filled}");
    }
}
