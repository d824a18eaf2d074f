//! NVIDIA's nvcc, which builds whole programs: host code and device code together. It needs a C++
//! compiler for the host, and no GPU.

mod arguments;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use launch::Architecture;

pub use arguments::{Arguments, Word};

use crate::{Wheels, toolkit, wheels};

static PINNED: Wheels =
    Wheels::new("nvcc and CUDA's headers", "nvcc-13.0.88", include_str!("requirements.txt"), 105);
/// Kernels can use cuRAND's headers without its library. Few programs do, and the wheel is large.
static CURAND: Wheels = Wheels::new(
    "cuRAND's headers",
    "curand-10.4.0.35",
    include_str!("curand-requirements.txt"),
    60,
);

const OLDEST_RELEASE: u32 = 12;
const NO_HOST_COMPILER: &str = "nvcc needs a C++ compiler, and there is no g++ on the PATH; \
    on Debian or Ubuntu, run: sudo apt-get install g++";

/// An nvcc that was found on this machine.
#[derive(Debug, Clone)]
pub struct Nvcc {
    path: PathBuf,
    version: String,
}

/// What a kernel takes of a multiprocessor. Only NVIDIA's assembler knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    /// Registers of one thread.
    pub registers: u32,
    /// Bytes of local memory of one thread.
    pub local_bytes: u32,
}

/// Where the things that were fetched or built for this user are kept.
pub fn cache() -> Option<PathBuf> {
    wheels::cache()
}

/// The folder with cuRAND's headers. They are fetched if they are not there.
pub fn curand_headers() -> Result<PathBuf> {
    Ok(CURAND.install()?.join("nvidia/cu13/include"))
}

impl Nvcc {
    /// An installed nvcc, or else the pinned one, which is fetched with pip.
    pub fn get() -> Result<Self> {
        ensure!(
            env::var_os("NVCC_CCBIN").is_some() || which::which("g++").is_ok(),
            NO_HOST_COMPILER
        );
        match Self::installed()? {
            Some(nvcc) => Ok(nvcc),
            None => Self::in_folder(&PINNED.install()?),
        }
    }

    /// An nvcc that needs no download: from `EPISODES_NVCC`, a toolkit or the cache.
    pub fn installed() -> Result<Option<Self>> {
        if let Some(setting) = env::var_os("EPISODES_NVCC").filter(|setting| !setting.is_empty()) {
            let advice = || {
                format!(
                    "EPISODES_NVCC is {}; point it at nvcc 12 or 13 or its toolkit, or unset it",
                    setting.display()
                )
            };
            return Self::in_folder(Path::new(&setting)).with_context(advice).map(Some);
        }
        let mut roots = toolkit::toolkit_roots().into_iter().chain(PINNED.installed());
        Ok(roots.find_map(|root| Self::in_folder(&root).ok()))
    }

    fn in_folder(root: &Path) -> Result<Self> {
        let places = [
            root.into(),
            root.join("nvcc"),
            root.join("bin/nvcc"),
            root.join("nvidia/cu13/bin/nvcc"),
        ];
        let path =
            places.into_iter().find(|path| path.is_file()).context("there is no nvcc there")?;
        ensure!(
            !path.with_file_name("../libsimulated_driver.so").exists(),
            "that is the nvcc of `episodes exec`, which needs a real one behind it"
        );
        let output = Command::new(&path).arg("--version").stdin(Stdio::null()).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let version = printed.split(", V").nth(1).and_then(|rest| rest.split_whitespace().next());
        let version = version.context("it does not tell its version")?.to_owned();
        let release = version.split('.').next().and_then(|major| major.parse().ok());
        ensure!(release >= Some(OLDEST_RELEASE), "it is nvcc {version}");
        Ok(Self { path: path.canonicalize()?, version })
    }

    /// As in `13.0.88`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The program itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder of the toolkit that it belongs to.
    pub fn toolkit(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }

    /// The registers and the bytes of local memory of one thread, as the assembler allots them.
    pub fn assemble(
        &self,
        ptx: &str,
        kernel: &str,
        architecture: &Architecture,
    ) -> Result<Resources> {
        let folder = tempfile::tempdir()?;
        let input = folder.path().join("module.ptx");
        fs::write(&input, ptx)?;
        let mut ptxas = Command::new(self.path.with_file_name("ptxas"));
        ptxas.args(["-v", "--entry", kernel, &format!("-arch={architecture}")]);
        let output = ptxas
            .arg("-o")
            .arg(input.with_extension("cubin"))
            .arg(input)
            .stdin(Stdio::null())
            .output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        let number_before =
            |words| log.split_once(words)?.0.split_whitespace().next_back()?.parse().ok();
        let registers =
            number_before(" registers").with_context(|| format!("ptxas failed: {log}"))?;
        Ok(Resources { registers, local_bytes: number_before(" bytes stack frame").unwrap_or(0) })
    }
}
