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
    pub(crate) fn source_of(self, index: u64, input: Shape) -> u64 {
        match self {
            Self::Copy => index,
            Self::Transpose => index % input.rows * input.cols + index / input.rows,
        }
    }

    /// How a kernel's result for one fill is wrong, if it is. `output` and `input` give what each
    /// cell holds afterwards.
    pub(crate) fn inspect(
        self,
        shape: Shape,
        fill: Fill,
        output: impl Fn(usize) -> u32 + Sync,
        input: impl Fn(usize) -> u32 + Sync,
    ) -> Option<Mismatch> {
        let count = shape.cells() as usize;
        let cells = || (0..count).into_par_iter();
        let source_of = |index: usize| self.source_of(index as u64, shape) as usize;
        let is_wrong = |index: usize| output(index) != fill.value(source_of(index));
        let row_and_col = |index: usize| (index as u64 / shape.cols, index as u64 % shape.cols);
        let origin = |value: u32| match fill.index_of(value).filter(|&it| it < count) {
            Some(index) => Origin::Input(row_and_col(index)),
            None if value == POISON => Origin::Unwritten,
            None => Origin::Elsewhere(value),
        };

        let mut found = Mismatch::none("out", fill.name(), self.result(shape));
        let changed = cells().filter(|&index| input(index) != fill.value(index));
        found.input_changed = changed.count() as u64;
        // Most results are right, and all cores can confirm that. Wrong cells are listed in order.
        if cells().any(is_wrong) {
            for index in (0..count).filter(|&index| is_wrong(index)) {
                let (value, source) = (output(index), source_of(index));
                found.add(index as u64, value == POISON, || {
                    (Expected::Input(row_and_col(source)), origin(value))
                });
            }
        }
        (found.wrong + found.input_changed > 0).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILL: Fill = Fill::Scrambled;
    const TRANSPOSED: [usize; 6] = [0, 3, 1, 4, 2, 5];
    const UNCHANGED: [usize; 6] = [0, 1, 2, 3, 4, 5];

    /// Each list names the input cell whose value a cell holds.
    fn inspect(output: [Option<usize>; 6], input: [usize; 6]) -> Option<Mismatch> {
        let output = |cell: usize| output[cell].map_or(POISON, |source| FILL.value(source));
        Operation::Transpose.inspect(Shape::new(2, 3), FILL, output, |cell| FILL.value(input[cell]))
    }

    #[test]
    fn a_transpose_passes() {
        assert!(inspect(TRANSPOSED.map(Some), UNCHANGED).is_none());
    }

    #[test]
    fn wrong_cells_say_where_their_values_came_from() {
        let output = [Some(0), Some(1), Some(1), Some(4), Some(2), None];
        assert_eq!(
            inspect(output, UNCHANGED).unwrap().to_string(),
            "2 of 6 cells are wrong with the scrambled fill; 1 of them never written\n  \
             out[0][1] should hold in[1][0], but holds in[0][1]\n  \
             out[2][1] should hold in[1][2], but was never written"
        );
    }

    #[test]
    fn a_right_output_fails_if_the_input_changed() {
        let mismatch = inspect(TRANSPOSED.map(Some), [0, 1, 0, 0, 4, 5]).unwrap();
        assert_eq!((mismatch.wrong, mismatch.input_changed), (0, 2));
    }
}
