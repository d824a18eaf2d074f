//! One instruction's access to memory, and the part of it that lies in one array.

use super::warp::Path;
use crate::lanes::{Lanes, Mask};
use crate::memory::{Array, Global, Overlay};
use crate::program::Address;
use crate::race::{Watched, Word};
use crate::{Access, Space};

/// Where the simulator keeps an array's bytes.
#[derive(Clone, Copy)]
pub(super) enum Storage<'a> {
    Shared,
    Local,
    /// The block's copy of global memory, which is checked for races.
    Overlay,
    /// Constant memory, or global memory that nothing has tried to write.
    Unwatched(&'a Array),
}

/// One instruction's access to memory.
#[derive(Clone, Copy)]
pub(super) struct Transfer<'a> {
    pub at: &'a Address,
    pub access: Access,
    pub path: &'a Path,
    pub lanes: Mask,
    pub global: &'a Global<'a>,
    /// The bytes that each lane really moves, if that can be less than `at` says.
    pub lengths: Option<&'a Lanes>,
    /// The addresses, if the simulator works them out itself. Such a transfer is not counted,
    /// unless counting is all that it is for.
    pub addresses: Option<&'a Lanes>,
    pub is_only_counted: bool,
}

/// The lanes of a transfer whose addresses are valid and lie in one array. Usually that is all.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub transfer: Transfer<'a>,
    pub lanes: Mask,
    pub space: Space,
    pub storage: Storage<'a>,
    pub addresses: &'a Lanes,
    /// Where each lane's bytes lie in `storage`.
    pub positions: &'a Lanes,
}

impl<'a> Transfer<'a> {
    pub fn new(
        at: &'a Address,
        access: Access,
        path: &'a Path,
        lanes: Mask,
        global: &'a Global<'a>,
    ) -> Self {
        Self {
            at,
            access,
            path,
            lanes,
            global,
            lengths: None,
            addresses: None,
            is_only_counted: false,
        }
    }

    #[inline(always)]
    pub fn bytes(&self, lane: usize) -> usize {
        self.lengths.map_or(self.at.bytes, |lengths| lengths[lane] as usize)
    }
}

impl Part<'_> {
    /// The lane's address as a flag, unless no other thread has written there or can.
    pub fn flag(&self, lane: usize) -> Option<Word> {
        let is_watched = matches!(self.storage, Storage::Shared | Storage::Overlay);
        is_watched.then(|| Word::at(self.positions[lane] as usize, self.space == Space::Shared))
    }

    /// Cuts an access that is wider than a [`Datum`](crate::memory::Datum) in two. Each piece comes
    /// with the bytes before it.
    #[inline(always)]
    pub fn for_each_piece(&self, mut act: impl FnMut(usize, &Part)) {
        const WIDEST: usize = size_of::<u128>();
        if self.transfer.at.bytes <= WIDEST {
            return act(0, self);
        }
        let at = &Address { bytes: WIDEST, ..*self.transfer.at };
        for skipped in [0, WIDEST] {
            let [addresses, positions] = &[self.addresses, self.positions]
                .map(|starts| starts.map(|start| start.wrapping_add(skipped as u64)));
            act(
                skipped,
                &Part { transfer: Transfer { at, ..self.transfer }, addresses, positions, ..*self },
            );
        }
    }
}

impl Storage<'_> {
    /// The memory, if it is one that is checked for races.
    #[inline(always)]
    pub fn watched<'m>(
        self,
        shared: &'m mut Watched,
        overlay: &'m mut Overlay,
    ) -> Option<&'m mut Watched> {
        match self {
            Self::Shared => Some(shared),
            Self::Overlay => Some(&mut overlay.memory),
            Self::Local | Self::Unwatched(_) => None,
        }
    }
}
