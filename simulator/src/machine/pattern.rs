//! How a warp's addresses lie relative to each other. An instruction's next request nearly always
//! has the pattern of its last, in another place. So what depends only on that is worked out once.

use crate::Space;
use crate::cost::{Cost, Request, SECTOR_BYTES, WORD_BYTES};
use crate::lanes::{Lanes, Mask, WARP, contains, members};

pub(super) const HALF_WARP: usize = WARP / 2;

/// How the addresses of half a warp lie. The first two can be read with no look at each lane.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Same,
    Consecutive,
    Scattered,
}

impl Shape {
    fn of(distances: &[u64], bytes: usize) -> Self {
        let all_steps_are =
            |step| distances.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step);
        if all_steps_are(0) {
            Self::Same
        } else if all_steps_are(bytes as u64) {
            Self::Consecutive
        } else {
            Self::Scattered
        }
    }
}

/// A long loop has more patterns than the host's first cache holds. So the small fields share one
/// cache line with the first cost, and a whole warp's request reads only `distances` besides.
#[repr(C, align(64))]
pub(super) struct Pattern {
    /// Each active lane's distance from the lane with the lowest address.
    pub distances: Lanes,
    /// All ones for each active lane, and zero for the others.
    is_active: Lanes,
    pub lowest_lane: usize,
    pub greatest_distance: u64,
    active: Mask,
    space: Space,
    pub halves: [Shape; 2],
    /// Whether every distance is a multiple of the size of the access.
    pub is_aligned: bool,
    /// The cost, for each place within a sector or a word at which the pattern has started.
    costs: [Option<Cost>; SECTOR_BYTES as usize],
}

impl Pattern {
    pub fn new(space: Space, request: &Request) -> Self {
        let Request { active, ref addresses, bytes, .. } = *request;
        let is_active =
            std::array::from_fn(|lane| if contains(active, lane) { u64::MAX } else { 0 });
        let lowest_lane = members(active).min_by_key(|&lane| addresses[lane]).unwrap_or(0);
        let distances: Lanes = std::array::from_fn(|lane| {
            addresses[lane].wrapping_sub(addresses[lowest_lane]) & is_active[lane]
        });
        Self {
            space,
            active,
            is_active,
            lowest_lane,
            greatest_distance: distances.into_iter().max().unwrap_or(0),
            is_aligned: distances.iter().all(|distance| distance & (bytes as u64 - 1) == 0),
            halves: [0, HALF_WARP].map(|first| Shape::of(&distances[first..][..HALF_WARP], bytes)),
            distances,
            costs: Default::default(),
        }
    }

    /// Whether the `active` lanes of `addresses` lie in this pattern, in the bits of `width`.
    #[inline(always)]
    pub fn fits(&self, space: Space, active: Mask, addresses: &Lanes, width: u64) -> bool {
        let lowest = addresses[self.lowest_lane];
        let error = |lane: usize| addresses[lane].wrapping_sub(lowest) ^ self.distances[lane];
        let mut misfit = 0;
        if active == Mask::MAX {
            for lane in 0..WARP {
                misfit |= error(lane);
            }
        } else {
            for lane in 0..WARP {
                misfit |= error(lane) & self.is_active[lane];
            }
        }
        (self.space, self.active, misfit & width) == (space, active, 0)
    }

    /// What the pattern costs if it starts at `lowest`, once that is known.
    #[inline(always)]
    pub fn cost(&mut self, lowest: u64) -> &mut Option<Cost> {
        let unit = if self.space == Space::Global { SECTOR_BYTES } else { WORD_BYTES };
        &mut self.costs[(lowest & (unit - 1)) as usize]
    }
}
