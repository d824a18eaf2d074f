//! Who made an access, with which instruction, and when. Every granule keeps several stamps, so a
//! stamp is packed into 8 bytes.

use super::Kind;
use crate::limits;

/// A stamp is never a multiple of this, since its lowest bits are its kind.
pub(super) const KINDS: u64 = 16;
const IN_SHARED: u64 = KINDS;
const THREAD_SHIFT: u32 = 5;
const PC_SHIFT: u32 = THREAD_SHIFT + 10;
const _: () = assert!(limits::INSTRUCTIONS < 1 << (u32::BITS - PC_SHIFT));

/// The time of an asynchronous copy that its thread has not waited for yet.
const IN_FLIGHT: u32 = u32::MAX;

/// From the top: 32 bits of time, the pc, the thread, whether the memory is shared, and the kind.
/// The time also tells the block, since only one block runs at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    #[inline(always)]
    pub fn new(time: u32, (thread, pc): (usize, usize), kind: Kind, in_shared: bool) -> Self {
        let who = (pc << PC_SHIFT | thread << THREAD_SHIFT) as u64;
        Self(u64::from(time) << 32 | who | (u64::from(in_shared) * IN_SHARED) | kind as u64)
    }

    /// The access of an asynchronous copy, which may happen at any moment until it is waited for.
    pub fn in_flight(self) -> Self {
        self.with_time(IN_FLIGHT)
    }

    pub fn is_in_flight(self) -> bool {
        self.time() == IN_FLIGHT
    }

    /// What the [`Clock`](super::Clock) showed.
    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn pc(self) -> usize {
        (self.0 as u32 >> PC_SHIFT) as usize
    }

    pub fn thread(self) -> usize {
        ((self.0 as u32 % (1 << PC_SHIFT)) >> THREAD_SHIFT) as usize
    }

    pub fn is_in_shared(self) -> bool {
        self.0 & IN_SHARED != 0
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[(self.0 % KINDS) as usize - 1]
    }

    #[inline(always)]
    pub fn has_kind_of(self, other: Self) -> bool {
        self.0 % KINDS == other.0 % KINDS
    }

    /// The same access by the thread that is `lanes` further on.
    pub fn plus_lanes(self, lanes: usize) -> Self {
        Self(self.0 + ((lanes as u64) << THREAD_SHIFT))
    }

    pub fn with_time(self, time: u32) -> Self {
        Self(u64::from(time) << 32 | self.0 & u64::from(u32::MAX))
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self(self.0 - self.0 % KINDS + kind as u64)
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        (!bits.is_multiple_of(KINDS)).then_some(Self(bits))
    }
}
