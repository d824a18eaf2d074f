//! Advice for an output that is wrong although no access was at fault.

use launch::Shape;

use super::{FORGOT_SHARED, Setting};
use crate::validate::{Expected, Fill, Mismatch, Operation, Origin, WrongCell};

/// No larger error comes from rounding alone.
const LARGEST_ROUNDING: f64 = 2e-3;

impl Setting<'_> {
    /// For a transpose or a copy.
    pub fn on_moved(
        &self,
        mismatch: &Mismatch,
        operation: Operation,
        tile: Shape,
    ) -> Option<String> {
        let all = |holds: &dyn Fn(&WrongCell) -> bool| mismatch.first.iter().all(holds);
        let tile_of = |(row, col)| (row / tile.rows, col / tile.cols);
        let in_its_tile = |(row, col)| (row % tile.rows, col % tile.cols);
        let is_from_its_tile = |cell: &WrongCell| match (&cell.found, &cell.expected) {
            (Origin::Input(from), Expected::Input(right)) => tile_of(*from) == tile_of(*right),
            _ => false,
        };
        let is_unturned = |cell: &WrongCell| match cell.found {
            Origin::Input(from) => in_its_tile(from) == in_its_tile(cell.at),
            _ => false,
        };
        let help = if mismatch.input_changed > 0 {
            "the input must not change; check which pointer is which"
        } else if mismatch.fill == Fill::Scrambled.name() {
            "it passes when each cell holds its index, so it computes or rounds values instead of \
             moving them"
        } else if self.waits_for_nothing() {
            FORGOT_SHARED
        } else if mismatch.unwritten > 0 {
            return Some(self.on_gaps());
        } else if mismatch.has_changed_values() {
            "these values were changed on their way; look for arithmetic on them, or a variable \
             or tile of a narrower type"
        } else if operation == Operation::Copy {
            "a copy leaves each value where it is: use the same index for the load and the store"
        } else if all(&|cell| cell.found == Origin::Input(cell.at)) {
            "these cells were copied, not transposed: swap row and column on one side"
        } else if all(&is_from_its_tile) && !all(&is_unturned) && self.uses_shared_memory() {
            "each value comes from the right tile, but from the wrong place in it: a cell must be \
             read from where it was stored, so use the same swizzle or padding on both sides"
        } else if all(&|cell| matches!(cell.found, Origin::Input(_))) {
            "compare each cell with where its value came from: both the tile's corner and the \
             place inside it must swap"
        } else {
            return None;
        };
        Some(help.into())
    }

    /// For a kernel that computes. The fills are tried in turn, so all earlier ones passed.
    pub fn on_computed(&self, mismatch: &Mismatch) -> Option<String> {
        if let Some(error) = mismatch.largest_error.filter(|&error| error <= LARGEST_ROUNDING) {
            return Some(format!(
                "no value is off by more than {error:.1e} of its size; if the kernel is meant to \
                 round that much more, give a larger --tolerance"
            ));
        }
        let help = match mismatch.fill {
            _ if self.waits_for_nothing() => FORGOT_SHARED,
            _ if mismatch.unwritten > 0 && mismatch.shape.cells() > 1 << 32 => {
                "the index is too large for 32 bits, and its overflow leads back to the start; \
                 work it out in `size_t`, as in `(size_t)blockIdx.x * blockDim.x`"
            }
            "positive" if mismatch.unwritten > 0 => return Some(self.on_gaps()),
            _ if mismatch.unwritten > 0 => {
                "a store is left out for some values; the output holds nothing until it is \
                 written, so an `if` around a store needs an `else`"
            }
            "signed" => "it is right for positive inputs, but not for negative ones or zero",
            "large" => {
                "it is right for small inputs; look for an overflow, such as `exp` of a value \
                 from which the maximum was not taken away, or a type that is too narrow"
            }
            "negative" => {
                "it is right until all inputs are negative; look for a maximum that starts from 0, \
                 or padding with zeros"
            }
            "tiny" => {
                "it is right until the inputs are near zero; look at its epsilon or threshold"
            }
            _ => return None,
        };
        Some(help.into())
    }

    fn on_gaps(&self) -> String {
        format!(
            "some cells belong to no thread; check the index and the loop bounds, and that the \
             kernel is meant for {}",
            self.launch
        )
    }
}
