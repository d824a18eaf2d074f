//! The requests that a card makes for a load or a store of `wmma`.
//!
//! PTX does not say which lane moves which element. This is what `ptxas` does for `sm_90`: it cuts
//! the matrix into patches of 8 lines, and four neighbouring lanes share each line, as with `mma`.

use super::block::Block;
use super::transfer::Transfer;
use crate::Space;
use crate::lanes::{Mask, WARP};
use crate::program::{Address, TileShape};

const LINES: usize = 8;
const LANES_OF_A_LINE: usize = 4;

/// One request: the bytes of each lane, and each active lane's row in memory and element in it.
struct TileRequest {
    bytes: usize,
    cells: Vec<(usize, usize)>,
}

impl Block<'_> {
    /// Counts the requests and checks their addresses, but moves nothing. `stride` counts elements.
    pub fn count_tile(&mut self, whole: Transfer, shape: TileShape, start: u64, stride: u64) {
        let element_bytes = whole.at.bytes as u64;
        for TileRequest { bytes, cells } in requests(shape, whole.at.space == Some(Space::Shared)) {
            let addresses = std::array::from_fn(|lane| {
                let (row, along) = cells.get(lane).copied().unwrap_or_default();
                start.wrapping_add((row as u64 * stride + along as u64) * element_bytes)
            });
            let transfer = Transfer {
                at: &Address { bytes, ..*whole.at },
                lanes: Mask::MAX >> (WARP - cells.len()),
                addresses: Some(&addresses),
                is_only_counted: true,
                ..whole
            };
            self.for_each_part(transfer, |_, _| {});
        }
    }
}

fn requests(shape: TileShape, is_in_shared: bool) -> Vec<TileRequest> {
    let TileShape { fragment, is_row_major, lines_are_rows, holds_sums } = shape;
    let element_bytes = fragment.ty.bytes();
    // The elements that a lane holds side by side, and those of a whole line.
    let run = if holds_sums { 2 } else { fragment.ty.per_register() };
    let line = LANES_OF_A_LINE * run;
    let (rows, width) = match is_row_major {
        true => (fragment.rows, fragment.cols),
        false => (fragment.cols, fragment.rows),
    };
    let corners = |patch_rows: usize, patch_width: usize| -> Vec<(usize, usize)> {
        let of_row = |top| (0..width).step_by(patch_width).map(move |left| (top, left));
        (0..rows).step_by(patch_rows).flat_map(of_row).collect()
    };
    let by_lanes = |bytes, cell: &dyn Fn(usize, usize) -> (usize, usize)| TileRequest {
        bytes,
        cells: (0..WARP).map(|lane| cell(lane / LANES_OF_A_LINE, lane % LANES_OF_A_LINE)).collect(),
    };

    // Elements of 16 bits can be turned in the registers. Others that lie across go one by one.
    if lines_are_rows != is_row_major && element_bytes != 2 {
        let of_patch = |(top, left)| {
            (0..run).map(move |index| {
                by_lanes(element_bytes, &|line, member| (top + member * run + index, left + line))
            })
        };
        return corners(line, LINES).into_iter().flat_map(of_patch).collect();
    }
    let patches = corners(LINES, line);
    if is_in_shared && !holds_sums && element_bytes <= 2 {
        // `ldmatrix` takes several patches at once, and a lane gives the address of a whole line.
        let of_patch = |(top, left)| (top..top + LINES).map(move |row| (row, left));
        let request = |patches: &[_]| TileRequest {
            bytes: line * element_bytes,
            cells: patches.iter().copied().flat_map(of_patch).collect(),
        };
        return patches.chunks(2 * element_bytes).map(request).collect();
    }
    let request = |(top, left)| {
        by_lanes(run * element_bytes, &|line, member| (top + line, left + member * run))
    };
    patches.into_iter().map(request).collect()
}
