//! Small pieces of IR, translated and run on the simulator. The tests of the crate `compiler` do
//! the same with whole kernels and the real clang.

mod integers;
mod memory;
mod refusals;

use proptest::test_runner::{Config, RngSeed};
use simulator::{Launch, Memory, Module, Outcome, Problem};
use translate::{Refusal, Target};

/// What clang made of `tile.cu`, which is beside it.
const TILE: &str = include_str!("tile.ll");

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn translated(ir: &str) -> Result<String, Refusal> {
    translate::to_ptx(ir, Target { architecture: "sm_80", version: "8.0" })
}

/// The kernel `k`, which takes the pointers `%out` and `%in`.
fn kernel(body: &str) -> String {
    let lines: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
    format!("define ptx_kernel void @k(ptr %out, ptr %in) {{\n{lines}  ret void\n}}\n")
}

/// Runs `k` with so many threads. Its output starts as a copy of its input.
fn run(ptx: &str, threads: u32, input: &[u8]) -> (Vec<u8>, Outcome) {
    let kernel = Module::parse(ptx).unwrap().kernel("k").unwrap();
    let mut memory = Memory::new();
    let [out, input] = ["out", "in"].map(|name| memory.initialized(name, input.to_vec()));
    let launch = Launch::new([1; 3], [threads, 1, 1]).pointer(out.address());
    let outcome = kernel.run(&launch.pointer(input.address()), &mut memory).unwrap();
    (memory.bytes(out).to_vec(), outcome)
}

/// The output of one thread, which must have no fault.
fn output(ir: &str, input: &[u8]) -> Vec<u8> {
    let (output, outcome) = run(&translated(ir).unwrap(), 1, input);
    assert!(outcome.faults.is_empty(), "{:?}\n{ir}", outcome.faults[0]);
    output
}

#[test]
fn a_kernel_of_clangs_keeps_its_meaning_and_its_wide_accesses() {
    let input: Vec<u8> = (0..128u32).flat_map(u32::to_le_bytes).collect();
    let ptx = translated(TILE).unwrap();
    let (output, outcome) = run(&ptx, 32, &input);
    assert_eq!(output, input.chunks(16).rev().collect::<Vec<_>>().concat());
    assert!(outcome.faults.is_empty());
    for wide in ["ld.global.nc.v4", "st.shared.v4", "ld.shared.v4", "st.global.v4", ".maxntid 64"] {
        assert_eq!(ptx.matches(wide).count(), 1, "{wide} in {ptx}");
    }
}

#[test]
fn a_fault_in_a_header_is_shown_on_the_line_that_calls_it() {
    let (_, outcome) = run(&translated(TILE).unwrap(), 32, &[0; 256]);
    assert!(matches!(outcome.faults[0].problem, Problem::OutOfBounds(..)));
    assert_eq!(outcome.faults[0].by.location.source_line, Some(6));
}

#[test]
fn values_that_change_places_in_a_loop_are_not_lost() {
    let ir = kernel(
        "br label %loop
         loop:
         %a = phi i8 [ 1, %0 ], [ %b, %loop ]
         %b = phi i8 [ 2, %0 ], [ %a, %loop ]
         %trip = phi i8 [ 0, %0 ], [ %next, %loop ]
         %next = add i8 %trip, 1
         %is_over = icmp eq i8 %next, 4
         br i1 %is_over, label %end, label %loop
         end:
         %first = insertvalue [3 x i8] poison, i8 %a, 0
         %second = insertvalue [3 x i8] %first, i8 %b, 1
         %all = insertvalue [3 x i8] %second, i8 %trip, 2
         store [3 x i8] %all, ptr %out, align 1",
    );
    assert_eq!(output(&ir, &[0; 3]), [2, 1, 3]);
}

#[test]
fn a_sum_in_assembly_stays_in_one_register_around_a_loop() {
    let ptx = translated(&kernel(
        r#"br label %loop
           loop:
           %sum = phi i32 [ 0, %0 ], [ %next, %loop ]
           %next = call i32 asm sideeffect "add.s32 $0, $0, $1;", "=r,n,0"(i32 7, i32 %sum)
           %is_over = icmp eq i32 %next, 21
           br i1 %is_over, label %end, label %loop
           end:
           store i32 %next, ptr %out, align 4"#,
    ));
    let ptx = ptx.unwrap();
    assert_eq!(run(&ptx, 1, &[0; 4]).0, [21, 0, 0, 0]);
    assert_eq!(ptx.matches("mov.").count(), 1, "{ptx}");
}

#[test]
fn an_undefined_value_is_a_fault_only_if_it_takes_effect() {
    let ptx = translated(&kernel(
        "%flag = load i1, ptr %in, align 1
         %value = select i1 %flag, i8 5, i8 undef
         store i8 %value, ptr %out, align 1",
    ));
    let faults = |flag| run(ptx.as_ref().unwrap(), 1, &[flag]).1.faults;
    assert!(faults(1).is_empty());
    assert!(matches!(faults(0)[0].problem, Problem::Uninitialized(_)));
}
