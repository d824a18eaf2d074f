//! `episodes estimate` and `calibrate`, and the estimate's line in `check`.

use serde_json::json;

use crate::{Finished, episodes, finish, in_workspace};

fn on_a_tile(command: &str, options: &str) -> Finished {
    let file = in_workspace("crates/checker/tests/cases/basic/width32.cu");
    finish(episodes(command).arg(file).args(options.split_whitespace()).env_remove("EPISODES_CARD"))
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn it_names_the_card_the_limit_the_change_and_its_own_error() {
    let phrases = [
        "Estimated for the NVIDIA H200",
        "limited by the SM's loads and shared memory",
        "32-way bank conflict",
        "Occupancy: 100%",
        "not a measurement",
    ];
    on_a_tile("estimate", "--card H200").assert_says(0, &phrases);
    on_a_tile("estimate", "--grid 4").assert_says(0, &["Is this the right launch?"]);

    let json = on_a_tile("estimate", "--json").json();
    assert_eq!((&json["rows"], &json["limit"]), (&8192.into(), &"sm_memory".into()));
    assert_eq!(json["limits"].as_object().unwrap().len(), 9);
    assert!((50.0..62.0).contains(&json["percent_of_ceiling"].as_f64().unwrap()));
    assert_eq!(
        on_a_tile("check", "--json").json()["estimate"]["microseconds"],
        json["microseconds"]
    );
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_bad_call_is_explained() {
    on_a_tile("estimate", "--card t4").assert_says(2, &["no card `t4`", "episodes calibrate"]);
    on_a_tile("estimate", "--card missing.json").assert_says(2, &["missing.json"]);
    on_a_tile("estimate", "--block 64x32").assert_says(2, &["1024"]);
    finish(&mut episodes("calibrate")).assert_says(2, &["needs the card itself"]);
}

#[test]
fn a_perfect_transpose_is_blamed_for_nothing_whether_or_not_it_fits_in_l2() {
    for size in [1536, 2048, 4096] {
        let call =
            format!("estimate --block 16x16 --tile 64x64 --shared-bytes 16384 --size {size}");
        let file = in_workspace("episode06-vector/swizzled.ptx");
        finish(episodes(&call).arg(file).env_remove("EPISODES_CARD"))
            .assert_says(0, &["only moving fewer bytes would gain much"]);
    }
}

#[test]
fn an_episodes_kernel_gets_the_episodes_launch() {
    for (file, grid, block) in [
        ("episode01-copy/copy.ptx", [256, 1024, 1], [32, 8, 1]),
        ("episode02-naive/read_rows.ptx", [256, 1024, 1], [32, 8, 1]),
        ("episode07-ragged/guarded.ptx", [128, 128, 1], [64, 8, 1]),
    ] {
        let json = finish(episodes("estimate --json").arg(in_workspace(file))).json();
        assert_eq!([&json["grid"], &json["block"]], [&json!(grid), &json!(block)], "{file}");
        assert_eq!((&json["bytes"], &json["caveats"]), (&json!(536.9e6), &json!([])), "{file}");
    }
}

#[test]
fn two_files_are_set_side_by_side() {
    let files = ["episode03-shared/tile.ptx", "episode03-shared/padded.ptx"].map(in_workspace);
    let moved = "The limit moved from the SM's loads and shared memory to DRAM.";
    finish(episodes("estimate --card h100").args(&files)).assert_says(0, &[moved]);
    finish(episodes("estimate").arg(&files[0]).arg("missing.cu")).assert_says(2, &["missing.cu"]);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_files_own_launch_is_the_one_that_is_estimated() {
    for (file, grid, microseconds) in [
        ("grid_stride.cu", [4096, 1, 1], 270.0..285.0),
        ("one_each.cu", [262_144, 1, 1], 280.0..305.0),
        // This file launches nothing, so it gets a thread for each cell.
        ("product.cu", [256, 1024, 1], 150e3..175e3),
    ] {
        let path = in_workspace("course/tests/launches").join(file);
        let json = finish(episodes("estimate --json --card h100").arg(path)).json();
        assert_eq!(json["grid"], json!(grid), "{file}");
        assert!(microseconds.contains(&json["microseconds"].as_f64().unwrap()), "{file}: {json}");
    }
}
