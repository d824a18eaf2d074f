//! The suite on a GPU, through the public calls, and what only a driver can show.

use std::sync::{Arc, LazyLock};

use common::gpu::Gpu;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DeviceRepr};

use super::call::{Call, Checkable, Method};
use super::cards::{NO_CACHE, T4};
use super::case::Case;
use super::suite;
use super::tensor_case::TensorCase;
use crate::plan::Family;
use crate::{Cast, Error, Float, Layout, Operand, Permutation, Transposer};

static TRANSPOSER: LazyLock<Transposer> =
    LazyLock::new(|| Transposer::new(stream().context()).unwrap());

suite::declare!(
    &device,
    8,
    #[ignore = "needs a GPU"],
    #[ignore = "needs a GPU, real or simulated"]
);

fn stream() -> &'static Arc<CudaStream> {
    Gpu::real_or_simulated().unwrap().stream()
}

fn device(call: &Call, src: &[u8], dst: &[u8]) -> Vec<u8> {
    match (call.bytes, call.dst_bytes()) {
        (1, _) => run::<1, 1>(call, src, dst),
        (2, 1) => run::<2, 1>(call, src, dst),
        (2, 2) => run::<2, 2>(call, src, dst),
        (2, _) => run::<2, 4>(call, src, dst),
        (4, 1) => run::<4, 1>(call, src, dst),
        (4, 2) => run::<4, 2>(call, src, dst),
        (4, _) => run::<4, 4>(call, src, dst),
        (8, _) => run::<8, 8>(call, src, dst),
        _ => run::<16, 16>(call, src, dst),
    }
}

fn upload<const BYTES: usize>(bytes: &[u8]) -> CudaSlice<[u8; BYTES]>
where
    [u8; BYTES]: DeviceRepr,
{
    stream().clone_htod(bytes.as_chunks().0).unwrap()
}

/// The sizes of the two elements differ only for a cast.
fn run<const FROM: usize, const TO: usize>(call: &Call, src: &[u8], dst: &[u8]) -> Vec<u8>
where
    [u8; FROM]: DeviceRepr,
    [u8; TO]: DeviceRepr,
{
    let mut dst = upload::<TO>(dst);
    let mut to = dst.slice_mut(call.dst.offset..);
    let transposer = TRANSPOSER.planning_for(call.card);
    let outcome = if let Method::Permute(permutation, Some(cast)) = call.method {
        let src = upload::<FROM>(src);
        transposer.permute_cast(stream(), &src.slice(call.src.offset..), &mut to, permutation, cast)
    } else {
        let src = upload::<TO>(src);
        let from = src.slice(call.src.offset..);
        match call.method {
            Method::Transpose(layout) => transposer.transpose(stream(), &from, &mut to, layout),
            Method::InPlace(layout) => transposer.transpose_in_place(stream(), &mut to, layout),
            Method::Permute(permutation, _) => {
                transposer.permute(stream(), &from, &mut to, permutation)
            }
        }
    };
    outcome.unwrap();
    let result = stream().clone_dtoh(&dst).unwrap();
    stream().synchronize().unwrap();
    result.into_flattened()
}

#[test]
#[ignore = "needs a GPU"]
fn large_tiles_in_place() {
    for (family, gap) in [(Family::SwapAlignedLarge, 0), (Family::SwapRaggedLarge, 1)] {
        for kernel in family.kernels() {
            let side = 8 * kernel.fixed_tile().unwrap().0 + 16 + gap;
            Case::dense(kernel.element_bytes, [1, side, side])
                .in_place()
                .on(NO_CACHE)
                .check(&device);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_large_list_of_numbers_is_rounded_as_pytorch_does() {
    suite::views::every_number_is_rounded_as_pytorch_does(&device, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn every_order() {
    let across = Case::dense(4, [1, 33_001, 259]);
    let in_bands = Case::dense(8, [1, 32_801, 35]).src([0, 2020, 0]);
    let abreast = Case::dense(4, [1, 16_384, 644]).src([0, 16_384 - 644, 0]);
    across.by(Family::Ragged).check(&device);
    in_bands.by(Family::Ragged).check(&device);
    abreast.by(Family::Aligned).check(&device);
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn a_refused_call_writes_nothing() {
    let src = stream().clone_htod(&[1u32; 12]).unwrap();
    let mut dst = stream().clone_htod(&[7u32; 11]).unwrap();
    let mut refusal = |layout| TRANSPOSER.transpose(stream(), &src, &mut dst, layout).unwrap_err();
    let short = Error::BufferTooShort { operand: Operand::Destination, len: 11, needed: 12 };
    assert_eq!(refusal(Layout::new(3, 4)), short);
    assert!(matches!(refusal(Layout::new(2, 3).src_pitch(2)), Error::PitchBelowWidth { .. }));
    let overlapping = Layout::new(2, 2).batch(2).dst_stride(3);
    assert!(matches!(refusal(overlapping), Error::OutputsOverlap { .. }));
    assert_eq!(refusal(Layout::new(usize::MAX, 2)), Error::Overflow);

    let mut refusal = |shape, axes| {
        TRANSPOSER.permute(stream(), &src, &mut dst, Permutation::new(shape, axes)).unwrap_err()
    };
    assert_eq!(refusal(&[2, 3, 2], &[2, 1, 0]), short);
    assert_eq!(refusal(&[2, 2], &[1, 1]), Error::AxisRepeated { axis: 1 });

    let (turn, to_half) = (Permutation::new(&[2, 2], &[1, 0]), Cast::new(Float::F32, Float::F16));
    let twice = TRANSPOSER.permute(stream(), &src, &mut dst, turn.dst_strides(&[1, 1]));
    assert_eq!(twice, Err(Error::DestinationOverlaps));
    let too_wide = Error::CastSize { operand: Operand::Destination, bytes: 4, format: Float::F16 };
    assert_eq!(TRANSPOSER.permute_cast(stream(), &src, &mut dst, turn, to_half), Err(too_wide));
    assert_eq!(stream().clone_dtoh(&dst).unwrap(), [7; 11]);
}

#[test]
#[ignore = "needs a GPU, real or simulated"]
fn a_stream_of_another_context_is_refused() {
    let mut matrix = stream().clone_htod(&[1u8, 2, 3, 4]).unwrap();
    let foreign = CudaContext::new_non_primary(0, 0).unwrap().default_stream();
    let outcome = TRANSPOSER.transpose_in_place(&foreign, &mut matrix, Layout::new(2, 2));
    assert_eq!(outcome, Err(Error::WrongContext));
}

/// Capture fails on any allocation or wait, so this also shows that a call makes none, not even
/// a kernel's first.
#[test]
#[ignore = "needs a GPU, real or simulated"]
fn calls_are_captured_in_a_graph_and_replayed() {
    let stream = stream().context().new_stream().unwrap();
    let transposer = Transposer::new(stream.context()).unwrap();
    let mut src = stream.alloc_zeros::<u16>(6).unwrap();
    let [mut turned, mut dst] = [(); 2].map(|()| stream.alloc_zeros::<u16>(6).unwrap());
    let mut floats = stream.alloc_zeros::<u32>(6).unwrap();
    let even_then_odd = Permutation::new(&[2, 3], &[0, 1]).src_strides(&[1, 2]);

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    transposer.transpose(&stream, &src, &mut turned, Layout::new(2, 3)).unwrap();
    transposer.transpose_in_place(&stream, &mut turned, Layout::new(2, 2)).unwrap();
    transposer.permute(&stream, &turned, &mut dst, even_then_odd).unwrap();
    let backwards = Permutation::new(&[6], &[0]).signed_dst_strides(&[-1]);
    let widen = Cast::new(Float::Bf16, Float::F32);
    transposer.permute_cast(&stream, &dst, &mut floats, backwards, widen).unwrap();
    let graph = stream.end_capture(CUgraphInstantiate_flags(0)).unwrap().unwrap();

    for scale in [1, 10] {
        stream.memcpy_htod(&[1, 2, 3, 4, 5, 6].map(|cell| cell * scale), &mut src).unwrap();
        graph.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&dst).unwrap(), [1, 4, 3, 2, 5, 6].map(|cell| cell * scale));
        let widened = [6, 5, 2, 3, 4, 1].map(|cell| u32::from(cell * scale) << 16);
        assert_eq!(stream.clone_dtoh(&floats).unwrap(), widened);
    }
}

/// A launch may overlap the end of the one before it, but must see all that it wrote.
#[test]
#[ignore = "needs a GPU, real or simulated"]
fn a_long_chain_of_calls_stays_in_order() {
    let (shape, axes) = ([67, 129, 31], [1, 2, 0]);
    let cells: Vec<u32> = (0..67 * 129 * 31).collect();
    let mut here = stream().clone_htod(&cells).unwrap();
    let mut there = stream().alloc_zeros(cells.len()).unwrap();
    for turn in 0..300 {
        let shape = [0, 1, 2].map(|axis| shape[(axis + turn) % 3]);
        TRANSPOSER.permute(stream(), &here, &mut there, Permutation::new(&shape, &axes)).unwrap();
        std::mem::swap(&mut here, &mut there);
    }
    assert!(stream().clone_dtoh(&here).unwrap() == cells);
}

/// With cudarc's event tracking on, as it is by default, a buffer may pass from stream to stream.
#[test]
#[ignore = "needs a GPU, real or simulated"]
fn a_second_stream_waits_for_the_first() {
    let context = CudaContext::new(stream().context().ordinal()).unwrap();
    let [first, second] = [(); 2].map(|()| context.new_stream().unwrap());
    let cells: Vec<u32> = (0..2000 * 3000).collect();
    let src = first.clone_htod(&cells).unwrap();
    let [mut turned, mut back] = [(); 2].map(|()| first.alloc_zeros(cells.len()).unwrap());

    TRANSPOSER.transpose(&first, &src, &mut turned, Layout::new(2000, 3000)).unwrap();
    TRANSPOSER.transpose(&second, &turned, &mut back, Layout::new(3000, 2000)).unwrap();
    assert!(first.clone_dtoh(&back).unwrap() == cells);
}

/// Only a large tensor gets boxes that trim their runs.
#[test]
#[ignore = "needs a GPU"]
fn large_odd_tensors_in_boxes() {
    for (bytes, shape, axes) in [
        (1, &[307, 21, 419][..], &[2, 1, 0][..]),
        (2, &[9, 3, 7, 4, 5, 11, 17, 5], &[4, 3, 2, 7, 0, 6, 5, 1]),
        (4, &[5, 100_001, 7], &[2, 1, 0]),
    ] {
        TensorCase::dense(bytes, shape, axes).on(T4).by(Family::Packed).check(&device);
    }
}
