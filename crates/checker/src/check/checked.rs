//! The verdict on a kernel, with its evidence.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use compiler::{Architecture, Build};
use serde::Serialize;
use simulator::{Counters, Outcome, limits};
use terminal::{BAD, BOLD, GOOD, paint, printable};

use crate::report::{View, lines_of};
use crate::validate::Mismatch;
use crate::{
    Expect, Finding, Line, Listing, Plan, Program, Shape, Simulation, Verdict, Warning, findings,
};

/// A real GPU, on which a kernel that the simulator found sound can be confirmed.
pub trait Hardware {
    /// A time, with all that it takes to read it. `Display` gives one sentence.
    type Timed: Serialize + Display;

    /// The card's name.
    fn name(&self) -> &str;

    /// Validates a transpose or a copy and, if it passes, times it.
    fn confirm(&self, plan: &Plan) -> Result<Result<Self::Timed, Mismatch>>;
}

/// The verdict on a kernel, and the evidence. `Display` gives the view for a terminal.
#[derive(Serialize)]
#[serde(bound = "")]
#[non_exhaustive]
pub struct Checked<H: Hardware> {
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
    pub findings: Vec<Finding>,
    /// What is legal, but likely not meant.
    pub warnings: Vec<Warning>,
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
    pub gpu: Option<H::Timed>,
    /// The architecture that it was compiled for, if its launch was read from its signature.
    pub architecture: Option<String>,
    /// The value of `--args` that it ran with, likewise.
    pub args: Option<String>,
    /// The file's other kernels.
    pub unchecked: Vec<String>,
    /// What the output was compared with, unless that is its own input, moved.
    #[serde(skip)]
    expected: Option<&'static str>,
    #[serde(skip)]
    listing: Listing,
    #[serde(skip)]
    plan: Option<Plan>,
    #[serde(skip)]
    outcome: Outcome,
}

impl<H: Hardware> Checked<H> {
    /// A kernel that never ran.
    pub(super) fn new(listing: &Listing, shape: Shape, findings: Vec<Finding>) -> Self {
        Self {
            format_version: 1,
            verdict: findings.first().map_or(Verdict::Ok, |finding| finding.kind),
            kernel: None,
            shape,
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
            expected: None,
            listing: listing.clone(),
            plan: None,
            outcome: Outcome::default(),
        }
    }

    pub(super) fn of_simulation(
        listing: &Listing,
        plan: Plan,
        simulation: Simulation,
        expect: &Expect,
    ) -> Self {
        let start =
            Self::new(listing, plan.shape, findings::of_simulation(&simulation, listing, &plan));
        let outcome = simulation.outcome;
        Self {
            kernel: Some(plan.program.name().into()),
            lines: lines_of(&outcome, listing),
            counters: outcome.counters(),
            mismatch: simulation.mismatch,
            printed: outcome.printed.clone(),
            printed_too_much: outcome.printed_too_much,
            expected: match expect {
                Expect::Moved => None,
                Expect::Reference(_) => Some("The output is compared with the reference's."),
                Expect::Nothing => Some("The output is not judged."),
            },
            plan: Some(plan),
            outcome,
            ..start
        }
    }

    /// Adds what was chosen for the user, and what was left out.
    pub(super) fn describe_the_launch(&mut self, build: &Build) {
        let Some(plan) = &self.plan else { return };
        self.architecture = Architecture::target_of(&build.ptx).map(String::from);
        self.args = Some(plan.items());
        self.unchecked = [plan.program.other_kernels(), &build.templates, &build.left_out].concat();
    }

    /// Everything that the simulator saw; empty if the kernel never ran.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The kernel, if it compiled.
    pub fn program(&self) -> Option<&Program> {
        self.plan.as_ref().map(|plan| &plan.program)
    }

    /// How it was launched, if it was.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// Validates and times a sound transpose or copy on the GPU, at the size at which it was found
    /// sound. A faulty one is never launched. Nor is one that prints: every timed launch would.
    pub fn confirm_on(&mut self, gpu: &H) -> Result<()> {
        let is_fit =
            self.verdict == Verdict::Ok && self.printed.is_empty() && self.expected.is_none();
        let Some(plan) = self.plan.as_ref().filter(|_| is_fit) else { return Ok(()) };
        match gpu.confirm(plan)? {
            Ok(timed) => self.gpu = Some(timed),
            Err(mismatch) => {
                self.verdict = Verdict::Wrong;
                self.findings.push(findings::of_gpu(&mismatch, gpu.name()));
                self.mismatch = Some(mismatch);
            }
        }
        Ok(())
    }

    /// The findings alone, as plain text in the style of rustc's errors.
    pub fn describe_findings(&self) -> String {
        self.findings_with_map(false).unwrap_or_default()
    }

    fn findings_with_map(&self, in_colour: bool) -> Option<String> {
        let mismatch =
            self.mismatch.as_ref().filter(|it| self.verdict == Verdict::Wrong && it.wrong > 0);
        let map = mismatch.map(|mismatch| format!("\n\n{}", mismatch.map()));
        Some(self.view().findings(in_colour)? + &map.unwrap_or_default())
    }

    fn view(&self) -> View<'_> {
        let Self { listing, outcome, lines, findings, warnings, .. } = self;
        View { listing, outcome, lines, findings, warnings }
    }

    fn heading(&self) -> Option<String> {
        let plan = self.plan.as_ref()?;
        let mut heading = format!(
            "{}: `{}` on the simulator, {} --size {}",
            paint(BOLD, printable(&self.listing.name)),
            printable(plan.program.name()),
            plan.options(),
            self.shape.as_option()
        );
        heading.extend(self.architecture.as_ref().map(|it| format!(" --arch {}", printable(it))));
        if self.args.is_some() && !plan.arguments.is_empty() {
            let arguments: Vec<_> = plan.arguments.iter().map(ToString::to_string).collect();
            heading += &format!("\nArguments: {}.", printable(&arguments.join(", ")));
        }
        heading.extend(self.expected.map(|expected| format!("\n{expected}")));
        if !self.unchecked.is_empty() {
            heading += &format!("\nNot checked: {}.", printable(&self.unchecked.join(", ")));
        }
        Some(heading)
    }
}

impl<H: Hardware> Display for Checked<H> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let printed = (!self.printed.is_empty()).then(|| {
            format!(
                "{}\n{}",
                paint(BOLD, "The kernel printed:"),
                printable(self.printed.trim_end())
            )
        });
        let dropped = self.printed_too_much.then(|| {
            let limit = limits::PRINTED_BYTES >> 10;
            format!("Output past the limit of {limit} KiB was dropped; print from one thread only.")
        });
        let parts = [
            self.heading(),
            self.view().costs(self.verdict),
            printed,
            dropped,
            self.view().warnings(),
            self.findings_with_map(true),
            self.gpu.as_ref().map(ToString::to_string),
        ];
        parts.iter().flatten().try_for_each(|part| write!(f, "{part}\n\n"))?;
        let style = if self.verdict == Verdict::Ok { GOOD.bold() } else { BAD };
        write!(f, "verdict: {}", paint(style, self.verdict))
    }
}
