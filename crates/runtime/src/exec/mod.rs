//! `episodes exec`: runs a whole program, with the simulator in the place of the GPU.

mod build;
mod finding;
mod lines;
mod progress;
mod report;
mod session;
mod tools;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::Card;
use anyhow::{Context, Result, bail, ensure};
use compiler::Architecture;
use compiler::nvcc::{Flags, Nvcc};

use build::Built;
use report::Report;
use session::Interruption;
use tools::Toolbox;

const SOURCE_EXTENSIONS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];

/// What `episodes exec` is asked to do.
#[derive(clap::Args)]
#[command(
    override_usage = "episodes exec [OPTIONS] FILE.cu... [-- ARGUMENTS]\n       episodes exec [OPTIONS] -- COMMAND",
    after_help = "The program runs with your rights, as if you had started it yourself: run only code that you trust."
)]
pub struct Options {
    /// The program's source files: .cu, and any .cpp or .c
    #[arg(value_name = "FILE.cu")]
    files: Vec<PathBuf>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The architecture to compile for, and that the device says it has
    #[arg(long, default_value = "sm_90")]
    arch: Architecture,
    /// Never stop a kernel for being long, only for being proven endless
    #[arg(long)]
    no_timeout: bool,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
    /// The program's arguments; with no files, a built program that uses the driver API
    #[arg(last = true, value_name = "ARGUMENTS")]
    rest: Vec<OsString>,
}

fn card_of(architecture: &Architecture) -> Result<Card> {
    let name = |card: &Card| format!("sm_{}", card.architecture());
    let wanted = architecture.to_string();
    let card = Card::all().iter().find(|card| name(card) == wanted.trim_end_matches(['a', 'f']));
    let known: Vec<_> = Card::all().iter().map(name).collect();
    card.copied().with_context(|| format!("--arch {wanted}: choose one of {}", known.join(", ")))
}

/// Whether the program succeeded and no fault was found.
pub fn run(options: &Options) -> Result<bool> {
    ensure!(
        cfg!(target_os = "linux"),
        "`exec` needs Linux: on Windows use WSL, and on a Mac a Linux container. `episodes check FILE.cu` checks a kernel on any system"
    );
    options.validate()?;
    let report_file = options.report.as_ref().map(|path| {
        File::create(path).with_context(|| format!("cannot write the report to {}", path.display()))
    });
    let report_file = report_file.transpose()?;

    let report = options.execute().inspect_err(|_| {
        // An empty file would be taken for a report.
        options
            .report
            .iter()
            .filter(|path| path.is_file())
            .for_each(|path| drop(fs::remove_file(path)));
    })?;
    writeln!(anstream::stderr(), "\n{report}").ok();
    if let Some(mut file) = report_file {
        writeln!(file, "{}", serde_json::to_string_pretty(&report)?)
            .context("cannot write the report")?;
    }
    Ok(report.passed())
}

impl Options {
    fn validate(&self) -> Result<()> {
        let is_source = |path: &PathBuf| {
            path.extension().is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known))
        };
        if self.files.is_empty() {
            ensure!(
                !self.rest.is_empty(),
                "name the program: `episodes exec FILE.cu`, or `episodes exec -- COMMAND`"
            );
            ensure!(
                self.includes.is_empty() && self.defines.is_empty(),
                "-I and -D are for source files, and a command is built already"
            );
            ensure!(
                !is_source(&self.rest[0].clone().into()),
                "source files go before `--`, and the program's arguments after it"
            );
        }
        for file in &self.files {
            let name = file.display();
            ensure!(
                is_source(file),
                "{name} is not a .cu, .cpp or .c file; a program's arguments, or a program that is built already, go after `--`"
            );
            ensure!(file.is_file(), "cannot read {name}: there is no such file");
        }
        if let Some(folder) = self.includes.iter().find(|folder| !folder.is_dir()) {
            bail!("-I {}: there is no such folder", folder.display());
        }
        for define in &self.defines {
            let name = define.split(['=', '(']).next().unwrap_or_default();
            let is_name = name.starts_with(|it: char| !it.is_ascii_digit())
                && name.chars().all(|it| it.is_alphanumeric() || it == '_');
            ensure!(is_name, "-D {define}: write NAME or NAME=VALUE");
        }
        ensure!(
            !self.report.as_ref().is_some_and(is_source),
            "--report would overwrite a source file; give it a name such as report.json"
        );
        Ok(())
    }

    fn execute(&self) -> Result<Report> {
        let card = card_of(&self.arch)?;
        // Python's pip is not ours to tidy up after, so Ctrl-C simply ends the installation.
        let nvcc = if self.files.is_empty() { Nvcc::installed()? } else { Some(Nvcc::get()?) };
        let interruption = Interruption::watch()?;
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut report = Report::new(&self.arch);

        let (command, program) = match &nvcc {
            Some(nvcc) if !self.files.is_empty() => {
                let flags = Flags {
                    includes: &self.includes,
                    defines: &self.defines,
                    architecture: &self.arch,
                };
                let built = build::program(nvcc, &self.files, flags, folder.path());
                ensure!(!interruption.happened(), "interrupted while compiling");
                let Built { program, said } = built?;
                report.add_compilers_messages(said);
                let Some(program) = program else { return Ok(report.conclude()) };
                let mut command = Command::new(&program);
                command.args(&self.rest);
                (command, Some(program))
            }
            _ => {
                let mut command = Command::new(&self.rest[0]);
                build::driver(folder.path(), command.args(&self.rest[1..]))?;
                (command, None)
            }
        };
        let tools = Toolbox::new(nvcc.clone(), self, program.as_deref(), interruption);
        let (status, log) = session::run(command, card, &tools, folder.path())?;
        report.add_run(status, log, nvcc.as_ref(), tools.interruption.happened());
        Ok(report.conclude())
    }
}
