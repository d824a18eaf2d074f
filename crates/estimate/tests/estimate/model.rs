//! What the model counts, and what it says when it cannot tell.

use card::Card;
use estimate::{Cause, Error, Estimate, Limit, Precision, estimate};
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
fn bytes_count_even_if_blocks_use_different_arrays() {
    let bytes = on_h100("two_outputs", 2 * SIDE * SIDE / 256).bytes;
    assert!((bytes / MATRIX_BYTES as f64 - 2.0).abs() < 0.01, "{bytes}");
}

#[test]
fn it_says_what_it_cannot_tell() {
    let mut surprises = Vec::new();
    for (name, cause, line) in [
        ("gather", Cause::DependsOnData, Some(20)),
        ("triangle", Cause::BlocksDiffer, None),
        ("escape", Cause::LoopEnd, Some(30)),
        ("past_the_end", Cause::BadAddress, Some(36)),
        ("long_middle_block", Cause::MissedLoop, Some(51)),
        ("long_range_of_blocks", Cause::MissedLoop, Some(51)),
        ("long_count_in_one_block", Cause::MissedLoop, Some(62)),
        ("long_first_block", Cause::BlocksDiffer, None),
        ("constants_far_apart", Cause::ManyConstants, Some(80)),
        ("prints", Cause::NoPrice, Some(97)),
        ("many_values_in_eight_blocks", Cause::Spills, None),
        ("divides_zero", Cause::DividesZero, Some(126)),
        ("short_runs", Cause::Crowded, Some(140)),
    ] {
        let found = on_h100(name, 4096);
        let caveats: Vec<_> = found.caveats.iter().map(|it| (it.cause, it.line)).collect();
        surprises.extend((caveats != [(cause, line)]).then_some((name, caveats)));
        assert_eq!(found.known_error, None, "{name}");
        assert!(
            found.to_string().contains("only a guess") && !found.to_string().contains("9 in 10")
        );
    }
    assert_eq!(surprises, []);
}

#[test]
fn ordinary_kernels_get_the_usual_error() {
    for name in ["with_a_way_for_the_edge", "sine", "one_total", "shared_total", "double_literal"] {
        let found = on_h100(name, 4096);
        assert!(found.known_error.is_some(), "{name}: {:?}", found.caveats);
    }
}

/// An H200 takes twice as long over a loop of such divisions.
#[test]
fn a_dividend_of_zero_takes_the_slow_way() {
    let [slow, usual] = ["divides_zero", "divides_more_than_zero"].map(|it| on_h100(it, 4096));
    assert!(slow.microseconds > 1.8 * usual.microseconds && usual.caveats.is_empty(), "{usual}");
}

#[test]
fn a_long_row_for_each_thread_gets_only_a_guess() {
    let causes: Vec<_> = on_h100("long_runs", 32).caveats.iter().map(|it| it.cause).collect();
    assert_eq!(causes, [Cause::RowForEachThread]);
}

#[test]
fn blocks_that_wait_for_each_other_go_one_at_a_time() {
    let [few, many] = [1000, 2000].map(|blocks| on_h100("in_turns", blocks));
    assert_eq!((few.limit, few.advice.line), (Limit::TooFewBlocks, Some(151)));
    assert_eq!(few.caveats[0].cause, Cause::BlocksWait);
    // Each turn takes a few trips to L2, of 0.14 µs each.
    assert!((300.0..700.0).contains(&(many.microseconds - few.microseconds)), "{few} {many}");
}

/// On an H200, four times as many blocks take twice as long if they can stop early, and four times
/// as long if they cannot, or if they go in a chain.
#[test]
fn looking_back_is_told_from_a_chain() {
    let growth = |name| {
        let [few, many] = [250, 1000].map(|blocks| on_h100(name, blocks));
        assert_eq!(few.caveats[0].cause, Cause::BlocksWait, "{name}");
        (many.microseconds / few.microseconds).round()
    };
    let names = ["looks_back", "looks_all_the_way", "in_turns", "under_a_lock"];
    assert_eq!(names.map(growth), [2.0, 4.0, 4.0, 4.0]);
}

#[test]
fn work_that_grows_along_blocks_that_wait_is_not_overlooked() {
    let misses_a_loop =
        |name| on_h100(name, 1000).caveats.iter().any(|it| it.cause == Cause::MissedLoop);
    let names = ["looks_back", "looks_all_the_way", "looks_back_and_reads_all_before"];
    assert_eq!(names.map(misses_a_loop), [false, false, true]);
}

#[test]
fn the_block_with_the_last_ticket_is_waited_for() {
    let found = on_h100("last_adds_up", 4096);
    // Each of its trips waits for L2, for 0.14 µs.
    assert!(found.limit == Limit::TooFewBlocks && found.microseconds > 500.0, "{found}");
}

#[test]
fn an_index_into_an_array_in_registers_costs_a_move_for_each_word() {
    let [fixed, chosen] = ["one_cell", "cells_in_turn"].map(|name| on_h100(name, 4096));
    assert!(chosen.microseconds > 8.0 * fixed.microseconds, "{fixed} {chosen}");
}

/// An H200 takes 235 cycles for each such trip of the 64 warps on an SM, and 137 for the barrier.
#[test]
fn an_access_with_no_lane_still_takes_its_turn() {
    let found = on_h100("guarded_by_nobody", 8 * 132);
    let cycles = found.limits.get(Limit::SmMemory) * 1e3 * Card::h100().measured.clock_ghz;
    assert!((180.0..240.0).contains(&(cycles / f64::from(SIDE))), "{cycles}");
}

#[test]
fn a_long_first_block_sets_the_time() {
    let found = on_h100("long_first_block", 4096);
    assert!(found.limit == Limit::TooFewBlocks && found.microseconds > 1e5, "{found}");
}

/// An H200 takes 533 µs for 16 lookups of 32 addresses by each of these warps.
#[test]
fn constant_memory_serves_one_address_at_a_time() {
    let [one, many] = ["one_constant", "a_constant_for_each_lane"].map(|it| on_h100(it, 16_384));
    assert!(one.microseconds < 30.0, "{one}");
    assert!((500.0..570.0).contains(&many.microseconds), "{many}");
}

#[test]
fn launch_bounds_hold_the_registers_down() {
    let registers = |name| on_h100(name, 4096).occupancy.block.registers;
    // ptxas gives the first 72.
    assert!((64..=80).contains(&registers("many_values")));
    assert_eq!(
        ["many_values_in_four_blocks", "many_values_in_eight_blocks"].map(registers),
        [64, 32]
    );
}

#[test]
fn only_arithmetic_is_counted_in_operations() {
    let found = on_h100("many_values", 4096).arithmetic.unwrap();
    let multiply_adds = 60.0 * f64::from(SIDE) * 256.0 * 4096.0;
    assert!((found.operations / (2.0 * multiply_adds) - 1.0).abs() < 0.01, "{found:?}");
    assert!((60.0..100.0).contains(&found.percent_of_peak), "{found:?}");
    assert_eq!(on_h100("double_literal", 65_536).arithmetic.unwrap().precision, Precision::Double);
    assert_eq!(on_h100("strided_copy", 8192).arithmetic, None);
}

#[test]
fn a_sleep_an_endless_loop_and_a_block_that_does_not_fit_are_refused() {
    let sleeps = try_on(Card::h100(), "sleeps", launch(1)).unwrap_err();
    assert!(sleeps.to_string().starts_with("the kernel sleeps on line 43"), "{sleeps}");

    let endless = try_on(Card::h100(), "endless", launch(1)).unwrap_err();
    assert!(endless.to_string().starts_with("the loop on line 39 is endless"), "{endless}");

    let mut small = Card::h100().clone();
    small.hardware.sm.shared_bytes = 64 << 10;
    let too_large = try_on(&small, "gather", launch(1).shared_bytes(100 << 10)).unwrap_err();
    assert!(too_large.to_string().contains("needs more shared memory"), "{too_large}");
}
