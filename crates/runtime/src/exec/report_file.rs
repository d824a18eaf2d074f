//! Where `--report` goes. It replaces nothing but an earlier report, and only by a whole one.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::report::Report;

/// The fields by which a report is known.
#[derive(Deserialize)]
#[allow(dead_code, reason = "only that they are there matters")]
struct Earlier {
    format_version: IgnoredAny,
    exit_status: IgnoredAny,
    kernels: IgnoredAny,
}

/// Fails now if the report could not be written later.
pub(super) fn check(path: &Path) -> Result<()> {
    let cannot = || format!("cannot write the report to {}", path.display());
    match fs::metadata(path) {
        Ok(file) if file.is_dir() => anyhow::bail!("{}: it is a folder", cannot()),
        // Such as /dev/stdout.
        Ok(file) if !file.is_file() => return Ok(()),
        Ok(file) if file.len() > 0 => {
            let text = BufReader::new(File::open(path).with_context(cannot)?);
            ensure!(
                serde_json::from_reader::<_, Earlier>(text).is_ok(),
                "--report would overwrite {}, which is not an earlier report; give it another \
                 name, such as report.json",
                path.display()
            );
        }
        _ => {}
    }
    let folder = real_path(path)?.parent().map(PathBuf::from).unwrap_or_default();
    tempfile::tempfile_in(folder).map(drop).with_context(cannot)
}

pub(super) fn write(path: &Path, report: &Report) -> Result<()> {
    let json = serde_json::to_string_pretty(report)? + "\n";
    if path.exists() && !path.is_file() {
        return fs::write(path, json).context("cannot write the report");
    }
    // The program itself may have written a file of that name.
    check(path)?;
    stored::replace(&real_path(path)?, json)
}

/// Behind any link.
fn real_path(path: &Path) -> Result<PathBuf> {
    Ok(path.canonicalize().or_else(|_| std::path::absolute(path))?)
}
