//! One error or warning about a user's code. A compiler's error, a race in a kernel and a mistake
//! in a program's host code are all a [`Diagnostic`], and all are shown in the style of rustc.

mod listing;
mod render;
mod verdict;

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

pub use listing::{Listing, shown};
pub use render::render;
pub use verdict::Verdict;

/// One thing that is wrong with some code, or is worth knowing about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Whether it is a fault or a warning, and which.
    pub kind: Kind,
    /// The kernel that it is about, where there may be several.
    pub kernel: Option<String>,
    /// The file that it is in, where there may be several.
    pub file: Option<String>,
    /// Where it is, from 1.
    pub line: Option<u32>,
    /// The other side of a race or barrier, or where an undefined value was read.
    pub other_line: Option<u32>,
    /// What happened. Each line after the first is a detail.
    pub message: String,
    /// The likely fix.
    pub help: Option<String>,
    /// A few words to put under each of the two lines.
    #[serde(skip)]
    pub labels: [String; 2],
}

/// What a diagnostic means for the verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Kind {
    /// A fault, with the verdict that it would earn alone.
    Fault(Verdict),
    /// Something that leaves the verdict alone, named by a word or two joined by hyphens.
    Warning(String),
}

impl Diagnostic {
    /// A fault at no place in particular.
    pub fn fault(verdict: Verdict, message: impl Into<String>) -> Self {
        Self::new(Kind::Fault(verdict), message.into())
    }

    /// A warning at no place in particular.
    pub fn warning(kind: &str, message: impl Into<String>) -> Self {
        Self::new(Kind::Warning(kind.into()), message.into())
    }

    fn new(kind: Kind, message: String) -> Self {
        let (kernel, file, line, other_line, help, labels) = Default::default();
        Self { kind, kernel, file, line, other_line, message, help, labels }
    }

    /// The same, about one line.
    pub fn at(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }

    /// The same, with the likely fix.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The verdict that it would earn alone: `ok` for a warning.
    pub fn verdict(&self) -> Verdict {
        match self.kind {
            Kind::Fault(verdict) => verdict,
            Kind::Warning(_) => Verdict::Ok,
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Fault(verdict) => verdict.fmt(f),
            Self::Warning(kind) => kind.fmt(f),
        }
    }
}

/// The place and the message, with no source. [`render`] gives the whole.
impl Display for Diagnostic {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}, line {line}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (_, None) => {}
        }
        f.write_str(&self.message)
    }
}
