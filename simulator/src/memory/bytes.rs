//! Bytes that know whether anything has written them.

use crate::lanes::{Lanes, Mask, members};

/// The bytes in a lane's register.
pub(crate) const WORD: usize = 8;

/// Up to 16 bytes on their way to or from memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Datum {
    pub bits: u128,
    /// The bits that hold no defined value.
    pub undefined: u128,
}

#[derive(Default)]
pub(crate) struct Bytes {
    bits: Vec<u8>,
    undefined: Vec<u8>,
}

impl Bytes {
    pub fn len(&self) -> usize {
        self.bits.len()
    }

    /// The values, and which of their bits are undefined.
    pub fn parts(&self) -> (&[u8], Option<&[u8]>) {
        (&self.bits, Some(&self.undefined))
    }

    /// Stores `N` defined bytes, and returns the bits that changed.
    #[inline(always)]
    pub fn replace<const N: usize>(&mut self, offset: usize, word: u64) -> u64 {
        let bits = &mut self.bits[offset..offset + N];
        let changed = gather(bits) as u64 ^ word;
        bits.copy_from_slice(&word.to_le_bytes()[..N]);
        self.undefined[offset..offset + N].fill(0);
        changed
    }

    /// Keeps the first `keep` bytes and follows them with unwritten ones up to `len`, which hold
    /// `junk`.
    pub fn reset(&mut self, keep: usize, len: usize, junk: u8) {
        for (bytes, fill) in [(&mut self.bits, junk), (&mut self.undefined, u8::MAX)] {
            bytes.truncate(keep);
            bytes.resize(len, fill);
        }
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8], undefined: &[u8]) {
        self.bits.extend_from_slice(bytes);
        self.undefined.extend_from_slice(undefined);
    }

    pub fn copy_within(&mut self, from: usize, to: usize, len: usize) {
        self.bits.copy_within(from..from + len, to);
        self.undefined.copy_within(from..from + len, to);
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, len: usize) -> Datum {
        let range = offset..offset + len;
        Datum { bits: gather(&self.bits[range.clone()]), undefined: gather(&self.undefined[range]) }
    }

    #[inline(always)]
    pub fn write(&mut self, offset: usize, len: usize, datum: Datum) {
        scatter(datum.bits, &mut self.bits[offset..offset + len]);
        scatter(datum.undefined, &mut self.undefined[offset..offset + len]);
    }
}

/// Reads 1, 2, 4 or 8 bytes for each of `lanes` into `words`, and returns the OR of them all.
pub(crate) fn load_words(
    bytes: &[u8],
    positions: &Lanes,
    lanes: Mask,
    width: usize,
    words: &mut Lanes,
) -> u64 {
    #[inline(always)]
    fn load<const N: usize>(
        bytes: &[u8],
        positions: &Lanes,
        lanes: Mask,
        words: &mut Lanes,
    ) -> u64 {
        members(lanes).fold(0, |all, lane| {
            words[lane] = gather(&bytes[positions[lane] as usize..][..N]) as u64;
            all | words[lane]
        })
    }
    match width {
        1 => load::<1>(bytes, positions, lanes, words),
        2 => load::<2>(bytes, positions, lanes, words),
        4 => load::<4>(bytes, positions, lanes, words),
        _ => load::<8>(bytes, positions, lanes, words),
    }
}

// The common sizes have arms of their own, since a fixed size spares a call to memcpy.

#[inline(always)]
pub(crate) fn gather(bytes: &[u8]) -> u128 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]).into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a] => a.into(),
        _ => {
            let mut wide = [0; 16];
            wide[..bytes.len()].copy_from_slice(bytes);
            u128::from_le_bytes(wide)
        }
    }
}

#[inline(always)]
fn scatter(bits: u128, bytes: &mut [u8]) {
    let wide = bits.to_le_bytes();
    match bytes.len() {
        4 => bytes.copy_from_slice(&wide[..4]),
        8 => bytes.copy_from_slice(&wide[..8]),
        1 => bytes[0] = wide[0],
        len => bytes.copy_from_slice(&wide[..len]),
    }
}
