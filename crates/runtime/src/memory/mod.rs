//! Device, managed and pinned memory: who owns an address, and whether it may still be used.

mod clashes;
mod flags;
mod guard;
mod holes;
mod instructions;
mod marks;
mod mirror;
mod names;
mod veil;

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::{RangeMap, RangeSet};
use simulator::Buffer;

pub(crate) use guard::Touch;
pub(crate) use holes::FILL_FIRST;
pub(crate) use mirror::{PIECE_BYTES, WAIT_FIRST};
pub(crate) use veil::Unwatched;

use crate::errors::{Code, Result};
use crate::host::{Host, Origin};
use crate::order::Uses;

/// What an H100 80GB HBM3 has.
pub(crate) const TOTAL_BYTES: u64 = 85_017_493_504;
/// An address up to this far past the start of device memory is taken as a stray index into it.
const REACH: u64 = 1 << 38;
/// The host's addresses are below this, and the device's above.
const HOST_ADDRESSES: u64 = 1 << 48;
/// Left unused after managed and pinned memory, so that an index past the end hits no neighbour.
const GAP_BYTES: usize = 64 << 10;

/// A hole in a structure is shorter than its widest field.
pub(crate) const LONGEST_PADDING: usize = 7;

pub(crate) const FREE_LATER: &str = "free memory only after its last use";
pub(crate) const COUNT_BYTES: &str =
    "the size of a copy is in bytes: multiply the number of elements by their `sizeof`";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    /// From `cudaMallocAsync`.
    Pooled,
    /// A `__device__` or `__constant__` variable.
    Variable,
    Managed,
    /// A `__managed__` variable.
    ManagedVariable,
    Pinned,
    /// The program's own memory, after `cudaHostRegister`.
    Registered,
}

impl Kind {
    /// Whether the host can use it too. The bytes in the program are then the true ones.
    pub fn is_mapped(self) -> bool {
        self.is_managed() || self.is_on_the_host()
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Self::Managed | Self::ManagedVariable)
    }

    pub fn is_on_the_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered)
    }

    fn description(self) -> &'static str {
        match self {
            Self::Device | Self::Pooled => "device memory, which `cudaFree` frees",
            Self::Managed => "managed memory, which `cudaFree` frees",
            Self::Pinned => "pinned memory, which `cudaFreeHost` frees",
            Self::Registered => "registered memory, which `cudaHostUnregister` gives back",
            Self::Variable | Self::ManagedVariable => "a variable, which is never freed",
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Allocation {
    pub buffer: Buffer,
    pub kind: Kind,
    pub len: u64,
    /// For pitched memory, the bytes of a row that are in use, and the pitch.
    pub rows: Option<(u64, u64)>,
    /// Whether a kernel could have its address. Most pinned memory is only ever copied.
    pub kernels_know_it: bool,
    /// Whether the host or a kernel that wrote it could have taken it for structures, which have padding.
    pub may_hold_structures: bool,
    /// The call that frees it. A free in a stream takes effect later.
    pub freed_by: Option<Origin>,
    /// The last copy from the host, if that filled only the start.
    pub partly_filled: Option<PartialCopy>,
    /// A copy to the host that took only the start, if no other copy took more.
    pub partly_fetched: Option<PartialCopy>,
    pub was_fetched: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct PartialCopy {
    pub bytes: u64,
    pub by: Origin,
}

impl Allocation {
    pub fn start(&self) -> u64 {
        self.buffer.address()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Memory {
    /// The contents, as kernels see them.
    pub contents: simulator::Memory,
    /// By their first address.
    pub allocations: BTreeMap<u64, Allocation>,
    pub allocated_bytes: u64,
    uses: Uses,
    guard: guard::Guard,
    holes: holes::Holes,
    flags: flags::Flags,
    /// The flags that kernels are waiting for the host to set.
    pub awaited: RangeSet<u64>,
    /// The bytes that the host is shown in place of the true ones, by address.
    veil: RangeMap<u64, u8>,
    /// Results on pages that cannot be protected, and holes on pages that had to be opened.
    pub unguarded: Unwatched,
    pub open_holes: Unwatched,
    /// Unwritten bytes that a copy has brought to the host, and that may be padding.
    pub copied_gaps: Unwatched,
}

impl Memory {
    /// The allocation that an address belongs to. It may have been freed, and an address on the
    /// device may lie past its end.
    pub fn near(&self, address: u64) -> Option<&Allocation> {
        let (start, allocation) = self.allocations.range(..=address).next_back()?;
        let reach = if allocation.kind.is_mapped() { allocation.len } else { REACH };
        (address - start < reach).then_some(allocation)
    }

    /// The same, if the address may be used.
    pub fn live(&self, address: u64) -> Result<&Allocation> {
        let is_live = |it: &&Allocation| !self.is_freed(it) && address - it.start() < it.len;
        Ok(self.near(address).filter(is_live).ok_or(Code::INVALID_VALUE)?)
    }

    pub fn kind_at(&self, address: u64) -> Option<Kind> {
        self.near(address).map(|allocation| allocation.kind)
    }

    /// The buffer, and the offset into it.
    pub fn locate(&self, address: u64) -> Option<(Buffer, usize)> {
        self.near(address).map(|it| (it.buffer, (address - it.start()) as usize))
    }

    /// The part of a buffer that lies at these addresses.
    fn part_at(&self, buffer: Buffer, run: Range<u64>) -> Range<usize> {
        let len = self.contents.len(buffer);
        let offset = |address: u64| len.min(address.saturating_sub(buffer.address()) as usize);
        offset(run.start)..offset(run.end)
    }

    pub fn allocation(&mut self, buffer: Buffer) -> &mut Allocation {
        self.allocations.get_mut(&buffer.address()).expect("every buffer in use is listed")
    }

    pub fn is_freed(&self, allocation: &Allocation) -> bool {
        self.contents.is_freed(allocation.buffer)
    }

    pub fn name(&self, buffer: Buffer) -> &str {
        self.contents.name(buffer)
    }

    /// The managed, pinned and registered memory that has not been freed, by address.
    fn mapped(&self) -> impl DoubleEndedIterator<Item = &Allocation> {
        let on_the_host = self.allocations.range(..HOST_ADDRESSES).map(|(_, it)| it);
        on_the_host.filter(|allocation| !self.is_freed(allocation))
    }

    /// New memory, whose address the program will keep at `pointer`.
    pub fn allocate(&mut self, host: &mut Host, kind: Kind, len: u64, pointer: u64) -> Result<u64> {
        if len == 0 {
            return Ok(0);
        }
        Code::OUT_OF_MEMORY.unless(len <= TOTAL_BYTES - self.allocated_bytes)?;
        if Vec::<u8>::new().try_reserve_exact(len as usize).is_err() {
            let what = format!("an allocation of {len} bytes, more than this computer has,");
            return Err(host.unsupported(&what));
        }
        let name = self.name_for_new(host, pointer);
        let buffer = if kind.is_mapped() {
            let address = host.program.map(len as usize + GAP_BYTES)?;
            self.buffer_at(&name, address, len)?
        } else {
            self.contents.allocate(&name, len as usize)
        };
        self.allocated_bytes += len;
        self.add(kind, buffer);
        self.send_to_host(host, buffer, 0..len as usize)?;
        Ok(buffer.address())
    }

    /// Lets kernels use the program's own memory.
    pub fn register(&mut self, host: &mut Host, start: u64, len: u64) -> Result {
        let last = start.saturating_add(len.saturating_sub(1));
        let mut inside = self.allocations.range(start..=last);
        let is_free = self.near(start).is_none() && inside.next().is_none();
        Code::HOST_MEMORY_ALREADY_REGISTERED.unless(is_free)?;
        Code::INVALID_VALUE.unless(len > 0)?;
        host.program.read::<u8>(last)?;
        let name = self.name_for_new(host, start);
        let buffer = self.buffer_at(&name, start, len)?;
        self.contents.write(buffer, 0, &host.program.read_bytes(start, len as usize)?);
        self.add(Kind::Registered, buffer);
        Ok(())
    }

    fn buffer_at(&mut self, name: &str, address: u64, len: u64) -> Result<Buffer> {
        let buffer = self.contents.allocate_at(name, address, len as usize);
        Ok(buffer.map_err(|_| Code::INVALID_VALUE)?)
    }

    fn name_for_new(&self, host: &mut Host, variable: u64) -> String {
        let number = self.allocations.len() + 1;
        names::of_allocation(host, variable).unwrap_or_else(|| format!("allocation {number}"))
    }

    pub fn add(&mut self, kind: Kind, buffer: Buffer) {
        let allocation = Allocation {
            buffer,
            kind,
            len: self.contents.len(buffer) as u64,
            rows: None,
            kernels_know_it: !kind.is_on_the_host(),
            may_hold_structures: false,
            freed_by: None,
            partly_filled: None,
            partly_fetched: None,
            was_fetched: false,
        };
        self.allocations.insert(buffer.address(), allocation);
    }

    /// Checks that a call may free this address, which must be of one of these kinds.
    pub fn begin_free(&mut self, host: &mut Host, address: u64, kinds: &[Kind]) -> Result<Buffer> {
        let Some(allocation) = self.near(address) else {
            let what = format!("is given {address:#x}, which CUDA did not allocate");
            return Err(host.refuse(&what, "memory from `malloc` is freed by `free`"));
        };
        let (buffer, name) = (allocation.buffer, self.name(allocation.buffer));
        if allocation.freed_by.is_some() || self.is_freed(allocation) {
            let what = format!("frees {}", self.name_of_freed(host, allocation));
            return Err(host.refuse(&what, "free each allocation once"));
        }
        if !kinds.contains(&allocation.kind) {
            let what = format!("is given `{name}`, but that is {}", allocation.kind.description());
            return Err(host.refuse(&what, "free memory with the call that matches its kind"));
        }
        if address != allocation.start() {
            let what = format!("is given byte {} of `{name}`", address - allocation.start());
            return Err(host.refuse(&what, "pass the very pointer that the allocation gave"));
        }
        self.allocation(buffer).freed_by = Some(host.origin.clone());
        Ok(buffer)
    }

    pub fn release(&mut self, host: &mut Host, buffer: Buffer) -> Result {
        let Allocation { kind, len, .. } = *self.allocation(buffer);
        self.contents.free(buffer);
        self.holes.forget(buffer);
        match kind {
            Kind::Variable => {}
            // The host goes on using these addresses.
            Kind::Registered | Kind::ManagedVariable => {
                self.allocations.remove(&buffer.address());
            }
            Kind::Device | Kind::Pooled => self.allocated_bytes -= len,
            Kind::Managed | Kind::Pinned => {
                self.allocated_bytes -= len;
                host.program.release(buffer.address(), len as usize + GAP_BYTES)?;
            }
        }
        Ok(())
    }

    pub fn release_all(&mut self, host: &mut Host) -> Result {
        let live = self.allocations.values().filter(|it| !self.is_freed(it));
        let buffers: Vec<_> = live.map(|allocation| allocation.buffer).collect();
        buffers.into_iter().try_for_each(|buffer| self.release(host, buffer))
    }

    /// As in "`d_in`, which was freed on line 12".
    pub fn name_of_freed(&self, host: &mut Host, allocation: &Allocation) -> String {
        let name = self.name(allocation.buffer);
        match allocation.freed_by.as_ref().and_then(|call| host.site_of(call)) {
            Some(site) => format!("`{name}`, which was freed on line {}", site.line),
            None => format!("`{name}`, which was freed before"),
        }
    }

    /// Refuses a call that needs `len` bytes from `address` on as its `role`, if they are not all
    /// there. Any address that is not CUDA's own passes.
    pub fn check_bounds(&self, host: &mut Host, role: &str, address: u64, len: u64) -> Result {
        if address == 0 {
            let help = "allocate the memory first, and check that the allocation succeeds";
            return Err(host.refuse(&format!("is given a null pointer as its {role}"), help));
        }
        let Some(allocation) = self.near(address) else { return Ok(()) };
        if self.is_freed(allocation) {
            let what = format!("uses {}", self.name_of_freed(host, allocation));
            return Err(host.refuse(&what, FREE_LATER));
        }
        let offset = address - allocation.start();
        if offset.saturating_add(len) <= allocation.len {
            return Ok(());
        }
        let start = if offset > 0 { format!(" from byte {offset}") } else { String::new() };
        let what = format!(
            "is too long: it needs {len} bytes{start} of its {role} `{}`, which has {} bytes",
            self.name(allocation.buffer),
            allocation.len
        );
        Err(host.refuse(&what, "give the allocation and this call the same size, in bytes"))
    }

    /// A number that stays the same if the cells of a buffer only change places.
    pub fn checksum_in_any_order(&self) -> u64 {
        let buffers = self.allocations.values().map(|it| self.contents.bytes(it.buffer));
        let cells = buffers.flat_map(|bytes| bytes.chunks(size_of::<u32>()));
        cells.map(xxhash_rust::xxh3::xxh3_64).fold(0, u64::wrapping_add)
    }
}

fn addresses(buffer: Buffer, bytes: &Range<usize>) -> Range<u64> {
    buffer.address() + bytes.start as u64..buffer.address() + bytes.end as u64
}

/// The parts of a run that are in a set.
fn common(set: &RangeSet<u64>, run: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    set.overlapping(run.clone()).map(move |it| it.start.max(run.start)..it.end.min(run.end))
}
