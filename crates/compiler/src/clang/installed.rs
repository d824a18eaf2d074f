//! A clang on this machine, for Macs and wherever NVRTC cannot be had.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use super::{SHARED_OPTIONS, files, optimisation, ptx_version};
use crate::{Job, Wheels, toolkit, worker};

/// Zig's wheel holds a whole clang, with the NVPTX target, and there is one for every system.
static FETCHED: Wheels =
    Wheels::new("clang", "ziglang-0.17.1", include_str!("../clang-requirements.txt"), 100);

const OLDEST: u32 = 14;
const FOLDER_PREFIX: &str = "episodes-clang-";
/// No compilation takes this long, so an older folder was left by a run that was killed.
const ABANDONED: Duration = Duration::from_secs(600);
const OPTIONS: &str = "--cuda-device-only -nocudainc -nocudalib --cuda-path=none \
    -gline-directives-only -fno-strict-aliasing -fno-color-diagnostics -fno-crash-diagnostics -S";

/// Its path and version.
pub(crate) fn find() -> Result<(PathBuf, String)> {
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
pub(crate) fn find_or_fetch() -> Result<(PathBuf, String)> {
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

/// The macros that name the host's system. clang defines them for the device too.
pub(crate) fn system_macros() -> &'static str {
    match env::consts::OS {
        "windows" => "_WIN32 _WIN64",
        "macos" => "__APPLE__ __MACH__ __GNUC__",
        _ => "__linux__ __linux __unix__ __unix __GNUC__",
    }
}

/// The PTX, if there is any, and the log.
pub(crate) fn compile(clang: &Path, job: Job) -> Result<(Option<String>, String)> {
    remove_abandoned_folders();
    let unwritable =
        || format!("cannot write in {}; free some space there", env::temp_dir().display());
    let folder =
        tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir().with_context(unwritable)?;
    for (name, code) in files(job) {
        fs::write(folder.path().join(name), code).with_context(unwritable)?;
    }
    let architecture = &job.source.settings.architecture;
    let output = command(clang)
        .args(OPTIONS.split_whitespace())
        .arg(optimisation(job))
        .arg(format!("--cuda-gpu-arch={architecture}"))
        .args(["-Xclang", "-target-feature", "-Xclang", ptx_version(architecture.suffix())])
        .args(SHARED_OPTIONS.split_whitespace())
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
