//! Gives every element of a matrix its own label, whatever the size of an element.
//!
//! An element of four bytes or more holds a value of a [`Fill`]. A narrower one has too few values
//! to tell all cells apart, so it holds one digit of its index, and the kernel runs once for each
//! digit. Every label is an ordinary float of its size, so that converting it does no harm.

use launch::{Element, Kind};
use rayon::prelude::*;

use super::numbers::little_endian;
use crate::plan::poison;
use crate::validate::{Fill, POISON, UNKNOWN};

/// Shares no factor with the size of any alphabet, so multiplying by it mixes the digits.
const MIXER: usize = 77;
const WORD: usize = 4;

pub(super) struct Labels {
    element: Element,
    cells: usize,
    /// The values that one narrow lane can hold; empty for wide lanes.
    alphabet: Vec<u16>,
}

impl Labels {
    pub fn new(element: Element, cells: usize) -> Self {
        let is_normal_half = |bits: &u16| (1..31).contains(&(bits >> 10 & 31));
        let mut alphabet: Vec<u16> = match (element.kind, element.lane_bytes) {
            (Kind::Bool, _) => vec![0, 1],
            (_, 1) => (0..=255).filter(|byte| is_normal_half(&(byte << 8))).collect(),
            (_, 2) => (0..=u16::MAX).filter(is_normal_half).collect(),
            _ => Vec::new(),
        };
        let size = alphabet.len();
        alphabet = (0..size).map(|digit| alphabet[digit * MIXER % size]).collect();
        Self { element, cells, alphabet }
    }

    pub fn fills(&self) -> &'static [Fill] {
        // Digits are mixed already.
        if self.alphabet.is_empty() { &Fill::BOTH } else { &[Fill::Index] }
    }

    /// How many launches it takes to follow every element.
    pub fn rounds(&self) -> usize {
        match self.alphabet.len() {
            0 => 1,
            digits => (self.cells.max(2) - 1).ilog(digits) as usize + 1,
        }
    }

    /// Writes the input of one round. The host may have made it longer or shorter than the matrix.
    pub fn write(&self, fill: Fill, round: usize, buffer: &mut [u8]) {
        let bytes = self.element.bytes;
        let (matrix, rest) = buffer.split_at_mut(buffer.len().min(self.cells * bytes));
        let elements = matrix.par_chunks_mut(bytes).enumerate();
        elements.for_each(|(index, element)| self.label(fill, round, index, element));
        write_poison(bytes, rest);
    }

    /// Takes a buffer as it was after each round. For any of its cells, the function gives the
    /// fill's value for the input cell that it came from.
    pub fn reader(&self, fill: Fill, rounds: Vec<&[u8]>) -> impl Fn(usize) -> u32 + Sync {
        let (bytes, unwritten) = (self.element.bytes, poison(self.element.bytes));
        let mut digits = vec![0; 1 << 16];
        self.alphabet.iter().enumerate().for_each(|(digit, &bits)| digits[bits as usize] = digit);
        move |cell| {
            if (cell + 1) * bytes > rounds[0].len() {
                return POISON;
            }
            let found = |round: usize| &rounds[round][cell * bytes..][..bytes];
            if let (Ok(word), []) = (found(0).try_into(), &self.alphabet[..]) {
                return u32::from_le_bytes(word);
            }
            let first_lane =
                |round| little_endian(&found(round)[..self.element.lane_bytes.min(WORD)]) as u32;
            let index = match self.alphabet.len() {
                0 => fill.index_of(first_lane(0)),
                base => Some((0..rounds.len()).rev().fold(0, |sum: usize, round| {
                    sum.saturating_mul(base).saturating_add(digits[first_lane(round) as usize])
                })),
            };
            let is_whole = |&index: &usize| {
                let expected = &mut [0; 16][..bytes];
                index < self.cells
                    && (0..rounds.len()).all(|round| {
                        self.label(fill, round, index, expected);
                        expected == found(round)
                    })
            };
            match index.filter(is_whole) {
                Some(index) => fill.value(index),
                None if found(0) == unwritten => POISON,
                None => UNKNOWN,
            }
        }
    }

    /// The lanes after the first differ too, so that a kernel must move all of them, in order.
    fn label(&self, fill: Fill, round: usize, index: usize, element: &mut [u8]) {
        let base = self.alphabet.len();
        for (lane, bytes) in element.chunks_mut(self.element.lane_bytes.min(WORD)).enumerate() {
            let bits = match (base, lane) {
                (0, 0) => fill.value(index),
                (0, _) => Fill::Scrambled.value(WORD * index + lane),
                _ => self.alphabet[(index / base.pow(round as u32) + lane) % base].into(),
            };
            bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        }
    }
}

/// Marks every element as never written.
pub(super) fn write_poison(element_bytes: usize, buffer: &mut [u8]) {
    const ELEMENTS_AT_ONCE: usize = 1024;
    let piece = poison(element_bytes).repeat(ELEMENTS_AT_ONCE);
    buffer.par_chunks_mut(piece.len()).for_each(|it| it.copy_from_slice(&piece[..it.len()]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_leads_back_to_its_cell_unless_a_byte_changed() {
        const CELLS: usize = 70_000;
        for (kind, bytes, lane_bytes) in [
            (Kind::Bool, 1, 1),
            (Kind::Unsigned, 1, 1),
            (Kind::Unsigned, 3, 1),
            (Kind::Float, 2, 2),
            (Kind::Float, 8, 8),
            (Kind::Float, 12, 4),
            (Kind::Struct, 16, 4),
        ] {
            let mut element = Element::scalar(kind, bytes);
            element.lane_bytes = lane_bytes;
            let labels = Labels::new(element, CELLS);
            for &fill in labels.fills() {
                let mut rounds = vec![vec![0; CELLS * bytes]; labels.rounds()];
                for (round, buffer) in rounds.iter_mut().enumerate() {
                    labels.write(fill, round, buffer);
                    write_poison(bytes, &mut buffer[bytes..2 * bytes]);
                }
                rounds[0][bytes - 1] ^= 1;
                let found = labels.reader(fill, rounds.iter().map(Vec::as_slice).collect());
                assert!(found(0) != fill.value(0) && found(1) == POISON, "{element:?}");
                assert!((2..CELLS).all(|cell| found(cell) == fill.value(cell)), "{element:?}");
                assert_eq!(found(CELLS), POISON, "a cell past the buffer was never written");
            }
        }
    }
}
