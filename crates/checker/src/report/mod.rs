//! Shows a launch as a person reads it: the annotated source, the worst line, the faults.

mod costs;
mod lines;
mod picture;

use std::fmt::{self, Display, Formatter};

use diagnostic::{Diagnostic, Listing, Verdict, render};
use serde::Serialize;
use simulator::{Counters, Launch, Location, Outcome};
use terminal::{BOLD, paint, printable};

pub(crate) use costs::Costs;
pub use lines::Line;
pub(crate) use lines::{name as access_name, of as lines_of};
pub use picture::{Lane, Picture};

use crate::advice::Setting;
use crate::{findings, warnings};

/// The line of a listing that an instruction came from.
pub fn line_of(listing: &Listing, location: Location) -> Option<u32> {
    if listing.is_ptx { Some(location.ptx_line) } else { location.source_line }
}

/// What one launch of a program's own kernel comes to. Its output is not judged.
#[derive(Debug, Clone, Serialize)]
pub struct KernelReport {
    /// The kernel's name in the source.
    pub kernel: String,
    /// The root cause, or `ok`.
    pub verdict: Verdict,
    /// What is wrong, the root cause first.
    pub findings: Vec<Diagnostic>,
    /// What is legal, but likely not meant.
    pub warnings: Vec<Diagnostic>,
    /// What each line that touches memory costs.
    pub lines: Vec<Line>,
    /// The totals.
    pub counters: Counters,
    #[serde(skip)]
    launch: String,
    #[serde(skip)]
    listing: Listing,
    #[serde(skip)]
    outcome: Outcome,
}

impl KernelReport {
    /// Reports on what a launch of the kernel with this name did.
    pub fn new(listing: Listing, kernel: &str, launch: &Launch, outcome: Outcome) -> Self {
        let sides = |[x, y, z]: [u32; 3]| match [y, z] {
            [1, 1] => x.to_string(),
            [_, 1] => format!("({x}, {y})"),
            _ => format!("({x}, {y}, {z})"),
        };
        let shared_bytes = launch.dynamic_shared_bytes();
        let shared = if shared_bytes > 0 { format!(", {shared_bytes}") } else { String::new() };
        let launch = format!("<<<{}, {}{shared}>>>", sides(launch.grid()), sides(launch.block()));
        let setting = Setting {
            listing: &listing,
            outcome: &outcome,
            launch: &launch,
            shared_bytes,
            plan: None,
        };
        let findings = findings::of_faults(&setting, false);
        Self {
            kernel: kernel.into(),
            verdict: findings.first().map_or(Verdict::Ok, Diagnostic::verdict),
            warnings: match findings.is_empty() {
                true => warnings::of_outcome(&outcome, &listing),
                false => Vec::new(),
            },
            findings,
            lines: lines::of(&outcome, &listing),
            counters: outcome.counters(),
            launch,
            listing,
            outcome,
        }
    }
}

/// The kernel's name, its own lines with their costs, its warnings and its findings.
impl Display for KernelReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { listing, outcome, lines, .. } = self;
        let name = paint(BOLD, printable(&listing.name));
        let parts = [
            Some(format!(
                "{name}: `{}` on the simulator, {}",
                printable(&self.kernel),
                self.launch
            )),
            Costs { listing, outcome, lines }.of_the_kernel(self.verdict),
            render(&self.warnings, Some(listing)),
            render(&self.findings, Some(listing)),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }
}
