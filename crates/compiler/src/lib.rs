//! From CUDA C++ to PTX, with NVRTC or clang. Neither needs a GPU or a toolkit.
//!
//! A browser has no files or processes. There the page brings the compiler: see
//! [`Compiler::hosted`].

mod build;
#[cfg(not(target_family = "wasm"))]
pub mod checked_in;
mod clang;
mod diagnostics;
#[cfg(not(target_family = "wasm"))]
mod guard;
#[cfg(not(target_family = "wasm"))]
mod installed;
#[cfg(not(target_family = "wasm"))]
pub mod nvcc;
mod nvrtc;
mod probe;
pub mod source;
pub mod stamp;
#[cfg(not(target_family = "wasm"))]
pub mod toolkit;
#[cfg(not(target_family = "wasm"))]
mod wheels;
#[cfg(not(target_family = "wasm"))]
mod worker;

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use anyhow::Result;
use launch::Rejection;
use serde::{Deserialize, Serialize};

pub use clang::hosted::{ClangAnswer, ClangRequest, RunClang};
pub use diagnostics::read_log;
pub use probe::ReadVariables;
pub use source::Source;
#[cfg(not(target_family = "wasm"))]
pub use {
    guard::serve,
    installed::PINNED_NVRTC,
    wheels::Wheels,
    worker::{answer_as_worker, ask_worker, limit_this_process},
};

/// The processor time that one compilation may take.
pub const COMPILE_SECONDS: u64 = 8;
/// The memory that one compilation may take, where the system can enforce it.
pub const COMPILE_BYTES: u64 = 320 << 20;

/// PTX, or the compiler's reasons for giving none.
pub type Compiled = Result<String, Rejection>;

/// A compiler that was found on this machine, or that the host brought.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compiler {
    family: Family,
    path: PathBuf,
    version: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Family {
    #[cfg(not(target_family = "wasm"))]
    Nvrtc,
    #[cfg(not(target_family = "wasm"))]
    Clang,
    #[serde(skip)]
    Hosted(RunClang),
}

/// What one run of a compiler is to do.
#[derive(Clone, Copy)]
struct Job<'a> {
    source: &'a Source,
    /// The instances of templates that it is to make, such as `flip<float, 32>`.
    instances: &'a [String],
    is_optimised: bool,
}

impl Compiler {
    /// A clang that stops at LLVM IR, as the one in the book's pages does. The crate `translate`
    /// takes the last step, to PTX.
    pub fn hosted(run: RunClang) -> Self {
        let version = clang::hosted::VERSION.to_string();
        Self { family: Family::Hosted(run), path: PathBuf::new(), version }
    }

    /// Compiles trusted source, with no limit on time or memory.
    pub fn compile(&self, source: &Source) -> Result<Compiled> {
        let result = self.attempt(source, None, &[], false);
        Ok(result.or_else(clang::hosted::as_rejection)?.map(|success| success.ptx))
    }

    /// One run of the compiler. It gives the PTX, if there is any, and the log.
    fn invoke(&self, job: Job) -> Result<(Option<String>, String)> {
        let (ptx, log) = match self.family {
            #[cfg(not(target_family = "wasm"))]
            Family::Nvrtc => nvrtc::library::Nvrtc::load(&self.path)?.compile(job)?,
            #[cfg(not(target_family = "wasm"))]
            Family::Clang => clang::installed::compile(&self.path, job)?,
            Family::Hosted(run) => clang::hosted::compile(run, job)?,
        };
        Ok((ptx.map(|ptx| job.source.finish(ptx)), log))
    }

    /// The macros that the compiler defines by itself and that programs test, as directives.
    fn macros(&self) -> String {
        let own = match self.family {
            #[cfg(not(target_family = "wasm"))]
            Family::Nvrtc => nvrtc::library::macros(&self.version),
            #[cfg(not(target_family = "wasm"))]
            Family::Clang => clang::macros(&self.version, clang::installed::system_macros()),
            Family::Hosted(_) => clang::macros(&self.version, ""),
        };
        format!("#define __CUDACC__ 1\n#define __cplusplus 201703L\n{own}")
    }
}

impl Display for Compiler {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = match self.family {
            #[cfg(not(target_family = "wasm"))]
            Family::Nvrtc => "NVRTC",
            #[cfg(not(target_family = "wasm"))]
            Family::Clang => "clang",
            Family::Hosted(_) => "clang",
        };
        write!(f, "{name} {}", self.version)
    }
}
