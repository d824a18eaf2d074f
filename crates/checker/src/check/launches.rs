//! Other blocks and grids that a kernel may have been written for.

use crate::{Plan, Shape};

/// Blocks, each with the side of its tile, that transposes are often written for.
const USUAL_LAUNCHES: [([u32; 2], usize); 8] = [
    ([32, 8], 32),
    ([32, 32], 32),
    ([16, 16], 16),
    ([32, 16], 32),
    ([32, 4], 32),
    ([8, 8], 8),
    ([64, 8], 64),
    ([16, 16], 64),
];

pub(super) fn launched(plan: &Plan, block: [u32; 3], tile: Shape) -> Plan {
    let mut other = plan.clone();
    (other.geometry.block, other.geometry.tile) = (block, tile);
    other.grid = other.geometry.grid(plan.shape);
    other
}

pub(super) fn usual_blocks(plan: &Plan) -> [Plan; USUAL_LAUNCHES.len()] {
    USUAL_LAUNCHES.map(|([x, y], side)| launched(plan, [x, y, 1], Shape::square(side)))
}

/// The same block over the matrix in other usual ways.
pub(super) fn other_tiles(plan: &Plan) -> Vec<Plan> {
    let block = plan.geometry.block;
    let [x, y, _] = block.map(|side| side as usize);
    let tiles = [(x, x), (y, x), (x, y), (y, 2 * x), (y, 4 * x), (2 * x, 2 * x), (4 * y, 4 * x)];
    let mut others =
        tiles.map(|(rows, cols)| launched(plan, block, Shape::new(rows, cols))).to_vec();
    let in_a_line =
        |threads: usize| Plan { grid: [threads.div_ceil(x.max(1)) as u32, 1, 1], ..plan.clone() };
    if y == 1 {
        // A thread for each row, or for each cell.
        others.splice(0..0, [in_a_line(plan.shape.rows), in_a_line(plan.shape.cells())]);
    }
    if x * y == 1 {
        others.insert(0, in_a_line(1));
    }
    let turned: Vec<_> = others.iter().take(2).chain([plan]).map(with_grid_turned).collect();
    let mut grids = vec![plan.grid];
    others.extend(turned);
    others.retain(|other| {
        !grids.contains(&other.grid) && {
            grids.push(other.grid);
            true
        }
    });
    others
}

pub(super) fn with_grid_turned(plan: &Plan) -> Plan {
    let mut turned = plan.clone();
    turned.grid = plan.geometry.grid(Shape::new(plan.shape.cols, plan.shape.rows));
    turned
}
