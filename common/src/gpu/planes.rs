//! Where a workbench keeps a matrix, between guard zones.
//!
//! A byte or a half has too few values to tell all cells apart. So each float of a fill is cut into
//! four bytes or two halves, and each part goes into a matrix of its own, a plane. The kernel runs
//! on every plane, and the parts of the result are joined again. Floats need only one plane.
//!
//! ```text
//! | guard | plane 0 | guard | plane 1 | guard |
//! ```

use std::ops::Range;

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use crate::ELEMENT_BYTES;
use crate::validate::POISON;

/// Words on each side of a plane.
const GUARD: usize = 1 << 20;
/// A plane starts on a multiple of this many words, as an allocation does.
const ALIGNMENT: usize = 64;
/// The words that the guards and the gaps take at most.
pub(super) const OVERHEAD: usize = GUARD + ELEMENT_BYTES * (GUARD + ALIGNMENT);

#[derive(Debug, Clone, Copy)]
pub(super) struct Planes {
    cells: usize,
    pub element_bytes: usize,
}

impl Planes {
    pub fn new(cells: usize, element_bytes: usize) -> Result<Self> {
        ensure!(
            matches!(element_bytes, 1 | 2 | 4),
            "a workbench takes elements of 1, 2 or 4 bytes, not {element_bytes}"
        );
        Ok(Self { cells, element_bytes })
    }

    /// The number of each plane.
    pub fn all(self) -> Range<usize> {
        0..ELEMENT_BYTES / self.element_bytes
    }

    /// The size of one plane.
    pub fn bytes(self) -> usize {
        self.cells * self.element_bytes
    }

    /// The words of the buffer that a whole plane takes.
    pub fn whole(self, plane: usize) -> Range<usize> {
        self.words(plane, 0..self.cells)
    }

    /// The words of the buffer that hold these cells of a plane. They must start on a word.
    pub fn words(self, plane: usize, cells: Range<usize>) -> Range<usize> {
        let in_words = |cells: usize| (cells * self.element_bytes).div_ceil(ELEMENT_BYTES);
        let start = GUARD + plane * (in_words(self.cells).next_multiple_of(ALIGNMENT) + GUARD);
        start + in_words(cells.start)..start + in_words(cells.end)
    }

    /// The zone before the first plane, and the one after each.
    pub fn guards(self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.all().map(move |plane| self.whole(plane).end);
        std::iter::once(0).chain(ends).map(|start| start..start + GUARD)
    }

    /// The word that fills a plane of the output at first. Joined, the planes then hold [`POISON`].
    pub fn poison(self, plane: usize) -> u32 {
        let part = &POISON.to_le_bytes()[plane * self.element_bytes..][..self.element_bytes];
        u32::from_le_bytes(std::array::from_fn(|byte| part[byte % part.len()]))
    }

    /// Packs one plane's part of each value into `words`. Floats need no cutting.
    pub fn cut(self, values: &[u32], plane: usize, words: &mut [u32]) {
        fn cut<T: Pod + Send + Sync>(values: &[T], plane: usize, parts: &mut [T]) {
            let values = values.par_chunks(ELEMENT_BYTES / size_of::<T>());
            parts.par_iter_mut().zip(values).for_each(|(part, value)| *part = value[plane]);
        }
        match self.element_bytes {
            1 => cut::<u8>(cast_slice(values), plane, cast_slice_mut(words)),
            _ => cut::<u16>(cast_slice(values), plane, cast_slice_mut(words)),
        }
    }

    /// Puts one plane's part of each value back, from `words`.
    pub fn join(self, words: &[u32], plane: usize, values: &mut [u32]) {
        fn join<T: Pod + Send + Sync>(parts: &[T], plane: usize, values: &mut [T]) {
            let values = values.par_chunks_mut(ELEMENT_BYTES / size_of::<T>());
            values.zip(parts).for_each(|(value, part)| value[plane] = *part);
        }
        match self.element_bytes {
            1 => join::<u8>(cast_slice(words), plane, cast_slice_mut(values)),
            _ => join::<u16>(cast_slice(words), plane, cast_slice_mut(values)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_and_guards_never_overlap_and_fit_in_the_buffer() {
        for cells in [1, 3, 255, 257, 4096] {
            for element_bytes in [1, 2, 4] {
                let planes = Planes::new(cells, element_bytes).unwrap();
                let whole: Vec<_> = planes.all().map(|plane| planes.whole(plane)).collect();
                assert!(whole.iter().all(|words| words.start.is_multiple_of(ALIGNMENT)));
                let mut zones: Vec<_> = planes.guards().chain(whole).collect();
                zones.sort_by_key(|zone| zone.start);
                assert!(zones.windows(2).all(|pair| pair[0].end <= pair[1].start));
                assert!(zones.last().unwrap().end <= cells + OVERHEAD);
            }
        }
    }

    #[test]
    fn values_survive_the_cut_and_an_unwritten_cell_is_poison() {
        let values = [0x0403_0201, 0x1413_1211, 0x2423_2221];
        for (element_bytes, second_plane) in [(1, 0x0022_1202), (2, 0x1413_0403)] {
            let planes = Planes::new(values.len(), element_bytes).unwrap();
            let (mut joined, mut unwritten) = ([0; 3], [0; 3]);
            for plane in planes.all() {
                let mut words = [0; 2];
                planes.cut(&values, plane, &mut words);
                assert!(plane != 1 || words[0] == second_plane);
                planes.join(&words, plane, &mut joined);
                planes.join(&[planes.poison(plane); 2], plane, &mut unwritten);
            }
            assert_eq!((joined, unwritten), (values, [POISON; 3]));
        }
    }
}
