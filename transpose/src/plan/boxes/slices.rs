//! Cuts a box into slices, of which a thread writes the same vector each. `kernels/slices.cuh` has
//! a picture.

use arrayvec::ArrayVec;

use super::BoxShape;
use super::job::{BoxJob, COUNT_BIT, Digit, Numbering};
use super::stage::Stage;
use crate::Operand::{Destination, Source};
use crate::plan::cost::WARP;
use crate::plan::divisor::Divisor;
use crate::plan::{LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};

/// About how many instructions a thread needs, as a number for each vector and one for each of its
/// elements: to look up the places, and to write it.
const FINDING: (usize, usize) = (60, 4);
const WRITING: (usize, usize) = (14, 3);

/// The parts of a warp, each of which writes vectors in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Teams {
    pub count: usize,
    /// In vectors, from one team's to the next one's.
    pub distance: usize,
}

impl Teams {
    pub const ONE: Self = Self { count: 1, distance: 1 };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slices {
    /// The sliced axis, and the indices of it that a slice has. `None` if the box is one slice.
    cut: Option<(usize, usize)>,
    pub count: usize,
    /// In one slice.
    pub runs: usize,
    pub vectors_per_run: usize,
}

impl Slices {
    /// Those that take the fewest instructions. Thin slices share the work of finding the places,
    /// but may leave some of a block's threads with nothing to do. Along the source's fastest axis,
    /// a slice has a multiple of `thickness` indices, which is a power of two.
    pub fn new(shape: &BoxShape, stage: &Stage, threads: usize, thickness: usize) -> Self {
        let (runs, size) = (stage.runs, shape.tensor.size(Destination));
        let vector = VECTOR_BYTES / size;
        let src_axis = shape.long(shape.order(Source)).next();
        let vectors_per_run = runs.length * size / SECTOR_BYTES * 2;
        let whole = Self { cut: None, count: 1, runs: runs.count, vectors_per_run };

        let along = |axis: usize| {
            let (extent, stride) = (shape.extent(axis), shape.tensor.axes[axis].dst);
            // Slices must start alike in a sector, and among the gaps of shared memory.
            let unit = shape.steps_to(SECTOR_BYTES, axis, Destination);
            let unit = unit.max(stage.steps_to_rows(axis, vector));
            let unit = if Some(axis) == src_axis { unit.max(thickness) } else { unit };
            let thicker =
                move |&indices: &usize| Some(indices + (indices / 8 / unit).max(1) * unit);
            let choices = std::iter::successors(Some(unit), thicker);
            choices.take_while(move |&indices| indices < extent).map(move |indices| {
                let (cut, count) = (Some((axis, indices)), extent.div_ceil(indices));
                match axis < runs.axes {
                    true => {
                        Self { cut, count, vectors_per_run: indices * stride / vector, ..whole }
                    }
                    false => Self { cut, count, runs: runs.count / extent * indices, ..whole },
                }
            })
        };
        let instructions = |slices: &Self| {
            let [finding, writing] = [FINDING, WRITING].map(|(once, each)| once + each * vector);
            let vectors = slices.runs * slices.vectors_per_run.max(1);
            // A warp that waits for the others counts half.
            let lanes = 2 * vectors.next_multiple_of(WARP) + vectors.next_multiple_of(threads);
            lanes * (finding + slices.count * writing)
        };
        let between_runs = shape.long(runs.axes..shape.tensor.axes.len());
        let axes = stage.last_axis_of_runs(shape).into_iter().chain(between_runs);
        // A slice that cuts the runs must still write whole lines, or long pieces.
        let writes_well = |it: &Self| {
            it.vectors_per_run >= vectors_per_run.min(WARP)
                || (it.vectors_per_run * VECTOR_BYTES).is_multiple_of(LINE_BYTES)
        };
        axes.flat_map(along)
            .filter(writes_well)
            .chain([whole])
            .min_by_key(instructions)
            .unwrap_or(whole)
    }

    /// The teams that are worth a try: those whose elements are neighbours in the source, and those
    /// whose elements lie `indices` apart there.
    pub fn teams(&self, shape: &BoxShape, stage: &Stage, indices: usize) -> ArrayVec<Teams, 7> {
        let vector = VECTOR_BYTES / shape.tensor.size(Destination);
        let distances = match shape.long(shape.order(Source)).next() {
            // Within a run, a team should start on a line, or at least on a sector.
            Some(axis) if axis < stage.runs.axes => {
                let vectors = (indices * shape.tensor.axes[axis].dst).div_ceil(vector).max(8);
                [self.vectors_per_run, vectors.next_multiple_of(8), vectors.next_multiple_of(2)]
            }
            _ => [1, indices, 2 * indices].map(|runs| runs * self.vectors_per_run),
        };
        let mut all = ArrayVec::from_iter([Teams::ONE]);
        for teams in
            [4, 2].into_iter().flat_map(|count| distances.map(|distance| Teams { count, distance }))
        {
            // Teams take whole stretches, so some may be left with nothing to do.
            let are_busy =
                teams.distance > 0 && 4 * self.stores(teams) <= 5 * self.stores(Teams::ONE);
            if are_busy && !all.contains(&teams) {
                all.push(teams);
            }
        }
        all
    }

    /// How many threads have a vector, or lie in a warp that has.
    pub fn stores(&self, Teams { count, distance }: Teams) -> usize {
        (self.runs * self.vectors_per_run).next_multiple_of(count * distance).next_multiple_of(WARP)
    }

    /// The most cells of a run that lie outside its whole sectors.
    pub fn loose_per_run(shape: &BoxShape, stage: &Stage) -> usize {
        let (length, sector) = (stage.runs.length, SECTOR_BYTES / shape.tensor.size(Destination));
        length.min(length % sector + sector)
    }

    /// The bytes of a run and the distances between a box's runs, joined by `|`.
    pub fn run_steps(shape: &BoxShape, stage: &Stage) -> usize {
        let between_runs = shape.long(stage.runs.axes..shape.tensor.axes.len());
        let steps = between_runs.fold(stage.runs.length, |all, at| all | shape.tensor.axes[at].dst);
        steps * shape.tensor.size(Destination)
    }

    pub fn describe(&self, shape: &BoxShape, stage: &Stage, job: &mut BoxJob) {
        (job.dst_run_count, job.dst_run_cells) = (self.runs as u32, stage.runs.length as u32);
        job.dst_run_steps = Self::run_steps(shape, stage) as u32;
        job.trims = shape.overlap.is_some().into();
        job.vectors_per_dst_run = Divisor::new(self.vectors_per_run.max(1));
        job.loose_per_run = Divisor::new(Self::loose_per_run(shape, stage));
        job.cells_per_sector = Divisor::new(SECTOR_BYTES / shape.tensor.size(Destination));
        (job.sliced_extent, job.slice_extent) = (1, 1);
        if let Some((axis, indices)) = self.cut {
            let (step, _) = stage.gathering(shape, axis);
            job.slices_cut_runs = (axis < stage.runs.axes).into();
            let per_index = if axis < stage.runs.axes { shape.tensor.axes[axis].dst } else { 1 };
            (job.sliced_extent, job.slice_extent) =
                (step.extent as u32, (indices * per_index) as u32);
            job.place_per_slice = stage.distance(shape, axis, indices);
            job.bytes_per_slice = (indices * step.bytes) as i64;
        }

        // In the source's order, so that neighbouring runs are gathered from neighbouring places.
        let axes = shape.long(shape.order(Source)).filter(|&axis| axis >= stage.runs.axes);
        let first = axes.clone().map(|axis| stage.gathering(shape, axis).1).sum();
        let digit = |axis| match (stage.gathering(shape, axis).0, self.cut) {
            (digit, Some((sliced, extent))) if sliced == axis => {
                Digit { extent, both: digit.both.wrapping_add(1 << COUNT_BIT), ..digit }
            }
            (digit, _) => digit,
        };
        job.dst_runs = Numbering::new(first, axes.map(digit));
    }
}
