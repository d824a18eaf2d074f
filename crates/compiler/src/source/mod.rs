//! A CUDA source file, with the headers that it includes, made ready for a compiler.

mod architectures;
mod arithmetic;
mod calls;
mod faithful;
mod host_code;
mod includes;
mod outline;
mod stand_ins;
mod syntax;
mod text;

use std::path::{Path, PathBuf};

use anyhow::Result;
use launch::Architecture;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

pub(crate) use includes::MISSING_HEADER;
pub(crate) use outline::{Kernel, Outline};
pub(crate) use syntax::{base_name, lines, tokens, without_comments};
pub use text::{SOURCE_BYTES, decode, read_text};

use syntax::Preprocessed;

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
    /// Whether all kernels but one have been taken out too.
    pub(crate) is_alone: bool,
    /// The code behind the checks that were put into it, if any were.
    checks: String,
}

/// Where `#include "..."` may look.
#[derive(Debug, Clone, Copy)]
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
        Self::with_files(text, includes, settings, &[])
    }

    /// Like [`new`](Self::new), with the name and text of headers that stand in for absent files.
    pub fn with_headers(text: String, includes: Includes, given: &[(String, String)]) -> Self {
        Self::with_files(text, includes, Settings::default(), given)
    }

    /// With both other settings and headers from memory.
    pub fn with_files(
        text: String,
        includes: Includes,
        settings: Settings,
        given: &[(String, String)],
    ) -> Self {
        let (code, headers) = includes::resolve(&text, includes, &settings.include_folders, given);
        let is_confined = matches!(includes, Includes::Confined(..));
        let (is_portable, host_names, is_alone, checks) = Default::default();
        Self {
            text,
            code,
            headers,
            settings,
            is_portable,
            is_confined,
            host_names,
            is_alone,
            checks,
        }
    }

    /// The text, with plain line endings and spaces.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The code below the macros of `-D`. They are not given to the compiler as options, since a
    /// macro named `T` would then rewrite the compiler's own headers, and the stand-ins.
    pub(crate) fn code_with_defines(&self) -> String {
        if self.settings.defines.is_empty() && self.host_names.is_none() && self.checks.is_empty() {
            return self.code.clone();
        }
        let stand_ins = self.headers.iter().filter(|(name, _)| stand_ins::is_one(name));
        let includes: String =
            stand_ins.map(|(name, _)| format!("#include \"{name}\"\n")).collect();
        format!("{includes}{}{}#line 1\n{}", self.checks, self.defines(), self.code)
    }

    /// The macros of `-D`, as directives.
    fn defines(&self) -> String {
        let directives = self.settings.defines.iter().map(|define| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let bare_name = name.split('(').next().unwrap_or(name);
            format!("#undef {bare_name}\n#define {name} {value}\n")
        });
        directives.collect()
    }

    /// The name and the code of the file and of its own headers.
    fn own_files(&self) -> Vec<(&str, &str)> {
        let headers = self.headers.iter().filter(|(name, _)| !stand_ins::is_one(name));
        let headers = headers.map(|(name, code)| (name.as_str(), code.as_str()));
        std::iter::once(("", self.code.as_str())).chain(headers).collect()
    }

    fn own_files_mut(&mut self) -> Vec<&mut String> {
        let headers = self.headers.iter_mut().filter(|(name, _)| !stand_ins::is_one(name));
        std::iter::once(&mut self.code).chain(headers.map(|(_, code)| code)).collect()
    }

    /// Reads the program as a compiler does that has the macros of `built_in`.
    fn preprocessed<T>(&self, built_in: &str, read: impl FnOnce(&Preprocessed) -> T) -> T {
        read(&Preprocessed::new(&self.own_files(), &format!("{built_in}{}", self.defines())))
    }

    /// The compiler's PTX, with what was renamed in untrusted text put back where PTX needs it.
    pub(crate) fn finish(&self, ptx: String) -> String {
        if self.is_confined { includes::restore_unwanted_results(&ptx) } else { ptx }
    }

    pub(crate) fn lacks_a_header(&self) -> bool {
        let error = format!("#error {MISSING_HEADER}");
        self.own_files().iter().any(|(_, code)| code.contains(&error))
    }

    /// The source as nvcc's pass for the device would take it: with no host code, and with the
    /// headers that nvcc includes unasked. A missing header becomes a warning.
    ///
    /// What `instances` name is kept too. With `only`, every other kernel goes.
    pub(crate) fn device_code(
        &self,
        macros: &str,
        only: Option<&str>,
        instances: &[String],
    ) -> Self {
        let mut source = Self { is_alone: only.is_some(), ..self.clone() };
        let uses_cublas = self.own_files().iter().any(|(_, code)| code.contains("cublas"));
        stand_ins::add_implied(&mut source.headers, uses_cublas);
        let built_in = source.headers.iter().filter(|(name, _)| stand_ins::is_one(name));
        let built_in: String = built_in.map(|(_, code)| code.as_str()).collect();
        let wanted = host_code::Wanted { only, instances, built_in: &built_in };
        let macros = macros.to_string() + &architectures::macros_of(&self.settings.architecture);
        source.host_names = Some(self.preprocessed(&macros, |code| {
            host_code::remove(code, &wanted, &mut source.own_files_mut())
        }));
        if !self.is_confined {
            let [error, warning] =
                ["#error", "#warning"].map(|it| format!("{it} {MISSING_HEADER}"));
            source
                .own_files_mut()
                .into_iter()
                .for_each(|file| *file = file.replace(&error, &warning));
        }
        source
    }
}

pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, and tested")
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PROGRAM: &str = include_str!("../../tests/whole_program.cu");

    /// Reads a program in every way that does not take a compiler.
    fn read(text: &str) -> Source {
        let source = Source::new(text.into(), Includes::None);
        source.outline("");
        source.other_architectures("");
        let device_code = source.device_code("", None, &[]);
        device_code.with_checks("").unwrap_or(device_code)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_garbled_program_keeps_its_lines(swaps in vec(any::<[Index; 2]>(), 0..9)) {
            let mut words: Vec<_> = PROGRAM.split(' ').collect();
            for [from, to] in swaps {
                let count = words.len();
                words.swap(from.index(count), to.index(count));
            }
            let text = words.join(" ");
            prop_assert_eq!(read(&text).code.lines().count(), text.lines().count());
        }
    }
}
