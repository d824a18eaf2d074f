//! The exact check. Every input cell holds a value that no other does, so each output cell is
//! either right, bit for bit, or tells where it really came from.

mod fill;
mod mismatch;

use launch::Shape;
use rayon::prelude::*;
use serde::Serialize;

pub use fill::Fill;
pub use mismatch::{Expected, Mismatch, Origin, WrongCell};

/// What the output holds before a kernel runs: a NaN, which no fill contains.
pub const POISON: u32 = 0xffc0_dead;
/// Stands for an element that is no float, and is in no cell of the input: another NaN.
pub(crate) const UNKNOWN: u32 = 0x7fc0_0bad;

/// What a kernel is meant to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// `out[row][col] = in[row][col]`
    Copy,
    /// `out[col][row] = in[row][col]`
    Transpose,
}

impl Operation {
    /// The output's shape.
    pub fn result(self, input: Shape) -> Shape {
        match self {
            Self::Copy => input,
            Self::Transpose => Shape::new(input.cols, input.rows),
        }
    }

    /// The input cell that belongs in output cell `index`.
    pub(crate) fn source_of(self, index: usize, input: Shape) -> usize {
        match self {
            Self::Copy => index,
            Self::Transpose => index % input.rows * input.cols + index / input.rows,
        }
    }
}

/// Compares what a kernel left with what it should have, a piece at a time.
pub struct Inspection {
    operation: Operation,
    shape: Shape,
    fill: Fill,
    found: Mismatch,
}

impl Inspection {
    /// Starts on a kernel's result for one fill.
    pub fn new(operation: Operation, shape: Shape, fill: Fill) -> Self {
        let found = Mismatch::none("out", fill.name(), operation.result(shape));
        Self { operation, shape, fill, found }
    }

    /// The output from cell `start` on.
    pub fn output(&mut self, start: usize, values: &[u32]) {
        let (operation, shape, fill) = (self.operation, self.shape, self.fill);
        let is_wrong = |(offset, &value): (usize, &u32)| {
            value != fill.value(operation.source_of(start + offset, shape))
        };
        if values.par_iter().enumerate().any(is_wrong) {
            for (offset, &value) in values.iter().enumerate().filter(|&cell| is_wrong(cell)) {
                let cell = |index| (index / shape.cols, index % shape.cols);
                let origin = || match fill.index_of(value).filter(|&index| index < shape.cells()) {
                    Some(index) => Origin::Input(cell(index)),
                    None if value == POISON => Origin::Unwritten,
                    None => Origin::Elsewhere(value),
                };
                self.found.add(start + offset, value == POISON, || {
                    (Expected::Input(cell(operation.source_of(start + offset, shape))), origin())
                });
            }
        }
    }

    /// The input from cell `start` on, which must be as it was.
    pub fn input(&mut self, start: usize, values: &[u32]) {
        let fill = self.fill;
        self.found.input_changed += values
            .par_iter()
            .enumerate()
            .filter(|&(offset, &value)| value != fill.value(start + offset))
            .count();
    }

    /// Words around the matrices, which must still be poison.
    pub fn guard(&mut self, values: &[u32]) {
        self.found.outside += values.iter().filter(|&&value| value != POISON).count();
    }

    /// What was wrong, if anything was.
    pub fn finish(self) -> Option<Mismatch> {
        (self.found.wrong + self.found.input_changed + self.found.outside > 0).then_some(self.found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPE: Shape = Shape::new(2, 3);

    fn inspect(sources: [Option<usize>; 6]) -> Inspection {
        let mut inspection = Inspection::new(Operation::Transpose, SHAPE, Fill::Scrambled);
        inspection.output(
            0,
            &sources.map(|source| source.map_or(POISON, |index| Fill::Scrambled.value(index))),
        );
        inspection
    }

    #[test]
    fn a_transpose_passes() {
        assert!(inspect([0, 3, 1, 4, 2, 5].map(Some)).finish().is_none());
    }

    #[test]
    fn wrong_cells_say_where_their_values_came_from() {
        let mismatch =
            inspect([Some(0), Some(1), Some(1), Some(4), Some(2), None]).finish().unwrap();
        assert_eq!(
            mismatch.to_string(),
            "2 of 6 cells are wrong with the scrambled fill; 1 of them never written\n  \
             out[0][1] should hold in[1][0], but holds in[0][1]\n  \
             out[2][1] should hold in[1][2], but was never written"
        );
    }

    #[test]
    fn a_right_output_fails_if_anything_else_changed() {
        let mut inspection = inspect([0, 3, 1, 4, 2, 5].map(Some));
        inspection.guard(&[POISON, 7]);
        inspection.input(1, &[Fill::Scrambled.value(1), 0, 0]);
        let mismatch = inspection.finish().unwrap();
        assert_eq!((mismatch.wrong, mismatch.outside, mismatch.input_changed), (0, 1, 2));
    }
}
