//! `episodes ptx`: regenerates each `.ptx` that stands beside a `.cu`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::{Compiler, Source, stamp};

/// Compiles each `.cu` under `root` that has a `.ptx`, and writes those that have changed. With
/// `only_check` it writes nothing. Tells whether all are current afterwards.
pub fn renew(root: &Path, only_check: bool) -> Result<bool> {
    let compiler = Compiler::pinned_nvrtc()
        .context("checked-in PTX comes from the pinned NVRTC, so that it is the same everywhere")?;
    let sources = sources(root)?;
    let mut stale = 0;
    for path in &sources {
        let (source, target) = (Source::read(path)?, path.with_extension("ptx"));
        let name = target.strip_prefix(root)?.display();
        let ptx = compiler
            .compile(&source)?
            .with_context(|| format!("{} does not compile", path.display()))?;
        let ptx = stamp::stamped(&ptx, &source);
        let is_current =
            |old: String| stamp::is_current(&old, &source) && code(&old).eq(code(&ptx));
        if fs::read_to_string(&target).is_ok_and(is_current) {
            continue;
        }
        if only_check {
            stale += 1;
            terminal::print(format_args!("{name} is stale; run `cargo run --release -- ptx`"))?;
        } else {
            fs::write(&target, ptx).with_context(|| format!("cannot write {name}"))?;
            terminal::print(format_args!("wrote {name}"))?;
        }
    }
    terminal::print(format_args!(
        "{} of {} PTX files are current",
        sources.len() - stale,
        sources.len()
    ))?;
    Ok(stale == 0)
}

/// The lines below the stamp.
fn code(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.lines().skip_while(|line| line.starts_with("//"))
}

fn sources(root: &Path) -> Result<Vec<PathBuf>> {
    let is_ours = |entry: &DirEntry| {
        entry.depth() == 0
            || entry.file_name().to_str().is_some_and(|name| {
                name != "target" && name != "node_modules" && !name.starts_with('.')
            })
    };
    let files = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_ours)
        .collect::<Result<Vec<_>, _>>()?;
    let has_ptx = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "cu")
            && path.with_extension("ptx").is_file()
    };
    Ok(files.into_iter().map(DirEntry::into_path).filter(has_ptx).collect())
}
