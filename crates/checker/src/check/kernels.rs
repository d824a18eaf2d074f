//! Checks every kernel that a file launches, in every way that it launches it.

use anyhow::{Result, anyhow, bail};
use diagnostic::{Diagnostic, Verdict};
use launch::Call;

use super::examine::Examiner;
use super::{Check, Checked, Subject};
use crate::settle::{Purpose, Settler};
use crate::{BadReference, Program, warnings};

impl Subject {
    /// The report is about the first launch that fails, or else the first of all.
    pub(super) fn check_each_kernel(&self, check: &Check) -> Result<Checked> {
        let programs = self.programs(check)?;
        let (mut sound, mut refusal) = (Vec::new(), None);
        for program in &programs {
            for call in Settler::new(program, check, Purpose::Faults).calls() {
                let checked = self.check_launch(program, call, check);
                match checked.and_then(|it| blame_among(&programs, it, check)) {
                    Ok(checked) if checked.verdict == Verdict::Ok => sound.push(checked),
                    Ok(checked) => return self.conclude(checked, &sound),
                    Err(why) if programs.len() == 1 || why.is::<BadReference>() => {
                        refusal = refusal.or(Some(why));
                    }
                    Err(why) => {
                        refusal = refusal.or(Some(anyhow!("{why:#}\n{}", choose(&programs))))
                    }
                }
            }
        }
        // A fault in one launch is a verdict. But `ok` needs every one of them.
        refusal.map_or(Ok(()), Err)?;
        let first = sound.remove(0);
        self.conclude(first, &sound)
    }

    /// The one kernel that a check is about. It refuses a file that leaves several to choose from.
    pub(super) fn only_program(&self, check: &Check) -> Result<Program> {
        match &self.programs(check)?[..] {
            [only] => Ok(only.clone()),
            several => bail!("{}", choose(several)),
        }
    }

    /// The kernels that the file launches. Options that describe a launch can only be about one.
    fn programs(&self, check: &Check) -> Result<Vec<Program>> {
        let (code, launch) = (self.code()?, &check.launch);
        let symbols = code.module.kernels().into_iter().map(|(symbol, _)| symbol);
        let is_called = |symbol: &&str| {
            code.build
                .calls
                .iter()
                .any(|it| it.symbol.as_deref() == Some(symbol) && !it.is_never_made())
        };
        let launched: Vec<_> = symbols.filter(is_called).collect();
        let is_described = launch.places_threads() || !launch.args.is_empty();
        let is_named = launch.kernel.is_some() || code.build.kernel.is_some();
        if let Some(template) = code.build.unread_templates.first().filter(|_| !is_named) {
            bail!(
                "the file launches the template `{template}` with arguments that cannot be read \
                 without running it; give them, as in --kernel '{template}<float>'"
            );
        }
        let mut programs = match launched.is_empty() || is_named || is_described {
            true => vec![self.program(launch.kernel.as_deref())?],
            false => launched.into_iter().map(|it| code.program_of(it)).collect::<Result<_>>()?,
        };
        // PTX has no types, so it takes those of its reference.
        let typed = check.workload.reference().and_then(|reference| reference.program().ok());
        for program in programs.iter_mut().filter(|program| program.parameters.is_none()) {
            let sizes = program.kernel().parameter_bytes();
            let alike = typed.as_ref().filter(|it| it.kernel().parameter_bytes() == sizes);
            program.parameters = alike.and_then(|it| it.parameters.clone());
        }
        Ok(programs)
    }

    fn check_launch(
        &self,
        program: &Program,
        call: Option<&Call>,
        check: &Check,
    ) -> Result<Checked> {
        let readings =
            Settler::new(program, check, Purpose::Faults).readings(call, &self.listing.text);
        let examiner = Examiner { listing: &self.listing, check };
        let mut checked = readings.and_then(|readings| examiner.best(readings));
        checked.iter_mut().for_each(|checked| self.without_the_optimiser(checked, check));
        checked.or_else(|error| {
            // Options that no GPU takes are a mistake in the call. In the file, they are a fault.
            let is_files = !check.launch.places_threads() && !error.is::<BadReference>();
            match (error.downcast_ref(), call.filter(|_| is_files && check.size.is_none())) {
                (Some(simulator::Error::BadLaunch(why)), Some(call)) => {
                    let finding = Diagnostic::fault(Verdict::InvalidLaunch, why).at(call.line);
                    let help = "a GPU refuses this launch, and only `cudaGetLastError` says so";
                    let mut checked =
                        Checked::new(&self.listing, None, vec![finding.with_help(help)]);
                    checked.kernel = Some(program.name().into());
                    Ok(checked)
                }
                _ => Err(error),
            }
        })
    }

    /// Adds what else was checked, and what was left out.
    fn conclude(&self, mut checked: Checked, others: &[Checked]) -> Result<Checked> {
        let code = self.code()?;
        let mut also: Vec<_> = others.iter().filter_map(|other| other.kernel.clone()).collect();
        also.dedup();
        let names = code.module.kernels().into_iter().map(|(_, name)| name);
        let left =
            names.filter(|name| Some(name) != checked.kernel.as_ref() && !also.contains(name));
        let build = &code.build;
        checked.unchecked =
            left.chain(build.templates.clone()).chain(build.left_out.clone()).collect();
        let launches = others.iter().filter_map(|other| {
            let plan = other.plan()?;
            Some(format!("`{}` with {} at {}", plan.program.name(), plan.options(), plan.shape))
        });
        checked.remarks.extend(launches.map(|launch| format!("Also sound: {launch}.")));
        also.retain(|name| Some(name) != checked.kernel.as_ref());
        checked.also_checked = also;
        checked.warnings.splice(0..0, warnings::of_build(build));
        Ok(checked)
    }
}

/// A transpose is only the default. Among several kernels, one that gives something else may never
/// have been meant as one.
fn blame_among(programs: &[Program], checked: Checked, check: &Check) -> Result<Checked> {
    let name = checked.kernel.as_deref().unwrap_or_default();
    let is_expected = check.launch.expected().is_some()
        || checked.plan().is_some_and(|it| it.program.is_called_a_transpose());
    if programs.len() > 1 && checked.verdict == Verdict::Wrong && !is_expected {
        bail!("`{name}` does not transpose its input, and nothing says whether it should");
    }
    Ok(checked)
}

fn choose(programs: &[Program]) -> String {
    let names: Vec<_> = programs.iter().map(Program::name).collect();
    format!("the file has several kernels; choose one with --kernel: {}", names.join(", "))
}
