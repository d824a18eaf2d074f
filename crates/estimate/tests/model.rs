//! What the model counts, and what it says when it cannot tell.

use estimate::{Card, Cause, Error, Estimate, Limit, estimate};
use simulator::{Launch, Memory, Module};

const SIDE: u32 = 8192;
const MATRIX_BYTES: usize = 4 * (SIDE * SIDE) as usize;

fn try_on(card: &Card, name: &str, launch: Launch) -> Result<Estimate, Error> {
    let kernel = Module::parse(include_str!("kernels.ptx"))?.kernel(name)?;
    let mut memory = Memory::new();
    let [out, input] = ["out", "in"].map(|name| memory.initialized(name, vec![0; MATRIX_BYTES]));
    estimate(
        &kernel,
        &launch.pointer(out.address()).pointer(input.address()).int(SIDE),
        &memory,
        card,
    )
}

fn launch(blocks: u32) -> Launch {
    Launch::new([blocks, 1, 1], [256, 1, 1])
}

fn on_h100(name: &str, blocks: u32) -> Estimate {
    try_on(Card::h100(), name, launch(blocks)).unwrap()
}

#[test]
fn a_copy_by_one_block_is_told_from_a_copy_by_many() {
    let (one, many) = (on_h100("strided_copy", 1), on_h100("strided_copy", 8192));
    assert_eq!((one.limit, one.advice.line), (Limit::TooFewBlocks, Some(7)));
    assert!(one.percent_of_ceiling < 1.0 && one.parallelism.waves < 0.001, "{one}");
    assert!(many.percent_of_ceiling > 75.0 && many.caveats.is_empty(), "{many}");
    assert_eq!(one, on_h100("strided_copy", 1));
}

#[test]
fn skipped_trips_are_counted_in_full() {
    // Only the requests show this: the bytes are also bounded by the size of the buffers.
    let l2 = |name, blocks| on_h100(name, blocks).limits.get(Limit::L2);
    let with_no_skip = l2("strided_copy", SIDE * SIDE / 256);
    for (name, blocks) in [("strided_copy", 1), ("strided_copy", 1000), ("nested_copy", 1)] {
        assert!((l2(name, blocks) / with_no_skip - 1.0).abs() < 0.005, "{name} in {blocks} blocks");
    }
}

#[test]
fn it_says_what_it_cannot_tell() {
    for (name, cause, line) in [
        ("gather", Cause::DependsOnData, Some(20)),
        ("triangle", Cause::BlocksDiffer, None),
        ("escape", Cause::LoopEnd, Some(30)),
        ("one_total", Cause::HeavyAtomics, Some(34)),
        ("past_the_end", Cause::BadAddress, Some(36)),
    ] {
        let found = on_h100(name, 4096);
        let caveats: Vec<_> = found.caveats.iter().map(|it| (it.cause, it.line)).collect();
        assert_eq!(caveats, [(cause, line)], "{name}");
        assert!(found.to_string().contains("may be far off"));
    }
}

#[test]
fn an_endless_loop_and_a_block_that_does_not_fit_are_refused() {
    let endless = try_on(Card::h100(), "endless", launch(1)).unwrap_err();
    assert!(endless.to_string().starts_with("the loop on line 39 is endless"), "{endless}");

    let mut small = Card::h100().clone();
    small.hardware.sm.shared_bytes = 64 << 10;
    let too_large = try_on(&small, "gather", launch(1).shared_bytes(100 << 10)).unwrap_err();
    assert!(too_large.to_string().contains("needs more shared memory"), "{too_large}");
}
