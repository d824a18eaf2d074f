//! A second build of the device code, with no optimiser. Its PTX is kept in a section of the object
//! file, so it follows the code through archives and links, and can never be out of date.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use compiler::nvcc::Arguments;
use diagnostic::Diagnostic;

/// It holds the PTX of each source file, with a zero after each.
pub(crate) const UNOPTIMISED_SECTION: &str = ".unoptimised_ptx";
/// The first line of PTX that may call into other files.
pub(crate) const RELOCATABLE: &str = "// relocatable\n";

/// These say what to make and where, or would turn the optimiser on again.
const NOT_PASSED_ON: &str = "o odir c dc dw dlink lib shared run run-args keep save-temps keep-dir \
    time dopt Ofc Werror MF MT -MD -MMD -MP --generate-dependencies-with-compile \
    --generate-nonsystem-dependencies-with-compile --generate-dependency-targets";

/// The PTX of one source file, and the file that the first build makes of that source.
pub(super) struct Unoptimised {
    ptx: Option<String>,
    source: PathBuf,
    output: PathBuf,
}

pub(super) fn cuda_sources(arguments: &Arguments) -> impl Iterator<Item = &Path> {
    let is_all_cuda = arguments.named("x").any(|word| word.value == "cu");
    arguments.files().filter(move |it| is_all_cuda || it.extension().is_some_and(|it| it == "cu"))
}

/// `nvcc` makes a command with our own options. A file that does not compile gets no PTX.
pub(super) fn compile(arguments: &Arguments, nvcc: impl Fn() -> Command) -> Vec<Unoptimised> {
    let is_relocatable = arguments.has("dc") || arguments.named("rdc").any(|it| it.value == "true");
    let options =
        || arguments.0.iter().filter(|it| !it.name.is_empty() && !it.is_one_of(NOT_PASSED_ON));
    let compile_one = |source: &Path| {
        let file = tempfile::NamedTempFile::new().ok()?;
        let mut command = nvcc();
        command.args(options().flat_map(|word| &word.written));
        command.args(arguments.has("dc").then_some("-rdc=true"));
        command.args(["-G", "-ptx", "-o"]).arg(file.path()).arg(source);
        succeeds(&mut command).then_some(())?;
        let ptx = fs::read_to_string(file.path()).ok()?;
        Some(if is_relocatable { format!("{RELOCATABLE}{ptx}") } else { ptx })
    };
    let describe = |source: &Path| Unoptimised {
        ptx: compile_one(source),
        source: source.into(),
        output: output_of(arguments, source),
    };
    cuda_sources(arguments).map(describe).collect()
}

/// Inline assembly may need a constant that only the optimiser works out.
pub(super) fn warnings(all: &[Unoptimised]) -> impl Iterator<Item = Diagnostic> {
    all.iter().filter(|it| it.ptx.is_none()).map(|it| {
        let message = format!(
            "{} does not compile with -G, so its kernels are checked only as the optimiser leaves them",
            it.source.display()
        );
        Diagnostic::warning("compiler", message).with_help("compile it with -G to see why")
    })
}

/// Adds each PTX to the file that the first build has made.
pub(super) fn attach(all: &[Unoptimised]) -> std::io::Result<()> {
    for together in all.chunk_by(|one, other| one.output == other.output) {
        // It may be `/dev/null`.
        let Some(output) = Some(&together[0].output).filter(|it| it.is_file()) else { continue };
        let file = tempfile::NamedTempFile::new()?;
        let mut section = OsString::from(format!("{UNOPTIMISED_SECTION}="));
        section.push(file.path());
        // A program has the section already if objects were linked into it.
        succeeds(Command::new("objcopy").arg("--dump-section").arg(&section).arg(output));
        let mut bytes = fs::read(file.path())?;
        bytes.extend(together.iter().flat_map(|it| &it.ptx).flat_map(|it| it.bytes().chain([0])));
        fs::write(file.path(), bytes)?;
        let removal = format!("--remove-section={UNOPTIMISED_SECTION}").into();
        objcopy(&[&removal, &"--add-section".into(), &section], output)?;
    }
    Ok(())
}

pub(super) fn objcopy(options: &[&OsString], file: &Path) -> std::io::Result<()> {
    if succeeds(Command::new("objcopy").args(options).arg(file)) {
        return Ok(());
    }
    let message = format!("objcopy cannot add to {}; install binutils", file.display());
    Err(std::io::Error::other(message))
}

/// What `nvcc -run` does after the link. Like nvcc, it has a shell read the arguments.
pub(super) fn run_program(arguments: &Arguments) -> std::io::Result<bool> {
    let given = arguments.named("run-args").map(|it| it.value.to_string_lossy().replace(',', " "));
    let script = format!("exec \"$0\" {}", given.collect::<Vec<_>>().join(" "));
    let program = std::path::absolute(output_of(arguments, Path::new("")))?;
    Ok(Command::new("sh").args(["-c", &script]).arg(program).status()?.success())
}

pub(super) fn output_of(arguments: &Arguments, source: &Path) -> PathBuf {
    let value = |name| arguments.named(name).last().map(|word| PathBuf::from(&word.value));
    let usual = match arguments.has("c dc dw") {
        true => Path::new(source.file_name().unwrap_or_default()).with_extension("o"),
        false => "a.out".into(),
    };
    value("o").unwrap_or_else(|| value("odir").unwrap_or_default().join(usual))
}

pub(super) fn succeeds(command: &mut Command) -> bool {
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}
