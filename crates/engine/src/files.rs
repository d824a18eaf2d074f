//! A page's files, in place of a disk.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use compiler::Source;
use compiler::source::{Includes, SOURCE_BYTES, Settings, decode};
use exercise::Header;
use kernel_file::Host;
use launch::{Build, Rejection};

use crate::builds::Builds;

/// The text of each file, by its name. A `.npy` file is in base64.
pub type Files = BTreeMap<String, String>;

/// The files of one request, with the engine's compiler.
#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub files: &'a Files,
    pub builds: &'a Builds,
}

impl Page<'_> {
    /// Any file may be included. One that is no text is left out, as if it were missing.
    pub fn headers(&self) -> Vec<Header> {
        let read =
            |name: &String| Some((name.clone(), self.text(name.as_ref(), SOURCE_BYTES).ok()?));
        self.files.keys().filter_map(read).collect()
    }

    fn find(&self, path: &Path) -> Result<&String> {
        let found = self.files.iter().find(|(name, _)| plain(name.as_ref()) == plain(path));
        found.map(|(_, text)| text).context("this page has no such file")
    }
}

impl Host for Page<'_> {
    fn text(&self, path: &Path, limit: usize) -> Result<String> {
        let read = || {
            let text = self.find(path)?;
            let most = limit >> 10;
            ensure!(
                text.len() <= limit,
                "it is over the size limit of {most} KiB; keep only the kernel"
            );
            decode(text.as_bytes())
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        BASE64_STANDARD.decode(self.find(path)?).context("it is not in base64")
    }

    fn source(&self, _: &Path, text: String, settings: Settings) -> Result<Source> {
        // A header is found by the end of its name, so no folder needs to be searched.
        let settings = Settings { include_folders: Vec::new(), ..settings };
        Ok(Source::with_files(text, Includes::None, settings, &self.headers()))
    }

    fn build(&self, source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>> {
        self.builds.build(source, kernel)
    }
}

/// The same path with no `.`, and with no `..` that can be worked out.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}
