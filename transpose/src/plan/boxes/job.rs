//! The argument of the kernels for boxes. `kernels/box.cuh` and `kernels/cast.cuh` hold the same
//! structs, and explain their fields.

use crate::Cast;
use crate::plan::divisor::Divisor;
use crate::tensor::MAX_RANK;

/// A box has at most 2^16 cells, so at most 16 of its axes are longer than 1.
const MOST_JUMPS: usize = 15;
/// A spot has a place in the bits below this one, and a count in those from it on.
pub const COUNT_BIT: u32 = 16;

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct BoxJob {
    pub src_first: i64,
    pub src_extent: i64,
    pub outer_count: u32,
    pub prepares_first: u32,
    pub boxes_per_cut: Divisor,
    pub cuts: Divisor,
    pub rows_per_cut: u32,
    pub last_cut_row: u32,
    pub cast: CastJob,

    pub src_run_count: u32,
    pub src_run_bytes: u32,
    pub loads: u32,
    pub vectors_per_src_run: Divisor,
    pub lists_bytes: u32,
    pub gap_shift: u32,
    pub listed_cells: Divisor,
    pub place_per_list: u32,
    pub fetching: u32,

    pub dst_run_count: u32,
    pub dst_run_cells: u32,
    pub dst_run_steps: u32,
    pub stores: u32,
    pub trims: u32,
    pub vectors_per_dst_run: Divisor,
    pub team_distance: Divisor,
    pub loose_per_run: Divisor,
    pub cells_per_sector: Divisor,
    pub teams_log2: u32,
    pub stagger_shift: u32,
    pub stagger_mask: u32,
    pub padding: u32,
    pub slices_cut_runs: u32,
    pub sliced_extent: u32,
    pub slice_extent: u32,
    pub place_per_slice: u32,
    pub bytes_per_slice: i64,

    pub src_runs: Numbering,
    pub cells: Numbering,
    pub dst_runs: Numbering,
    /// There are fewer than 2^31 boxes, so one axis fewer is enough.
    pub outer: [OuterAxis; MAX_RANK - 1],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fetching {
    Lines,
    Pairs,
    PastL1,
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct OuterAxis {
    pub step: [i64; 2],
    pub back: [i64; 2],
    pub boxes: Divisor,
    pub padding: u32,
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Numbering {
    step_bytes: i64,
    step: u32,
    first: u32,
    jump_count: u32,
    padding: u32,
    jumps: [Jump; MOST_JUMPS],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
struct Jump {
    bytes: i64,
    both: u32,
    reciprocal: u32,
}

/// An axis that a [`Numbering`] counts along, and how far one step moves a spot.
#[derive(Debug, Clone, Copy)]
pub struct Digit {
    pub extent: usize,
    pub bytes: usize,
    pub both: u32,
}

impl Numbering {
    /// `first` is the spot of number 0. The fastest digit comes first.
    pub fn new(first: u32, digits: impl Iterator<Item = Digit>) -> Self {
        let mut digits = digits.filter(|digit| digit.extent > 1);
        let Some(mut ended) = digits.next() else { return Self { first, ..Self::default() } };
        let mut numbering =
            Self { step_bytes: ended.bytes as i64, step: ended.both, first, ..Self::default() };
        let mut period = 1;
        // At the end of an axis, a jump undoes all the steps along it and takes one along the next.
        for next in digits {
            period *= ended.extent as u64;
            numbering.jumps[numbering.jump_count as usize] = Jump {
                bytes: next.bytes.wrapping_sub(ended.bytes.wrapping_mul(ended.extent)) as i64,
                both: next.both.wrapping_sub(ended.both.wrapping_mul(ended.extent as u32)),
                reciprocal: (1u64 << 32).div_ceil(period) as u32,
            };
            numbering.jump_count += 1;
            ended = next;
        }
        numbering
    }

    /// A spot as the kernel finds it: the low bits of its `bytes`, and its `both`.
    pub fn spot(&self, number: u32) -> (u32, u32) {
        let moved = |(bytes, both): (u32, u32), times: u32, by_bytes: i64, by_both: u32| {
            let bytes = bytes.wrapping_add(times.wrapping_mul(by_bytes as u32));
            (bytes, both.wrapping_add(times.wrapping_mul(by_both)))
        };
        let stepped = moved((0, self.first), number, self.step_bytes, self.step);
        self.jumps[..self.jump_count as usize].iter().fold(stepped, |spot, jump| {
            let times = (u64::from(number) * u64::from(jump.reciprocal)) >> 32;
            moved(spot, times as u32, jump.bytes, jump.both)
        })
    }
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct CastJob {
    from: u32,
    to: u32,
    scale_bits: u32,
    is_scaled: u16,
    saturates: u16,
}

impl From<Cast> for CastJob {
    fn from(Cast { from, to, scale, saturates }: Cast) -> Self {
        let (scale_bits, is_scaled) = (scale.unwrap_or_default(), scale.is_some().into());
        Self {
            from: from as u32,
            to: to as u32,
            scale_bits,
            is_scaled,
            saturates: saturates.into(),
        }
    }
}
