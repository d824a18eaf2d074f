//! What lasts from one launch to the next, and launches that run for long.

mod harness;

use std::ops::ControlFlow;
use std::sync::Mutex;

use harness::wrap;
use simulator::Access::Write;
use simulator::{Buffer, Launch, Memory, Module, Outcome, Problem, Timeout, Use, limits};

const COPY: &str = "ld.global.u32 %r0, [%in]; st.global.u32 [%out], %r0;";
const HOST: u64 = 0x7f12_3456_7000;

fn run_on(memory: &mut Memory, body: &str, threads: u32, out: u64, input: u64) -> Outcome {
    let launch = Launch::new([1, 1, 1], [threads, 1, 1]).pointer(out).pointer(input).unlimited();
    Module::parse(&wrap(body)).unwrap().kernel("test").unwrap().run(&launch, memory).unwrap()
}

fn copy(memory: &mut Memory, words: u32, to: Buffer, from: Buffer) -> Outcome {
    run_on(memory, COPY, words, to.address(), from.address())
}

#[test]
fn what_one_launch_wrote_is_defined_for_the_next_and_no_more() {
    let mut memory = Memory::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| memory.allocate(name, 64));
    memory.fill(a, 0..64, 7);
    assert_eq!(copy(&mut memory, 9, b, a).faults, []);
    assert_eq!(memory.first_unwritten(b, 0..64), Some(36));
    assert_eq!(copy(&mut memory, 9, c, b).faults, []);
    assert_eq!(memory.bytes(c)[..36], [7; 36]);

    let fault = &copy(&mut memory, 10, c, b).faults[0];
    assert_eq!(fault.problem, Problem::Uninitialized(Use::Stored));
    assert_eq!(fault.place.as_ref().unwrap().to_string(), "byte 36 of global `b`");
}

#[test]
fn a_copy_between_buffers_carries_unwritten_bytes_along() {
    let mut memory = Memory::new();
    let (from, to) = (memory.allocate("from", 20), memory.initialized("to", vec![1; 30]));
    memory.write(from, 3, &[5; 9]);
    memory.copy(from, 2..14, to, 10);
    let unwritten = (0..30).filter(|&at| memory.first_unwritten(to, at..at + 1).is_some());
    assert_eq!(unwritten.collect::<Vec<_>>(), [10, 20, 21]);
    assert_eq!(memory.bytes(to)[11..20], [5; 9]);
}

#[test]
fn a_repeated_launch_changes_nothing() {
    let mut memory = Memory::new();
    let (out, input) = (memory.allocate("out", 64), memory.initialized("in", vec![0; 64]));
    let first = copy(&mut memory, 16, out, input);
    assert_eq!((first.read, first.written, first.changed), (vec![input], vec![out], vec![out]));

    let spans = Vec::from_iter(first.spans.into_iter().map(|span| (span.buffer, span.bytes)));
    assert_eq!(spans, [(out, 0..64), (input, 0..64)]);

    let version = memory.version(out);
    let second = copy(&mut memory, 16, out, input);
    memory.write(out, 0, &[0; 64]);
    assert_eq!((second.written, second.changed, memory.version(out)), (vec![out], vec![], version));
}

#[test]
fn a_freed_buffer_is_named_and_a_host_pointer_is_in_no_array() {
    let mut memory = Memory::new();
    let (out, input) = (memory.allocate("out", 4), memory.initialized("in", vec![0; 4]));
    memory.free(out);
    let fault = &copy(&mut memory, 1, out, input).faults[0];
    assert_eq!(fault.problem, Problem::UseAfterFree(Write));
    assert!(fault.to_string().ends_with("writes byte 0 of global `out`, which was freed"));

    let place =
        run_on(&mut memory, COPY, 1, HOST, input.address()).faults[0].place.clone().unwrap();
    assert_eq!((place.array, place.offset), (None, HOST as i64));
}

#[test]
fn buffers_can_lie_side_by_side_at_host_addresses() {
    let mut memory = Memory::new();
    let first = memory.allocate_at("first", HOST + 4, 40).unwrap();
    let second = memory.allocate_at("second", HOST + 44, 40).unwrap();
    memory.fill(first, 0..40, 3);
    assert_eq!(copy(&mut memory, 10, second, first).faults, []);
    assert_eq!(memory.bytes(second), [3; 40]);
    assert_eq!(memory.find(HOST), Some((first, -4)));
    assert_eq!(memory.find(HOST + 84), Some((second, 40)));

    assert!(
        memory.allocate_at("third", HOST + 80, 8).unwrap_err().to_string().contains("overlaps")
    );
    memory.free(second);
    let third = memory.allocate_at("third", HOST + 80, 8).unwrap();
    assert_eq!(memory.find(HOST + 80), Some((third, 0)));
}

#[test]
fn a_loaded_modules_variables_last_and_can_be_set() {
    let ptx = ".version 8.0 .target sm_80 .address_size 64
        .global .attribute(.managed) .align 4 .u32 _ZN4demo5totalE = 100;
        .const .align 4 .u32 step;
        .global .align 8 .u64 pointer = generic(_ZN4demo5totalE);
        .entry add(.param .u8 flag, .param .align 16 .b8 pair[32]) {
            .reg .b32 %step; .reg .b64 %total;
            ld.const.u32 %step, [step]; ld.global.u64 %total, [pointer];
            red.add.u32 [%total], %step;
        }";
    let (mut module, mut memory) = (Module::parse(ptx).unwrap(), Memory::new());
    module.load(&mut memory, |variable| variable.is_managed.then_some(HOST)).unwrap();
    let [total, step] = ["_ZN4demo5totalE", "step"].map(|symbol| module.variable(symbol).unwrap());
    memory.write(step, 0, &[2]);
    let kernel = module.kernel("add").unwrap();
    let launch = Launch::new([2, 1, 1], [3, 1, 1]).argument(&[0]).argument(&[0; 32]);
    for _ in 0..2 {
        let outcome = kernel.run(&launch, &mut memory).unwrap();
        assert!(outcome.faults.is_empty() && outcome.read.contains(&step));
    }
    assert_eq!((total.address(), memory.name(total), memory.bytes(total)[0]), (HOST, "total", 124));
    assert_eq!((module.target(), kernel.parameter_offsets()), (80, &[0, 16][..]));
}

#[test]
fn a_long_loop_is_told_from_an_endless_one() {
    let timeout = |body: &str| {
        let mut memory = Memory::new();
        let out = memory.initialized("out", vec![0; 256]).address();
        let outcome = run_on(&mut memory, &format!("mov.u32 %r0, 0; {body}"), 1, out, out);
        (outcome.timeout, outcome.steps > limits::BLOCK_STEPS)
    };
    let long = "TOP: add.u32 %r0, %r0, 1; div.u32 %r1, %r0, 3;
        setp.lt.u32 %p0, %r1, 700000; @%p0 bra TOP;";
    assert_eq!(timeout(long), (None, true));
    for endless in [
        "TOP: add.u32 %r0, %r0, 1; st.global.u32 [%out], %r0; bra TOP;",
        "TOP: add.u32 %r0, %r0, 2; and.b32 %r0, %r0, 15; setp.ne.u32 %p0, %r0, 7; @%p0 bra TOP;",
        "TOP: add.u32 %r0, %r0, 1; ld.volatile.u32 %r1, [%out];
        setp.eq.u32 %p0, %r1, 0; @%p0 bra TOP;",
    ] {
        assert_eq!(timeout(endless), (Some(Timeout::Endless), false), "{endless}");
    }
    // Only memory changes here, and that is enough to bring the end nearer.
    let in_memory = "TOP: ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0;
        setp.lt.u32 %p0, %r0, 200000; mov.u32 %r0, 0; @%p0 bra TOP;";
    assert_eq!(timeout(in_memory).0, None);
}

#[test]
fn a_long_launch_reports_its_progress_and_can_be_stopped() {
    let kernel = Module::parse(&wrap("")).unwrap().kernel("test").unwrap();
    let launch = Launch::new([1 << 20, 1, 1], [32, 1, 1]).pointer(0).pointer(0).workers(1);
    let reports = Mutex::new(Vec::new());
    let outcome = kernel.run_with_progress(&launch, &mut Memory::new(), &|progress| {
        let mut reports = reports.lock().unwrap();
        reports.push((progress.blocks_done, progress.blocks));
        if reports.len() < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert_eq!(outcome.unwrap().timeout, Some(Timeout::Stopped));
    let reports = reports.into_inner().unwrap();
    assert!(
        reports.len() == 3 && reports.is_sorted_by(|a, b| a.0 < b.0) && reports[0].1 == 1 << 20
    );

    let outcome = kernel.run(&launch.budget(10_000, 10_000), &mut Memory::new()).unwrap();
    assert!(matches!(outcome.timeout, Some(Timeout::LongLaunch { blocks_done: 1.. })));
}

#[test]
fn idle_lanes_and_idle_threads_are_counted() {
    let (outcome, _) =
        harness::run(2, 64, &format!("setp.ne.u32 %p0, %thread, 0; @%p0 ret; {COPY}"));
    let activity = outcome.activity;
    assert_eq!((activity.threads, activity.working_threads), (128, 2));
    // Every warp runs 12 instructions. Then one lane of each block runs 3 more.
    assert_eq!((activity.warp_instructions, activity.thread_instructions), (54, 1542));
}

#[test]
fn junk_can_read_as_zeros_and_is_still_a_fault() {
    let ptx = wrap(
        "ld.shared.u32 %r0, [%cell]; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, 5;
        st.u32 [%out], %r0;",
    );
    let launch = Launch::new([1; 3], [1; 3]);
    for (launch, stored) in [(launch.clone(), u32::MAX), (launch.junk_as_zeros(), 5)] {
        let (outcome, out) = harness::launch(&ptx, launch).unwrap();
        assert_eq!(
            (&outcome.faults[0].problem, out[0]),
            (&Problem::Uninitialized(Use::Stored), stored)
        );
    }
}
