//! The checked-in recordings agree with the simulator, and at a release are of today's kernels.

use common::record::profile::{COUNTERS, Profile};
use common::record::{Found, HEADLINE_SIDE, Record};
use series::SERIES;

#[test]
#[ignore = "needs a few seconds to simulate the whole series"]
fn every_counter_of_every_recorded_variant_equals_nsight_computes() {
    let profile = Profile::h100().unwrap();
    let mut compared = 0;
    for variant in SERIES.iter().flat_map(|episode| episode.variants()) {
        let launch = profile.launch_with(variant, COUNTERS[0]).unwrap();
        let Some(launch) = launch.and_then(Found::if_current) else { continue };
        let simulated = variant.simulate(launch.shape).unwrap().outcome.counters();
        assert_eq!(
            simulated.named().map(|(_, total)| total),
            COUNTERS.map(|metric| launch.metrics[metric] as u64),
            "{}",
            variant.name()
        );
        compared += 1;
    }
    assert!(compared > 0, "no variant has the fingerprint of its profile");
}

#[test]
#[ignore = "before a release: until then, a figure of older code is only marked"]
fn every_recorded_figure_is_of_todays_kernels() {
    fn is_current<T>(found: Option<Found<T>>) -> bool {
        found.and_then(Found::if_current).is_some()
    }
    let (record, profile) = (Record::h100().unwrap(), Profile::h100().unwrap());
    let mut to_record = Vec::new();
    for episode in SERIES {
        for variant in episode.variants() {
            let speed = record.speed(variant, episode.shape_at(HEADLINE_SIDE)).unwrap();
            if !is_current(speed) || !is_current(profile.launch_with(variant, COUNTERS[0]).unwrap())
            {
                to_record.push(variant.name());
            }
        }
        let experiments = episode.experiments().iter().map(|experiment| experiment.name());
        to_record.extend(
            experiments.filter(|name| !is_current(record.experiment(episode, name).unwrap())),
        );
    }
    assert!(
        to_record.is_empty(),
        "the H100 has not run today's {to_record:?}. On one, run:\n\
         cargo run --release -p benches -- --record common/recordings/results\n\
         cargo run --release -- profile --record common/recordings/profiles"
    );
}

#[test]
#[ignore = "before a release: until then, a figure of older code is only marked"]
fn all_of_part_two_is_recorded_in_one_run_with_its_peers() {
    let [_, record] = Record::built_in().unwrap();
    let mut to_record = Vec::new();
    for episode in part_two::EPISODES {
        let shape = episode.shape_at(HEADLINE_SIDE);
        for variant in episode.variants() {
            let speed = record.speed(variant, shape).unwrap().and_then(Found::if_current);
            to_record.extend(speed.is_none().then_some(variant.name()));
            let peers = variant.workload().peers().iter();
            to_record.extend(peers.filter(|peer| record.peer(peer, shape).is_none()));
        }
    }
    assert!(
        to_record.is_empty(),
        "the {} has not run today's {to_record:?}. On one, run:\n\
         cargo run --release -p benches -- --part-two --record common/recordings/results",
        record.card.name
    );
}
