//! Variants that the book does not solve, for a class and for each student.

use std::fs;

use tempfile::tempdir;

use crate::class::{solution, write};
use crate::support::{assert_says, command, episodes, refusal};

pub const EACH_STUDENT: &str = "version = 2\nseed = 'secret'\neach_student = true\n\
    [[exercise]]\nname = 'turned'\nvary = ['turn', 'element', 'pitch']\nsizes = ['5x3', 64]\n\
    goals = [{ points = 10, text = 'along rows', at_most = { store_sectors = 1 } }]";

#[test]
#[ignore = "needs a CUDA compiler"]
fn each_student_gets_a_variant_and_is_graded_on_it() {
    let home = tempdir().unwrap();
    let home = home.path();
    write(home, "mine.toml", EACH_STUDENT);
    write(home, "ids.txt", "1001\r\n1002\r\n\r\n");
    assert_says(&refusal(home, "start one --rubric mine.toml"), "--student");
    episodes(home, "start handouts --rubric mine.toml --students ids.txt");
    episodes(home, "start solved --rubric mine.toml --student 1001 --solutions");
    let read = |path: &str| fs::read_to_string(home.join(path)).unwrap();
    assert!(!read("handouts/1001/rubric.toml").contains("secret"));
    assert_ne!(
        read("handouts/1001/.given/turned/reference.cu"),
        read("handouts/1002/.given/turned/reference.cu")
    );

    // The student's own commands need no seed.
    let work = format!("// Handed out to: 1001\n{}", read("solved/turned.cu"));
    write(home, "handouts/1001/turned.cu", &work);
    assert_says(&episodes(home, "list handouts/1001"), "1 of 1 passed");
    let starter = command(home, "check handouts/1002/turned.cu --size 10x7").output().unwrap();
    assert_says(&String::from_utf8_lossy(&starter.stdout), "verdict: wrong");

    write(home, "canvas/first_1001_1_turned.cu", &work);
    write(home, "canvas/second_1002_2_turned.cu", &work);
    write(home, "canvas/third_1003_3_turned.cu", solution("ragged_edge"));
    let report = episodes(home, "grade canvas --class --rubric mine.toml --format csv");
    for words in ["\nfirst,10,", "\nsecond,0,", "\nthird,0,", "handed out to `1001`"] {
        assert_says(&report, words);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn each_aspect_alone_defeats_the_book_and_the_plain_transpose_does_not() {
    let variants = [
        "element = 'double'",
        "element = 'float2'",
        "element = 'float4'",
        "turn = 'clockwise'",
        "turn = 'anticlockwise'",
        "turn = 'flip'",
        "padding = 8",
        "batch = 2",
        "tile = [128, 32]",
        "tile = [32, 128]",
        "",
    ];
    let limits = "at_least.through_shared = 0.9, \
        at_most = { load_sectors = 1, store_sectors = 1, wavefronts = 1 }";
    let exercise = |(index, variant)| {
        format!(
            "[[exercise]]\nname = 'v{index}'\nvariant = {{ {variant} }}\nsizes = ['70x5', 128]\n\
             unpublished_sizes = 0\ngoals = [{{ points = 1, text = 'all', {limits} }}]\n"
        )
    };
    let home = tempdir().unwrap();
    let exercises: String = variants.iter().enumerate().map(exercise).collect();
    write(home.path(), "all.toml", format!("version = 2\n{exercises}"));
    let output = command(home.path(), "rubric --test --rubric all.toml").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert_eq!(report.matches("no kernel of the book passes").count(), 10, "{report}");
    assert_says(&report, "v10: the book's solution of `ragged_edge` earns points");
    assert_eq!(output.status.code(), Some(1));
}
