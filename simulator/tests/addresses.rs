//! Huge buffers, wide accesses, and what a fault knows about a bad address or an undefined value.

mod harness;

use harness::{launch, run, wrap};
use simulator::{Access, Cause, Launch, Memory, Module, Outcome, Problem, Space, Uncounted};

const ONE_WARP: [u32; 3] = [32, 1, 1];

fn run_warp(ptx: &str) -> (Outcome, Vec<u32>) {
    launch(ptx, Launch::new([1; 3], ONE_WARP)).unwrap()
}

fn causes(outcome: Outcome) -> Vec<Option<Cause>> {
    outcome.faults.iter().map(|fault| fault.cause).collect()
}

#[test]
fn the_ends_of_a_huge_launch_run_on_buffers_that_take_no_room() {
    const BLOCKS: u32 = 1 << 27;
    const BYTES: u64 = BLOCKS as u64 * 128;
    let copy = |ptx: &str| {
        let mut memory = Memory::new();
        let out = memory.sparse("out", BYTES);
        let input = memory.generated("in", BYTES, |offset, bytes| bytes.fill((offset / 128) as u8));
        let shape = Launch::new([BLOCKS, 1, 1], ONE_WARP).only_blocks(vec![BLOCKS - 1, 0, 1]);
        let shape = shape.pointer(out.address()).pointer(input.address());
        let outcome = Module::parse(ptx).unwrap().kernel("test").unwrap().run(&shape, &mut memory);
        (causes(outcome.unwrap()), memory.stored(out))
    };
    let ptx = wrap("ld.global.u32 %r0, [%in]; st.global.u32 [%out], %r0;");
    let ends = vec![(0, [[0; 128], [1; 128]].concat()), (BYTES - 128, vec![255; 128])];
    assert_eq!(copy(&ptx), (vec![], ends));

    let signed =
        ptx.replace("mad.wide.u32", "mad.wide.s32").replace("%cell, 4, %in", "%r7, 4, %in");
    let wrapped =
        signed.replace("mad.wide.s32 %in", "and.b32 %r7, %cell, 0x80000000; mad.wide.s32 %in");
    assert_eq!(copy(&wrapped).0, [Some(Cause::IndexOverflow), None]);
}

#[test]
fn exact_spans_leave_out_the_gaps() {
    let body = "ld.global.u32 %r0, [%in]; st.global.u32 [%out], %r0; st.global.u32 [%out+1024], 0;";
    let (outcome, _) = launch(&wrap(body), Launch::new([2, 1, 1], ONE_WARP).exact_spans()).unwrap();
    let spans: Vec<_> = outcome.spans.into_iter().map(|span| (span.access, span.bytes)).collect();
    assert_eq!(
        spans,
        [(Access::Write, 0..256), (Access::Write, 1024..1280), (Access::Read, 0..256)]
    );
}

#[test]
fn a_lane_can_move_32_bytes_from_sm_100_on() {
    let all = "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}";
    let copy = |offset: u32| {
        let body = format!(
            "mad.wide.u32 %in, %thread, 28, %in; mad.wide.u32 %out, %thread, 28, %out;
            ld.global.v8.u32 {all}, [%in+{offset}]; st.global.v8.u32 [%out], {all};"
        );
        wrap(&body).replace("8.3", "8.8")
    };
    let (outcome, out) = run_warp(&copy(0).replace("sm_90", "sm_120"));
    assert_eq!((&outcome.faults[..], &out[..256]), (&[][..], &Vec::from_iter(0..256)[..]));
    assert_eq!(outcome.counters().global_load_sectors, 32);
    let (shifted, _) = run_warp(&copy(16).replace("sm_90", "sm_120"));
    assert_eq!(shifted.faults[0].problem, Problem::Misaligned(Access::Read, 32));
    assert!(launch(&copy(0), Launch::new([1; 3], ONE_WARP)).is_err());
}

#[test]
fn shared_arrays_are_packed_in_the_order_of_their_declarations() {
    let store_to_second = |first_bytes: u32, offset: u32| {
        let body = format!(
            ".shared .align 4 .b8 first[{first_bytes}];\n .shared .align 4 .b8 second[64];
            st.shared.v4.u32 [second+{offset}], {{0, 0, 0, 0}}; st.shared.u32 [first], 0;"
        );
        causes(run(1, 1, &body).0)
    };
    assert_eq!(store_to_second(512, 0), []);
    assert_eq!(store_to_second(520, 0), [Some(Cause::ArrayAlignment)]);
    assert_eq!(store_to_second(512, 4), [None]);
}

#[test]
fn ldmatrix_needs_every_lanes_address_only_before_sm_80() {
    let ptx = wrap(
        "mov.u32 %r0, tile; shr.u32 %r1, %thread, 4; mad.lo.u32 %r0, %r1, 40000, %r0;
        ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2}, [%r0];",
    );
    assert_eq!(causes(run_warp(&ptx).0), []);
    assert_eq!(causes(run_warp(&ptx.replace("sm_90", "sm_75")).0), [Some(Cause::UnusedLane)]);
}

#[test]
fn a_shared_address_is_no_generic_one() {
    let body = "mov.u64 %rd0, tile; ldmatrix.sync.aligned.m8n8.x1.b16 {%r1}, [%rd0];";
    assert_eq!(causes(run(1, 32, body).0), [Some(Cause::GenericAddress)]);
}

#[test]
fn an_unwritten_value_keeps_its_origin_through_shared_memory() {
    for fill in [
        "ld.global.u32 %r0, [%out]; st.shared.u32 [%cell], %r0;",
        "cp.async.ca.shared.global [%cell], [%out], 4; cp.async.wait_all;",
    ] {
        let body =
            format!("{fill} bar.sync 0; ld.shared.u32 %r1, [tile+8]; st.global.u32 [%in], %r1;");
        let place = run(1, 32, &body).0.faults[0].place.clone().unwrap();
        assert_eq!((place.space, place.offset), (Space::Global, 8), "{fill}");
    }
}

#[test]
fn a_load_of_a_constant_is_named_as_uncounted() {
    let ptx = wrap("ld.const.u32 %r0, [table];").replace(".entry", ".const .u32 table[4];\n.entry");
    assert!(matches!(run_warp(&ptx).0.uncounted[..], [(_, Uncounted::Constant)]));
    assert_eq!(run(1, 32, "").0.uncounted, []);
}

#[test]
fn a_load_in_a_loop_is_checked_each_time() {
    let sum = |array: &str, start: &str, steps: u32| {
        let body = format!(
            "st.shared.u32 [%cell], 1; st.shared.u32 [%cell+128], 1; st.shared.u32 [%cell+256], 1;
            bar.sync 0; {start}; mov.u32 %r0, 0; mov.u32 %r2, 0;
            AGAIN: ld.{array}.u32 %r1, [%rd0]; add.u32 %r2, %r2, %r1; add.u64 %rd0, %rd0, 4;
            add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, {steps}; @%p0 bra AGAIN;
            st.global.u32 [%out], %r2;"
        );
        let (outcome, out) = run(1, 32, &body);
        (outcome.faults.first().map(|fault| fault.place.clone().unwrap().offset), out[1])
    };
    let (global, shared) = ("mov.u64 %rd0, %in", "cvt.u64.u32 %rd0, %cell");
    assert_eq!(sum("global", global, 993), (None, (1..=993).sum()));
    assert_eq!(sum("global", global, 994).0, Some(4096));
    assert_eq!(sum("shared", shared, 65), (None, 65));
    assert_eq!(sum("shared", shared, 66).0, Some(384));
}

#[test]
fn a_load_in_a_loop_gives_each_lane_its_own_bytes_in_any_pattern() {
    // Each pattern is a lane's index into the input, whose words hold their indices.
    type Index = fn(u32) -> u32;
    let patterns: [(&str, Index); 4] = [
        ("shr.u32 %r3, %thread, 4;", |lane| lane / 16),
        ("and.b32 %r3, %thread, 15;", |lane| lane % 16),
        ("xor.b32 %r3, %thread, 5;", |lane| lane ^ 5),
        ("min.u32 %r3, %thread, 16;", |lane| lane.min(16)),
    ];
    let loads = [("u32 %r1", 1, 0), ("v2.u32 {%r2, %r1}", 2, 1), ("u16 %r1", 1, 0)];
    for (pattern, index) in patterns {
        for (load, words, skipped) in loads {
            let body = format!(
                "{pattern} ld.param.u64 %rd0, [in]; mad.wide.u32 %rd0, %r3, {}, %rd0;
                mov.u32 %r0, 0; AGAIN: add.u64 %rd0, %rd0, 32; ld.global.{load}, [%rd0];
                add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 5; @%p0 bra AGAIN;
                st.global.u32 [%out], %r1;",
                4 * words
            );
            let expected: Vec<_> = (0..32).map(|lane| 40 + words * index(lane) + skipped).collect();
            assert_eq!(run(1, 32, &body).1[..32], expected, "{pattern} {load}");
        }
    }
}

#[test]
fn an_index_cannot_stray_from_one_local_array_into_the_next() {
    let write_first_at = |offset: u32| {
        let body = format!(
            ".local .align 4 .b8 __local_depot0[40]; .reg .b64 %SP, %SPL;
            mov.u64 %SPL, __local_depot0; cvta.local.u64 %SP, %SPL;
            add.u64 %rd0, %SPL, 0; add.u64 %rd1, %SPL, 20; add.u64 %rd2, %SP, 24;
            st.local.u32 [%rd1+4], 7; st.local.u32 [%rd0+{offset}], 1;
            ld.u32 %r0, [%rd2]; ld.u32 %r1, [%SP+24]; add.u32 %r0, %r0, %r1;
            st.global.u32 [%out], %r0;"
        );
        let (outcome, out) = run(1, 1, &body);
        (outcome.faults.into_iter().map(|fault| fault.problem).collect::<Vec<_>>(), out[0])
    };
    assert_eq!(write_first_at(16), (vec![], 14));
    assert_eq!(write_first_at(20).0, [Problem::OutOfBounds(Access::Write, 4)]);
}
