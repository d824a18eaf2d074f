//! The simulator finishes work at once. In two cases the host is still kept from its results.
//!
//! A flag keeps its old value until the host has waited for it. And where no page can be protected,
//! as on the stack, a result can be replaced by junk. A correct program never notices that.

use std::ops::Range;

use rangemap::{RangeMap, RangeSet};
use simulator::Access;

use super::Memory;
use crate::errors::Result;
use crate::host::Host;

/// As a float of any width it is not a number.
const JUNK: u8 = 0xFF;

/// What becomes of something that the host must not depend on, where that cannot be seen. It is
/// changed for a copy of the program, which then ends in another way if it does depend on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Unwatched {
    /// There has been no such thing so far.
    #[default]
    NotMet,
    /// There is one now, and the server must try to copy the program.
    Met,
    AsItIs,
    /// This is the copy.
    Changed,
    HasNoCopy,
}

impl Unwatched {
    pub fn meet(&mut self) {
        if *self == Self::NotMet {
            *self = Self::Met;
        }
    }
}

impl Memory {
    pub(super) fn keep_old_value(&mut self, host: &mut Host, flag: Range<u64>) -> Result {
        let old = host.program.read_bytes(flag.start, (flag.end - flag.start) as usize)?;
        self.veil.extend(flag.zip(old).map(|(address, byte)| (address..address + 1, byte)));
        Ok(())
    }

    /// Lifts the veil from what the host may now use, and draws it over new results.
    pub fn update_veil(&mut self, host: &mut Host) -> Result {
        let (guarded, unguarded) = self.closed(|access| access != Access::Read);
        let mut wanted = RangeMap::new();
        if !unguarded.is_empty() {
            self.unguarded.meet();
        }
        if self.unguarded == Unwatched::Changed {
            wanted.extend(unguarded.iter().map(|run| (run.clone(), JUNK)));
        }
        let closed = &guarded | &unguarded;
        for (run, &byte) in self.veil.iter() {
            wanted.extend(super::common(&closed, run.clone()).map(|run| (run, byte)));
        }

        let only_in = |one: &RangeMap<u64, u8>, other: &RangeMap<u64, u8>| -> RangeSet<u64> {
            one.iter().flat_map(|(run, _)| other.gaps(run)).collect()
        };
        let changed = &only_in(&self.veil, &wanted) | &only_in(&wanted, &self.veil);
        self.veil = wanted;
        self.blame_first_reads(host, |memory, address| !memory.veil.contains_key(&address));
        for run in changed {
            for (buffer, bytes) in self.parts_of(run) {
                self.send_to_host(host, buffer, bytes)?;
            }
        }
        Ok(())
    }

    /// The veiled parts of `len` bytes at an address, counted from there, with what they show.
    pub(super) fn veiled(&self, start: u64, len: usize) -> Vec<(Range<usize>, u8)> {
        let offset = |address: u64| (address.saturating_sub(start) as usize).min(len);
        let runs = self.veil.overlapping(start..start + len as u64);
        runs.map(|(run, &byte)| (offset(run.start)..offset(run.end), byte)).collect()
    }
}
