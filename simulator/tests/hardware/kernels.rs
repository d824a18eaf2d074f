//! Whole kernels, as nvcc compiles them from the real headers. See `kernels/test.cuh`.

use simulator::Module;

use crate::operands::mix;
use crate::recording::Recording;
use crate::run::{Run, Tile};

const FILES: [&str; 6] = [
    include_str!("kernels/nvcc/atomics.ptx"),
    include_str!("kernels/nvcc/groups.ptx"),
    include_str!("kernels/nvcc/language.ptx"),
    include_str!("kernels/nvcc/matrices.ptx"),
    include_str!("kernels/nvcc/numbers.ptx"),
    include_str!("kernels/nvcc/pipelines.ptx"),
];
const WARPGROUPS: &str = include_str!("kernels/nvcc/warpgroups.ptx");
const BLOCKS: u32 = 2;
const THREADS: u32 = 128;
/// 8 words of 32 bits for each thread.
const WORDS: usize = 4 * (BLOCKS * THREADS) as usize;

/// How far a result of the math library may be from the card's: this much of its size, or of 1.
const TOLERANCE: f32 = 1e-6;

#[test]
fn kernels_give_what_the_h100_gave() {
    assert_agree(runs(), &Recording::parse(include_str!("h100-kernels.txt")));
}

#[test]
fn warpgroups_give_what_the_h200_gave() {
    assert_agree(runs_of(WARPGROUPS), &Recording::parse(include_str!("h200-warpgroups.txt")));
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn kernels_give_what_this_gpu_gives() {
    for (runs, file) in [(runs(), "h100-kernels.txt"), (runs_of(WARPGROUPS), "h200-warpgroups.txt")]
    {
        runs.iter().for_each(|run| drop(run.simulate()));
        // SAFETY: the simulator has just found that each kernel stays inside its buffers.
        let recording = unsafe { Recording::make(&runs, file) };
        assert_agree(runs, &recording);
    }
}

fn assert_agree(runs: Vec<Run>, recording: &Recording) {
    let disagreement = |run: Run| {
        let [real, simulated] = [recording.output(&run), run.simulate()].map(|words| {
            Vec::from_iter(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]))
        });
        assert!(real.iter().any(|&word| word != 0), "{} writes nothing", run.name);
        let agree = |index: usize| {
            let [a, b] = [real[index], simulated[index]].map(f32::from_bits);
            let is_close =
                run.name.starts_with("about_") && (a - b).abs() <= TOLERANCE * a.abs().max(1.0);
            real[index] == simulated[index] || is_close
        };
        let index = (0..real.len()).find(|&index| !agree(index))?;
        Some(format!(
            "{}: word {index} is {:x}, simulated {:x}",
            run.name, real[index], simulated[index]
        ))
    };
    let disagreements: Vec<_> = runs.into_iter().filter_map(disagreement).collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn run(ptx: &str, kernel: &str) -> Run {
    Run {
        name: kernel.into(),
        ptx: ptx.into(),
        kernel: kernel.into(),
        blocks: BLOCKS,
        threads: THREADS,
        input: (0..WORDS as u64).map(mix).collect(),
        output_words: WORDS,
        tile: None,
    }
}

fn runs_of(ptx: &str) -> Vec<Run> {
    Module::parse(ptx).unwrap().kernels().iter().map(|(symbol, _)| run(ptx, symbol)).collect()
}

fn runs() -> Vec<Run> {
    let mut runs: Vec<_> = FILES.into_iter().flat_map(runs_of).collect();
    for (name, tile) in tiles() {
        let kernel = if tile.is_stored { "store_tile" } else { "load_tile" };
        let name = format!("{kernel}, {name}");
        runs.push(Run {
            name,
            tile: Some(tile),
            ..run(include_str!("kernels/nvcc/tiles.ptx"), kernel)
        });
    }
    runs
}

fn tiles() -> Vec<(&'static str, Tile)> {
    let plain = Tile {
        is_stored: false,
        element_bytes: 4,
        sizes: [37, 14, 2],
        strides: [160, 2240],
        sides: [32, 12, 1],
        swizzle: 0,
        corner: [4, 1, 0],
    };
    let both_ways = [
        ("plain", plain),
        ("swizzle of 128", Tile { swizzle: 128, ..plain }),
        ("swizzle of 64", Tile { swizzle: 64, sides: [16, 12, 2], ..plain }),
        ("swizzle of 32", Tile { swizzle: 32, sides: [8, 12, 2], ..plain }),
        ("rows narrower than the swizzle", Tile { swizzle: 128, sides: [12, 12, 1], ..plain }),
        ("over the far edges", Tile { corner: [16, 9, 1], sides: [32, 8, 2], ..plain }),
        ("bytes over the edge", Tile { element_bytes: 1, corner: [16, 0, 0], ..plain }),
        ("halves", Tile { element_bytes: 2, corner: [8, 0, 0], swizzle: 64, ..plain }),
        (
            "doubles",
            Tile { element_bytes: 8, sizes: [19, 14, 2], sides: [16, 9, 1], swizzle: 128, ..plain },
        ),
    ];
    let stored = both_ways.map(|(name, tile)| (name, Tile { is_stored: true, ..tile }));
    [&both_ways[..], &[("over the near edges", Tile { corner: [-8, -3, 0], ..plain })], &stored]
        .concat()
}
