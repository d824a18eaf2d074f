//! Students' folders and rubrics as earlier releases wrote them, with the grades that they gave.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::class::{copy_of, fixture, write_solutions};
use crate::support::{assert_says, episodes};

/// With version 1 of the rubric.
fn released_folder() -> TempDir {
    copy_of("released/folder")
}

#[test]
fn the_folder_opens_with_its_hints_and_its_rubric_is_left_alone() {
    let folder = released_folder();
    assert_says(&episodes(folder.path(), "hint tile"), "Hint 2 of 3 for tile");
    assert_says(&episodes(folder.path(), "start ."), "Wrote 7 of the 11");
    let rubric = fs::read(folder.path().join("rubric.toml")).unwrap();
    assert_eq!(rubric, fs::read(fixture("released/folder/rubric.toml")).unwrap());
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_grades_are_the_same_under_the_old_rubric_and_the_new() {
    let scores = |report: &str| {
        let report: Value = serde_json::from_str(report).unwrap();
        let tests = report["tests"].as_array().unwrap().iter();
        let fields = ["name", "score", "max_score", "status"];
        tests.map(|test| fields.map(|field| test[field].clone())).collect::<Vec<_>>()
    };
    let folder = released_folder();
    let given = fs::read_to_string(fixture("released/results.json")).unwrap();
    for grade in ["grade . --format gradescope", "grade . --format gradescope --rubric rubric.toml"]
    {
        assert_eq!(scores(&episodes(folder.path(), grade)), scores(&given));
    }
    write_solutions(folder.path());
    assert_says(&episodes(folder.path(), "list"), "11 of 11 passed, 95 of 95 points");
}

#[test]
fn a_handout_of_version_2_opens_with_its_place_and_its_hints() {
    let folder = copy_of("released/handout");
    assert_says(&episodes(folder.path(), "hint reduction"), "Hint 2 of 3 for reduction");
    assert_says(&episodes(folder.path(), "start ."), "Wrote 0 of the 5");
    for set in ["transpose", "modern", "beyond", "variants"] {
        let start = format!("rubric --rubric {set}.toml");
        let printed = episodes(&fixture("../exercises/version2"), &start);
        assert!(printed.contains("version = 2") && printed.contains("[[exercise]]"));
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_rubric_of_version_2_keeps_its_goals_and_its_points() {
    let home = fixture("released");
    let grade = "grade handout --rubric ../../exercises/version2/beyond.toml --format csv";
    let given = fs::read_to_string(home.join("handout.csv")).unwrap();
    assert_eq!(episodes(&home, grade), given);
    assert_says(&episodes(&home, "list handout"), "3 of 5 passed, 35 of 50 points");
    assert_says(&episodes(&home, "check handout/reduction.cu --device sim"), "verdict: ok");
    episodes(&home, "rubric --test --rubric ../../exercises/version2/beyond.toml");
}
