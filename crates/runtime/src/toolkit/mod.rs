//! A folder that looks like a CUDA toolkit, but whose libraries are the stand-in.
//!
//! It is built once and kept in the cache, because CMake and the programs that were built with it
//! remember its path. The driver needs only a C compiler. The rest comes with nvcc's first use.

mod accesses;
mod names;
mod nvcc;
mod offers;
mod unoptimised;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use compiler::nvcc::Nvcc;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use accesses::HIDES_ACCESSES;
pub(crate) use names::library_of;
pub(crate) use nvcc::{Built, act_as_nvcc, messages_of_builds, missing_header};
pub(crate) use unoptimised::{RELOCATABLE, UNOPTIMISED_SECTION};

/// The environment variables by which the stand-in and our nvcc find the `exec` above them.
pub(crate) const FOLDER_VARIABLE: &str = "SIMULATED_GPU_FOLDER";
const COMMAND_VARIABLE: &str = "SIMULATED_GPU_COMMAND";
const TOOLKIT_VARIABLE: &str = "SIMULATED_GPU_TOOLKIT";
const ARCHITECTURE_VARIABLE: &str = "SIMULATED_GPU_ARCH";

macro_rules! shim {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../shim/", $name)))),*] };
}
const SOURCES: &[(&str, &str)] = &shim!(
    "connection.h" "forward.c" "spare.c" "runtime.c" "heap.c" "watch.c" "announce.c"
    "marks.h" "mapped.c" "accesses.c" "accesses.specs" "nvcc" "query-device"
    "driver-calls.txt" "cublas-calls.txt" "toolchain.cmake" "include/curand.h"
    "include/built_by_exec.h" "include/cuda12.h" "include/cublas_api.h" "include/cublasLt.h"
    "include/checked_copies.h"
);
/// Headers that only lead to another.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("cublas_v2.h", "cublas_api.h"),
    ("cublas.h", "cublas_api.h"),
    ("cublasXt.h", "cublas_api.h"),
    ("nvToolsExt.h", "nvtx3/nvToolsExt.h"),
    ("nvToolsExtCudaRt.h", "nvtx3/nvToolsExtCudaRt.h"),
];

pub(crate) struct Toolkit {
    root: PathBuf,
}

/// The socket's name. It changes with the stand-in, so a program of another release finds none.
pub(crate) fn socket_name() -> String {
    let makers = [include_str!("mod.rs"), include_str!("names.rs")];
    let sources = SOURCES.iter().map(|(_, text)| *text).chain(makers);
    format!("{:08x}", xxh3_64(sources.collect::<String>().as_bytes()) as u32)
}

impl Toolkit {
    /// The toolkit for this nvcc, with at least its driver. Without a cache it goes in `scratch`.
    pub fn get(nvcc: Option<&Nvcc>, scratch: &Path) -> Result<Self> {
        let cache = compiler::nvcc::cache().and_then(|cache| std::path::absolute(cache).ok());
        // The nvcc in the cache is the one that is fetched if there is none.
        let own = nvcc.filter(|nvcc| !cache.as_ref().is_some_and(|it| nvcc.path().starts_with(it)));
        let which = own.map(|nvcc| format!("{} {}", nvcc.path().display(), nvcc.version()));
        let which = xxh3_64(which.unwrap_or_default().as_bytes()) as u16;
        let name = format!("simulated-cuda-{}{which:04x}", socket_name());
        let root = cache.map(|cache| cache.join(&name)).filter(|it| fs::create_dir_all(it).is_ok());
        let toolkit = Self { root: root.unwrap_or(scratch.join(name)) };
        toolkit.once("driver", || toolkit.add_driver())?;
        Ok(toolkit)
    }

    /// Adds the headers and the runtime's library, if they are not there.
    pub fn complete(&self, nvcc: &Nvcc) -> Result<()> {
        self.once("runtime", || self.add_runtime(nvcc))
    }

    /// Whether a file is one of its own.
    pub fn owns(&self, file: &Path) -> bool {
        file.starts_with(&self.root)
    }

    /// Builds a part unless it is whole. Other runs wait meanwhile.
    fn once(&self, part: &str, build: impl FnOnce() -> Result<()>) -> Result<()> {
        let mark = self.root.join(format!("{part}-is-built"));
        if mark.exists() {
            return Ok(());
        }
        let advice = || {
            format!("cannot write to {}; set EPISODES_CACHE to another folder", self.root.display())
        };
        fs::create_dir_all(&self.root).with_context(advice)?;
        let lock = File::create(self.root.join("lock")).with_context(advice)?;
        lock.lock()?;
        if !mark.exists() {
            build()?;
            fs::write(mark, "").with_context(advice)?;
        }
        Ok(())
    }

    fn add_driver(&self) -> Result<()> {
        for (name, text) in SOURCES {
            self.write(&format!("source/{name}"), text)?;
        }
        for (program, source) in [
            ("nvcc", "nvcc"),
            ("__nvcc_device_query", "query-device"),
            ("nvidia-smi", "query-device"),
        ] {
            make_executable(&self.root.join("source").join(source))?;
            self.link(&format!("bin/{program}"), &self.root.join("source").join(source))?;
        }
        self.write("source/driver.c", &names::forwarding(names::of_the_driver()))?;
        let socket = format!("-DSOCKET_NAME=\"{}\"", socket_name());
        let sources =
            ["forward.c", "spare.c", "watch.c", "announce.c", "mapped.c", "driver.c", &socket];
        let driver = self.compile("driver", &sources)?;
        // Only this folder goes on the loader's path, so that a real runtime is never replaced.
        ["driver/libcuda.so", "driver/libcuda.so.1", "lib64/libcuda.so", "lib64/stubs/libcuda.so"]
            .into_iter()
            .try_for_each(|name| self.link(name, &driver))
    }

    fn add_runtime(&self, nvcc: &Nvcc) -> Result<()> {
        let (real, include) = (nvcc.toolkit().join("include"), self.root.join("include"));
        fs::remove_dir_all(&include).ok();
        let mut headers = Vec::new();
        for entry in
            fs::read_dir(&real).with_context(|| format!("cannot read {}", real.display()))?
        {
            let header = entry?.path();
            let name = header.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // A system's own include folder is searched anyway.
            if !real.starts_with("/usr/include") {
                self.link(&format!("include/{name}"), &header)?;
            }
            headers.push((name, header));
        }
        let is_missing = |name: &str| headers.iter().all(|(known, _)| known != name);
        let own =
            SOURCES.iter().filter_map(|(name, text)| Some((name.strip_prefix("include/")?, *text)));
        let leading = OTHER_NAMES.map(|(name, other)| (name, format!("#include <{other}>\n")));
        let other_calls = ("cublas_other_calls.h", names::declarations_of_other_blas_calls());
        for (name, text) in
            own.map(|(name, text)| (name, text.into())).chain(leading).chain([other_calls])
        {
            if is_missing(name) {
                self.write(&format!("include/{name}"), &text)?;
            }
        }

        self.write("source/libraries.c", &names::forwarding(names::of_the_libraries(&headers)))?;
        let sources = ["runtime.c", "heap.c", "accesses.c", "libraries.c", "-I../include"];
        let runtime =
            self.compile("runtime", &[&sources[..], &["../libsimulated_driver.so"]].concat())?;
        for library in names::library_files() {
            self.link(&format!("lib64/lib{library}.so"), &runtime)?;
            // The linker takes such a text in place of an archive.
            self.write(&format!("lib64/lib{library}_static.a"), &format!("INPUT({runtime:?})\n"))?;
        }
        // Without its header no program can call NVRTC, but its build may still name it.
        let nvrtc = is_missing("nvrtc.h").then_some("nvrtc");
        for empty in ["cudadevrt", "culibos"].into_iter().chain(nvrtc) {
            self.write(&format!("lib64/lib{empty}.a"), "!<arch>\n")?;
        }
        self.link("nvvm", &nvcc.toolkit().join("nvvm"))
    }

    /// A program finds the library by its whole path, so it loads this one wherever it is started.
    fn compile(&self, name: &str, arguments: &[&str]) -> Result<PathBuf> {
        let library = self.root.join(format!("libsimulated_{name}.so"));
        let mut compiler = Command::new("cc");
        compiler.current_dir(self.root.join("source")).args(["-shared", "-fPIC", "-pthread"]);
        compiler.args(arguments).args(["-ldl", "-Wl,-z,nodelete,-z,now", "-o"]).arg(&library);
        compiler.args(["-Xlinker", "-soname", "-Xlinker"]).arg(&library);
        let advice = "the stand-in for CUDA needs a C compiler, and there is no cc on the PATH; \
                      install gcc";
        let output = compiler.output().context(advice)?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "cc cannot build the stand-in for CUDA: {}", said.trim());
        Ok(library)
    }

    fn place(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::remove_file(&path).ok();
        Ok(path)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.place(name)?;
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    fn link(&self, name: &str, target: &Path) -> Result<()> {
        symlink(target, &self.place(name)?)
    }
}

pub(crate) fn symlink(target: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, link)?;
    #[cfg(not(unix))]
    let _ = (target, link);
    Ok(())
}

fn make_executable(file: &Path) -> Result<()> {
    #[cfg(unix)]
    fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    #[cfg(not(unix))]
    let _ = file;
    Ok(())
}
