//! Calls that must be refused, each with the error that names its cause.

use super::cards::H100;
use crate::cast::Elements::{self, Bytes};
use crate::plan::Plan;
use crate::problem::{Buffer, Problem};
use crate::tensor::Tensor;
use crate::{Cast, Error, Float, Layout, Operand, Permutation};

const SRC: Buffer = Buffer { address: 1 << 20, len: 1000 };
const DST: Buffer = Buffer { address: 2 << 20, len: 1000 };

fn refusal(layout: Layout) -> Option<Error> {
    Problem::between(SRC, DST, layout, 4).err()
}

#[test]
fn a_buffer_one_element_short() {
    let short = |operand| Some(Error::BufferTooShort { operand, len: 1000, needed: 1001 });
    assert_eq!(refusal(Layout::new(2, 10).src_pitch(990)), None);
    assert_eq!(refusal(Layout::new(2, 10).src_pitch(991)), short(Operand::Source));
    assert_eq!(refusal(Layout::new(2, 10).batch(2).dst_stride(981)), short(Operand::Destination));
}

#[test]
fn a_pitch_below_the_width() {
    let narrow = |operand, pitch, width| Some(Error::PitchBelowWidth { operand, pitch, width });
    assert_eq!(refusal(Layout::new(5, 10).src_pitch(9)), narrow(Operand::Source, 9, 10));
    assert_eq!(refusal(Layout::new(10, 5).dst_pitch(9)), narrow(Operand::Destination, 9, 10));
}

#[test]
fn no_layout_that_writes_a_cell_twice_is_accepted() {
    let (batch, rows, cols) = (3, 2, 3);
    for (pitch, stride) in (rows..20).flat_map(|pitch| (0..50).map(move |stride| (pitch, stride))) {
        let place = |cell| cell / 6 * stride + cell / rows % cols * pitch + cell % rows;
        let places: std::collections::HashSet<_> = (0..batch * rows * cols).map(place).collect();
        let layout = Layout::new(rows, cols).batch(batch).dst_pitch(pitch).dst_stride(stride);
        if places.len() < batch * rows * cols {
            let needed = 2 * pitch + rows;
            assert_eq!(refusal(layout), Some(Error::OutputsOverlap { stride, needed }));
        }
    }
    assert_eq!(refusal(Layout::new(2, 3).batch(3).dst_pitch(6).dst_stride(2)), None);
}

#[test]
fn buffers_that_share_memory() {
    let after = |elements: u64| Buffer { address: SRC.address + 4 * elements, ..DST };
    let refusal = |src, dst| Problem::between(src, dst, Layout::new(10, 10), 4).err();
    assert_eq!(refusal(SRC, SRC), Some(Error::BuffersOverlap));
    assert_eq!(refusal(SRC, after(99)), Some(Error::BuffersOverlap));
    assert_eq!(refusal(after(99), SRC), Some(Error::BuffersOverlap));
    assert_eq!(refusal(SRC, after(100)), None);
}

#[test]
fn sizes_that_overflow() {
    for layout in [
        Layout::new(usize::MAX, usize::MAX),
        Layout::new(1 << 32, 1 << 32),
        Layout::new(1 << 31, 1 << 31),
        Layout::new(2, 2).batch(usize::MAX),
        Layout::new(2, 2).src_pitch(usize::MAX),
        Layout::new(2, 2).batch(3).dst_stride(1 << 63),
    ] {
        assert_eq!(refusal(layout), Some(Error::Overflow), "{layout:?}");
    }
    assert_eq!(refusal(Layout::new(usize::MAX, 0)), None);
}

#[test]
fn more_blocks_than_a_grid_holds() {
    let [src, dst] = [1 << 56, 1 << 57].map(|address| Buffer { address, len: 1 << 48 });
    let problem =
        Problem::between(src, dst, Layout::new(4096, 4096).batch(1 << 24), 4).unwrap().unwrap();
    assert_eq!(Plan::of_tensor(&Tensor::of_matrices(&problem), &H100).err(), Some(Error::Overflow));
}

#[test]
fn elements_of_an_odd_size_or_address() {
    let refusal = |dst, bytes| Problem::between(SRC, dst, Layout::new(2, 2), bytes).err();
    for bytes in [0, 3, 12, 32] {
        assert_eq!(refusal(DST, bytes), Some(Error::ElementSize { bytes }));
    }
    let misaligned = Error::Misaligned { operand: Operand::Destination, bytes: 8 };
    assert_eq!(refusal(Buffer { address: DST.address + 4, ..DST }, 8), Some(misaligned));
}

#[test]
fn in_place_needs_one_square_layout() {
    let refusal = |layout| Problem::within(SRC, layout, 4).err();
    assert_eq!(refusal(Layout::new(3, 4)), Some(Error::NotSquare { rows: 3, cols: 4 }));
    assert_eq!(refusal(Layout::new(4, 4).dst_pitch(5)), Some(Error::SpacingDiffers));
    assert_eq!(refusal(Layout::new(4, 4).src_pitch(5).batch(2)), None);
    let overlap = Error::OutputsOverlap { stride: 15, needed: 16 };
    assert_eq!(refusal(Layout::new(4, 4).batch(2).src_stride(15)), Some(overlap));
}

#[test]
fn a_message_names_the_cause_and_the_fix() {
    assert_eq!(
        refusal(Layout::new(5, 10).src_pitch(9)).unwrap().to_string(),
        "the source's pitch is 9 and its rows have 10 elements; make the pitch at least 10"
    );
}

fn permute_refusal(permutation: Permutation) -> Option<Error> {
    Tensor::new(SRC, DST, permutation, Bytes(4)).err()
}

#[test]
fn axes_that_are_no_permutation_even_of_an_empty_shape() {
    for shape in [[2, 3, 4], [2, 0, 4]] {
        let refusal = |axes| permute_refusal(Permutation::new(&shape, axes));
        assert_eq!(refusal(&[2, 0, 1]), None);
        assert_eq!(refusal(&[1, 0]), Some(Error::AxesCount { count: 2, rank: 3 }));
        assert_eq!(refusal(&[0, 1, 3]), Some(Error::AxisOutOfRange { axis: 3, rank: 3 }));
        assert_eq!(refusal(&[1, 0, 1]), Some(Error::AxisRepeated { axis: 1 }));
    }
    let one_stride = Permutation::new(&[2, 3], &[1, 0]).src_strides(&[3]);
    assert_eq!(permute_refusal(one_stride), Some(Error::StridesCount { count: 1, rank: 2 }));
    let axes = Vec::from_iter(0..33);
    let too_many = permute_refusal(Permutation::new(&[1; 33], &axes));
    assert_eq!(too_many, Some(Error::TooManyAxes { rank: 33 }));
}

#[test]
fn a_tensor_that_does_not_fit_its_buffers() {
    let short = |operand| Some(Error::BufferTooShort { operand, len: 1000, needed: 1001 });
    let refusal =
        |shape, strides| permute_refusal(Permutation::new(shape, &[1, 0]).src_strides(strides));
    assert_eq!(refusal(&[2, 10], &[990, 1]), None);
    assert_eq!(refusal(&[2, 10], &[991, 1]), short(Operand::Source));
    assert_eq!(refusal(&[91, 11], &[0, 1]), short(Operand::Destination));
    assert_eq!(refusal(&[1, 10], &[usize::MAX, 1]), None);
    assert_eq!(refusal(&[3, 10], &[usize::MAX, 1]), Some(Error::Overflow));
    assert_eq!(refusal(&[1 << 32, 1 << 32], &[0, 0]), Some(Error::Overflow));

    let square = Permutation::new(&[10, 10], &[1, 0]);
    assert_eq!(Tensor::new(SRC, SRC, square, Bytes(4)).err(), Some(Error::BuffersOverlap));
    assert_eq!(
        Tensor::new(SRC, DST, square, Bytes(3)).err(),
        Some(Error::ElementSize { bytes: 3 })
    );
}

/// Every destination of three short axes with short strides, against a list of its elements.
#[test]
fn just_the_destinations_that_name_an_element_twice() {
    let shape = [2, 3, 4];
    for number in 0..14usize.pow(3) {
        let strides = [number / 196, number / 14 % 14, number % 14];
        let place = |cell: usize| {
            cell / 12 * strides[0] + cell / 4 % 3 * strides[1] + cell % 4 * strides[2]
        };
        let places: std::collections::HashSet<_> = (0..24).map(place).collect();
        let refusal = permute_refusal(Permutation::new(&shape, &[0, 1, 2]).dst_strides(&strides));
        assert_eq!(
            refusal,
            (places.len() < 24).then_some(Error::DestinationOverlaps),
            "{strides:?}"
        );
    }
}

/// No two sets of these strides have the same sum, but it would take 3^30 steps to show that.
#[test]
fn a_destination_too_tangled_to_check_is_refused_soon() {
    let strides = Vec::from_iter((0..30).map(|axis| (1 << 32) + (1 << axis)));
    let axes = Vec::from_iter(0..30);
    let [src, dst] = [1 << 56, 1 << 57].map(|address| Buffer { address, len: 1 << 48 });
    let tangled = Permutation::new(&[2; 30], &axes).dst_strides(&strides);
    assert_eq!(Tensor::new(src, dst, tangled, Bytes(1)).err(), Some(Error::DestinationOverlaps));
}

#[test]
fn a_view_that_goes_backwards_must_fit_too() {
    let turn = Permutation::new(&[2, 10], &[1, 0]);
    let short = |operand| Some(Error::BufferTooShort { operand, len: 1000, needed: 1001 });
    assert_eq!(permute_refusal(turn.signed_src_strides(&[-990, -1])), None);
    assert_eq!(permute_refusal(turn.signed_src_strides(&[-991, 1])), short(Operand::Source));
    assert_eq!(permute_refusal(turn.signed_dst_strides(&[1, -991])), short(Operand::Destination));
    assert_eq!(permute_refusal(turn.signed_src_strides(&[isize::MIN, 1])), Some(Error::Overflow));
    let one_stride = turn.dst_strides(&[1]);
    assert_eq!(permute_refusal(one_stride), Some(Error::StridesCount { count: 1, rank: 2 }));
}

#[test]
fn casts_that_do_not_exist_or_do_not_fit() {
    use Float::*;
    let refusal = |dst, cast| {
        Tensor::new(SRC, dst, Permutation::new(&[10, 10], &[1, 0]), Elements::Cast(cast)).err()
    };
    assert_eq!(refusal(DST, Cast::new(F8E5M2, F8E5M2)), None);
    assert_eq!(refusal(DST, Cast::new(F8E4M3, F16)), Some(Error::CastFromByte { from: F8E4M3 }));
    for cast in [Cast::new(F32, F16).scale(2.0), Cast::new(F16, F16).saturate()] {
        assert_eq!(refusal(DST, cast), Some(Error::CastNeedsByte { to: F16 }));
    }

    // Each buffer is measured in its own size of element.
    let before = |bytes: u64| Buffer { address: SRC.address - bytes, ..DST };
    assert_eq!(refusal(before(400), Cast::new(F16, F32)), None);
    assert_eq!(refusal(before(396), Cast::new(F16, F32)), Some(Error::BuffersOverlap));
    let misaligned = Error::Misaligned { operand: Operand::Destination, bytes: 4 };
    assert_eq!(refusal(before(402), Cast::new(F16, F32)), Some(misaligned));
}
