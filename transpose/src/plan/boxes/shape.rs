//! The extents of a box, and how it lies in each buffer.

use std::array;

use crate::Operand::{self, Destination, Source};
use crate::plan::VECTOR_BYTES;
use crate::plan::cost::Strips;
use crate::problem::most_misalignment;
use crate::tensor::{MAX_RANK, Tensor};

/// A shorter row would take too much room in the list of rows.
const LEAST_ROW_BYTES: usize = 48;

/// A box. Axes go by their number in [`Tensor::axes`].
#[derive(Debug, Clone)]
pub struct BoxShape<'a> {
    pub tensor: &'a Tensor,
    pub extents: [u32; MAX_RANK],
    /// The axis along which boxes overlap so that they can trim their runs, and by how much.
    pub overlap: Option<(usize, usize)>,
    /// The axes in the order of the source, the fastest first.
    src_order: [u8; MAX_RANK],
}

/// How a box lies in one buffer.
#[derive(Debug, Clone, Copy)]
pub struct Runs {
    /// How many of the buffer's fastest axes lie within a run.
    pub axes: usize,
    /// The axis along which a larger box would have longer runs.
    pub next_axis: Option<usize>,
    /// In elements.
    pub length: usize,
    pub count: usize,
    pub vectors_per_run: usize,
    /// All the distances between the starts of runs, in this box or any other, joined by `|`.
    /// It leaves out the last box along `next_axis`, which moves back.
    pub steps: usize,
}

impl Runs {
    pub fn vectors(&self) -> usize {
        self.count * self.vectors_per_run
    }
}

impl<'a> BoxShape<'a> {
    /// A box of one element.
    pub fn new(tensor: &'a Tensor) -> Self {
        let mut src_order = array::from_fn(|axis| axis as u8);
        src_order[..tensor.axes.len()]
            .sort_unstable_by_key(|&axis| tensor.axes[usize::from(axis)].src);
        Self { tensor, extents: [1; MAX_RANK], overlap: None, src_order }
    }

    /// A box with about `factor` times the cells, which has grown along one buffer's fastest axes.
    pub fn covering(mut self, operand: Operand, mut factor: f32) -> Self {
        for axis in self.order(operand) {
            let (extent, len) = (self.extents[axis] as f32, self.tensor.axes[axis].len);
            self.extents[axis] = ((extent * factor).ceil() as usize).min(len) as u32;
            factor *= extent / self.extents[axis] as f32;
            if factor <= 1.001 {
                break;
            }
        }
        self
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.extents, self.overlap) == (other.extents, other.overlap)
    }

    pub fn extent(&self, axis: usize) -> usize {
        self.extents[axis] as usize
    }

    pub fn cells(&self) -> usize {
        self.order(Destination).map(|axis| self.extent(axis)).product()
    }

    /// From one box to the next.
    pub fn step(&self, axis: usize) -> usize {
        match self.overlap {
            Some((overlapping, indices)) if overlapping == axis => self.extent(axis) - indices,
            _ => self.extent(axis),
        }
    }

    /// The index at which the last box starts.
    pub fn last_start(&self, axis: usize) -> usize {
        self.tensor.axes[axis].len - self.extent(axis)
    }

    pub fn boxes_along(&self, axis: usize) -> usize {
        self.last_start(axis).div_ceil(self.step(axis)) + 1
    }

    /// How many boxes cover the tensor.
    pub fn boxes(&self) -> usize {
        self.order(Destination).map(|axis| self.boxes_along(axis)).fold(1, usize::saturating_mul)
    }

    /// The fewest steps along an axis that move by a multiple of `bytes` in one buffer.
    pub fn steps_to(&self, bytes: usize, axis: usize, operand: Operand) -> usize {
        let elements = (bytes / self.tensor.size(operand)).max(1);
        elements >> (self.tensor.axes[axis].stride(operand) | elements).trailing_zeros()
    }

    /// The axes in the order of one buffer, the fastest first.
    pub fn order(&self, operand: Operand) -> impl Iterator<Item = usize> + Clone + use<> {
        let src_order = self.src_order;
        (0..self.tensor.axes.len()).map(move |position| match operand {
            Source => src_order[position].into(),
            Destination => position,
        })
    }

    pub fn runs(&self, operand: Operand) -> Runs {
        self.runs_up_to(operand, |_, _| false)
    }

    /// The source's runs as they lie in shared memory. A gap can come only between two rows, so a
    /// run is split where the destination's runs cross it, if no vector then belongs to both parts.
    pub fn rows(&self) -> Runs {
        let (size, dst_axes) = (self.tensor.element_bytes, self.runs(Destination).axes);
        self.runs_up_to(Source, |axis, length| {
            let step_bytes = self.tensor.axes[axis].src * size;
            axis < dst_axes
                && self.extent(axis) > 1
                && length * size >= LEAST_ROW_BYTES
                && step_bytes.is_multiple_of(VECTOR_BYTES)
        })
    }

    /// `is_cut` says whether a run of some length must end before an axis.
    fn runs_up_to(&self, operand: Operand, is_cut: impl Fn(usize, usize) -> bool) -> Runs {
        let size = self.tensor.size(operand);
        let vector = VECTOR_BYTES >> size.ilog2();
        let (mut axes, mut next_axis, mut length, mut count) = (0, None, 1, 1);
        let (mut steps, mut last_start) = (0, 0);
        for (position, axis) in self.order(operand).enumerate() {
            let (stride, extent) = (self.tensor.axes[axis].stride(operand), self.extent(axis));
            // A run of the source may have small gaps, which are loaded and not used.
            let reach = if operand == Source { vector.max(2 * length) } else { length };
            if position == axes && next_axis.is_none() && stride <= reach && !is_cut(axis, length) {
                axes += 1;
                length += (extent - 1) * stride;
                if self.last_start(axis) > 0 && stride > 0 {
                    next_axis = Some(axis);
                    steps |= self.step(axis) * stride;
                    last_start = self.last_start(axis) * stride;
                }
            } else {
                count *= extent;
                steps |= stride;
            }
        }
        let lead =
            most_misalignment(self.tensor.address(operand), size, steps | last_start, vector);
        let vectors_per_run = (lead + length + vector - 1) >> vector.ilog2();
        Runs { axes, next_axis, length, count, vectors_per_run, steps }
    }

    /// The runs of all the tensor's cells in one buffer, if each box had cells of its own.
    pub fn strips(&self, operand: Operand) -> Strips {
        let (runs, size) = (self.runs(operand), self.tensor.size(operand));
        let boxes = self.tensor.cells() as f32 / self.cells() as f32;
        let steps = self.tensor.address(operand) as usize | (runs.steps * size);
        Strips::new(boxes * runs.count as f32, runs.length * size, steps)
    }

    /// Those of some axes that are longer than 1 in this box.
    pub fn long<I: Iterator<Item = usize> + Clone>(
        &self,
        axes: I,
    ) -> impl Iterator<Item = usize> + Clone + use<'_, 'a, I> {
        axes.filter(|&axis| self.extent(axis) > 1)
    }
}
