//! Writes the sum by which a kernel finds a cell of a box in shared memory. `find_places` in
//! `kernels/places.cuh` explains it.

use super::BoxShape;
use super::job::{BoxJob, InnerAxis, Jump, Runs, SHIFT_BIT, fill};
use crate::Operand::{self, Destination, Source};
use crate::plan::VECTOR_BYTES;
use crate::plan::divisor::Divisor;
use crate::tensor::MAX_RANK;

/// Sets the job's runs, and the terms of its places.
pub fn describe(shape: &BoxShape, job: &mut BoxJob) {
    let steps;
    (job.first_place, steps) = place_steps(shape);
    job.src = list_runs(shape, Source, &steps);
    job.dst = list_runs(shape, Destination, &steps);

    // At the end of an axis, a jump undoes all the steps along it and takes one along the next.
    let within_run = (0..shape.runs(Destination).axes).filter(|&axis| shape.extent(axis) > 1);
    job.step = within_run.clone().next().map_or(0, |axis| steps[axis]);
    let mut period = 1;
    let jumps = within_run.clone().zip(within_run.skip(1)).map(|(axis, next)| {
        period *= shape.extents[axis];
        let distance = steps[next].wrapping_sub(steps[axis].wrapping_mul(shape.extents[axis]));
        Jump { reciprocal: (1u64 << 32).div_ceil(period.into()) as u32, distance }
    });
    job.jump_count = fill(&mut job.jumps, jumps);
}

/// The place of the box's first cell, and how far a step along each axis moves from there.
fn place_steps(shape: &BoxShape) -> (u32, [u32; MAX_RANK]) {
    // A step along an axis within a run goes as far in shared memory as in the source. A step along
    // another axis passes whole runs, and changes the shift.
    let tensor = shape.tensor;
    let src_bytes = |axis: usize| (tensor.axes[axis].src * tensor.element_bytes) as u32;
    let mut steps = [0; MAX_RANK];
    shape.order(Source).for_each(|axis| steps[axis] = src_bytes(axis));
    let mut passed = (shape.runs(Source).vectors_per_run * VECTOR_BYTES) as u32;
    for axis in shape.axes_between_runs(Source) {
        steps[axis] = passed + (src_bytes(axis) << SHIFT_BIT);
        passed *= shape.extents[axis];
    }

    // A box is always copied in forwards. A reversed axis is then gathered from its far end.
    let mut first = 0u32;
    for axis in shape.order(Source).filter(|&axis| tensor.axes[axis].is_reversed) {
        first = first.wrapping_add(steps[axis].wrapping_mul(shape.extents[axis] - 1));
        steps[axis] = steps[axis].wrapping_neg();
    }
    (first, steps)
}

fn list_runs(shape: &BoxShape, operand: Operand, place_steps: &[u32]) -> Runs {
    let runs = shape.runs(operand);
    let mut listed = Runs {
        length: runs.length as u32,
        vectors_per_run: Divisor::new(runs.vectors_per_run),
        count: runs.count as u32,
        ..Runs::default()
    };
    let axes = shape.axes_between_runs(operand).map(|axis| InnerAxis {
        stride_bytes: (shape.tensor.axes[axis].stride(operand) * shape.tensor.size(operand)) as i64,
        extent: Divisor::new(shape.extent(axis)),
        place_step: place_steps[axis],
    });
    listed.axis_count = fill(&mut listed.axes, axes);
    listed
}
