//! What is not known is refused by name.

use proptest::prelude::*;
use proptest::sample::Index;

use super::{TILE, kernel, seeded, translated};

#[test]
fn each_refusal_names_its_cause() {
    for (body, name) in [
        ("%a = frem float 1.0, 2.0", "`frem`"),
        ("%a = atomicrmw add ptr %out, i32 1 monotonic, align 4", "`atomicrmw`"),
        ("%a = load atomic i32, ptr %in acquire, align 4", "`load atomic`"),
        ("fence seq_cst", "`fence`"),
        ("%a = load half, ptr %in, align 2", "`half`"),
        ("%a = call float @llvm.sin.f32(float 1.0)", "`llvm.sin.f32`"),
        ("call void @llvm.nvvm.cp.async.wait.all()", "`llvm.nvvm.cp.async.wait.all`"),
        ("%a = udiv i128 1, 2", "`udiv` on integers of 128 bits"),
        ("%a = alloca i8, i64 5, align 1", "a local array"),
        ("%a = load i8, ptr addrspace(7) null, align 1", "address space 7"),
        ("%a = load <8 x i1>, ptr %in, align 1", "a vector of 1-bit integers"),
        (r#"call void asm "", "r"(ptr %in)"#, "\"r\" of 64 bits"),
        (
            r#"%sums = alloca [2 x float], align 4
               %sum = load float, ptr %sums, align 4
               %next = call float asm "wgmma.mma_async {$0};", "=f,0"(float %sum)"#,
            "#pragma unroll",
        ),
        (r#"call void asm "", "*m"(ptr %in)"#, "\"*m\""),
    ] {
        let refusal = translated(&kernel(body)).unwrap_err().to_string();
        assert!(refusal.contains(name), "{refusal}");
    }
}

#[test]
fn a_refusal_has_its_line() {
    let refusal = translated(&TILE.replace("barrier.cta.sync", "barrier.new.sync")).unwrap_err();
    assert_eq!(refusal.place, Some(("kernel.cu".into(), 7)));
}

#[test]
fn a_function_that_no_kernel_uses_is_left_out() {
    let unused = "define void @unused() {\n  fence seq_cst\n  ret void\n}\n";
    assert!(!translated(&(kernel("") + unused)).unwrap().contains("unused"));
    assert!(translated(&(kernel("call void @unused()") + unused)).is_err());
}

proptest! {
    #![proptest_config(seeded(100))]

    /// A line that is cut short must not be taken for a whole one of another meaning, or panic.
    #[test]
    fn an_instruction_that_is_cut_short_is_refused(line: Index, end: Index) {
        let lines: Vec<_> = TILE.lines().filter(|line| line.starts_with("  ")).collect();
        let whole = lines[line.index(lines.len())];
        let needed = whole.find(", align").or(whole.find(", !")).unwrap_or(whole.len());
        let words: Vec<_> = whole[..needed].split_whitespace().collect();
        let kept = words[..1 + end.index(words.len() - 1)].join(" ");
        // An address with fewer indices is still an address.
        prop_assume!(!kept.contains("getelementptr") && !kept.ends_with(')'));
        prop_assert!(translated(&TILE.replace(whole, &format!("  {kept}"))).is_err(), "{}", kept);
    }
}
