//! The arithmetic of the tensor cores, which `mma`, `wmma` and `wgmma` share.

use std::ops::Range;

use super::access::Element;
use super::undefined::Origin;
use crate::arithmetic::Type;
use crate::lanes::{WARP, members};
use crate::program::Fragment;

/// A small matrix of doubles, which hold every element of every type exactly.
pub(super) struct Matrix {
    cols: usize,
    /// Row by row.
    values: Vec<f64>,
    /// Where each undefined element came from. It is empty as long as there is none.
    origins: Vec<Option<Origin>>,
}

impl Matrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { cols, values: vec![0.0; rows * cols], origins: Vec::new() }
    }

    /// The matrix that a warp's registers hold.
    pub fn from_registers(fragment: Fragment, registers: &[Element]) -> Self {
        let (mut matrix, ty) = (Self::zeros(fragment.rows, fragment.cols), fragment.ty);
        let of_lanes = offsets_of_lanes(fragment);
        for index in 0..fragment.per_lane() {
            let (register, shift) = position(ty, index);
            let Element { values, undefined } = &registers[register];
            let cells = &mut matrix.values[offset(fragment, 0, index)..];
            for (bits, &of_lane) in values.iter().zip(&of_lanes) {
                cells[of_lane] = number(ty, bits >> shift);
            }
            for lane in members(undefined.lanes()) {
                let own = undefined.of(lane).filter(|(bits, _)| bits >> shift & ty.mask() != 0);
                matrix.mark(fragment.cell(lane, index), own.map(|(_, origin)| origin));
            }
        }
        matrix
    }

    /// Rounds each element, and deals them out to a warp's registers.
    pub fn to_registers(&self, fragment: Fragment, saturates: bool) -> Vec<Element> {
        let mut registers: Vec<_> = (0..fragment.registers).map(|_| Element::ZERO).collect();
        let (ty, of_lanes) = (fragment.ty, offsets_of_lanes(fragment));
        for index in 0..fragment.per_lane() {
            let (register, shift) = position(ty, index);
            let Element { values, undefined } = &mut registers[register];
            let first = offset(fragment, 0, index);
            for (lane, (bits, of_lane)) in values.iter_mut().zip(of_lanes).enumerate() {
                let nearest = match ty {
                    Type::F32 => Type::F32.nearest(self.values[first + of_lane], false),
                    _ => ty.nearest(self.values[first + of_lane], saturates) & ty.mask(),
                };
                *bits |= nearest << shift;
                if let Some(&Some(origin)) = self.origins.get(first + of_lane) {
                    undefined.mark(lane, ty.mask() << shift, origin);
                }
            }
        }
        registers
    }

    #[inline]
    pub fn set(&mut self, (row, col): (usize, usize), value: f64) {
        self.values[row * self.cols + col] = value;
    }

    /// Marks an element as undefined, if there is an origin.
    #[inline]
    pub fn mark(&mut self, (row, col): (usize, usize), origin: Option<Origin>) {
        if origin.is_some() {
            self.origins.resize(self.values.len(), None);
            self.origins[row * self.cols + col] = origin;
        }
    }

    pub fn negate(&mut self) {
        self.values.iter_mut().for_each(|value| *value = -*value);
    }

    /// Adds the product of some `rows` of `a` with `b`. Each sum is taken in doubles, and later
    /// rounded once. PTX leaves the order and the rounding open.
    pub fn add_product(&mut self, a: &Self, rows: Range<usize>, b: &Self) {
        let rows_of_a = a.values.chunks(a.cols).skip(rows.start);
        for (sums, row_of_a) in self.values.chunks_mut(self.cols).zip(rows_of_a) {
            for (left, row_of_b) in row_of_a.iter().zip(b.values.chunks(b.cols)) {
                sums.iter_mut().zip(row_of_b).for_each(|(sum, right)| *sum += left * right);
            }
        }
        if a.origins.is_empty() && b.origins.is_empty() {
            return;
        }
        let of_cols: Vec<_> =
            (0..b.cols).map(|col| (0..a.cols).find_map(|k| b.origin(k, col))).collect();
        for (row, row_of_a) in rows.enumerate() {
            let of_row = (0..a.cols).find_map(|k| a.origin(row_of_a, k));
            for (col, &of_col) in of_cols.iter().enumerate() {
                let origin = self.origin(row, col).or(of_row).or(of_col);
                self.mark((row, col), origin);
            }
        }
    }

    #[inline]
    fn origin(&self, row: usize, col: usize) -> Option<Origin> {
        *self.origins.get(row * self.cols + col)?
    }
}

/// The number in the lowest bits. The two usual types have arms of their own, which are quicker.
#[inline(always)]
pub(super) fn number(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::BF16 => f32::from_bits((bits as u32) << 16).into(),
        _ => ty.to_double(bits & ty.mask()),
    }
}

/// Where a lane's `index`-th element lies in a [`Matrix`].
fn offset(fragment: Fragment, lane: usize, index: usize) -> usize {
    let (row, col) = fragment.cell(lane, index);
    row * fragment.cols + col
}

/// How far each lane's element lies from that of lane 0. That is the same for every index.
fn offsets_of_lanes(fragment: Fragment) -> [usize; WARP] {
    std::array::from_fn(|lane| offset(fragment, lane, 0))
}

/// The steps that a warp takes for a product into these sums.
pub(super) fn steps_of_product(sums: Fragment, depth: usize) -> u64 {
    (sums.rows * sums.cols * depth / (2 * WARP)) as u64
}

/// The register that holds a lane's `index`-th element, and the element's lowest bit in it.
#[inline]
pub(super) fn position(ty: Type, index: usize) -> (usize, u32) {
    let per_register = ty.per_register();
    (index / per_register, (index % per_register) as u32 * ty.bits)
}
