//! What is a fault, and what only looks like one.

mod harness;

use harness::{launch, run, wrap};
use simulator::Access::{Atomic, Read, Write};
use simulator::{Divergence, Launch, Memory, Module, Problem, Use};

const STORE: &str = "st.shared.u32 [%cell], %thread;";
const SYNC: &str = "bar.sync 0;";

fn problems(blocks: u32, threads: u32, body: &str) -> Vec<Problem> {
    run(blocks, threads, body).0.faults.into_iter().map(|fault| fault.problem).collect()
}

/// Reads the word of thread `i ^ distance`.
fn read_neighbour(distance: u32) -> String {
    format!("xor.b32 %r0, %cell, {}; ld.shared.u32 %r1, [%r0];", 4 * distance)
}

#[test]
fn only_a_barrier_orders_two_warps() {
    let read = read_neighbour(32);
    assert_eq!(problems(1, 64, &format!("{STORE} {SYNC} {read}")), []);
    // Warp 0 reads before warp 1 writes, and warp 1 after warp 0 has: both orders are races.
    let both_ways = [Problem::Race(Write, Read), Problem::Race(Read, Write)];
    assert_eq!(problems(1, 64, &format!("{STORE} bar.warp.sync -1; {read}")), both_ways);
    assert_eq!(problems(1, 64, &format!("{STORE} {SYNC} {read} {STORE}")).len(), 2);
}

#[test]
fn syncwarp_orders_its_own_lanes_and_what_they_had_seen() {
    let pairs = "and.b32 %r2, %thread, 30; shl.b32 %r2, 3, %r2; bar.warp.sync %r2;";
    let across = "and.b32 %r2, %thread, 29; shl.b32 %r2, 5, %r2; bar.warp.sync %r2;";
    assert_eq!(problems(1, 32, &format!("{STORE} {pairs} {}", read_neighbour(1))), []);
    assert_eq!(
        problems(1, 32, &format!("{STORE} {pairs} {}", read_neighbour(3))),
        [Problem::Race(Read, Write)]
    );
    assert_eq!(problems(1, 32, &format!("{STORE} {pairs} {across} {}", read_neighbour(3))), []);
}

#[test]
fn a_write_must_follow_every_reader() {
    let all_read = format!("{STORE} {SYNC} ld.shared.u32 %r1, [tile];");
    let lane_31_writes = "setp.eq.u32 %p0, %thread, 31; @%p0 st.shared.u32 [tile], 5;";
    let all_but_lane_7 = "setp.ne.u32 %p1, %thread, 7; @%p1 bar.warp.sync 0xffffff7f;";
    assert_eq!(problems(1, 32, &format!("{all_read} bar.warp.sync -1; {lane_31_writes}")), []);
    assert_eq!(
        problems(1, 32, &format!("{all_read} {all_but_lane_7} {lane_31_writes}")),
        [Problem::Race(Write, Read)]
    );
}

#[test]
fn blocks_may_share_a_cell_only_to_agree_or_through_atomics() {
    let first = |then: &str| problems(2, 1, &format!("ld.param.u64 %rd0, [in]; {then}"));
    assert_eq!(first("st.global.u32 [%rd0], 7;"), []);
    assert_eq!(first("red.global.add.u32 [%rd0], 1;"), []);
    assert_eq!(first("st.global.u32 [%rd0], %block;"), [Problem::Race(Write, Write)]);
    assert_eq!(
        first("ld.global.u32 %r0, [%rd0+4]; red.global.add.u32 [%in], 1;")[0],
        Problem::Race(Atomic, Read)
    );
}

#[test]
fn an_undefined_value_is_a_fault_only_when_it_takes_effect() {
    let half_known = "st.shared.u16 [%cell], 5; ld.shared.u32 %r0, [%cell];";
    let then = |rest: &str| problems(1, 32, &format!("{half_known} {rest}"));
    assert_eq!(then("st.global.u16 [%out], %r0;"), []);
    assert_eq!(then("prmt.b32 %r0, %r0, 0, 0x1010; st.global.u32 [%out], %r0;"), []);
    assert_eq!(then("and.b32 %r0, %r0, 0xffff; st.global.u32 [%out], %r0;"), []);
    assert_eq!(
        then("shr.u32 %r0, %r0, 8; st.global.u16 [%out], %r0;"),
        [Problem::Uninitialized(Use::Stored)]
    );
    assert_eq!(then("ld.shared.u32 %r0, [%r0];"), [Problem::Uninitialized(Use::Address)]);
    assert_eq!(
        then("setp.eq.u32 %p0, %r0, 5; @%p0 ret;"),
        [Problem::Uninitialized(Use::Condition)]
    );
}

#[test]
fn padding_may_be_copied_and_is_unwritten_afterwards() {
    let copy = |field: &str, change: &str| {
        let body =
            format!("{field} ld.shared.u32 %r0, [%cell]; {change} st.global.u32 [%out], %r0;");
        let mut memory = Memory::new();
        let out = memory.initialized("out", vec![0; 8]);
        let launch = Launch::new([1; 3], [1; 3]).copying_padding();
        let launch = launch.pointer(out.address()).pointer(out.address());
        let kernel = Module::parse(&wrap(&body)).unwrap().kernel("test").unwrap();
        let faults = kernel.run(&launch, &mut memory).unwrap().faults;
        (faults.len(), memory.runs(out, 0..8))
    };
    let field = "st.shared.u8 [%cell], 5;";
    assert_eq!(copy(field, ""), (0, vec![(0..1, true), (1..4, false), (4..8, true)]));
    assert_eq!(copy(field, "add.u32 %r0, %r0, 1;").0, 1, "it may only be moved");
    assert_eq!(copy("", "").0, 1, "padding follows a field");
}

#[test]
fn stray_addresses_name_their_array() {
    let message = |body| {
        run(1, 1, body).0.faults[0].to_string().replace("thread (0, 0, 0) of block (0, 0, 0) ", "")
    };
    assert_eq!(
        message("st.global.u32 [%out+-4], 1;"),
        "writes 4 bytes at byte -4 of global `out`, which has 4096 bytes"
    );
    assert_eq!(
        message("ld.shared.u64 %rd0, [tile+4];"),
        "reads 8 bytes at byte 4 of shared `tile`, which is not a multiple of 8"
    );
    assert_eq!(
        message(".local .b8 own[8]; st.local.u8 [own+8], 1;"),
        "writes 1 byte at byte 8 of local `own`, which has 8 bytes"
    );
    assert_eq!(
        message("ld.u32 %r0, [0];"),
        "reads 4 bytes at global address 0x0, which is in no array"
    );
}

#[test]
fn threads_may_return_before_a_barrier_but_not_go_around_it() {
    let (outcome, _) =
        run(1, 64, &format!("setp.gt.u32 %p0, %thread, 9; @%p0 ret; {SYNC} {STORE}"));
    assert!(outcome.faults.is_empty() && outcome.early_exits.len() == 1);
    let around = format!("setp.gt.u32 %p0, %thread, 9; @%p0 bra PAST; {SYNC} PAST: {STORE}");
    assert_eq!(problems(1, 64, &around), [Problem::BarrierDivergence(Divergence::Skipped)]);
    assert_eq!(
        problems(1, 32, "bar.warp.sync 1;"),
        [Problem::BarrierDivergence(Divergence::NotInMask)]
    );
}

#[test]
fn an_unknown_instruction_or_modifier_stops_the_kernel_only_if_it_runs() {
    let unsupported = |text: &str| [Problem::Unsupported(text.into())];
    assert_eq!(problems(1, 1, "add.hi.u32 %r0, 1, 2;"), unsupported("add.hi.u32"));
    assert_eq!(problems(1, 1, "mov.u64 %rd0, %gridid;"), unsupported("mov.u64 %gridid"));
    assert_eq!(problems(1, 1, "ret; vabsdiff4.u32.u32.u32 %r0, %r1, %r1, %r1;"), []);
}

#[test]
fn an_endless_loop_times_out() {
    assert_eq!(
        problems(1000, 64, "FOREVER: bar.sync 0; bra FOREVER;"),
        [Problem::Timeout(1_000_000)]
    );
}

#[test]
fn the_outcome_is_the_same_on_any_number_of_cores() {
    let racy = wrap(&format!(
        "{STORE} {} ld.param.u64 %rd0, [out]; add.u32 %r1, %r1, %block;
        st.u32 [%rd0], %r1; st.u32 [%out], %r7;",
        read_neighbour(5)
    ));
    let on =
        |workers| launch(&racy, Launch::new([600, 1, 1], [40, 1, 1]).workers(workers)).unwrap();
    assert!(on(1).0.faults.len() > 3);
    assert!([2, 3, 8].into_iter().all(|workers| on(workers) == on(1)));
}
