//! The size of a transpose or a copy that is given none, and so has it compiled in.
//!
//! Only one size has the rows that the kernel steps over, so a wrong guess cannot pass.

use anyhow::Result;
use launch::{Formula, Item, Shape};

use super::{Reading, Size};
use crate::{Check, Plan};

/// The numbers in a file that may be sides, and how many of them are tried.
const SIDES: std::ops::RangeInclusive<u64> = 2..=16384;
const MOST_SIDES: usize = 4;

impl Reading {
    /// The matrices that the kernel may be made for, the likeliest first.
    pub(super) fn compiled_sizes(&self, check: &Check, source: &str) -> Result<Vec<(Shape, Size)>> {
        let plan = self.plan(check, self.shape)?;
        let takes_it_from_the_grid = self.program.reads("nctaid.x");
        let measured = if takes_it_from_the_grid { None } else { measure(&plan)? };
        let mut shapes = Vec::from_iter(measured);
        if self.grid_grows() {
            shapes.push(self.shape);
        } else {
            let [across, down, _] = plan.grid.map(u64::from);
            let [x, y, _] = plan.block.map(u64::from);
            let tiles = [(y, x), (x, x), (32, 32)];
            shapes.extend(tiles.map(|(rows, cols)| Shape::new(down * rows, across * cols)));
        }
        if !takes_it_from_the_grid {
            let sides = largest_numbers(&format!("{source}\n{}", self.launch.defines.join(" ")));
            shapes.extend(sides.iter().map(|&side| Shape::square(side)));
            if let [long, short, ..] = sides[..] {
                shapes.extend([Shape::new(long, short), Shape::new(short, long)]);
            }
        }

        // The length of a buffer that the host made settles the number of cells.
        let is_sized = |item: &Item| matches!(item, Item::Buffer(_, Some(Formula::Number(_))));
        let lengths = plan.buffers.iter().map(|buffer| buffer.elements);
        let cells = lengths.min().filter(|_| self.launch.args.iter().all(is_sized));
        shapes.extend(cells.map(|cells| Shape::square(cells.isqrt())));
        let is_hosts = |shape: &Shape| Some(shape.cells()) == cells;
        if shapes.iter().any(is_hosts) {
            shapes.retain(is_hosts);
        }

        let mut sizes = Vec::new();
        for shape in shapes.into_iter().filter(|shape| shape.cells() > 0) {
            let is_sure = is_hosts(&shape) || Some(shape) == measured || takes_it_from_the_grid;
            let size =
                (shape, if is_sure { Size::Files { is_open: false } } else { Size::Guessed });
            sizes.extend((!sizes.contains(&size)).then_some(size));
        }
        Ok(sizes)
    }
}

/// A transpose gives its size away. A step of one tile along the input's rows is a step of as many
/// whole rows in the output, and the other way round.
fn measure(plan: &Plan) -> Result<Option<Shape>> {
    let plan = Plan { grid: [2, 2, 1], ..plan.clone() };
    let starts = |block: u32| {
        let touches = plan.survey(&[block])?;
        let start = |is_output| {
            let touch = touches.iter().find(|touch| touch.is_written == is_output)?;
            Some(touch.elements.as_ref()?.start)
        };
        anyhow::Ok(start(false).zip(start(true)))
    };
    let (Some((0, 0)), Some(across), Some(down)) = (starts(0)?, starts(1)?, starts(2)?) else {
        return Ok(None);
    };
    let ((in_right, out_right), (in_below, out_below)) = (across.min(down), across.max(down));
    let side = |long: u64, short: u64| {
        (short > 0 && long > short && long.is_multiple_of(short)).then(|| long / short)
    };
    let sides = side(out_right, in_right).zip(side(in_below, out_below));
    Ok(sides.map(|(rows, cols)| Shape::new(rows, cols)))
}

fn largest_numbers(source: &str) -> Vec<u64> {
    let code = source.lines().flat_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut numbers: Vec<u64> =
        words.flat_map(str::parse).filter(|it| SIDES.contains(it)).collect();
    numbers.sort_unstable_by(|a, b| b.cmp(a));
    numbers.dedup();
    numbers.truncate(MOST_SIDES);
    numbers
}
