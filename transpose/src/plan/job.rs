//! The argument of the kernels for matrices. `kernels/job.cuh` and `kernels/rows.cuh` hold the same
//! structs, and explain their fields.

use super::divisor::Divisor;
use crate::tensor::{Axis, MAX_RANK};

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub batch: i64,
    pub rows: i64,
    pub cols: i64,
    pub src: Spacing,
    pub dst: Spacing,
    pub src_extent: i64,
    pub tile_matrices: i64,
    pub tile_rows: Divisor,
    pub tile_cols: Divisor,
    pub tiles_per_walk: Divisor,
    pub walks_per_matrix: Divisor,
    pub walks_down: u32,
    pub halo: u32,
    pub ribbon_pitch: Divisor,
    pub strip_vectors: Divisor,
    pub shares_lines: u32,
    pub padding: u32,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Spacing {
    pub pitch: i64,
    pub stride: i64,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct FoldedJob {
    pub job: Job,
    pub row_axes_end: u32,
    pub col_axes_end: u32,
    pub axes_end: u32,
    pub padding: u32,
    pub axes: [FoldedAxis; MAX_RANK],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct FoldedAxis {
    strides: [i64; 2],
    length: Divisor,
    padding: u32,
}

impl From<Axis> for FoldedAxis {
    fn from(Axis { len, src, dst, .. }: Axis) -> Self {
        Self { strides: [src as i64, dst as i64], length: Divisor::new(len), padding: 0 }
    }
}
