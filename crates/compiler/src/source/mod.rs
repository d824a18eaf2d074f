//! A CUDA source file, with the headers that it includes, made ready for a compiler.

mod comments;
mod host_code;
mod includes;
mod items;
mod kernels;
mod launches;
mod stand_ins;
mod text;

use std::path::{Path, PathBuf};

use anyhow::Result;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

pub(crate) use comments::without_comments;
pub(crate) use includes::MISSING_HEADER;
pub(crate) use items::{bare, words};
pub(crate) use kernels::Definition;
pub use launches::WrittenLaunch;
pub use text::{SOURCE_BYTES, decode, read_text};

use crate::Architecture;

/// Everything that a compiler may read. It needs no file system.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// What its author sees.
    text: String,
    /// The same lines with includes resolved.
    pub(crate) code: String,
    /// The name and code of each header.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) settings: Settings,
    /// Whether its PTX is to run on every CUDA 12 driver, whatever it is compiled for.
    pub(crate) is_portable: bool,
    /// Whether its author is not trusted. Then a header that was refused stays an error.
    is_confined: bool,
    /// Once the host's code has been taken out, the names that went with it.
    pub(crate) host_names: Option<Vec<String>>,
}

/// Where `#include "..."` may look.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Includes<'a> {
    /// Nowhere: only the standard headers exist.
    None,
    /// Starting from this folder.
    From(&'a Path),
    /// Starting from the first folder, and never leaving the second, even through a link.
    Confined(&'a Path, &'a Path),
}

/// What nvcc's `-arch`, `-I` and `-D` would say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// The GPU generation to compile for.
    pub architecture: Architecture,
    /// More folders with headers.
    pub include_folders: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
}

impl Source {
    /// Reads a file whose author is trusted, for the architecture that its launch line names.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, SOURCE_BYTES)?;
        let includes = Includes::From(path.parent().unwrap_or(Path::new("")));
        Ok(Self::new(text, includes).for_its_launch_line())
    }

    /// The same source, for the architecture that its launch line names, and for any driver.
    pub fn for_its_launch_line(self) -> Self {
        let architecture =
            launch::Launch::in_file(&self.text).ok().and_then(|it| it.arch).unwrap_or_default();
        // CUDA 12.0 knows nothing later than Hopper.
        let is_portable = architecture.number() <= 90;
        Self { is_portable, ..self.compiled_for(architecture) }
    }

    /// The same source, for another architecture.
    pub fn compiled_for(mut self, architecture: Architecture) -> Self {
        self.settings.architecture = architecture;
        self
    }

    /// Prepares text that [`decode`] gave. An include that fails becomes an `#error` on its line.
    pub fn new(text: String, includes: Includes) -> Self {
        Self::with_settings(text, includes, Settings::default())
    }

    /// The same, for another architecture, or with more folders and macros.
    pub fn with_settings(text: String, includes: Includes, settings: Settings) -> Self {
        Self::resolved(text, includes, settings, &[])
    }

    /// Like [`new`](Self::new), with the name and text of headers that stand in for absent files.
    pub fn with_headers(text: String, includes: Includes, given: &[(String, String)]) -> Self {
        Self::resolved(text, includes, Settings::default(), given)
    }

    fn resolved(
        text: String,
        includes: Includes,
        settings: Settings,
        given: &[(String, String)],
    ) -> Self {
        let (code, headers) = includes::resolve(&text, includes, &settings.include_folders, given);
        let is_confined = matches!(includes, Includes::Confined(..));
        Self { text, code, headers, settings, is_portable: false, is_confined, host_names: None }
    }

    /// The text, with plain line endings and spaces.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The code below the macros of `-D`. They are not given to the compiler as options, since a
    /// macro named `T` would then rewrite the compiler's own headers, and the stand-ins.
    pub(crate) fn code_with_defines(&self) -> String {
        if self.settings.defines.is_empty() {
            return self.code.clone();
        }
        let stand_ins = self.headers.iter().filter(|(name, _)| stand_ins::is_one(name));
        let mut code: String =
            stand_ins.map(|(name, _)| format!("#include \"{name}\"\n")).collect();
        for define in &self.settings.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let bare_name = name.split('(').next().unwrap_or(name);
            code += &format!("#undef {bare_name}\n#define {name} {value}\n");
        }
        code + "#line 1\n" + &self.code
    }

    /// The code of the file and of its own headers.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &str> {
        let headers = self.headers.iter().filter(|(name, _)| !stand_ins::is_one(name));
        std::iter::once(&self.code).chain(headers.map(|(_, code)| code)).map(String::as_str)
    }

    /// The compiler's PTX, with what was renamed in untrusted text put back where PTX needs it.
    pub(crate) fn finish(&self, ptx: String) -> String {
        if self.is_confined { includes::restore_unwanted_results(&ptx) } else { ptx }
    }

    pub(crate) fn lacks_a_header(&self) -> bool {
        self.own_files().any(|code| code.contains(&format!("#error {MISSING_HEADER}")))
    }

    pub(crate) fn kernels(&self) -> Vec<Definition> {
        self.own_files().flat_map(kernels::definitions).collect()
    }

    pub(crate) fn launches_of(&self, template: &str) -> Vec<String> {
        kernels::launches_of(template, &self.code)
    }

    /// The name that each launch in the host's code calls, with what could be read of it.
    pub(crate) fn launches(&self) -> Vec<(String, Option<WrittenLaunch>)> {
        // The headers come first, since their constants stand above the launches.
        let mut files: Vec<_> = self.own_files().collect();
        files.rotate_left(1);
        launches::read(&files.join("\n"), &self.settings.defines)
    }

    /// Only what the kernels need, or with `only`, what that one kernel needs. A missing header
    /// becomes a warning. `None` if the source has neither host code nor a missing header.
    pub(crate) fn device_code(&self, only: Option<&str>) -> Option<Self> {
        let built_in = self.headers.iter().filter(|(name, _)| stand_ins::is_one(name));
        let built_in: String = built_in.map(|(_, code)| code.as_str()).collect();
        let kept = host_code::remove(&self.own_files().collect::<Vec<_>>(), &built_in, only);
        let forgives_a_header = self.lacks_a_header() && !self.is_confined;
        if !kept.had_host_code && !forgives_a_header {
            return None;
        }
        let mut source = Self { host_names: Some(kept.host_names), ..self.clone() };
        let headers = source.headers.iter_mut().filter(|(name, _)| !stand_ins::is_one(name));
        let files = std::iter::once(&mut source.code).chain(headers.map(|(_, code)| code));
        for (file, kept) in files.zip(kept.files) {
            let [error, warning] =
                ["#error", "#warning"].map(|it| format!("{it} {MISSING_HEADER}"));
            *file = if forgives_a_header { kept.replace(&error, &warning) } else { kept };
        }
        Some(source)
    }
}

pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, and tested")
}
