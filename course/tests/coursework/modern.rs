//! The exercises of episodes 08 and 09.

use std::fs;

use tempfile::tempdir;

use crate::class::{assert_marks, edited, fixture, solution};
use crate::support::{assert_says, episodes};

/// An episode's kernel, with this launch line in place of its own.
fn of_episode(path: &str, launch: &str) -> String {
    let text = fs::read_to_string(fixture(&format!("../../{path}"))).unwrap();
    format!("// launch: {launch}\n{}", text.replace("// launch:", "//"))
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_students_folder_has_all_that_it_needs() {
    let home = tempdir().unwrap();
    episodes(home.path(), "start work --set modern --solutions");
    assert_says(&episodes(home.path(), "list work"), "3 of 3 passed");
    for name in ["narrow_words", "async_copy", "tma_boxes"] {
        assert_says(&episodes(home.path(), &format!("check work/{name}.cu")), "verdict: ok");
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn earlier_kernels_and_the_usual_mistakes_lose_marks() {
    let one_by_one = of_episode("episode08-narrow/one_by_one.cu", "--kernel bytes");
    let cases = [
        ("narrow_words", one_by_one, 0.0, "narrowest"),
        ("narrow_words", solution("tile"), 0.0, "outside"),
        ("async_copy", solution("vector"), 0.0, "100% of the matrix into registers"),
        ("async_copy", edited("async_copy", &[("__pipeline_wait_prior(0);", "")]), 0.0, "a race"),
        ("tma_boxes", edited("async_copy", &[("sm_80", "sm_90")]), 0.0, "the loads touch 1x"),
        ("tma_boxes", edited("tma_boxes", &[("alignas(1024)", "alignas(128)")]), 0.0, "the kernel"),
    ];
    assert_marks(&["--set", "modern"], &cases);
}
