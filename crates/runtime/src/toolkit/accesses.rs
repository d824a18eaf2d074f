//! Has g++ put a call to `shim/accesses.c` before each access of the host.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use compiler::nvcc::Arguments;

use super::Toolkit;
use super::unoptimised::{cuda_sources, succeeds};

/// The calls make the host's code a few times slower. So a main file is left alone if it has none
/// of these. Should it use such memory all the same, that is watched as any other compiler's is.
const SIGNS_OF_SHARED_MEMORY: [&str; 7] =
    ["managed", "pinned", "universal", "mallochost", "allochost", "hostalloc", "hostregister"];

impl Toolkit {
    pub(super) fn options_to_check_accesses(&self, arguments: &Arguments) -> Vec<OsString> {
        let specs = format!("-specs={}", self.root.join("source/accesses.specs").display());
        // Only CUDA's source is sure to be linked with our runtime.
        if !cuda_sources(arguments).any(may_share_memory) || !compiler_takes(&specs, arguments) {
            return Vec::new();
        }
        vec![format!("-Xcompiler=\"{specs}\"").into(), "-DEPISODES_CHECKS_ACCESSES".into()]
    }
}

fn may_share_memory(source: &Path) -> bool {
    let text = String::from_utf8_lossy(&fs::read(source).unwrap_or_default()).to_lowercase();
    !text.contains(" main(") || SIGNS_OF_SHARED_MEMORY.iter().any(|sign| text.contains(sign))
}

/// It must be g++ 11 or later, with no sanitizer of the user's own.
fn compiler_takes(specs: &str, arguments: &Arguments) -> bool {
    let named = arguments.named("ccbin").last().map(|word| word.value.clone());
    let mut compiler = Command::new(named.or(env::var_os("NVCC_CCBIN")).unwrap_or("g++".into()));
    compiler.args([specs, "-Werror", "-fsyntax-only", "-xc++", "/dev/null"]);
    !arguments.named("Xcompiler").any(|word| word.value.to_string_lossy().contains("-fsanitize"))
        && succeeds(&mut compiler)
}
