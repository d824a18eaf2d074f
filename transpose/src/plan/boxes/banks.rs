//! Counts the bank conflicts of the packed kernel's gathers, by following a few of its warps.

use std::array;

use super::job::{BoxJob, COUNT_BIT};
use super::slices::Teams;
use super::stage::Stage;
use crate::Operand::{Destination, Source};
use crate::plan::cost::WARP;
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::Tensor;

const BANKS: usize = 32;
const BANK_BYTES: u32 = 4;
/// So many requests stand for all of a box's while the ways are compared. The winner may only have
/// been lucky with those, so some more then say what it really costs.
pub const SAMPLES: usize = 4;
const MORE_SAMPLES: usize = 12;

/// How a warp's gathers go.
#[derive(Debug, Clone, Copy)]
pub struct Gathers {
    /// For one element in each lane, on average.
    pub wavefronts: f32,
    /// The same for its entry in the list of cells.
    pub lookup_wavefronts: f32,
    pub teams: Teams,
    pub are_staggered: bool,
}

impl Gathers {
    pub fn of(job: &BoxJob, stage: &Stage, tensor: &Tensor) -> Self {
        let (mut conflicts, mut lookups) = (0, 0);
        for sample in SAMPLES..SAMPLES + MORE_SAMPLES {
            let request = Request::new(job, tensor, sample);
            conflicts += request.conflicts(job, stage, tensor);
            // The parts of a word are looked up in order, and staggered afterwards.
            let cells =
                request.cells(&BoxJob { stagger_mask: job.stagger_mask & 3, ..*job }, tensor);
            lookups += wavefronts(&cells.map(|it| Stage::entry(job, it, tensor)));
        }
        Self {
            wavefronts: phases(tensor) as f32 + conflicts as f32 / MORE_SAMPLES as f32,
            lookup_wavefronts: lookups as f32 / MORE_SAMPLES as f32,
            teams: Teams { count: 1 << job.teams_log2, distance: job.team_distance.value as usize },
            are_staggered: job.stagger_mask > 0,
        }
    }

    /// A guess, for a box whose banks have not been looked at.
    pub fn usual(tensor: &Tensor) -> Self {
        Self {
            wavefronts: 0.7 + phases(tensor) as f32,
            lookup_wavefronts: 1.3,
            teams: Teams { count: 2, distance: 1 },
            are_staggered: false,
        }
    }
}

/// Wide elements are read by half or a quarter of the warp at a time.
fn phases(tensor: &Tensor) -> usize {
    tensor.size(Source).div_ceil(BANK_BYTES as usize)
}

/// How many of the source's elements share a bank's word.
pub fn per_bank(tensor: &Tensor) -> usize {
    (BANK_BYTES as usize).div_ceil(tensor.size(Source))
}

/// One gather of one warp.
pub struct Request {
    /// For each lane: its run's place, and the cell at which its vector starts.
    lanes: [(u32, u32); WARP],
    /// Which element of their vectors the lanes gather, but for the stagger.
    index: u32,
}

impl Request {
    /// The samples are spread over a box's warps. It follows `find_vector` in the kernel.
    pub fn new(job: &BoxJob, tensor: &Tensor, sample: usize) -> Self {
        const GOLDEN_RATIO: f32 = 0.618;
        let warp = (((sample + 1) as f32 * GOLDEN_RATIO).fract() * job.stores as f32) as u32 / 32;
        let size_log2 = tensor.size(Destination).ilog2();
        let team_lanes = WARP as u32 >> job.teams_log2;
        let last = job.dst_run_count * job.vectors_per_dst_run.value - 1;
        let lanes = array::from_fn(|lane| {
            let (team, in_team) =
                (lane as u32 >> team_lanes.ilog2(), lane as u32 & (team_lanes - 1));
            let (round, in_stretch) = job.team_distance.divide(warp * team_lanes + in_team);
            let number = ((round << job.teams_log2) + team) * job.team_distance.value + in_stretch;
            let (run, vector) = job.vectors_per_dst_run.divide(number.min(last));
            let (bytes, both) = job.dst_runs.spot(run);
            let start = bytes.wrapping_add(tensor.dst_address as u32);
            let head = start.wrapping_neg() % SECTOR_BYTES as u32;
            (both % (1 << COUNT_BIT), (head + vector * VECTOR_BYTES as u32) >> size_log2)
        });
        Self { lanes, index: (5 * sample % (VECTOR_BYTES >> size_log2)) as u32 }
    }

    /// For each lane: the cell at which its vector starts, and how far past that it gathers.
    fn cells(&self, job: &BoxJob, tensor: &Tensor) -> [(u32, u32); WARP] {
        let vector = (VECTOR_BYTES / tensor.size(Destination)) as u32;
        let (words, per_word) = (vector.min(4), vector.div_ceil(4));
        array::from_fn(|lane| {
            let stagger = lane as u32 >> job.stagger_shift & job.stagger_mask;
            let stagger = (stagger & (words - 1)) * per_word + (stagger >> 2 & (per_word - 1));
            (self.lanes[lane].1, self.index ^ stagger)
        })
    }

    /// Each part of a request costs at least one wavefront, so only the extra ones count.
    pub fn conflicts(&self, job: &BoxJob, stage: &Stage, tensor: &Tensor) -> u32 {
        let cells = self.cells(job, tensor);
        let places: [u32; WARP] = array::from_fn(|lane| {
            let cell = (cells[lane].0 + cells[lane].1).min(job.dst_run_cells - 1);
            self.lanes[lane].0.wrapping_add(stage.with_gaps(job.cells.spot(cell).1))
        });
        places.chunks(WARP / phases(tensor)).map(|part| wavefronts(part) - 1).sum()
    }
}

/// How many wavefronts it takes to read these places at once.
pub fn wavefronts(places: &[u32]) -> u32 {
    // A bank has one word in each line of shared memory. For each bank, the lanes that were the
    // first to read one of its words.
    let mut firsts = [0u32; BANKS];
    for (lane, place) in places.iter().enumerate() {
        let word = place / BANK_BYTES;
        let mut others = firsts[word as usize % BANKS];
        while others != 0 && places[others.trailing_zeros() as usize] / BANK_BYTES != word {
            others &= others - 1;
        }
        firsts[word as usize % BANKS] |= u32::from(others == 0) << lane;
    }
    firsts.into_iter().map(u32::count_ones).max().unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::wavefronts;

    #[test]
    fn lanes_conflict_at_any_distance_but_share_a_word() {
        let apart = |bytes: u32| wavefronts(&Vec::from_iter((0..32).map(|lane| lane * bytes)));
        assert_eq!([0, 1, 4, 8, 128, 132, 1952].map(apart), [1, 1, 1, 2, 32, 1, 8]);
    }
}
