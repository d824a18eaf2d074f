//! Random transposes, for each family that they can reach.

use proptest::prelude::*;

use super::{check_random, gap};
use crate::plan::Family;
use crate::tests::call::{Checkable, Device};
use crate::tests::cards::{ALL_CACHE, H100, NO_CACHE};
use crate::tests::case::Case;

/// An offset, a gap after each row and a gap after each matrix.
fn gaps(unit: usize) -> impl Strategy<Value = [usize; 3]> {
    [gap(unit), gap(unit), gap(unit)]
}

/// The same with no gap after a row.
fn gaps_between_matrices() -> impl Strategy<Value = [usize; 3]> {
    [gap(1).boxed(), Just(0).boxed(), gap(1).boxed()]
}

pub fn random_aligned(device: Device, cases: u32) {
    // The fine tiles are for one wave, but not for a tiny one.
    let few_threads = crate::card::Card { threads_per_sm: 20, ..H100 };
    for (family, card) in [
        (Family::Aligned, NO_CACHE),
        (Family::AlignedCached, ALL_CACHE),
        (Family::AlignedFine, few_threads),
    ] {
        check_random(device, cases, family, |bytes| {
            let (vector, sector) = (16 / bytes, 32 / bytes);
            // Gaps after the rows, or these would be skinny. Some source rows start on lines.
            let src = prop_oneof![gaps(vector), gaps(8 * vector)];
            (1..=2usize, 2..=24usize, 2..=40usize, src, gaps(sector)).prop_map(
                move |(batch, sectors, vectors, src, dst)| {
                    Case::dense(bytes, [batch, sectors * sector, vectors * vector])
                        .src([src[0], src[1] + 256, src[2]])
                        .dst([dst[0], dst[1] + sector, dst[2]])
                        .on(card)
                },
            )
        });
    }
}

pub fn random_ragged(device: Device, cases: u32) {
    for (family, card) in [
        (Family::Ragged, NO_CACHE),
        (Family::Shifted, NO_CACHE),
        (Family::ShiftedCached, ALL_CACHE),
        (Family::Plain, H100),
    ] {
        check_random(device, cases, family, |bytes| {
            let side = 24..(if bytes <= 2 { 300usize } else { 140 });
            (1..=2usize, side.clone(), side, gaps(1), gaps(1)).prop_map(
                move |(batch, rows, cols, src, dst)| {
                    Case::dense(bytes, [batch, rows, cols])
                        .src([src[0], src[1] + 257 - cols.min(257), src[2]])
                        .dst([dst[0], dst[1] + 1, dst[2]])
                        .on(card)
                },
            )
        });
    }
}

pub fn random_skinny(device: Device, cases: u32) {
    for family in [Family::Tall, Family::TallFine, Family::Wide, Family::WideFine] {
        check_random(device, cases, family, |bytes| {
            let short = prop_oneof![1..=8usize, 1..=40usize, 41..=320usize];
            let spacing = (gaps_between_matrices(), gaps(1), 0..=1usize);
            (1..=2usize, short, 17_000..70_000usize, spacing).prop_map(
                move |(batch, short, total, (ribbon, strips, row_gap))| {
                    let long = total / bytes / short;
                    let case = match family {
                        Family::Tall | Family::TallFine => Case::dense(bytes, [batch, long, short])
                            .src([ribbon[0], row_gap, ribbon[2]])
                            .dst(strips),
                        _ => Case::dense(bytes, [batch, short, long]).src(strips).dst(ribbon),
                    };
                    case.on(NO_CACHE)
                },
            )
        });
    }
}

pub fn random_small(device: Device, cases: u32) {
    for (family, card) in [(Family::Small, H100), (Family::Packed, NO_CACHE)] {
        check_random(device, cases, family, |bytes| {
            let side = || prop_oneof![1..=30usize, (1..=8usize).prop_map(|words| 4 * words)];
            (side(), side(), 1..150_000usize, gap(1), gap(1)).prop_map(
                move |(rows, cols, total, src, dst)| {
                    let batch = total.div_ceil(bytes * rows * cols);
                    Case::dense(bytes, [batch, rows, cols])
                        .src([src, 0, 0])
                        .dst([dst, 0, 0])
                        .on(card)
                },
            )
        });
    }
}

pub fn random_strided(device: Device, cases: u32) {
    check_random(device, cases, Family::Direct, |bytes| {
        (1..=12usize, 1..24usize, 1..100usize, any::<bool>(), gaps(1), gaps(1)).prop_map(
            move |(batch, short, long, is_tall, src, dst)| {
                let shape = if is_tall { [batch, long, short] } else { [batch, short, long] };
                Case::dense(bytes, shape).src(src).dst(dst)
            },
        )
    });
}

/// The large tiles need matrices too large to simulate often: see `larger_tiles_and_every_order`.
pub fn random_in_place(device: Device, cases: u32) {
    for family in [Family::SwapAligned, Family::SwapRagged] {
        check_random(device, cases, family, |bytes| {
            let most = if bytes <= 2 { 300usize } else { 140 };
            let unit = if family == Family::SwapAligned { 16 / bytes } else { 1 };
            (prop_oneof![2..=12usize, 2..=most, 2..=most], gaps(unit)).prop_map(
                move |(side, gaps)| {
                    let side = side.next_multiple_of(unit);
                    let batch = (most / side).min(8);
                    Case::dense(bytes, [batch.max(1), side, side]).src(gaps).in_place()
                },
            )
        });
    }
}
