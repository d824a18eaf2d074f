//! Each episode's estimate, against its recorded time and what Nsight Compute saw.

use card::Card;
use common::record::profile::Profile;
use common::record::{Found, HEADLINE_SIDE, Record};
use common::{Episode, Variant};
use estimate::{Cause, Estimate, Limit};

const DRAM: &str = "dram__throughput.avg.pct_of_peak_sustained_elapsed";
const L2: &str = "lts__throughput.avg.pct_of_peak_sustained_elapsed";
const WAITING: &str = "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct";
/// The profiler's percentages are of a peak that nothing reaches. From here on, a unit is full.
const FULL: f64 = 75.0;
/// For these the profiler shows only L2 as full. But episode 04's tile, held to as few bytes in
/// flight, is just as slow, so the estimate must blame those instead.
const SHORT_OF_BYTES_IN_FLIGHT: [&str; 2] = ["halves, one by one", "bytes, one by one"];

fn variants() -> impl Iterator<Item = (&'static Episode, &'static Variant)> {
    series::SERIES.iter().flat_map(|&it| it.variants().iter().map(move |&variant| (it, variant)))
}

fn estimate(episode: &Episode, variant: &Variant) -> Estimate {
    let plan = variant.plan(episode.shape_at(HEADLINE_SIDE)).unwrap();
    estimate::of(&plan, Card::h100()).unwrap()
}

/// A variant that a reader has edited has no profile, and is passed over.
#[test]
fn each_limit_agrees_with_the_recorded_profile() {
    let profile = Profile::h100().unwrap();
    let mut compared = 0;
    for (episode, variant) in variants() {
        let Some(profiled) =
            profile.launch_with(variant, DRAM).unwrap().and_then(Found::if_current)
        else {
            continue;
        };
        if SHORT_OF_BYTES_IN_FLIGHT.contains(&variant.name()) {
            let advice = estimate(episode, variant).advice.text;
            assert!(advice.contains("too few bytes on their way"), "{advice}");
            continue;
        }
        let [dram, l2, waiting] = [DRAM, L2, WAITING].map(|metric| profiled.metrics[metric]);
        let counters = variant.simulate(episode.shape_at(256)).unwrap().outcome.counters();
        let passes = counters.shared_load_wavefronts.max(counters.global_load_sectors);
        let has_costly_loads = passes >= 32 * counters.global_load_requests && dram < 50.0;
        let seen = match () {
            // L2 is always about as busy as DRAM when DRAM is full, since all of it passes through.
            () if dram >= FULL => Limit::Dram,
            () if l2 >= FULL => Limit::L2,
            () if has_costly_loads => Limit::SmMemory,
            () if waiting >= FULL => Limit::BytesInFlight,
            () => panic!("the profile of `{}` shows no limit", variant.name()),
        };
        assert_eq!(estimate(episode, variant).limit, seen, "{}", variant.name());
        compared += 1;
    }
    assert!(compared > 0);
}

#[test]
fn each_episode_is_estimated_within_15_percent_of_its_recorded_time() {
    let record = Record::h100().unwrap();
    for (episode, variant) in variants() {
        let Some(speed) = record
            .speed(variant, episode.shape_at(HEADLINE_SIDE))
            .unwrap()
            .and_then(Found::if_current)
        else {
            continue;
        };
        let Estimate { microseconds, caveats, .. } = estimate(episode, variant);
        let error = microseconds / speed.timing.median_us - 1.0;
        assert!(
            error.abs() < 0.15 && caveats.is_empty(),
            "{}: {error} {caveats:?}",
            variant.name()
        );
    }
}

#[test]
#[ignore = "simulates large products, which takes half a minute"]
fn each_kernel_of_part_two_is_estimated_within_20_percent_of_its_recorded_time() {
    let (mut compared, mut misses) = (0, Vec::new());
    for episode in series::all().skip(series::SERIES.len()) {
        let (record, shape) =
            (Record::of_episode(episode).unwrap(), episode.shape_at(HEADLINE_SIDE));
        let (_, card) = Card::built_in().find(|(_, card)| card.name == record.card.name).unwrap();
        for variant in episode.variants() {
            let Some(speed) = record.speed(variant, shape).unwrap().and_then(Found::if_current)
            else {
                continue;
            };
            let plan = variant.plan(shape).unwrap();
            let launches = plan.earlier.iter().chain([&plan]);
            let estimates: Vec<_> = launches.map(|it| estimate::of(it, card).unwrap()).collect();
            let microseconds: f64 = estimates.iter().map(|it| it.microseconds).sum();
            let percent = 100.0 * (microseconds / speed.timing.median_us - 1.0);
            // No model can tell the order in which a card runs blocks that wait for each other.
            let mut doubts = estimates.iter().filter_map(|it| it.caveats.first());
            let doubt = doubts.find(|caveat| caveat.cause != Cause::BlocksWait);
            println!("{percent:+4.0}%  {}", variant.name());
            if percent.abs() > 20.0 || doubt.is_some() {
                misses.push((variant.name(), percent, doubt.copied()));
            }
            compared += 1;
        }
    }
    assert!(compared > 0 && misses.is_empty(), "{misses:?}");
}

/// Chapter 06 says that this matrix fits in L2.
#[test]
fn a_matrix_that_fits_in_l2_is_not_limited_by_dram() {
    let limit = |variant: &Variant| {
        let plan = variant.plan(launch::Shape::square(2048)).unwrap();
        estimate::of(&plan, Card::h100()).unwrap().limit
    };
    let limits = [&episode06_vector::VECTOR, &episode06_vector::SWIZZLED].map(limit);
    assert_eq!(limits, [Limit::SmMemory, Limit::L2]);
}
