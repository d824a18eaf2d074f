//! Turns faults into findings: at the user's line, the root cause first, each with its likely fix.

use std::ops::RangeInclusive;

use diagnostic::{Diagnostic, Listing, Verdict};
use launch::Rejection;
use simulator::{Access, Fault, Outcome, Problem, Space};

use crate::advice::Setting;
use crate::validate::Mismatch;
use crate::{Plan, Simulation, Workload, line_of};

pub(super) fn of_rejection(rejection: &Rejection) -> Vec<Diagnostic> {
    let with_help = |error: &Diagnostic| {
        let help = spelling(&error.message).or_else(|| real_headers(&error.message));
        Diagnostic { help: error.help.clone().or(help), ..error.clone() }
    };
    rejection.errors.iter().map(with_help).collect()
}

/// Advice for an error that the real toolkit's headers might not give.
fn real_headers(message: &str) -> Option<String> {
    let signs = ["is not available", "\"cooperative_groups\" has no", "\"std\" has no"];
    let help = "only small stand-ins for the toolkit's headers are used here; `episodes exec` \
                compiles a whole program with the real ones";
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

pub(super) fn of_refusal(error: &simulator::Error, listing: &Listing) -> Option<Diagnostic> {
    match error {
        simulator::Error::Invalid { line, message } => Some(
            Diagnostic::fault(Verdict::CompileError, message).at(listing.is_ptx.then_some(*line)),
        ),
        simulator::Error::TooLarge { .. } => {
            let finding = Diagnostic::fault(Verdict::Unsupported, error.to_string());
            Some(finding.with_help("unroll less, or use smaller arrays"))
        }
        _ => None,
    }
}

pub(super) fn of_gpu(mismatch: &Mismatch, card: &str) -> Diagnostic {
    Diagnostic::fault(Verdict::Wrong, format!("on the {card}, {mismatch}")).with_help(
        "the simulator found no fault, so look for something that it does not model, such as \
         fused float arithmetic",
    )
}

pub(super) fn of_simulation(
    simulation: &Simulation,
    listing: &Listing,
    plan: &Plan,
    workload: &dyn Workload,
) -> Vec<Diagnostic> {
    let Simulation { outcome, mismatch, order, .. } = simulation;
    let (launch, shared_bytes) = (&plan.options(), plan.shared_bytes);
    let setting = Setting { listing, outcome, launch, shared_bytes, plan: Some(plan) };
    let mut findings = of_faults(&setting, mismatch.as_ref().is_some_and(|it| it.unwritten > 0));
    if let Some(mismatch) = mismatch.as_ref().filter(|_| findings.is_empty()) {
        let store = outcome.sites_of(Space::Global, Access::Write).next();
        let line = store.and_then(|site| line_of(listing, site.location));
        let mut finding = Diagnostic::fault(Verdict::Wrong, mismatch.to_string()).at(line);
        finding.labels[0] = "the result is stored here".into();
        finding.help = match (order, workload.moves()) {
            (Some(_), _) => Some(
                "the result depends on the order of blocks or warps, which a GPU does not promise"
                    .into(),
            ),
            (None, Some(operation)) => setting.on_moved(mismatch, operation, plan.launch.tile()),
            (None, None) => setting.on_computed(mismatch),
        };
        findings.push(finding);
    }
    if let (Some(order), Some(first)) = (order, findings.first_mut()) {
        first.message += &format!(
            "\nit shows in another order of blocks and warps; replay it with --order {order}"
        );
    }
    findings
}

/// `has_gaps` says whether some of the output was never written.
pub(super) fn of_faults(setting: &Setting, has_gaps: bool) -> Vec<Diagnostic> {
    let outcome = setting.outcome;
    // Returning before a barrier is legal. It is the cause only if work was left undone.
    let left_undone = match &outcome.faults[..] {
        [] => has_gaps,
        faults => faults.iter().all(|fault| matches!(fault.problem, Problem::Uninitialized(_))),
    };
    let returned = outcome.early_exits.first().filter(|_| left_undone);
    let faults = outcome.faults.iter().chain(returned);
    let mut all: Vec<_> = faults.map(|fault| setting.on_fault(fault)).collect();
    all.splice(0..0, skipped_barriers(outcome, setting.listing).map(|it| setting.on_fault(&it)));
    all.sort_by_key(|finding| finding.verdict().depth());

    // Unrolling repeats a line, and a race looks the same from both sides.
    let key =
        |it: &Diagnostic| (it.verdict(), it.line.min(it.other_line), it.line.max(it.other_line));
    let mut findings: Vec<Diagnostic> = Vec::new();
    for finding in all {
        let is_symptom = finding.verdict() == Verdict::Uninitialized
            && findings.first().is_some_and(|cause| cause.kind != finding.kind);
        // A line that lacks a barrier races with many others. One of them says enough.
        let repeats = |kept: &Diagnostic| {
            let both_race = [kept.verdict(), finding.verdict()] == [Verdict::Race; 2];
            key(kept) == key(&finding) || both_race && kept.line == finding.line
        };
        if !is_symptom && !findings.iter().any(repeats) {
            findings.push(finding);
        }
    }
    findings
}

/// A thread may return before a barrier, but CUDA forbids it to go around one. The PTX is the same
/// for both, so only the source can tell.
pub(crate) fn skipped_barriers(
    outcome: &Outcome,
    listing: &Listing,
) -> impl Iterator<Item = Fault> {
    let has_return = |lines: RangeInclusive<u32>| {
        let code = (1..).zip(listing.text.lines().flat_map(|line| line.split("//").next()));
        let returns = |line: &str| {
            line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == "return")
        };
        // A macro that returns may stand on any line.
        let is_macro = |line: &str| line.trim_start().starts_with('#') || line.ends_with('\\');
        code.into_iter()
            .any(|(number, line)| returns(line) && (lines.contains(&number) || is_macro(line)))
    };
    let exits = outcome.early_exits.iter().filter(|_| !listing.is_ptx);
    exits.filter_map(move |exit| exit.went_around(has_return))
}
