//! Runs a plan on the simulator, on each of a workload's inputs and in each order that matters.

use std::mem::take;

use anyhow::Result;
use simulator::{Order, Outcome};

use crate::validate::Mismatch;
use crate::{Loaded, Plan, Ran, Workload};

/// What the simulator made of a kernel.
#[derive(Debug, Clone, Default)]
pub struct Simulation {
    /// The counts and faults of one launch: the first with a fault, or else the plan's own.
    pub outcome: Outcome,
    /// Those of the [earlier](Plan::earlier) launches that came before it.
    pub earlier: Vec<Outcome>,
    /// How the result was wrong, if it was.
    pub mismatch: Option<Mismatch>,
    /// The order of blocks and warps that shows what is wrong, unless the usual one does.
    pub order: Option<Order>,
    /// Each output that holds NaNs although the inputs were plain, with how many.
    pub(crate) not_numbers: Vec<(String, usize)>,
}

impl Simulation {
    /// Whether the result is right and no fault was found.
    pub fn is_sound(&self) -> bool {
        self.outcome.faults.is_empty() && self.mismatch.is_none()
    }
}

impl Plan {
    /// Runs it on the simulator until the workload is satisfied, or something is wrong.
    pub fn simulate(&self, workload: &dyn Workload) -> Result<Simulation> {
        self.ensure_it_fits()?;
        let (usual, orders_that_differ) = self.simulate_in_one_order(workload)?;
        if !usual.is_sound() {
            return Ok(usual);
        }
        // The simulator has looked for faults in these orders, but only we can judge the output.
        for order in orders_that_differ {
            let mut reordered = self.clone();
            reordered.earlier.iter_mut().for_each(|plan| plan.budget.order = Some(order));
            reordered.budget.order = Some(order);
            let (simulation, _) = reordered.simulate_in_one_order(workload)?;
            if !simulation.is_sound() {
                return Ok(Simulation { order: Some(order), ..simulation });
            }
        }
        Ok(usual)
    }

    /// It also gives the other orders that would have left other bytes.
    fn simulate_in_one_order(&self, workload: &dyn Workload) -> Result<(Simulation, Vec<Order>)> {
        let (mut runs, mut orders) = (Vec::new(), Vec::new());
        let mismatch = workload.validate(self, &mut |contents| {
            let mut run = self.run_once(contents)?;
            for outcome in run.earlier.iter().chain([&run.outcome]) {
                let new = outcome.orders_that_differ.iter().filter(|it| !orders.contains(*it));
                orders.extend(new.copied().collect::<Vec<_>>());
            }
            if runs.is_empty() && workload.moves().is_none() {
                run.not_numbers = crate::workload::not_numbers(self, contents);
            }
            let ran = if run.outcome.faults.is_empty() { Ran::Cleanly } else { Ran::WithFaults };
            runs.push(run);
            Ok(ran)
        })?;

        // A line that any input reached did run.
        let mut never_run =
            runs.first().map_or(Vec::new(), |it| it.outcome.lines_never_run.clone());
        never_run.retain(|line| runs.iter().all(|run| run.outcome.lines_never_run.contains(line)));
        // The last run shows what is wrong. If nothing is, the counts are those of the first.
        let has_failed = mismatch.is_some() || runs.iter().any(|run| !run.is_sound());
        let shown = if has_failed { runs.pop() } else { runs.into_iter().next() };
        let mut simulation = Simulation { mismatch, ..shown.unwrap_or_default() };
        simulation.outcome.lines_never_run = never_run;
        Ok((simulation, orders))
    }

    /// Runs each launch on buffers with these contents, and leaves in them what the kernels did.
    pub(crate) fn run_once(&self, contents: &mut [Vec<u8>]) -> Result<Simulation> {
        let Loaded { mut memory, buffers, .. } = self.load(contents.iter_mut().map(take));
        let mut outcomes = Vec::new();
        for plan in self.earlier.iter().chain([self]) {
            let outcome = plan.program.kernel().run(&plan.launch_on(&buffers), &mut memory)?;
            let has_faults = !outcome.faults.is_empty();
            outcomes.push(outcome);
            if has_faults {
                break;
            }
        }
        for (bytes, buffer) in contents.iter_mut().zip(buffers) {
            *bytes = memory.bytes(buffer).to_vec();
        }
        let outcome = outcomes.pop().unwrap_or_default();
        let order = Some(outcome.order).filter(|order| *order != Order::Forward);
        Ok(Simulation { outcome, earlier: outcomes, order, ..Simulation::default() })
    }
}
