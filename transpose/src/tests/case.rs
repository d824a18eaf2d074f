//! One transpose to try.

use super::call::{Call, Checkable, Method, View};
use super::cards::H100;
use crate::Layout;
use crate::card::Card;
use crate::problem::Problem;

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub bytes: usize,
    pub batch: usize,
    pub rows: usize,
    pub cols: usize,
    pub src: Spot,
    pub dst: Spot,
    pub in_place: bool,
    pub card: Card,
}

/// Where an operand lies in its allocation, in elements.
#[derive(Debug, Clone, Copy)]
pub struct Spot {
    pub offset: usize,
    pub pitch: usize,
    pub stride: usize,
}

impl Spot {
    /// With gaps after each row and each matrix.
    pub fn new(height: usize, width: usize, [offset, row_gap, matrix_gap]: [usize; 3]) -> Self {
        let pitch = width + row_gap;
        Self { offset, pitch, stride: height * pitch + matrix_gap }
    }

    fn index(self, matrix: usize, row: usize, col: usize) -> usize {
        self.offset + matrix * self.stride + row * self.pitch + col
    }

    fn view(self, batch: usize, height: usize, width: usize) -> View {
        let is_empty = batch.min(height).min(width) == 0;
        let end = if is_empty { self.offset + 1 } else { self.index(batch - 1, height - 1, width) };
        View { offset: self.offset, end }
    }
}

impl Case {
    pub fn dense(bytes: usize, [batch, rows, cols]: [usize; 3]) -> Self {
        let (src, dst) = (Spot::new(rows, cols, [0; 3]), Spot::new(cols, rows, [0; 3]));
        Self { bytes, batch, rows, cols, src, dst, in_place: false, card: H100 }
    }

    /// Gives the source an offset, a gap after each row and a gap after each matrix.
    pub fn src(self, gaps: [usize; 3]) -> Self {
        Self { src: Spot::new(self.rows, self.cols, gaps), ..self }
    }

    /// The same for the destination.
    pub fn dst(self, gaps: [usize; 3]) -> Self {
        Self { dst: Spot::new(self.cols, self.rows, gaps), ..self }
    }

    pub fn in_place(self) -> Self {
        Self { dst: self.src, in_place: true, ..self }
    }

    /// The problem, for allocations that do not exist.
    pub fn problem(&self) -> Problem {
        self.call().problem_at(1 << 50, 1 << 51).expect("the case is not empty")
    }
}

impl Checkable for Case {
    fn on(self, card: Card) -> Self {
        Self { card, ..self }
    }

    fn call(&self) -> Call<'_> {
        let Self { bytes, batch, rows, cols, src, dst, card, .. } = *self;
        let layout = Layout::new(rows, cols)
            .batch(batch)
            .src_pitch(src.pitch)
            .src_stride(src.stride)
            .dst_pitch(dst.pitch)
            .dst_stride(dst.stride);
        let method =
            if self.in_place { Method::InPlace(layout) } else { Method::Transpose(layout) };
        let (src, dst) = (src.view(batch, rows, cols), dst.view(batch, cols, rows));
        Call { method, bytes, src, dst, card }
    }

    fn moves(&self) -> impl Iterator<Item = (usize, usize)> {
        let Self { batch, rows, cols, src, dst, .. } = *self;
        (0..batch * rows * cols).map(move |cell| {
            let (matrix, row, col) = (cell / cols / rows, cell / cols % rows, cell % cols);
            (src.index(matrix, row, col), dst.index(matrix, col, row))
        })
    }
}
