//! From a file as people write it to its kernels: host code, templates and missing headers and all.

use anyhow::Result;
use launch::{Build, Call, Formula, Parameter, Rejection};

use crate::diagnostics;
use crate::signature::{self, base_name};
use crate::source::{Definition, WrittenLaunch, without_comments};
use crate::{Compiler, Source};

/// A source that compiled.
pub(crate) struct Success {
    source: Source,
    pub ptx: String,
    log: String,
}

impl Compiler {
    /// Compiles trusted source, and describes its kernels. `kernel` is the one that is wanted, if
    /// any is: a template is instantiated for it.
    pub fn build(&self, source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>> {
        let definitions = source.kernels();
        let only = kernel.map(base_name);
        let asked =
            kernel.filter(|kernel| kernel.contains('<') && is_template(&definitions, kernel));
        let mut success = match self.attempt(source, only.as_deref(), asked)? {
            Ok(success) => success,
            Err(rejection) => return Ok(Err(rejection)),
        };
        // The arguments of a launch may be the host's own constants, so a failure here is no error.
        if let Some(launched) =
            launched_template(source, &definitions, &success.ptx, only.as_deref())
            && let Ok(instantiated) = self.run(&success.source, Some(&launched))?
        {
            success = instantiated;
        }

        let mut symbols = signature::symbols(&success.ptx);
        let compiled: Vec<_> = symbols.iter().map(|symbol| base_name(symbol)).collect();
        let absent = |wanted: &dyn Fn(&Definition) -> bool| {
            let absent = definitions.iter().filter(|it| wanted(it) && !compiled.contains(&it.name));
            let mut names: Vec<_> = absent.map(|it| it.name.clone()).collect();
            names.dedup();
            names
        };
        let is_sole_instance =
            compiled.iter().filter(|&name| Some(name) == only.as_ref()).count() == 1;
        symbols.retain(|symbol| only.as_ref().is_none_or(|only| *only == base_name(symbol)));
        let kept = success.source.kernels();
        Ok(Ok(Build {
            warnings: diagnostics::warnings(&success.log, &success.source),
            kernel: if asked.is_some() && is_sole_instance {
                only
            } else {
                kernel.map(String::from)
            },
            templates: absent(&|it| it.is_template),
            left_out: absent(&|it| !it.is_template && kept.iter().all(|kept| kept.name != it.name)),
            depends_on_architecture: (source.own_files())
                .any(|code| without_comments(code).contains("__CUDA_ARCH__")),
            signatures: self.signatures(&success.source, &symbols, &definitions)?,
            calls: (source.launches().into_iter())
                .filter_map(|(name, launch)| {
                    let symbol = symbols.iter().find(|symbol| base_name(symbol) == name).cloned();
                    let is_kernel = definitions.iter().any(|it| it.name == name);
                    (symbol.is_some() || !is_kernel).then(|| call(symbol, launch))
                })
                .collect(),
            ptx: success.ptx,
        }))
    }

    /// Tries the source as it is, then without what its kernels do not need, and then, if a header
    /// is missing, with one kernel alone. The last attempt's errors are the ones that matter.
    pub(crate) fn attempt(
        &self,
        source: &Source,
        only: Option<&str>,
        instance: Option<&str>,
    ) -> Result<Result<Success, Rejection>> {
        let mut result = self.run(source, instance)?;
        let alone = only.filter(|_| source.lacks_a_header());
        for only in std::iter::once(None).chain(alone.map(Some)) {
            if result.as_ref().is_err_and(|rejection| !diagnostics::is_exhausted(rejection))
                && let Some(device_code) = source.device_code(only)
            {
                result = self.run(&device_code, instance)?;
            }
        }
        Ok(result)
    }

    fn run(&self, source: &Source, instance: Option<&str>) -> Result<Result<Success, Rejection>> {
        Ok(match self.invoke(source, instance)? {
            (Some(ptx), log) => Ok(Success { source: source.clone(), ptx, log }),
            (None, log) => Err(diagnostics::rejection(&log, source)),
        })
    }

    /// A kernel that cannot be described is left out.
    fn signatures(
        &self,
        source: &Source,
        symbols: &[String],
        definitions: &[Definition],
    ) -> Result<Vec<(String, Vec<Parameter>)>> {
        if symbols.is_empty() {
            return Ok(Vec::new());
        }
        let mut probe = source.clone();
        probe.code += &format!("\n{}", signature::probe(symbols));
        let (ptx, _) = self.invoke(&probe, None)?;
        Ok(signature::read(&ptx.unwrap_or_default(), symbols, definitions))
    }
}

fn call(symbol: Option<String>, launch: Option<WrittenLaunch>) -> Call {
    let unread = || "it takes more than arithmetic on constants".to_string();
    let bytes = launch.and_then(|it| it.shared_bytes).map(|bytes| Formula::Number(bytes as i64));
    Call {
        symbol,
        line: None,
        grid: Err(unread()),
        block: launch.map(|it| it.block.map(|side| Formula::Number(side.into()))).ok_or(unread()),
        shared_bytes: bytes.ok_or(unread()),
        arguments: Vec::new(),
        conditions: Vec::new(),
        sizes: Vec::new(),
    }
}

fn is_template(definitions: &[Definition], kernel: &str) -> bool {
    definitions.iter().any(|it| it.is_template && it.name == base_name(kernel))
}

/// The instance to check when the kernel is a template that the file launches in only one way.
fn launched_template(
    source: &Source,
    definitions: &[Definition],
    ptx: &str,
    only: Option<&str>,
) -> Option<String> {
    let is_wanted = |name: &str| only.is_none_or(|only| only == name);
    if signature::symbols(ptx).iter().any(|symbol| is_wanted(&base_name(symbol))) {
        return None;
    }
    let templates: Vec<_> = definitions.iter().filter(|it| is_wanted(&it.name)).collect();
    let [template] = templates[..] else { return None };
    match &source.launches_of(&template.name)[..] {
        [launch] => Some(launch.clone()),
        // This compiles if every template parameter has a default.
        [] => Some(format!("{}<>", template.name)),
        _ => None,
    }
}
