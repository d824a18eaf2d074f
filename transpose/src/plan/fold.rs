//! Sees a permutation as a transpose, of matrices whose rows and columns each fold several axes
//! into one. `kernels/rows.cuh` has an example.

use super::choose::is_aligned;
use super::divisor::MOST;
use super::job::{FoldedAxis, FoldedJob};
use super::{AnyJob, Family, Kernel, Order, Plan};
use crate::Error;
use crate::problem::Problem;
use crate::tensor::{Axes, Axis, MAX_RANK, Tensor};

/// A group of this many elements takes no more axes: its last tile hardly matters.
const LONG_ENOUGH: usize = 1 << 16;
/// With emptier tiles than this, in percent, it is not worth a guess at the time.
const LEAST_FULL: usize = 40;

/// A tensor's axes in three groups, each with its fastest axis first.
#[derive(Debug, Clone)]
pub struct Folded {
    /// The destination's fastest axes.
    pub row_axes: Axes,
    /// The source's fastest axes.
    pub col_axes: Axes,
    /// All the others.
    pub batch_axes: Axes,
    /// Its rows are not evenly spaced, so its pitches and strides tell only how they are aligned.
    pub matrices: Problem,
}

impl Folded {
    /// The kernel that can move it, if its rows are aligned.
    pub fn kernel(&self) -> Option<Kernel> {
        let kernel = Family::FoldedAligned.kernel(self.matrices.element_bytes)?;
        let is_full = kernel.percent_full(&self.matrices) >= Some(LEAST_FULL);
        (is_full && is_aligned(&self.matrices)).then_some(kernel)
    }

    /// `None` if a group has no axis, or if a group is too long for the kernels to unfold.
    pub fn new(tensor: &Tensor) -> Option<Self> {
        let (mut row_axes, mut col_axes) = (Axes::new(), Axes::new());
        let mut batch_axes = tensor.axes.clone();
        let (mut rows, mut cols) = (1, 1);
        loop {
            // An axis continues a group if its stride is the group's length so far.
            let for_rows =
                batch_axes.iter().position(|axis| axis.dst == rows && rows < LONG_ENOUGH);
            let for_cols =
                batch_axes.iter().position(|axis| axis.src == cols && cols < LONG_ENOUGH);
            // Both may want the same axis, so the shorter goes first.
            let (next, group, length) = match (for_rows, for_cols) {
                (Some(next), None) => (next, &mut row_axes, &mut rows),
                (Some(next), _) if rows <= cols => (next, &mut row_axes, &mut rows),
                (_, Some(next)) => (next, &mut col_axes, &mut cols),
                (None, None) => break,
            };
            *length *= batch_axes[next].len;
            group.push(batch_axes.remove(next));
        }
        let [rows, cols, batch] = [&row_axes, &col_axes, &batch_axes].map(|axes| joined(axes));
        let is_usable = tensor.only_moves_forwards()
            && rows.len.min(cols.len) > 1
            && rows.len.max(cols.len).max(batch.len) <= MOST / 2;
        let matrices = tensor.matrices(rows, cols, batch);
        is_usable.then_some(Self { row_axes, col_axes, batch_axes, matrices })
    }
}

/// One axis as long as all of these together. Its strides are the largest powers of two that
/// divide all of theirs.
fn joined(axes: &[Axis]) -> Axis {
    let common = |stride: fn(&Axis) -> usize| {
        let bits = axes.iter().map(stride).fold(0, |bits, stride| bits | stride);
        bits & bits.wrapping_neg()
    };
    let len = axes.iter().map(|axis| axis.len).product();
    Axis::forward(len, common(|axis| axis.src), common(|axis| axis.dst))
}

impl Plan {
    /// A launch of a given folded kernel, which must suit the problem, in a given order.
    pub fn folded(folded: &Folded, kernel: Kernel, order: Order) -> Result<Self, Error> {
        let Folded { row_axes, col_axes, batch_axes, matrices } = folded;
        let mut axes = [FoldedAxis::default(); MAX_RANK];
        for (slot, &axis) in axes.iter_mut().zip(row_axes.iter().chain(col_axes).chain(batch_axes))
        {
            *slot = axis.into();
        }
        let row_axes_end = row_axes.len() as u32;
        let col_axes_end = row_axes_end + col_axes.len() as u32;
        let axes_end = col_axes_end + batch_axes.len() as u32;
        Self::tiled_as(matrices, kernel, order, |job| {
            AnyJob::Folded(FoldedJob {
                job,
                row_axes_end,
                col_axes_end,
                axes_end,
                padding: 0,
                axes,
            })
        })
    }
}
