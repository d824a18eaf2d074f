//! Blocks that are resident together, and the orders in which they take their turns.

mod harness;

use harness::{launch, run, wrap};
use simulator::{Launch, Order, Outcome, Problem, Timeout, limits};

fn run_in(order: Order, blocks: u32, threads: u32, body: &str) -> (Outcome, Vec<u32>) {
    launch(&wrap(body), Launch::new([blocks, 1, 1], [threads, 1, 1]).order(order)).unwrap()
}

const TICKET: &str =
    "ld.param.u64 %rd0, [in]; atom.global.add.u32 %r0, [%rd0], 1; st.global.u32 [%out], %r0;";

#[test]
fn an_order_decides_who_wins_and_can_be_replayed() {
    let tickets = |order| run_in(order, 3, 64, TICKET).1[..192].to_vec();
    assert_eq!(tickets(Order::Forward), Vec::from_iter(0..192));
    assert_eq!(tickets(Order::Reverse), Vec::from_iter((0..192).rev()));
    for seed in [1, 2, 3, u32::MAX] {
        let mut drawn = tickets(Order::Seeded(seed));
        assert_eq!(drawn, tickets(seed.to_string().parse().unwrap()));
        assert_ne!(drawn, tickets(Order::Seeded(seed - 1)));
        drawn.sort_unstable();
        assert_eq!(drawn, tickets(Order::Forward));
    }
    assert!("backwards".parse::<Order>().unwrap_err().contains("`reverse`"));
}

#[test]
fn only_orders_that_change_memory_are_named() {
    let (outcome, tickets) = run(3, 64, TICKET);
    assert_eq!((outcome.orders_that_differ.len(), tickets[191]), (4, 191));
    let counted = TICKET.replace("[%out], %r0", "[%out], 1");
    assert_eq!(run(3, 64, &counted).0.orders_that_differ, []);

    // Thread 0 adds 2^24. A float that large is not changed by adding 1.
    let rounded = "ld.param.u64 %rd0, [in]; or.b32 %r0, %thread, %block; setp.eq.u32 %p0, %r0, 0;
        selp.f32 %r0, 0f4B800000, 0f3F800000, %p0; red.global.add.f32 [%rd0], %r0;";
    assert_eq!(run(4, 256, rounded).0.orders_that_differ, [Order::Reverse]);
}

#[test]
fn memory_can_be_left_as_it_was_where_orders_differ() {
    let shape = Launch::new([3, 1, 1], [64, 1, 1]).only_if_orders_agree();
    assert_eq!(launch(&wrap(TICKET), shape.clone()).unwrap().1[191], 0);
    assert_eq!(launch(&wrap(TICKET), shape.order(Order::Forward)).unwrap().1[191], 191);
}

#[test]
fn a_race_that_only_another_order_meets_is_found_with_its_order() {
    // Block 0 takes the lock with no fence. That shows only if it is not the first.
    let body = "ld.param.u64 %rd0, [in];
        LOCK: atom.global.cas.b32 %r0, [%rd0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra LOCK;
        setp.ne.u32 %p1, %block, 0; @%p1 membar.gl;
        st.global.u32 [%rd0+4], %block; membar.gl; atom.global.exch.b32 %r2, [%rd0], 0;";
    let (outcome, _) = run(2, 1, body);
    assert!(matches!(outcome.faults[0].problem, Problem::Race(..)));
    assert_eq!(run_in(outcome.order, 2, 1, body).0.faults, outcome.faults);
    assert_eq!(run_in(Order::Forward, 2, 1, body).0.faults, []);
}

#[test]
fn seeded_orders_come_between_two_atomics_of_one_thread() {
    let body = "ld.param.u64 %rd0, [in]; atom.global.add.u32 %r0, [%rd0], 0;
        setp.eq.u32 %p0, %r0, 0; selp.u32 %r1, 1, 0, %p0; st.global.u32 [%out], %r1;
        atom.global.exch.b32 %r0, [%rd0], 1;";
    let winners = |order| run_in(order, 8, 1, body).1.iter().sum::<u32>();
    assert_eq!([Order::Forward, Order::Reverse].map(winners), [1, 1]);
    assert!(winners(Order::Seeded(1)) > 1);
}

/// Thread 0 of each block arrives, and waits until `expected` have.
fn barrier_across_blocks(expected: u32) -> String {
    format!(
        "ld.param.u64 %rd0, [in]; setp.ne.u32 %p0, %thread, 0; bar.sync 0; @%p0 bra PAST;
        membar.gl; red.global.add.u32 [%rd0], 1;
        WAIT: ld.volatile.global.u32 %r0, [%rd0]; setp.lt.u32 %p0, %r0, {expected}; @%p0 bra WAIT;
        membar.gl; PAST: bar.sync 0;"
    )
}

#[test]
fn a_barrier_across_blocks_orders_them() {
    let exchange = |between: &str| {
        let body = format!(
            "st.global.u32 [%out], %block; {between} xor.b64 %rd1, %out, 256;
            ld.global.u32 %r1, [%rd1];"
        );
        run(4, 64, &body).0.faults
    };
    assert_eq!(exchange(&barrier_across_blocks(4)), []);
    assert_ne!(exchange(&barrier_across_blocks(3)), []);
}

#[test]
fn more_blocks_than_a_card_holds_cannot_all_meet() {
    let meet = |blocks: u32, expected: u32| {
        let shape = Launch::new([blocks, 1, 1], [32, 1, 1]).shared_bytes(100 << 10);
        launch(&wrap(&barrier_across_blocks(expected)), shape).unwrap().0
    };
    let room = limits::resident_blocks(32, 132 << 10) as u32;
    assert_eq!(meet(room, room).faults, []);
    assert_eq!(meet(room + 1, room + 1).faults[0].problem, Problem::WaitsForLaterBlock);
    assert_eq!(meet(4, 5).timeout, Some(Timeout::Endless));
}

#[test]
fn a_block_may_wait_for_the_one_before_it_in_any_order() {
    let body = "ld.param.u64 %rd0, [in];
        WAIT: ld.acquire.gpu.global.u32 %r0, [%rd0]; setp.ne.u32 %p0, %r0, %block; @%p0 bra WAIT;
        add.u32 %r0, %r0, 1; st.global.u32 [%rd0+4], %r0; st.release.gpu.global.u32 [%rd0], %r0;";
    for order in [Order::Forward, Order::Reverse, Order::Seeded(1), Order::Seeded(2)] {
        assert_eq!(run_in(order, 500, 1, body).0.faults, [], "{order}");
    }
}

#[test]
fn a_wait_that_counts_its_tries_lets_other_blocks_run() {
    let body = "ld.param.u64 %rd0, [in]; setp.eq.u32 %p0, %block, 1;
        @%p0 st.relaxed.gpu.global.u32 [%rd0], 1; @%p0 ret;
        WAIT: red.global.add.u32 [%rd0+4], 1;
        ld.relaxed.gpu.global.u32 %r0, [%rd0]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;";
    assert_eq!(run(2, 1, body).0.faults, []);
}

#[test]
fn lines_that_no_order_runs_are_named() {
    let body = "ld.param.u64 %rd0, [in]; atom.global.add.u32 %r0, [%rd0], 1;
        setp.ne.u32 %p0, %r0, %block; setp.gt.u32 %p1, %r0, 9;
        .loc 1 5 1\n @%p0 st.global.u32 [%out], 1;
        .loc 1 6 1\n @%p1 st.global.u32 [%out], 2;
        .loc 1 7 1\n ret;";
    let ptx = wrap(body) + "\n.file 1 \"kernel.cu\"";
    let never_run = |shape| launch(&ptx, shape).unwrap().0.lines_never_run;
    let shape = Launch::new([2, 1, 1], [1; 3]);
    assert_eq!(never_run(shape.clone().order(Order::Forward)), [5, 6]);
    assert_eq!(never_run(shape), [6]);
}
