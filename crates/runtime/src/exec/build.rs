//! Builds a program from the files on the command line, in a temporary folder.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use compiler::nvcc::{Arguments, Nvcc};
use diagnostic::{Diagnostic, Verdict};
use launch::Architecture;
use rayon::prelude::*;

use super::options::is_source;
use crate::toolkit::{Built, Toolkit, symlink};

/// nvcc says one of these if device code needs something from another file.
const NEEDS_OTHER_FILES: [&str; 2] =
    ["Unresolved extern function", "treated as a static definition"];
/// These would run the program, or write files of their own among the user's.
const LEFT_OUT: &str = "o odir run time MF -MD -MMD -MP --generate-dependencies-with-compile \
    --generate-nonsystem-dependencies-with-compile --generate-dependency-targets";

struct Build<'a> {
    nvcc: &'a Nvcc,
    toolkit: &'a Toolkit,
    architecture: &'a Architecture,
    folder: &'a Path,
    /// The user's, without the files.
    options: Vec<OsString>,
}

/// The program, unless there were errors, and what the compilers said.
pub(super) fn program(
    nvcc: &Nvcc,
    toolkit: &Toolkit,
    arguments: &Arguments,
    architecture: &Architecture,
    folder: &Path,
) -> Result<(Option<PathBuf>, Vec<Diagnostic>)> {
    let _spinner = terminal::spinner(format!("compiling with nvcc {}", nvcc.version()));
    toolkit.complete(nvcc)?;
    let mut build = Build { nvcc, toolkit, architecture, folder, options: options_of(arguments) };
    let (sources, built): (Vec<_>, Vec<_>) = arguments.files().partition(|file| is_source(file));
    let inputs = sources.iter().enumerate().map(|(number, file)| build.prepare(file, number));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;

    let mut compiled = build.compile(&inputs)?;
    let needs_others = |it: &Built| NEEDS_OTHER_FILES.iter().any(|sign| it.log.contains(sign));
    let must_link = !arguments.has("rdc") && inputs.len() > 1 && compiled.iter().any(needs_others);
    if must_link {
        build.options.push("-rdc=true".into());
        compiled = build.compile(&inputs)?;
    }

    // Programs print their own name, so it is the one that they would have.
    let name = arguments.files().next().and_then(Path::file_stem).unwrap_or_default();
    let program = folder.join("bin").join(name);
    if compiled.iter().all(|it| it.has_succeeded) {
        let linked = folder.join("program");
        let mut words = vec!["-o".into(), linked.clone().into()];
        words.extend((0..inputs.len()).map(|number| build.object(number).into()));
        words.extend(built.iter().map(Into::into));
        let has_linked_code = must_link || arguments.has("rdc") || !built.is_empty();
        words.extend((!has_linked_code).then(|| "--no-device-link".into()));
        words.push("-lcuda".into());
        compiled.push(build.run(words)?);
        fs::create_dir(folder.join("bin"))?;
        fs::rename(linked, &program).ok();
    }
    let has_succeeded = compiled.iter().all(|it| it.has_succeeded);
    Ok((
        has_succeeded.then_some(program),
        compiled.into_iter().flat_map(|it| it.messages).collect(),
    ))
}

fn options_of(arguments: &Arguments) -> Vec<OsString> {
    let mut options = Vec::new();
    for word in arguments.0.iter().filter(|it| !it.name.is_empty() && !it.is_one_of(LEFT_OUT)) {
        // nvcc would take a comma as the start of another value.
        let is_one_value = word.name == "D" || word.name == "I" && Path::new(&word.value).is_dir();
        if is_one_value {
            let value = word.value.to_string_lossy().replace("\\,", ",").replace(',', "\\,");
            options.push(format!("-{}{value}", word.name).into());
        } else {
            options.extend(word.written.iter().cloned());
        }
    }
    options
}

impl Build<'_> {
    /// The words that have nvcc compile one file.
    fn prepare(&mut self, file: &Path, number: usize) -> Result<Vec<OsString>> {
        let cannot_read = || format!("cannot read {}", file.display());
        let bytes = fs::read(file).with_context(cannot_read)?;
        let text = compiler::source::decode(&bytes).with_context(cannot_read)?;
        if text.contains("omp.h>") {
            self.options.push("-Xcompiler=-fopenmp".into());
        }
        // nvcc cannot read UTF-16, knows only small extensions, and hands names to a shell.
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        let whole_path = std::path::absolute(file)?;
        let is_odd = whole_path.to_string_lossy().contains([',', '$', '`', '"', '\\'])
            || file.extension() != Some(&extension);
        let own_folder = self.folder.join(format!("{number}.folder"));
        symlink(whole_path.parent().unwrap_or(Path::new("/")), &own_folder)?;
        if !is_odd && !bytes.contains(&0) {
            return Ok(vec![file.into(), "-I".into(), own_folder.into()]);
        }
        let copy = self.object(number).with_extension(extension);
        fs::write(&copy, format!("#line 1 {whole_path:?}\n{text}"))?;
        Ok(vec![copy.into(), "-I".into(), own_folder.into()])
    }

    fn object(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.o"))
    }

    fn compile(&self, inputs: &[Vec<OsString>]) -> Result<Vec<Built>> {
        let compile = |(number, input): (usize, &Vec<OsString>)| {
            self.run([&["-c".into(), "-o".into(), self.object(number).into()], &input[..]].concat())
        };
        inputs.par_iter().enumerate().map(compile).collect()
    }

    fn run(&self, words: Vec<OsString>) -> Result<Built> {
        let is_link = !words.contains(&"-c".into());
        let mut arguments = Arguments::parse(self.options.iter().cloned().chain(words));
        // `-x cu` would have nvcc read the objects as source.
        arguments.0.retain(|word| !(is_link && word.name == "x"));
        let quietly = |nvcc: &mut Command| {
            nvcc.env("TMPDIR", self.folder).stdin(Stdio::null()).stdout(Stdio::null());
        };
        let mut built = self.toolkit.run_nvcc(self.nvcc, &arguments, self.architecture, quietly)?;
        let of_device_linker =
            built.log.lines().filter_map(|it| it.strip_prefix("nvlink error   : "));
        built
            .messages
            .extend(of_device_linker.map(|it| Diagnostic::fault(Verdict::CompileError, it)));

        // These are no fault of the program.
        let (version, log) = (self.nvcc.version(), built.log.trim());
        if log.contains("unsupported GNU version") {
            bail!(
                "g++ is too new for nvcc {version}; install an older one, and name it in NVCC_CCBIN"
            );
        }
        let blames_the_code = built.messages.iter().any(|it| it.verdict() != Verdict::Ok)
            && !log.contains("No space left on device");
        ensure!(built.has_succeeded || blames_the_code, "nvcc {version} failed: {log}");
        Ok(built)
    }
}
