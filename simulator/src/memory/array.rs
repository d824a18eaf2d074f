//! One allocation of global or constant memory, which knows the bytes that were never written.

use std::ops::Range;

use super::bytes::gather;
use super::sparse::Sparse;
use super::{Datum, SECTOR};

#[derive(Debug, Clone)]
pub(crate) struct Array {
    pub name: String,
    pub address: u64,
    /// The size in bytes. It is kept when the array is freed and `bytes` is dropped. A sparse array
    /// can be longer than a `usize` counts, since that has 32 bits in a browser.
    pub len: u64,
    pub bytes: Vec<u8>,
    pub is_constant: bool,
    pub is_freed: bool,
    /// If it has this, `bytes` is empty.
    pub sparse: Option<Sparse>,
    /// One bit for each byte, set once it is written. Empty while every byte is written.
    written: Vec<u8>,
    unwritten_bytes: usize,
}

impl Array {
    pub fn new(name: &str, address: u64, bytes: Vec<u8>, is_written: bool) -> Self {
        let unwritten_bytes = if is_written { 0 } else { bytes.len() };
        Self {
            name: name.into(),
            address,
            len: bytes.len() as u64,
            bytes,
            is_constant: false,
            is_freed: false,
            sparse: None,
            written: vec![0; unwritten_bytes.div_ceil(8)],
            unwritten_bytes,
        }
    }

    pub fn free(&mut self) {
        (self.bytes, self.written, self.sparse) = Default::default();
        (self.is_freed, self.unwritten_bytes) = (true, 0);
    }

    pub fn was_never_written(&self) -> bool {
        self.unwritten_bytes as u64 == self.len
    }

    pub fn is_all_written(&self) -> bool {
        self.unwritten_bytes == 0
    }

    /// Whether it is a buffer of global memory that is all there and all written.
    pub fn is_plain_data(&self) -> bool {
        self.is_all_written() && self.bytes.len() as u64 == self.len && !self.is_constant
    }

    pub fn is_written(&self, offset: usize) -> bool {
        self.is_all_written() || self.written[offset / 8] >> (offset % 8) & 1 == 1
    }

    pub fn first_unwritten(&self, mut range: Range<usize>) -> Option<usize> {
        if self.is_all_written() { None } else { range.find(|&offset| !self.is_written(offset)) }
    }

    /// Up to 16 bytes.
    #[inline(always)]
    pub fn read(&self, offset: usize, len: usize) -> Datum {
        let undefined = if self.is_all_written() { 0 } else { self.undefined_bits(offset, len) };
        Datum { bits: gather(&self.bytes[offset..offset + len]), undefined }
    }

    /// The sector at `start`, and which of its bits are undefined.
    #[inline]
    pub fn sector(&self, start: u64) -> [[u8; SECTOR]; 2] {
        let len = (self.len - start).min(SECTOR as u64) as usize;
        let (mut bytes, mut undefined) = ([0; SECTOR], [u8::MAX; SECTOR]);
        if let Some(sparse) = &self.sparse {
            sparse.read_sector(start, &mut bytes[..len], &mut undefined);
        } else if !self.was_never_written() {
            // Bytes that were never written are left alone, so that the host needs no pages there.
            let start = start as usize;
            bytes[..len].copy_from_slice(&self.bytes[start..start + len]);
            undefined = [0; SECTOR];
            if !self.is_all_written() {
                let unwritten = (0..len).filter(|byte| !self.is_written(start + byte));
                unwritten.for_each(|byte| undefined[byte] = u8::MAX);
            }
        }
        [bytes, undefined]
    }

    fn undefined_bits(&self, offset: usize, len: usize) -> u128 {
        let unwritten = (0..len).filter(|byte| !self.is_written(offset + byte));
        unwritten.fold(0, |bits, byte| bits | 0xff << (8 * byte))
    }

    /// Stores `bytes`, and tells whether that changed anything.
    #[inline]
    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> bool {
        if let Some(sparse) = &mut self.sparse {
            sparse.write(offset, bytes);
            return true;
        }
        let range = offset as usize..offset as usize + bytes.len();
        let differs = self.bytes[range.clone()] != *bytes;
        if differs {
            self.bytes[range.clone()].copy_from_slice(bytes);
        }
        self.mark(range, true) || differs
    }

    /// Marks bytes as written or as unwritten, and tells whether any was not so before.
    pub fn mark(&mut self, range: Range<usize>, is_written: bool) -> bool {
        if range.is_empty() || is_written && self.is_all_written() {
            return false;
        }
        if self.is_all_written() {
            self.written = vec![u8::MAX; self.bytes.len().div_ceil(8)];
        }
        let mut flipped = 0;
        for index in range.start / 8..range.end.div_ceil(8) {
            let below = |end: usize| ((1u32 << end.saturating_sub(8 * index).min(8)) - 1) as u8;
            let (inside, old) = (below(range.end) & !below(range.start), self.written[index]);
            self.written[index] = if is_written { old | inside } else { old & !inside };
            flipped += (old ^ self.written[index]).count_ones() as usize;
        }
        if is_written {
            self.unwritten_bytes -= flipped;
        } else {
            self.unwritten_bytes += flipped;
        }
        if self.is_all_written() {
            self.written = Vec::new();
        }
        flipped > 0
    }

    /// Cuts `range` into the longest pieces that are all written or all unwritten.
    pub fn runs(&self, range: Range<usize>) -> Vec<(Range<usize>, bool)> {
        if self.is_all_written() || self.was_never_written() {
            return vec![(range, self.is_all_written())];
        }
        let (mut runs, mut start) = (Vec::new(), range.start);
        while start < range.end {
            let is_written = self.is_written(start);
            let end = (start..range.end).find(|&offset| self.is_written(offset) != is_written);
            let end = end.unwrap_or(range.end);
            runs.push((start..end, is_written));
            start = end;
        }
        runs
    }
}
