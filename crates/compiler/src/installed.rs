//! Chooses among the compilers on this machine, and installs one if there is none.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use once_cell::sync::OnceCell;

use crate::nvrtc::library::Nvrtc;
use crate::{Compiler, Family, Wheels, clang, toolkit};

/// The one NVRTC release that makes the checked-in PTX.
pub static PINNED_NVRTC: Wheels =
    Wheels::new("the CUDA compiler", "nvrtc-12.4.127", include_str!("nvrtc-requirements.txt"), 25);
/// What that release calls itself.
const PINNED_NAME: &str = "NVRTC 12.4";

impl Compiler {
    /// The compiler that `EPISODES_COMPILER` names. By default an NVRTC that is here already,
    /// else the pinned one installed through pip, else a clang that is here, else a fetched one.
    pub fn get() -> Result<&'static Self> {
        static CHOSEN: OnceCell<Compiler> = OnceCell::new();
        let usual = || Self::installed_nvrtc()?.map_or_else(Self::pinned_nvrtc, Ok);
        CHOSEN.get_or_try_init(|| Self::choose(usual))
    }

    /// The same, but the pinned NVRTC is installed even if another is here. Compilers make
    /// different PTX, and so could give different points.
    pub fn for_points() -> Result<&'static Self> {
        static CHOSEN: OnceCell<Compiler> = OnceCell::new();
        let usual = || Self::pinned_nvrtc().or_else(|why| Self::installed_nvrtc()?.ok_or(why));
        CHOSEN.get_or_try_init(|| {
            let compiler = Self::choose(usual)?;
            if compiler.to_string() != PINNED_NAME {
                terminal::note(format_args!(
                    "this uses {compiler}, so a kernel near the limit of a goal may earn other \
                     points than under the pinned {PINNED_NAME}"
                ));
            }
            Ok(compiler)
        })
    }

    /// `usual_nvrtc` is for when no setting names one.
    fn choose(usual_nvrtc: fn() -> Result<Self>) -> Result<Self> {
        let choice = env::var("EPISODES_COMPILER").unwrap_or_default();
        match (choice.as_str(), nvrtc_setting()) {
            ("clang", _) => Self::any_clang(),
            ("nvrtc" | "auto" | "", Some(setting)) => Self::named_nvrtc(&setting),
            ("nvrtc", None) => usual_nvrtc(),
            ("auto" | "", None) => usual_nvrtc().or_else(|no_nvrtc| {
                Self::any_clang().map_err(|no_clang| {
                    anyhow!("no CUDA compiler was found.\n{no_nvrtc:#}\nOr: {no_clang:#}")
                })
            }),
            _ => bail!("EPISODES_COMPILER is `{choice}`; set it to nvrtc, clang or auto"),
        }
    }

    /// An NVRTC that needs no download: from `EPISODES_NVRTC`, the cache, a toolkit or a wheel.
    pub fn installed_nvrtc() -> Result<Option<Self>> {
        match nvrtc_setting() {
            Some(setting) => Self::named_nvrtc(&setting).map(Some),
            None => Ok(usual_libraries().find_map(|library| Self::nvrtc(&library).ok())),
        }
    }

    /// The file of such an NVRTC. It is not loaded, since that takes 14 MB of memory.
    pub fn installed_nvrtc_file() -> Option<PathBuf> {
        let is_whole = |library: &PathBuf| library.is_file() && !toolkit::is_cut_short(library);
        match nvrtc_setting() {
            Some(setting) => Some(library_at(&setting)).filter(is_whole),
            None => usual_libraries().find(is_whole),
        }
    }

    /// The one NVRTC release that makes the checked-in PTX, installed into the cache if need be.
    pub fn pinned_nvrtc() -> Result<Self> {
        ensure!(!cfg!(target_os = "macos"), "NVIDIA makes no NVRTC for macOS");
        let library = pinned_library(&PINNED_NVRTC.install()?);
        Self::nvrtc(&library.context("the wheel holds no NVRTC for this platform")?)
    }

    /// The clang that `EPISODES_CLANG` names, or else the newest that can make PTX.
    pub fn clang() -> Result<Self> {
        clang::installed::find().map(|(path, version)| Self {
            family: Family::Clang,
            path,
            version,
        })
    }

    /// The same, but with none on this machine, one is installed into the cache.
    fn any_clang() -> Result<Self> {
        clang::installed::find_or_fetch().map(|(path, version)| Self {
            family: Family::Clang,
            path,
            version,
        })
    }

    fn named_nvrtc(setting: &Path) -> Result<Self> {
        Self::nvrtc(&library_at(setting)).with_context(|| {
            format!(
                "EPISODES_NVRTC is {}; point it at an NVRTC 12 or 13 library or its folder, \
                 or unset it",
                setting.display()
            )
        })
    }

    fn nvrtc(library: &Path) -> Result<Self> {
        Ok(Self {
            family: Family::Nvrtc,
            version: Nvrtc::load(library)?.version()?,
            path: library.into(),
        })
    }

    /// Where it is installed.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn nvrtc_setting() -> Option<PathBuf> {
    env::var_os("EPISODES_NVRTC").filter(|setting| !setting.is_empty()).map(PathBuf::from)
}

/// The setting names the library, its folder, or a folder that pip has installed it into.
fn library_at(setting: &Path) -> PathBuf {
    let folders = ["nvidia/cuda_nvrtc", "nvidia/cu13", ""].map(|folder| setting.join(folder));
    let found = folders.iter().find_map(|it| toolkit::in_folder("nvrtc", it).into_iter().next());
    found.unwrap_or(setting.into())
}

fn usual_libraries() -> impl Iterator<Item = PathBuf> {
    let pinned = PINNED_NVRTC.installed().and_then(|folder| pinned_library(&folder));
    pinned.into_iter().chain(toolkit::candidates("nvrtc"))
}

fn pinned_library(folder: &Path) -> Option<PathBuf> {
    toolkit::in_folder("nvrtc", &folder.join("nvidia/cuda_nvrtc")).into_iter().next()
}
