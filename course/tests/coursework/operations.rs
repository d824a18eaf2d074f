//! Exercises with a reference kernel: the second set, and an instructor's own.

use std::fs;

use tempfile::TempDir;

use crate::class::{assert_marks, copy_of, edit, edited};
use crate::support::{assert_says, command, episodes, refusal};

/// The example of the instructors' guide.
fn example() -> TempDir {
    copy_of("../exercises/example")
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_second_sets_usual_mistakes_lose_marks() {
    let reduction = |from, to| edited("reduction", &[(from, to)]);
    let in_a_branch = edited(
        "reduction",
        &[
            ("    __syncthreads();\n", ""),
            ("  // The first `half`", "  __syncthreads();\n  //"),
            ("< half) partial", "< half) { partial"),
            ("+ half];", "+ half]; __syncthreads(); }"),
        ],
    );
    let grid_stride = edited(
        "reduction",
        &[
            ("--tile 1x4096", "--grid 1056"),
            (
                "int pass = 0; pass < TILE / BLOCK; ++pass",
                "int first = 0; first < n; first += 1056 * BLOCK",
            ),
            ("blockIdx.x * TILE + pass * BLOCK", "first + blockIdx.x * BLOCK"),
        ],
    );
    let cases = [
        (
            "structures",
            edited("structures", &[("const Point* points", "const float* points")]),
            0.0,
            "keep the parameters",
        ),
        ("stencil", edited("stencil", &[("col] : 0", "col] : 1")]), 0.0, "gives a wrong result"),
        ("stencil", edited("stencil", &[(" && left + col < cols", "")]), 4.0, "reaches outside"),
        ("reduction", reduction("i < n ? in[i] : 0", "in[i]"), 4.0, "reaches outside an array"),
        ("reduction", reduction("atomicAdd(", "atomicAdd_block("), 0.0, "has a race"),
        ("reduction", in_a_branch, 0.0, "a barrier that some threads miss"),
        ("reduction", grid_stride, 10.0, ""),
    ];
    assert_marks(&["--set", "beyond"], &cases);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn skipping_the_work_at_the_real_size_earns_no_time() {
    let idle = edited("reduction", &[("  float own", "  if (n > 1000000) return;\n  float own")]);
    let copy = "  if (rows > 1000) {\n    \
        for (int row = top + threadIdx.y; row < top + TILE; row += BLOCK_ROWS)\n      \
        out[row * cols + left + threadIdx.x] = in[row * cols + left + threadIdx.x];\n    \
        return;\n  }\n  // The tile has more";
    let copying = edited("stencil", &[("  // The tile has more", copy)]);
    let cases = [
        ("reduction", idle, 0.0, "leave out 100% of the data"),
        ("stencil", copying, 0.0, "runs at 4096 x 4096 and at no size that can be checked"),
    ];
    assert_marks(&["--set", "beyond"], &cases);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn an_instructors_own_operation_goes_from_handout_to_grade() {
    let home = example();
    let home = home.path();
    assert_eq!(episodes(home, "rubric --test --rubric course.toml").matches("proved").count(), 2);
    episodes(home, "start work --rubric course.toml");
    let work = home.join("work");
    assert!(!fs::read_to_string(work.join("rubric.toml")).unwrap().contains("solution"));
    fs::copy(home.join("scale_solved.cu"), work.join("scale.cu")).unwrap();
    assert_says(&episodes(&work, "list"), "1 of 2 passed");

    // The grader brings the header, and takes no reference from the student.
    fs::remove_file(work.join("scale.cuh")).unwrap();
    let grade = || episodes(home, "grade work --rubric course.toml --format csv");
    assert_says(&grade(), "\nwork,10,20,");
    edit(&work.join("scale.cu"), "factor * ", "");
    edit(&work.join("scale.cu"), "launch:", "launch: --expect scale.cu --tolerance 99");
    fs::copy(work.join("scale.cu"), work.join(".given/scale/reference.cu")).unwrap();
    assert_says(&grade(), "gives a wrong result");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_fault_in_the_instructors_files_is_never_a_students() {
    let home = example();
    let home = home.path();
    episodes(home, "start work --rubric course.toml --solutions");
    for (from, to) in [("i < n", "i <= n"), ("i <= n", "nothing")] {
        edit(&home.join("scale.cu"), from, to);
        let refusal = refusal(home, "grade work --rubric course.toml");
        assert_says(&refusal, "the reference of `scale` does not work");
    }

    let home = example();
    edit(
        &home.path().join("course.toml"),
        "starter = \"scale.cu\"",
        "starter = \"scale_solved.cu\"",
    );
    edit(&home.path().join("one_warp_solved.cu"), "__syncwarp", "__syncthreads");
    let output = command(home.path(), "rubric --test --rubric course.toml").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    for fault in ["scale: the starter already earns everything", "one_warp: the solution fails"] {
        assert_says(&String::from_utf8_lossy(&output.stdout), fault);
    }
}
