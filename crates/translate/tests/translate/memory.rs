//! Accesses are split and joined without changing what they do.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{kernel, output, run, seeded, translated};

const BYTES: usize = 64;

fn counting() -> Vec<u8> {
    (0..BYTES as u8).map(|byte| byte.wrapping_mul(37) | 1).collect()
}

fn accesses(ir: &str) -> Vec<String> {
    let ptx = translated(ir).unwrap();
    let opcodes = ptx.lines().filter_map(|line| line.split_whitespace().next());
    let is_access =
        |it: &&str| (it.starts_with("ld.") || it.starts_with("st.")) && !it.contains("param");
    opcodes.filter(is_access).map(String::from).collect()
}

#[test]
fn any_type_is_moved_whole_at_any_alignment() {
    for (ty, bytes) in [
        ("i24", 3),
        ("i64", 8),
        ("i96", 12),
        ("double", 8),
        ("<3 x float>", 12),
        ("<16 x i8>", 16),
        ("<4 x i64>", 32),
        ("<{ i8, double, i16, [3 x i8] }>", 14),
    ] {
        for align in [1, 2, 4, 8, 16] {
            let ir = kernel(&format!(
                "%from = getelementptr i8, ptr %in, i64 {align}
                 %value = load {ty}, ptr %from, align {align}
                 store {ty} %value, ptr %out, align 16"
            ));
            let mut expected = counting();
            expected.copy_within(align..align + bytes, 0);
            assert_eq!(output(&ir, &counting()), expected, "{ty} at {align}");
        }
    }
}

#[test]
fn neighbours_are_joined_only_if_that_is_safe() {
    let pair = |index: &str, align: u32, between: &str| {
        accesses(&kernel(&format!(
            "%i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %j = {index}
             %first = getelementptr float, ptr %in, i32 %i
             %second = getelementptr float, ptr %in, i32 %j
             %a = load float, ptr %first, align {align}
             {between}
             %b = load float, ptr %second, align 4"
        )))
    };
    assert_eq!(pair("add nsw i32 %i, 1", 8, ""), ["ld.global.v2.f32"]);
    for (index, align, between) in [
        ("add nsw i32 %i, 1", 4, ""),
        ("add nsw i32 %i, 2", 8, ""),
        ("add i32 %i, 1", 8, ""),
        ("add nsw i32 %i, 1", 8, "store i8 0, ptr %out, align 1"),
        ("add nsw i32 %i, 1", 8, "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"),
        ("add nsw i32 %i, 1", 8, r#"call void asm sideeffect "", ""()"#),
    ] {
        let loads = pair(index, align, between).into_iter().filter(|it| it == "ld.global.f32");
        assert_eq!(loads.count(), 2, "{index}, {align}, {between}");
    }
}

#[test]
fn a_pointer_is_generic_only_if_it_can_be_in_two_kinds_of_memory() {
    let choice = |other: &str| {
        let tile = "ptr addrspacecast (ptr addrspace(3) @tile to ptr)";
        let body = kernel(&format!(
            "%flag = load i1, ptr %in, align 1
             %next = getelementptr i8, {tile}, i64 1
             %at = select i1 %flag, {tile}, ptr {other}
             store i8 1, ptr %at, align 1"
        ));
        accesses(&format!("@tile = addrspace(3) global [2 x i8] undef, align 1\n{body}")).pop()
    };
    assert_eq!(choice("%next").unwrap(), "st.shared.u8");
    assert_eq!(choice("%out").unwrap(), "st.u8");
}

#[test]
fn a_shared_load_moves_to_the_side_that_needs_it_but_never_past_a_store() {
    let wavefronts = |between: &str, at_the_end: &str| {
        let body = kernel(&format!(
            "store i32 7, ptr addrspace(3) @cell, align 4
             %value = load i32, ptr addrspace(3) @cell, align 4
             {between}
             %flag = load i1, ptr %in, align 1
             br i1 %flag, label %use, label %end
             use:
             store i32 %value, ptr %out, align 4
             br label %end
             end:
             {at_the_end}"
        ));
        let ir = format!("@cell = addrspace(3) global i32 undef, align 4\n{body}");
        assert_eq!(output(&ir, &[1, 0, 0, 0]), [7, 0, 0, 0]);
        run(&translated(&ir).unwrap(), 1, &[0; 4]).1.counters().shared_load_wavefronts
    };
    assert_eq!(wavefronts("", ""), 0);
    assert_eq!(wavefronts("store i32 8, ptr addrspace(3) @cell, align 4", ""), 1);
    assert_eq!(wavefronts("", "store i32 %value, ptr %out, align 4"), 1);
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Each step loads a cell, or stores the sum of what has been loaded so far. Some steps reach
    /// their cell through a pointer whose offset the translator cannot know.
    #[test]
    fn joining_changes_no_result(
        size in select(&[1, 2, 4][..]),
        steps in vec((any::<bool>(), 0..8usize, prop::bool::weighted(0.1)), 2..14),
    ) {
        let ty = format!("i{}", 8 * size);
        let mut body = format!(
            "%zero = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %same = getelementptr i8, ptr %out, i32 %zero
             %sum0 = add {ty} 0, 1\n"
        );
        let (mut expected, mut sum, mut loads) = (counting(), 1u32, 0);
        for (step, (is_store, cell, is_hidden)) in steps.into_iter().enumerate() {
            let (base, offset) = (if is_hidden { "%same" } else { "%out" }, cell * size);
            let at = format!("ptr %at{step}, align {}", 1 << (offset | 16).trailing_zeros());
            body += &format!("%at{step} = getelementptr i8, ptr {base}, i64 {offset}\n");
            let bytes = &mut expected[offset..offset + size];
            if is_store {
                body += &format!("store {ty} %sum{loads}, {at}\n");
                bytes.copy_from_slice(&sum.to_le_bytes()[..size]);
            } else {
                body += &format!("%cell{step} = load {ty}, {at}\n");
                body += &format!("%sum{} = add {ty} %sum{loads}, %cell{step}\n", loads + 1);
                let cell = bytes.iter().rev().fold(0, |cell, &byte| cell << 8 | u32::from(byte));
                (sum, loads) = (sum.wrapping_add(cell), loads + 1);
            }
        }
        prop_assert_eq!(output(&kernel(&body), &counting()), expected, "{}", body);
    }
}
