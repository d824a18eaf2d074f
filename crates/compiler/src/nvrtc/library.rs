//! NVRTC, loaded from a chosen path. cudarc's own binding can only ask the system's loader.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use launch::Architecture;
use libloading::Library;

use super::usual_options;
use crate::{Job, toolkit};

/// Absolute, or the working directory would end up in the PTX.
const PROGRAM_NAME: &str = "/kernel.cu";
/// A driver refuses PTX newer than itself, and the series needs nothing past CUDA 12.0's.
const PTX_VERSION: &str = ".version 8.0";

/// The macros of one release that programs test.
pub(crate) fn macros(version: &str) -> String {
    let mut release = version.split('.').map(|part| part.parse::<u32>().unwrap_or(0));
    let (major, minor) = (release.next().unwrap_or(0), release.next().unwrap_or(0));
    format!(
        "#define __CUDACC_RTC__ 1\n#define __CUDACC_VER_MAJOR__ {major}\n\
         #define __CUDACC_VER_MINOR__ {minor}\n#define CUDART_VERSION {}\n",
        1000 * major + 10 * minor
    )
}

type Program = *mut c_void;
type Strings = *const *const c_char;
type Status = c_int;

#[derive(Clone, Copy)]
pub(crate) struct Nvrtc(&'static Library);

impl Nvrtc {
    /// Libraries stay loaded: NVRTC is slow to start and unsafe to unload.
    pub fn load(path: &Path) -> Result<Self> {
        static LOADED: Mutex<BTreeMap<PathBuf, Nvrtc>> = Mutex::new(BTreeMap::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&nvrtc) = loaded.get(path) {
            return Ok(nvrtc);
        }
        let open = |path: &Path| {
            ensure!(!toolkit::is_cut_short(path), "the file is cut short; install it again");
            // SAFETY: loading runs the library's initialisers, and NVIDIA's need nothing from us.
            let library = unsafe { Library::new(path) };
            Ok(&*Box::leak(Box::new(library?)))
        };
        // NVRTC asks the loader for its companion by name, which only works if that is loaded.
        let folder = glob::Pattern::escape(&path.with_file_name("").to_string_lossy());
        for builtins in toolkit::matching(&format!("{folder}*nvrtc-builtins[.6][s4]*")) {
            open(&builtins).ok();
        }
        let nvrtc = Self(open(path).with_context(|| format!("cannot load {}", path.display()))?);
        Ok(*loaded.entry(path.into()).or_insert(nvrtc))
    }

    /// # Safety
    /// `F` must be the type that `nvrtc.h` gives the function.
    unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name) }
            .with_context(|| format!("this library has no {name}"))?)
    }

    pub fn version(self) -> Result<String> {
        self.release().map(|(major, minor)| format!("{major}.{minor}"))
    }

    fn release(self) -> Result<(c_int, c_int)> {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status;

        let (mut major, mut minor) = (0, 0);
        // SAFETY: the signature is that of `nvrtc.h`, and both pointers are to live integers.
        unsafe { self.function::<Version>("nvrtcVersion")?(&mut major, &mut minor) };
        ensure!(matches!(major, 12 | 13), "this is NVRTC {major}.{minor}, not 12 or 13");
        Ok((major, minor))
    }

    /// The PTX, if there is any, and the log.
    pub fn compile(self, job: Job) -> Result<(Option<String>, String)> {
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Strings,
            Strings,
        ) -> Status;
        type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> Status;
        type Instantiate = unsafe extern "C" fn(Program, *const c_char) -> Status;
        type Destroy = unsafe extern "C" fn(*mut Program) -> Status;

        let source = job.source;
        let (code, name) = (CString::new(source.code_with_defines())?, CString::new(PROGRAM_NAME)?);
        let names = CStrings::new(source.headers.iter().map(|header| &*header.0))?;
        let headers = CStrings::new(source.headers.iter().map(|header| &*header.1))?;
        let options = CStrings::new(self.options(job)?.iter().map(String::as_str))?;
        let instances = job.instances.iter().map(|instance| CString::new(format!("&{instance}")));
        let instances = instances.collect::<Result<Vec<_>, _>>()?;
        let mut program = ptr::null_mut();
        // SAFETY: the signatures are those of `nvrtc.h`, each list holds as many C strings as its
        // count says, and `program` is used only between its creation and its destruction.
        unsafe {
            let create = self.function::<Create>("nvrtcCreateProgram")?;
            let status = create(
                &mut program,
                code.as_ptr(),
                name.as_ptr(),
                headers.count(),
                headers.list(),
                names.list(),
            );
            ensure!(status == 0, "NVRTC could not start a compilation (error {status})");
            for instance in &instances {
                self.function::<Instantiate>("nvrtcAddNameExpression")?(program, instance.as_ptr());
            }
            let compile = self.function::<Compile>("nvrtcCompileProgram")?;
            let status = compile(program, options.count(), options.list());
            let ptx = (status == 0).then(|| self.text(program, "nvrtcGetPTX")).transpose();
            let log = self.text(program, "nvrtcGetProgramLog");
            self.function::<Destroy>("nvrtcDestroyProgram")?(&mut program);
            let is_old =
                source.is_portable || source.settings.architecture == Architecture::default();
            Ok((ptx?.map(|ptx| portable(&ptx, is_old)), log?))
        }
    }

    fn options(self, Job { source, is_optimised, .. }: Job) -> Result<Vec<String>> {
        let mut options = usual_options(source).to_vec();
        if !is_optimised {
            options.retain(|option| option != "--generate-line-info");
            options.push("--device-debug".into());
        }
        // What is left of a whole program is for the device, marked or not: `constexpr` functions.
        options.extend(source.host_names.is_some().then(|| "-default-device".into()));
        // From 12.9 on NVRTC starts the GPU's driver to look for a cache, unless told not to.
        options.extend((self.release()? >= (12, 9)).then(|| "--no-cache".into()));
        Ok(options)
    }

    /// # Safety
    /// `program` must be live, and `getter` one of the functions that copy text out of it.
    unsafe fn text(self, program: Program, getter: &str) -> Result<String> {
        let mut size = 0;
        // SAFETY: each getter has a `Size` twin with this signature.
        unsafe {
            self.function::<unsafe extern "C" fn(Program, *mut usize) -> Status>(&format!(
                "{getter}Size"
            ))?(program, &mut size)
        };
        let mut bytes = vec![0u8; size.max(1)];
        // SAFETY: the buffer has the size that NVRTC just asked for.
        unsafe {
            self.function::<unsafe extern "C" fn(Program, *mut u8) -> Status>(getter)?(
                program,
                bytes.as_mut_ptr(),
            )
        };
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }
}

/// The PTX with nothing that depends on where or when it was made, and perhaps an old version.
fn portable(ptx: &str, is_old: bool) -> String {
    let tidy = |line: &str| match line.split_once('"') {
        _ if is_old && line.starts_with(".version ") => PTX_VERSION.into(),
        // A header is given the working directory as its folder.
        Some((directive, path)) if directive.trim_start().starts_with(".file") => {
            format!("{directive}\"/{}", path.rsplit(['/', '\\']).next().unwrap_or(path))
        }
        // Calls are numbered in comments, counting on from whatever was compiled before.
        _ => line.split(" // callseq").next().unwrap_or(line).trim_end().into(),
    };
    // This hint is newer than that version, and the code means the same without it.
    let is_known = |line: &&str| !(is_old && line.contains(".pragma \"used_bytes_mask"));
    ptx.trim_end().lines().filter(is_known).map(|line| tidy(line) + "\n").collect()
}

/// A C array of C strings.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl CStrings {
    fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owners = strings.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            pointers: owners.iter().map(|string| string.as_ptr()).collect(),
            _owners: owners,
        })
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn list(&self) -> Strings {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ptx_keeps_no_trace_of_the_machine() {
        let made = ".version 8.4\n\t.pragma \"used_bytes_mask 7\";\n\t{ // callseq 7, 0\n\
            \t.file\t2 \"/some where/0-tile.cuh\"\n\n";
        assert_eq!(super::portable(made, true), ".version 8.0\n\t{\n\t.file\t2 \"/0-tile.cuh\"\n");
    }
}
