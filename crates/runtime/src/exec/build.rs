//! Builds a program, or a driver, in which the stand-in takes the place of CUDA.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::stand_in;
use anyhow::{Context, Result, ensure};
use compiler::Compiler;
use compiler::nvcc::{Flags, Nvcc, Said};
use rayon::prelude::*;

pub struct Built {
    /// `None` if there were errors.
    pub program: Option<PathBuf>,
    pub said: Said,
}

pub fn program(nvcc: &Nvcc, files: &[PathBuf], flags: Flags, folder: &Path) -> Result<Built> {
    let _spinner = terminal::spinner(format!("compiling with nvcc {}", nvcc.version()));
    let (mut inputs, mut said) = compile(nvcc, files, flags, folder)?;
    // Device code that calls into another file would need a linker for PTX. As one file it needs none.
    let (device_files, host_files): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|file| file.extension().is_some_and(|it| it == "cu"));
    if device_files.len() > 1 && uses_other_files(&said) {
        let include = |file| Ok(format!("#include {:?}\n", std::path::absolute(file)?));
        let joined = folder.join("joined.cu");
        fs::write(&joined, device_files.iter().map(include).collect::<Result<String>>()?)?;
        (inputs, said) = compile(nvcc, &[vec![joined], host_files].concat(), flags, folder)?;
    }
    if !said.errors.is_empty() {
        return Ok(Built { program: None, said });
    }

    // Every function of NVIDIA's is forwarded, known or not. One that is never called does no harm.
    let wanted = undefined_symbols(&inputs)?;
    let forwarding = stand_in::forwarding(
        wanted.iter().map(String::as_str).filter(|it| stand_in::is_nvidias(it)),
    );
    for (name, source) in [("forward.c", &*forwarding), ("host.c", stand_in::HOST)] {
        fs::write(folder.join(name), source).context("cannot write to the temporary folder")?;
        inputs.push(folder.join(name));
    }
    // Programs print their own name, so it is the one that they would have.
    let program = folder.join("bin").join(files[0].file_stem().unwrap_or_default());
    fs::create_dir(folder.join("bin"))?;
    let with_openmp =
        wanted.iter().any(|name| name.starts_with("omp_") || name.starts_with("GOMP_"));
    said.errors = nvcc.link(&inputs, &program, with_openmp)?.errors;
    Ok(Built { program: said.errors.is_empty().then_some(program), said })
}

/// Whether some device code needs a function or a variable that is not in its own file.
fn uses_other_files(said: &Said) -> bool {
    let signs = ["Unresolved extern function", "treated as a static definition"];
    said.errors
        .iter()
        .chain(&said.warnings)
        .any(|it| signs.iter().any(|sign| it.text.contains(sign)))
}

/// The objects, and what the compiler said about them all.
fn compile(
    nvcc: &Nvcc,
    files: &[PathBuf],
    flags: Flags,
    folder: &Path,
) -> Result<(Vec<PathBuf>, Said)> {
    let objects: Vec<_> =
        (0..files.len()).map(|number| folder.join(format!("{number}.o"))).collect();
    let results =
        files.par_iter().zip(&objects).map(|(file, object)| nvcc.compile(file, object, flags));
    let mut all = Said::default();
    for said in results.collect::<Result<Vec<_>>>()? {
        all.errors.extend(said.errors);
        all.warnings.extend(said.warnings);
    }
    Ok((objects, all))
}

fn undefined_symbols(objects: &[PathBuf]) -> Result<BTreeSet<String>> {
    let listed = Command::new("nm").arg("--undefined-only").args(objects).output();
    let listed = listed.context("cannot start nm; install binutils, which comes with g++")?.stdout;
    let lines = String::from_utf8_lossy(&listed);
    Ok(lines.lines().filter_map(|line| line.trim().strip_prefix("U ")).map(Into::into).collect())
}

/// Builds the stand-in as `libcuda.so`, and makes a command find it before any real driver.
pub fn driver(folder: &Path, command: &mut Command) -> Result<()> {
    let (source, library) = (folder.join("forward.c"), folder.join("libcuda.so.1"));
    fs::write(&source, stand_in::forwarding(stand_in::driver_functions()))
        .context("cannot write to the temporary folder")?;
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-pthread", "-Wl,-soname,libcuda.so.1,-z,nodelete", "-o"])
        .arg(&library)
        .arg(source)
        .arg("-ldl");
    let output = compiler.output().context(
        "the stand-in driver needs a C compiler, and there is no cc on the PATH; install gcc",
    )?;
    ensure!(
        output.status.success(),
        "cc cannot build the stand-in driver: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    // Under either name it must be one file, so that a program loads it only once.
    fs::hard_link(&library, folder.join("libcuda.so"))?;

    let others = env::var_os("LD_LIBRARY_PATH").filter(|others| !others.is_empty());
    let folders = [folder.into()].into_iter().chain(others.iter().flat_map(env::split_paths));
    let path = env::join_paths(folders.chain(nvrtc_folder(command.get_program())?))?;
    // NVRTC's cache is in the part of the driver that is not public.
    command.env("LD_LIBRARY_PATH", path).env("CUDA_CACHE_DISABLE", "1");
    Ok(())
}

/// Many programs compile their kernels as they run, and someone with no GPU has no NVRTC for that.
/// It is fetched only for a program that is seen to use it.
fn nvrtc_folder(program: &OsStr) -> Result<Option<PathBuf>> {
    let uses_nvrtc = || {
        let bytes = which::which(program).ok().and_then(|file| fs::read(file).ok());
        bytes.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains("nvrtcGetPTXSize"))
    };
    let nvrtc = match Compiler::installed_nvrtc()? {
        None if uses_nvrtc() => Compiler::pinned_nvrtc()
            .inspect_err(|error| terminal::note(format_args!("{error:#}")))
            .ok(),
        installed => installed,
    };
    Ok(nvrtc.and_then(|it| it.path().parent().filter(|folder| folder.is_dir()).map(Into::into)))
}
