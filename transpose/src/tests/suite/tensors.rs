//! Permutations.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{check_random, gap};
use crate::card::Card;
use crate::plan::{AnyJob, Family};
use crate::problem::ELEMENT_BYTES;
use crate::tests::call::{Checkable, Device};
use crate::tests::cards::{H100, NO_CACHE};
use crate::tests::tensor_case::TensorCase;

/// Small boxes or large ones.
fn any_card() -> impl Strategy<Value = Card> {
    prop_oneof![Just(H100), Just(NO_CACHE)]
}

fn any_order(rank: usize) -> impl Strategy<Value = Vec<usize>> {
    Just(Vec::from_iter(0..rank)).prop_shuffle()
}

/// Any permutation of a shape, at any offsets. Sides are dropped to keep it quick to simulate.
pub fn shuffled(bytes: usize, mut shape: Vec<usize>) -> impl Strategy<Value = TensorCase> {
    while shape.iter().product::<usize>() * bytes > 150_000 {
        shape.pop();
    }
    (any_order(shape.len()), [gap(1), gap(1)], any_card()).prop_map(move |(axes, offsets, card)| {
        TensorCase::dense(bytes, &shape, &axes).offsets(offsets).on(card)
    })
}

/// Two axes for the rows, two for the columns, and maybe a batch axis before or between them.
fn two_groups(bytes: usize, [a, b, c, d]: [usize; 4]) -> impl Strategy<Value = TensorCase> {
    prop_oneof![
        Just(TensorCase::reversed(bytes, &[a, b, c, d])),
        Just(TensorCase::dense(bytes, &[2, a, b, c, d], &[0, 4, 3, 2, 1])),
        Just(TensorCase::dense(bytes, &[a, 2, b, c, d], &[3, 1, 4, 0, 2])),
    ]
}

pub fn random_folded_aligned(device: Device, cases: u32) {
    check_random(device, cases.div_ceil(2), Family::FoldedAligned, |bytes| {
        let (vector, sector) = (16 / bytes, 32 / bytes);
        let sides = [2..=3usize, 3..=7, 3..=6, 4..=9];
        (sides, gap(vector), gap(sector)).prop_flat_map(move |([a, b, c, d], src, dst)| {
            let shape = [a * sector.max(4), b, c, d * vector.max(2)];
            two_groups(bytes, shape).prop_map(move |case| case.offsets([src, dst]))
        })
    });
}

/// Odd sides, for which the prices like a box that folds.
pub fn random_folded_boxes(device: Device, cases: u32) {
    check_random(device, cases, Family::Packed, |bytes| {
        let side = || if bytes <= 2 { 11..=23usize } else { 7..=15 };
        let shapes = ([side(), side(), side(), side()], [gap(1), gap(1)]);
        let cases = shapes.prop_flat_map(move |(shape, offsets)| {
            two_groups(bytes, shape)
                .prop_map(move |case| case.offsets(offsets).on(NO_CACHE).by(Family::Packed))
        });
        let folds = |job| matches!(job, AnyJob::Boxes(job) if job.rows_per_cut > 0);
        cases.prop_filter("a box that folds", move |case| folds(case.plan().job))
    });
}

pub fn random_kept_innermost_axis(device: Device, cases: u32) {
    check_random(device, 2 * cases, Family::Packed, |bytes| {
        let kept = prop_oneof![Just(3), 2..=40usize, 41..=3000 / bytes];
        (kept, vec(2..=40usize, 2..=3)).prop_flat_map(move |(kept, others)| {
            shuffled(bytes * kept, others).prop_map(move |mut case| {
                case.axes.push(case.shape.len());
                case.shape.push(kept);
                TensorCase { bytes, ..case }
            })
        })
    });
}

/// Whole images, crops of them, and images whose rows are all the same one.
pub fn random_images(device: Device, cases: u32) {
    check_random(device, cases, Family::Packed, |bytes| {
        let side = || if bytes == 1 { 80..=270usize } else { 50..=140 };
        let row_gap = prop_oneof![4 => gap(1).prop_map(Some), 1 => Just(None)];
        (1..=2usize, side(), side(), row_gap, [gap(1), gap(1)]).prop_map(
            move |(batch, rows, cols, row_gap, offsets)| {
                let pitch = row_gap.map_or(0, |gap| 3 * cols + gap);
                TensorCase::dense(bytes, &[batch, rows, cols, 3], &[0, 2, 1, 3])
                    .strides(&[rows * pitch + 1, pitch, 3, 1].map(|stride| stride as isize))
                    .offsets(offsets)
                    .on(NO_CACHE)
            },
        )
    });
}

pub fn random_short_axes(device: Device, cases: u32) {
    check_random(device, 2 * cases, Family::Packed, |bytes| {
        let shape = prop_oneof![vec(1..=4usize, 4..=20), vec(2..=17usize, 3..=7)];
        shape.prop_flat_map(move |shape| shuffled(bytes, shape))
    });
}

/// Axes that stay neighbours merge, and a short kept axis becomes a wider element.
pub fn random_permutations_that_are_transposes(device: Device, cases: u32) {
    check_random(device, cases.div_ceil(2), Family::Wide, |bytes| {
        ([1..=2usize, 6..=9, 6..=9, 200..=400], 0..=bytes.ilog2()).prop_map(
            move |([batch, y, x, channels], halvings)| {
                let shape = [batch, y, 1, x, channels, 1 << halvings];
                TensorCase::dense(bytes >> halvings, &shape, &[2, 0, 4, 1, 3, 5]).on(NO_CACHE)
            },
        )
    });
}

pub fn ranks_0_to_32_and_empty_shapes(device: Device) {
    for bytes in ELEMENT_BYTES {
        for shape in [&[][..], &[1], &[0], &[5, 0, 7], &[1001], &[1; 32]] {
            TensorCase::reversed(bytes, shape).offsets([1, 3]).check(device);
        }
        let shape = Vec::from_iter((0..32).map(|axis| if axis % 3 == 0 { 2 } else { 1 }));
        TensorCase::reversed(bytes, &shape).check(device);
        TensorCase::reversed(bytes, &[300, 7, 5]).strides(&[0; 3]).check(device);
    }
}

/// With odd sides, no two neighbouring boxes start at the same point within a vector.
pub fn boxes_that_all_start_differently(device: Device) {
    for (bytes, threes) in [(1, 11), (2, 11), (4, 10), (8, 10)] {
        let axes = [3, 9, 7, 0, 5, 1, 10, 6, 2, 4, 8].into_iter().filter(|&axis| axis < threes);
        let case = TensorCase::dense(bytes, &vec![3; threes], &Vec::from_iter(axes))
            .on(NO_CACHE)
            .by(Family::Packed);
        assert!(case.plan().grid[0] > 1, "{case:?}");
        case.check(device);
    }
}
