//! Has g++ put a call to `shim/accesses.c` before each access of the host, and finds the programs in
//! which it has left some out.

use std::ffi::OsString;
use std::io::{PipeWriter, Read};
use std::path::Path;
use std::process::{self, Command};
use std::thread::{self, JoinHandle};
use std::{env, fs, io};

use compiler::nvcc::Arguments;
use regex_lite::Regex;

use super::Toolkit;
use super::unoptimised::{cuda_sources, objcopy, output_of, succeeds};

/// A file with this symbol has accesses that no check sees.
pub(crate) const HIDES_ACCESSES: &str = "episodes_some_accesses_are_hidden";

/// The calls make the host's code a few times slower. So a main file is left alone if it has none
/// of these. Should it use such memory all the same, that is watched as any other compiler's is.
const SIGNS_OF_SHARED_MEMORY: [&str; 7] =
    ["managed", "pinned", "universal", "mallochost", "allochost", "hostalloc", "hostregister"];

/// g++ lists each call as `gimple_call <function, result, arguments>`. It checks none of these:
const HIDDEN_ACCESSES: [&str; 2] = [
    // A structure behind a pointer that is passed by value, or that takes a function's result.
    r"gimple_call <.*, (VIEW_CONVERT_EXPR<.*>\()?(\(?\*|MEM\b|[\w.$]+(\(D\))?->)",
    // A string that is written through a pointer.
    r"gimple_call <(__builtin_memcpy|_*(builtin_+)?(st[rp]n?c(py|at)|sn?printf|fgets)(_chk)?), \w+, [^&]",
];

/// The checks of one run of nvcc.
pub(super) struct Checks {
    specs: String,
    /// g++ lists the code of each file here. It would empty a plain file before each.
    listing: PipeWriter,
    read: JoinHandle<io::Result<Vec<u8>>>,
}

impl Toolkit {
    pub(super) fn checks_for(&self, arguments: &Arguments) -> io::Result<Option<Checks>> {
        let specs = format!("-specs={}", self.root.join("source/accesses.specs").display());
        // Only CUDA's source is sure to be linked with our runtime.
        if !cuda_sources(arguments).any(may_share_memory) || !self.compiler_takes(&specs, arguments)
        {
            return Ok(None);
        }
        let (mut reader, listing) = io::pipe()?;
        let read = thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).map(|_| bytes)
        });
        Ok(Some(Checks { specs, listing, read }))
    }

    /// It must be g++ 11 or later, with no sanitizer of the user's own.
    fn compiler_takes(&self, specs: &str, arguments: &Arguments) -> bool {
        let named = arguments.named("ccbin").last().map(|word| word.value.clone());
        let mut compiler =
            Command::new(named.or(env::var_os("NVCC_CCBIN")).unwrap_or("g++".into()));
        compiler.args([specs, "-Werror", "-fsyntax-only", "-xc++", "/dev/null", "-isystem"]);
        !arguments.named("Xcompiler").any(|it| it.value.to_string_lossy().contains("-fsanitize"))
            && succeeds(compiler.arg(self.root.join("include")))
    }
}

impl Checks {
    pub fn add_to(&self, nvcc: &mut Command) {
        nvcc.arg(format!("-Xcompiler=\"{}\"", self.specs)).arg("-DEPISODES_CHECKS_ACCESSES");
        #[cfg(unix)]
        nvcc.arg(format!(
            "-Xcompiler=-fdump-tree-optimized-raw=/proc/{}/fd/{}",
            process::id(),
            std::os::fd::AsRawFd::as_raw_fd(&self.listing)
        ));
    }

    /// Gives what nvcc has made the symbol [`HIDES_ACCESSES`], if it does.
    pub fn label_outputs(self, arguments: &Arguments) -> io::Result<()> {
        drop(self.listing);
        let listing = self.read.join().expect("it does not panic")?;
        // With `-flto` nothing is listed before the link.
        if !listing.is_empty() && !hides_accesses(&String::from_utf8_lossy(&listing)) {
            return Ok(());
        }
        let mut outputs: Vec<_> = arguments.files().map(|it| output_of(arguments, it)).collect();
        outputs.dedup();
        let symbol: OsString = format!("--add-symbol={HIDES_ACCESSES}=0,weak").into();
        outputs.iter().filter(|it| it.is_file()).try_for_each(|it| objcopy(&[&symbol], it))
    }
}

fn may_share_memory(source: &Path) -> bool {
    let text = String::from_utf8_lossy(&fs::read(source).unwrap_or_default()).to_lowercase();
    !text.contains(" main(") || SIGNS_OF_SHARED_MEMORY.iter().any(|sign| text.contains(sign))
}

fn hides_accesses(listing: &str) -> bool {
    let hidden = Regex::new(&HIDDEN_ACCESSES.join("|")).expect("it is a valid expression");
    // Any program with a `std::thread` passes its number so.
    let is_harmless = |call: &str| call.contains("<__tsan") || call.contains("->_M_id");
    let mut calls = listing.lines().filter(|it| it.contains("gimple_call") && !is_harmless(it));
    calls.any(|call| hidden.is_match(call))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_access_is_hidden_only_if_it_goes_through_a_pointer() {
        let hides = |call: &str| super::hides_accesses(&format!("  gimple_call <{call}>\n"));
        for call in [
            "make, *_3",
            "length, _21, MEM[(const struct Point &)_6]",
            "length, _25, this_4(D)->points[i_14(D)]",
            "length, _25, (*_2)[1]",
            "__builtin_memcpy, NULL, _4, \"hello\", 6",
            "__builtin___sprintf_chk, NULL, name_16(D), 1, -1, \"%d\", 3",
            "strncpy, NULL, _4, _5, 16",
        ] {
            assert!(hides(call), "{call}");
        }
        for call in [
            "operator*, _1, &this_4(D)->start",
            "operator->, _1, &MEM[(struct Pointer *)_2]",
            "length, _25, point",
            "sprintf, NULL, &name, \"%d\", 3",
            "episodes_move, NULL, _4, _5, 12, 0",
        ] {
            assert!(!hides(call), "{call}");
        }
    }
}
