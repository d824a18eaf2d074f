//! Checks a permutation and makes it as simple as it can be. A [`Tensor`] exists only if every
//! access that it implies is within the buffers.

mod axes;

pub use axes::{Axes, Axis, MAX_RANK};

use crate::Operand::{self, Destination, Source};
use crate::cast::Elements;
use crate::problem::{Buffer, ELEMENT_BYTES, Placement, Problem, check_element};
use crate::{Cast, Error, Permutation};

const WIDEST_ELEMENT: usize = ELEMENT_BYTES[ELEMENT_BYTES.len() - 1];

/// A permutation that is valid and not empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tensor {
    /// In the source. Only a cast changes it.
    pub element_bytes: usize,
    pub cast: Option<Cast>,
    /// Of each buffer's lowest element.
    pub src_address: u64,
    pub dst_address: u64,
    /// In the order of the destination, the fastest first. None has a length of 1.
    pub axes: Axes,
}

impl Tensor {
    /// `None` if there is nothing to move.
    pub fn new(
        src: Buffer,
        dst: Buffer,
        permutation: Permutation,
        elements: Elements,
    ) -> Result<Option<Self>, Error> {
        let (element_bytes, cast) = match elements {
            Elements::Bytes(bytes) => (bytes, None),
            Elements::Cast(cast) => (cast.from.bytes(), cast.checked()?),
        };
        check_element(element_bytes)?;
        axes::check(permutation)?;
        if permutation.shape.contains(&0) {
            return Ok(None);
        }
        let (src_address, dst_address, axes) = (src.address, dst.address, axes::list(permutation));
        let tensor = Self { element_bytes, cast, src_address, dst_address, axes };

        let used =
            |buffer: Buffer, side| buffer.first(tensor.extent(side), side, tensor.size(side));
        if used(src, Source)?.overlaps(used(dst, Destination)?) {
            return Err(Error::BuffersOverlap);
        }
        if axes::may_write_twice(&tensor.axes) {
            return Err(Error::DestinationOverlaps);
        }
        Ok(Some(tensor.simplified()))
    }

    /// The same work as a transpose between two buffers.
    pub fn of_matrices(problem: &Problem) -> Self {
        let Problem { element_bytes, batch, rows, cols, src, dst } = *problem;
        let mut axes = Axes::from_iter([
            Axis::forward(rows, src.pitch, 1),
            Axis::forward(cols, 1, dst.pitch),
            Axis::forward(batch, src.stride, dst.stride),
        ]);
        axes.sort_unstable_by_key(|axis| axis.dst);
        let (src_address, dst_address) = (src.address, dst.address);
        Self { element_bytes, cast: None, src_address, dst_address, axes }.simplified()
    }

    /// Whether it neither casts nor reverses an axis, which the kernels for tiles cannot.
    pub fn only_moves_forwards(&self) -> bool {
        self.cast.is_none() && !self.axes.iter().any(|axis| axis.is_reversed)
    }

    /// The same work as a transpose of matrices that lie one after another, if it is one.
    pub fn as_matrices(&self) -> Option<Problem> {
        let (rows, cols, batch) = match self.axes[..] {
            [rows, cols] => (rows, cols, Axis::ONCE),
            [rows, cols, batch] => (rows, cols, batch),
            _ => return None,
        };
        let is_transpose = rows.dst == 1 && cols.src == 1 && rows.src >= cols.len;
        (is_transpose && self.only_moves_forwards()).then(|| self.matrices(rows, cols, batch))
    }

    /// The problem whose rows, columns and matrices count along these three axes.
    pub fn matrices(&self, rows: Axis, cols: Axis, batch: Axis) -> Problem {
        let src = Placement {
            address: self.src_address,
            width: cols.len,
            pitch: rows.src,
            stride: batch.src,
            extent: self.extent(Source),
        };
        let dst = Placement {
            address: self.dst_address,
            width: rows.len,
            pitch: cols.dst,
            stride: batch.dst,
            extent: self.extent(Destination),
        };
        let element_bytes = self.element_bytes;
        Problem { element_bytes, batch: batch.len, rows: rows.len, cols: cols.len, src, dst }
    }

    pub fn address(&self, operand: Operand) -> u64 {
        if operand == Source { self.src_address } else { self.dst_address }
    }

    /// The bytes of an element in one buffer.
    pub fn size(&self, operand: Operand) -> usize {
        match (operand, self.cast) {
            (Destination, Some(cast)) => cast.to.bytes(),
            _ => self.element_bytes,
        }
    }

    /// From a buffer's lowest element to just past its highest.
    pub fn extent(&self, operand: Operand) -> usize {
        axes::extent(&self.axes, operand)
    }

    /// The number of elements that are written.
    pub fn cells(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The bytes that are read and again written. For a cast, it is the mean of the two.
    pub fn bytes(&self) -> usize {
        (self.cells() as u128 * (self.size(Source) + self.size(Destination)) as u128 / 2) as usize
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
        let continues = |last: &Axis, next: &Axis| {
            (next.src, next.dst) == (last.len * last.src, last.len * last.dst)
                && next.is_reversed == last.is_reversed
        };
        for next in self.axes.take().into_iter().filter(|axis| axis.len > 1) {
            match self.axes.last_mut() {
                Some(last) if continues(last, &next) => last.len *= next.len,
                _ => self.axes.push(next),
            }
        }
    }

    /// Whether the elements lie in aligned pairs that stay together, and stay as they are.
    fn can_pair_elements(&self) -> bool {
        let [Axis { len, src: 1, dst: 1, is_reversed: false }, others @ ..] = &self.axes[..] else {
            return false;
        };
        let pair_bytes = 2 * self.element_bytes;
        self.cast.is_none()
            && pair_bytes <= WIDEST_ELEMENT
            && len.is_multiple_of(2)
            && others.iter().all(|axis| (axis.src | axis.dst).is_multiple_of(2))
            && (self.src_address | self.dst_address).is_multiple_of(pair_bytes as u64)
    }

    /// Treats each pair as one element of twice the size.
    fn pair_elements(&mut self) {
        self.element_bytes *= 2;
        self.axes[0].len /= 2;
        for axis in &mut self.axes[1..] {
            (axis.src, axis.dst) = (axis.src / 2, axis.dst / 2);
        }
    }
}
