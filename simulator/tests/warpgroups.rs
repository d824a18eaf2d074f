//! The usual mistakes with `wgmma` and `setmaxnreg`. `hardware/` holds their results to a card's.

mod harness;

use simulator::Access::{Read, Write};
use simulator::Divergence::PartialWarpgroup;
use simulator::{Cause, Error, Launch, Outcome, Problem, Use};

/// The threads fill a tile with ones, and each warpgroup multiplies it with itself. Then they
/// write over the tile, as a loop would.
const PRODUCT: &str = "
    .version 8.0
    .target sm_90a
    .address_size 64
    .entry test(.param .u64 out, .param .u64 in) .maxntid 384 .minnctapersm 1 {
        .shared .align 1024 .b8 tile[8192];
        .reg .pred %p;
        .reg .b32 %thread, %cell, %ones, %r, %a<4>, %d<4>, %e<4>;
        .reg .b64 %out, %tile, %rd;
        mov.u32 %thread, %tid.x;
        ld.param.u64 %out, [out];
        mad.wide.u32 %out, %thread, 4, %out;
        mov.u32 %ones, 0x3f803f80;
        mov.b32 %a0, %ones; mov.b32 %a1, %ones; mov.b32 %a2, %ones; mov.b32 %a3, %ones;
        mov.u32 %cell, tile;
        cvt.u64.u32 %tile, %cell;
        shr.u64 %tile, %tile, 4;
        or.b64 %tile, %tile, 0x4000004000000000;
        mad.lo.u32 %cell, %thread, 32, %cell;
        setp.lt.u32 %p, %thread, 256;

        @%p st.shared.v4.u32 [%cell], {%ones, %ones, %ones, %ones};
        @%p st.shared.v4.u32 [%cell+16], {%ones, %ones, %ones, %ones};
        fence.proxy.async;
        bar.sync 1;

        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16
            {%d0, %d1, %d2, %d3}, %tile, %tile, 0, 1, 1, 0, 0;
        wgmma.commit_group.sync.aligned;
        wgmma.wait_group.sync.aligned 0;
        st.global.b32 [%out], %d0;

        bar.sync 2;
        @%p st.shared.u32 [%cell], 0;
    }";
const FENCE: &str = "wgmma.fence.sync.aligned;";
const COMMIT: &str = "wgmma.commit_group.sync.aligned;";
const WAIT: &str = "wgmma.wait_group.sync.aligned 0;";
const STORE: &str = "st.global.b32 [%out], %d0;";
const FROM_SHARED: &str = "%tile, %tile, 0, 1, 1, 0, 0";
const FROM_REGISTERS: &str = "{%a0, %a1, %a2, %a3}, %tile, 0, 1, 1, 0";

type Edits<'a> = &'a [(&'a str, &'a str)];

fn launch(threads: u32, edits: Edits) -> Result<(Outcome, Vec<u32>), Error> {
    let ptx = edits.iter().fold(PRODUCT.to_string(), |ptx, (old, new)| {
        assert!(ptx.contains(old), "{old}");
        ptx.replacen(old, new, 1)
    });
    harness::launch(&ptx, Launch::new([1, 1, 1], [threads, 1, 1]))
}

fn problems(edits: Edits) -> Vec<Problem> {
    launch(256, edits).unwrap().0.faults.into_iter().map(|fault| fault.problem).collect()
}

/// One more product, which adds to the sums in `%d` or writes those in `%e`.
fn product_into(sums: char) -> String {
    format!(
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16
            {{%{sums}0, %{sums}1, %{sums}2, %{sums}3}}, %tile, %tile, {}, 1, 1, 0, 0;",
        u8::from(sums == 'd')
    )
}

#[test]
fn a_product_that_is_waited_for_is_sound() {
    for a in [FROM_SHARED, FROM_REGISTERS] {
        let (outcome, out) = launch(256, &[(FROM_SHARED, a)]).unwrap();
        assert_eq!(outcome.faults, []);
        assert_eq!(out[..256], [16f32.to_bits(); 256]);
    }
}

#[test]
fn the_sums_and_the_tile_are_in_use_until_the_wait() {
    let both = [Problem::RegisterInUse(Read), Problem::TileInUse];
    assert_eq!(problems(&[(WAIT, "")]), both);
    assert_eq!(problems(&[(COMMIT, "")]), both);
    assert_eq!(problems(&[("aligned 0;", "aligned 1;")]), both);
    let zeroed = format!("mov.b32 %d1, 0; {WAIT}");
    assert_eq!(problems(&[(WAIT, &zeroed)]), [Problem::RegisterInUse(Write)]);
}

#[test]
fn a_move_passes_the_claim_on() {
    let (copy, store) = ("mov.b32 %r, %d0;", "st.global.b32 [%out], %r;");
    assert_eq!(problems(&[(WAIT, &format!("{copy} mov.b32 %d0, %r; {WAIT} {store}"))]), []);
    let early = format!("{copy} {store} {WAIT}");
    assert_eq!(problems(&[(WAIT, &early)]), [Problem::RegisterInUse(Read)]);
}

#[test]
fn a_in_registers_may_be_read_but_not_changed() {
    let with = |line| problems(&[(FROM_SHARED, FROM_REGISTERS), (WAIT, &format!("{line} {WAIT}"))]);
    assert_eq!(with("add.u32 %r, %a0, 1; mov.b32 %a0, %ones;"), []);
    assert_eq!(with("add.u32 %a2, %a0, 1;"), [Problem::RegisterInUse(Write)]);
    assert_eq!(with("mov.b32 %a2, 0;"), [Problem::RegisterInUse(Write)]);
}

#[test]
fn a_wait_frees_only_the_older_groups() {
    let second = format!("{} {COMMIT} wgmma.wait_group.sync.aligned 1;", product_into('e'));
    assert_eq!(problems(&[(WAIT, &second), (STORE, &format!("{STORE} {WAIT}"))]), []);
    assert_eq!(problems(&[(WAIT, &second)]), [Problem::TileInUse]);
    let newer = format!("st.global.b32 [%out], %e0; {WAIT}");
    assert_eq!(problems(&[(WAIT, &second), (STORE, &newer)]), [Problem::RegisterInUse(Read)]);
}

#[test]
fn a_loop_that_leaves_its_last_product_running_still_has_the_tile() {
    let start = format!("mov.u32 %r, 0; AGAIN: {FENCE}");
    let end = "wgmma.wait_group.sync.aligned 1;
        add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 40; @%p bra AGAIN; setp.eq.u32 %p, %thread, 0;";
    assert_eq!(problems(&[(FENCE, &start), (WAIT, end), (STORE, "")]), [Problem::TileInUse]);
}

#[test]
fn a_tile_needs_a_barrier_on_both_sides() {
    for barrier in ["bar.sync 1;", "bar.sync 2;"] {
        let faults = launch(256, &[(barrier, "")]).unwrap().0.faults;
        let race = faults.iter().find(|fault| matches!(fault.problem, Problem::Race(..)));
        assert_eq!(race.map(|it| it.cause), Some(Some(Cause::TileOfProduct)), "{faults:?}");
    }
}

#[test]
fn one_threads_wait_stands_for_its_whole_warpgroup() {
    let edits = [("%thread, 32, %cell", "%thread, 8, %cell"), ("bar.sync 2;", "")];
    let small = [("v4.u32 [%cell], {%ones, %ones, ", "v2.u32 [%cell], {"), (STORE, "")];
    let once = ("@%p st.shared.v4.u32 [%cell+16], {%ones, %ones, %ones, %ones};", "");
    let edits = [&edits[..], &small, &[once, (FROM_SHARED, FROM_REGISTERS)]].concat();
    assert_eq!(launch(128, &edits).unwrap().0.faults, []);
}

#[test]
fn a_threads_stores_need_a_proxy_fence() {
    let found = problems(&[("fence.proxy.async;", "")]);
    assert!(!found.is_empty() && found.iter().all(|it| *it == Problem::UnfencedTile), "{found:?}");
}

#[test]
fn a_copy_needs_a_wait_and_no_proxy_fence() {
    let copy = |wait: &str| {
        let copies = format!(
            "ld.param.u64 %rd, [in];
             cp.async.cg.shared.global [%cell], [%rd], 16;
             cp.async.cg.shared.global [%cell+16], [%rd], 16; {wait}"
        );
        problems(&[("fence.proxy.async;", &copies)])
    };
    assert_eq!(copy("cp.async.wait_all;"), []);
    assert_eq!(copy("")[0], Problem::MissingWait(Read));
}

#[test]
fn registers_need_a_fence_at_first_and_after_a_change() {
    assert_eq!(problems(&[(FENCE, "")]), [Problem::MissingProductFence]);
    let again = |between: &str| {
        problems(&[(STORE, &format!("{between} {} {COMMIT} {WAIT} {STORE}", product_into('d')))])
    };
    assert_eq!(again(""), []);
    assert_eq!(again("add.f32 %d2, %d2, %d2;"), [Problem::MissingProductFence]);
    assert_eq!(again(&format!("add.f32 %d2, %d2, %d2; {FENCE}")), []);
}

#[test]
fn all_four_warps_must_take_part_and_agree() {
    let partial = [Problem::BarrierDivergence(PartialWarpgroup)];
    assert_eq!(launch(288, &[]).unwrap().0.faults[0].problem, partial[0]);
    for who in ["setp.lt.u32 %p, %thread, 96;", "setp.ge.u32 %p, %thread, 32;"] {
        assert_eq!(problems(&[(WAIT, &format!("{who} @%p {WAIT}")), (STORE, "")]), partial);
        assert_eq!(problems(&[(FENCE, &format!("{who} @!%p ret; {FENCE}"))]), partial);
    }
    let by_warp = format!("shr.u32 %r, %thread, 5; mad.wide.u32 %tile, %r, 64, %tile; {FENCE}");
    assert_eq!(problems(&[(FENCE, &by_warp)]), [Problem::ThreadsDisagree]);
}

#[test]
fn lanes_wait_for_one_that_spins() {
    let start = ".shared .align 8 .b64 ready; .reg .pred %first, %last, %open;
        setp.eq.u32 %first, %thread, 0; setp.eq.u32 %last, %thread, 255;
        @%first mbarrier.init.shared.b64 [ready], 1; bar.sync 1;
        @%last mbarrier.arrive.shared.b64 _, [ready];
        @!%first bra MET;
        SPIN: mbarrier.try_wait.parity.shared.b64 %open, [ready], 0; @!%open bra SPIN;
        MET:";
    for next in ["", "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [%cell];"] {
        assert_eq!(problems(&[("bar.sync 1;", &format!("{start} {next}"))]), []);
    }
    let never = start.replace("255", "256");
    let stuck = Problem::StuckBarrier { arrivals: 1, bytes: 0 };
    assert_eq!(problems(&[("bar.sync 1;", &never)]), [stuck]);
}

#[test]
fn a_tile_must_be_inside_its_array_aligned_and_written() {
    let moved = format!("add.u64 %tile, %tile, 64; {FENCE}");
    assert_eq!(problems(&[(FENCE, &moved)]), [Problem::OutOfBounds(Read, 16)]);
    assert_eq!(problems(&[(".align 1024", ".align 128")])[0], Problem::Misaligned(Read, 1024));
    let undefined = [Problem::Uninitialized(Use::Stored)];
    assert_eq!(problems(&[("%thread, 256", "%thread, 192")]), undefined);
    assert_eq!(problems(&[("%tile, 0, 1", "%tile, 1, 1")]), undefined);
}

#[test]
fn a_warpgroup_gets_only_the_registers_that_others_give_up() {
    let trade = |kept: u32, wanted: u32| {
        let trade = format!(
            "@%p setmaxnreg.inc.sync.aligned.u32 {wanted};
             @!%p setmaxnreg.dec.sync.aligned.u32 {kept}; {FENCE}"
        );
        launch(384, &[(FENCE, &trade)]).unwrap().0.faults.pop().map(|fault| fault.problem)
    };
    assert_eq!((trade(40, 232), trade(24, 240)), (None, None));
    assert_eq!(trade(40, 240), Some(Problem::TooFewRegisters(168)));
}

#[test]
fn what_the_assembler_would_refuse_is_refused() {
    for (old, new, why) in [
        ("sm_90a", "sm_90", "needs the target sm_90a"),
        ("m64n8k16", "m32n8k16", "64 rows"),
        ("m64n8k16", "m64n8k32", "32 bytes"),
        ("bf16.bf16", "bf16.f16", "no such types"),
        ("m64n8k16", "m64n16k16", "a list of 8 registers"),
        ("0, 1, 1, 0, 0", "0, 2, 1, 0, 0", "1 or -1"),
        ("0, 1, 1, 0, 0", "0, 1, 1", "count of operands"),
        ("%tile, %tile, 0, 1", "%cell, %tile, 0, 1", "32 bits"),
        (FENCE, "setmaxnreg.dec.sync.aligned.u32 30;", "a multiple of 8"),
    ] {
        let error = launch(256, &[(old, new)]).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn what_is_not_modelled_is_named() {
    for (old, new) in [("async.sync", "async.sp.sync"), ("k16.f32.bf16.bf16", "k256.s32.b1.b1")] {
        let found = problems(&[(old, new)]);
        assert!(matches!(&found[..], [Problem::Unsupported(it)] if it.contains(new)), "{found:?}");
    }
    let odd = "wmma.mma.sync.aligned.row.col.m12n4k4.f32.f32 {%d0, %d1}, {%a0}, {%a0}, {%a0, %a1};";
    assert!(matches!(problems(&[(FENCE, odd)])[..], [Problem::Unsupported(_)]));
}
