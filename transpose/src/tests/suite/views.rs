//! Permutations between views, and with casts.

use proptest::collection::vec;
use proptest::prelude::*;

use super::check_cases;
use super::tensors::shuffled;
use crate::plan::Family;
use crate::problem::ELEMENT_BYTES;
use crate::tests::call::{Checkable, Device};
use crate::tests::cards::NO_CACHE;
use crate::tests::formats::{converted, every_cast};
use crate::tests::tensor_case::TensorCase;
use crate::{Cast, Float};

/// Strides for slices with steps and gaps, forwards or backwards. If elements `may_repeat`, also
/// for axes that repeat them and for windows that overlap.
pub fn any_strides(shape: Vec<usize>, may_repeat: bool) -> impl Strategy<Value = Vec<isize>> {
    let kinds = if may_repeat { 0..8usize } else { 2..8 };
    vec((kinds, 1..=9isize, prop::bool::weighted(0.25)), shape.len()).prop_map(move |choices| {
        let mut strides = vec![0; shape.len()];
        let mut span = 1;
        for (axis, (kind, number, goes_back)) in choices.into_iter().enumerate().rev() {
            let stride = *[0, number, span + number, span * 2].get(kind).unwrap_or(&span);
            span += (shape[axis] as isize - 1) * stride;
            strides[axis] = if goes_back { -stride } else { stride };
        }
        strides
    })
}

/// From any view to any view, each of which is dense at times.
pub fn between_views(bytes: usize) -> impl Strategy<Value = TensorCase> {
    let side = prop_oneof![3 => 1..=24usize, 1 => 25..=300usize];
    let dense = vec(side, 1..=4).prop_flat_map(move |shape| shuffled(4 * bytes, shape));
    dense.prop_flat_map(move |case| {
        let src = prop::option::weighted(0.7, any_strides(case.shape.clone(), true));
        let dst = prop::option::weighted(0.7, any_strides(case.dst_shape(), false));
        (src, dst).prop_map(move |(strides, dst_strides)| TensorCase {
            bytes,
            strides,
            dst_strides,
            ..case.clone()
        })
    })
}

pub fn random_views(device: Device, cases: u32) {
    for bytes in ELEMENT_BYTES {
        for (seed, family) in (0..).zip([Family::Direct, Family::Packed]) {
            let cases_of_family = between_views(bytes).prop_map(move |case| case.by(family));
            check_cases(device, 2 * cases, 100 * seed + bytes as u64, cases_of_family);
        }
    }
}

/// Tiles take a destination with gaps too, if its last axis has none.
pub fn tiles_keep_the_gaps_of_a_destination(device: Device) {
    for (family, side, gap) in [(Family::FoldedAligned, 16, 32), (Family::Packed, 15, 3)] {
        for bytes in ELEMENT_BYTES {
            let pitch = side * side + gap;
            let strides = [side * pitch + gap, pitch, side, 1].map(|stride| stride as isize);
            let case = TensorCase::reversed(bytes, &[side; 4]).dst_strides(&strides).by(family);
            assert_eq!(case.plan().kernel.family, family);
            case.check(device);
        }
    }
}

pub fn random_casts(device: Device, cases: u32) {
    for (seed, cast) in (0..).zip(every_cast()) {
        let cases_of_cast = between_views(cast.from.bytes()).prop_map(move |case| case.cast(cast));
        check_cases(device, cases, seed, cases_of_cast);
    }
}

pub fn keys_go_into_a_slice_of_a_cache(device: Device) {
    let (tokens, heads, width, room) = (37, 4, 64, 100);
    let keys = TensorCase::dense(2, &[2, tokens, heads, width], &[0, 2, 1, 3])
        .dst_strides(&[heads * room * width, room * width, width, 1].map(|it| it as isize))
        .offsets([0, 11 * width]);
    keys.check(device);
    keys.cast(Cast::new(Float::Bf16, Float::F8E4M3).scale(0.5)).check(device);
}

/// Neither axis lies within one step of the other, yet no element is named twice.
pub fn a_destination_may_interleave_its_axes(device: Device) {
    for bytes in ELEMENT_BYTES {
        let case = TensorCase::reversed(bytes, &[2, 301]).dst_strides(&[2, 3]);
        case.check(device);
        case.by(Family::Packed).check(device);
    }
}

/// Every half and every bfloat. For floats, each of those as the upper half, with lower halves
/// that lie on a tie of some format or beside one.
pub fn every_number_is_rounded_as_pytorch_does(device: Device, one_in: usize) {
    const LOWER_HALVES: [u32; 9] = [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0xffff];
    for cast in every_cast() {
        let codes =
            (0..=u16::MAX).filter(|code| code % 16 == 0 || usize::from(*code) % one_in == 0);
        let src: Vec<u8> = match cast.from {
            Float::F32 => codes
                .flat_map(|upper| LOWER_HALVES.map(|lower| u32::from(upper) << 16 | lower))
                .flat_map(u32::to_le_bytes)
                .collect(),
            _ => codes.flat_map(u16::to_le_bytes).collect(),
        };
        let (from, to) = (cast.from.bytes(), cast.to.bytes());
        let cells = src.len() / from;
        let case = TensorCase::dense(from, &[cells], &[0]).cast(cast).on(NO_CACHE);
        let actual = device(&case.call(), &src, &vec![0; cells * to]);
        for (before, after) in src.chunks(from).zip(actual.chunks(to)) {
            assert_eq!(after, converted(cast, before), "{cast:?} of {before:x?}");
        }
    }
}
