//! The operands that each instruction is tried on: every pair of edge values, then random ones.

pub const THREADS: usize = 224;
/// The first this many edges of a type are tried in every pairing.
const PAIRED: usize = 12;

pub fn bits_of(ty: &str) -> u32 {
    match ty {
        "pred" => 1,
        "count" | "byte" | "lane" | "angle" | "real" | "f16x2" | "bf16x2" => 32,
        "bf16" => 16,
        _ => ty[1..].parse().unwrap(),
    }
}

fn edges(ty: &str) -> Vec<u64> {
    let mask = u64::MAX >> (64 - bits_of(ty));
    let sign = mask / 2 + 1;
    // Zeros, ones, infinities, NaN, the extremes and subnormals, from the bits of 1 and infinity.
    let specials = |one: u64, infinity: u64| {
        vec![
            0,
            sign,
            one,
            one | sign,
            infinity,
            infinity | sign,
            infinity | infinity >> 1,
            infinity - 1,
            1,
            sign | 3,
            infinity & infinity.wrapping_neg(),
            one + 1,
        ]
    };
    let numbers = [
        0.5,
        -0.5,
        1.5,
        2.5,
        -2.5,
        0.1,
        255.5,
        32767.5,
        65504.0,
        65520.0,
        -65537.0,
        6e-8,
        1e-40,
        2147483648.0,
        -2147483904.0,
        4294967296.0,
        9.3e18,
        -9.3e18,
        1.9e19,
        1e39,
    ];
    match ty {
        "count" => vec![0, 1, 7, 15, 16, 31, 32, 33, 63, 64, 65, 255, 256, 257, mask],
        "byte" => vec![0, 1, 4, 8, 16, 24, 31, 32, 33, 63, 64, 255],
        "f16" => specials(0x3c00, 0x7c00),
        "lane" => vec![0, 1, 2, 3, 7, 8, 15, 16, 17, 29, 30, 31],
        "bf16" => specials(0x3f80, 0x7f80),
        "f16x2" | "bf16x2" => {
            let halves = edges(&ty[..ty.len() - 2]);
            halves.iter().zip(halves.iter().rev()).map(|(low, high)| high << 16 | low).collect()
        }
        "f32" => [
            specials(0x3f80_0000, 0x7f80_0000),
            numbers.map(|number| (number as f32).to_bits().into()).into(),
        ]
        .concat(),
        "f64" => {
            [specials(1f64.to_bits(), f64::INFINITY.to_bits()), numbers.map(f64::to_bits).into()]
                .concat()
        }
        _ => [
            0,
            1,
            2,
            7,
            0x80,
            0x80_0000,
            0x0101_0101_0100_0001,
            sign - 1,
            sign,
            sign + 1,
            mask - 1,
            mask,
        ]
        .map(|edge| edge & mask)
        .into(),
    }
}

/// Operand `position` of every thread.
pub fn values(ty: &str, position: usize) -> Vec<u64> {
    let edges = edges(ty);
    let value = |thread: usize| {
        let random = mix((thread * 4 + position) as u64);
        let fraction = random as i32 as f32 / 2f32.powi(31);
        match (thread.checked_sub(PAIRED * PAIRED), position) {
            // Floats from -2 pi to 2 pi, and floats of few digits, whose rounding often meets a
            // tie.
            _ if ty == "angle" => (fraction * std::f32::consts::TAU).to_bits().into(),
            _ if ty == "real" => {
                let size = (fraction * 2f32.powi((random >> 32) as i32 % 20)).to_bits();
                (size & u32::MAX << ((random >> 56) % 22)).into()
            }
            (None, 0) => edges[thread / PAIRED],
            (None, 1) => edges[thread % PAIRED],
            (Some(next), 0) if PAIRED + next < edges.len() => edges[PAIRED + next],
            (None, _) if !random.is_multiple_of(3) => edges[random as usize / 3 % edges.len()],
            _ if ty == "count" => edges[random as usize % edges.len()],
            _ if ty == "lane" => random % 32,
            _ if ty == "byte" => random % 70,
            _ => random >> (64 - bits_of(ty)),
        }
    };
    (0..THREADS).map(value).collect()
}

/// SplitMix64, written out so that no crate's update can change the recorded operands.
pub fn mix(seed: u64) -> u64 {
    let value = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
