//! From a file as people write it to its kernels: host code, templates and missing headers and all.

use anyhow::{Result, ensure};
use launch::{Architecture, Build, Call, Parameter, Rejection};

use crate::source::{Includes, Kernel, Outline, base_name};
use crate::{Compiler, Job, ReadVariables, Source, clang, diagnostics, probe};

/// A source that compiled.
pub(crate) struct Success {
    /// As it was given to the compiler in the end.
    source: Source,
    pub ptx: String,
    log: String,
}

/// A kernel of the PTX.
struct Described {
    kernel: Kernel,
    symbol: String,
    parameters: Vec<Parameter>,
}

impl Compiler {
    /// Compiles trusted source, and describes its kernels and its launches. `kernel` is the one
    /// that is wanted, if any is. A template is instantiated as that says, or as it is launched.
    pub fn build(
        &self,
        source: &Source,
        kernel: Option<&str>,
        reader: ReadVariables,
    ) -> Result<Result<Build, Rejection>> {
        self.build_all(source, kernel, reader).or_else(clang::hosted::as_rejection)
    }

    fn build_all(
        &self,
        source: &Source,
        kernel: Option<&str>,
        reader: ReadVariables,
    ) -> Result<Result<Build, Rejection>> {
        let outline = source.outline(&self.macros());
        let only = kernel.and_then(|kernel| base_name_meant(&outline, kernel));
        let asked = kernel.and_then(|kernel| instance_asked_for(&outline, kernel));
        let launched = launched_instances(&outline, only);
        let mut instances = asked.clone().map_or(launched, |asked| vec![asked]);
        let has_host_code = !outline.launches.is_empty();
        let mut result = self.attempt(source, only, &names_of(&instances), has_host_code)?;
        // The arguments of a launch may name what only the host has. That is no fault of the file.
        if asked.is_none() && result.as_ref().is_err_and(diagnostics::is_about_an_instance) {
            instances.clear();
            result = self.attempt(source, only, &[], has_host_code)?;
        }
        let success = match result {
            Ok(success) => success,
            Err(rejection) => return Ok(Err(rejection)),
        };

        let is_wanted = |kernel: &&Kernel| only.is_none_or(|only| only == kernel.base_name());
        let (plain, templates): (Vec<_>, Vec<_>) =
            outline.kernels.iter().partition(|it| it.address.is_some());
        let (kept, left_out): (Vec<_>, Vec<_>) =
            plain.into_iter().partition(|it| is_wanted(it) || !success.source.is_alone);
        let names = names_of(&instances);
        let job = Job { source: &success.source, instances: &names, is_optimised: false };
        let kernels = [instances.iter().collect(), kept].concat();
        let (faithful_ptx, described) = self.without_the_optimiser(job, &kernels, reader)?;

        let is_absent = |kernel: &&Kernel| symbols_of(kernel, &described).is_empty();
        let made = outline.launches.iter().filter(|(_, call)| !call.is_never_made());
        let made =
            made.flat_map(|(kernel, _)| kernel).filter(is_wanted).filter(|_| asked.is_none());
        let unread_templates = made.filter(|kernel| kernel.is_template() && is_absent(kernel));
        let asked_symbol = asked.as_ref().and_then(|asked| symbols_of(asked, &described).pop());
        let (other_architectures, architectures_out_of_reach) = self.other_architectures(source)?;
        Ok(Ok(Build {
            faithful_ptx,
            warnings: diagnostics::warnings(&success.log, &success.source),
            kernel: asked_symbol.or(kernel.map(String::from)),
            templates: base_names(templates.into_iter().filter(is_absent)),
            unread_templates: base_names(unread_templates),
            left_out: base_names(left_out.into_iter()),
            other_architectures,
            architectures_out_of_reach,
            calls: calls(&outline, &described),
            signatures: described.into_iter().map(|it| (it.symbol, it.parameters)).collect(),
            ptx: success.ptx,
        }))
    }

    /// Tries the source as it is, then as nvcc would take it for the device, and then, if a header
    /// is missing, with one kernel alone. The last attempt's errors are the ones that matter.
    pub(crate) fn attempt(
        &self,
        source: &Source,
        only: Option<&str>,
        instances: &[String],
        has_host_code: bool,
    ) -> Result<Result<Success, Rejection>> {
        let for_the_device = |only| source.device_code(&self.macros(), only, instances);
        let may_be_mended = |result: &Result<_, Rejection>| {
            result.as_ref().is_err_and(|rejection| !diagnostics::is_exhausted(rejection))
        };
        let mut result =
            self.run(if has_host_code { for_the_device(None) } else { source.clone() }, instances)?;
        if may_be_mended(&result) && !has_host_code {
            result = self.run(for_the_device(None), instances)?;
        }
        if may_be_mended(&result) && only.is_some() && source.lacks_a_header() {
            result = self.run(for_the_device(only), instances)?;
        }
        Ok(result)
    }

    fn run(&self, source: Source, instances: &[String]) -> Result<Result<Success, Rejection>> {
        let (ptx, log) = self.invoke(Job { source: &source, instances, is_optimised: true })?;
        ensure!(
            ptx.is_some() || !diagnostics::refuses_the_architecture(&log),
            "{self} cannot compile for {}; choose another --arch, such as sm_80",
            source.settings.architecture
        );
        Ok(match ptx {
            Some(ptx) => Ok(Success { source, ptx, log }),
            None => Err(diagnostics::rejection(&log, &source)),
        })
    }

    /// PTX that does just what the text says, and the kernels' descriptions. One run usually gives
    /// both. If it fails, the checks or the probe may be to blame, so each is tried alone.
    fn without_the_optimiser(
        &self,
        job: Job,
        kernels: &[&Kernel],
        reader: ReadVariables,
    ) -> Result<(Option<String>, Vec<Described>)> {
        let with_checks = job.source.with_checks(&self.macros());
        let checked = Job { source: with_checks.as_ref().unwrap_or(job.source), ..job };
        if let Some(ptx) = self.probed(checked, kernels)? {
            let described = descriptions(&ptx, kernels, reader);
            return Ok((Some(ptx), described));
        }
        let mut faithful = self.invoke(checked)?.0;
        if faithful.is_none() && with_checks.is_some() {
            faithful = self.invoke(job)?.0;
        }
        Ok((faithful, self.describe(job, kernels, reader)?))
    }

    /// The PTX of the source, with the probe of these kernels after it.
    fn probed(&self, job: Job, kernels: &[&Kernel]) -> Result<Option<String>> {
        let mut source = job.source.clone();
        source.code += &probe::code(kernels.iter().flat_map(|kernel| kernel.address.as_deref()));
        Ok(self.invoke(Job { source: &source, ..job })?.0)
    }

    /// A kernel that cannot be described is left out.
    fn describe(
        &self,
        job: Job,
        kernels: &[&Kernel],
        reader: ReadVariables,
    ) -> Result<Vec<Described>> {
        if kernels.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(ptx) = self.probed(job, kernels)? {
            return Ok(descriptions(&ptx, kernels, reader));
        }
        // One that is at fault must not take the others with it.
        let (first, second) = kernels.split_at(kernels.len() / 2);
        let halves = if first.is_empty() { Vec::new() } else { vec![first, second] };
        let halves: Result<Vec<_>> =
            halves.into_iter().map(|it| self.describe(job, it, reader)).collect();
        Ok(halves?.into_iter().flatten().collect())
    }

    /// Those that get other code than the source's own: first the ones that this compiler can
    /// target, and then the rest.
    fn other_architectures(
        &self,
        source: &Source,
    ) -> Result<(Vec<Architecture>, Vec<Architecture>)> {
        let (mut in_reach, mut out_of_reach) = (Vec::new(), Vec::new());
        for architecture in source.other_architectures(&self.macros()) {
            let empty =
                Source::new(String::new(), Includes::None).compiled_for(architecture.clone());
            let (ptx, _) =
                self.invoke(Job { source: &empty, instances: &[], is_optimised: false })?;
            if ptx.is_some() { &mut in_reach } else { &mut out_of_reach }.push(architecture);
        }
        Ok((in_reach, out_of_reach))
    }
}

/// What the probe in some PTX says of each kernel.
fn descriptions(ptx: &str, kernels: &[&Kernel], reader: ReadVariables) -> Vec<Described> {
    let described = kernels.iter().zip(probe::read(ptx, kernels.len(), reader));
    let described = described.filter_map(|(&kernel, found)| {
        let (symbol, mut parameters) = found?;
        if parameters.len() == kernel.parameter_names.len() {
            let names = parameters.iter_mut().zip(&kernel.parameter_names);
            names.for_each(|(parameter, name)| parameter.name.clone_from(name));
        }
        Some(Described { kernel: kernel.clone(), symbol, parameters })
    });
    described.collect()
}

/// `flip`, for `--kernel 'tools::flip<half>'` and for a symbol, where it is spelled `4flip`.
fn base_name_meant<'a>(outline: &'a Outline, asked: &str) -> Option<&'a str> {
    let is_in_symbol =
        |name: &str| asked.starts_with("_Z") && asked.contains(&format!("{}{name}", name.len()));
    let mut names = outline.kernels.iter().map(Kernel::base_name);
    names.find(|name| *name == base_name(asked) || is_in_symbol(name))
}

/// The instance that `--kernel 'flip<half, 32>'` names.
fn instance_asked_for(outline: &Outline, asked: &str) -> Option<Kernel> {
    let is_it = |it: &&Kernel| it.address.is_none() && it.base_name() == base_name(asked);
    let template = outline.kernels.iter().find(is_it).filter(|_| asked.contains('<'))?;
    Some(template.instantiated(asked.into()))
}

/// Each instance that the file launches. A template that it never launches gets its defaults.
fn launched_instances(outline: &Outline, only: Option<&str>) -> Vec<Kernel> {
    let launched: Vec<_> = outline.launches.iter().flat_map(|(kernel, _)| kernel).collect();
    let never_launched =
        |it: &&Kernel| it.has_defaults && launched.iter().all(|other| other.name != it.name);
    let defaults = outline.kernels.iter().filter(never_launched);
    let defaults = defaults.map(|template| template.instantiated(format!("{}<>", template.name)));
    let mut instances: Vec<Kernel> = Vec::new();
    for kernel in launched.iter().copied().cloned().chain(defaults) {
        let is_wanted = only.is_none_or(|only| only == kernel.base_name());
        if is_wanted && kernel.instance.is_some() && !instances.contains(&kernel) {
            instances.push(kernel);
        }
    }
    instances
}

fn names_of(instances: &[Kernel]) -> Vec<String> {
    instances.iter().flat_map(|kernel| kernel.instance.clone()).collect()
}

fn base_names<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> Vec<String> {
    let mut names: Vec<String> = kernels.map(|kernel| kernel.base_name().into()).collect();
    names.sort();
    names.dedup();
    names
}

/// The symbol of a kernel. A template whose arguments are not known may be any of its instances.
fn symbols_of(kernel: &Kernel, described: &[Described]) -> Vec<String> {
    let is_it = |it: &&Described| match &kernel.address {
        Some(_) => it.kernel.address == kernel.address,
        None => it.kernel.name == kernel.name,
    };
    described.iter().filter(is_it).map(|it| it.symbol.clone()).collect()
}

fn calls(outline: &Outline, described: &[Described]) -> Vec<Call> {
    let calls = outline.launches.iter().flat_map(|(kernel, call)| {
        let symbols = match kernel {
            Some(kernel) => symbols_of(kernel, described).into_iter().map(Some).collect(),
            None => vec![None],
        };
        symbols.into_iter().map(|symbol| Call { symbol, ..call.clone() })
    });
    calls.collect()
}
