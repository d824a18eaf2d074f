//! Chooses how the packed kernel spreads its gathers over the banks of shared memory, by trying
//! each way on a warp or two. `kernels/places.cuh` explains the ways.

use std::array;

use super::BoxShape;
use super::job::{BoxJob, SHIFT_BIT};
use crate::Operand::{Destination, Source};
use crate::plan::VECTOR_BYTES;
use crate::tensor::Tensor;

const LANES: usize = 32;
const BANKS: usize = 32;
const BANK_BYTES: u32 = 4;
/// So many of the requests of a box stand for all.
const SAMPLES: usize = 3;
const TEAMS: [usize; 3] = [1, 4, 2];
/// The first of each shifts every bit away, and so does nothing.
const SWIZZLE_SHIFTS: [u32; 8] = [31, 3, 4, 5, 6, 7, 8, 9];
const STAGGER_SHIFTS: [u32; 5] = [31, 3, 0, 1, 2];

/// The places that the lanes of a warp read at once, before the swizzle.
type Request = [u32; LANES];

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
        Self { wavefronts: 1.5 * phases(tensor) as f32, teams: 1 }
    }
}

/// Wide elements are read by half or a quarter of the warp at a time.
fn phases(tensor: &Tensor) -> usize {
    tensor.size(Source).div_ceil(BANK_BYTES as usize)
}

/// Sets the job's teams, swizzle and stagger. A block stores at most `room` vectors of a box.
/// A call waits for this, so it stops as soon as it can.
pub fn spread(shape: &BoxShape, room: usize, job: &mut BoxJob) -> Gathers {
    let (runs, phases) = (shape.runs(Destination), phases(shape.tensor));
    // Teams take whole groups of runs, so some may be left with nothing to do.
    let stores =
        |teams| (runs.count.next_multiple_of(teams) * runs.vectors_per_run).div_ceil(LANES);
    let fits = |teams| stores(teams) * LANES <= room && 8 * stores(teams) <= 9 * stores(1);

    let (mut fewest, mut best_teams) = (u32::MAX, 1);
    for teams in TEAMS.into_iter().filter(|&teams| fits(teams)) {
        job.teams_log2 = teams.ilog2();
        if let Some(conflicts) = fewer_conflicts(job, shape.tensor, fewest) {
            (fewest, best_teams) = (conflicts, teams);
        }
        if fewest == 0 {
            break;
        }
    }
    job.teams_log2 = best_teams.ilog2();
    Gathers { wavefronts: phases as f32 + fewest as f32 / SAMPLES as f32, teams: best_teams }
}

/// Sets the swizzle and stagger with the fewest conflicts, if those are below `to_beat`.
fn fewer_conflicts(job: &mut BoxJob, tensor: &Tensor, to_beat: u32) -> Option<u32> {
    let vector = (VECTOR_BYTES / tensor.size(Destination)) as u32;
    let words = vector.min(4);
    let phases = phases(tensor);
    let middle_warp = job.dst.count * job.dst.vectors_per_run.value / LANES as u32 / 2;
    let warps = [0, middle_warp].map(|warp| first_cells(job, tensor, warp));

    let mut fewest = to_beat;
    for stagger_shift in STAGGER_SHIFTS.into_iter().take(if words > 1 { usize::MAX } else { 1 }) {
        // Where each lane finds one element of its vector.
        let request = |warp: usize, index: u32| -> Request {
            array::from_fn(|lane| {
                let stagger = (lane as u32 >> stagger_shift) & (words - 1);
                let (run_place, first) = warps[warp][lane];
                place(job, run_place, first.wrapping_add(index ^ (stagger * (vector / words))))
            })
        };
        let requests: [_; SAMPLES] =
            [request(0, 0), request(1, vector - 1), request(1, vector / 4)];
        for swizzle_shift in SWIZZLE_SHIFTS {
            let mut parts = requests.iter().flat_map(|places| places.chunks(LANES / phases));
            // Each part costs at least one wavefront, so only the extra ones count.
            let extra = parts.try_fold(0, |extra, places| {
                Some(extra + wavefronts(places, swizzle_shift) - 1).filter(|&extra| extra < fewest)
            });
            if let Some(extra) = extra {
                (fewest, job.stagger_shift, job.swizzle_shift) =
                    (extra, stagger_shift, swizzle_shift);
            }
            if fewest == 0 {
                return Some(0);
            }
        }
    }
    (fewest < to_beat).then_some(fewest)
}

/// For each lane of a warp: its run's place, and where in the run its vector starts.
fn first_cells(job: &BoxJob, tensor: &Tensor, warp: u32) -> [(u32, u32); LANES] {
    let size = tensor.size(Destination);
    let vector = (VECTOR_BYTES / size) as u32;
    array::from_fn(|lane| {
        let team_lanes = LANES as u32 >> job.teams_log2;
        let (team, in_team) = (lane as u32 >> team_lanes.ilog2(), lane as u32 & (team_lanes - 1));
        let (group, along) = job.dst.vectors_per_run.divide(warp * team_lanes + in_team);
        let mut run = ((group << job.teams_log2) + team).min(job.dst.count - 1);
        let (mut run_place, mut offset) = (job.first_place, tensor.dst_address as u32);
        for axis in &job.dst.axes[..job.dst.axis_count as usize] {
            let index;
            (run, index) = axis.extent.divide(run);
            run_place = run_place.wrapping_add(index.wrapping_mul(axis.place_step));
            offset = offset.wrapping_add(index.wrapping_mul(axis.stride_bytes as u32));
        }
        (run_place, (along * vector).wrapping_sub((offset % VECTOR_BYTES as u32) >> size.ilog2()))
    })
}

/// As `find_places` in the kernel, before the swizzle.
fn place(job: &BoxJob, run_place: u32, cell: u32) -> u32 {
    let cell = cell.min(job.dst.length - 1);
    let mut sum = run_place.wrapping_add(cell.wrapping_mul(job.step));
    for jump in &job.jumps[..job.jump_count as usize] {
        let count = (u64::from(cell) * u64::from(jump.reciprocal)) >> 32;
        sum = sum.wrapping_add(jump.distance.wrapping_mul(count as u32));
    }
    sum % (1 << SHIFT_BIT) + (sum >> SHIFT_BIT)
}

/// About how many wavefronts it takes to read these places at once.
fn wavefronts(places: &[u32], shift: u32) -> u32 {
    // A box has at most 64 KiB, so small numbers will do, and those are quick to clear.
    let (mut counts, mut last_words) = ([0u8; BANKS], [u16::MAX; BANKS]);
    let mut most = 0;
    for place in places {
        let word = ((place ^ (place >> shift & 0x70)) / BANK_BYTES) as u16;
        let bank = usize::from(word) % BANKS;
        // Lanes that read the same word share a wavefront.
        counts[bank] += u8::from(std::mem::replace(&mut last_words[bank], word) != word);
        most = most.max(counts[bank]);
    }
    most.into()
}
