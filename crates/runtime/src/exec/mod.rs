//! The command: builds the program if need be, runs it, and reports.

mod build;
mod messages;
mod options;
mod progress;
mod report;
mod report_file;
mod session;
mod tools;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use compiler::Compiler;
use compiler::nvcc::Nvcc;
use diagnostic::Verdict;

pub use options::Options;
use options::{Program, Request};
use report::Report;
use tools::{Interruption, Toolbox};

use crate::toolkit::{self, Toolkit};

const BUILD_TOOLS: [&str; 3] = ["make", "cmake", "ninja"];

/// Whether the program succeeded and no fault was found.
pub fn run(options: &Options) -> Result<bool> {
    ensure!(
        cfg!(target_os = "linux"),
        "`exec` needs Linux: on Windows use WSL, and on a Mac a Linux container. \
         `episodes check FILE.cu` checks a kernel on any system"
    );
    if let Some(words) = options.for_nvcc() {
        return toolkit::act_as_nvcc(words);
    }
    let request = options.request()?;
    request.report.as_deref().map(report_file::check).transpose()?;
    let report = execute(&request)?;
    writeln!(anstream::stderr(), "\n{report}").ok();
    request.report.as_deref().map(|path| report_file::write(path, &report)).transpose()?;
    Ok(report.verdict() == Verdict::Ok)
}

fn execute(request: &Request) -> Result<Report> {
    // Python's pip is not ours to tidy up after, so Ctrl-C simply ends the installation.
    let nvcc = match &request.program {
        Program::Sources(..) => Some(Nvcc::get()?),
        Program::Command(words) => nvcc_for(words)?,
    };
    let interruption = Interruption::watch()?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (folder, mut report) = (scratch.path(), Report::new(&request.architecture));
    let toolkit = Arc::new(Toolkit::get(nvcc.as_ref(), folder)?);
    let tools = Arc::new(Toolbox::new(request, toolkit.clone(), nvcc.clone(), interruption));

    let (program, arguments, nvrtc) = match &request.program {
        Program::Sources(sources, arguments) => {
            let nvcc = nvcc.as_ref().context("there is no nvcc")?;
            let built = build::program(nvcc, &toolkit, sources, &request.architecture, folder);
            ensure!(!tools.interruption.happened(), "interrupted while compiling");
            let (program, said) = built?;
            report.add(messages::of_own_build(said, &*tools));
            let Some(program) = program else { return Ok(report.conclude()) };
            (program.into(), &arguments[..], None)
        }
        Program::Command(words) => {
            // A build may give CUDA's headers to g++ before it first calls nvcc.
            nvcc.as_ref().map(|nvcc| toolkit.complete(nvcc)).transpose()?;
            (words[0].clone(), &words[1..], nvrtc_folder(&words[0])?)
        }
    };
    let mut command = Command::new(&program);
    toolkit.offer_driver(command.args(arguments), nvrtc)?;
    toolkit.offer_to_build(&mut command, nvcc.as_ref(), &request.architecture)?;
    let (status, log) = session::run(command, request, tools.clone(), folder)?;

    let said = toolkit::messages_of_builds(folder);
    report.add(messages::of_other_builds(said, status.success(), &*tools));
    let words = if let Program::Command(words) = &request.program { &words[..] } else { &[] };
    report.add_run(status, log, &*tools, messages::why_no_kernel(words, status.success()));
    Ok(report.conclude())
}

/// A command that starts no build may need no nvcc. If it does, its first call of nvcc fetches one.
fn nvcc_for(command: &[OsString]) -> Result<Option<Nvcc>> {
    Ok(match Nvcc::installed()? {
        None if messages::mentions(command, &BUILD_TOOLS) => unless_it_fails(Nvcc::get()),
        installed => installed,
    })
}

/// Many programs compile their kernels as they run, and someone with no GPU has no NVRTC for that.
/// It is fetched only for a program that is seen to use it.
fn nvrtc_folder(program: &OsStr) -> Result<Option<PathBuf>> {
    let uses_nvrtc = || {
        let bytes = which::which(program).ok().and_then(|file| fs::read(file).ok());
        bytes.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains("nvrtcGetPTXSize"))
    };
    let library = match Compiler::installed_nvrtc_file() {
        None if uses_nvrtc() => {
            let nvrtc = Compiler::installed_nvrtc()?;
            nvrtc.or_else(|| unless_it_fails(Compiler::pinned_nvrtc())).map(|it| it.path().into())
        }
        installed => installed,
    };
    Ok(library.and_then(|it| it.parent().filter(|folder| folder.is_dir()).map(Into::into)))
}

/// The command may do without the tool, so it is started anyway.
fn unless_it_fails<T>(tool: Result<T>) -> Option<T> {
    tool.inspect_err(|error| terminal::note(format_args!("{error:#}"))).ok()
}
