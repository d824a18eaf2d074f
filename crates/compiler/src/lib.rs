//! From CUDA C++ to PTX, with NVRTC or clang. Neither needs a GPU or a toolkit.

mod build;
pub mod checked_in;
mod clang;
mod diagnostics;
mod guard;
pub mod nvcc;
mod nvrtc;
mod probe;
pub mod source;
pub mod stamp;
pub mod toolkit;
mod wheels;
mod worker;

use std::env;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use launch::{Architecture, Build, Rejection};
use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};

pub use diagnostics::read_log;
pub use guard::{COMPILE_BYTES, COMPILE_SECONDS, serve};

pub use probe::ReadVariables;
pub use source::Source;
pub use wheels::Wheels;
pub use worker::{answer_as_worker, ask_worker, limit_this_process};

/// The one NVRTC release that makes the checked-in PTX.
pub static PINNED_NVRTC: Wheels =
    Wheels::new("the CUDA compiler", "nvrtc-12.4.127", include_str!("nvrtc-requirements.txt"), 25);

/// PTX, or the compiler's reasons for giving none.
pub type Compiled = Result<String, Rejection>;

/// A compiler that was found on this machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compiler {
    family: Family,
    path: PathBuf,
    version: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Family {
    Nvrtc,
    Clang,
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
    /// The compiler that `EPISODES_COMPILER` names. By default an NVRTC that is here already,
    /// else the pinned one installed through pip, else a clang that is here, else a fetched one.
    pub fn get() -> Result<&'static Self> {
        static CHOSEN: OnceCell<Compiler> = OnceCell::new();
        CHOSEN.get_or_try_init(|| {
            let choice = env::var("EPISODES_COMPILER").unwrap_or_default();
            match choice.as_str() {
                "clang" => Self::any_clang(),
                "nvrtc" => Self::installed_nvrtc()?.map_or_else(Self::pinned_nvrtc, Ok),
                "" | "auto" => match Self::installed_nvrtc()? {
                    Some(nvrtc) => Ok(nvrtc),
                    None => Self::pinned_nvrtc().or_else(|no_nvrtc| {
                        Self::any_clang().map_err(|no_clang| {
                            anyhow!("no CUDA compiler was found.\n{no_nvrtc:#}\nOr: {no_clang:#}")
                        })
                    }),
                },
                _ => bail!("EPISODES_COMPILER is `{choice}`; set it to nvrtc, clang or auto"),
            }
        })
    }

    /// An NVRTC that needs no download: from `EPISODES_NVRTC`, the cache, a toolkit or a wheel.
    pub fn installed_nvrtc() -> Result<Option<Self>> {
        if let Some(setting) = env::var_os("EPISODES_NVRTC").filter(|setting| !setting.is_empty()) {
            let setting = PathBuf::from(setting);
            let library =
                [setting.join("nvidia/cuda_nvrtc"), setting.join("nvidia/cu13"), setting.clone()]
                    .iter()
                    .find_map(|folder| toolkit::in_folder("nvrtc", folder).into_iter().next());
            let advice = || {
                format!(
                    "EPISODES_NVRTC is {}; point it at an NVRTC 12 or 13 library or its folder, \
                     or unset it",
                    setting.display()
                )
            };
            return Self::nvrtc(library.as_ref().unwrap_or(&setting))
                .with_context(advice)
                .map(Some);
        }
        Ok(PINNED_NVRTC
            .installed()
            .and_then(|folder| pinned_library(&folder))
            .into_iter()
            .chain(toolkit::candidates("nvrtc"))
            .find_map(|library| Self::nvrtc(&library).ok()))
    }

    /// The one NVRTC release that makes the checked-in PTX, installed into the cache if need be.
    pub fn pinned_nvrtc() -> Result<Self> {
        ensure!(!cfg!(target_os = "macos"), "NVIDIA makes no NVRTC for macOS");
        let library = pinned_library(&PINNED_NVRTC.install()?);
        Self::nvrtc(&library.context("the wheel holds no NVRTC for this platform")?)
    }

    /// The clang that `EPISODES_CLANG` names, or else the newest that can make PTX.
    pub fn clang() -> Result<Self> {
        clang::find().map(|(path, version)| Self { family: Family::Clang, path, version })
    }

    /// The same, but with none on this machine, one is installed into the cache.
    fn any_clang() -> Result<Self> {
        clang::find_or_fetch().map(|(path, version)| Self { family: Family::Clang, path, version })
    }

    fn nvrtc(library: &Path) -> Result<Self> {
        Ok(Self {
            family: Family::Nvrtc,
            version: nvrtc::Nvrtc::load(library)?.version()?,
            path: library.into(),
        })
    }

    /// Where it is installed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Compiles trusted source, with no limit on time or memory.
    pub fn compile(&self, source: &Source) -> Result<Compiled> {
        Ok(self.attempt(source, None, &[], false)?.map(|success| success.ptx))
    }

    /// One run of the compiler. It gives the PTX, if there is any, and the log.
    fn invoke(&self, job: Job) -> Result<(Option<String>, String)> {
        let (ptx, log) = match self.family {
            Family::Nvrtc => nvrtc::Nvrtc::load(&self.path)?.compile(job)?,
            Family::Clang => clang::compile(&self.path, job)?,
        };
        Ok((ptx.map(|ptx| job.source.finish(ptx)), log))
    }

    /// The macros that the compiler defines by itself and that programs test, as directives.
    fn macros(&self) -> String {
        let mut release = self.version.split('.').map(|part| part.parse().unwrap_or(0));
        let (major, minor) = (release.next().unwrap_or(0), release.next().unwrap_or(0));
        let own = match self.family {
            Family::Nvrtc => nvrtc::macros(major, minor),
            Family::Clang => clang::macros(major),
        };
        format!("#define __CUDACC__ 1\n#define __cplusplus 201703L\n{own}")
    }
}

fn pinned_library(folder: &Path) -> Option<PathBuf> {
    toolkit::in_folder("nvrtc", &folder.join("nvidia/cuda_nvrtc")).into_iter().next()
}

impl Display for Compiler {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = match self.family {
            Family::Nvrtc => "NVRTC",
            Family::Clang => "clang",
        };
        write!(f, "{name} {}", self.version)
    }
}
