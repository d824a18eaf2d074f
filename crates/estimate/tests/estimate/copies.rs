//! Asynchronous copies: `cp.async`, and TMA with its mbarriers.

use card::Card;
use compiler::Compiler;
use compiler::source::{Includes, Settings, Source};
use estimate::{Cause, Error, Estimate, Limit, estimate};
use simulator::{Launch, Memory, Module};

const SIDE: u32 = 8192;
const MATRIX_BYTES: usize = 4 * (SIDE * SIDE) as usize;
const TILES: u32 = (MATRIX_BYTES >> 14) as u32;
/// As in `copies.cu`.
const CHAIN: u32 = 1000;

/// What estimates a kernel of `copies.cu`, given its name and the number of blocks.
fn estimator() -> impl Fn(&str, u32) -> Result<Estimate, Error> {
    let settings = Settings { architecture: "sm_90".parse().unwrap(), ..Settings::default() };
    let source = Source::with_settings(include_str!("copies.cu").into(), Includes::None, settings);
    let ptx = Compiler::pinned_nvrtc().unwrap().compile(&source).unwrap().unwrap();
    let module = Module::parse(&ptx).unwrap();
    move |name, blocks| {
        let mut memory = Memory::new();
        let [out, input] = ["out", "in"].map(|it| memory.initialized(it, vec![0; MATRIX_BYTES]));
        let launch = Launch::new([blocks, 1, 1], [256, 1, 1]);
        let launch = launch.pointer(out.address()).pointer(input.address()).int(SIDE);
        estimate(&module.kernel(name)?, &launch, &memory, Card::h100())
    }
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_tile_costs_the_same_traffic_and_the_same_wait_however_it_is_copied() {
    let estimate = estimator();
    let plain = estimate("by_cp_async", TILES).unwrap();
    for name in
        ["by_cp_async_and_mbarrier", "by_tma", "by_tma_from_the_last_warp", "by_tma_both_ways"]
    {
        let found = estimate(name, TILES).unwrap();
        assert_eq!((found.bytes, &found.caveats[..]), (plain.bytes, &[][..]), "{name}");
        // If TMA also stores the tile, the other warps end early and leave room for more blocks.
        let wait = if name == "by_tma_both_ways" { 0.5 } else { 0.2 };
        for (limit, leeway) in
            [(Limit::Dram, 0.01), (Limit::L2, 0.01), (Limit::BytesInFlight, wait)]
        {
            let share = found.limits.get(limit) / plain.limits.get(limit);
            assert!((share - 1.0).abs() < leeway, "{name}, {limit}: {share}");
        }
    }
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_block_waits_for_dram_once_for_each_tile_that_it_asks_for() {
    let blocks = 32;
    let found = estimator()("by_tma_in_a_loop", blocks).unwrap();
    let each_ns = 1e3 * found.limits.get(Limit::TooFewBlocks) / f64::from(TILES / blocks);
    let waits = each_ns / Card::h100().measured.dram_latency_ns;
    assert!((1.0..3.0).contains(&waits), "{waits}");
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_group_that_is_left_running_is_not_waited_for() {
    let estimate = estimator();
    let [both, one] = ["waits_for_both_groups", "waits_for_the_empty_group"]
        .map(|name| estimate(name, TILES).unwrap().limits.get(Limit::BytesInFlight));
    assert!(one < both / 2.0, "{one} and {both}");
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn what_is_not_modelled_gets_a_caveat_and_an_endless_wait_is_refused() {
    let estimate = estimator();
    assert_eq!(
        estimate("by_tma_in_small_pieces", TILES).unwrap().caveats[0].cause,
        Cause::SmallCopies
    );
    assert!(matches!(estimate("waits_for_nobody", 1), Err(Error::Stops(_))));
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_wait_for_another_warp_lasts_until_that_warp_arrives() {
    let found = estimator()("waits_for_a_warp", 1).unwrap();
    let one_chain_ns = 4.0 * f64::from(CHAIN) / Card::h100().measured.clock_ghz;
    let chains = 1e3 * found.limits.get(Limit::TooFewBlocks) / one_chain_ns;
    assert!((2.0..3.0).contains(&chains) && found.caveats.is_empty(), "{chains}: {found}");
}
