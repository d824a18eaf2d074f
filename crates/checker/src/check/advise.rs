//! Runs a kernel again for advice: a launch that works when the given one fails, and what a square
//! matrix hides.

use super::launches::{launched, other_tiles, usual_blocks, with_grid_turned};
use super::settle::Search;
use crate::{Expect, Item, Plan, Request, Shape, Verdict, Warning};

/// Neither side is a multiple of a warp, and the two differ.
const RAGGED: Shape = Shape::new(100, 75);
/// Advice is not worth more simulation than this.
const MOST_CELLS_FOR_ADVICE: usize = 512 * 512;

impl Search<'_> {
    /// A warning, if a kernel that takes rows and columns fails when they differ.
    pub fn ragged_shape(&self, plan: &Plan) -> Option<Warning> {
        let takes = |item| plan.arguments.iter().any(|argument| argument.item == item);
        let is_moved = matches!(self.request.expect, Expect::Moved);
        if !(self.request.shape_is_default && is_moved && takes(Item::Rows) && takes(Item::Cols)) {
            return None;
        }
        let request = Request { shape: RAGGED, ..self.request.clone() };
        let plans = self.signature.plans(&request).ok()?;
        let plans: Vec<_> = plans
            .iter()
            .map(|ragged| match plan.grid == plan.geometry.grid(plan.shape) {
                true => launched(ragged, plan.geometry.block, plan.geometry.tile),
                false => Plan { grid: plan.grid, ..ragged.clone() },
            })
            .collect();
        // On a square it did not show whether the grid's x runs along the columns.
        if plans.iter().any(|plan| self.is_sound(plan) || self.is_sound(&with_grid_turned(plan))) {
            return None;
        }
        Some(Warning::new(
            "ragged",
            format!("the kernel takes rows and columns, but fails on a matrix of {RAGGED}"),
            Some(format!("see why with --size {}", RAGGED.as_option())),
        ))
    }

    /// The options of another usual launch, if the kernel is sound with one.
    pub fn launch_that_works(&self, plan: &Plan, verdict: Verdict) -> Option<String> {
        let may_be_the_launch = matches!(
            verdict,
            Verdict::Wrong | Verdict::Uninitialized | Verdict::OutOfBounds | Verdict::Race
        );
        if !may_be_the_launch
            || plan.shape.cells() > MOST_CELLS_FOR_ADVICE
            || !matches!(self.request.expect, Expect::Moved)
        {
            return None;
        }
        // A grid of one block would hide a race between blocks instead of mending it.
        let is_new = |other: &Plan| {
            (other.grid, other.geometry.block) != (plan.grid, plan.geometry.block)
                && other.grid != [1; 3]
        };
        let works = other_tiles(plan)
            .into_iter()
            .chain(usual_blocks(plan))
            .filter(is_new)
            .map(Plan::in_a_hurry)
            .take_while(|_| !self.is_spent())
            .find(|other| self.is_sound(other))?;
        Some(works.options())
    }

    fn is_sound(&self, plan: &Plan) -> bool {
        self.run(plan).is_ok_and(|simulation| simulation.is_sound())
    }
}
