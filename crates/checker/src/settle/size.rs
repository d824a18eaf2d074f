//! The size to try first.

use anyhow::{Context, Result};
use launch::{Formula, Item, Shape};

use super::call::HostLaunch;
use super::{Purpose, Reading, Size};
use crate::Check;

/// The sides to try where nothing sets one. The first is the default. The others are for a host
/// that does not launch the kernel at that size.
const SIDES: [usize; 6] = [256, 1024, 64, 16, 2048, 4096];
/// The same for the length of a vector.
const LENGTHS: [usize; 6] = [4096, 1024, 256, 32, 1 << 16, 1 << 20];
/// So large that a launch's own cost no longer shows.
const SIDE_FOR_SPEED: usize = 8192;
const LONGEST_FOR_ONE_GRID: usize = 1 << 20;
/// The sides that a kernel may have compiled in, and how many of them are tried.
const COMPILED_SIDES: std::ops::RangeInclusive<usize> = 2..=16384;
const MOST_COMPILED_SIDES: usize = 4;

impl Reading {
    /// A size of whole tiles that the launch takes.
    pub fn usual_size(&self, check: &Check, purpose: Purpose) -> Result<Shape> {
        let step = self.step();
        let shape = |side: usize| match self.is_vector() {
            true => Shape::new(1, side.next_multiple_of(step)),
            false => Shape::square(side.next_multiple_of(step)),
        };
        let usual = if self.is_vector() { LENGTHS } else { SIDES };
        let first = match (purpose, self.is_vector()) {
            (_, true) if !self.grid_grows() => self.length_for_its_grid(check, purpose)?,
            (Purpose::Speed, true) => SIDE_FOR_SPEED * SIDE_FOR_SPEED,
            (Purpose::Speed, false) => SIDE_FOR_SPEED,
            (Purpose::Faults, _) => usual[0],
        };
        let mut shapes = std::iter::once(first).chain(usual).map(shape);
        // If none is taken, running the first one says why.
        let refused = || self.given(shape(first)).filter(|_| self.conditions.is_empty());
        shapes.find_map(|shape| self.accepts(check, shape)).or_else(refused).with_context(|| {
            format!(
                "the file launches `{}` only at some sizes; give one with --size",
                self.program.name()
            )
        })
    }

    /// A grid that never grows has a thread for each element, unless its threads stride over them.
    fn length_for_its_grid(&self, check: &Check, purpose: Purpose) -> Result<usize> {
        let threads = self.plan(check, Shape::new(1, LENGTHS[0]))?.threads() as usize;
        Ok(match (self.program.reads("nctaid.x"), purpose) {
            (true, Purpose::Speed) => SIDE_FOR_SPEED * SIDE_FOR_SPEED,
            (true, Purpose::Faults) => threads.saturating_mul(2).min(LONGEST_FOR_ONE_GRID),
            (false, _) => threads.min(LONGEST_FOR_ONE_GRID),
        })
    }

    /// The file's own values for the sides, if it has both.
    pub(super) fn files_size(&self, host: &HostLaunch) -> Option<(Shape, Size)> {
        let own = |side: Item| {
            let index = self.launch.args.iter().position(|item| *item == side)?;
            Some(host.own_value(index))
        };
        let ((rows, is_open), (cols, is_open_too)) = match (own(Item::ROWS), own(Item::COLS)) {
            (Some(rows), Some(cols)) => (rows?, cols?),
            (Some(side), None) => (side?, side?),
            (None, Some(length)) => ((1, true), length?),
            (None, None) => return None,
        };
        Some((Shape::new(rows, cols), Size::Files { is_open: is_open && is_open_too }))
    }

    /// The matrices that a kernel with no size among its arguments may be made for. Only one of
    /// them has the rows that the kernel steps over, so a wrong guess cannot pass.
    pub(super) fn compiled_sizes(&self, check: &Check, source: &str) -> Result<Vec<Shape>> {
        let plan = self.plan(check, self.shape)?;
        let mut shapes = Vec::new();
        if self.launch.grid.is_some() && !self.grid_grows() {
            let [across, down, _] = plan.grid.map(|blocks| blocks as usize);
            let [x, y, _] = plan.block.map(|threads| threads as usize);
            shapes
                .extend([(y, x), (x, x), (32, 32)].map(|(a, b)| Shape::new(down * a, across * b)));
        } else {
            shapes.push(self.shape);
        }
        if !self.program.reads("nctaid.x") {
            let sides = largest_numbers(source);
            shapes.extend(sides.iter().map(|&side| Shape::square(side)));
            if let [long, short, ..] = sides[..] {
                shapes.extend([Shape::new(long, short), Shape::new(short, long)]);
            }
        }
        // The length of a buffer that the host made settles the number of cells.
        let is_sized = |item: &Item| matches!(item, Item::Buffer(_, Some(Formula::Number(_))));
        if self.launch.args.iter().all(is_sized) {
            let cells = plan.buffers.iter().map(|it| it.elements).min().unwrap_or(0);
            shapes.push(Shape::square(cells.isqrt()));
            if shapes.iter().any(|shape| shape.cells() == cells) {
                shapes.retain(|shape| shape.cells() == cells);
            }
        }
        shapes.retain(|shape| shape.cells() > 0);
        shapes.dedup();
        Ok(shapes)
    }
}

/// The largest numbers in the code that could be sides.
pub(crate) fn largest_numbers(source: &str) -> Vec<usize> {
    let code = source.lines().flat_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut numbers: Vec<usize> =
        words.flat_map(str::parse).filter(|it| COMPILED_SIDES.contains(it)).collect();
    numbers.sort_unstable_by(|a, b| b.cmp(a));
    numbers.dedup();
    numbers.truncate(MOST_COMPILED_SIDES);
    numbers
}
