//! Finds CUDA libraries on this machine: in a toolkit, on the loader's path, or in Python wheels.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use once_cell::sync::Lazy;

/// The names that Python goes by.
pub(crate) const PYTHONS: [&str; 3] = ["python3", "python", "py"];

/// Where library `name` (`nvrtc`, `cublas`) of CUDA 12 or 13 may be, the likeliest first.
/// Bare file names are for the system's loader to look up.
pub fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let in_toolkits = toolkit_roots().into_iter().flat_map(move |root| in_folder(name, &root));
    // Asking Python is slow, so it happens only if all else fails.
    let in_wheels = std::iter::once(&WHEEL_ROOTS)
        .flat_map(move |roots| roots.iter().flat_map(move |root| in_folder(name, root)));
    in_toolkits.chain(file_names(name).map(PathBuf::from)).chain(in_wheels)
}

/// The library's files in `root` or in its usual subfolders.
pub(crate) fn in_folder(name: &str, root: &Path) -> Vec<PathBuf> {
    let folders =
        ["", "lib64", "lib", "bin", "bin/x64", "bin/x86_64"].map(|folder| root.join(folder));
    let files = folders.iter().flat_map(|folder| file_names(name).map(|file| folder.join(file)));
    files.filter(|file| file.is_file()).collect()
}

fn file_names(name: &str) -> impl Iterator<Item = String> {
    [13, 12].into_iter().map(move |major| match (cfg!(windows), name) {
        (true, "nvrtc") => format!("nvrtc64_{major}0_0.dll"),
        (true, _) => format!("{name}64_{major}.dll"),
        (false, _) => format!("lib{name}.so.{major}"),
    })
}

/// Whether a Linux library is shorter than its own header says. Loading one kills the process.
pub(crate) fn is_cut_short(library: &Path) -> bool {
    let mut header = [0; 64];
    let Ok(length) = File::open(library).and_then(|mut file| {
        file.read_exact(&mut header)?;
        Ok(file.metadata()?.len())
    }) else {
        return false;
    };
    // The table of sections is the last thing in an ELF file.
    let table = u64::from_le_bytes(std::array::from_fn(|byte| header[0x28 + byte]));
    let [entry_bytes, entries] =
        [0x3a, 0x3c].map(|at| u64::from(u16::from_le_bytes([header[at], header[at + 1]])));
    header.starts_with(b"\x7fELF") && length < table.saturating_add(entry_bytes * entries)
}

/// Folders that may hold a CUDA toolkit.
pub fn toolkit_roots() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let beside_nvcc = which::which("nvcc")
        .ok()
        .and_then(|nvcc| Some(nvcc.canonicalize().ok()?.parent()?.parent()?.into()));
    let usual =
        ["/usr/local/cuda", "/usr/local/cuda-1[23]*", "/opt/cuda"].into_iter().flat_map(matching);
    named.chain(beside_nvcc).chain(usual).collect()
}

static WHEEL_ROOTS: Lazy<Vec<PathBuf>> = Lazy::new(|| {
    let search_path = PYTHONS.iter().find_map(|python| {
        let script = "import sys; print(*filter(None, sys.path), sep='\\n')";
        let output =
            Command::new(python).args(["-c", script]).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    });
    let folders = search_path.iter().flat_map(|text| text.lines());
    folders
        .flat_map(|folder| matching(&format!("{}/nvidia/*", glob::Pattern::escape(folder))))
        .collect()
});

/// The paths that fit a glob pattern.
pub fn matching(pattern: &str) -> Vec<PathBuf> {
    glob::glob(pattern).into_iter().flatten().flatten().collect()
}
