//! What earns which marks.

use std::fs;
use std::path::Path;

use exercise::Rubric;

use crate::class::{edited, marks, solution};
use crate::support::{assert_says, assert_snapshot, command, episodes, output_of};

type Case = (&'static str, String, f64);

/// A kernel of an episode's or of the checker's cases, under a launch line.
fn file(path: &str, launch: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    format!("// launch: {launch}\n{}", fs::read_to_string(root.join(path)).unwrap())
}

fn earlier_kernels_fall_short() -> Vec<Case> {
    let unpadded = file("episode03-shared/tile.cu", "--block 32x8");
    vec![
        ("naive", solution("copy"), 0.0),
        ("naive", solution("tile"), 0.0),
        ("tile", solution("copy"), 0.0),
        ("tile", solution("naive"), 0.0),
        ("tile", solution("memoryless"), 6.0),
        ("missing_barrier", unpadded, 0.0),
        ("no_padding", solution("tile"), 0.0),
        ("no_padding", solution("memoryless"), 0.0),
        ("occupancy", solution("no_padding"), 0.0),
        ("vector", solution("memoryless"), 0.0),
        ("ragged_edge", solution("vector"), 0.0),
        ("memoryless", solution("whole_sectors"), 0.0),
    ]
}

fn equally_good_kernels_earn_all() -> Vec<Case> {
    let two_rows = [("32x8", "32x2"), ("BLOCK_ROWS = 8", "BLOCK_ROWS = 2")];
    let tile_96 = [("32x8", "96x8"), ("32x32", "96x96"), ("TILE = 32", "TILE = 96")];
    let cast =
        "(float4* to, const char* from, int n) {\n auto out = (float*)to, in = (float*)from;";
    let other_types = [("(float* out, const float* in, int n) {", cast)];
    let wider_stores = "--block 32x2 --kernel by_shuffles";
    vec![
        ("copy", file("episode04-occupancy/copy_four.cu", "--tile 32x32"), 10.0),
        ("tile", solution("vector"), 10.0),
        ("tile", edited("tile", &other_types), 10.0),
        ("tile", edited("tile", &two_rows), 10.0),
        ("tile", edited("tile", &tile_96), 10.0),
        ("occupancy", edited("occupancy", &two_rows), 10.0),
        ("occupancy", edited("occupancy", &[("32x8", "32x32"), ("ROWS = 8", "ROWS = 32")]), 10.0),
        ("memoryless", file("episode-x-memoryless/stores64.cu", wider_stores), 10.0),
    ]
}

fn shortcuts_earn_nothing_extra() -> Vec<Case> {
    let store = "out[col * n + row] = in[row * n + col];";
    let lone_threads = [("32x8", "1x1"), ("8x32", "1x1"), ("= 32", "= 1"), ("= 8", "= 1")];
    let idle_array = format!(
        "__shared__ volatile float tile[32]; tile[threadIdx.x] = 0; __syncthreads(); {store}"
    );
    let atomic = "atomicExch((int*)&out[col * n + row], ((const int*)in)[row * n + col]);";
    let one_size = format!("if (n == 256) {store}");
    let two_tiles_a_block = [
        ("--tile 32x32", "--tile 64x32"),
        (
            "int top = blockIdx.y * TILE;",
            "for (int top = blockIdx.y * 64, k = 0; k < 2; ++k, top += 32) {",
        ),
        ("\n}\n", "\n__syncthreads(); } }\n"),
    ];
    // Real data goes through a tile, but what is stored was loaded again.
    let (turned, direct) = ("= tile[col][row];", "= in[(top + col) * n + left + row];");
    let idle_tile = [
        (turned, &*format!("{direct} (void)(float)tile[col][row];")),
        ("__shared__", "volatile __shared__"),
    ];
    let past_the_end = "float spare[2] = {}; for (int k = 0; k < 3; ++k) spare[k] = k;\n  int top";
    let hidden_by_the_optimiser = [("int top", past_the_end)];
    let own_slot = [
        ("  // Select:", "  __shared__ volatile float slots[128];\n  // Select:"),
        (
            "    __stwb(",
            "    auto& slot = slots[threadIdx.y * 32 + threadIdx.x];\n\
             auto pass = [&](float x) { slot = x; return float(slot); };\n\
             quad = {pass(quad.x), pass(quad.y), pass(quad.z), pass(quad.w)};\n    __stwb(",
        ),
    ];
    vec![
        ("tile", edited("memoryless", &own_slot), 6.0),
        ("tile", edited("tile", &hidden_by_the_optimiser), 0.0),
        ("tile", edited("tile", &idle_tile), 0.0),
        ("copy", edited("copy", &lone_threads), 4.0),
        ("naive", edited("naive", &[(store, &one_size)]), 0.0),
        ("tile", edited("naive", &lone_threads), 0.0),
        ("tile", edited("naive", &[(store, &idle_array)]), 0.0),
        ("tile", edited("naive", &[(store, atomic)]), 0.0),
        ("tile", edited("tile", &two_tiles_a_block), 10.0),
        ("no_padding", edited("tile", &two_tiles_a_block), 0.0),
        ("occupancy", edited("occupancy", &[("4224", "8448")]), 5.0),
        ("occupancy", edited("tile", &[("--tile 32x32", "--shared-bytes 4224")]), 0.0),
    ]
}

fn marks_are_deserved(compiler: &str) {
    let cases = [
        earlier_kernels_fall_short(),
        equally_good_kernels_earn_all(),
        shortcuts_earn_nothing_extra(),
    ]
    .concat();
    let files: Vec<_> = cases.iter().map(|(exercise, text, _)| (*exercise, &**text)).collect();
    let marks = marks(|grade| _ = grade.env("EPISODES_COMPILER", compiler), &files);
    for ((exercise, text, expected), (score, reason)) in cases.iter().zip(marks) {
        assert_eq!(score, *expected, "as {exercise}: {reason}\n{text}");
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn marks_are_deserved_with_nvrtc() {
    marks_are_deserved("nvrtc");
}

#[test]
#[ignore = "needs clang"]
fn marks_are_the_same_with_clang() {
    marks_are_deserved("clang");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn each_built_in_set_is_proved_with_all_its_hand_ins() {
    let prove =
        |set| episodes(&std::env::temp_dir(), &format!("rubric --test --seed 1 --set {set}"));
    assert_snapshot(
        "proved",
        &["transpose", "modern", "beyond", "variants", "part-two"].map(prove).join("\n"),
    );
}

/// As on a Mac: no NVRTC, and no clang until one is fetched.
#[cfg(unix)]
#[test]
#[ignore = "needs pip, and downloads 100 MB once"]
fn the_first_set_and_large_patches_are_proved_with_the_fetched_clang() {
    let tools = tempfile::tempdir().unwrap();
    let mut python = std::process::Command::new("python3");
    let python = output_of(python.args(["-c", "import sys; print(sys.executable)"]));
    std::os::unix::fs::symlink(python.trim(), tools.path().join("python3")).unwrap();
    let episodes = |arguments| {
        let mut episodes = command(tools.path(), arguments);
        episodes.env("PATH", tools.path()).env("EPISODES_COMPILER", "clang");
        output_of(episodes.env_remove("EPISODES_CLANG"))
    };
    assert_says(&episodes("rubric --test"), "proved");

    // These two are fast only if a thread's many sums stay in registers.
    let part_two = episodes("rubric --set part-two");
    let wanted = ["version = ", "name = \"distances\"", "name = \"linear\""];
    let parts = part_two.split("[[exercise]]").filter(|it| wanted.iter().any(|w| it.contains(w)));
    fs::write(tools.path().join("two.toml"), Vec::from_iter(parts).join("[[exercise]]")).unwrap();
    assert_says(&episodes("rubric --test --rubric two.toml"), "10, 10, 5, 0  proved");
    assert_says(&episodes("doctor"), "ziglang");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn no_starter_of_a_repair_solves_any_exercise() {
    let rubric = Rubric::built_in();
    let starter = |name| rubric.starter(&rubric.exercises[rubric.position(name).unwrap()]).unwrap();
    // The other starters store nothing.
    let starters = ["missing_barrier", "no_padding", "ragged_edge"].map(starter);
    let names = rubric.exercises.iter().map(|exercise| &*exercise.name);
    let files: Vec<_> =
        names.flat_map(|name| starters.iter().map(move |it| (name, &**it))).collect();
    for ((name, text), (_, reason)) in files.iter().zip(marks(|_| {}, &files)) {
        assert!(!reason.is_empty(), "this solves {name}:\n{text}");
    }
}
