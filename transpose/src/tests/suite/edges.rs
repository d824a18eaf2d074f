//! The faults that transposes are known for, on every family.

use crate::plan::Family;
use crate::problem::ELEMENT_BYTES;
use crate::tests::call::{Checkable, Device};
use crate::tests::cards::{ALL_CACHE, NO_CACHE};
use crate::tests::case::{Case, Spot};

/// A batch of two for each family, with a part of a tile at each edge.
pub fn one_of_each_family(bytes: usize) -> Vec<Case> {
    let (vector, sector) = (16 / bytes, 32 / bytes);
    let dense = |shape| Case::dense(bytes, shape);
    let (long, side) = (1201 * vector / 3, if bytes == 1 { 131 } else { 67 });
    let whole = side / sector * sector + sector;
    let aligned = dense([2, whole, whole]).src([0, 256, 0]).dst([0, sector, 0]);
    let ragged = dense([2, side, side + 2]).src([0, 256, 0]).dst([0, 2, 0]);
    let tiny_matrices = dense([500 * vector / 15 * 3, 3, 5]);
    let cases = [
        (Family::AlignedCached, aligned.on(ALL_CACHE)),
        (Family::Ragged, ragged.on(NO_CACHE)),
        (Family::Shifted, ragged.on(NO_CACHE)),
        (Family::ShiftedCached, ragged.on(ALL_CACHE)),
        (Family::Plain, ragged),
        (Family::TallFine, dense([2, long | 1, 3])),
        (Family::WideFine, dense([2, 3, long | 1])),
        (Family::Small, tiny_matrices),
        (Family::Packed, tiny_matrices.on(NO_CACHE)),
        (Family::Packed, tiny_matrices),
        (Family::Direct, dense([70, 3, 5]).src([0, 1, 0])),
        (Family::SwapAligned, dense([2, whole, whole]).src([0, vector, 0]).in_place()),
        (Family::SwapRagged, dense([2, side, side]).src([0, 2, 0]).in_place()),
    ];
    let existing = cases.into_iter().filter(|(family, _)| family.kernel(bytes).is_some());
    let checked = existing.map(|(family, case)| {
        let case = case.by(family);
        assert_eq!(case.plan().kernel.family, family, "{case:?}");
        case
    });
    checked.collect()
}

fn every_family() -> impl Iterator<Item = Case> {
    ELEMENT_BYTES.into_iter().flat_map(one_of_each_family)
}

pub fn a_side_of_0_or_1(device: Device) {
    for bytes in ELEMENT_BYTES {
        let long = 20_001 / bytes;
        let empty = [[0, 5, 5], [1, 0, 5], [1, 5, 0], [3, 0, 0]];
        for shape in [[1, 1, 1], [9, 1, 1], [1, 1, long], [2, long, 1]].into_iter().chain(empty) {
            Case::dense(bytes, shape).check(device);
            Case::dense(bytes, shape).src([1, 2, 3]).dst([3, 2, 1]).check(device);
        }
        for shape in [[1, 0, 0], [4, 1, 1]] {
            Case::dense(bytes, shape).in_place().check(device);
        }
    }
}

pub fn buffers_off_a_16_byte_boundary(device: Device) {
    for case in every_family() {
        let moved = |spot| Spot { offset: 1, ..spot };
        if case.in_place {
            Case { src: moved(case.src), ..case }.in_place().check(device);
        } else {
            Case { src: moved(case.src), ..case }.check(device);
            Case { dst: moved(case.dst), ..case }.check(device);
        }
    }
}

/// The source ends with its last element, so a stray load is out of bounds. The simulator reports
/// that, and so does compute-sanitizer.
pub fn edges_are_guarded_on_the_load_too(device: Device) {
    every_family().for_each(|case| Case { batch: 1, ..case }.check(device));
}

/// A tile that served a second matrix without a barrier would be a race.
pub fn batches_do_not_leak_into_each_other(device: Device) {
    every_family().for_each(|case| case.check(device));
    // Each is several blocks' worth of whole matrices, turned in place.
    for bytes in ELEMENT_BYTES {
        Case::dense(bytes, [4000 / bytes, 3, 3]).in_place().check(device);
    }
}

pub fn a_strided_destination_keeps_its_gaps(device: Device) {
    for case in every_family().filter(|case| !case.in_place) {
        case.dst([0, 32, 0]).check(device);
        case.dst([0, 0, 32]).check(device);
    }
}

pub fn a_batch_side_by_side_or_repeated(device: Device) {
    for case in [1, 4].into_iter().flat_map(one_of_each_family).filter(|case| !case.in_place) {
        let dst = Spot { offset: 0, pitch: case.batch * case.rows, stride: case.rows };
        Case { dst, ..case }.check(device);
        Case { src: Spot { stride: 0, ..case.src }, ..case }.check(device);
    }
}

pub fn more_than_65535_tiny_matrices(device: Device) {
    let case = Case::dense(4, [65_537, 2, 2]);
    case.check(device);
    case.on(NO_CACHE).check(device);
    case.dst([0, 0, 1]).check(device);
}
