//! Installs pinned Python wheels into the user's cache. NVIDIA publishes its compilers that way.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

use crate::toolkit::{self, PYTHONS};

/// pip refuses `--target` if its settings ask for `--user` or a `--prefix`, so both are turned off.
const PIP_INSTALL: &str = "-m pip install --quiet --no-input --no-user --prefix= --no-deps \
    --no-compile \
    --only-binary=:all: --require-hashes --retries=2 --timeout=30";

/// Wheels that unpack into one folder.
#[derive(Debug)]
pub struct Wheels {
    what: &'static str,
    folder: &'static str,
    requirements: &'static str,
    megabytes: u32,
}

impl Wheels {
    /// `what` names them in messages, and `folder` in the cache. `requirements` is a pip
    /// requirements file with exact versions and hashes, and `megabytes` the size of the download.
    pub const fn new(
        what: &'static str,
        folder: &'static str,
        requirements: &'static str,
        megabytes: u32,
    ) -> Self {
        Self { what, folder, requirements, megabytes }
    }

    /// Their folder, if they are installed and no file is missing or cut short.
    pub fn installed(&self) -> Option<PathBuf> {
        Some(cache()?.join(self.folder)).filter(|folder| self.is_whole(folder))
    }

    /// Their folder, after installing them if they are absent or damaged.
    pub fn install(&self) -> Result<PathBuf> {
        if let Some(folder) = self.installed() {
            return Ok(folder);
        }
        let what = self.what;
        let cache = cache().with_context(|| {
            format!("there is no cache folder to install {what} into; set EPISODES_CACHE to one")
        })?;
        self.install_into(&cache).map_err(|cause| {
            anyhow!(
                "{what} could not be installed: {cause:#}\nWith Python and a network, run: {}",
                self.command()
            )
        })
    }

    /// The command that installs them by hand. With `--target`, pip leaves the system's Python
    /// alone, so it works where that is protected.
    pub fn command(&self) -> String {
        let folder = cache().unwrap_or_default().join(self.folder);
        format!(
            "python3 -m pip install --no-deps --prefix= --upgrade --target \"{}\" {}",
            folder.display(),
            self.packages().join(" ")
        )
    }

    fn packages(&self) -> Vec<&'static str> {
        let first_words = self.requirements.lines().flat_map(|line| line.split_whitespace().next());
        first_words.filter(|word| word.contains("==")).collect()
    }

    /// Each wheel brings a list of its files with their sizes, as lines of `path,hash,size`.
    fn is_whole(&self, folder: &Path) -> bool {
        let is_there = |line: &str| match line.rsplitn(3, ',').collect::<Vec<_>>()[..] {
            // pip moves scripts elsewhere, and gives no size for the files that it makes itself.
            [size, _, path] if !size.is_empty() && !path.starts_with("..") => {
                folder.join(path).metadata().is_ok_and(|file| size.parse() == Ok(file.len()))
            }
            _ => true,
        };
        self.packages().iter().all(|package| {
            let list = package.replace('-', "_").replace("==", "-") + ".dist-info/RECORD";
            fs::read_to_string(folder.join(list))
                .is_ok_and(|list| !list.is_empty() && list.lines().all(is_there))
        })
    }

    /// One run installs at a time, into a scratch folder that is renamed when whole. So the real
    /// folder is complete or absent, whenever a run is killed.
    fn install_into(&self, cache: &Path) -> Result<PathBuf> {
        let has_pip = |python: &PathBuf| {
            let pip = python_command(python).args(["-m", "pip", "--version"]).output();
            pip.is_ok_and(|pip| pip.status.success())
        };
        let python = &pythons().find(has_pip).context("no Python with pip is on the PATH")?;

        let unwritable =
            || format!("cannot write to {}; set EPISODES_CACHE to another folder", cache.display());
        fs::create_dir_all(cache).with_context(unwritable)?;
        let lock = File::create(cache.join("nvrtc.lock")).with_context(unwritable)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            terminal::note("waiting for another run to finish installing a compiler");
            lock.lock()?;
        }
        let folder = cache.join(self.folder);
        if self.is_whole(&folder) {
            return Ok(folder);
        }

        terminal::note(format_args!(
            "installing {} with pip, {}: {} ({} MB) into {}",
            self.what,
            if folder.exists() { "since its files are damaged" } else { "once" },
            self.packages().join(" "),
            self.megabytes,
            folder.display()
        ));
        let leftovers = format!("{}/partial-*", glob::Pattern::escape(&cache.to_string_lossy()));
        for leftover in toolkit::matching(&leftovers) {
            fs::remove_dir_all(leftover).ok();
        }
        let scratch = tempfile::Builder::new().prefix("partial-").tempdir_in(cache);
        let scratch = scratch.with_context(unwritable)?;
        let (requirements, target) =
            (scratch.path().join("requirements.txt"), scratch.path().join("target"));
        fs::write(&requirements, self.requirements).with_context(unwritable)?;
        let pip = python_command(python)
            .args(PIP_INSTALL.split_whitespace())
            .args([Path::new("--requirement"), &requirements, Path::new("--target"), &target])
            // Then only one disk can fill up, and nothing is left elsewhere by a killed run.
            .env("TMPDIR", scratch.path())
            .output()?;
        ensure!(pip.status.success(), self.complaint(&String::from_utf8_lossy(&pip.stderr), cache));
        fs::remove_dir_all(&folder).ok();
        fs::rename(target, &folder).with_context(unwritable)?;
        ensure!(self.is_whole(&folder), "pip left files out of {}", folder.display());
        Ok(folder)
    }

    fn complaint(&self, printed: &str, cache: &Path) -> String {
        let is_full = ["No space left", "Disk quota exceeded", "not enough space"];
        if is_full.iter().any(|sign| printed.contains(sign)) {
            // The download and the unpacked files lie side by side for a moment.
            return format!(
                "the disk that holds {} is full; free {} MB, or set EPISODES_CACHE to a folder \
                 on another disk",
                cache.display(),
                5 * self.megabytes
            );
        }
        // After a crash the cause is on the last line, below Python's traceback.
        let error = printed.lines().find(|line| line.starts_with("ERROR"));
        let error = error.filter(|line| !line.ends_with("Exception:"));
        format!("pip failed: {}", error.or(printed.trim().lines().last()).unwrap_or_default())
    }
}

pub(crate) fn cache() -> Option<PathBuf> {
    let setting = env::var_os("EPISODES_CACHE").filter(|folder| !folder.is_empty());
    setting.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("transpose-episodes")))
}

/// Where a Python may be. If this program came in a wheel, it has its own, which may be on no PATH.
fn pythons() -> impl Iterator<Item = PathBuf> {
    let program = env::current_exe().and_then(fs::canonicalize);
    let beside = program.map(|program| program.with_file_name("python"));
    // On Windows, uv copies a program out of the environment that it made for it.
    let under_uv = std::iter::once_with(|| {
        let tools = Command::new("uv").args(["tool", "dir", "--color", "never"]).output().ok()?;
        let tools = String::from_utf8(tools.stdout).ok().filter(|_| tools.status.success())?;
        let python = if cfg!(windows) { "Scripts/python" } else { "bin/python" };
        Some(Path::new(tools.trim()).join("transpose-episodes").join(python))
    });
    beside.into_iter().chain(PYTHONS.map(PathBuf::from)).chain(under_uv.flatten())
}

fn python_command(python: &Path) -> Command {
    let mut command = Command::new(python);
    // That setting protects the system's packages, which `--target` does not touch.
    command.stdin(Stdio::null()).env("PIP_REQUIRE_VIRTUALENV", "0").env("PIP_REQUIRE_VENV", "0");
    // This one would move the files to where they are not looked for.
    command.env_remove("PIP_ROOT");
    command
}
