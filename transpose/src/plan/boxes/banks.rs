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
/// So many of a box's warps stand for all, with two requests of each.
const WARPS: usize = 2;
const SAMPLES: usize = 2 * WARPS;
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
    let wavefronts = phases(shape.tensor) as f32 + fewest as f32 / SAMPLES as f32;
    (best, Gathers { wavefronts, teams: 1 << best.teams_log2 })
}

/// Sets the stagger with the fewest conflicts, if those are below `to_beat`.
fn fewer_conflicts(job: &mut BoxJob, stage: &Stage, tensor: &Tensor, to_beat: u32) -> Option<u32> {
    let vector = (VECTOR_BYTES / tensor.size(Destination)) as u32;
    let words = vector.min(4);
    let warps: [_; WARPS] = [0, job.stores / WARP as u32 / 2].map(|it| first_cells(job, tensor, it));

    let mut fewest = to_beat;
    for stagger_shift in STAGGER_SHIFTS.into_iter().take(if words > 1 { usize::MAX } else { 1 }) {
        // Each part of a request costs at least one wavefront, so only the extra ones count.
        let conflicts = |sample: usize| {
            let index = 5 * sample as u32 % vector;
            let places: [u32; WARP] = array::from_fn(|lane| {
                let stagger = (lane as u32 >> stagger_shift) & (words - 1);
                let (run_place, first) = warps[sample % WARPS][lane];
                let cell = (first + (index ^ (stagger * (vector / words)))).min(job.dst_run_cells - 1);
                run_place + stage.with_gaps(job.cells.spot(cell).1)
            });
            places.chunks(WARP / phases(tensor)).map(|part| wavefronts(part) - 1).sum::<u32>()
        };
        let add = |sum: u32, sample| Some(sum + conflicts(sample)).filter(|&sum| sum < fewest);
        if let Some(conflicts) = (0..SAMPLES).try_fold(0, add) {
            (fewest, job.stagger_shift) = (conflicts, stagger_shift);
        }
        if fewest == 0 {
            break;
        }
    }
    (fewest < to_beat).then_some(fewest)
}

/// For each lane of a warp: its run's place, and where in the run its vector starts.
/// It follows `find_vector` in the kernel.
fn first_cells(job: &BoxJob, tensor: &Tensor, warp: u32) -> [(u32, u32); WARP] {
    let size_log2 = tensor.size(Destination).ilog2();
    let team_lanes = WARP as u32 >> job.teams_log2;
    array::from_fn(|lane| {
        let (team, in_team) = (lane as u32 >> team_lanes.ilog2(), lane as u32 & (team_lanes - 1));
        let (group, vector) = job.vectors_per_dst_run.divide(warp * team_lanes + in_team);
        let run = ((group << job.teams_log2) + team).min(job.dst_run_count - 1);
        let (bytes, both) = job.dst_runs.spot(run);
        let head = bytes.wrapping_add(tensor.dst_address as u32).wrapping_neg() % SECTOR_BYTES as u32;
        (both % (1 << COUNT_BIT), (head + vector * VECTOR_BYTES as u32) >> size_log2)
    })
}

/// How many wavefronts it takes to read these places at once.
fn wavefronts(places: &[u32]) -> u32 {
    // A bank's words lie in different lines. 61 bits, a prime, tell nearly all of those apart.
    let mut lines = [0u64; BANKS];
    for place in places {
        let word = (place / BANK_BYTES) as usize;
        lines[word % BANKS] |= 1 << (word / BANKS % 61);
    }
    lines.into_iter().map(u64::count_ones).max().unwrap_or(1)
}
