//! The exercises of episodes 08 and 09.

use std::fs;

use course::exercise::{Rubric, Set};
use serde_json::Value;
use tempfile::tempdir;

use crate::class::{fixture, solution, write};
use crate::support::{assert_says, episodes, result_of};

/// An exercise's solution, with one text replaced.
fn edited(name: &str, from: &str, to: &str) -> String {
    let rubric = Rubric::of_set(Set::Modern);
    let text = rubric.solution(&rubric.exercises[rubric.position(name).unwrap()]).unwrap().unwrap();
    assert!(text.contains(from), "{name} has no {from:?}");
    text.replace(from, to)
}

/// An episode's kernel, with this launch line in place of its own.
fn of_episode(path: &str, launch: &str) -> String {
    let text = fs::read_to_string(fixture(&format!("../../{path}"))).unwrap();
    format!("// launch: {launch}\n{}", text.replace("// launch:", "//"))
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_set_is_proved_and_a_students_folder_has_all_that_it_needs() {
    let home = tempdir().unwrap();
    let report = episodes(home.path(), "rubric --test --set modern");
    assert_eq!(report.matches("0/10     10/10  proved").count(), 3, "{report}");

    episodes(home.path(), "start work --set modern --solutions");
    assert_says(&episodes(home.path(), "list work"), "3 of 3 passed");
    for name in ["narrow_words", "async_copy", "tma_boxes"] {
        assert_says(&episodes(home.path(), &format!("check work/{name}.cu")), "verdict: ok");
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn earlier_kernels_and_the_usual_mistakes_lose_marks() {
    let tma = "--block 16x16 --tile 64x64 --tma-box 64x32 --swizzle 128";
    let cases = [
        (
            "narrow_words",
            of_episode("episode08-narrow/one_by_one.cu", "--kernel bytes"),
            0.0,
            "narrowest",
        ),
        ("narrow_words", edited("narrow_words", "TILE + 1", "TILE"), 6.0, "wavefronts"),
        ("narrow_words", solution("tile"), 0.0, "outside"),
        ("async_copy", solution("vector"), 0.0, "100% of the matrix into registers"),
        ("async_copy", edited("async_copy", "__pipeline_wait_prior(0);", ""), 0.0, "a copy"),
        ("async_copy", edited("async_copy", "quad ^ (row / QUAD % 8)", "quad"), 6.0, "wavefronts"),
        ("tma_boxes", edited("async_copy", "sm_80", "sm_90"), 0.0, "the loads touch 1x"),
        ("tma_boxes", of_episode("episode09-async/tma.cu", tma), 6.0, "wavefronts"),
        ("tma_boxes", edited("tma_boxes", "alignas(1024)", "alignas(128)"), 0.0, "1024 bytes"),
    ];
    for (name, text, score, reason) in cases {
        let home = tempdir().unwrap();
        write(home.path(), &format!("{name}.cu"), text);
        let results = episodes(home.path(), "grade . --set modern --format gradescope");
        let results: Value = serde_json::from_str(&results).unwrap();
        let (earned, output) = result_of(&results, name);
        assert_eq!(earned, score, "{name}: {output}");
        assert_says(output, reason);
    }
}
