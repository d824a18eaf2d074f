//! The size to try first.

use anyhow::{Context, Result};
use launch::{Item, Shape};

use super::call::HostLaunch;
use super::survey::Touch;
use super::{Origin, Purpose, Reading, Size};
use crate::Check;

/// The sides to try where nothing sets one. The first is the default. The others are for a host
/// that does not launch the kernel at that size.
const SIDES: [u64; 6] = [256, 1024, 64, 16, 2048, 4096];
/// The same for the length of a vector.
const LENGTHS: [u64; 6] = [4096, 1024, 256, 32, 1 << 16, 1 << 20];
/// So large that a launch's own cost no longer shows.
const SIDE_FOR_SPEED: u64 = 8192;
const LONGEST_FOR_ONE_GRID: u64 = 1 << 20;

impl Reading {
    /// A size of whole tiles that the launch takes.
    pub fn usual_size(&self, check: &Check, purpose: Purpose) -> Result<Shape> {
        let step = self.step();
        let shape = |side: u64| match self.is_vector() {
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

    /// A grid that never grows is meant for a thread on each element, unless its threads stride
    /// over more. The default grid knows no such limit.
    fn length_for_its_grid(&self, check: &Check, purpose: Purpose) -> Result<u64> {
        let threads = self.plan(check, Shape::new(1, LENGTHS[0]))?.threads();
        let threads = threads.clamp(1, LONGEST_FOR_ONE_GRID);
        let longer = self.plan(check, Shape::new(1, (2 * threads).max(LENGTHS[0])))?;
        let reaches_the_end =
            |touch: &Touch| touch.is_partial || touch.reach() >= longer.shape.cols;
        let strides = longer.survey(&longer.outer_blocks())?.iter().any(reaches_the_end);
        Ok(match purpose {
            _ if !strides && !self.program.reads("nctaid.x") && self.origin != Origin::Default => {
                threads
            }
            Purpose::Speed => SIDE_FOR_SPEED * SIDE_FOR_SPEED,
            Purpose::Faults => longer.shape.cols,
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
}
