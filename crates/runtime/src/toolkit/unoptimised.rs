//! A second build of the device code, with no optimiser. Its PTX is kept in a section of the object
//! file, so it follows the code through archives and links, and can never be out of date.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use compiler::nvcc::Arguments;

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
    ptx: String,
    output: PathBuf,
}

/// `nvcc` makes a command with our own options. A file that does not compile is left out.
pub(super) fn compile(arguments: &Arguments, nvcc: impl Fn() -> Command) -> Vec<Unoptimised> {
    let is_all_cuda = arguments.named("x").any(|word| word.value == "cu");
    let is_cuda = |file: &&Path| is_all_cuda || file.extension().is_some_and(|it| it == "cu");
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
        let ptx = if is_relocatable { format!("{RELOCATABLE}{ptx}") } else { ptx };
        Some(Unoptimised { ptx, output: output_of(arguments, source) })
    };
    arguments.files().filter(is_cuda).filter_map(compile_one).collect()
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
        bytes.extend(together.iter().flat_map(|it| it.ptx.bytes().chain([0])));
        fs::write(file.path(), bytes)?;
        let mut objcopy = Command::new("objcopy");
        objcopy.args(["--remove-section", UNOPTIMISED_SECTION, "--add-section"]);
        if !succeeds(objcopy.arg(&section).arg(output)) {
            let message = format!("objcopy cannot add to {}; install binutils", output.display());
            return Err(std::io::Error::other(message));
        }
    }
    Ok(())
}

fn output_of(arguments: &Arguments, source: &Path) -> PathBuf {
    let value = |name| arguments.named(name).last().map(|word| PathBuf::from(&word.value));
    let usual = match arguments.has("c dc dw") {
        true => Path::new(source.file_name().unwrap_or_default()).with_extension("o"),
        false => "a.out".into(),
    };
    value("o").unwrap_or_else(|| value("odir").unwrap_or_default().join(usual))
}

fn succeeds(command: &mut Command) -> bool {
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}
