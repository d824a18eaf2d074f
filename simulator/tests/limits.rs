//! Oversized programs and impossible launches are refused, with the reason.

mod harness;

use harness::{launch, run, wrap};
use simulator::{Launch, Problem, limits};

fn refusal(ptx: &str, grid: [u32; 3], block: [u32; 3]) -> String {
    launch(ptx, Launch::new(grid, block)).unwrap_err().to_string()
}

#[test]
fn each_limit_on_a_program_is_named() {
    for (body, cause) in [
        (" ".repeat(limits::PTX_BYTES), "the PTX's size"),
        ("{".repeat(100_000), "the nesting of braces"),
        (format!("mov.u32 %r0, {}", "(".repeat(100_000)), "the nesting of operands"),
        ("ret;".repeat(limits::INSTRUCTIONS), "the number of instructions"),
        (".reg .b32 %many<4000000000>;".into(), "the number of registers"),
        (".local .b8 big[4000000000][4000000000][4000000000];".into(), "local memory"),
        (".global .b8 big[4000000000]; mov.u64 %rd0, big;".into(), "global and constant variables"),
        (".shared .b8 big[49153]; mov.u32 %r0, big;".into(), "static shared memory"),
        ("mov.u32 %r9, 0;".into(), "PTX line 19: `%r9` is not declared"),
    ] {
        let message = refusal(&wrap(&body), [1; 3], [1; 3]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_launch_that_a_gpu_would_refuse_is_refused() {
    let empty = wrap("");
    assert!(refusal(&empty, [1; 3], [64, 32, 1]).contains("2048 threads"));
    assert!(refusal(&empty, [1, 65_536, 1], [1; 3]).contains("a grid of"));
    assert!(refusal(&empty, [1; 3], [0, 1, 1]).contains("a block of"));
    assert!(
        refusal(&empty.replace(") {", ") .maxntid 128 {"), [1; 3], [256, 1, 1])
            .contains("at most 128")
    );
    assert!(refusal(&empty.replace(".u64 in", ".u32 in"), [1; 3], [1; 3]).contains("parameters"));
    assert!(
        refusal(&wrap(".reg .b32 %many<5000>;"), [1; 3], [1024, 1, 1])
            .contains("registers in a block")
    );
}

#[test]
fn endless_recursion_meets_the_call_depth() {
    let ptx = wrap("call again;") + ".func again() { call again; }";
    let (outcome, _) = launch(&ptx, Launch::new([1; 3], [1; 3])).unwrap();
    assert!(
        matches!(&outcome.faults[0].problem, Problem::Limit(why) if why.contains("call depth"))
    );
}

#[test]
fn a_flood_of_printf_is_cut() {
    let (outcome, _) = run(
        8,
        1024,
        "
        .global .b8 format[] = {37, 57, 57, 57, 57, 57, 57, 57, 57, 57, 100, 37, 57, 57, 100, 0};
        .param .b64 text; .param .b64 values; .param .b32 result;
        st.param.b64 [text], format; st.param.b64 [values], 0;
        call (result), vprintf, (text, values);",
    );
    assert!(outcome.printed_too_much && outcome.faults.is_empty());
    assert_eq!(outcome.printed.len(), limits::PRINTED_BYTES);
    assert_eq!(outcome.printed[..100], format!("0{:99}", 0));
}
