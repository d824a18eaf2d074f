//! The command line. Options that are not our own are nvcc's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use card::Capability;
use clap::Parser;
use compiler::nvcc::Arguments;
use launch::Architecture;
use simulator::Order;

use super::messages::NO_PYTHON;

const SOURCE_EXTENSIONS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];
const BUILT_EXTENSIONS: [&str; 3] = ["o", "a", "so"];
/// With one of these, nvcc would stop before there is a program, or leave files behind.
const NOT_FOR_A_RUN: &str =
    "c dc dw dlink lib shared ptx cubin fatbin cuda optix-ir E M MM V keep save-temps";
const DEFAULT_ARCHITECTURE: u32 = 90;

/// What `episodes exec` is asked to do.
#[derive(clap::Args)]
#[command(
    override_usage = "episodes exec [OPTIONS] [NVCC OPTIONS] FILE.cu... [-- ARGUMENTS]\n       \
                      episodes exec [OPTIONS] -- COMMAND",
    after_help = "The program runs with your rights, as if you had started it yourself: run only \
                  code that you trust."
)]
pub struct Options {
    #[command(flatten)]
    own: Own,
    /// The program's source files, and any of nvcc's options: -I, -D, -O3, -arch=sm_80, -lcublas
    #[arg(value_name = "FILE.cu", allow_hyphen_values = true)]
    words: Vec<OsString>,
    /// The program's arguments; with no files, any command, such as `make run`
    #[arg(last = true, value_name = "ARGUMENTS")]
    rest: Vec<OsString>,
    #[arg(long, hide = true)]
    as_nvcc: bool,
}

#[derive(Parser, Clone)]
#[command(name = "episodes exec", no_binary_name = true, about = None)]
struct Own {
    /// What the device says it is, and what to compile for unless the build says [default: sm_90]
    #[arg(long)]
    arch: Option<Architecture>,
    /// Run blocks and warps in this order only: forward, reverse, or a number
    #[arg(long)]
    order: Option<Order>,
    /// Never stop a kernel for being long, only for being proven endless
    #[arg(long)]
    no_timeout: bool,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
}

/// The options, once they are checked.
pub(super) struct Request {
    pub program: Program,
    pub architecture: Architecture,
    pub capability: Capability,
    pub order: Option<Order>,
    pub no_timeout: bool,
    pub report: Option<PathBuf>,
}

pub(super) enum Program {
    /// nvcc's arguments, and then the program's own.
    Sources(Arguments, Vec<OsString>),
    /// It is never empty.
    Command(Vec<OsString>),
}

impl Options {
    /// nvcc's arguments, if this process was started by `shim/nvcc`.
    pub(super) fn for_nvcc(&self) -> Option<&[OsString]> {
        self.as_nvcc.then_some(&self.rest)
    }

    pub(super) fn request(&self) -> Result<Request> {
        let (own, for_nvcc, rest) = self.sort_words()?;
        let arguments = Arguments::parse(for_nvcc);
        let architecture = own.arch.clone().map_or_else(|| device_for(&arguments), Ok)?;
        let capability = Capability::of(architecture.number()).with_context(|| {
            let known = Capability::ALL.map(|capability| capability.to_string());
            format!(
                "the device cannot be {architecture}: with --arch, choose one of {}",
                known.join(", ")
            )
        })?;
        let program = if arguments.files().next().is_some() {
            check_sources(&arguments)?;
            Program::Sources(arguments, rest)
        } else {
            check_command(&arguments, &rest)?;
            Program::Command(rest)
        };
        let Own { order, no_timeout, report, .. } = own;
        Ok(Request { program, architecture, capability, order, no_timeout, report })
    }

    /// After the first word that is not ours, clap gives us all the rest. This finds our own
    /// options, nvcc's words, and what follows `--`.
    fn sort_words(&self) -> Result<(Own, Vec<OsString>, Vec<OsString>)> {
        let (mut ours, mut for_nvcc, mut words) =
            (Vec::new(), Vec::new(), self.words.iter().cloned());
        while let Some(word) = words.next().filter(|word| word != "--") {
            let text = word.to_string_lossy().into_owned();
            let name = text.split('=').next().unwrap_or_default();
            let takes_a_value = ["--arch", "--order", "--report"].contains(&name);
            if takes_a_value || name == "--no-timeout" {
                ours.push(word);
                ours.extend((takes_a_value && name == text).then(|| words.next()).flatten());
            } else {
                for_nvcc.push(word);
            }
        }
        let late = Own::try_parse_from(ours).map_err(|error| {
            anyhow!(
                "{}",
                error.to_string().lines().next().unwrap_or_default().replace("error: ", "")
            )
        })?;
        let early = self.own.clone();
        let own = Own {
            arch: late.arch.or(early.arch),
            order: late.order.or(early.order),
            no_timeout: late.no_timeout || early.no_timeout,
            report: late.report.or(early.report),
        };
        Ok((own, for_nvcc, words.chain(self.rest.iter().cloned()).collect()))
    }
}

/// The device that the program is built for, or else the newest known one that is older.
fn device_for(arguments: &Arguments) -> Result<Architecture> {
    let named = arguments.architecture_for(DEFAULT_ARCHITECTURE);
    let number = named.as_ref().map_or(DEFAULT_ARCHITECTURE, Architecture::number);
    if let Some(named) = named.filter(|_| Capability::of(number).is_some()) {
        return Ok(named);
    }
    let nearest = (0..=number).rfind(|&it| Capability::of(it).is_some()).unwrap_or(number);
    nearest.to_string().parse().map_err(|why: String| anyhow!(why))
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|it| known.iter().any(|known| it.eq_ignore_ascii_case(known)))
}

pub(super) fn is_source(path: &Path) -> bool {
    has_extension(path, &SOURCE_EXTENSIONS)
}

fn check_command(arguments: &Arguments, command: &[OsString]) -> Result<()> {
    let first = command.first().map(Path::new);
    let first = first
        .context("name the program: `episodes exec FILE.cu`, or `episodes exec -- COMMAND`")?;
    ensure!(!is_source(first), "source files go before `--`, and the program's arguments after it");
    if let Some(option) = arguments.0.first() {
        let option = option.written[0].display();
        bail!("{option} is no option of `exec`, and nvcc's are for source files, not a command");
    }
    Ok(())
}

fn check_sources(arguments: &Arguments) -> Result<()> {
    for file in arguments.files() {
        let name = file.display();
        ensure!(!has_extension(file, &["py", "ipynb"]), "{name} is Python: {NO_PYTHON}");
        ensure!(
            is_source(file) || has_extension(file, &BUILT_EXTENSIONS),
            "{name} is not a .cu, .cpp or .c file; a program's arguments, or a command to run, go \
             after `--`"
        );
        ensure!(file.is_file(), "cannot read {name}: there is no such file");
    }
    if let Some(option) = arguments.named(NOT_FOR_A_RUN).next() {
        bail!(
            "{} is not for running a program; leave it out, or use `episodes exec -- nvcc ...`",
            option.written[0].display()
        );
    }
    for folder in arguments.named("I").map(|word| word.value.to_string_lossy()) {
        let exists = |path: &str| Path::new(path).is_dir();
        // A README's command may name a real toolkit's folder, which is not needed here.
        let is_fine = exists(&folder) || folder.contains("cuda") || folder.split(',').all(exists);
        ensure!(is_fine, "-I {folder}: there is no such folder");
    }
    for define in arguments.named("D").map(|word| word.value.to_string_lossy()) {
        let name = define.split(['=', '(', ',']).next().unwrap_or_default();
        let is_name = name.starts_with(|it: char| !it.is_ascii_digit())
            && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        ensure!(is_name, "-D {define}: write NAME or NAME=VALUE");
    }
    Ok(())
}
