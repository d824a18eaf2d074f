//! The argument of the kernels for boxes. `kernels/box.cuh` and `kernels/cast.cuh` hold the same
//! structs, and explain their fields.

use crate::Cast;
use crate::plan::divisor::Divisor;
use crate::tensor::MAX_RANK;

/// A box has at most 2^16 cells, so at most 16 of its axes are longer than 1.
pub const MOST_INNER_AXES: usize = 16;
/// Where a run's shift lies in a term of a place. See `find_places` in `kernels/places.cuh`.
pub const SHIFT_BIT: u32 = 28;

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct BoxJob {
    pub src_extent: i64,
    pub src_span: i64,
    pub src_first: i64,
    pub boxes: u32,
    pub boxes_per_block: u32,
    pub blocks_abreast: Divisor,
    pub outer_count: u32,
    pub trimmed_axis: i32,
    pub cast: CastJob,
    pub stage_bytes: u32,
    pub prepares_first: u32,
    pub teams_log2: u32,
    pub swizzle_shift: u32,
    pub stagger_shift: u32,
    pub first_place: u32,
    pub step: u32,
    pub jump_count: u32,
    pub padding: u32,
    pub jumps: [Jump; MOST_INNER_AXES],
    pub src: Runs,
    pub dst: Runs,
    /// There are fewer than 2^31 boxes, so one axis fewer is enough.
    pub outer: [OuterAxis; MAX_RANK - 1],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct OuterAxis {
    pub strides: [i64; 2],
    pub last_start: i64,
    pub boxes: Divisor,
    pub step: u32,
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct InnerAxis {
    pub stride_bytes: i64,
    pub extent: Divisor,
    pub place_step: u32,
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Runs {
    pub count: u32,
    pub length: u32,
    pub vectors_per_run: Divisor,
    pub axis_count: u32,
    pub axes: [InnerAxis; MOST_INNER_AXES],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Jump {
    pub reciprocal: u32,
    pub distance: u32,
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct CastJob {
    from: u32,
    to: u32,
    scale_bits: u32,
    is_scaled: u32,
}

impl From<Cast> for CastJob {
    fn from(Cast { from, to, scale }: Cast) -> Self {
        let (scale_bits, is_scaled) = (scale.unwrap_or_default(), scale.is_some().into());
        Self { from: from as u32, to: to as u32, scale_bits, is_scaled }
    }
}

/// Puts `items` at the start of `slots`, and returns their number.
pub fn fill<T>(slots: &mut [T], items: impl Iterator<Item = T>) -> u32 {
    items.enumerate().map(|(index, item)| slots[index] = item).count() as u32
}
