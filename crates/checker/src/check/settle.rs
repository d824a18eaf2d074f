//! Settles what a kernel's signature and the options leave open, by running it in each likely way.

use std::cell::Cell;

use anyhow::{Result, ensure};
use simulator::Problem;

use super::launches::other_tiles;
use crate::bind::Signature;
use crate::validate::Mismatch;
use crate::{Expect, Item, Plan, Request, Shape, Simulation};

/// After so many steps in all, no further plan is tried.
const MOST_STEPS: u64 = 100_000_000;
/// The sides that a kernel may have compiled in, and how many of them are tried.
const COMPILED_SIDES: std::ops::RangeInclusive<usize> = 2..=4096;
const MOST_COMPILED_SIDES: usize = 4;

pub(super) struct Search<'a> {
    pub signature: &'a Signature<'a>,
    pub request: &'a Request,
    pub source: &'a str,
    /// The steps taken so far.
    pub steps: Cell<u64>,
}

impl Search<'_> {
    /// Whether the steps for all trials together are used up.
    pub fn is_spent(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }

    /// The first plan under which the kernel is sound, or else the one that fits it best.
    pub fn best(&self) -> Result<(Plan, Simulation)> {
        let mut best: Option<Result<(Plan, Simulation)>> = None;
        let rank = |tried: &Result<(Plan, Simulation)>| {
            (tried.is_err(), tried.as_ref().ok().map(|it| misfit(&it.1)))
        };
        let mut blocks_have_raced = false;
        for plan in self.with_tiles(self.plans()?) {
            // A grid of one block would hide a race between blocks instead of mending it.
            if plan.grid == [1; 3] && blocks_have_raced {
                continue;
            }
            let is_long_shot = best.is_some() && matches!(self.request.expect, Expect::Moved);
            let plan = if is_long_shot { plan.in_a_hurry() } else { plan };
            let tried = self.run(&plan).map(|simulation| (plan, simulation));
            if tried.as_ref().is_ok_and(|(_, simulation)| simulation.is_sound()) {
                return tried;
            }
            blocks_have_raced |= tried.as_ref().is_ok_and(|it| has_a_race_between_blocks(&it.1));
            if best.as_ref().is_none_or(|best| rank(&tried) < rank(best)) {
                best = Some(tried);
            }
            if self.is_spent() {
                break;
            }
        }
        let (plan, simulation) = best.expect("there is always a plan")?;
        let has_gaps = simulation.mismatch.as_ref().is_some_and(|it| it.unwritten > 0);
        let may_be_the_size =
            has_gaps && !largest_numbers(self.source).contains(&self.request.shape.rows);
        ensure!(
            !(may_be_the_size && self.has_its_size_compiled_in(&plan)),
            "`{}` has the matrix's size compiled in, and it could not be found; give it with --size",
            plan.program.name()
        );
        Ok((plan, simulation))
    }

    pub fn run(&self, plan: &Plan) -> Result<Simulation> {
        let simulation = plan.run(&self.request.expect)?;
        // Filling and comparing the matrices is work too.
        self.steps.update(|steps| steps + simulation.outcome.steps + plan.shape.cells() as u64);
        Ok(simulation)
    }

    /// With no size among its arguments, and no look at the grid, a kernel fits one shape only.
    fn has_its_size_compiled_in(&self, plan: &Plan) -> bool {
        self.request.shape_is_default
            && matches!(self.request.expect, Expect::Moved)
            && plan.arguments.iter().all(|argument| matches!(argument.item, Item::Buffer(..)))
            && !plan.program.ptx().contains("%nctaid")
    }

    /// A block that was chosen says much about its tile, but not all.
    fn with_tiles(&self, plans: Vec<Plan>) -> Vec<Plan> {
        let request = self.request;
        let is_open = request.tile_is_default
            && !request.block_is_default
            && !matches!(request.expect, Expect::Nothing);
        let others: Vec<_> = plans.iter().filter(|_| is_open).flat_map(other_tiles).collect();
        [plans, others].concat()
    }

    fn plans(&self) -> Result<Vec<Plan>> {
        let mut plans = self.signature.plans(self.request)?;
        if self.has_its_size_compiled_in(&plans[0]) {
            let sides = largest_numbers(self.source);
            let squares = sides.iter().map(|&side| Shape::square(side));
            let oblongs = sides.iter().take(2).zip(sides.iter().take(2).rev());
            for shape in squares.chain(oblongs.map(|(&rows, &cols)| Shape::new(rows, cols))) {
                plans.extend(self.signature.plans(&Request { shape, ..self.request.clone() })?);
            }
        }
        Ok(plans)
    }
}

fn has(simulation: &Simulation, is_wanted: impl Fn(&Problem) -> bool) -> bool {
    simulation.outcome.faults.iter().any(|fault| is_wanted(&fault.problem))
}

fn has_a_race_between_blocks(simulation: &Simulation) -> bool {
    simulation.outcome.faults.iter().any(|fault| {
        matches!(fault.problem, Problem::Race(..))
            && fault.other.is_some_and(|other| other.block != fault.by.block)
    })
}

/// How badly a plan fits a kernel that failed under it. A wrong binding writes the input, puts
/// nearly every cell in the wrong place, leaves the buffers, or skips cells.
fn misfit(simulation: &Simulation) -> (bool, usize, bool, usize) {
    let mismatch = simulation.mismatch.as_ref();
    let tenths_misplaced = |it: &Mismatch| {
        (10 * (it.wrong - it.unwritten)).checked_div(it.shape.cells() - it.unwritten).unwrap_or(10)
    };
    (
        mismatch.is_some_and(|it| it.input_changed > 0),
        // Values that were changed on their way say nothing about where they went.
        mismatch.filter(|it| !it.has_changed_values()).map_or(0, tenths_misplaced),
        has(simulation, |problem| matches!(problem, Problem::OutOfBounds(..))),
        mismatch.map_or(0, |it| 10 * it.unwritten / it.shape.cells()),
    )
}

fn largest_numbers(source: &str) -> Vec<usize> {
    let code = source.lines().flat_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut numbers: Vec<usize> =
        words.flat_map(str::parse).filter(|it| COMPILED_SIDES.contains(it)).collect();
    numbers.sort_unstable_by(|a, b| b.cmp(a));
    numbers.dedup();
    numbers.truncate(MOST_COMPILED_SIDES);
    numbers
}
