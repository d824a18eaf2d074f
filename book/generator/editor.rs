//! Adds the editor to a built book. It needs Node, some npm packages and the engine, which is our
//! own Rust compiled to WebAssembly. The two lock files pin all that is fetched by its hash.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::Chapters;

/// The editor's own folder, from the workspace's root.
const FOLDER: &str = "book/editor";
const TARGET: &str = "wasm32-unknown-unknown";
const OLDEST_NODE: u32 = 20;
/// Names an engine that is built already.
const ENGINE_VARIABLE: &str = "BOOK_ENGINE";

/// The editor's parts, ready to be added to a book.
pub struct Editor {
    folder: PathBuf,
    engine: PathBuf,
}

impl Editor {
    /// Fetches and builds what the workspace at `root` lacks. An error says what to install.
    pub fn prepare(root: &Path) -> Result<Self> {
        let folder = root.join(FOLDER);
        ensure!(folder.is_dir(), "restore the folder {FOLDER}");
        ensure_node()?;
        install_packages(&folder)?;
        let engine = match std::env::var_os(ENGINE_VARIABLE) {
            Some(path) => std::fs::canonicalize(&path)
                .with_context(|| format!("unset {ENGINE_VARIABLE}, which is {}", path.display()))?,
            None => build_engine(root)?,
        };
        Ok(Self { folder, engine })
    }

    pub(crate) fn add_to(&self, site: &Path, chapters: &Chapters) -> Result<()> {
        let samples = tempfile::NamedTempFile::new()?;
        serde_json::to_writer(&samples, &chapters.samples)?;
        let mut node = Command::new("node");
        node.current_dir(&self.folder).args(["--import", "tsx", "build/main.ts"]);
        run(node.args([site, &self.engine, samples.path()])).context("cannot add the editor")
    }
}

fn ensure_node() -> Result<()> {
    let version = answer(Command::new("node").arg("--version")).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    ensure!(major >= Some(OLDEST_NODE), "install Node {OLDEST_NODE} or later, from nodejs.org");
    Ok(())
}

fn install_packages(folder: &Path) -> Result<()> {
    let npm = |verb: &str| {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.current_dir(folder).args([verb, "--omit=dev", "--no-audit", "--no-fund"]);
        npm
    };
    if answer(&mut npm("ls")).is_none() {
        terminal::note("fetching the editor's packages, with clang among them");
        run(&mut npm("ci")).with_context(|| format!("with a network, run `npm ci` in {FOLDER}"))?;
    }
    Ok(())
}

fn build_engine(root: &Path) -> Result<PathBuf> {
    // The parser of C++ is written in C. Apple's clang cannot compile that for a browser.
    let targets = answer(Command::new("clang").arg("--print-targets")).unwrap_or_default();
    ensure!(
        targets.contains("wasm32") && answer(Command::new("llvm-ar").arg("--version")).is_some(),
        "put LLVM's clang and llvm-ar on the PATH (`apt install clang llvm`, `brew install llvm`)"
    );
    let library = answer(Command::new("rustc").args(["--print=target-libdir", "--target", TARGET]));
    if !library.is_some_and(|folder| Path::new(folder.trim()).is_dir()) {
        terminal::note("fetching Rust's standard library for a browser");
        run(Command::new("rustup").args(["target", "add", TARGET]))
            .with_context(|| format!("give Rust the target {TARGET}"))?;
    }

    terminal::note("building the editor's engine, which takes some minutes the first time");
    let mut node = Command::new("node");
    node.arg(root.join(FOLDER).join("engine/build.mjs")).stderr(Stdio::inherit());
    let path = answer(&mut node).context("mend the engine's build, whose errors are above")?;
    Ok(path.trim().into())
}

/// What a program prints, if it is there and succeeds.
fn answer(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into())
}

/// Runs a program whose messages go to the reader.
fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    match command.stdin(Stdio::null()).stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => bail!("{program} failed"),
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{program} is not installed"),
        Err(error) => Err(error).with_context(|| format!("cannot run {program}")),
    }
}
