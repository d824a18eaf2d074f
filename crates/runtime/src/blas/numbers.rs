//! The types that a matrix can be stored in, and the two that it can be computed in.

use std::f64::consts::PI;
use std::ops::{Add, Mul};

use half::{bf16, f16};

/// A `cudaDataType` that is simulated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    Half,
    Bfloat16,
    Float,
    Double,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::Half | Self::Bfloat16 => 2,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    /// A double holds each of them exactly.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        match self {
            Self::Half => f16::from_le_bytes(bytes.as_chunks().0[0]).into(),
            Self::Bfloat16 => bf16::from_le_bytes(bytes.as_chunks().0[0]).into(),
            Self::Float => f32::from_le_bytes(bytes.as_chunks().0[0]).into(),
            Self::Double => f64::from_le_bytes(bytes.as_chunks().0[0]),
        }
    }

    pub(super) fn encode(self, value: f64, bytes: &mut Vec<u8>) {
        match self {
            Self::Half => bytes.extend(f16::from_f32(value as f32).to_le_bytes()),
            Self::Bfloat16 => bytes.extend(bf16::from_f32(value as f32).to_le_bytes()),
            Self::Float => bytes.extend((value as f32).to_le_bytes()),
            Self::Double => bytes.extend(value.to_le_bytes()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Activation {
    Relu,
    /// The form with `tanh`.
    Gelu,
}

impl Activation {
    pub(super) fn of(self, x: f64) -> f64 {
        match self {
            Self::Relu => x.max(0.0),
            Self::Gelu => 0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
        }
    }
}

/// A matrix with no gaps, one column after another.
pub(super) struct Dense<T> {
    pub rows: usize,
    pub cols: usize,
    pub cells: Vec<T>,
}

/// `matrixmultiply`'s product. It takes m, k and n; then alpha, A, B, beta and C, and after each
/// matrix the steps from row to row and from column to column.
#[rustfmt::skip]
type Product<T> = unsafe fn(
    usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize,
);

pub(super) trait Real: Copy + Into<f64> + Add<Output = Self> + Mul<Output = Self> {
    const PRODUCT: Product<Self>;
    fn round(value: f64) -> Self;
}

impl Real for f32 {
    const PRODUCT: Product<Self> = matrixmultiply::sgemm;
    fn round(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const PRODUCT: Product<Self> = matrixmultiply::dgemm;
    fn round(value: f64) -> Self {
        value
    }
}

impl<T: Real> Dense<T> {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, cells: vec![T::round(0.0); rows * cols] }
    }

    pub fn transposed(&self) -> Self {
        let row = |row| self.cells.iter().skip(row).step_by(self.rows).copied();
        Self { rows: self.cols, cols: self.rows, cells: (0..self.rows).flat_map(row).collect() }
    }

    pub fn scaled(mut self, factor: T) -> Self {
        self.cells.iter_mut().for_each(|cell| *cell = factor * *cell);
        self
    }

    /// `other` has the same shape, or is one column, which is added to each.
    pub fn plus(mut self, other: Self) -> Self {
        let pairs = self.cells.iter_mut().zip(other.cells.iter().cycle());
        pairs.for_each(|(cell, &other)| *cell = *cell + other);
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let (m, k, n) = (self.rows, self.cols, other.cols);
        assert!(self.cells.len() == m * k && other.cells.len() == k * n);
        let (mut product, one, zero) = (Self::zeros(m, n), T::round(1.0), T::round(0.0));
        let (a, b, c) = (self.cells.as_ptr(), other.cells.as_ptr(), product.cells.as_mut_ptr());
        let [a_step, b_step, c_step] = [m, k, m].map(|rows| rows as isize);
        // SAFETY: the three are separate, and have the sizes that were just checked or made.
        #[allow(unsafe_code)]
        unsafe {
            T::PRODUCT(m, k, n, one, a, 1, a_step, b, 1, b_step, zero, c, 1, c_step);
        }
        product
    }
}
