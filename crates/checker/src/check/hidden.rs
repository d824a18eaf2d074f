//! Faults that one build of a file does not show: those in another branch on `__CUDA_ARCH__`, and
//! those that the optimiser erased.

use anyhow::{Result, bail};
use diagnostic::{Diagnostic, Verdict};
use launch::Launch;
use simulator::{Access, Fault, Order, Outcome, Problem, Space};

use super::{Check, Checked, Subject};
use crate::advice::{Setting, local_overrun};
use crate::{Data, Loaded, Plan, findings};

/// Ends the message of a fault that only a build with no optimiser shows.
pub const ERASED_NOTE: &str =
    "\nthe optimiser happens to hide this fault, but another compiler need not";
/// Larger buffers are not filled for the few blocks that run here.
const MOST_FILLED_BYTES: u64 = 4 << 20;

impl Subject {
    /// Checks the file again for each of its other architectures, if it is sound so far.
    pub(super) fn on_other_architectures(
        &self,
        mut checked: Checked,
        check: &Check,
    ) -> Result<Checked> {
        let (Some(plan), Verdict::Ok, None) = (checked.plan(), checked.verdict, &check.launch.arch)
        else {
            return Ok(checked);
        };
        let own = plan.program.architecture();
        for (architecture, subject) in &self.other_architectures {
            let launch = Launch { arch: Some(architecture.clone()), ..check.launch.clone() };
            let mut other = subject.check(&Check { launch, ..check.clone() })?;
            match other.verdict {
                Verdict::Ok => {
                    checked.remarks.push(format!("It is also sound for --arch {architecture}."))
                }
                // The rest of the file may well need a newer card than that branch is for.
                Verdict::CompileError if architecture.number() < own.number() => {
                    let message = format!(
                        "the file does not compile for {architecture}, so its code for that \
                         was not checked"
                    );
                    checked.warnings.push(Diagnostic::warning("architecture", message));
                }
                _ => {
                    other.findings[0].message += &format!(
                        "\nthis is in the code that `__CUDA_ARCH__` selects for \
                         --arch {architecture}"
                    );
                    return Ok(other);
                }
            }
        }
        let out_of_reach = &self.code()?.build.architectures_out_of_reach;
        if let Some(newer) = out_of_reach.iter().find(|it| it.number() > own.number()) {
            bail!(
                "the file has code for {newer}, which this compiler cannot make. To check only the \
                 rest, give an --arch, such as --arch {own}; or set EPISODES_NVRTC to a newer NVRTC"
            );
        }
        Ok(checked)
    }

    /// The optimiser assumes that a kernel has no race and stays inside its arrays, so it can erase
    /// the very access that is at fault. Another compiler may keep it. If the output is wrong,
    /// such a fault is the likely cause, and says more.
    pub(super) fn without_the_optimiser(&self, checked: &mut Checked, check: &Check) {
        let shows_no_fault = matches!(checked.verdict, Verdict::Ok | Verdict::Wrong);
        let plan = checked.plan().filter(|it| shows_no_fault && it.earlier.is_empty());
        let Some((plan, outcome)) = plan.and_then(|plan| Some((plan, faithful_run(plan, check)?)))
        else {
            return;
        };
        let (launch, shared_bytes) = (&plan.options(), plan.shared_bytes);
        let setting = Setting {
            listing: &self.listing,
            outcome: &outcome,
            launch,
            shared_bytes,
            plan: Some(plan),
        };
        let mut findings = findings::of_faults(&setting, false);
        if let Some(first) = findings.first_mut() {
            first.message += ERASED_NOTE;
            checked.overturn(findings);
            checked.hidden_faults = outcome.faults;
        }
    }
}

/// What a few blocks do when built with no optimiser. `None` if that build cannot run.
fn faithful_run(plan: &Plan, check: &Check) -> Option<Outcome> {
    let program = plan.program.faithful()?;
    let plan = check.binder(plan.shape).plan(&[(&program, &plan.launch)]).ok()?;
    let Loaded { mut memory, launch, .. } = match plan.bytes() <= MOST_FILLED_BYTES {
        true => plan.load(Data::PLAIN.fill(&plan)),
        false => plan.load_lazily(),
    };
    let launch = launch.only_blocks(plan.outer_blocks()).order(Order::Forward);
    let mut outcome = program.kernel().run(&launch, &mut memory).ok()?;
    outcome.faults.retain(is_erasable);
    outcome.early_exits.clear();
    Some(outcome)
}

/// Whether a fault counts when a few blocks of a build with no optimiser show it.
///
/// Global memory was checked by the whole launch, and these few blocks do not see all of it. Nor
/// can this build be trusted on races with atomics, since those are calls in it.
pub fn is_erasable(fault: &Fault) -> bool {
    let is_global = fault.place.as_ref().is_some_and(|place| place.space == Space::Global);
    match &fault.problem {
        Problem::Race(one, other) => !is_global && ![one, other].contains(&&Access::Atomic),
        Problem::OutOfBounds(..) | Problem::Uninitialized(_) => !is_global,
        _ => local_overrun(fault).is_some(),
    }
}
