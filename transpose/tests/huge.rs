//! The faults that take gigabytes to show. The largest cases need 35 GB of free device memory.

mod cells;

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use cells::Cells;
use common::gpu::Gpu;
use cuda_transpose::{Layout, Permutation, Transposer};
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

/// One test at a time, or they would not fit on the card.
static CARD: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Between,
    InPlace,
}

fn check<T: DeviceRepr + ValidAsZeroBits>(mode: Mode, shapes: &[[usize; 3]]) -> Result<()> {
    let _alone = CARD.lock().unwrap_or_else(PoisonError::into_inner);
    let gpu = Gpu::get()?;
    let stream = gpu.stream();
    let (transposer, cells) = (Transposer::new(stream.context())?, Cells::load(gpu)?);
    let most = shapes.iter().map(|shape| shape.iter().product()).max().unwrap_or(0);
    let (mut src, mut dst) = (stream.alloc_zeros::<T>(most)?, stream.alloc_zeros::<T>(most)?);

    for &shape @ [batch, rows, cols] in shapes {
        let layout = Layout::new(rows, cols).batch(batch);
        let len = batch * rows * cols;
        let (mut src, mut dst) = (src.slice_mut(..len), dst.slice_mut(..len));
        let outcome = cells.validate(shape, &mut src, &mut dst, |src, dst| {
            if mode == Mode::Between {
                return Ok(transposer.transpose(stream, src, dst, layout)?);
            }
            stream.memcpy_dtod(src, dst)?;
            Ok(transposer.transpose_in_place(stream, dst, layout)?)
        });
        outcome.map_err(|error| error.context(format!("{shape:?} of {} bytes", size_of::<T>())))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_more_than_65535_tiles_along_a_side() -> Result<()> {
    // Aligned, ragged and skinny, each way round.
    let sides = [(65_537 * 128, 384), (65_537 * 64 + 1, 321), (65_537 * 2048, 3)];
    let shapes = sides.map(|(long, short)| [[1, long, short], [1, short, long]]);
    check::<u32>(Mode::Between, shapes.as_flattened())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_more_than_65535_tiles_in_the_batch() -> Result<()> {
    let skinny_and_small = [[65_537, 3, 2001], [65_537, 2001, 3], [65_537 * 64, 8, 8]];
    check::<u32>(Mode::Between, &skinny_and_small)?;
    check::<u32>(Mode::Between, &[[65_537, 128, 128]])?;
    check::<u8>(Mode::Between, &[[65_537, 321, 257]])?;
    check::<u32>(Mode::InPlace, &[[65_537, 65, 65], [65_537, 68, 68]])
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_buffers_past_2_gib() -> Result<()> {
    check::<u16>(Mode::Between, &[[1, 32_769, 32_771], [1, 32_768, 32_896]])?;
    check::<u64>(Mode::Between, &[[1, 16_385, 16_387], [1, 16_384, 16_448]])?;
    check::<u128>(Mode::Between, &[[1, 11_587, 11_589], [1, 11_600, 11_600]])?;
    check::<u128>(Mode::InPlace, &[[1, 11_587, 11_587]])
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_counts_around_2_to_the_31() -> Result<()> {
    let squares = [[1, 46_340, 46_340], [1, 46_341, 46_341]];
    check::<u8>(Mode::Between, &[[1, 1, (1 << 31) - 1], [1, (1 << 31) + 1, 1]])?;
    check::<u8>(Mode::Between, &[[1, 715_827_882, 3], [1, 3, 715_827_883]])?;
    check::<u32>(Mode::Between, &[squares[0], squares[1], [1, 32_768, 65_600]])?;
    check::<u32>(Mode::InPlace, &squares)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_counts_around_2_to_the_32() -> Result<()> {
    let odd = [[1, 65_535, 65_537], [1, 65_537, 65_537]];
    check::<u8>(Mode::Between, &[odd[0], odd[1], [1, 65_536, 65_792], [(1 << 26) + 1, 8, 8]])?;
    check::<u8>(Mode::Between, &[[1, (1 << 32) + 1, 1], [1, 1, (1 << 32) + 1]])?;
    check::<u8>(Mode::InPlace, &[[1, 65_535, 65_535], [1, 65_552, 65_552]])?;
    check::<u32>(Mode::Between, &odd)
}

fn check_permutations<T: DeviceRepr + ValidAsZeroBits>(
    cases: &[(&[usize], &[usize])],
) -> Result<()> {
    let _alone = CARD.lock().unwrap_or_else(PoisonError::into_inner);
    let gpu = Gpu::get()?;
    let stream = gpu.stream();
    let (transposer, cells) = (Transposer::new(stream.context())?, Cells::load(gpu)?);
    for &(shape, axes) in cases {
        let allocate = || stream.alloc_zeros::<T>(shape.iter().product());
        let (mut src, mut dst) = (allocate()?, allocate()?);
        let (mut src, mut dst) = (src.as_view_mut(), dst.as_view_mut());
        let outcome = cells.validate_permutation(shape, axes, &mut src, &mut dst, |src, dst| {
            Ok(transposer.permute(stream, src, dst, Permutation::new(shape, axes))?)
        });
        outcome.map_err(|error| error.context(format!("{shape:?} to {axes:?}")))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_permutations_of_more_than_2_to_the_32() -> Result<()> {
    // An image, long and short axes, and then folded rows, ragged and aligned.
    check_permutations::<u8>(&[
        (&[40_001, 36_001, 3], &[1, 0, 2]),
        (&[(1 << 32) + 3], &[0]),
        (&[30_001, 29_001, 5], &[1, 0, 2]),
        (&[3, (1 << 29) + 1, 3], &[2, 1, 0]),
        (&[1627, 1625, 1629], &[2, 1, 0]),
    ])?;
    check_permutations::<u16>(&[(&[2048, 1025, 2048], &[2, 1, 0])])
}

/// Small matrices whose rows are so far apart that their offsets need more than 32 bits.
#[test]
#[ignore = "needs a GPU"]
fn gpu_pitches_that_reach_past_2_to_the_32() -> Result<()> {
    let _alone = CARD.lock().unwrap_or_else(PoisonError::into_inner);
    let stream = Gpu::get()?.stream();
    let transposer = Transposer::new(stream.context())?;
    let mut sparse = stream.alloc_zeros::<u16>((1 << 32) + (1 << 20))?;

    // Strided, skinny, ragged and aligned.
    for (rows, cols) in [(3, 5), (3, 9001), (401, 333), (528, 512)] {
        let pitch = (1usize << 32).div_ceil(rows - 1).next_multiple_of(16);
        for shift in [0, 16] {
            let name = |row: usize, col: usize| ((row * cols + col) >> shift) as u16;
            let turned: Vec<_> = (0..rows * cols).map(|at| name(at % rows, at / rows)).collect();
            let dense = stream.clone_htod(&turned)?;
            let mut back = stream.alloc_zeros::<u16>(turned.len())?;

            let there = Layout::new(cols, rows).dst_pitch(pitch);
            transposer.transpose(stream, &dense, &mut sparse, there)?;
            for row in 0..rows {
                let written = stream.clone_dtoh(&sparse.slice(row * pitch..row * pitch + cols))?;
                assert!(written.into_iter().eq((0..cols).map(|col| name(row, col))), "row {row}");
            }
            let and_back = Layout::new(rows, cols).src_pitch(pitch);
            transposer.transpose(stream, &sparse, &mut back, and_back)?;
            assert!(stream.clone_dtoh(&back)? == turned, "{rows} x {cols}");

            let (shape, strides) = ([rows, cols], [pitch, 1]);
            let made_dense = Permutation::new(&shape, &[0, 1]).src_strides(&strides);
            transposer.permute(stream, &sparse, &mut back, made_dense)?;
            let names = (0..rows * cols).map(|at| name(at / cols, at % cols));
            assert!(stream.clone_dtoh(&back)?.into_iter().eq(names), "{rows} x {cols}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_validation_notices_a_byte_moved_by_65536_cells() -> Result<()> {
    let gpu = Gpu::get()?;
    let (stream, len) = (gpu.stream(), 70_000);
    let (mut src, mut dst) = (stream.alloc_zeros::<u8>(len)?, stream.alloc_zeros::<u8>(len)?);
    let (mut src, mut dst) = (src.as_view_mut(), dst.as_view_mut());
    let outcome = Cells::load(gpu)?.validate([1, 1, len], &mut src, &mut dst, |src, dst| {
        stream.memcpy_dtod(src, dst)?;
        Ok(stream.memcpy_dtod(&src.slice(0..1), &mut dst.slice_mut(65_536..65_537))?)
    });
    assert!(outcome.is_err_and(|error| error.to_string().starts_with("1 of 70000 cells")));
    Ok(())
}
