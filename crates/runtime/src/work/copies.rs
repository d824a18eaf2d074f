//! Copies of one, two or three dimensions, and the mistakes that can be made with them.

use std::ops::Range;

use simulator::Access;
use zerocopy::{FromBytes, IntoBytes};

use super::unwritten;
use crate::errors::{Code, Result};
use crate::host::{Host, Variable};
use crate::memory::{Kind, Memory, PIECE_BYTES, Unwatched};
use crate::order::{Bytes, Turn, Use};

const SAME_SIZE: &str = "give the host's array and this call the same size, in bytes";

/// One end of a copy.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Side {
    pub address: u64,
    /// Bytes from one row to the next.
    pub pitch: u64,
    /// Rows from one slice to the next.
    pub slice_rows: u64,
}

/// A size or a position, laid out as `cudaExtent` and `cudaPos` are.
#[derive(Debug, Clone, Copy, PartialEq, FromBytes, IntoBytes)]
#[repr(C)]
pub(crate) struct Extent {
    pub row_bytes: u64,
    pub rows: u64,
    pub slices: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Copy {
    pub to: Side,
    pub from: Side,
    pub extent: Extent,
}

/// A `cudaMemcpyKind`. CUDA knows where each pointer is, and only checks that an end that is said
/// to be on the device is not plain memory of the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    FromDevice,
    WithinDevice,
    Any,
}

impl Extent {
    pub fn flat(row_bytes: u64, rows: u64) -> Self {
        Self { row_bytes, rows, slices: 1 }
    }

    pub fn bytes(self) -> u64 {
        self.row_bytes.saturating_mul(self.rows).saturating_mul(self.slices)
    }

    /// The position and length of each piece. Rows that touch on every side are joined.
    pub(super) fn pieces(mut self, sides: &[Side]) -> impl Iterator<Item = (Self, usize)> + use<> {
        if sides.iter().all(|side| side.pitch == self.row_bytes) {
            self = Self { row_bytes: self.row_bytes * self.rows, rows: 1, ..self };
        }
        let rows = (0..self.slices).flat_map(move |z| (0..self.rows).map(move |y| (y, z)));
        rows.flat_map(move |(rows, slices)| {
            (0..self.row_bytes).step_by(PIECE_BYTES).map(move |row_bytes| {
                let len = PIECE_BYTES.min((self.row_bytes - row_bytes) as usize);
                (Self { row_bytes, rows, slices }, len)
            })
        })
    }
}

impl Side {
    pub fn rows(address: u64, pitch: u64) -> Self {
        Self { address, pitch, slice_rows: 0 }
    }

    /// The same memory, from this byte, row and slice on.
    pub fn starting_at(self, position: Extent) -> Self {
        let row = position.slices.wrapping_mul(self.slice_rows).wrapping_add(position.rows);
        let offset = row.wrapping_mul(self.pitch).wrapping_add(position.row_bytes);
        Self { address: self.address.wrapping_add(offset), ..self }
    }

    /// The bytes from the first that is touched to the last.
    fn span(self, extent: Extent) -> u64 {
        let last_slice = (extent.slices - 1).saturating_mul(self.slice_rows);
        let last_row = last_slice.saturating_add(extent.rows - 1);
        last_row.saturating_mul(self.pitch).saturating_add(extent.row_bytes)
    }

    pub(super) fn check(
        self,
        host: &mut Host,
        memory: &Memory,
        role: Role,
        extent: Extent,
    ) -> Result {
        let Role { name, is_on_device } = role;
        if is_on_device && self.address != 0 && memory.near(self.address).is_none() {
            let address = self.address;
            return Err(host.refuse(
                &format!(
                    "needs device memory as its {name}, but {address:#x} is not on the device"
                ),
                "the order is (destination, source, bytes, direction); a `__device__` variable \
                 needs `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`",
            ));
        }
        memory.check_bounds(host, name, self.address, self.span(extent))
    }

    /// The bytes that there is room for. CUDA cannot know that an array of the host is too short.
    pub(super) fn room(
        self,
        host: &mut Host,
        memory: &Memory,
        role: &str,
        extent: Extent,
    ) -> Result<u64> {
        let span = self.span(extent);
        if memory.near(self.address).is_some() {
            return Ok(span);
        }
        let (name, room) = match host.program.heap_bytes_from(self.address)? {
            Some(0) => {
                let help = "keep the host's array alive for as long as a copy or a graph uses it";
                host.refuse(&format!("has a {role} on the host that was freed"), help);
                return Ok(0);
            }
            Some(room) => (String::new(), room),
            None => match host.variable_at(self.address) {
                Some(Variable { name: Some(name), bytes_left }) => {
                    (format!(" `{name}`"), bytes_left)
                }
                Some(Variable { name: None, bytes_left }) if bytes_left < span => {
                    let what =
                        format!("is too long: {span} bytes run past its {role} on the stack");
                    host.refuse(&what, SAME_SIZE);
                    return Ok(0);
                }
                _ => return Ok(span),
            },
        };
        if room < span {
            let needs = format!("it needs {span} bytes of its {role}{name} on the host");
            host.refuse(&format!("is too long: {needs}, which has {room} bytes"), SAME_SIZE);
        }
        Ok(room.min(span))
    }

    pub(super) fn note_use(
        self,
        host: &mut Host,
        memory: &mut Memory,
        turn: &Turn,
        touch: (Access, Extent),
    ) {
        let (access, extent) = touch;
        let Some((buffer, _)) = memory.locate(self.address) else { return };
        let runs = extent.pieces(&[self]).map(|(position, len)| {
            let start = (self.starting_at(position).address - buffer.address()) as usize;
            start..start + len
        });
        let new = Use::new(turn, &host.origin, access, Bytes::exactly(runs));
        memory.note_use(host, turn, buffer, new);
    }
}

pub(super) struct Role {
    pub name: &'static str,
    pub is_on_device: bool,
}

impl Copy {
    pub fn linear(to: u64, from: u64, bytes: u64) -> Self {
        let extent = Extent::flat(bytes, 1);
        Self { to: Side::rows(to, bytes), from: Side::rows(from, bytes), extent }
    }

    /// Refuses what CUDA refuses.
    pub fn check(&self, host: &mut Host, memory: &Memory, direction: Direction) -> Result {
        let Self { to, from, extent } = *self;
        if extent.bytes() == 0 {
            return Ok(());
        }
        Code::INVALID_PITCH.unless(extent.row_bytes <= to.pitch.min(from.pitch))?;
        let role = |name, way| Role {
            name,
            is_on_device: direction == way || direction == Direction::WithinDevice,
        };
        to.check(host, memory, role("destination", Direction::ToDevice), extent)?;
        from.check(host, memory, role("source", Direction::FromDevice), extent)
    }

    pub(super) fn perform(&self, host: &mut Host, memory: &mut Memory, turn: &Turn) -> Result {
        let Self { to, from, extent } = *self;
        if extent.bytes() == 0 {
            return Ok(());
        }
        // A graph may run after its memory was freed.
        self.check(host, memory, Direction::Any)?;
        from.room(host, memory, "source", extent)?;
        // Going past it would wreck the heap or the stack, and the crash would come elsewhere.
        let room = to.room(host, memory, "destination", extent)?;
        unwritten::note_partial_copy(host, memory, self)?;

        let mut holes = Vec::new();
        for (position, len) in extent.pieces(&[to, from]) {
            let [target, source] = [to, from].map(|side| side.starting_at(position).address);
            let len = len.min(room.saturating_sub(target - to.address) as usize);
            match copy_piece(host, memory, target, source, len) {
                Err(failure) if failure == Code::INVALID_VALUE.into() => {
                    let help = "check the host's pointer, and the number of bytes";
                    return Err(host.refuse("runs into memory that the host does not have", help));
                }
                copied => holes.extend(copied?),
            }
        }
        unwritten::judge_copy_to_host(host, memory, self, holes)?;
        from.note_use(host, memory, turn, (Access::Read, extent));
        to.note_use(host, memory, turn, (Access::Write, extent));
        Ok(())
    }
}

/// Gives the parts of the source that were unwritten and have now reached the host. On the device
/// they simply stay unwritten.
fn copy_piece(
    host: &mut Host,
    memory: &mut Memory,
    to: u64,
    from: u64,
    len: usize,
) -> Result<Vec<Range<usize>>> {
    let Some((source, start)) = memory.locate(from) else {
        let bytes = host.program.read_bytes(from, len)?;
        memory.look_for_pointers(&bytes);
        return write(host, memory, to, &bytes).map(|()| Vec::new());
    };
    let part = start..start + len;
    memory.fetch_from_host(host, source, part.clone())?;
    match memory.locate(to).filter(|_| !memory.kind_at(to).is_some_and(Kind::is_on_the_host)) {
        Some((target, offset)) => {
            let has_holes = memory.contents.first_unwritten(source, part.clone()).is_some();
            let may_bring_padding = has_holes && memory.allocation(source).may_hold_structures;
            memory.allocation(target).may_hold_structures |= may_bring_padding;
            memory.contents.copy(source, part, target, offset);
            memory.send_to_host(host, target, offset..offset + len).map(|()| Vec::new())
        }
        None => {
            let bytes = match memory.copied_gaps {
                Unwatched::Changed => memory.as_sent(source, part.clone()).into_owned(),
                _ => memory.contents.bytes(source)[part.clone()].to_vec(),
            };
            let holes = memory.unwritten_runs(source, part);
            write(host, memory, to, &bytes).map(|()| holes)
        }
    }
}

pub(super) fn write(host: &mut Host, memory: &mut Memory, address: u64, bytes: &[u8]) -> Result {
    let Some((buffer, offset)) = memory.locate(address) else {
        return host.program.write(address, bytes);
    };
    memory.contents.write(buffer, offset, bytes);
    memory.send_to_host(host, buffer, offset..offset + bytes.len())
}
