//! Our nvcc: NVIDIA's, with the options changed so that it builds for the simulator.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io, thread};

use anyhow::{Context, Result, anyhow};
use compiler::nvcc::{Arguments, Nvcc, curand_headers};
use diagnostic::{Diagnostic, Verdict};
use launch::Architecture;

use super::{ARCHITECTURE_VARIABLE, FOLDER_VARIABLE, TOOLKIT_VARIABLE, Toolkit, unoptimised};

/// These choose machine code or a real library, or would keep the PTX from being read.
const REPLACED: &str =
    "arch code gencode dlto lto src-in-ptx cudart cudadevrt compress-mode Xfatbin";
/// With one of these, nvcc makes no object and no program. What it makes is fit for a real GPU.
const MAKES_NO_OBJECT: &str = "ptx cubin fatbin cuda optix-ir E M MM";
/// An error with one of these may be about a name that `cuda12.h` brings back.
const FROM_CUDA_12: [&str; 4] =
    ["cudaDeviceProp", "\"cudaThread", "'cudaThread", "cudaMemLocation"];
/// In the folder of the run, with a line of JSON for each.
const MESSAGES_FILE: &str = "compiler-messages";

/// One run of nvcc.
pub(crate) struct Built {
    pub has_succeeded: bool,
    /// What it printed on standard error.
    pub log: String,
    pub messages: Vec<Diagnostic>,
}

impl Toolkit {
    /// `adjust` may set up the process, as for its folder of temporary files.
    pub fn run_nvcc(
        &self,
        nvcc: &Nvcc,
        arguments: &Arguments,
        device: &Architecture,
        adjust: impl Fn(&mut Command) + Sync,
    ) -> Result<Built> {
        let mut kept = arguments.clone();
        // A build that no real nvcc would take must not pass here.
        kept.0.retain(|word| !word.is_one_of(REPLACED) || word.is_unknown_architecture());
        let attempt = |added: &[OsString]| -> Result<Built> {
            let command = || {
                let mut command = Command::new(nvcc.path());
                command.args(self.options(arguments, device));
                // Its messages are read in English.
                adjust(command.env("LC_ALL", "C").stdout(Stdio::inherit()));
                command
            };
            let added = Arguments::parse(added.iter().cloned());
            self.build(&Arguments([&kept.0[..], &added.0].concat()), command)
        };

        let mut added = Vec::new();
        let mut built = attempt(&added)?;
        if built.error(|it| missing_header(it).is_some_and(|it| it.starts_with("curand"))).is_some()
        {
            // With `-I` they come before our own `curand.h`, which has only the calls of the host.
            added.extend(["-I".into(), curand_headers()?.into()]);
            built = attempt(&added)?;
        }
        let may_be_removed = |error: &str| FROM_CUDA_12.iter().any(|name| error.contains(name));
        if let Some(error) = built.error(may_be_removed).cloned() {
            added.extend(["-include".into(), self.root.join("include/cuda12.h").into()]);
            built = attempt(&added)?;
            let (version, said) = (nvcc.version(), &error.message);
            let message =
                format!("nvcc {version} refuses this, so CUDA 12's names were added: {said}");
            let warning = Diagnostic::warning("compiler", message).at(error.line);
            built.messages.insert(0, Diagnostic { file: error.file, ..warning });
        }
        Ok(built)
    }

    fn options(&self, arguments: &Arguments, device: &Architecture) -> Vec<OsString> {
        let architecture = arguments.architecture_for(device.number()).unwrap_or(device.clone());
        let number = architecture.suffix();
        let code = match (arguments.has("ptx optix-ir"), arguments.has("cubin")) {
            (true, _) => format!("compute_{number}"),
            (_, true) => format!("sm_{number}"),
            // The machine code is never run. It is made so that the assembler can refuse it.
            _ => format!("[compute_{number},sm_{number}]"),
        };
        let mut options: Vec<OsString> = vec![
            format!("-gencode=arch=compute_{number},code={code}").into(),
            "--no-compress".into(),
            "-Wno-deprecated-gpu-targets".into(),
            "-isystem".into(),
            self.root.join("include").into(),
        ];
        options.extend((!arguments.has("G")).then(|| "-lineinfo".into()));
        if !arguments.has(MAKES_NO_OBJECT) {
            // These let a call be traced to its line, and an address to its variable.
            options.extend(["-g", "-Xcompiler=-fno-optimize-sibling-calls"].map(Into::into));
            options.extend((!arguments.has("Xptxas")).then(|| "-Xptxas=-O0".into()));
            options.extend(["-include".into(), self.root.join("include/built_by_exec.h").into()]);
            options.extend(["-L".into(), self.root.join("lib64").into()]);
        }
        options
    }

    /// Runs the build that was asked for, and beside it one of the device code with no optimiser.
    fn build(&self, arguments: &Arguments, nvcc: impl Fn() -> Command + Sync) -> Result<Built> {
        let mut first = nvcc();
        if arguments.has(MAKES_NO_OBJECT) || arguments.has("-dryrun --dryrun") {
            return run(first.args(arguments.0.iter().flat_map(|word| &word.written)));
        }
        let checks = self.checks_for(arguments)?;
        checks.iter().for_each(|checks| checks.add_to(&mut first));
        // The program is run only when it is complete.
        let words = arguments.0.iter().filter(|it| !it.is_one_of("run run-args"));
        first.args(words.flat_map(|word| &word.written));
        let (built, second) = thread::scope(|scope| {
            let compile = || unoptimised::compile(arguments, &nvcc);
            let second = (!arguments.has("G")).then(|| scope.spawn(compile));
            (run(&mut first), second.map(|it| it.join().expect("it does not panic")))
        });
        let (mut built, second) = (built?, second.unwrap_or_default());
        if built.has_succeeded {
            checks.into_iter().try_for_each(|checks| checks.label_outputs(arguments))?;
            unoptimised::attach(&second)?;
            built.messages.extend(unoptimised::warnings(&second));
            built.has_succeeded = !arguments.has("run") || unoptimised::run_program(arguments)?;
        }
        Ok(built)
    }
}

fn run(nvcc: &mut Command) -> Result<Built> {
    let output = nvcc.output().context("cannot start nvcc")?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    let (has_succeeded, mut messages) = (output.status.success(), compiler::read_log(&log));
    messages.retain(|message| !has_succeeded || message.verdict() == Verdict::Ok);
    Ok(Built { has_succeeded, log, messages })
}

impl Built {
    fn error(&self, is_it: impl Fn(&str) -> bool) -> Option<&Diagnostic> {
        self.messages.iter().find(|it| it.verdict() != Verdict::Ok && is_it(&it.message))
    }
}

/// The header that was not found, if that is the error.
pub(crate) fn missing_header(error: &str) -> Option<&str> {
    error.strip_suffix(": No such file or directory")
}

/// What `shim/nvcc` does. Gives whether nvcc succeeded.
pub(crate) fn act_as_nvcc(words: &[OsString]) -> Result<bool> {
    let setting = |name| env::var_os(name).with_context(|| format!("{name} is not set"));
    let toolkit = Toolkit { root: setting(TOOLKIT_VARIABLE)?.into() };
    let device = setting(ARCHITECTURE_VARIABLE)?.to_string_lossy().parse();
    let device: Architecture = device.map_err(|why: String| anyhow!(why))?;
    let nvcc = Nvcc::get()?;
    toolkit.complete(&nvcc)?;
    let arguments = Arguments::parse(words.iter().cloned());
    let built = toolkit.run_nvcc(&nvcc, &arguments, &device, |it| {
        it.stdin(Stdio::inherit());
    })?;

    // Our library for launches from kernels is empty on purpose.
    let is_our_doing = |line: &str| line.contains("Skipping") && line.contains("libcudadevrt.a");
    // CMake learns from `nvcc -v` where the toolkit is, and then links its libraries by itself.
    let root = toolkit.root.display();
    for line in built.log.lines().filter(|line| !is_our_doing(line)) {
        let line = match line.split_once('=') {
            Some(("#$ TOP", _)) => format!("#$ TOP={root}"),
            Some(("#$ NVVMIR_LIBRARY_DIR", _)) => {
                format!("#$ NVVMIR_LIBRARY_DIR={root}/nvvm/libdevice")
            }
            Some(("#$ INCLUDES", _)) => format!("#$ INCLUDES=\"-I{root}/include\""),
            _ => line.into(),
        };
        writeln!(io::stderr(), "{line}").ok();
    }

    let mut lines = String::new();
    for message in built.messages {
        let file = message.file.as_ref().and_then(|file| std::path::absolute(file).ok());
        let file = file.map(|file| file.display().to_string());
        lines += &(serde_json::to_string(&Diagnostic { file, ..message })? + "\n");
    }
    let path = PathBuf::from(setting(FOLDER_VARIABLE)?).join(MESSAGES_FILE);
    OpenOptions::new().create(true).append(true).open(path)?.write_all(lines.as_bytes())?;
    Ok(built.has_succeeded)
}

/// What every nvcc under a command has said.
pub(crate) fn messages_of_builds(folder: &Path) -> Vec<Diagnostic> {
    let lines = fs::read_to_string(folder.join(MESSAGES_FILE)).unwrap_or_default();
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
