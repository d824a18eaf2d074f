//! Memory: the caller's buffers, the addresses that lead to them, and a block's view of them.

pub(crate) mod address;
mod array;
mod buffers;
mod bytes;
mod global;
mod overlay;
mod sparse;

pub(crate) use array::Array;
pub use buffers::{Buffer, Memory};
pub(crate) use bytes::{Bytes, Datum, WORD, gather, load_words};
pub(crate) use global::Global;
pub(crate) use overlay::{GranuleAccess, Overlay, Scramble};

const SECTOR: usize = crate::cost::SECTOR_BYTES as usize;

/// An offset into global memory, as the start of its sector and a byte of that sector.
#[inline(always)]
fn in_sector(offset: u64) -> (u64, usize) {
    let byte = offset % SECTOR as u64;
    (offset - byte, byte as usize)
}
