//! Work that writes memory and reads none: a `memset`, or the numbers that cuRAND has drawn.

use std::rc::Rc;

use simulator::{Access, Buffer};

use super::copies::{Extent, Role, Side, write};
use crate::errors::{Code, Result};
use crate::host::Host;
use crate::memory::{Kind, Memory};
use crate::order::Turn;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fill {
    pub to: Side,
    pub extent: Extent,
    /// One element, of 1, 2 or 4 bytes.
    pub pattern: Vec<u8>,
}

/// A fill of the device's memory, with its buffer and the version that it left that with.
pub(super) type Filled = (Fill, Buffer, u64);

/// Bytes that are known when the work is asked for.
#[derive(Debug, Clone)]
pub(crate) struct Store {
    pub address: u64,
    pub bytes: Rc<[u8]>,
}

impl Fill {
    /// The width is in elements here, and each is the lowest `element_bytes` of `value`.
    pub fn new(to: Side, value: u32, element_bytes: usize, elements: Extent) -> Self {
        let row_bytes = elements.row_bytes.saturating_mul(element_bytes as u64);
        let pitch = if elements.rows == 1 && elements.slices == 1 { row_bytes } else { to.pitch };
        Self {
            to: Side { pitch, ..to },
            pattern: value.to_le_bytes()[..element_bytes].to_vec(),
            extent: Extent { row_bytes, ..elements },
        }
    }

    pub fn check(&self, host: &mut Host, memory: &Memory) -> Result {
        if self.extent.bytes() == 0 {
            return Ok(());
        }
        let is_aligned = self.to.address.is_multiple_of(self.pattern.len() as u64);
        Code::INVALID_VALUE.unless(is_aligned && self.extent.row_bytes <= self.to.pitch)?;
        self.to.check(host, memory, Role { name: "destination", is_on_device: true }, self.extent)
    }

    /// Timing loops clear the cache with the same large fill before every launch. So a fill is
    /// left out if it is the `last` one, and its buffer is as that left it.
    pub(super) fn perform(
        &self,
        host: &mut Host,
        memory: &mut Memory,
        turn: &Turn,
        last: &mut Option<Filled>,
    ) -> Result {
        if self.extent.bytes() == 0 {
            return Ok(());
        }
        self.check(host, memory)?;
        if last.is_none() || *last != self.as_filled(memory) {
            let mut piece = Vec::new();
            for (position, len) in self.extent.pieces(&[self.to]) {
                if piece.len() != len {
                    piece = self.pattern.repeat(len / self.pattern.len());
                }
                write(host, memory, self.to.starting_at(position).address, &piece)?;
            }
            *last = self.as_filled(memory);
        }
        self.to.note_use(host, memory, turn, (Access::Write, self.extent));
        Ok(())
    }

    /// `None` for memory that the host can change unseen.
    fn as_filled(&self, memory: &Memory) -> Option<Filled> {
        let (buffer, _) = memory.locate(self.to.address)?;
        let is_mapped = memory.kind_at(self.to.address).is_some_and(Kind::is_mapped);
        (!is_mapped).then(|| (self.clone(), buffer, memory.contents.version(buffer)))
    }
}

impl Store {
    /// Refuses an array that is too short, or is not on the side that is to fill it.
    pub fn check(
        host: &mut Host,
        memory: &Memory,
        address: u64,
        len: u64,
        is_for_the_host: bool,
    ) -> Result {
        let (to, extent) = (Side::rows(address, len), Extent::flat(len, 1));
        memory.check_bounds(host, "array", address, len)?;
        let kind = memory.kind_at(address);
        if !is_for_the_host && kind.is_none() {
            let help = "allocate it with `cudaMalloc`, or use `curandCreateGeneratorHost`";
            return Err(host.refuse("is given the host's memory as its array", help));
        }
        if is_for_the_host && kind.is_some_and(|kind| !kind.is_mapped()) {
            let help = "a generator for the device comes from `curandCreateGenerator`";
            return Err(host.refuse("is given the device's memory as its array", help));
        }
        Code::INVALID_VALUE.unless(to.room(host, memory, "array", extent)? == len)
    }

    pub(super) fn perform(&self, host: &mut Host, memory: &mut Memory, turn: &Turn) -> Result {
        let (address, len) = (self.address, self.bytes.len() as u64);
        // A graph may run after its memory was freed.
        Self::check(host, memory, address, len, false)?;
        write(host, memory, address, &self.bytes)?;
        let touch = (Access::Write, Extent::flat(len, 1));
        Side::rows(address, len).note_use(host, memory, turn, touch);
        Ok(())
    }
}
