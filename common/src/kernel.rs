//! A `.cu` file and the PTX that is checked in beside it.

use std::path::Path;

use anyhow::{Context, Result};
use compiler::Compiler;
use compiler::source::{self, Includes, Source};
use compiler::stamp;
use once_cell::sync::OnceCell;

/// Embeds `NAME.cu` and `NAME.ptx` from the calling crate's folder as a [`Kernel`].
///
/// Name the headers that it includes too, as in `kernel!("tma", "tma.cuh")`. An installed program
/// then has them, and cargo notices when one is edited. For files in a folder of the crate, write
/// `kernel!(in "scan/", "chain", "tile.cuh")`.
#[macro_export]
macro_rules! kernel {
    ($name:literal $(, $header:literal)*) => {
        $crate::kernel!(in "", $name $(, $header)*)
    };
    (in $folder:literal, $name:literal $(, $header:literal)*) => {
        $crate::Kernel::embedded(
            concat!(env!("CARGO_PKG_NAME"), "/", $folder, $name, ".cu"),
            concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, $name, ".cu"),
            include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, $name, ".cu")),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, $name, ".ptx")),
        )
        .including(&[$(
            ($header, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, $header)))
        ),*])
    };
}

/// A kernel file built into the program. Cargo rebuilds when it is edited; its PTX is then
/// stale, so the edit is compiled and run instead. An edit to a comment needs no compiler.
pub struct Kernel {
    name: &'static str,
    path: &'static str,
    bytes: &'static [u8],
    headers: &'static [(&'static str, &'static [u8])],
    checked_in: &'static str,
    source: OnceCell<Source>,
    ptx: OnceCell<String>,
}

impl Kernel {
    #[doc(hidden)]
    pub const fn embedded(
        name: &'static str,
        path: &'static str,
        bytes: &'static [u8],
        checked_in: &'static str,
    ) -> Self {
        let headers = &[];
        Self {
            name,
            path,
            bytes,
            headers,
            checked_in,
            source: OnceCell::new(),
            ptx: OnceCell::new(),
        }
    }

    #[doc(hidden)]
    pub const fn including(mut self, headers: &'static [(&'static str, &'static [u8])]) -> Self {
        self.headers = headers;
        self
    }

    /// The file's path from the workspace's root.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The CUDA C++.
    pub fn source(&self) -> Result<&Source> {
        self.source.get_or_try_init(|| {
            let decode = |name: &str, bytes| {
                source::decode(bytes).with_context(|| format!("cannot read {name}"))
            };
            let header = |&(name, bytes): &(&str, _)| Ok((name.into(), decode(name, bytes)?));
            let headers = self.headers.iter().map(header).collect::<Result<Vec<_>>>()?;
            let includes = Path::new(self.path).parent().map_or(Includes::None, Includes::From);
            Ok(Source::with_headers(decode(self.name, self.bytes)?, includes, &headers)
                .for_its_launch_line())
        })
    }

    /// PTX for the source as it is now.
    pub fn ptx(&self) -> Result<&str> {
        let source = self.source()?;
        let compile = || {
            if let Some(ptx) = stamp::reuse(self.checked_in, source) {
                return Ok(ptx);
            }
            let compiler = Compiler::get()
                .with_context(|| format!("{} was edited, so it must be compiled", self.name))?;
            terminal::note(format_args!("{} was edited; compiling it with {compiler}", self.name));
            compiler.compile(source)?.with_context(|| format!("{} does not compile", self.name))
        };
        self.ptx.get_or_try_init(compile).map(String::as_str)
    }
}
