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

fn pinned_library(folder: &Path) -> Option<PathBuf> {
    toolkit::in_folder("nvrtc", &folder.join("nvidia/cuda_nvrtc")).into_iter().next()
}
