//! What the compilers' messages mean for the verdict, and what to advise.

use std::ffi::OsString;
use std::path::Path;

use diagnostic::{Diagnostic, Kind, Verdict};

use crate::host::{Tools, short_name};
use crate::toolkit::{library_of, missing_header};

pub(super) const NO_PYTHON: &str = "`exec` cannot run Numba, CuPy or PyTorch. Put the kernel in a \
    .cu file, and give that to `episodes check`";

/// From a build of the files on the command line.
pub(super) fn of_own_build(said: Vec<Diagnostic>, tools: &dyn Tools) -> Vec<Diagnostic> {
    let is_the_users =
        |it: &Diagnostic| it.file.as_ref().is_none_or(|it| tools.is_the_users(it.as_ref()));
    let kept = said.into_iter().filter(|it| it.verdict() != Verdict::Ok || is_the_users(it));
    kept.map(explained).collect()
}

/// From a build under a command. That has shown its warnings itself, and may expect some errors.
pub(super) fn of_other_builds(
    mut said: Vec<Diagnostic>,
    has_succeeded: bool,
    tools: &dyn Tools,
) -> Vec<Diagnostic> {
    said.retain(|it| it.verdict() == Verdict::Ok || !has_succeeded);
    // CMake deletes the files with which it tries the compiler.
    said.retain(|it| it.file.as_ref().is_none_or(|file| Path::new(file).exists()));
    let mut said = of_own_build(said, tools);
    said.retain(|it| it.verdict() != Verdict::Ok || it.message.contains("CUDA 12's names"));
    said
}

fn explained(mut said: Diagnostic) -> Diagnostic {
    said.file = said.file.map(|file| short_name(file.as_ref()));
    let says = |words| said.message.contains(words);
    let unsupported = |what: &str| Diagnostic {
        kind: Kind::Fault(Verdict::Unsupported),
        message: format!("{what} is not simulated"),
        ..said.clone().with_help("take it out to check the rest, or run it on a GPU")
    };
    // nvcc only warns of this, and the host then uses a stand-in that no kernel ever writes.
    if says("variable") && says("cannot be directly") && says("in a host function") {
        let help = "use `cudaMemcpyFromSymbol` or `cudaMemcpyToSymbol`, or make it `__managed__`";
        return Diagnostic { kind: Kind::Fault(Verdict::OutOfBounds), ..said.with_help(help) };
    }
    if said.verdict() == Verdict::Ok {
        return said;
    }
    let help = match missing_header(&said.message) {
        Some(header) if header.starts_with("torch/") || header.starts_with("ATen/") => {
            "`exec` cannot run an extension of PyTorch; `episodes check` can check its kernels"
        }
        // Only C++'s own headers have such a name.
        Some(header) if header.chars().all(|it| it.is_ascii_lowercase() || it == '_') => {
            "if that is a header of C++20 or later, put a newer g++ first on the PATH"
        }
        Some(header) => match library_of(header).or((header == "nvrtc.h").then_some("NVRTC")) {
            Some(library) => {
                let help = "take it out, or build only the programs that do without it: `make -k` \
                            goes on to those";
                return unsupported(&format!("the library {library} (`{header}`)")).with_help(help);
            }
            None => "name the header's folder with -I",
        },
        None if says("separate compilation mode")
            || says("__cudaCDP")
            || says("device_runtime") =>
        {
            return unsupported("a launch from inside a kernel (dynamic parallelism)");
        }
        None if says("undefined reference to `main'") => {
            "`exec` runs a whole program: name the file that has `main` too. For a kernel alone, \
             use `episodes check`"
        }
        None if says("ndefined reference") || says("Unresolved extern") => {
            "name all of the program's source files, and its libraries with -l"
        }
        None => return said,
    };
    said.with_help(help)
}

/// The likely reason why a command never called CUDA.
pub(super) fn why_no_kernel(command: &[OsString], has_succeeded: bool) -> &'static str {
    if mentions(command, &["python", "python3", "py", "pytest"]) {
        NO_PYTHON
    } else if has_succeeded {
        "the command must run the program too, as in `episodes exec -- sh -c 'make && ./main'`"
    } else {
        "the command failed first, and its own messages say why. A recipe or a script that spells \
         out /usr/local/cuda/bin/nvcc must call plain `nvcc`"
    }
}

/// Whether a command, or a script among its arguments, has any of these words.
pub(super) fn mentions(command: &[OsString], words: &[&str]) -> bool {
    let has_one =
        |text: &str| text.split(|it: char| !it.is_alphanumeric()).any(|it| words.contains(&it));
    command.iter().any(|text| has_one(&text.to_string_lossy()))
}
