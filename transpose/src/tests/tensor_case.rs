//! One permutation to try.

use super::call::{Call, Checkable, Method, View};
use super::cards::H100;
use crate::card::Card;
use crate::{Cast, Permutation};

#[derive(Debug, Clone)]
pub struct TensorCase {
    /// Of an element of the source.
    pub bytes: usize,
    pub shape: Vec<usize>,
    pub axes: Vec<usize>,
    /// `None` for a dense buffer.
    pub strides: Option<Vec<isize>>,
    pub dst_strides: Option<Vec<isize>>,
    /// Of the source and of the destination, in their allocations.
    pub offsets: [usize; 2],
    pub cast: Option<Cast>,
    pub card: Card,
}

/// For each axis of a view, its length and its stride.
struct Walk(Vec<(usize, isize)>);

impl Walk {
    fn new(shape: &[usize], strides: &Option<Vec<isize>>) -> Self {
        let stride = |axis: usize| match strides {
            Some(strides) => strides[axis],
            None => shape[axis + 1..].iter().product::<usize>() as isize,
        };
        Self((0..shape.len()).map(|axis| (shape[axis], stride(axis))).collect())
    }

    fn extent(&self) -> usize {
        let spans =
            self.0.iter().map(|(len, stride)| len.saturating_sub(1) * stride.unsigned_abs());
        1 + spans.sum::<usize>()
    }

    /// How far a cell lies from the view's lowest element. The last axis is the fastest.
    fn place(&self, mut cell: usize) -> usize {
        let mut place = 0;
        for &(len, stride) in self.0.iter().rev() {
            let index = if stride < 0 { len - 1 - cell % len } else { cell % len };
            place += index * stride.unsigned_abs();
            cell /= len;
        }
        place
    }
}

impl TensorCase {
    pub fn dense(bytes: usize, shape: &[usize], axes: &[usize]) -> Self {
        let (shape, axes, offsets) = (shape.into(), axes.into(), [0; 2]);
        Self {
            bytes,
            shape,
            axes,
            strides: None,
            dst_strides: None,
            offsets,
            cast: None,
            card: H100,
        }
    }

    pub fn reversed(bytes: usize, shape: &[usize]) -> Self {
        Self::dense(bytes, shape, &Vec::from_iter((0..shape.len()).rev()))
    }

    pub fn strides(self, strides: &[isize]) -> Self {
        Self { strides: Some(strides.into()), ..self }
    }

    pub fn dst_strides(self, strides: &[isize]) -> Self {
        Self { dst_strides: Some(strides.into()), ..self }
    }

    pub fn offsets(self, offsets: [usize; 2]) -> Self {
        Self { offsets, ..self }
    }

    pub fn cast(self, cast: Cast) -> Self {
        Self { bytes: cast.from.bytes(), cast: Some(cast), ..self }
    }

    pub fn cells(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn dst_shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.shape[axis]).collect()
    }

    /// Both buffers, each with its axes in the order of the destination.
    fn walks(&self) -> [Walk; 2] {
        let src = Walk::new(&self.shape, &self.strides);
        let src = Walk(self.axes.iter().map(|&axis| src.0[axis]).collect());
        [src, Walk::new(&self.dst_shape(), &self.dst_strides)]
    }
}

impl Checkable for TensorCase {
    fn on(self, card: Card) -> Self {
        Self { card, ..self }
    }

    fn call(&self) -> Call<'_> {
        let mut permutation = Permutation::new(&self.shape, &self.axes);
        if let Some(strides) = &self.strides {
            permutation = permutation.signed_src_strides(strides);
        }
        if let Some(strides) = &self.dst_strides {
            permutation = permutation.signed_dst_strides(strides);
        }
        let (walks, offsets) = (self.walks(), self.offsets);
        let [src, dst] =
            [0, 1].map(|at| View { offset: offsets[at], end: offsets[at] + walks[at].extent() });
        let method = Method::Permute(permutation, self.cast);
        Call { method, bytes: self.bytes, src, dst, card: self.card }
    }

    fn moves(&self) -> impl Iterator<Item = (usize, usize)> {
        let ([src, dst], [from, to]) = (self.walks(), self.offsets);
        (0..self.cells()).map(move |cell| (from + src.place(cell), to + dst.place(cell)))
    }
}
