//! The 64-bit number that tells `wgmma` where a tile lies in shared memory.
//!
//! A tile is made of atoms. An atom is 8 lines, and a line is as wide as the swizzle, or 16 bytes
//! if there is none. Two distances, which PTX calls leading and stride, lead from atom to atom.

use crate::program::DEPTH_BYTES;

/// The tensor cores read aligned pieces of this many bytes, and a descriptor counts in them.
pub(super) const PIECE: usize = 16;
const LINES_OF_AN_ATOM: usize = 8;

pub(super) struct Descriptor {
    pub start: usize,
    leading: usize,
    stride: usize,
    /// The 128-byte line, of 8, at which the swizzle's pattern starts.
    pub base_offset: usize,
    line_bytes: usize,
}

/// 16 bytes of a tile.
pub(super) struct Piece {
    pub address: u64,
    /// Where its first element lies: along M or N, and along K.
    pub along_side: usize,
    pub along_k: usize,
}

impl Descriptor {
    pub fn decode(bits: u64) -> Self {
        let field = |lowest: u32, width: u32| (bits >> lowest) as usize % (1 << width);
        Self {
            start: field(0, 14) * PIECE,
            leading: field(16, 14) * PIECE,
            stride: field(32, 14) * PIECE,
            base_offset: field(49, 3),
            line_bytes: [PIECE, 128, 64, 32][field(62, 2)],
        }
    }

    /// The swizzle's pattern repeats after this many bytes.
    pub fn pattern_bytes(&self) -> usize {
        LINES_OF_AN_ATOM * self.line_bytes
    }

    /// A tile of `side` rows of A or columns of B.
    pub fn pieces(&self, side: usize, element_bytes: usize, is_transposed: bool) -> Vec<Piece> {
        let (lines, bytes) = match is_transposed {
            false => (side, DEPTH_BYTES),
            true => (DEPTH_BYTES / element_bytes, side * element_bytes),
        };
        let (to_later_lines, to_later_bytes) = match is_transposed && self.line_bytes == PIECE {
            false => (self.stride, self.leading),
            true => (self.leading, self.stride),
        };
        let piece = |line: usize, byte: usize| {
            let atom =
                line / LINES_OF_AN_ATOM * to_later_lines + byte / self.line_bytes * to_later_bytes;
            let in_atom = line % LINES_OF_AN_ATOM * self.line_bytes + byte % self.line_bytes;
            let element = byte / element_bytes;
            let (along_side, along_k) =
                if is_transposed { (element, line) } else { (line, element) };
            Piece {
                address: self.swizzled(self.start + atom + in_atom) as u64,
                along_side,
                along_k,
            }
        };
        let of_line = |line| (0..bytes).step_by(PIECE).map(move |byte| piece(line, byte));
        (0..lines).flat_map(of_line).collect()
    }

    /// As with TMA, the number of a piece is XORed with the number of its 128-byte line.
    fn swizzled(&self, address: usize) -> usize {
        let line = (address / 128).wrapping_sub(self.base_offset);
        address ^ (line % (self.line_bytes / PIECE) * PIECE)
    }
}
