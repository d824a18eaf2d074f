//! The threads load less and less of the tile, and each usual mistake is named.

use common::testing::costs;
use common::{Device, Shape};
use episode09_async::{CP_ASYNC, EPISODE, TMA};

common::episode_tests!(EPISODE);

#[test]
fn no_thread_stores_into_the_tile_and_with_tma_none_loads_from_the_input() {
    let [copies, tma] = [&CP_ASYNC, &TMA]
        .map(|variant| variant.simulate(Shape::square(64)).unwrap().outcome.counters());
    assert_eq!((copies.global_load_requests, copies.shared_store_wavefronts), (32, 0));
    assert_eq!((tma.global_load_requests, tma.shared_store_wavefronts), (0, 0));
}

#[test]
fn the_swizzle_of_tma_leaves_a_4_way_conflict() {
    assert_eq!(costs(&CP_ASYNC).unwrap(), (Some(16.0), Some(16.0), Some(1.0)));
    assert_eq!(costs(&TMA).unwrap(), (None, Some(16.0), Some(4.0)));
}

#[test]
fn each_variant_asks_for_no_newer_card_or_driver_than_it_needs() {
    for (variant, capability) in [(&CP_ASYNC, 80), (&TMA, 90)] {
        let program = variant.program().unwrap();
        assert_eq!(program.architecture().number(), capability);
        assert!(program.ptx().contains(".version 8.0\n"));
    }
}

#[test]
fn each_usual_mistake_is_named_with_its_cure() {
    let mistakes = EPISODE.experiment("mistakes").unwrap();
    let sheet = mistakes.run(Device::Simulator, Shape::square(64)).unwrap().unwrap();
    let verdicts: Vec<_> = sheet.cells.iter().map(|row| row[1].as_str().unwrap()).collect();
    assert_eq!(verdicts, ["ok", "race", "race", "misaligned", "not launched"]);
    for cure in ["must wait for it", "fence.proxy.async", "place in its array", "pad each row"] {
        assert!(sheet.conclusion.contains(cure), "{cure} is not in {}", sheet.conclusion);
    }
}
