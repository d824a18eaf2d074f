//! What an instructor can ask for: a time, some of the sizes, several launches, and given inputs.

use std::fs;

use crate::class::{copy_of, edit, write};
use crate::support::{assert_says, assert_snapshot, command, episodes, refusal};

/// The report of a command that must find a fault.
fn failure(home: &std::path::Path, arguments: &str) -> String {
    let output = command(home, arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn goals_rank_scans_and_the_rubric_is_held_to_that() {
    let home = copy_of("hand_ins/scan");
    let home = home.path();
    assert_snapshot("scans", &episodes(home, "rubric --test --rubric course.toml"));

    // A handout has the solution's time and not its code, and judges as the grader does.
    episodes(home, "start work --rubric course.toml");
    let handout = fs::read_to_string(home.join("work/rubric.toml")).unwrap();
    assert!(handout.contains("microseconds") && !handout.contains(".cu\", points"), "{handout}");
    fs::copy(home.join("unguarded.cu"), home.join("work/scan.cu")).unwrap();
    assert_snapshot("unguarded", &episodes(home, "grade work --rubric course.toml"));
    assert_says(&episodes(home, "list work"), "4 of 10 points");

    edit(&home.join("course.toml"), "serial.cu\", points = 0", "serial.cu\", points = 4");
    let report = failure(home, "rubric --test --rubric course.toml");
    assert_says(&report, "`serial.cu` earns 0, and not 4");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn an_exercise_can_be_several_launches() {
    let home = copy_of("hand_ins/several_launches");
    let home = home.path();
    assert_says(&episodes(home, "rubric --test --rubric course.toml"), "10/10");
    episodes(home, "start work --rubric course.toml --solutions");
    assert_says(&episodes(home, "check work/centre.cu --device sim"), "verdict: ok");

    // The second launch uses what the first no longer writes.
    edit(&home.join("work/centre.cu"), "if (threadIdx.x == 0) atomicAdd(total, partial[0]);", "");
    assert_says(&episodes(home, "list work"), "gives a wrong result");
    edit(&home.join("work/centre.cu"), "// launch: --kernel subtract", "//");
    assert_says(&episodes(home, "list work"), "add a line such as `// launch: --kernel subtract");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn inputs_can_be_given_and_a_reference_that_says_nothing_is_refused() {
    let home = copy_of("hand_ins/given_inputs");
    let home = home.path();
    assert_eq!(episodes(home, "rubric --test --rubric course.toml").matches("10/10").count(), 2);

    // The handout needs nothing of the instructor's folder.
    episodes(home, "start work --rubric course.toml --solutions");
    assert_says(&episodes(home, "list work"), "2 of 2 passed");
    assert_says(&episodes(home, "check work/smooth.cu --device sim"), "verdict: ok");
    assert_says(&episodes(home, "estimate work/smooth.cu"), "H100");
    edit(&home.join("work/smooth.cu"), "MASK[k]", "MASK[2 - k]");
    assert_says(&failure(home, "check work/smooth.cu"), "verdict: wrong");

    // A smaller array is the student's mistake, and must not stop the grading.
    edit(&home.join("work/smooth.cu"), "MASK[3]", "MASK[2]");
    assert_says(&episodes(home, "grade work --rubric course.toml --format csv"), "\nwork,10,20,");

    edit(&home.join("course.toml"), "constants = { MASK = [0.5, 2, -1] }", "");
    write(home, "work/smooth.cu", fs::read(home.join("smooth_solved.cu")).unwrap());
    for arguments in ["rubric --test --rubric course.toml", "grade work --rubric course.toml"] {
        assert_says(&refusal(home, arguments), "the reference of `smooth` does not work");
    }
}
