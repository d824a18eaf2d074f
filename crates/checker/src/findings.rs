//! Turns faults into findings: at the user's line, the root cause first, each with its likely fix.

use compiler::Rejection;
use serde::Serialize;
use simulator::{Access, Fault, Problem, Space};

use crate::advice::Setting;
use crate::validate::Mismatch;
use crate::{Listing, Plan, Simulation, Verdict};

/// One thing that is wrong with a kernel.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The verdict that it would earn alone.
    pub kind: Verdict,
    /// Where it is, from 1.
    pub line: Option<u32>,
    /// The other side of a race or barrier, or where an undefined value was read.
    pub other_line: Option<u32>,
    /// What happened, with the block, thread and address.
    pub message: String,
    /// The likely fix.
    pub help: Option<String>,
    /// A few words to put under each of the two lines.
    #[serde(skip)]
    pub(super) labels: [String; 2],
}

impl Finding {
    /// A finding about one line, or about none.
    pub fn new(kind: Verdict, line: Option<u32>, message: String, help: Option<String>) -> Self {
        Self { kind, line, other_line: None, message, help, labels: Default::default() }
    }

    /// Puts this advice before what it has.
    pub(crate) fn add_help(&mut self, help: &str) {
        let old = self.help.take().map(|old| format!("\notherwise, {old}"));
        self.help = Some(format!("{help}{}", old.unwrap_or_default()));
    }
}

pub(super) fn of_rejection(rejection: &Rejection) -> Vec<Finding> {
    let errors = rejection.errors.iter();
    errors
        .map(|error| {
            Finding::new(
                Verdict::CompileError,
                error.line,
                error.message.clone(),
                spelling(&error.message).or_else(|| real_headers(&error.message)),
            )
        })
        .collect()
}

/// Advice for an error that the real toolkit's headers might not give.
fn real_headers(message: &str) -> Option<String> {
    let signs = ["is not available", "\"cooperative_groups\" has no", "\"std\" has no"];
    let help = "only small stand-ins for the toolkit's headers are used here; `episodes exec` compiles a whole program with the real ones";
    signs.iter().any(|sign| message.contains(sign)).then(|| help.into())
}

/// The built-in name that an unknown one is a slip for.
fn spelling(message: &str) -> Option<String> {
    const NAMES: [&str; 10] = [
        "__syncthreads",
        "__syncwarp",
        "__shared__",
        "__global__",
        "__device__",
        "__shfl_sync",
        "threadIdx",
        "blockIdx",
        "blockDim",
        "gridDim",
    ];
    let unknown = message.split(['"', '\'']).nth(1)?;
    let meant = NAMES.into_iter().min_by_key(|name| strsim::levenshtein(name, unknown))?;
    (1..=2)
        .contains(&strsim::levenshtein(meant, unknown))
        .then(|| format!("did you mean `{meant}`?"))
}

pub(super) fn of_refusal(error: &simulator::Error, listing: &Listing) -> Option<Finding> {
    Some(match error {
        simulator::Error::Invalid { line, message } => Finding::new(
            Verdict::CompileError,
            listing.is_ptx.then_some(*line),
            message.clone(),
            None,
        ),
        simulator::Error::TooLarge { .. } => Finding::new(
            Verdict::Unsupported,
            None,
            error.to_string(),
            Some("unroll less, or use smaller arrays".into()),
        ),
        _ => return None,
    })
}

pub(super) fn of_gpu(mismatch: &Mismatch, card: &str) -> Finding {
    let help = "the simulator found no fault, so look for something that it does not model, such as fused float arithmetic";
    Finding::new(Verdict::Wrong, None, format!("on the {card}, {mismatch}"), Some(help.into()))
}

pub(super) fn of_simulation(
    simulation: &Simulation,
    listing: &Listing,
    plan: &Plan,
) -> Vec<Finding> {
    let Simulation { outcome, mismatch, difference } = simulation;
    let (launch, shared_bytes) = (&plan.options(), plan.geometry.shared_bytes);
    let setting = Setting { listing, outcome, launch, shared_bytes, plan: Some(plan) };
    let mut findings = of_faults(&setting, mismatch.as_ref().is_some_and(|it| it.unwritten > 0));
    let wrong = match (mismatch, difference) {
        (Some(mismatch), _) => Some((mismatch.to_string(), setting.on_result(mismatch, plan))),
        (_, difference) => difference.clone().map(|difference| {
            (difference, format!("check that the kernel is meant for {launch}; if only the rounding differs, raise --tolerance"))
        }),
    };
    if let Some((message, help)) = wrong.filter(|_| findings.is_empty()) {
        let store = outcome.sites_of(Space::Global, Access::Write).next();
        let line = store.and_then(|site| crate::line_of(listing, site.location));
        let mut finding = Finding::new(Verdict::Wrong, line, message, Some(help));
        finding.labels[0] = "the result is stored here".into();
        findings.push(finding);
    }
    findings
}

/// `has_gaps` says whether some of the output was never written.
pub(super) fn of_faults(setting: &Setting, has_gaps: bool) -> Vec<Finding> {
    let outcome = setting.outcome;
    // Returning before a barrier is legal. It is the cause only if work was left undone.
    let left_undone = match &outcome.faults[..] {
        [] => has_gaps,
        faults => faults.iter().all(|fault| matches!(fault.problem, Problem::Uninitialized(_))),
    };
    let faults = outcome.faults.iter().chain(outcome.early_exit.iter().filter(|_| left_undone));
    let mut all: Vec<_> = faults.map(|fault| of_fault(fault, setting)).collect();
    all.sort_by_key(|finding| finding.kind.depth());

    // Unrolling repeats a line, and a race looks the same from both sides.
    let mut findings: Vec<Finding> = Vec::new();
    for finding in all {
        let key = |finding: &Finding| {
            (
                finding.kind,
                finding.line.min(finding.other_line),
                finding.line.max(finding.other_line),
            )
        };
        let is_symptom = finding.kind == Verdict::Uninitialized
            && findings.first().is_some_and(|cause| cause.kind != finding.kind);
        // A line that lacks a barrier races with many others. One of them says enough.
        let repeats = |kept: &Finding| {
            let both_race = [kept.kind, finding.kind] == [Verdict::Race; 2];
            key(kept) == key(&finding) || both_race && kept.line == finding.line
        };
        if !is_symptom && !findings.iter().any(repeats) {
            findings.push(finding);
        }
    }
    findings
}

fn of_fault(fault: &Fault, setting: &Setting) -> Finding {
    let (kind, labels, help) = setting.on_fault(fault);
    let line = crate::line_of(setting.listing, fault.by.location);
    let other_line = fault.other.and_then(|other| crate::line_of(setting.listing, other.location));
    Finding { other_line, labels, ..Finding::new(kind, line, fault.to_string(), Some(help)) }
}
