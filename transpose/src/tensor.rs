//! Checks a permutation and makes it as simple as it can be. A [`Tensor`] exists only if every
//! access that it implies is within the buffers.

use arrayvec::ArrayVec;

use crate::problem::{Buffer, ELEMENT_BYTES, Placement, Problem, check_element};
use crate::{Error, Operand, Permutation};

pub const MAX_RANK: usize = Permutation::MAX_RANK;
const WIDEST_ELEMENT: usize = ELEMENT_BYTES[ELEMENT_BYTES.len() - 1];

/// One axis: its length, and its stride in each buffer, in elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    pub src: usize,
    pub dst: usize,
}

impl Axis {
    /// It stands in for an axis that a tensor does not have.
    pub const ONCE: Self = Self { len: 1, src: 0, dst: 0 };
}

pub type Axes = ArrayVec<Axis, MAX_RANK>;

/// A permutation that is valid and not empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tensor {
    pub element_bytes: usize,
    pub src_address: u64,
    pub dst_address: u64,
    /// From the source's first element to just past its last.
    pub src_extent: usize,
    /// In the order of the destination, the fastest first. None has a length of 1.
    pub axes: Axes,
}

impl Tensor {
    /// `None` if there is nothing to move.
    pub fn new(
        src: Buffer,
        dst: Buffer,
        permutation: Permutation,
        element_bytes: usize,
    ) -> Result<Option<Self>, Error> {
        check_element(element_bytes)?;
        check_axes(permutation)?;
        if permutation.shape.contains(&0) {
            return Ok(None);
        }
        let axes = list_axes(permutation);
        let extent = |stride: fn(&Axis) -> usize| {
            let spans = axes.iter().map(|axis| (axis.len - 1).saturating_mul(stride(axis)));
            spans.fold(1, usize::saturating_add)
        };
        let src = src.first(extent(|axis| axis.src), Operand::Source, element_bytes)?;
        let dst = dst.first(extent(|axis| axis.dst), Operand::Destination, element_bytes)?;
        if src.overlaps(dst, element_bytes) {
            return Err(Error::BuffersOverlap);
        }
        let (src_address, dst_address, src_extent) = (src.address, dst.address, src.len);
        Ok(Some(Self { element_bytes, src_address, dst_address, src_extent, axes }.simplified()))
    }

    /// The same work as a transpose between two buffers.
    pub fn of_matrices(problem: &Problem) -> Self {
        let Problem { element_bytes, batch, rows, cols, src, dst } = *problem;
        let mut axes = Axes::from_iter([
            Axis { len: rows, src: src.pitch, dst: 1 },
            Axis { len: cols, src: 1, dst: dst.pitch },
            Axis { len: batch, src: src.stride, dst: dst.stride },
        ]);
        axes.sort_unstable_by_key(|axis| axis.dst);
        let (src_address, dst_address, src_extent) = (src.address, dst.address, src.extent);
        Self { element_bytes, src_address, dst_address, src_extent, axes }.simplified()
    }

    /// The same work as a transpose of matrices that lie one after another, if it is one.
    pub fn as_matrices(&self) -> Option<Problem> {
        let (rows, cols, batch) = match self.axes[..] {
            [rows, cols] => (rows, cols, Axis::ONCE),
            [rows, cols, batch] => (rows, cols, batch),
            _ => return None,
        };
        (cols.src == 1 && rows.src >= cols.len).then(|| self.matrices(rows, cols, batch))
    }

    /// The problem whose rows, columns and matrices count along these three axes.
    pub fn matrices(&self, rows: Axis, cols: Axis, batch: Axis) -> Problem {
        let src = Placement {
            address: self.src_address,
            width: cols.len,
            pitch: rows.src,
            stride: batch.src,
            extent: self.src_extent,
        };
        let dst = Placement {
            address: self.dst_address,
            width: rows.len,
            pitch: cols.dst,
            stride: batch.dst,
            extent: self.cells(),
        };
        let element_bytes = self.element_bytes;
        Problem { element_bytes, batch: batch.len, rows: rows.len, cols: cols.len, src, dst }
    }

    /// The number of elements that are written.
    pub fn cells(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The number of bytes that are written.
    pub fn bytes(&self) -> usize {
        self.cells() * self.element_bytes
    }

    /// The number of elements in `bytes`.
    pub fn elements_in(&self, bytes: usize) -> usize {
        bytes / self.element_bytes
    }

    fn simplified(mut self) -> Self {
        self.merge_axes();
        while self.can_pair_elements() {
            self.pair_elements();
        }
        self.axes.retain(|axis| axis.len > 1);
        self
    }

    /// Axes that are neighbours in both buffers are really one: to turn [n, c, y, x] into
    /// [n, y, x, c] is to turn [n, c, pixel] into [n, pixel, c].
    fn merge_axes(&mut self) {
        for next in self.axes.take().into_iter().filter(|axis| axis.len > 1) {
            match self.axes.last_mut() {
                Some(last)
                    if (next.src, next.dst) == (last.len * last.src, last.len * last.dst) =>
                {
                    last.len *= next.len;
                }
                _ => self.axes.push(next),
            }
        }
    }

    /// Whether the elements lie in aligned pairs that stay together.
    fn can_pair_elements(&self) -> bool {
        let [Axis { len, src: 1, dst: 1 }, others @ ..] = &self.axes[..] else { return false };
        let pair_bytes = 2 * self.element_bytes;
        pair_bytes <= WIDEST_ELEMENT
            && len.is_multiple_of(2)
            && others.iter().all(|axis| (axis.src | axis.dst).is_multiple_of(2))
            && (self.src_address | self.dst_address).is_multiple_of(pair_bytes as u64)
    }

    /// Treats each pair as one element of twice the size.
    fn pair_elements(&mut self) {
        self.element_bytes *= 2;
        self.src_extent /= 2;
        self.axes[0].len /= 2;
        for axis in &mut self.axes[1..] {
            (axis.src, axis.dst) = (axis.src / 2, axis.dst / 2);
        }
    }
}

fn check_axes(Permutation { shape, axes, src_strides }: Permutation) -> Result<(), Error> {
    let rank = shape.len();
    if rank > MAX_RANK {
        return Err(Error::TooManyAxes { rank });
    }
    if axes.len() != rank {
        return Err(Error::AxesCount { count: axes.len(), rank });
    }
    if let Some(strides) = src_strides.filter(|strides| strides.len() != rank) {
        return Err(Error::StridesCount { count: strides.len(), rank });
    }
    let mut named = [false; MAX_RANK];
    for &axis in axes {
        if axis >= rank {
            return Err(Error::AxisOutOfRange { axis, rank });
        }
        if std::mem::replace(&mut named[axis], true) {
            return Err(Error::AxisRepeated { axis });
        }
    }
    Ok(())
}

/// The axes in the order of the destination, the fastest first. A stride that overflows stays at
/// `usize::MAX`, for the check of the extents to refuse.
fn list_axes(Permutation { shape, axes, src_strides }: Permutation) -> Axes {
    let mut dense = [1usize; MAX_RANK];
    for axis in (1..shape.len()).rev() {
        dense[axis - 1] = dense[axis].saturating_mul(shape[axis]);
    }
    let src_strides = src_strides.unwrap_or(&dense);
    let mut next_dst = 1usize;
    let listed = axes.iter().rev().map(|&axis| {
        let (len, dst) = (shape[axis], next_dst);
        next_dst = dst.saturating_mul(len);
        Axis { len, src: src_strides[axis], dst }
    });
    listed.collect()
}
