//! One file, ready to be launched as its exercise says.

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, ensure};
use checker::validate::Operation;
use checker::{Budget, Check, Checked, Plan, Reference, Subject, Workload};
use diagnostic::{Listing, Verdict};
use launch::{Build, Launch, Rejection, Shape};
use simulator::Order;

use super::assignment::{Assignment, unusable_reference};
use super::run::data_of;
use super::sizes::{Size, Sizes};

/// Several times what the largest tile needs, and soon spent by an endless loop.
const MOVING: Budget = Budget { block_steps: 4_000_000, workers: Some(1), ..Budget::MOVING };
/// A kernel that computes takes more steps than one that only moves cells.
const COMPUTING: Budget = Budget { block_steps: 16_000_000, spare_steps: 200_000_000, ..MOVING };
const KEEP_THE_PARAMETERS: &str = "keep the parameters of the starter's kernel";

/// The context of an error that came up while the reference was being launched.
#[derive(Debug)]
pub(super) struct OfTheReference;

/// One file, ready to be launched as its exercise says.
pub struct Attempt<'a> {
    /// The only order of blocks and warps to run. With `None`, several are tried if they matter.
    pub order: Option<Order>,
    pub(super) assignment: &'a Assignment,
    subject: Subject,
    compiles: bool,
    /// All its launches but the last, and then the last.
    before: Vec<Launch>,
    last: Launch,
    operation: Operation,
    reference: Option<Reference>,
}

impl Assignment {
    /// Prepares a file that the compiler turned into `build`. `options` override its launch line.
    pub fn attempt(
        &self,
        listing: Listing,
        build: Result<Build, Rejection>,
        options: &Launch,
    ) -> Result<Attempt<'_>> {
        let reference = self.reference().context(OfTheReference)?;
        let mut before = self.launches(&listing.text, options)?;
        let mut last = before.pop().context("there is no launch")?;
        if let Some(tile) = self.exercise.variant.as_ref().and_then(|variant| variant.tile()) {
            ensure!(
                last.tile() == tile,
                "a block must cover a tile of {tile}; put --tile {}x{} in the launch line",
                tile.rows,
                tile.cols
            );
        }
        let (compiles, subject) = (build.is_ok(), Subject::new(listing, build));
        // If the launch line names no kernel, the one with the name of the starter's is graded.
        let is_there = |name: &String| subject.program(Some(name)).is_ok();
        last.kernel = last.kernel.or_else(|| self.kernel.clone().filter(is_there));
        let operation = self.exercise.operation();
        Ok(Attempt {
            order: None,
            assignment: self,
            subject,
            compiles,
            before,
            last,
            operation,
            reference,
        })
    }

    /// Compares the reference with itself, so that no student is blamed for its faults.
    pub(super) fn try_reference(&self) -> Result<()> {
        let exercise = &self.exercise;
        let run = || {
            let Some(reference) = self.reference()? else { return Ok(()) };
            let mut before = reference.launches.clone();
            let itself = Attempt {
                order: None,
                assignment: self,
                subject: reference.subject.clone(),
                compiles: true,
                last: before.pop().context("it has no launch")?,
                before,
                operation: exercise.operation(),
                reference: Some(reference),
            };
            for list in exercise.goals.iter().flat_map(|it| &it.sizes).chain([&exercise.sizes]) {
                for shape in itself.sizes(list)?.all {
                    let checked =
                        itself.check(shape, true).with_context(|| format!("at {shape}"))?;
                    ensure!(checked.verdict == Verdict::Ok, "{}", checked.describe_findings());
                }
            }
            Ok(())
        };
        run().with_context(|| match self.has_unfilled_constants() {
            true => unusable_reference(exercise) + " (a rubric fills an array with `constants`)",
            false => unusable_reference(exercise),
        })
    }
}

impl Attempt<'_> {
    /// What its output must be.
    pub fn workload(&self) -> &dyn Workload {
        self.reference.as_ref().map_or(&self.operation, |reference| reference)
    }

    /// Checks it at one size. Unless it `is_thorough`, that is on one input and in one order.
    pub fn check(&self, shape: Shape, is_thorough: bool) -> Result<Checked> {
        self.ensure_same_buffers(shape)?;
        let mut check = self.settings(self.last.clone());
        if !is_thorough {
            check.budget.is_one_fill = true;
            check.budget.order = Some(Order::Forward);
        }
        self.subject.check_as_declared(&self.before, &check, shape)
    }

    /// Checks it at each size of its exercise. It gives the first fault, or else the costs at the
    /// size where goals are measured.
    pub fn check_at_every_size(&self) -> Result<Checked> {
        let Sizes { all, measured } = self.sizes(&self.assignment.exercise.sizes)?;
        for &shape in all.iter().filter(|&&shape| shape != measured) {
            let checked = self.check(shape, true)?;
            if checked.verdict != Verdict::Ok {
                return Ok(checked);
            }
        }
        let mut checked = self.check(measured, true)?;
        checked.sound_at = if checked.verdict == Verdict::Ok { all } else { Vec::new() };
        Ok(checked)
    }

    /// Its launch at `size`, or else at the size for which its time is estimated.
    pub fn plan_for_speed(&self, size: Option<Shape>) -> Result<Plan> {
        let exercise = &self.assignment.exercise;
        let real_size = || exercise.rounded(exercise.estimated_shape()?, self.last.tile());
        let check = self.settings(self.last.clone());
        self.subject.plan_as_declared(&self.before, &check, size.map_or_else(real_size, Ok)?)
    }

    pub(super) fn sizes(&self, list: &[Size]) -> Result<Sizes> {
        self.assignment.exercise.sizes_of(list, self.last.tile(), &self.assignment.seed)
    }

    fn settings(&self, launch: Launch) -> Check<'_> {
        let budget = if self.reference.is_some() { COMPUTING } else { MOVING };
        let arrays = self.assignment.arrays.clone();
        Check {
            budget: Budget { order: self.order, ..budget },
            arrays,
            ..Check::new(launch, self.workload())
        }
    }

    /// The checker would take a difference in the buffers for the reference's fault.
    fn ensure_same_buffers(&self, shape: Shape) -> Result<()> {
        let Some(reference) = self.reference.as_ref().filter(|_| self.compiles) else {
            return Ok(());
        };
        let (last, before) = reference.launches.split_last().context("there is no launch")?;
        let expected =
            reference.subject.plan_as_declared(before, &self.settings(last.clone()), shape);
        let expected = expected.context(OfTheReference)?;
        let found = self.plan_for_speed(Some(shape));
        let found =
            found.with_context(|| format!("it cannot be launched; {KEEP_THE_PARAMETERS}"))?;
        let types = |plan: &Plan| {
            let mut buffers = data_of(plan);
            buffers.sort_by_key(|buffer| buffer.role.is_input());
            buffers.iter().map(|buffer| buffer.element).collect::<Vec<_>>()
        };
        ensure!(
            types(&found) == types(&expected),
            "the kernel's pointers have other types than the exercise's; {KEEP_THE_PARAMETERS}, \
             and cast inside it"
        );
        Ok(())
    }
}

impl Display for OfTheReference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("cannot launch the reference")
    }
}
