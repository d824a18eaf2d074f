//! The usual mistakes with mbarriers and the tensor memory accelerator (TMA).

mod harness;

use simulator::Access::{Atomic, Read, Write};
use simulator::{Launch, Memory, Module, Outcome, Problem, TensorMap, Use};

/// Loads a swizzled tile of 8 x 32 words. Each thread adds 1 to a word, and the tile is stored.
const TILE: &str = "
    .version 8.0
    .target sm_90
    .address_size 64
    .entry test(.param .align 64 .b8 to[128], .param .align 64 .b8 from[128]) {
        .shared .align 1024 .b8 tile[1024];
        .shared .align 8 .b64 full;
        .reg .pred %leader, %done;
        .reg .b32 %thread, %cell, %value, %zero;
        .reg .b64 %to, %from;
        mov.u32 %thread, %tid.x;
        mov.u32 %zero, 0;
        setp.eq.u32 %leader, %thread, 0;
        mov.u32 %cell, tile;
        mad.lo.u32 %cell, %thread, 4, %cell;
        cvta.param.u64 %to, to;
        cvta.param.u64 %from, from;

        @%leader mbarrier.init.shared.b64 [full], 1;
        bar.sync 1;
        @%leader mbarrier.arrive.expect_tx.shared.b64 _, [full], 1024;
        @%leader cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
            [tile], [%from, {%zero, 0}], [full];
        WAIT: mbarrier.try_wait.parity.shared.b64 %done, [full], 0; @!%done bra WAIT;

        ld.shared.u32 %value, [%cell];
        add.u32 %value, %value, 1;
        st.shared.u32 [%cell], %value;
        fence.proxy.async;
        bar.sync 2;
        @%leader cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%to, {0, 0}], [tile];
        cp.async.bulk.commit_group;
        cp.async.bulk.wait_group.read 0;
    }";
const WAIT: &str = "WAIT: mbarrier.try_wait.parity.shared.b64 %done, [full], 0; @!%done bra WAIT;";

fn run(edits: &[(&str, &str)]) -> (Outcome, Vec<u8>) {
    let ptx = edits.iter().fold(TILE.to_string(), |ptx, (old, new)| {
        assert!(ptx.contains(old), "{old}");
        ptx.replace(old, new)
    });
    let mut memory = Memory::new();
    let (to, from) = (
        memory.allocate("to", 1024),
        memory.initialized("from", (0..1024).map(|at| (at / 8) as u8).collect()),
    );
    let [to_map, from_map] = [to, from].map(|buffer| {
        TensorMap::new(buffer.address(), 4, &[32, 8], &[128], &[32, 8])
            .swizzle(128)
            .encode()
            .unwrap()
    });
    let launch = Launch::new([1, 1, 1], [256, 1, 1]).argument(&to_map).argument(&from_map);
    let outcome =
        Module::parse(&ptx).unwrap().kernel("test").unwrap().run(&launch, &mut memory).unwrap();
    (outcome, memory.bytes(to).to_vec())
}

fn first_problem(old: &str, new: &str) -> Option<Problem> {
    run(&[(old, new)]).0.faults.into_iter().next().map(|fault| fault.problem)
}

#[test]
fn the_sound_kernel_has_no_fault() {
    let (outcome, out) = run(&[]);
    assert_eq!((outcome.faults, &out[400..404]), (vec![], &[51, 50, 50, 50][..]));
}

#[test]
fn only_the_threads_own_accesses_are_counted() {
    let accesses: Vec<_> = run(&[]).0.sites.iter().map(|site| site.access).collect();
    assert_eq!(accesses, [Read, Write]);
}

#[test]
fn a_load_needs_a_wait_that_every_thread_is_ordered_after() {
    assert_eq!(first_problem(WAIT, ""), Some(Problem::MissingWait(Read)));
    assert_eq!(first_problem(WAIT, "bar.sync 0;"), Some(Problem::MissingWait(Read)));
    assert_eq!(
        first_problem("[full], 0;", "[full], 1;"),
        Some(Problem::StuckBarrier { arrivals: 1, bytes: 0 })
    );

    let leader_waits = format!("@!%leader bra PAST; {WAIT} PAST:");
    assert_eq!(first_problem(WAIT, &leader_waits), Some(Problem::Race(Read, Write)));
    assert_eq!(first_problem(WAIT, &format!("{leader_waits} bar.sync 0;")), None);
}

#[test]
fn an_mbarrier_that_can_never_open_says_what_it_lacks() {
    let message = |old, new| run(&[(old, new)]).0.faults[0].to_string();
    assert!(
        message("[full], 1;", "[full], 256;").ends_with("shared `full`, which lacks 255 arrivals")
    );
    assert!(message("[full], 1024;", "[full], 2048;").ends_with("expects 1024 bytes more"));
    assert!(
        message("[full], 1024;", "[full], 256;").ends_with("got 768 bytes more than it expected")
    );
}

#[test]
fn an_mbarrier_must_be_set_up_before_a_barrier() {
    assert_eq!(first_problem("bar.sync 1;", ""), Some(Problem::Race(Atomic, Write)));
    let set_up = "@%leader mbarrier.init.shared.b64 [full], 1;";
    assert_eq!(first_problem(set_up, ""), Some(Problem::Uninitialized(Use::Condition)));
}

#[test]
fn a_store_needs_a_proxy_fence_between_each_write_and_itself() {
    let (fence, barrier) = ("fence.proxy.async;", "bar.sync 2;");
    assert_eq!(first_problem(fence, ""), Some(Problem::MissingProxyFence));
    assert_eq!(
        first_problem(fence, &format!("@%leader {fence}")),
        Some(Problem::MissingProxyFence)
    );
    assert_eq!(run(&[(fence, ""), (barrier, &format!("{barrier} @%leader {fence}"))]).0.faults, []);
    assert!(!run(&[(barrier, "")]).0.faults.is_empty());
}

#[test]
fn a_store_needs_a_wait_before_its_tile_is_reused_or_given_up() {
    let (wait, reuse) =
        ("cp.async.bulk.wait_group.read 0;", "bar.sync 0; st.shared.u32 [%cell], 0;");
    assert_eq!(first_problem(wait, ""), Some(Problem::UnfinishedCopy));
    assert_eq!(first_problem("cp.async.bulk.commit_group;", ""), Some(Problem::UnfinishedCopy));
    assert_eq!(first_problem(wait, reuse), Some(Problem::MissingWait(Write)));
    assert_eq!(first_problem(wait, &format!("{wait} {reuse}")), None);
}

#[test]
fn a_swizzled_tile_must_be_aligned_by_its_declaration_or_by_the_kernel() {
    let loosely = (".align 1024 .b8 tile[1024]", ".align 128 .b8 tile[2048]");
    assert_eq!(first_problem(loosely.0, loosely.1), Some(Problem::MisalignedTile(1024)));

    let round_up = "mov.u32 %cell, tile; .reg .b32 %tile; add.u32 %cell, %cell, 1023; \
        and.b32 %cell, %cell, -1024; mov.u32 %tile, %cell;";
    assert_eq!(
        run(&[loosely, ("mov.u32 %cell, tile;", round_up), ("[tile]", "[%tile]")]).0.faults,
        []
    );
}

#[test]
fn what_stops_a_card_stops_the_simulator() {
    for (old, new, cause) in [
        ("{%zero, 0}", "{1, 0}", "multiple of 16 bytes"),
        ("[%to, {0, 0}]", "[%to, {0, -1}]", "negative coordinate"),
        ("%from, from;", "%from, from+16;", "not the address of a tensor map"),
    ] {
        let fault = run(&[(old, new)]).0.faults.remove(0);
        assert!(
            matches!(fault.problem, Problem::Trap(_)) && fault.to_string().contains(cause),
            "{fault}"
        );
    }
}

#[test]
fn a_map_that_the_driver_refuses_is_refused() {
    let refusal = |stride, tile_width, swizzle| {
        let map = TensorMap::new(256, 4, &[65, 8], &[stride], &[tile_width, 8]).swizzle(swizzle);
        map.encode().unwrap_err().to_string()
    };
    assert!(refusal(260, 32, 0).contains("a stride of 260 bytes is not a multiple of 16"));
    assert!(refusal(272, 32, 64).contains("wider than its swizzle"));
    assert!(refusal(272, 257, 0).contains("side of 257"));
}

#[test]
fn a_bulk_store_may_go_to_memory_that_was_written_before() {
    let body = "st.shared.u32 [%cell], 7; fence.proxy.async; bar.sync 0;
        setp.ne.u32 %p0, %thread, 0; @%p0 ret;
        cp.async.bulk.global.shared::cta.bulk_group [%in], [tile], 128;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
        ld.global.u32 %r0, [%in+124]; st.global.u32 [%out], %r0;";
    let (outcome, out) = harness::run(1, 32, body);
    assert_eq!((outcome.faults, out[0]), (vec![], 7));
}
