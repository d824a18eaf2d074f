//! The verdict on a kernel, with its evidence.

use diagnostic::{Diagnostic, Listing, Verdict};
use launch::Shape;
use serde::Serialize;
use simulator::{Counters, Fault, Order, Outcome};

use crate::report::lines_of;
use crate::settle::Origin;
use crate::trace::CellTrace;
use crate::validate::{Mismatch, Operation};
use crate::{Line, Plan, Simulation, Workload, findings, warnings};

/// The size that a report names when the kernel never ran and none was asked for.
const USUAL_SHAPE: Shape = Shape::square(256);

/// The verdict on a kernel, and the evidence. `Display` gives the view for a terminal.
#[derive(Serialize)]
pub struct Checked {
    /// The version of the JSON form.
    pub format_version: u32,
    /// The root cause, or `ok`.
    pub verdict: Verdict,
    /// The kernel's name, once it is known.
    pub kernel: Option<String>,
    /// The input.
    #[serde(flatten)]
    pub shape: Shape,
    /// What is wrong, the root cause first.
    pub findings: Vec<Diagnostic>,
    /// What is legal, but likely not meant.
    pub warnings: Vec<Diagnostic>,
    /// What each line that touches memory costs.
    pub lines: Vec<Line>,
    /// The totals; all zero if the kernel never ran.
    pub counters: Counters,
    /// How the result was wrong, if it was.
    pub mismatch: Option<Mismatch>,
    /// What `printf` wrote.
    pub printed: String,
    /// Whether some of that was dropped.
    pub printed_too_much: bool,
    /// Its time, if it was sound and there was a GPU.
    pub gpu: Option<Remark>,
    /// The architecture that it was compiled for, unless its launch was declared.
    pub architecture: Option<String>,
    /// The value of `--args` that it ran with, likewise.
    pub args: Option<String>,
    /// The file's kernels that were not checked.
    pub unchecked: Vec<String>,
    /// Its other kernels that were checked, and are sound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_checked: Vec<String>,
    /// Each size at which the kernel was sound, unless its launch was declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sound_at: Vec<Shape>,
    /// Whether it has no guard, and fails at a ragged edge.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub whole_tiles_only: bool,
    /// The value of `--order` that shows the fault, unless the usual order does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    /// The lines with code that no thread ran, unless its launch was declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines_never_run: Vec<u32>,
    /// The way that a value took to the cell of `--cell`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<CellTrace>,
    /// Sentences for the heading, on what was tried.
    #[serde(skip)]
    pub(super) remarks: Vec<String>,
    /// More of them, on the sizes at which it is sound.
    #[serde(skip)]
    pub(super) on_sizes: Vec<String>,
    /// See [`plan_for_speed`](Self::plan_for_speed).
    #[serde(skip)]
    pub for_speed: Option<Plan>,
    /// How cells move, if the kernel is only to move them.
    #[serde(skip)]
    moves: Option<Operation>,
    /// The faults behind `findings`, if another build of the kernel showed them.
    #[serde(skip)]
    pub(super) hidden_faults: Vec<Fault>,
    #[serde(skip)]
    listing: Listing,
    #[serde(skip)]
    plan: Option<Plan>,
    #[serde(skip)]
    simulation: Simulation,
}

/// A result from outside the checker, such as a time on a GPU, for the report to carry.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Remark {
    /// Its JSON form.
    pub json: serde_json::Value,
    /// A sentence that says it.
    #[serde(skip)]
    pub text: String,
}

impl Checked {
    /// A kernel that never ran.
    pub(super) fn new(listing: &Listing, shape: Option<Shape>, findings: Vec<Diagnostic>) -> Self {
        Self {
            format_version: 1,
            verdict: findings.first().map_or(Verdict::Ok, Diagnostic::verdict),
            kernel: None,
            shape: shape.unwrap_or(USUAL_SHAPE),
            findings,
            warnings: Vec::new(),
            lines: Vec::new(),
            counters: Counters::default(),
            mismatch: None,
            printed: String::new(),
            printed_too_much: false,
            gpu: None,
            architecture: None,
            args: None,
            unchecked: Vec::new(),
            also_checked: Vec::new(),
            sound_at: Vec::new(),
            whole_tiles_only: false,
            order: None,
            lines_never_run: Vec::new(),
            cell: None,
            remarks: Vec::new(),
            on_sizes: Vec::new(),
            for_speed: None,
            moves: None,
            hidden_faults: Vec::new(),
            listing: listing.clone(),
            plan: None,
            simulation: Simulation::default(),
        }
    }

    pub(super) fn of_simulation(
        listing: &Listing,
        plan: Plan,
        simulation: Simulation,
        workload: &dyn Workload,
    ) -> Self {
        // If an earlier launch has a fault, the later ones never ran.
        let ran = plan.earlier.get(simulation.earlier.len()).unwrap_or(&plan);
        let findings = findings::of_simulation(&simulation, listing, ran, workload);
        let outcome = &simulation.outcome;
        Self {
            kernel: Some(ran.program.name().into()),
            warnings: warnings::of_output(&simulation),
            lines: lines_of(outcome, listing),
            counters: outcome.counters(),
            mismatch: simulation.mismatch.clone(),
            printed: outcome.printed.clone(),
            printed_too_much: outcome.printed_too_much,
            order: simulation.order.map(|order| order.to_string()),
            remarks: workload.remark().map(String::from).into_iter().collect(),
            moves: workload.moves(),
            ..Self::new(listing, Some(plan.shape), findings)
        }
        .with(plan, simulation)
    }

    fn with(self, plan: Plan, simulation: Simulation) -> Self {
        Self { plan: Some(plan), simulation, ..self }
    }

    /// Adds what was chosen for the user, and what never ran.
    pub(super) fn describe_the_launch(&mut self, origin: Origin) {
        let Some(plan) = &self.plan else { return };
        let architecture = plan.launch.arch.clone().unwrap_or(plan.program.architecture());
        (self.architecture, self.args) = (Some(architecture.to_string()), Some(plan.items()));
        let arguments = Some(plan.describe_arguments()).filter(|text| !text.is_empty());
        let origin = match origin {
            Origin::User => None,
            Origin::File(Some(line)) => {
                Some(format!("The launch is the file's own, on line {line}."))
            }
            Origin::File(None) => Some("The launch is the one in the file's header.".into()),
            Origin::Default => {
                Some("No grid was given, so it has as many blocks as cover the data.".into())
            }
        };
        self.remarks.splice(
            0..0,
            arguments.map(|it| format!("Arguments: {it}.")).into_iter().chain(origin),
        );
        if self.verdict == Verdict::Ok && !self.listing.is_ptx {
            self.lines_never_run.clone_from(&self.simulation.outcome.lines_never_run);
        }
    }

    /// Everything that the simulator saw; empty if the kernel never ran.
    pub fn outcome(&self) -> &Outcome {
        &self.simulation.outcome
    }

    /// The file that it is about.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    pub(crate) fn moves(&self) -> Option<Operation> {
        self.moves
    }

    pub(crate) fn order_that_fails(&self) -> Option<Order> {
        self.simulation.order
    }

    pub(crate) fn faults(&self) -> &[Fault] {
        if self.hidden_faults.is_empty() { &self.outcome().faults } else { &self.hidden_faults }
    }

    /// How it was launched, if it was.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// Each launch that ran, with what the simulator saw of it.
    pub fn launches(&self) -> impl Iterator<Item = (&Plan, &Outcome)> {
        let plans = self.plan.iter().flat_map(|plan| plan.earlier.iter().chain([plan]));
        plans.zip(self.simulation.earlier.iter().chain([self.outcome()]))
    }

    /// The launch of a sound kernel at a size where its speed means something: the size that was
    /// asked for, or the file's own, or else a large one.
    pub fn plan_for_speed(&self) -> Option<&Plan> {
        self.for_speed.as_ref()
    }

    /// Takes note of faults in a kernel that had seemed sound.
    pub(super) fn overturn(&mut self, findings: Vec<Diagnostic>) {
        self.verdict = findings.first().map_or(self.verdict, Diagnostic::verdict);
        self.findings = findings;
        self.warnings.clear();
        (self.sound_at, self.on_sizes, self.lines_never_run) = Default::default();
        (self.whole_tiles_only, self.for_speed) = (false, None);
    }

    /// Takes note that a kernel which the simulator found sound came out wrong on a real card.
    pub fn fail_on(&mut self, card: &str, mismatch: Mismatch) {
        self.overturn(vec![findings::of_gpu(&mismatch, card)]);
        self.mismatch = Some(mismatch);
    }
}
