//! clang as a CUDA compiler, for Macs and wherever NVRTC cannot be had.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use crate::diagnostics::INSTANCES_FILE;
use crate::{Job, Wheels, toolkit, worker};

/// Zig's wheel holds a whole clang, with the NVPTX target, and there is one for every system.
static FETCHED: Wheels =
    Wheels::new("clang", "ziglang-0.17.1", include_str!("clang-requirements.txt"), 100);

const OLDEST: u32 = 14;
const FOLDER_PREFIX: &str = "episodes-clang-";
/// No compilation takes this long, so an older folder was left by a run that was killed.
const ABANDONED: Duration = Duration::from_secs(600);
const PRELUDE: &str = concat!(include_str!("clang_prelude.cuh"), include_str!("clang_math.cuh"));
const OPTIONS: &str = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=none \
    -std=c++17 -gline-directives-only -fno-strict-aliasing \
    -fno-color-diagnostics -fno-crash-diagnostics -Wno-c++11-narrowing -S -include prelude.cuh \
    -o - kernel.cu";

/// Its path and version.
pub(super) fn find() -> Result<(PathBuf, String)> {
    if let Some(setting) = setting() {
        return probe(&setting).with_context(|| {
            format!(
                "EPISODES_CLANG is {}, which is not a clang {OLDEST} or later with the NVPTX \
                 target; correct it or unset it",
                setting.display()
            )
        });
    }
    // Apple's own clang has no NVPTX target, and Homebrew keeps its clang off the PATH.
    let usual = ["clang", "/opt/homebrew/opt/llvm/bin/clang", "/usr/local/opt/llvm/bin/clang"]
        .map(String::from);
    let mut names = (OLDEST..30).rev().map(|version| format!("clang-{version}")).chain(usual);
    let fetched = || probe_fetched(&FETCHED.installed()?);
    names.find_map(|name| probe(name.as_ref())).or_else(fetched).with_context(|| {
        format!(
            "install clang {OLDEST} or later (`apt install clang`, or `brew install llvm` on a \
             Mac); none that can make PTX is on the PATH"
        )
    })
}

/// Installs one into the cache if none is found and none was named.
pub(super) fn find_or_fetch() -> Result<(PathBuf, String)> {
    let absent = match find() {
        Err(absent) if setting().is_none() => absent,
        found => return found,
    };
    let folder = FETCHED.install().map_err(|why| anyhow!("{why:#}\nOr: {absent}"))?;
    probe_fetched(&folder)
        .with_context(|| format!("the clang in {} does not run here; {absent}", folder.display()))
}

fn setting() -> Option<OsString> {
    env::var_os("EPISODES_CLANG").filter(|setting| !setting.is_empty())
}

fn probe_fetched(folder: &Path) -> Option<(PathBuf, String)> {
    probe(folder.join("ziglang").join(format!("zig{}", env::consts::EXE_SUFFIX)).as_ref())
}

/// `zig clang` takes clang's own options.
fn command(clang: &Path) -> Command {
    let mut command = Command::new(clang);
    command.args(clang.file_stem().is_some_and(|name| name == "zig").then_some("clang"));
    command
}

fn probe(name: &OsStr) -> Option<(PathBuf, String)> {
    let path = which::which(name).ok()?;
    let ask = |flag| {
        Some(
            String::from_utf8_lossy(&command(&path).arg(flag).output().ok()?.stdout)
                .trim()
                .to_string(),
        )
    };
    let version = ask("-dumpversion")?;
    let is_usable = version.split('.').next()?.parse::<u32>().ok()? >= OLDEST
        && ask("--print-targets")?.contains("nvptx64");
    is_usable.then_some((path, version))
}

/// The macros of one release that programs test. It has those of the host's system too.
pub(super) fn macros(major: u32) -> String {
    let system = match env::consts::OS {
        "windows" => "_WIN32 _WIN64",
        "macos" => "__APPLE__ __MACH__ __GNUC__",
        _ => "__linux__ __linux __unix__ __unix __GNUC__",
    };
    let names = system.split(' ').chain(["__clang__", "__CUDA__"]);
    let defines = names.map(|name| format!("#define {name} 1\n"));
    defines.fold(format!("#define __clang_major__ {major}\n"), |all, next| all + &next)
}

/// The PTX, if there is any, and the log.
pub(super) fn compile(clang: &Path, job: Job) -> Result<(Option<String>, String)> {
    let source = job.source;
    remove_abandoned_folders();
    let unwritable =
        || format!("cannot write in {}; free some space there", env::temp_dir().display());
    let folder =
        tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir().with_context(unwritable)?;
    let mut code = source.code_with_defines();
    for (number, instance) in job.instances.iter().enumerate() {
        code += &format!("\n#line 1 \"{INSTANCES_FILE}\"\n");
        code += &format!("void* episodes_instance_{number} = (void*)&{instance};\n");
    }
    let headers = source.headers.iter().map(|(name, code)| (name.as_str(), code.as_str()));
    for (name, code) in headers.chain([("prelude.cuh", PRELUDE), ("kernel.cu", &code)]) {
        fs::write(folder.path().join(name), code).with_context(unwritable)?;
    }
    let architecture = &source.settings.architecture;
    let output = command(clang)
        .args(OPTIONS.split_whitespace())
        .arg(if job.is_optimised { "-O3" } else { "-O0" })
        .arg(format!("--cuda-gpu-arch={architecture}"))
        .args(["-Xclang", "-target-feature", "-Xclang", ptx_version(architecture.suffix())])
        .current_dir(&folder)
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", clang.display()))?;
    let [ptx, log]: [String; 2] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    ensure!(!was_stopped(output.status, &log), "clang was stopped from outside; try again");
    Ok((output.status.success().then_some(ptx), log))
}

/// clang may do its work in a second process, and then only tells how that one ended.
fn was_stopped(status: ExitStatus, log: &str) -> bool {
    let told = |how| format!("clang: error: unable to execute command: {how}");
    worker::was_stopped(status)
        || ["Killed", "Terminated"].iter().any(|how| log.starts_with(&told(how)))
}

/// The oldest PTX that knows an architecture. With no toolkit to ask, clang must be told.
fn ptx_version(architecture: &str) -> &'static str {
    match architecture {
        "80" | "86" => "+ptx71",
        "87" => "+ptx74",
        "89" => "+ptx78",
        "90" | "90a" => "+ptx80",
        newer if newer.starts_with('1') => "+ptx87",
        _ => "+ptx64",
    }
}

fn remove_abandoned_folders() {
    let temporary = glob::Pattern::escape(&env::temp_dir().to_string_lossy());
    for folder in toolkit::matching(&format!("{temporary}/{FOLDER_PREFIX}*")) {
        let age =
            folder.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED) {
            fs::remove_dir_all(folder).ok();
        }
    }
}
