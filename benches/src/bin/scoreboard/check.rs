//! `--check`: whether the recorded scoreboards are of today's kernels.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use benches::fingerprint::OlderRows;

pub const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scoreboards");

/// Prints a line for each recording in the folder. True if no figure is of older code.
pub fn run(folder: &Path) -> Result<bool> {
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    let entries = fs::read_dir(folder).with_context(|| cannot_read(folder))?;
    let mut paths: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    ensure!(!paths.is_empty(), "{} has no recordings; name a folder that has", folder.display());

    let mut all_current = true;
    for path in paths {
        let (older, rows) = count_older(&path).with_context(|| cannot_read(&path))?;
        let name = path.file_stem().unwrap_or_default().display();
        terminal::print(match older {
            0 => format!("{name}: all {rows} figures are of today's kernels"),
            _ => format!("{name}: {older} of {rows} figures are of older code"),
        })?;
        all_current &= older == 0;
    }
    if !all_current {
        terminal::note("record those again on their cards, as benches/scoreboards/README.md says");
    }
    Ok(all_current)
}

/// How many rows are of older code, and how many there are.
fn count_older(path: &Path) -> Result<(usize, usize)> {
    let about: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
    let older = OlderRows::of(&about)?;
    let rows = about["timings"].as_array().context("it has no `timings`")?.len();
    Ok(((0..rows).filter(|&row| older.contains(row)).count(), rows))
}
