//! Running and profiling the series with no GPU.

use crate::{episodes, finish};

/// The smallest side that fits every episode's tile, however a reader has changed those.
fn side() -> u64 {
    let variants = series::SERIES.iter().flat_map(|episode| episode.variants()).copied();
    let sizes = common::Sizes::of(variants, common::Device::Simulator).unwrap();
    (1..).find(|&side| sizes.check(common::Shape::square(side)).is_ok()).unwrap()
}

fn small(words: &str) -> std::process::Command {
    episodes(&format!("{words} --size {}", side()))
}

#[test]
fn with_no_command_every_episode_runs_on_the_simulator() {
    let report = finish(&mut small("--json")).json();
    assert_eq!(report["device"], "sim");
    let rows = report["results"].as_array().unwrap();
    assert_eq!(
        rows.len(),
        series::SERIES.iter().map(|episode| episode.variants().len()).sum::<usize>()
    );
    assert!(rows.iter().all(|row| row["exact"] == true && row["timing"].is_null()));
}

#[test]
#[ignore = "needs the episodes with their own tiles"]
fn the_series_takes_any_multiple_of_64_and_a_larger_tile_rounds_it_up() {
    let report = finish(&mut episodes("--size 192 --json")).json();
    for row in report["results"].as_array().unwrap() {
        assert_eq!(row["rows"], if row["episode"] == "episode08-narrow" { 256 } else { 192 });
    }
    finish(&mut episodes("--size 96")).assert_says(2, &["not a multiple of the tile, 64"]);
    finish(&mut episodes("run 8 --size 192")).assert_says(2, &["not a multiple of the tile, 128"]);
}

#[test]
fn episode_03_stands_beside_the_copy_and_one_naive_kernel() {
    for name in ["3", "03", "shared", "episode03", "Episode03-shared/"] {
        let report = finish(&mut small(&format!("run {name} --json"))).json();
        let names: Vec<_> = report["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["variant"].clone())
            .collect();
        assert!(names[0] == "copy" && names[1].as_str().unwrap().starts_with("naive"));
        assert_eq!(names[2..], ["tile, width 32", "tile, width 33"]);
    }
}

#[test]
#[ignore = "needs the episodes with their own lessons"]
fn the_table_says_where_it_ran_and_labels_recorded_speeds() {
    finish(&mut episodes("--size 64")).assert_says(0, &["8192 x 8192 or, if ragged, 8191 x 8193"]);
    let finished = finish(&mut episodes(
        "run 3 --size 64 --explain --experiment banks --experiment no-barrier",
    ));
    finished.assert_says(
        0,
        &[
            "on the simulator, because",
            "were recorded on an NVIDIA H100",
            "naive, writes along rows",
            "32-way",
            "█",
            "32 different words",
            "broadcast",
            "expected failure",
        ],
    );
    finish(&mut episodes("run 4 --size 64"))
        .assert_says(0, &["since this needs a GPU", "blocks/SM"]);
}

#[test]
fn an_episode_of_part_two_goes_by_its_name_and_refuses_what_it_cannot_take() {
    let report = finish(&mut episodes("run sum --size 1x1000 --json")).json();
    let rows = report["results"].as_array().unwrap();
    assert!(rows.len() == 3 && rows.iter().all(|row| row["exact"] == true && row["cols"] == 1000));
    for (words, fix) in [
        ("run sum --size 1000", "--size 1x1000"),
        ("run part-two/scan/ --size 1x1001", "--size 1x1004"),
        ("run softmax --size 2x5000", "--size 2x4096"),
        ("run registers --size 200", "--size 256"),
        ("run product --size 4096", "too many to simulate; try --size 128"),
    ] {
        finish(&mut episodes(words)).assert_says(2, &[fix]);
    }
}

#[test]
fn colour_is_for_terminals_and_no_color_wins() {
    let is_coloured = |variables: &[(&str, &str)]| {
        finish(small("run 1").env_remove("NO_COLOR").envs(variables.iter().copied()))
            .out
            .contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(finish(small("run 1").stdout(writer)).status, 0);
}

#[test]
#[ignore = "needs the episodes with their own tiles"]
fn a_size_that_cannot_run_is_refused_with_the_nearest_that_can() {
    for (words, fix) in [
        ("run 3 --size 0", "--size 32"),
        ("run 3 --size 1000", "--size 992"),
        ("run --size 96", "--size 128"),
        ("run 3 --size 64x256", "--size 128"),
        ("run 1 --size 99999999999999999999999", "the nearest size that works is --size"),
        ("run 7 --size 9000000x2", "--size 4194240x2"),
    ] {
        finish(&mut episodes(words)).assert_says(2, &[fix]);
    }
}

#[test]
fn bad_calls_are_refused_with_the_fix() {
    for (words, fix) in [
        ("run 3 --size 0", "the nearest size that works is --size"),
        ("run 1 --size -32", "give one whole number"),
        ("run 99", "episode03-shared"),
        ("run 3 --experiment nothing", "no-barrier, banks"),
        ("run 1 --device gpu", "--device sim"),
        ("new next", "run it inside one"),
    ] {
        let finished = finish(&mut episodes(words));
        finished.assert_says(2, &[fix]);
        assert_eq!(finished.out, "");
    }
}

#[test]
#[ignore = "needs a few seconds to simulate"]
fn with_no_gpu_the_profile_is_the_recorded_one() {
    finish(&mut episodes("profile 5")).assert_says(
        0,
        &["No live profile", "recorded on the NVIDIA H100", "counters are equal", "DRAM busy"],
    );
    finish(&mut episodes("profile sum")).assert_says(2, &["no recorded profile", "--explain"]);
    finish(&mut episodes("profile 1 --record never.json"))
        .assert_says(2, &["needs a GPU and Nsight Compute"]);
}

#[test]
fn the_doctor_says_how_to_get_what_is_missing() {
    let finished = finish(
        episodes("doctor")
            .env("EPISODES_NVRTC", "/no/such/folder")
            .env("EPISODES_CLANG", "no-such-clang"),
    );
    finished.assert_says(
        0,
        &["driver", "card", "point it at an NVRTC", "correct it or unset it", "profiler"],
    );
}
