//! The default grid: as many blocks as cover the data.
//!
//! The kernel's own index says how far apart two neighbouring blocks start. That distance is the
//! tile. Whether a block then does its whole tile, and does it right, is for the check to find.

use anyhow::Result;
use launch::{Formula, Item, Launch, Operator, Shape};

use super::Reading;
use super::survey::Touch;
use crate::{Check, Plan, Program};

/// The default block of a kernel that never looks at y.
const FLAT_BLOCK: [u32; 3] = [256, 1, 1];
/// So wide that no tile is a whole number of rows by chance, and an `int` can still index it.
const WIDE: Shape = Shape::square(3 << 12);
/// Blocks at the edge may start early or late, so we look at the second and the third.
const FEWEST_BLOCKS: u32 = 3;
const WARP: u64 = 32;

/// How far a block starts from its neighbour, in one buffer.
#[derive(Clone, Copy)]
struct Stride {
    buffer: usize,
    elements: u64,
}

pub(super) fn default_block(program: &Program) -> [u32; 3] {
    let looks_at_y = ["tid.y", "ctaid.y"].iter().any(|name| program.reads(name));
    if looks_at_y { Launch::USUAL_BLOCK } else { FLAT_BLOCK }
}

/// Whether the default grid is one row of blocks.
pub(super) fn is_flat(program: &Program, block: [u32; 3]) -> bool {
    !program.reads("ctaid.y") && (block[1] == 1 || program.reads("ctaid.x"))
}

impl Reading {
    /// Sets the tile, or the grid where no tile can describe it.
    pub(super) fn cover_the_data(&mut self, check: &Check) -> Result<()> {
        let takes_a_size = self.launch.args.iter().any(|item| matches!(item, Item::Size(_)));
        let wide = if self.is_vector() { Shape::new(1, WIDE.cells()) } else { WIDE };
        let mut plan = self.plan(check, if takes_a_size { wide } else { self.shape })?;
        plan.grid = plan.grid.map(|blocks| blocks.clamp(FEWEST_BLOCKS, u16::MAX.into()));
        plan.grid[2] = 1;

        if is_flat(&self.program, plan.block) {
            plan.grid[1] = 1;
            let blocks = self.blocks_in_a_row(&plan, takes_a_size)?;
            self.launch.grid = Some([blocks, Formula::Number(1), Formula::Number(1)]);
            return Ok(());
        }
        let only_inputs = check.workload.moves().is_some();
        let second = plan.grid[0] + 1;
        let step = |neighbour: u32, axis: usize| {
            let least = if only_inputs { u64::MAX } else { plan.block[axis].into() };
            let strides = strides(&plan, [second, neighbour], least)?;
            let steps = strides.iter().map(|it| as_rows_and_cols(it.elements, plan.shape));
            anyhow::Ok(steps.min_by_key(|step| step.rows.max(step.cols)))
        };
        let (Some(across), Some(down)) = (step(second + 1, 0)?, step(second + plan.grid[0], 1)?)
        else {
            return Ok(());
        };
        let mut tile = Shape::new(across.rows.max(down.rows), across.cols.max(down.cols));
        if !takes_a_size && self.program.reads("nctaid.x") {
            // Its rows are as long as the grid that we tried, so only its columns tell us anything.
            tile = Shape::square(across.cols);
        }
        if tile.cells() == 0 {
            return Ok(());
        }
        let walks_down = across.cols == 0;
        let is_square = tile.rows == tile.cols && self.sides[0] == self.sides[1];
        if walks_down && !is_square {
            let (x, y) = (tiles(Formula::ROWS, tile.rows), tiles(Formula::COLS, tile.cols));
            self.launch.grid = Some([x, y, Formula::Number(1)]);
        } else {
            self.launch.tile = Some(tile);
        }
        Ok(())
    }

    /// The most blocks that any buffer needs. A kernel that never looks at `blockIdx` gets one.
    fn blocks_in_a_row(&self, plan: &Plan, takes_a_size: bool) -> Result<Formula> {
        let cells = self.cells();
        let needed = |Stride { buffer, elements }| {
            let argument = plan.arguments.iter().find(|it| it.value.buffer() == Some(buffer));
            let step = as_rows_and_cols(elements, plan.shape);
            match argument.map(|argument| argument.item.unnamed()) {
                _ if takes_a_size && step.cols == 0 => tiles(Formula::ROWS, step.rows),
                Some(Item::Buffer(_, Some(length))) => tiles(length.clone(), elements),
                Some(Item::Buffer(_, None)) => tiles(cells.clone(), elements),
                _ => tiles(Formula::Number(plan.buffers[buffer].elements as i64), elements),
            }
        };
        let mut counts: Vec<_> = strides(plan, [1, 2], WARP)?.into_iter().map(needed).collect();
        counts.dedup();
        let most = counts.into_iter().reduce(|most, other| most.join(Operator::Max, other));
        Ok(most.unwrap_or_else(|| match self.program.reads("ctaid.x") {
            true => tiles(cells, plan.block[0].into()),
            false => Formula::Number(1),
        }))
    }
}

/// The stride in each input, and in each output where it is at least `least`. A smaller one is
/// most often a single result for each block.
fn strides(plan: &Plan, blocks: [u32; 2], least: u64) -> Result<Vec<Stride>> {
    let [first, second] = [plan.survey(&blocks[..1])?, plan.survey(&blocks[1..])?];
    let stride = |(buffer, (first, second)): (usize, (&Touch, &Touch))| {
        let elements = first.elements.as_ref()?.start.abs_diff(second.elements.as_ref()?.start);
        let counts = elements > 0 && (first.is_read && !first.has_atomics || elements >= least);
        counts.then_some(Stride { buffer, elements })
    };
    Ok(first.iter().zip(&second).enumerate().filter_map(stride).collect())
}

fn as_rows_and_cols(elements: u64, matrix: Shape) -> Shape {
    Shape::new(elements / matrix.cols, elements % matrix.cols)
}

/// How many tiles cover a length, the last one perhaps in part.
fn tiles(length: Formula, tile: u64) -> Formula {
    let tile = tile as i64;
    length
        .join(Operator::Add, Formula::Number(tile - 1))
        .join(Operator::Divide, Formula::Number(tile))
}
