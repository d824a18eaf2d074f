//! The extents of a box, and how it lies in each buffer.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{array, fmt};

use crate::Operand::{self, Destination, Source};
use crate::plan::cost::Strips;
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::problem::most_misalignment;
use crate::tensor::{MAX_RANK, Tensor};

/// A longer run is written no quicker.
const LONG_RUN_BYTES: usize = 512;

/// A box. Axes go by their number in [`Tensor::axes`].
#[derive(Debug, Clone)]
pub struct BoxShape<'a> {
    pub tensor: &'a Tensor,
    pub extents: [u32; MAX_RANK],
    /// The axis along which boxes overlap so that they can trim their runs, and by how much.
    pub overlap: Option<(usize, usize)>,
    /// So many of the destination's fastest axes are folded into axis 0; or none.
    pub folded_axes: usize,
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
        Self { tensor, extents: [1; MAX_RANK], overlap: None, folded_axes: 0, src_order }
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

    /// About the same box with no fold, if it has one.
    pub fn unfolded(mut self) -> Self {
        if std::mem::take(&mut self.folded_axes) == 0 {
            return self;
        }
        let rows = std::mem::replace(&mut self.extents[0], 1);
        self.covering(Destination, rows as f32)
    }

    /// A number that tells it from the tensor's other boxes. If two had the same, the search would
    /// only miss one of them.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.extents[..self.tensor.axes.len()], self.overlap, self.folded_axes).hash(&mut hasher);
        hasher.finish()
    }

    /// The tensor's length along an axis. Axis 0 has that of all the folded axes.
    pub fn side(&self, axis: usize) -> usize {
        match axis {
            _ if axis >= self.folded_axes => self.tensor.axes[axis].len,
            0 => self.tensor.axes[..self.folded_axes].iter().map(|axis| axis.len).product(),
            _ => 1,
        }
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
        self.side(axis) - self.extent(axis)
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

    /// The destination's runs as the kernel sees them. For small elements, a long one is split
    /// where no sector then belongs to both parts. That shortens the list of cells.
    pub fn gathered_runs(&self) -> Runs {
        let (tensor, size) = (self.tensor, self.tensor.size(Destination));
        self.runs_up_to(Destination, |axis, length| {
            let steps = || tensor.axes[axis..].iter().fold(0, |all, it| all | (it.dst * size));
            size < 4
                && length * size >= LONG_RUN_BYTES
                && (tensor.dst_address as usize | steps()).is_multiple_of(SECTOR_BYTES)
        })
    }

    /// The source's runs as they lie in shared memory. A gap can come only between two rows, so a
    /// run is split where the destination's runs cross it, if no vector then belongs to both parts.
    pub fn rows(&self, least_bytes: usize) -> Runs {
        let (size, dst_axes) = (self.tensor.element_bytes, self.gathered_runs().axes);
        self.runs_up_to(Source, |axis, length| {
            let step_bytes = self.tensor.axes[axis].src * size;
            axis < dst_axes
                && self.extent(axis) > 1
                && length * size >= least_bytes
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
            let is_folded = axis < self.folded_axes;
            if is_folded && axis > 0 && operand == Destination {
                continue;
            }
            let is_cut = is_cut(axis, length) || (is_folded && operand == Source);
            if position == axes && next_axis.is_none() && stride <= reach && !is_cut {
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

    /// About how many pages of one buffer it touches.
    pub fn pages(&self, operand: Operand, page_bytes: usize) -> f32 {
        let (mut stretches, mut span) = (1.0, 0);
        for axis in self.long(self.order(operand)) {
            let bytes = self.tensor.axes[axis].stride(operand) * self.tensor.size(operand);
            match bytes >= span + page_bytes {
                true => stretches *= self.extent(axis) as f32,
                false => span += (self.extent(axis) - 1) * bytes,
            }
        }
        stretches * (1.0 + span as f32 / page_bytes as f32)
    }

    /// Those of some axes that are longer than 1 in this box.
    pub fn long<I: Iterator<Item = usize> + Clone>(
        &self,
        axes: I,
    ) -> impl Iterator<Item = usize> + Clone + use<'_, 'a, I> {
        axes.filter(|&axis| self.extent(axis) > 1)
    }
}

/// Such as `box 64x32t3`, where the boxes overlap by 3 along the second axis. An `f` marks each
/// axis that is folded.
impl fmt::Display for BoxShape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for axis in self.order(Destination) {
            write!(f, "{}{}", if axis == 0 { "box " } else { "x" }, self.extent(axis))?;
            if axis < self.folded_axes {
                write!(f, "f")?;
            }
            if self.step(axis) < self.extent(axis) {
                write!(f, "t{}", self.extent(axis) - self.step(axis))?;
            }
        }
        Ok(())
    }
}
