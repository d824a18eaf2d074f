//! A build with no optimiser, which shows the faults that an optimiser hides.

use std::ops::ControlFlow;

use simulator::{Cleared, Kernel, Launch, Memory, Module, Problem, Unoptimised, Use};

const HEADER: &str = ".version 8.0\n.target sm_75, debug\n.address_size 64\n";

/// `body` sets `%value`, which the kernel stores. `functions` come before it.
fn kernel(functions: &str, body: &str) -> Kernel {
    let ptx = format!(
        "{HEADER} {functions}
        .entry k(.param .u64 out, .param .u32 special) {{
            .reg .pred %is_special;
            .reg .b32 %block, %special, %value;
            .reg .b64 %out;
            ld.param.u64 %out, [out];
            ld.param.u32 %special, [special];
            mov.u32 %block, %ctaid.x;
            mad.wide.u32 %out, %block, 4, %out;
            {body}
            st.u32 [%out], %value;
        }}"
    );
    Module::parse(&ptx).unwrap().kernel("k").unwrap()
}

fn beside_optimised(kernel_with_faults: Kernel) -> Option<Unoptimised> {
    Unoptimised::new(kernel_with_faults, &kernel("", "mov.u32 %value, 7;"), &|_| true)
}

/// For each launch of 1000 blocks, the blocks that store an unset value. Each cell holds its index.
fn faulty_blocks(unoptimised: &Unoptimised, specials: &[u32]) -> Vec<Vec<u32>> {
    let (mut memory, mut cleared) = (Memory::new(), Cleared::default());
    let out = memory.initialized("out", (0..1000_u32).flat_map(u32::to_le_bytes).collect());
    let run = |&special: &u32| {
        let launch = Launch::new([1000, 1, 1], [1; 3]).pointer(out.address()).int(special);
        let go_on = &|_| ControlFlow::Continue(());
        let faults = unoptimised.faults(&launch, &memory, &mut cleared, go_on).unwrap();
        assert!(faults.iter().all(|fault| fault.problem == Problem::Uninitialized(Use::Stored)));
        faults.iter().map(|fault| fault.by.block[0]).collect()
    };
    specials.iter().map(run).collect()
}

const SET_UNLESS_SPECIAL: &str = "
    setp.eq.u32 %is_special, %block, %special;
    @%is_special bra done;
    mov.u32 %value, 7;
    done:";

#[test]
fn a_kernel_that_can_hide_nothing_needs_no_second_run() {
    assert!(beside_optimised(kernel("", "mov.u32 %value, %block;")).is_none());
}

#[test]
fn the_one_block_that_decides_otherwise_is_run() {
    let unoptimised = beside_optimised(kernel("", SET_UNLESS_SPECIAL)).unwrap();
    assert_eq!(faulty_blocks(&unoptimised, &[2000, 2000, 617]), [vec![], vec![], vec![617]]);
}

#[test]
fn every_block_is_run_if_the_data_decides() {
    let body = format!("ld.u32 %block, [%out]; {SET_UNLESS_SPECIAL}");
    let unoptimised = beside_optimised(kernel("", &body)).unwrap();
    assert_eq!(faulty_blocks(&unoptimised, &[2000, 617]), [vec![], vec![617]]);
}

#[test]
fn a_function_does_not_find_the_registers_of_an_earlier_call() {
    let functions = "
        .func sets() { .reg .b32 %own; mov.u32 %own, 7; }
        .func (.param .b32 result) forgets() { .reg .b32 %own; st.param.b32 [result], %own; }";
    let body = "call sets; { .param .b32 got; call (got), forgets; ld.param.b32 %value, [got]; }";
    let unoptimised = beside_optimised(kernel(functions, body)).unwrap();
    assert_eq!(faulty_blocks(&unoptimised, &[0])[0][0], 0);
}
