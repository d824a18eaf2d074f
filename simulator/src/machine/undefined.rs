//! The bits of a value that nothing has set, and where they came from.

use super::record::ThreadAt;
use crate::Space;
use crate::lanes::{Lanes, Mask, WARP, lanes_where};

/// The undefined bits of one value in each lane. Nearly always there are none, which takes no room.
#[derive(Clone, Default)]
pub(super) struct Undefined(Option<Box<Details>>);

#[derive(Clone)]
struct Details {
    bits: Lanes,
    origins: [Origin; WARP],
}

/// How an undefined value got into a register.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    NeverSet,
    /// It `may_be_padding` if it lay just after written bytes, and has only been moved since.
    Read {
        pc: u32,
        thread: u16,
        space: Space,
        address: u64,
        may_be_padding: bool,
    },
    Shuffle {
        pc: u32,
        thread: u16,
    },
}

impl Origin {
    pub fn read((thread, pc): ThreadAt, space: Space, address: u64) -> Self {
        Self::Read { pc: pc as u32, thread: thread as u16, space, address, may_be_padding: false }
    }

    pub fn may_be_padding(self) -> bool {
        matches!(self, Self::Read { may_be_padding: true, .. })
    }

    pub fn padding_if(mut self, may_be: bool) -> Self {
        if let Self::Read { may_be_padding, .. } = &mut self {
            *may_be_padding = may_be;
        }
        self
    }
}

impl Undefined {
    /// Every bit of every lane is defined.
    pub const NONE: Self = Self(None);

    /// No bit of any lane is defined.
    pub fn all(origin: Origin) -> Self {
        Self(Some(Box::new(Details { bits: [u64::MAX; WARP], origins: [origin; WARP] })))
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }

    #[inline(always)]
    pub fn bits(&self, lane: usize) -> u64 {
        self.0.as_ref().map_or(0, |details| details.bits[lane])
    }

    /// One lane's undefined bits and their origin, if it has any.
    #[inline(always)]
    pub fn of(&self, lane: usize) -> Option<(u64, Origin)> {
        let details = self.0.as_ref().filter(|details| details.bits[lane] != 0)?;
        Some((details.bits[lane], details.origins[lane]))
    }

    /// The lanes that have any undefined bit.
    #[inline(always)]
    pub fn lanes(&self) -> Mask {
        self.0.as_ref().map_or(0, |details| lanes_where(|lane| details.bits[lane] != 0))
    }

    /// Marks more `bits` of one lane as undefined.
    #[inline]
    pub fn mark(&mut self, lane: usize, bits: u64, origin: Origin) {
        if bits != 0 {
            let details = self.0.get_or_insert_with(|| {
                Box::new(Details { bits: [0; WARP], origins: [origin; WARP] })
            });
            (details.bits[lane], details.origins[lane]) = (details.bits[lane] | bits, origin);
        }
    }

    /// Gives one lane the undefined bits that it has in `other`.
    pub fn copy_lane(&mut self, lane: usize, other: &Self) {
        if let Some(details) = &mut self.0 {
            details.bits[lane] = 0;
        }
        if let Some((bits, origin)) = other.of(lane) {
            self.mark(lane, bits, origin);
        }
    }
}
