//! What a launch says to a host that runs beside it, through flags in the host's memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::merge::Merger;
use crate::memory::address::HOST_ADDRESSES;
use crate::memory::{GranuleAccess, Overlay};
use crate::program::Program;
use crate::race::{Stamp, Timeline};

impl Program {
    pub(crate) fn uses_system_scope(&self) -> bool {
        self.code.iter().any(|instruction| instruction.opcode.split('.').any(|it| it == "sys"))
    }
}

impl Merger<'_> {
    /// `None` for memory that only the device has.
    fn host_address(&self, array: usize, offset: u64) -> Option<u64> {
        Some(self.global.array(array).address + offset).filter(|&it| it < HOST_ADDRESSES)
    }

    /// The bytes that are meant for the host to see, or to change.
    pub fn flags_among(&self, accesses: &[GranuleAccess]) -> Vec<Range<u64>> {
        let (program, has_system_scope) = (self.program, self.program.uses_system_scope());
        let granule = program.granule(crate::Space::Global) as u64;
        let flags = accesses.iter().filter(|it| {
            has_system_scope && it.stamp.kind().is_strong()
                || program.code[it.stamp.pc()].opcode.contains(".volatile")
        });
        let addresses = flags.filter_map(|it| self.host_address(it.array as usize, it.offset));
        addresses.map(|address| address..address + granule).collect()
    }

    /// For each flag, the bytes whose every access comes before it was set.
    pub fn releases(&self, overlay: &Overlay, timeline: &Timeline) -> Vec<(u64, Vec<Range<u64>>)> {
        let address_at = |position| {
            let (array, offset) = overlay.place_of(position);
            self.host_address(array, offset)
        };
        // A narrower fence does not reach the host.
        let flags = timeline.flag_positions().filter(|_| self.program.uses_system_scope());
        let flags: BTreeMap<_, _> = flags.filter_map(|it| Some((address_at(it)?, it))).collect();
        let mut granules: BTreeMap<u64, (usize, Vec<Stamp>)> = BTreeMap::new();
        overlay.memory.for_each_access(|position, stamp| {
            if let Some(address) = address_at(position).filter(|_| !flags.is_empty()) {
                granules.entry(address).or_insert((position, Vec::new())).1.push(stamp);
            }
        });

        let granule = overlay.memory.granule();
        let released_by = |flag: usize| {
            let is_later = |access: Stamp| !timeline.releases(flag, access);
            let mut runs: Vec<Range<u64>> = Vec::new();
            for (&address, (position, accesses)) in &granules {
                if accesses.iter().copied().any(is_later)
                    || overlay.memory.find_write(*position, granule, is_later).is_some()
                {
                    continue;
                }
                match runs.last_mut() {
                    Some(run) if run.end == address => run.end += granule as u64,
                    _ => runs.push(address..address + granule as u64),
                }
            }
            runs
        };
        flags.iter().map(|(&address, &flag)| (address, released_by(flag))).collect()
    }
}
