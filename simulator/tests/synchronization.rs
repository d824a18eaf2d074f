//! Fences, flags, locks and asynchronous copies: what they put in order, and what they do not.

mod harness;

use harness::run;
use simulator::Access::{Atomic, Read, Write};
use simulator::{Cause, Divergence, Problem};

fn problems(blocks: u32, threads: u32, body: &str) -> Vec<Problem> {
    run(blocks, threads, body).0.faults.into_iter().map(|fault| fault.problem).collect()
}

/// Each thread stores a word. The last of 4 blocks to take a ticket reads block 0's.
fn last_block_reads(before_ticket: &str) -> String {
    format!(
        "st.global.u32 [%out], %thread; {before_ticket}
        ld.param.u64 %rd0, [in]; setp.eq.u32 %p0, %thread, 0;
        @%p0 atom.global.inc.u32 %r0, [%rd0], 100; @%p0 st.shared.u32 [tile], %r0;
        bar.sync 0; ld.shared.u32 %r0, [tile]; setp.ne.u32 %p1, %r0, 3; @%p1 ret;
        ld.param.u64 %rd0, [out]; mad.wide.u32 %rd0, %thread, 4, %rd0; ld.global.u32 %r1, [%rd0];"
    )
}

#[test]
fn a_fence_before_a_ticket_orders_two_blocks() {
    for sound in ["membar.gl; bar.sync 0;", "bar.sync 0; fence.acq_rel.gpu;"] {
        assert_eq!(problems(4, 64, &last_block_reads(sound)), [], "{sound}");
    }
    // No fence; a fence only for the block; and no barrier, so that only thread 0's store is
    // covered.
    for unsound in ["bar.sync 0;", "membar.cta; bar.sync 0;", "membar.gl;"] {
        let (outcome, _) = run(4, 64, &last_block_reads(unsound));
        let [fault] = &outcome.faults[..] else { panic!("{unsound}: {:?}", outcome.faults) };
        assert_eq!(fault.problem, Problem::Race(Read, Write));
        assert_eq!((fault.by.block[0], fault.other.unwrap().block[0]), (3, 0));
    }
}

#[test]
fn every_lane_can_take_a_lock_in_turn() {
    let counter_under_lock = |fence: &str| {
        format!(
            "ld.param.u64 %rd0, [in];
            LOCK: atom.global.cas.b32 %r0, [%rd0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra LOCK;
            {fence} ld.global.u32 %r1, [%rd0+4]; st.global.u32 [%out], %r1;
            add.u32 %r1, %r1, 1; st.global.u32 [%rd0+4], %r1;
            {fence} atom.global.exch.b32 %r2, [%rd0], 0;"
        )
    };
    let (outcome, mut counts) = run(3, 40, &counter_under_lock("membar.gl;"));
    counts[..120].sort_unstable();
    assert_eq!((outcome.faults, &counts[..120]), (vec![], &Vec::from_iter(1..=120)[..]));
    assert_eq!(problems(3, 40, &counter_under_lock(""))[0], Problem::Race(Read, Write));
}

#[test]
fn a_flag_needs_a_release_and_volatile_alone_is_none() {
    let message = |send: &str, poll: &str| {
        let body = format!(
            "st.shared.u32 [%cell], 0; bar.sync 0; setp.eq.u32 %p0, %thread, 0; @%p0 bra WAIT;
            setp.ne.u32 %p0, %thread, 33; @%p0 ret;
            st.shared.u32 [tile+4], 5; {send}.shared.u32 [tile], 1; ret;
            WAIT: {poll}.shared.u32 %r0, [tile]; setp.eq.u32 %p1, %r0, 0; @%p1 bra WAIT;
            ld.shared.u32 %r1, [tile+4];"
        );
        problems(1, 64, &body)
    };
    assert_eq!(message("st.release.cta", "ld.acquire.cta"), []);
    assert_eq!(message("st.relaxed.cta", "ld.relaxed.cta"), [Problem::Race(Read, Write)]);
    assert!(message("st.volatile", "ld.volatile").contains(&Problem::Race(Write, Read)));
}

/// Block 0 writes a word and runs `send`. Block 1 waits with `poll`, and then runs `receive`.
fn causes_of_message(send: &str, poll: &str, receive: &str) -> Vec<Option<Cause>> {
    let body = format!(
        "ld.param.u64 %rd0, [in]; setp.eq.u32 %p0, %block, 1; @%p0 bra WAIT;
        st.global.u32 [%rd0+4], 9; {send}.global.u32 [%rd0], 1; ret;
        WAIT: {poll}; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT; {receive}.global.u32 %r1, [%rd0+4];"
    );
    run(2, 1, &body).0.faults.iter().map(|fault| fault.cause).collect()
}

#[test]
fn a_race_over_a_flag_names_the_fence_that_is_missing() {
    let poll = "atom.global.add.u32 %r0, [%rd0], 0";
    for (send, receive, cause) in [
        ("membar.gl; st.volatile", "membar.gl; ld", None),
        ("membar.gl; st.volatile", "ld.volatile", None),
        ("st.volatile", "membar.gl; ld", Some(Cause::NoFenceBeforeFlag)),
        ("membar.gl; st.volatile", "ld", Some(Cause::NoFenceAfterFlag)),
        ("membar.cta; st.volatile", "membar.gl; ld", Some(Cause::BlockFenceBeforeFlag)),
        ("membar.gl; st.volatile", "membar.cta; ld", Some(Cause::BlockFenceAfterFlag)),
    ] {
        let expected = Vec::from_iter(cause.map(Some));
        assert_eq!(causes_of_message(send, poll, receive), expected, "{send} ... {receive}");
    }
    let lock = "atom.global.cas.b32 %r0, [%rd0], 1, 2";
    let unfenced = causes_of_message("membar.gl; st.volatile", lock, "ld.volatile");
    assert_eq!(unfenced, [Some(Cause::NoFenceAfterFlag)]);
}

#[test]
fn an_atomic_for_one_block_races_with_another_block() {
    let body = "ld.param.u64 %rd0, [in]; red.cta.global.add.u32 [%rd0], 1;";
    assert_eq!(problems(1, 64, body), []);
    assert_eq!(run(2, 64, body).0.faults[0].cause, Some(Cause::BlockScopedAtomic));
}

#[test]
fn the_thread_that_takes_the_last_ticket_may_reset_the_counter() {
    let body = "ld.param.u64 %rd0, [in]; atom.global.add.u32 %r0, [%rd0], 1;
        setp.eq.u32 %p0, %r0, LAST; @%p0 st.global.u32 [%rd0], 0;";
    assert_eq!(problems(4, 64, &body.replace("LAST", "255")), []);
    assert_ne!(problems(4, 64, &body.replace("LAST", "254")), []);
}

#[test]
fn a_relaxed_arrival_releases_nothing() {
    let message = |order: &str| {
        let body = format!(
            "setp.eq.u32 %p0, %thread, 0; @%p0 mbarrier.init.shared.b64 [tile], 1; bar.sync 0;
            @%p0 st.shared.u32 [tile+8], 5; @%p0 mbarrier.arrive.{order}.cta.shared.b64 _, [tile];
            WAIT: mbarrier.try_wait.parity.shared.b64 %p1, [tile], 0; @!%p1 bra WAIT;
            ld.shared.u32 %r0, [tile+8];"
        );
        problems(1, 64, &body)
    };
    assert_eq!(message("release"), []);
    assert_eq!(message("relaxed"), [Problem::Race(Read, Write)]);
}

#[test]
fn equal_values_race_only_if_another_input_makes_them_differ() {
    // The input's words are below 1024, so all that is left after the shift is zero.
    let all_store = |blocks, threads, from: &str| {
        let body = format!(
            "ld.param.u64 %rd0, [in]; ld.param.u64 %rd1, [out];
            ld.global.u32 %r0, [{from}]; shr.u32 %r0, %r0, 10; st.global.u32 [%rd1], %r0;"
        );
        run(blocks, threads, &body).0.faults.iter().map(|fault| fault.cause).collect::<Vec<_>>()
    };
    for (blocks, threads) in [(4, 1), (1, 64)] {
        assert_eq!(all_store(blocks, threads, "%in"), [Some(Cause::SameValue)]);
        assert_eq!(all_store(blocks, threads, "%rd0"), []);
    }
    assert_eq!(problems(4, 64, "ld.param.u64 %rd1, [out]; st.global.u32 [%rd1], 1;"), []);

    let product_of_zeros = ".global .u32 zeros[2]; ld.param.u64 %rd1, [out]; mov.u64 %rd0, zeros;
        mad.wide.u32 %rd0, %block, 4, %rd0; ld.global.u32 %r0, [%rd0];
        ld.global.u32 %r1, [%in]; shr.u32 %r1, %r1, 10; mul.lo.u32 %r0, %r0, %r1;
        st.global.u32 [%rd1], %r0;";
    assert_eq!(problems(2, 1, product_of_zeros), [Problem::Race(Write, Write)]);
}

#[test]
fn a_barrier_for_some_warps_can_count_and_can_meet_one_for_all() {
    let count = "setp.ge.u32 %p0, %thread, 64; @%p0 ret; setp.lt.u32 %p1, %thread, 42;
        bar.red.popc.u32 %r0, 1, 64, %p1; st.global.u32 [%out], %r0;";
    let (outcome, out) = run(1, 128, count);
    assert_eq!((outcome.faults, out[63]), (vec![], 42));
    let hand_over = "setp.lt.u32 %p0, %thread, 32; @%p0 st.shared.u32 [%cell], 7;
        @%p0 bar.arrive 1, 96; @%p0 ret; bar.sync 1; ld.shared.u32 %r0, [tile];";
    let (outcome, _) = run(1, 96, hand_over);
    assert_eq!((outcome.faults, outcome.early_exits), (vec![], vec![]));
}

#[test]
fn only_the_source_tells_a_return_from_going_around_a_barrier() {
    let body = "\n.loc 1 4 1\n setp.ge.u32 %p0, %thread, 32; @%p0 bra END;
        .loc 1 6 1\n bar.sync 0;\n.loc 1 9 1\n END: ret;";
    let ptx = harness::wrap(body) + "\n.file 1 \"kernel.cu\"";
    let (outcome, _) = harness::launch(&ptx, simulator::Launch::new([1; 3], [64, 1, 1])).unwrap();
    let ([], [exit]) = (&outcome.faults[..], &outcome.early_exits[..]) else {
        panic!("{outcome:?}")
    };
    let with_return_on =
        |line| exit.went_around(|lines| lines.contains(&line)).map(|it| it.problem);
    assert_eq!(with_return_on(5), None);
    assert_eq!(with_return_on(8), Some(Problem::BarrierDivergence(Divergence::Skipped)));
}

#[test]
fn a_polled_volatile_word_needs_no_fence_but_data_beside_it_does() {
    let second_block_then = |rest: &str| {
        let body = format!(
            "ld.param.u64 %rd0, [in]; setp.eq.u32 %p0, %block, 0;
            @%p0 st.volatile.global.u32 [%rd0+4], 9;
            @%p0 st.volatile.global.u32 [%rd0], 7; @%p0 ret;
            WAIT: ld.volatile.global.u32 %r0, [%rd0]; setp.eq.u32 %p0, %r0, 0;
            @%p0 bra WAIT; {rest}"
        );
        problems(2, 1, &body)
    };
    assert_eq!(second_block_then(""), []);
    assert_eq!(
        second_block_then("ld.volatile.global.u32 %r1, [%rd0+4];"),
        [Problem::Race(Read, Write)]
    );
}

#[test]
fn one_lane_can_acquire_for_its_warp_and_say_so_by_a_shuffle() {
    let second_block_reads = |tell: &str| {
        let body = format!(
            "ld.param.u64 %rd0, [in]; setp.eq.u32 %p0, %thread, 0;
            setp.eq.u32 %p1, %block, 1; @%p1 bra READ;
            @%p0 st.global.u32 [%rd0+4], 9; @%p0 st.release.gpu.global.u32 [%rd0], 1; ret;
            READ: mov.u32 %r0, 1; @%p0 ld.acquire.gpu.global.u32 %r0, [%rd0];
            setp.eq.u32 %p1, %r0, 0; @%p1 bra READ; {tell} ld.global.u32 %r1, [%rd0+4];"
        );
        problems(2, 32, &body)
    };
    assert_eq!(second_block_reads("shfl.sync.idx.b32 %r0, %r0, 0, 31, -1;"), []);
    assert_eq!(second_block_reads(""), [Problem::Race(Read, Write)]);
}

#[test]
fn a_compare_and_swap_loop_may_start_from_a_plain_load() {
    let body = "ld.param.u64 %rd0, [in]; ld.global.u32 %r0, [%rd0];
        AGAIN: mov.u32 %r1, %r0; add.u32 %r2, %r1, 1; atom.global.cas.b32 %r0, [%rd0], %r1, %r2;
        setp.ne.u32 %p0, %r0, %r1; @%p0 bra AGAIN; st.global.u32 [%out], %r2;";
    let (outcome, counts) = run(2, 64, body);
    assert_eq!((outcome.faults, counts.into_iter().max()), (vec![], Some(128)));
}

#[test]
fn a_later_access_does_not_hide_a_threads_earlier_write() {
    for cell in ["shared.u32 [tile]", "global.u32 [%rd0]"] {
        let after_thread_0_writes = |blocks, threads, then: &str| {
            let body = format!(
                "ld.param.u64 %rd0, [in]; or.b32 %r0, %thread, %block; setp.eq.u32 %p0, %r0, 0;
                @%p0 st.{cell}, 7; {then}.{cell}, 1;"
            );
            problems(blocks, threads, &body)
        };
        let shapes = if cell.starts_with("global") { &[(1, 64), (2, 1)][..] } else { &[(1, 64)] };
        for &(blocks, threads) in shapes {
            assert_eq!(
                after_thread_0_writes(blocks, threads, "red.add"),
                [Problem::Race(Atomic, Write)]
            );
            assert_eq!(after_thread_0_writes(blocks, threads, "st"), [Problem::Race(Write, Write)]);
        }
    }
}

#[test]
fn the_read_only_cache_may_not_read_what_the_launch_wrote() {
    let (read, write) = ("ld.global.nc.u32 %r0, [%in];", "st.global.u32 [%in], 1;");
    assert_eq!(problems(1, 32, &format!("{write} bar.sync 0; {read}")), [Problem::StaleRead]);
    assert_eq!(problems(1, 32, &format!("{read} {write}")), []);
}

#[test]
fn lanes_that_meet_must_pass_the_same_mask() {
    for meeting in ["bar.warp.sync %r0;", "shfl.sync.bfly.b32 %r1, %thread, 1, 31, %r0;"] {
        let with_masks = |low: &str, high: &str| {
            let choose = format!("setp.lt.u32 %p0, %thread, 16; selp.b32 %r0, {low}, {high}, %p0;");
            problems(1, 32, &format!("{choose} {meeting}"))
        };
        assert_eq!(with_masks("0xffff", "0xffff0000"), []);
        assert_eq!(
            with_masks("0xffff", "-1"),
            [Problem::BarrierDivergence(Divergence::MasksDiffer)]
        );
    }
}

#[test]
fn one_barrier_reached_through_two_calls_is_two_barriers() {
    let body = "setp.lt.u32 %p0, %thread, 32; @%p0 call sync;\n @!%p0 call sync;";
    let ptx = harness::wrap(body) + ".func sync() { bar.sync 0; }";
    let (outcome, _) = harness::launch(&ptx, simulator::Launch::new([1; 3], [64, 1, 1])).unwrap();
    let fault = &outcome.faults[0];
    assert_eq!(fault.problem, Problem::BarrierDivergence(Divergence::WaitsElsewhere));
    assert_eq!(fault.by.location.ptx_line + 1, fault.other.unwrap().location.ptx_line);
}

#[test]
fn a_barrier_for_some_warps_orders_only_those() {
    // Warps 0 and 1 meet at barrier 1, and warps 2 and 3 at barrier 2.
    let read_after = |threads: u32, distance: u32| {
        let body = format!(
            "st.shared.u32 [%cell], 1; shr.u32 %r0, %thread, 6; add.u32 %r0, %r0, 1;
            bar.sync %r0, {threads};
            xor.b32 %r0, %cell, {}; ld.shared.u32 %r1, [%r0];",
            4 * distance
        );
        problems(1, 128, &body)
    };
    assert_eq!(read_after(64, 32), []);
    assert!(read_after(64, 64).contains(&Problem::Race(Read, Write)));
    assert_eq!(read_after(96, 32), [Problem::BarrierDivergence(Divergence::WaitsElsewhere)]);
}

#[test]
fn ldmatrix_needs_its_whole_warp_and_counts_as_on_an_h100() {
    let load = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r0];";
    let rows =
        |stride| format!("mov.u32 %r0, tile; mad.lo.u32 %r0, %thread, {stride}, %r0; {load}");
    let wavefronts = |stride| run(1, 32, &rows(stride)).0.counters().shared_load_wavefronts;
    assert_eq!([16, 128].map(wavefronts), [4, 32]);
    assert_eq!(problems(1, 31, &rows(16)), [Problem::BarrierDivergence(Divergence::PartialWarp)]);
}

const COPY: &str = "cp.async.ca.shared.global [%cell], [%in], 4;";
const READ_OWN: &str = "ld.shared.u32 %r0, [%cell]; st.global.u32 [%out], %r0;";
const READ_OTHER: &str =
    "xor.b32 %r1, %cell, 128; ld.shared.u32 %r0, [%r1]; st.global.u32 [%out], %r0;";

#[test]
fn an_asynchronous_copy_needs_a_wait_and_then_a_barrier() {
    let after_copy = |rest: &str| problems(1, 64, &format!("{COPY} {rest}"));
    let missing_wait = [Problem::MissingWait(Read)];
    assert_eq!(after_copy(&format!("cp.async.wait_all; {READ_OWN}")), []);
    assert_eq!(after_copy(READ_OWN), missing_wait);
    assert_eq!(after_copy("st.shared.u32 [%cell], -1;"), [Problem::MissingWait(Write)]);
    assert_eq!(after_copy(&format!("bar.sync 0; {READ_OTHER}")), missing_wait);
    assert_eq!(after_copy(&format!("cp.async.wait_group 0; {READ_OWN}")), missing_wait);
    let (too_early, _) = run(1, 64, &format!("{COPY} bar.sync 0; cp.async.wait_all; {READ_OTHER}"));
    assert!(too_early.faults.iter().any(|fault| fault.cause == Some(Cause::BarrierBeforeWait)));

    let (outcome, out) = run(1, 64, &format!("{COPY} cp.async.wait_all; bar.sync 0; {READ_OTHER}"));
    assert_eq!((&outcome.faults[..], out[0], out[33]), (&[][..], 32, 1));
    let counters = outcome.counters();
    assert_eq!((counters.global_load_sectors, counters.shared_store_wavefronts), (8, 0));
    assert_eq!(outcome.sites_of(simulator::Space::Shared, Write).next().unwrap().cost.actual, 2);
}

#[test]
fn waiting_for_groups_leaves_the_latest_running() {
    let two_groups = format!(
        "{COPY} cp.async.commit_group; cp.async.ca.shared.global [%cell+512], [%in], 4;
        cp.async.commit_group; cp.async.wait_group 1;"
    );
    assert_eq!(problems(1, 64, &format!("{two_groups} {READ_OWN}")), []);
    let read_second = format!("{two_groups} ld.shared.u32 %r0, [%cell+512];");
    assert_eq!(problems(1, 64, &read_second), [Problem::MissingWait(Read)]);
}

#[test]
fn a_short_asynchronous_copy_reads_no_more_than_it_says() {
    let copy = |offset: u32, source_bytes: u32| {
        let body = format!(
            "cp.async.cg.shared.global [tile], [%in+{offset}], 16, {source_bytes};
            cp.async.wait_all;
            ld.shared.v4.u32 {{%r0, %r1, %r2, %r3}}, [tile];
            st.global.v4.u32 [%out], {{%r0, %r1, %r2, %r3}};"
        );
        let (outcome, out) = run(1, 1, &body);
        (outcome.faults.len(), out[..4].to_vec())
    };
    assert_eq!(copy(4080, 5), (0, vec![1020, 1021 % 256, 0, 0]));
    assert_eq!(copy(4096, 0), (0, vec![0; 4]));
    assert_eq!(copy(4096, 1).0, 1);
}
