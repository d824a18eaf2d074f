//! Chooses how the packed kernel spreads its gathers over the banks of shared memory, by trying
//! each way on a few warps. The ways are gaps between rows (`kernels/stage.cuh`), teams
//! (`kernels/slices.cuh`) and a stagger (`kernels/vector.cuh`).

use std::array;

use super::Boxes;
use super::job::{BoxJob, COUNT_BIT};
use super::stage::Stage;
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::cost::WARP;
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::Tensor;

const BANKS: usize = 32;
const BANK_BYTES: u32 = 4;
/// So many requests stand for all of a box's while the ways are compared. The winner may only have
/// been lucky with those, so some more then say what it really costs.
const SAMPLES: usize = 4;
const MORE_SAMPLES: usize = 12;
const TEAMS: [usize; 3] = [1, 4, 2];
/// The first shifts every bit away, and so does nothing.
const STAGGER_SHIFTS: [u32; 5] = [31, 3, 0, 1, 2];

/// How a warp's gathers go.
#[derive(Debug, Clone, Copy)]
pub struct Gathers {
    /// For one element in each lane, on average.
    pub wavefronts: f32,
    pub teams: usize,
}

impl Gathers {
    /// A guess, for a box whose banks have not been looked at.
    pub fn usual(tensor: &Tensor) -> Self {
        Self { wavefronts: 0.7 + phases(tensor) as f32, teams: 2 }
    }
}

/// Wide elements are read by half or a quarter of the warp at a time.
fn phases(tensor: &Tensor) -> usize {
    tensor.size(Source).div_ceil(BANK_BYTES as usize)
}

/// Gives the boxes the best stage, and describes the way through it.
/// A call waits for this, so it stops as soon as it can.
pub fn spread(boxes: &mut Boxes, card: &Card) -> (BoxJob, Gathers) {
    let (shape, slices) = (&boxes.shape, boxes.slices);
    let vector = VECTOR_BYTES / shape.tensor.size(Destination);
    let rows = boxes.stage.rows.count;
    let gaps = [vector, vector / 2, vector / 4].into_iter().filter(|&gap| (1..rows).contains(&gap));
    let with_gaps = gaps.filter_map(|gap| Stage::new(shape, Some(gap), card));
    // Teams take whole groups of runs, so some may be left with nothing to do.
    let are_busy = |&teams: &usize| 8 * slices.stores(teams) <= 9 * slices.stores(1);

    let (mut fewest, mut best, mut job) = (u32::MAX, BoxJob::default(), BoxJob::default());
    'search: for stage in [boxes.stage.clone()].into_iter().chain(with_gaps) {
        stage.describe(shape, &mut job);
        slices.describe(shape, &stage, &mut job);
        for teams in TEAMS.into_iter().filter(are_busy) {
            (job.teams_log2, job.stores) = (teams.ilog2(), slices.stores(teams) as u32);
            if let Some(conflicts) = fewer_conflicts(&mut job, &stage, shape.tensor, fewest) {
                (fewest, best, boxes.stage) = (conflicts, job, stage.clone());
            }
            if fewest == 0 {
                break 'search;
            }
        }
    }
    let more = (SAMPLES..SAMPLES + MORE_SAMPLES).map(|it| Request::new(&best, shape.tensor, it));
    let conflicts: u32 = more.map(|it| it.conflicts(&best, &boxes.stage, shape.tensor)).sum();
    let wavefronts = phases(shape.tensor) as f32 + conflicts as f32 / MORE_SAMPLES as f32;
    (best, Gathers { wavefronts, teams: 1 << best.teams_log2 })
}

/// Sets the stagger with the fewest conflicts, if those are below `to_beat`.
fn fewer_conflicts(job: &mut BoxJob, stage: &Stage, tensor: &Tensor, to_beat: u32) -> Option<u32> {
    let requests: [_; SAMPLES] = array::from_fn(|sample| Request::new(job, tensor, sample));
    let can_stagger = tensor.size(Destination) < VECTOR_BYTES;
    let (mut fewest, mut best_shift) = (to_beat, 0);
    for shift in STAGGER_SHIFTS.into_iter().take(if can_stagger { usize::MAX } else { 1 }) {
        job.stagger_shift = shift;
        let add = |sum: u32, request: &Request| {
            Some(sum + request.conflicts(job, stage, tensor)).filter(|&sum| sum < fewest)
        };
        if let Some(conflicts) = requests.iter().try_fold(0, add) {
            (fewest, best_shift) = (conflicts, shift);
        }
        if fewest == 0 {
            break;
        }
    }
    job.stagger_shift = best_shift;
    (fewest < to_beat).then_some(fewest)
}

/// One gather of one warp.
struct Request {
    /// For each lane: its run's place, and the cell at which its vector starts.
    lanes: [(u32, u32); WARP],
    /// Which element of their vectors the lanes gather, but for the stagger.
    index: u32,
}

impl Request {
    /// The samples are spread over a box's warps. It follows `find_vector` in the kernel.
    fn new(job: &BoxJob, tensor: &Tensor, sample: usize) -> Self {
        const GOLDEN_RATIO: f32 = 0.618;
        let warp = (((sample + 1) as f32 * GOLDEN_RATIO).fract() * job.stores as f32) as u32 / 32;
        let size_log2 = tensor.size(Destination).ilog2();
        let team_lanes = WARP as u32 >> job.teams_log2;
        let lanes = array::from_fn(|lane| {
            let (team, in_team) =
                (lane as u32 >> team_lanes.ilog2(), lane as u32 & (team_lanes - 1));
            let (group, vector) = job.vectors_per_dst_run.divide(warp * team_lanes + in_team);
            let run = ((group << job.teams_log2) + team).min(job.dst_run_count - 1);
            let (bytes, both) = job.dst_runs.spot(run);
            let start = bytes.wrapping_add(tensor.dst_address as u32);
            let head = start.wrapping_neg() % SECTOR_BYTES as u32;
            (both % (1 << COUNT_BIT), (head + vector * VECTOR_BYTES as u32) >> size_log2)
        });
        Self { lanes, index: (5 * sample % (VECTOR_BYTES >> size_log2)) as u32 }
    }

    /// Each part of a request costs at least one wavefront, so only the extra ones count.
    fn conflicts(&self, job: &BoxJob, stage: &Stage, tensor: &Tensor) -> u32 {
        let vector = (VECTOR_BYTES / tensor.size(Destination)) as u32;
        let (words, per_word) = (vector.min(4), vector.div_ceil(4));
        let places: [u32; WARP] = array::from_fn(|lane| {
            let stagger = (lane as u32 >> job.stagger_shift) & (words - 1);
            let (run_place, first) = self.lanes[lane];
            let cell = (first + (self.index ^ (stagger * per_word))).min(job.dst_run_cells - 1);
            run_place + stage.with_gaps(job.cells.spot(cell).1)
        });
        places.chunks(WARP / phases(tensor)).map(|part| wavefronts(part) - 1).sum()
    }
}

/// How many wavefronts it takes to read these places at once.
pub fn wavefronts(places: &[u32]) -> u32 {
    // For each bank, the different words that are read from it.
    let (mut words, mut counts) = ([[0u32; WARP]; BANKS], [0usize; BANKS]);
    for place in places {
        let word = place / BANK_BYTES;
        let bank = word as usize % BANKS;
        if !words[bank][..counts[bank]].contains(&word) {
            words[bank][counts[bank]] = word;
            counts[bank] += 1;
        }
    }
    counts.into_iter().max().unwrap_or(1) as u32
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
