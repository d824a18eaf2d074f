//! Chooses how the packed kernel spreads its gathers over the banks of shared memory, by trying
//! each way on a few warps. The ways are short rows and space between them (`kernels/stage.cuh`),
//! thick slices and teams (`kernels/slices.cuh`), and a stagger (`kernels/vector.cuh`).

use std::array;

use arrayvec::ArrayVec;

use super::banks::{Gathers, Request, SAMPLES, per_bank};
use super::job::BoxJob;
use super::slices::{Slices, Teams};
use super::stage::{LEAST_ROW_BYTES, Spacing, Stage};
use super::{BoxShape, Boxes};
use crate::Operand::Destination;
use crate::card::Card;
use crate::plan::cost::WARP;
use crate::plan::divisor::Divisor;
use crate::plan::{LINE_BYTES, VECTOR_BYTES};
use crate::tensor::Tensor;

/// The bits of a lane's number that are its stagger, as a shift and a mask. The lowest two of them
/// choose the word, and the others the part of it.
const STAGGERS: [(u32, u32); 7] = [(0, 0), (3, 3), (0, 3), (1, 3), (2, 3), (0, 15), (1, 15)];

/// Gives the boxes the best stage and slices, and describes the way through them.
/// A call waits for this, so it passes over whatever cannot win.
pub fn spread(boxes: &mut Boxes, card: &Card) -> (BoxJob, Gathers) {
    let (shape, tensor) = (&boxes.shape, boxes.shape.tensor);
    let (mut least_cycles, mut best) = (usize::MAX, BoxJob::default());
    let mut is_crowded = true;
    for (plain, slices) in layouts(shape, boxes.threads, card) {
        let all_teams = slices.teams(shape, &plain, per_bank(tensor));
        let cycles = |teams| Cycles::new(tensor, plain.rows.count, &slices, teams);
        for spacing in spacings(tensor, &plain) {
            if spacing.padding > 0 && !is_crowded {
                break;
            }
            let Some(stage) = Stage::new(shape, plain.rows, spacing, card) else { continue };
            let mut job = BoxJob::default();
            stage.describe(shape, &mut job);
            slices.describe(shape, &stage, &mut job);
            for &teams in &all_teams {
                job.teams_log2 = teams.count.ilog2();
                job.team_distance = Divisor::new(teams.distance);
                job.stores = slices.stores(teams) as u32;
                let Cycles { fixed, per_conflict } = cycles(teams);
                let to_beat = least_cycles.saturating_sub(fixed).div_ceil(per_conflict);
                if let Some(conflicts) = fewer_conflicts(&mut job, &stage, tensor, to_beat) {
                    (least_cycles, best) = (fixed + conflicts * per_conflict, job);
                    (boxes.stage, boxes.slices) = (stage.clone(), slices);
                    is_crowded = conflicts > SAMPLES;
                }
            }
            if all_teams.iter().all(|&teams| cycles(teams).fixed >= least_cycles) {
                break;
            }
        }
    }
    (best, Gathers::of(&best, &boxes.stage, tensor))
}

/// The tight stages, each with its slices. The cheapest comes first. In thicker slices, four
/// teams can be a word apart.
fn layouts(shape: &BoxShape, threads: usize, card: &Card) -> ArrayVec<(Stage, Slices), 4> {
    let mut all = ArrayVec::<(Stage, Slices), 4>::new();
    let rows = LEAST_ROW_BYTES.into_iter().map(|bytes| shape.rows(bytes));
    for stage in rows.filter_map(|rows| Stage::new(shape, rows, Spacing::TIGHT, card)) {
        for thickness in [1, 4 * per_bank(shape.tensor)] {
            let slices = Slices::new(shape, &stage, threads, thickness);
            if !all.iter().any(|it| (it.0.rows.count, it.1) == (stage.rows.count, slices)) {
                all.push((stage.clone(), slices));
            }
        }
    }
    all
}

/// From the least space to the most. Padding takes much, so it is only for gathers that still need
/// over two wavefronts, and may add about a sixth to a row.
fn spacings(tensor: &Tensor, plain: &Stage) -> impl Iterator<Item = Spacing> + use<> {
    let (vector, rows) = (VECTOR_BYTES / tensor.size(Destination), plain.rows);
    let most_padding = if rows.count > 1 { (rows.vectors_per_run + 3) / 6 } else { 0 };
    (0..LINE_BYTES / VECTOR_BYTES).take(1 + most_padding).flat_map(move |padding| {
        let gaps = [vector, vector / 2, vector / 4].into_iter();
        let gaps = gaps.filter(move |gap| (1..rows.count).contains(gap)).map(Some);
        [None].into_iter().chain(gaps).map(move |rows_per_gap| Spacing { rows_per_gap, padding })
    })
}

/// Roughly what a box costs an SM. Fewer conflicts are not worth any number of rows and lookups.
struct Cycles {
    fixed: usize,
    /// For each that the samples have.
    per_conflict: usize,
}

impl Cycles {
    const ROW: usize = 1;
    /// These are for a warp. It looks its places up once, and then writes a vector of each slice.
    const FINDING: usize = 30;
    const TEAMS_WITHIN_A_RUN: usize = 7;
    const TEAMS_ACROSS_LINES: usize = 12;

    fn new(tensor: &Tensor, rows: usize, slices: &Slices, teams: Teams) -> Self {
        let elements = VECTOR_BYTES / tensor.size(Destination);
        let warps = (slices.stores(teams) / WARP).max(1);
        let scattering = match teams.distance {
            _ if teams == Teams::ONE => 0,
            distance if distance.is_multiple_of(slices.vectors_per_run) => 0,
            distance if (distance * VECTOR_BYTES).is_multiple_of(LINE_BYTES) => {
                Self::TEAMS_WITHIN_A_RUN
            }
            _ => Self::TEAMS_ACROSS_LINES,
        };
        let per_warp = Self::FINDING + slices.count * (elements + scattering);
        Self {
            fixed: rows * Self::ROW + warps * per_warp,
            per_conflict: (warps * slices.count * elements).div_ceil(SAMPLES),
        }
    }
}

/// Sets the stagger with the fewest conflicts, if those are below `to_beat`.
fn fewer_conflicts(
    job: &mut BoxJob,
    stage: &Stage,
    tensor: &Tensor,
    to_beat: usize,
) -> Option<usize> {
    if to_beat == 0 {
        return None;
    }
    let requests: [_; SAMPLES] = array::from_fn(|sample| Request::new(job, tensor, sample));
    // A vector of wide elements has few words, and those have no parts.
    let staggers = match VECTOR_BYTES / tensor.size(Destination) {
        1 => &STAGGERS[..1],
        2 | 4 => &STAGGERS[..5],
        _ => &STAGGERS,
    };
    let (mut fewest, mut best) = (to_beat, staggers[0]);
    for &stagger in staggers {
        (job.stagger_shift, job.stagger_mask) = stagger;
        let add = |sum: usize, request: &Request| {
            Some(sum + request.conflicts(job, stage, tensor) as usize).filter(|&sum| sum < fewest)
        };
        if let Some(conflicts) = requests.iter().try_fold(0, add) {
            (fewest, best) = (conflicts, stagger);
        }
        if fewest == 0 {
            break;
        }
    }
    (job.stagger_shift, job.stagger_mask) = best;
    (fewest < to_beat).then_some(fewest)
}
