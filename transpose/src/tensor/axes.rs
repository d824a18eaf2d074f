//! Turns the caller's lists into axes, and checks them.

use arrayvec::ArrayVec;

use crate::permutation::Strides;
use crate::{Error, Operand, Permutation};

pub const MAX_RANK: usize = Permutation::MAX_RANK;
/// The search for an element that is named twice gives up after this many steps. A view that was
/// made by slicing and permuting needs one step for each axis.
const MOST_SEARCH_STEPS: usize = 1 << 20;

/// One axis: its length, and the size of its stride in each buffer, in elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    pub src: usize,
    pub dst: usize,
    /// Whether it goes backwards in the source as it goes forwards in the destination.
    pub is_reversed: bool,
}

pub type Axes = ArrayVec<Axis, MAX_RANK>;

impl Axis {
    /// It stands in for an axis that a tensor does not have.
    pub const ONCE: Self = Self::forward(1, 0, 0);

    pub const fn forward(len: usize, src: usize, dst: usize) -> Self {
        Self { len, src, dst, is_reversed: false }
    }

    pub fn stride(&self, operand: Operand) -> usize {
        match operand {
            Operand::Source => self.src,
            Operand::Destination => self.dst,
        }
    }

    /// How far the source moves with one step along it.
    pub fn signed_src(&self) -> i64 {
        if self.is_reversed { -(self.src as i64) } else { self.src as i64 }
    }
}

/// From the lowest element of one buffer to just past the highest. It stays at `usize::MAX` if it
/// overflows.
pub fn extent(axes: &[Axis], operand: Operand) -> usize {
    let spans = axes.iter().map(|axis| (axis.len - 1).saturating_mul(axis.stride(operand)));
    spans.fold(1, usize::saturating_add)
}

pub fn check(permutation: Permutation) -> Result<(), Error> {
    let Permutation { shape, axes, src_strides, dst_strides } = permutation;
    let rank = shape.len();
    if rank > MAX_RANK {
        return Err(Error::TooManyAxes { rank });
    }
    if axes.len() != rank {
        return Err(Error::AxesCount { count: axes.len(), rank });
    }
    let mut counts = src_strides.into_iter().chain(dst_strides).map(Strides::count);
    if let Some(count) = counts.find(|&count| count != rank) {
        return Err(Error::StridesCount { count, rank });
    }
    let mut named = [false; MAX_RANK];
    for &axis in axes {
        if axis >= rank {
            return Err(Error::AxisOutOfRange { axis, rank });
        }
        if std::mem::replace(&mut named[axis], true) {
            return Err(Error::AxisRepeated { axis });
        }
    }
    Ok(())
}

/// The axes that are longer than 1, in the order of the destination, the fastest first.
pub fn list(Permutation { shape, axes, src_strides, dst_strides }: Permutation) -> Axes {
    let dense_src = dense_strides(shape.iter().copied());
    let dense_dst = dense_strides(axes.iter().map(|&axis| shape[axis]));
    let listed = axes.iter().enumerate().rev().map(|(position, &axis)| {
        let (src, src_goes_back) = src_strides.unwrap_or(Strides::Forward(&dense_src)).of(axis);
        let (dst, dst_goes_back) = dst_strides.unwrap_or(Strides::Forward(&dense_dst)).of(position);
        // To go backwards in both buffers pairs up the same elements as to go forwards in both.
        Axis { len: shape[axis], src, dst, is_reversed: src_goes_back != dst_goes_back && src > 0 }
    });
    let mut listed: Axes = listed.filter(|axis| axis.len > 1).collect();
    listed.sort_unstable_by_key(|axis| axis.dst);
    listed
}

/// A stride that overflows stays at `usize::MAX`, for the check of the extents to refuse.
fn dense_strides(
    sides: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
) -> [usize; MAX_RANK] {
    let (mut strides, mut next) = ([0; MAX_RANK], 1usize);
    for (axis, side) in sides.enumerate().rev() {
        strides[axis] = next;
        next = next.saturating_mul(side);
    }
    strides
}

/// Whether two cells may go to the same element of the destination, whose extent must fit an
/// `isize`. They do if some steps along one axis can be undone by steps along the faster ones.
pub fn may_write_twice(axes: &[Axis]) -> bool {
    let mut steps_left = MOST_SEARCH_STEPS;
    axes.iter().enumerate().any(|(position, axis)| {
        let faster = &axes[..position];
        let reach = extent(faster, Operand::Destination);
        let distances = (1..axis.len).map(|steps| steps * axis.dst);
        distances
            .take_while(|&distance| distance < reach)
            .any(|distance| may_cover(faster, distance, &mut steps_left))
    })
}

/// Whether steps along these axes, forwards or backwards, may add up to `distance`.
fn may_cover(axes: &[Axis], distance: usize, steps_left: &mut usize) -> bool {
    let Some((slowest, faster)) = axes.split_last() else { return distance == 0 };
    if *steps_left == 0 {
        return true;
    }
    *steps_left -= 1;
    // The faster axes must be able to make up for what the slowest leaves over.
    let slack = extent(faster, Operand::Destination) as i128 - 1;
    let (distance, stride, most) = (distance as i128, slowest.dst as i128, slowest.len as i128 - 1);
    let first = -((slack - distance).div_euclid(stride).min(most));
    let last = (distance + slack).div_euclid(stride).min(most);
    (first..=last).any(|steps| {
        may_cover(faster, (distance - steps * stride).unsigned_abs() as usize, steps_left)
    })
}
