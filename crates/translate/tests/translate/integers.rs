//! Every operation on integers of every width, against the same on Rust's `u128`.

use proptest::prelude::*;

use super::{kernel, output, seeded};

const WIDTHS: [u32; 10] = [1, 3, 8, 16, 24, 32, 33, 48, 63, 64];

/// Each operation on `%a` and `%b`, with `T` for their type, and its result if that is defined.
fn operations(bits: u32, a: u128, b: u128) -> Vec<(&'static str, Option<u128>)> {
    let signed = |value: u128| (value << (128 - bits)) as i128 >> (128 - bits);
    let (c, d, most) = (signed(a), signed(b), (1u128 << bits) - 1);
    let clamped = |value: i128| value.clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1) as u128;
    let shift = Some(b as u32).filter(|_| b < bits.into());
    let divides = d != 0 && d != -1;
    let turn = (b % u128::from(bits)) as u32;
    vec![
        ("add T %a, %b", Some(a + b)),
        ("sub T %a, %b", Some(a.wrapping_sub(b))),
        ("mul T %a, %b", Some(a * b)),
        ("xor T %a, %b", Some(a ^ b)),
        ("udiv T %a, %b", a.checked_div(b)),
        ("urem T %a, %b", a.checked_rem(b)),
        ("sdiv T %a, %b", divides.then(|| (c / d) as u128)),
        ("srem T %a, %b", divides.then(|| (c % d) as u128)),
        ("shl T %a, %b", shift.map(|by| a << by)),
        ("lshr T %a, %b", shift.map(|by| a >> by)),
        ("ashr T %a, %b", shift.map(|by| (c >> by) as u128)),
        ("select i1 %is_below, T %a, T %b", Some(a.min(b))),
        ("select i1 %is_less, T %a, T %b", Some(c.min(d) as u128)),
        ("call T @llvm.umax.T(T %a, T %b)", Some(a.max(b))),
        ("call T @llvm.smax.T(T %a, T %b)", Some(c.max(d) as u128)),
        ("call T @llvm.abs.T(T %a, i1 false)", Some(c.unsigned_abs())),
        ("call T @llvm.ctpop.T(T %a)", Some(a.count_ones().into())),
        ("call T @llvm.ctlz.T(T %a, i1 false)", Some((a.leading_zeros() - (128 - bits)).into())),
        ("call T @llvm.cttz.T(T %a, i1 false)", Some(a.trailing_zeros().min(bits).into())),
        ("call T @llvm.bitreverse.T(T %a)", Some(a.reverse_bits() >> (128 - bits))),
        ("call T @llvm.uadd.sat.T(T %a, T %b)", Some(most.min(a + b))),
        ("call T @llvm.usub.sat.T(T %a, T %b)", Some(a.saturating_sub(b))),
        ("call T @llvm.sadd.sat.T(T %a, T %b)", Some(clamped(c + d))),
        ("call T @llvm.ssub.sat.T(T %a, T %b)", Some(clamped(c - d))),
        ("call T @llvm.fshl.T(T %a, T %b, T %b)", Some(((a << bits | b) << turn) >> bits)),
        ("call T @llvm.fshr.T(T %a, T %b, T %b)", Some((a << bits | b) >> turn)),
    ]
}

/// `%b` comes from memory or is a constant, and `%a` has junk in the bits above it.
fn check(bits: u32, words: [u64; 2], is_constant: bool) {
    let most = (1u128 << bits) - 1;
    let [a, b] = words.map(|word| u128::from(word) & most);
    let operations = operations(bits, a, b);
    let mut body = String::from(
        "%both = load i128, ptr %in, align 16
         %a = trunc i128 %both to T
         %upper = lshr i128 %both, 64
         %second = trunc i128 %upper to T
         %is_below = icmp ult T %a, %b
         %is_less = icmp slt T %a, %b\n",
    );
    for (index, (operation, _)) in operations.iter().enumerate() {
        body += &format!(
            "%r{index} = {operation}
             %wide{index} = zext T %r{index} to i128
             %at{index} = getelementptr i128, ptr %out, i64 {index}
             store i128 %wide{index}, ptr %at{index}, align 16\n"
        );
    }
    let constant = (b << (128 - bits)) as i128 >> (128 - bits);
    let second = if is_constant { constant.to_string() } else { "%second".into() };
    let body =
        body.replace("%both", "%all").replace("%b", &second).replace('T', &format!("i{bits}"));

    let mut input = words.map(u64::to_le_bytes).concat();
    input.resize(16 * operations.len(), 0);
    let output = output(&kernel(&body), &input);
    for ((operation, expected), found) in operations.iter().zip(output.as_chunks().0) {
        let found = u128::from_le_bytes(*found);
        let is_right = expected.is_none_or(|expected| expected & most == found);
        assert!(is_right, "{operation} of {bits} bits gave {found:#x} for {a:#x} and {b:#x}");
    }
}

fn word() -> impl Strategy<Value = u64> {
    let near_a_power =
        (0..64u32, -1..=1i64).prop_map(|(bit, step)| (1u64 << bit).wrapping_add_signed(step));
    prop_oneof![any::<u64>(), 0..66u64, Just(u64::MAX), near_a_power]
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn every_width_gives_what_rust_does(a in word(), b in word(), is_constant: bool) {
        WIDTHS.into_iter().for_each(|bits| check(bits, [a, b], is_constant));
    }

    #[test]
    fn integers_of_128_bits_do_too(a: u128, b: u128, by in 0..128u32) {
        for (operation, expected) in [
            ("add i128 %a, %b".into(), a.wrapping_add(b)),
            ("sub i128 %a, %b".into(), a.wrapping_sub(b)),
            ("mul i128 %a, %b".into(), a.wrapping_mul(b)),
            (format!("and i128 %a, {}", b as i128), a & b),
            (format!("shl i128 %a, {by}"), a << by),
            (format!("lshr i128 %b, {by}"), b >> by),
        ] {
            let ir = kernel(&format!(
                "%both = load [2 x i128], ptr %in, align 16
                 %a = extractvalue [2 x i128] %both, 0
                 %b = extractvalue [2 x i128] %both, 1
                 %result = {operation}
                 store i128 %result, ptr %out, align 16"
            ));
            let output = output(&ir, &[a, b].map(u128::to_le_bytes).concat());
            prop_assert_eq!(&output[..16], expected.to_le_bytes(), "{}", operation);
        }
    }
}
