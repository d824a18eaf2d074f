//! Where a check's files and its compiler come from: a disk, or a page of the book.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use compiler::Source;
use compiler::source::{Includes, Settings, read_text};
use launch::{Build, Rejection};

const ARRAY_BYTES: u64 = 256 << 20;

/// Compiles a source for the kernel with this name, or else for all of them.
pub type Builder = fn(&Source, Option<&str>) -> Result<Result<Build, Rejection>>;

/// All that a check needs from the world around it.
pub trait Host: Copy {
    /// A file of at most `limit` bytes, as plain text.
    fn text(&self, path: &Path, limit: usize) -> Result<String>;

    /// A `.npy` file.
    fn bytes(&self, path: &Path) -> Result<Vec<u8>>;

    /// The text of the file at `path`, with the headers that it includes.
    fn source(&self, path: &Path, text: String, settings: Settings) -> Result<Source>;

    /// Does what a [`Builder`] does.
    fn build(&self, source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>>;
}

/// The files of this machine, and a compiler.
#[derive(Clone, Copy)]
pub struct Disk(pub Builder);

impl Host for Disk {
    fn text(&self, path: &Path, limit: usize) -> Result<String> {
        read_text(path, limit)
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let facts = fs::metadata(path)?;
        ensure!(facts.is_file(), "it is not a regular file");
        ensure!(facts.len() <= ARRAY_BYTES, "it is over the limit of {} MiB", ARRAY_BYTES >> 20);
        Ok(fs::read(path)?)
    }

    fn source(&self, path: &Path, text: String, settings: Settings) -> Result<Source> {
        for folder in &settings.include_folders {
            ensure!(folder.is_dir(), "-I {} is not a folder", folder.display());
        }
        Ok(Source::with_settings(text, Includes::From(&path.with_file_name("")), settings))
    }

    fn build(&self, source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>> {
        self.0(source, kernel)
    }
}
