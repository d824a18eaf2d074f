//! Device memory as the caller sees it: buffers that last from one launch to the next.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Array;
use super::address::{FIRST_BUFFER, GLOBAL, HOST_ADDRESSES};
use super::sparse::Sparse;
use crate::error::{Error, Result};

/// An address up to this far from a buffer at a host address is taken as a stray index into it.
const NEAR_BYTES: u64 = 64 << 10;

/// The device memory that launches work on. What one launch wrote is there for the next.
///
/// The methods that take a [`Buffer`] panic if it came from another `Memory`. Those that take a
/// range also panic if it is not inside the buffer, or if the buffer was freed.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub(super) arrays: Vec<Array>,
    versions: Vec<u64>,
    /// The buffers at addresses that the caller chose, by their first byte. They never overlap.
    at_host_addresses: BTreeMap<u64, Buffer>,
}

/// A handle to one allocation in a [`Memory`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Buffer {
    pub(super) index: usize,
    address: u64,
}

impl Buffer {
    /// The pointer to pass to a kernel. Unless the caller chose it, it is a multiple of 256 like
    /// `cudaMalloc`'s, and lies above every address of the host.
    pub fn address(self) -> u64 {
        self.address
    }
}

impl Memory {
    /// A device with nothing allocated.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allocates a buffer of data that the kernel may read. Faults call it `name`.
    pub fn initialized(&mut self, name: &str, bytes: Vec<u8>) -> Buffer {
        self.add(Array::new(name, self.next_address(), bytes, true))
    }

    /// Allocates a buffer whose contents are junk: using a byte before writing it is a fault.
    pub fn unwritten(&mut self, name: &str, junk: Vec<u8>) -> Buffer {
        self.add(Array::new(name, self.next_address(), junk, false))
    }

    /// Allocates `len` unwritten bytes. They take up none of the host's memory until they are used.
    pub fn allocate(&mut self, name: &str, len: usize) -> Buffer {
        self.unwritten(name, vec![0; len])
    }

    /// Allocates a buffer that may be far larger than the host's memory. `contents` fills in a few
    /// bytes, given their offset, each time that a kernel needs them.
    ///
    /// Such a buffer has no [`bytes`](Self::bytes) to read or copy: see [`stored`](Self::stored).
    pub fn generated(
        &mut self,
        name: &str,
        len: u64,
        contents: impl Fn(u64, &mut [u8]) + Send + Sync + 'static,
    ) -> Buffer {
        self.add_sparse(name, len, Sparse::new(Some(Arc::new(contents))))
    }

    /// The same as [`generated`](Self::generated), but it starts unwritten.
    pub fn sparse(&mut self, name: &str, len: u64) -> Buffer {
        self.add_sparse(name, len, Sparse::new(None))
    }

    /// Each run of bytes that was stored to a generated or sparse buffer, by its offset.
    pub fn stored(&self, buffer: Buffer) -> Vec<(u64, Vec<u8>)> {
        self.arrays[buffer.index].sparse.as_ref().map(Sparse::stored).unwrap_or_default()
    }

    /// Allocates `len` unwritten bytes at an address of the host, as managed and pinned memory
    /// have. The host's own bytes are never touched: the caller copies them in and out.
    pub fn allocate_at(&mut self, name: &str, address: u64, len: usize) -> Result<Buffer> {
        let refuse = |why| Err(Error::BadAddress(format!("`{name}` at {address:#x} {why}")));
        let end = address.saturating_add(len.max(1) as u64);
        if address == 0 || !address.is_multiple_of(4) || end > HOST_ADDRESSES {
            return refuse("needs an address of the host that is a multiple of 4");
        }
        let earlier = self.at_host_addresses.range(..end).rev().map(|(_, &buffer)| buffer);
        let overlapped: Vec<_> = earlier
            .take_while(|&old| old.address + self.len(old).max(1) as u64 > address)
            .collect();
        if overlapped.iter().any(|&old| !self.is_freed(old)) {
            return refuse("overlaps a buffer that is in use");
        }
        for old in overlapped {
            self.at_host_addresses.remove(&old.address);
        }
        let buffer = self.add(Array::new(name, address, vec![0; len], false));
        self.at_host_addresses.insert(address, buffer);
        Ok(buffer)
    }

    /// Drops a buffer's contents. A kernel that touches it afterwards has a fault that names it.
    pub fn free(&mut self, buffer: Buffer) {
        self.arrays[buffer.index].free();
        self.versions[buffer.index] += 1;
    }

    /// The buffer that `address` is in or near, and the offset from its start. The buffer may have
    /// been freed, and the offset may be outside it.
    #[inline]
    pub fn find(&self, address: u64) -> Option<(Buffer, i64)> {
        let buffer = if address < HOST_ADDRESSES {
            let before = self.at_host_addresses.range(..=address).next_back();
            let after = self.at_host_addresses.range(address + 1..).next();
            let distance = |buffer: &Buffer| match address.checked_sub(buffer.address) {
                Some(offset) => (offset + 1).saturating_sub(self.len(*buffer) as u64),
                None => buffer.address - address,
            };
            let neighbours = before.into_iter().chain(after).map(|(_, &buffer)| buffer);
            neighbours.min_by_key(distance).filter(|buffer| distance(buffer) <= NEAR_BYTES)?
        } else {
            let buffer = self.buffer(GLOBAL.split(address).0.checked_sub(FIRST_BUFFER)?)?;
            (buffer.address >= HOST_ADDRESSES).then_some(buffer)?
        };
        Some((buffer, address.wrapping_sub(buffer.address) as i64))
    }

    /// What faults call the buffer.
    pub fn name(&self, buffer: Buffer) -> &str {
        &self.arrays[buffer.index].name
    }

    /// Gives the buffer another name.
    pub fn rename(&mut self, buffer: Buffer, name: &str) {
        self.arrays[buffer.index].name = name.into();
    }

    /// The bytes that were allocated. For a generated or sparse buffer, ask for its
    /// [`addresses`](Self::addresses).
    pub fn len(&self, buffer: Buffer) -> usize {
        self.arrays[buffer.index].len as usize
    }

    /// From the buffer's first byte to its end.
    pub fn addresses(&self, buffer: Buffer) -> Range<u64> {
        buffer.address..buffer.address + self.arrays[buffer.index].len
    }

    /// Whether [`free`](Self::free) was called on the buffer.
    pub fn is_freed(&self, buffer: Buffer) -> bool {
        self.arrays[buffer.index].is_freed
    }

    /// A number that grows whenever the buffer changes. Writing what it already holds is no change.
    pub fn version(&self, buffer: Buffer) -> u64 {
        self.versions[buffer.index]
    }

    /// A buffer's contents now.
    pub fn bytes(&self, buffer: Buffer) -> &[u8] {
        &self.arrays[buffer.index].bytes
    }

    /// The offset of the first byte in `range` that nothing has written.
    pub fn first_unwritten(&self, buffer: Buffer, range: Range<usize>) -> Option<usize> {
        self.arrays[buffer.index].first_unwritten(range)
    }

    /// Cuts `range` into the longest pieces that are all written (`true`) or all unwritten.
    pub fn runs(&self, buffer: Buffer, range: Range<usize>) -> Vec<(Range<usize>, bool)> {
        self.arrays[buffer.index].runs(range)
    }

    /// Copies `bytes` from the host into the buffer.
    pub fn write(&mut self, buffer: Buffer, offset: usize, bytes: &[u8]) {
        self.store(buffer, offset as u64, bytes);
    }

    /// Stores what a kernel wrote, and tells whether that changed the buffer.
    pub(crate) fn store(&mut self, buffer: Buffer, offset: u64, bytes: &[u8]) -> bool {
        let changed = self.arrays[buffer.index].write(offset, bytes);
        self.versions[buffer.index] += u64::from(changed);
        changed
    }

    /// Sets every byte in `range`.
    pub fn fill(&mut self, buffer: Buffer, range: Range<usize>, byte: u8) {
        let piece = [byte; 4096];
        for start in range.clone().step_by(piece.len()) {
            self.write(buffer, start, &piece[..piece.len().min(range.end - start)]);
        }
    }

    /// Copies `range` of one buffer to `offset` in another, or in the same one. The copy of an
    /// unwritten byte is unwritten too.
    pub fn copy(&mut self, from: Buffer, range: Range<usize>, to: Buffer, offset: usize) {
        let source = &self.arrays[from.index];
        let (bytes, runs) = (source.bytes[range.clone()].to_vec(), source.runs(range.clone()));
        for (run, is_written) in runs {
            let (start, end) = (run.start - range.start, run.end - range.start);
            if is_written {
                self.write(to, offset + start, &bytes[start..end]);
            } else {
                self.unwrite(to, offset + start..offset + end);
            }
        }
    }

    /// Marks the bytes in `range` as never written, so that using them is a fault.
    pub fn unwrite(&mut self, buffer: Buffer, range: Range<usize>) {
        let changed = self.arrays[buffer.index].mark(range, false);
        self.versions[buffer.index] += u64::from(changed);
    }

    /// From now on kernels may only read the buffer.
    pub(crate) fn make_constant(&mut self, buffer: Buffer) {
        self.arrays[buffer.index].is_constant = true;
    }

    /// The buffer behind one of the array numbers that a launch uses.
    pub(crate) fn buffer_of_array(&self, array: usize) -> Option<Buffer> {
        self.buffer(array.checked_sub(FIRST_BUFFER)?)
    }

    fn buffer(&self, index: usize) -> Option<Buffer> {
        self.arrays.get(index).map(|array| Buffer { index, address: array.address })
    }

    fn next_address(&self) -> u64 {
        GLOBAL.start_of(FIRST_BUFFER + self.arrays.len())
    }

    fn add_sparse(&mut self, name: &str, len: u64, sparse: Sparse) -> Buffer {
        let mut array = Array::new(name, self.next_address(), Vec::new(), true);
        (array.len, array.sparse) = (len, Some(sparse));
        self.add(array)
    }

    fn add(&mut self, array: Array) -> Buffer {
        let buffer = Buffer { index: self.arrays.len(), address: array.address };
        self.arrays.push(array);
        self.versions.push(0);
        buffer
    }
}
