//! How long a buffer is, where neither the user nor the file says.
//!
//! It has an element for each cell. A kernel that goes a little past that has a fault at its edge.
//! One that goes far past it has a longer buffer than we can know of, and is refused.

use anyhow::{Result, bail};
use launch::{Formula, Item, Operator, Shape};

use super::buffers::touches;
use super::signature::Signature;
use super::{Origin, Reading, Size};
use crate::plan::volume;
use crate::{Check, Plan};

/// A kernel that lacks a guard runs past the end by up to this many elements for each thread of a
/// block.
const ELEMENTS_PER_THREAD: u64 = 4;
/// A vector has no more threads than this for each element.
const MOST_THREADS_PER_ELEMENT: u64 = 8;
/// A buffer of which no more than this is used may be a table, which does not follow the size.
const LONGEST_TABLE: u64 = 1024;

impl Reading {
    /// Whether the one size of a kernel, read as a vector's length, is really a matrix's side.
    pub(super) fn is_really_a_matrix(&self, check: &Check) -> Result<bool> {
        let mut plan = self.plan(check, self.shape)?;
        let length = plan.shape.cols;
        let square = length.saturating_mul(length);
        if self.origin == Origin::Default {
            let blocks = square.div_ceil(plan.block[0].max(1).into());
            plan.grid = [blocks.min(i32::MAX as u64) as u32, 1, 1];
        } else if let Some(longer) = self.given(Shape::new(1, 2 * length)) {
            let more = self.plan(check, longer)?.threads().saturating_sub(plan.threads());
            if more > MOST_THREADS_PER_ELEMENT * length + volume(plan.block) {
                return Ok(true);
            }
        }
        let touches = touches(&plan, check)?;
        let reaches = touches.iter().map(|(own, right)| own.reach().max(right.reach()));
        let longest = reaches.chain(plan.buffers.iter().map(|it| it.elements)).max().unwrap_or(0);
        let is_near_the_square = is_far(longest, length, &plan) && longest >= square / 4;
        Ok(length > 1 && (longest == square || is_near_the_square))
    }

    /// Sets the length of each buffer that has none, if an element for each cell would be wrong.
    pub(super) fn settle_lengths(&mut self, check: &Check, signature: &Signature) -> Result<()> {
        let is_open = |item: &Item| matches!(item.unnamed(), Item::Buffer(_, None));
        if !self.launch.args.iter().any(is_open) {
            return Ok(());
        }
        // With three sizes, as in a product, each buffer has two of them. Which two shows only
        // where all three differ.
        let products = self.products_of_two_sizes();
        let oblong = Shape::new(self.step(), 4 * self.step());
        let oblong = self.accepts(check, oblong).filter(|_| self.size == Size::Open);
        let plan = self.plan(check, oblong.filter(|_| products.len() > 1).unwrap_or(self.shape))?;
        let touches = touches(&plan, check)?;

        for (index, argument) in plan.arguments.iter().enumerate() {
            let Some(buffer) = argument.value.buffer().filter(|_| is_open(&argument.item)) else {
                continue;
            };
            let (own, right) = &touches[buffer];
            let reach = own.reach().max(right.reach());
            let cells = plan.buffers[buffer].elements;
            let length = if products.len() > 1 {
                let needed = if right.is_partial { reach } else { right.reach() };
                let length = |it: &Formula| it.at(plan.shape).unwrap_or(0) as u64;
                let fitting = products.iter().filter(|it| length(it) >= needed);
                let longest = || products.iter().max_by_key(|it| length(it));
                fitting.min_by_key(|it| length(it)).or_else(longest).cloned()
            } else if (1..=LONGEST_TABLE.min(cells / 2)).contains(&reach) && self.size != Size::Only
            {
                Some(self.cells().join(Operator::Max, Formula::Number(reach as i64)))
            } else {
                None
            };
            let elements =
                length.as_ref().and_then(|it| it.at(plan.shape)).map_or(cells, |it| it as u64);
            if is_far(if products.len() > 1 { right.reach() } else { reach }, elements, &plan) {
                bail!(
                    "at {}, `{}` reaches {reach} elements of `{}`, and nothing says that it has \
                     more than {elements}. If it has, put their number in square brackets, as in \
                     `in[3*rows*cols]`.\n{}",
                    plan.shape,
                    plan.program.name(),
                    argument.name,
                    signature.how_to_say()
                );
            }
            if let Item::Buffer(_, own) = self.launch.args[index].unnamed_mut() {
                *own = length;
            }
        }
        Ok(())
    }

    /// The number of cells.
    pub(super) fn cells(&self) -> Formula {
        match self.is_vector() {
            true => Formula::COLS,
            false => Formula::ROWS.join(Operator::Multiply, Formula::COLS),
        }
    }

    fn products_of_two_sizes(&self) -> Vec<Formula> {
        let mut sizes = Vec::new();
        for item in &self.launch.args {
            match item {
                Item::Size(size) if !sizes.contains(&size) => sizes.push(size),
                _ => {}
            }
        }
        let pairs =
            (0..sizes.len()).flat_map(|first| (0..first).map(move |second| (first, second)));
        pairs.map(|(a, b)| sizes[b].clone().join(Operator::Multiply, sizes[a].clone())).collect()
    }
}

/// Whether a kernel goes too far past `length` for a slip at the edge.
fn is_far(reach: u64, length: u64, plan: &Plan) -> bool {
    let unguarded = ELEMENTS_PER_THREAD * volume(plan.block);
    reach > length + unguarded.max(length / 2)
}
