//! What one warp's access costs: sectors in global memory, wavefronts in shared memory.
//!
//! ```
//! use simulator::{Access, cost::Request};
//!
//! let column = |width: u64| Request::new(Access::Read, 4, |lane| Some(lane as u64 * width * 4));
//! assert_eq!(column(32).wavefronts().actual, 32);
//! assert_eq!(column(33).wavefronts().actual, 1);
//! ```

use crate::Access;
use crate::lanes::{Lanes, Mask, WARP, contains, lanes_where, members};

/// Global memory moves in aligned pieces of this size.
pub const SECTOR_BYTES: u64 = 32;
/// Shared memory has this many banks.
pub const BANKS: usize = 32;
/// Each bank serves one word of this size in a wavefront.
pub const WORD_BYTES: u64 = 4;

/// One load or store by one warp.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub(crate) access: Access,
    pub(crate) bytes: usize,
    pub(crate) active: Mask,
    pub(crate) addresses: Lanes,
}

/// A count beside the least that the same bytes could have cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cost {
    /// What it cost.
    pub actual: u64,
    /// What it would have cost with the best addresses.
    pub ideal: u64,
}

impl Cost {
    /// The part that better addresses would save.
    pub fn waste(self) -> u64 {
        self.actual.saturating_sub(self.ideal)
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.actual += other.actual;
        self.ideal += other.ideal;
    }
}

impl Request {
    /// Each lane moves `bytes` (1, 2, 4, 8, 16 or 32) at its aligned address; `None` is an idle
    /// lane.
    pub fn new(access: Access, bytes: usize, address: impl Fn(usize) -> Option<u64>) -> Self {
        Self {
            access,
            bytes: bytes.clamp(1, 32),
            active: lanes_where(|lane| address(lane).is_some()),
            addresses: std::array::from_fn(|lane| address(lane).unwrap_or(0)),
        }
    }

    /// Whether it loads, stores or updates.
    pub fn access(&self) -> Access {
        self.access
    }

    /// The bytes that each lane moves.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A lane's address, if it takes part.
    pub fn address(&self, lane: usize) -> Option<u64> {
        (lane < WARP && contains(self.active, lane)).then(|| self.addresses[lane])
    }

    /// The sectors that the request touches in global memory.
    pub fn sectors(&self) -> Cost {
        let mut scratch = [0; WARP];
        let addresses = self.sorted(self.active, &mut scratch);
        let distinct = |size: u64| {
            let steps = addresses.windows(2).filter(|pair| pair[0] / size != pair[1] / size);
            steps.count() as u64 + u64::from(!addresses.is_empty())
        };
        Cost {
            actual: distinct(SECTOR_BYTES),
            ideal: (distinct(1) * self.bytes as u64).div_ceil(SECTOR_BYTES),
        }
    }

    /// The passes that the banks need to serve the request from shared memory.
    pub fn wavefronts(&self) -> Cost {
        let lanes = self.lanes_per_phase();
        let mut cost = Cost::default();
        for start in (0..WARP).step_by(lanes) {
            let phase = self.active & (Mask::MAX >> (WARP - lanes) << start);
            cost += Cost { actual: self.busiest_bank(phase), ideal: u64::from(phase != 0) };
        }
        cost
    }

    /// The banks serve 128 bytes at a time, so wide accesses go a half or a quarter warp at a time.
    pub fn lanes_per_phase(&self) -> usize {
        let lanes = WARP / self.bytes.div_ceil(WORD_BYTES as usize).next_power_of_two();
        let merged =
            lanes < WARP && self.access == Access::Read && (self.paired(1) || self.paired(2));
        if merged { 2 * lanes } else { lanes }
    }

    /// Whether every lane shares its address with lane `i ^ distance`, or that lane is idle.
    fn paired(&self, distance: usize) -> bool {
        members(self.active).all(|lane| {
            self.address(lane ^ distance).is_none_or(|other| other == self.addresses[lane])
        })
    }

    /// The most distinct words in one bank. Aligned wide accesses that share their first bank
    /// share the rest too, so the first word of each is enough.
    fn busiest_bank(&self, phase: Mask) -> u64 {
        let mut words_in_bank = [0u8; BANKS];
        for word in pieces(self.sorted(phase, &mut [0; WARP]), WORD_BYTES) {
            words_in_bank[word as usize % BANKS] += 1;
        }
        words_in_bank.into_iter().max().map_or(0, u64::from)
    }

    fn sorted<'a>(&self, lanes: Mask, scratch: &'a mut Lanes) -> &'a [u64] {
        let addresses = &mut scratch[..lanes.count_ones() as usize];
        for (slot, lane) in addresses.iter_mut().zip(members(lanes)) {
            *slot = self.addresses[lane];
        }
        addresses.sort_unstable();
        addresses
    }
}

/// The distinct pieces of `size` bytes that sorted addresses fall into.
fn pieces(sorted: &[u64], size: u64) -> impl Iterator<Item = u64> {
    sorted.chunk_by(move |a, b| a / size == b / size).map(move |run| run[0] / size)
}
