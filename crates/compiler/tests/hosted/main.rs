//! The browser's compiler against NVRTC. Each kernel of `kernels/` runs on the simulator three
//! times: as NVRTC compiles it, and as it is translated with and without the optimiser.

mod node;

use std::path::Path;

use compiler::source::Includes;
use compiler::{Compiler, Source};
use launch::{Build, Rejection};
use simulator::{Launch, Memory, Module, Outcome, Problem};

const THREADS: usize = 64;
/// How many words each thread may read and write.
const WORDS: usize = 512;
/// Words at which arithmetic tends to go wrong. As floats they are zeros, infinities, NaNs, halves
/// and the smallest numbers.
const EDGES: [u32; 16] = [
    0,
    1,
    2,
    31,
    32,
    0x7f,
    0x80,
    0xffff,
    0x8000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    0x7f80_0000,
    0xff80_0000,
    0x3eff_ffff,
    0xc020_0000,
];

fn hosted(source: &Source) -> Result<Build, Rejection> {
    Compiler::hosted(node::run_clang).build(source, None, kernel_file::READ_VARIABLES).unwrap()
}

fn of_text(text: &str) -> Source {
    Source::new(text.into(), Includes::None)
}

/// Half of the input is edges, and the rest is random.
fn input() -> Vec<u8> {
    let words = (1..=(THREADS * WORDS) as u64).map(|index| {
        let random = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let random = (random ^ random >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 24;
        if random >> 39 == 0 { EDGES[random as usize % EDGES.len()] } else { random as u32 }
    });
    words.flat_map(u32::to_le_bytes).collect()
}

/// Runs a kernel that takes `(out, in)`, and gives the words of its output.
fn run(ptx: &str, symbol: &str) -> (Vec<u32>, Outcome) {
    let kernel = Module::parse(ptx).unwrap().kernel(symbol).unwrap();
    let mut memory = Memory::new();
    let out = memory.initialized("out", vec![0; 4 * THREADS * WORDS]);
    let input = memory.initialized("in", input());
    let launch = Launch::new([1; 3], [THREADS as u32, 1, 1]);
    let launch = launch.pointer(out.address()).pointer(input.address());
    let outcome = kernel.run(&launch, &mut memory).unwrap();
    (memory.bytes(out).as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect(), outcome)
}

/// Gives the outcomes of each kernel under NVRTC and in the browser.
fn assert_same_results(file: &str) -> Vec<(String, Outcome, Outcome)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosted/kernels").join(file);
    let source = Source::read(&path).unwrap();
    let native = Compiler::pinned_nvrtc().unwrap().compile(&source).unwrap().unwrap();
    let build = hosted(&source).unwrap();
    assert!(!build.signatures.is_empty());
    let outcomes = build.signatures.iter().map(|(symbol, _)| {
        let (expected, native_outcome) = run(&native, symbol);
        assert!(native_outcome.faults.is_empty() && expected.iter().any(|&it| it != 0), "{symbol}");
        let builds =
            [("optimised", &build.ptx), ("faithful", build.faithful_ptx.as_ref().unwrap())];
        let [optimised, _] = builds.map(|(name, ptx)| {
            let (found, outcome) = run(ptx, symbol);
            assert!(outcome.faults.is_empty(), "{name} {symbol}: {:?}", outcome.faults[0]);
            assert_eq!(outcome.printed, native_outcome.printed, "{name} {symbol}");
            for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
                let (thread, word) = (index / WORDS, index % WORDS);
                assert_eq!(found, expected, "{name} {symbol}: word {word} of thread {thread}");
            }
            outcome
        });
        (symbol.clone(), native_outcome, optimised)
    });
    outcomes.collect()
}

#[test]
#[ignore = "needs the editor's packages"]
fn numbers_are_the_same() {
    assert_same_results("numbers.cu");
}

#[test]
#[ignore = "needs the editor's packages"]
fn calls_structs_and_warps_are_the_same() {
    assert_same_results("language.cu");
}

#[test]
#[ignore = "needs the editor's packages"]
fn accesses_are_as_wide() {
    for (symbol, native, browser) in assert_same_results("widths.cu") {
        assert_eq!(browser.counters(), native.counters(), "{symbol}");
    }
}

#[test]
#[ignore = "needs the editor's packages"]
fn every_way_to_cast_a_pointer_can_be_misaligned() {
    for load in [
        "*(float4*)&tile[1]",
        "((float4*)(tile + 1))[0]",
        "(float4&)tile[1]",
        "*reinterpret_cast<float4*>(&tile[1])",
        "reinterpret_cast<float4&>(tile[1])",
    ] {
        let build = hosted(&of_text(&format!(
            "extern \"C\" __global__ void k(float4* out, const float* in) {{
               __shared__ __align__(16) float tile[64];
               tile[threadIdx.x] = in[threadIdx.x];
               __syncthreads();
               float4 quad = {load};
               out[threadIdx.x] = quad;
             }}"
        )));
        let (_, outcome) = run(&build.unwrap().ptx, "k");
        let first = outcome.faults.first().map(|fault| &fault.problem);
        assert!(matches!(first, Some(Problem::Misaligned(_, 16))), "{load}: {first:?}");
    }
}

#[test]
#[ignore = "needs the editor's packages"]
fn what_cannot_be_translated_is_unsupported_on_its_line() {
    let text = "__global__ void k(int* out) {\n  __atomic_fetch_add(out, 1, __ATOMIC_RELAXED);\n}";
    let error = &hosted(&of_text(text)).unwrap_err().errors[0];
    assert_eq!((error.verdict().to_string(), error.line), ("unsupported".into(), Some(2)));
    assert!(error.message.contains("`atomicrmw`"), "{error}");
}
