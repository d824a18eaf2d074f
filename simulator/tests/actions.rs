//! What a listing says that each instruction does.

use simulator::action::{Action, Operator, Test, Update};
use simulator::{Kernel, Module, Space};

fn kernel(bounds: &str, instruction: &str) -> Kernel {
    let ptx = format!(
        ".version 8.0 .target sm_90 .address_size 64
         .entry k(.param .u32 n) {bounds} {{
             .reg .b32 r; .reg .b64 w; .reg .pred p;
             {instruction};
         }}"
    );
    Module::parse(&ptx).unwrap().kernel("k").unwrap()
}

fn action(instruction: &str) -> Action {
    kernel("", instruction).listing()[0].action
}

#[test]
fn a_computation_has_an_operator_and_the_words_of_its_result() {
    for (instruction, operator, words) in [
        ("mul.wide.s32 w, r, r", Operator::Multiply, 2),
        ("mul.hi.u32 r, r, r", Operator::MultiplyHigh, 1),
        ("fma.rn.f16x2 r, r, r, r", Operator::MultiplyAdd, 1),
        ("setp.hi.u32 p, r, r", Operator::Compare(Test::Greater), 0),
        ("cvt.f64.f32 w, r", Operator::Convert, 2),
    ] {
        let Action::Compute(found) = action(instruction) else { panic!("{instruction}") };
        assert_eq!((found.operator, found.result.words()), (operator, words), "{instruction}");
    }
}

#[test]
fn an_access_says_where_and_how() {
    let load = action("ld.volatile.global.u32 r, [w]").transfer().unwrap();
    assert!(load.space == Some(Space::Global) && load.skips_l1 && !load.can_be_joined);
    assert!(matches!(action("ld.param.u32 r, [n]"), Action::Parameter(_)));
    assert!(matches!(action("red.shared.max.s32 [r], r"), Action::Atomic(_, Update::Combine)));
}

#[test]
fn what_is_not_arithmetic_is_not_called_so() {
    assert_eq!(action("nanosleep.u32 r"), Action::Sleep);
    assert_eq!(action("pmevent 1"), Action::Other);
}

#[test]
fn launch_bounds_are_kept() {
    let bounded = kernel(".maxntid 256 .minnctapersm 3", "ret");
    assert_eq!((bounded.min_blocks(), bounded.max_registers()), (Some(3), None));
    assert_eq!(kernel(".maxnreg 40", "ret").max_registers(), Some(40));
}
