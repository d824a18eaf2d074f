//! A warp's 32 lanes: one value each, or a set of them.

pub(crate) const WARP: usize = 32;

/// One value for each lane.
pub(crate) type Lanes = [u64; WARP];

/// A set of lanes: bit `i` stands for lane `i`.
pub(crate) type Mask = u32;

pub(crate) fn members(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub(crate) fn contains(mask: Mask, lane: usize) -> bool {
    mask >> lane & 1 == 1
}

pub(crate) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

#[inline(always)]
pub(crate) fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    (0..WARP).fold(0, |mask, lane| mask | Mask::from(test(lane)) << lane)
}
