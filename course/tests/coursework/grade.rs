//! `episodes grade`: its reports, its rubric and a class.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use crate::class::{fixture, solution, write, write_solutions};
use crate::student::started;
use crate::support::{
    assert_says, assert_snapshot, command, episodes, refusal, result_of, results,
};

#[test]
#[ignore = "needs a CUDA compiler"]
fn every_lost_point_has_its_reason() {
    let folder = started();
    write(folder.path(), "copy.cu", solution("copy"));
    write(folder.path(), "tile.cu", solution("tile").replace("TILE + 1", "TILE"));
    let results = results(folder.path());

    assert_eq!(results["score"], 16.0);
    for test in results["tests"].as_array().unwrap() {
        let is_full = test["score"] == test["max_score"];
        assert_eq!(test["status"], if is_full { "passed" } else { "failed" });
        assert_eq!(test["output"].as_str().unwrap().contains('✗'), !is_full);
    }
    assert_snapshot("one_student", &episodes(folder.path(), "grade . --feedback .notes"));
    let written = fs::read_dir(folder.path().join(".notes")).unwrap().next().unwrap().unwrap();
    // Its first line has the folder's name, and its last a hash of that.
    let feedback = fs::read_to_string(written.path()).unwrap();
    let lines: Vec<_> = feedback.lines().collect();
    assert_snapshot("feedback", &lines[1..lines.len() - 1].join("\n"));
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn an_instructors_rubric_counts_and_a_students_copy_does_not() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let own = "[[exercise]]\nname = 'one_warp'\nstarter = 'given.cu'\nsizes = [64, 128]\n\
        goals = [{ points = 0.1, text = 'transpose' }, \
        { points = 0.2, text = 'no barrier', at_most.barriers = 0 }]";
    let reweighted = episodes(folder, "rubric").replacen("points = 4", "points = 40", 1);
    write(folder, "course/mine.toml", reweighted + own);
    write(folder, "course/given.cu", solution("naive"));
    assert_says(&episodes(folder, "start work --rubric course/mine.toml"), "Wrote 12 exercises");
    write(folder, "work/copy.cu", solution("copy"));

    assert_says(&episodes(&folder.join("work"), "list"), "2 of 12 passed, 46.3 of 131.3 points");
    assert_says(
        &episodes(folder, "grade work --rubric course/mine.toml --format csv"),
        "\nwork,46.3,131.3,46,",
    );
    let built_in = command(&folder.join("work"), "grade . --format csv").output().unwrap();
    assert_says(&String::from_utf8_lossy(&built_in.stdout), "\nwork,10,95,10,");
    assert_says(&String::from_utf8_lossy(&built_in.stderr), "grade by the built-in rubric");
    assert_says(&String::from_utf8_lossy(&built_in.stderr), "add --rubric");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_class_is_graded_as_it_arrives() {
    let class = tempdir().unwrap();
    let class = class.path();
    write_solutions(&class.join("student01/exercises"));
    write(class, "student01/__MACOSX/exercises/._tile.cu", [0, 5, 22, 7]);
    write(class, "student02/Copy.CU", solution("copy").replace('\n', "\r\n"));
    write(class, "student03/first/copy.cu", solution("copy"));
    write(class, "student03/second/copy.cu", "");
    write(class, "student04.zip", "");
    write(class, "marks.xlsx", "");
    write(class, "__MACOSX/._student01", "");

    let output = command(class, "grade . --class --format csv").output().unwrap();
    let rows: Vec<_> =
        csv::Reader::from_reader(&*output.stdout).records().map(Result::unwrap).collect();
    let scores: Vec<_> = rows.iter().map(|row| (&row[0], &row[1])).collect();
    assert_eq!(
        scores,
        [("student01", "95"), ("student02", "10"), ("student03", "0"), ("student04", "0")]
    );
    assert_says(rows[2].iter().next_back().unwrap(), "several different files could be copy.cu");
    assert_says(rows[3].iter().next_back().unwrap(), "student04.zip was not opened");
    assert_says(&String::from_utf8_lossy(&output.stderr), "marks.xlsx is not a folder");
}

/// Gradescope's results for one of `tests/hand_ins`, under the rubric of that name inside it.
fn results_of(hand_in: &str, rubric: &str) -> Value {
    let folder = fixture("hand_ins").join(hand_in);
    serde_json::from_str(&episodes(&folder, &format!("grade . --format gradescope{rubric}")))
        .unwrap()
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn shortcuts_lose_marks_and_honest_oddities_do_not() {
    let serial = "the number of blocks that share the work is 1;";
    let [one_block, shortcuts, two_kernels] =
        ["one_block", "shortcuts", "two_kernels"].map(|name| results_of(name, ""));
    for (results, exercise, score, reason) in [
        (&one_block, "copy", 4.0, serial),
        (&one_block, "tile", 0.0, serial),
        (&one_block, "occupancy", 0.0, serial),
        (&shortcuts, "no_padding", 0.0, "shared memory carries 0% of the matrix"),
        (&shortcuts, "tile", 0.0, "the kernel stores nothing"),
        (&two_kernels, "tile", 10.0, "✓"),
        (&results_of("three_columns", " --rubric aos.toml"), "aos", 5.0, "✓"),
    ] {
        let (earned, output) = result_of(results, exercise);
        assert_eq!(earned, score, "{exercise}: {output}");
        assert_says(output, reason);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_seed_chooses_the_unpublished_sizes() {
    let grade = |seed| episodes(&fixture("hand_ins/shortcuts"), &format!("grade . --seed {seed}"));
    assert_says(&grade("c"), "at 320 x 320, the kernel stores nothing");
    assert_says(&grade("b"), "at 384 x 384, the kernel stores nothing");
}

#[test]
fn a_mistaken_command_is_refused_with_the_fix() {
    let folder = started();
    for (arguments, fix) in [
        ("grade nowhere", "give the one that holds the work"),
        ("grade . --class", "drop --class"),
        ("grade . --class --format gradescope", "--format csv"),
        ("grade . --rubric copy.cu", "cannot use the rubric copy.cu"),
        ("autograder copy.cu", "give another name"),
        ("autograder --wheel copy.cu", "not the wheel of `episodes`"),
        ("start more --set variants", "give --seed"),
    ] {
        assert_says(&refusal(folder.path(), arguments), fix);
    }
}

#[test]
fn without_a_compiler_nobody_is_given_a_zero() {
    let folder = started();
    let mut grade = command(folder.path(), "grade .");
    let output =
        grade.env("EPISODES_COMPILER", "clang").env("EPISODES_CLANG", "absent").output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
}
