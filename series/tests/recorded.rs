//! The checked-in recordings belong to the kernels as they are, and agree with the simulator.

use common::record::{HEADLINE_SIDE, Record};
use series::SERIES;
use series::profile::{COUNTERS, Profile};

#[test]
#[ignore = "needs the episodes as they were recorded"]
fn every_counter_of_every_recorded_variant_equals_nsight_computes() {
    let profile = Profile::h100().unwrap();
    let mut compared = 0;
    for variant in SERIES.iter().flat_map(|episode| episode.variants()) {
        // A reader's own or edited variant has no recording.
        let Some(launch) = profile.launch_with(variant, COUNTERS[0]).unwrap() else { continue };
        let simulated = variant.simulate(launch.shape).unwrap().outcome.counters();
        assert_eq!(
            simulated.named().map(|(_, total)| total),
            COUNTERS.map(|metric| launch.metrics[metric] as u64),
            "{}",
            variant.name()
        );
        compared += 1;
    }
    let recorded =
        profile.launches.iter().filter(|launch| launch.metrics.contains_key(COUNTERS[0])).count();
    assert_eq!(compared, recorded, "a kernel was edited since its profile was recorded");
}

#[test]
#[ignore = "needs the episodes as they were recorded"]
fn the_recorded_speeds_are_of_the_kernels_as_they_are() {
    let record = Record::h100().unwrap();
    for episode in SERIES {
        for variant in episode
            .variants()
            .iter()
            .filter(|variant| record.results.iter().any(|speed| speed.variant == variant.name()))
        {
            let timing = record.timing(variant, episode.shape_at(HEADLINE_SIDE)).unwrap();
            assert!(timing.is_some(), "`{}` was edited since it was recorded", variant.name());
        }
    }
    assert!(record.card.name.contains("H100") && !record.results.is_empty());
}

#[test]
#[ignore = "needs the episodes as they were recorded"]
fn the_experiments_are_of_the_episodes_as_they_are() {
    let record = Record::h100().unwrap();
    let is_current = |name: &str| {
        SERIES.iter().any(|episode| record.experiment(episode, name).unwrap().is_some())
    };
    assert!(
        record.experiments.iter().all(|result| is_current(&result.name))
            && record.experiments.len() >= 3
    );
}

#[test]
fn format_version_1_opens_whole() {
    let is_whole = |stored: &str, reread: serde_json::Value| {
        reread == serde_json::from_str::<serde_json::Value>(stored).unwrap()
    };
    let (record, profile) =
        (include_str!("formats/record-1.json"), include_str!("formats/profile-1.json"));
    assert!(is_whole(record, serde_json::to_value(Record::parse(record).unwrap()).unwrap()));
    assert!(is_whole(profile, serde_json::to_value(Profile::parse(profile).unwrap()).unwrap()));
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let refusal = |json| Record::parse(json).unwrap_err().to_string();
    assert!(refusal(r#"{"format_version": 99}"#).contains("update the project"));
    assert!(refusal(r#"{"format_version": 1}"#).contains("incomplete"));
    assert!(refusal("[]").contains("no format_version"));
}
