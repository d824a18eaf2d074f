//! A finding or a warning about a program, from whichever of its parts.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use crate::{Mistake, MistakeKind, stand_in};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use compiler::nvcc::Message;
use diagnostic::Verdict;
use serde::Serialize;
use terminal::printable;

use super::lines::{line_of, short_name};

const LONGEST_LINE: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Kind {
    /// With the verdict that it would earn alone.
    Fault(Verdict),
    Warning(&'static str),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// `None` for the host's code.
    pub kernel: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub other_line: Option<u32>,
    pub message: String,
    pub help: Option<String>,
}

impl Finding {
    pub fn new(verdict: Verdict, message: String, help: Option<&str>) -> Self {
        let (kind, help) = (Kind::Fault(verdict), help.map(Into::into));
        Self { kind, kernel: None, file: None, line: None, other_line: None, message, help }
    }

    pub fn warning(kind: &'static str, message: String, help: Option<&str>) -> Self {
        Self { kind: Kind::Warning(kind), ..Self::new(Verdict::Ok, message, help) }
    }

    pub fn verdict(&self) -> Verdict {
        match self.kind {
            Kind::Fault(verdict) => verdict,
            Kind::Warning(_) => Verdict::Ok,
        }
    }

    fn at(self, file: Option<&Path>, line: Option<u32>) -> Self {
        Self { file: file.map(short_name), line, ..self }
    }

    pub fn of_mistake(Mistake { kind, message, help, at, .. }: Mistake) -> Self {
        let help = Some(&*help);
        let finding = match kind {
            MistakeKind::OutOfBounds => Self::new(Verdict::OutOfBounds, message, help),
            MistakeKind::Uninitialized => Self::new(Verdict::Uninitialized, message, help),
            MistakeKind::Race => Self::new(Verdict::Race, message, help),
            MistakeKind::InvalidLaunch => Self::new(Verdict::InvalidLaunch, message, help),
            MistakeKind::Warning => Self::warning("host", message, help),
            _ => Self::new(Verdict::Unsupported, message, help),
        };
        finding.at(at.as_ref().map(|site| &*site.file), at.as_ref().map(|site| site.line))
    }

    pub fn of_compilers_warning(warning: Message) -> Self {
        Self::warning("compiler", warning.text, None).at(warning.file.as_deref(), warning.line)
    }

    pub fn of_compilers_error(error: Message) -> Self {
        let unsupported = |what: String| {
            Self::new(
                Verdict::Unsupported,
                format!("{what} is not simulated"),
                Some("take it out to check the rest, or run it on a GPU"),
            )
        };
        let refused = |help| Self::new(Verdict::CompileError, error.text.clone(), help);
        let says = |words| error.text.contains(words);
        let finding = match error.missing_header() {
            Some(header) => match stand_in::library_of(header) {
                Some(library) => unsupported(format!("the library {library} (`{header}`)")),
                None => refused(Some("name the header's folder with -I")),
            },
            None if says("separate compilation mode") => {
                unsupported("a launch from inside a kernel (dynamic parallelism)".into())
            }
            None if says("undefined reference to `main'") => refused(Some(
                "`exec` runs a whole program; for a kernel alone, use `episodes check`",
            )),
            None if says("undefined reference") || says("Unresolved extern") => {
                refused(Some("name all of the program's source files"))
            }
            None => refused(None),
        };
        finding.at(error.file.as_deref(), error.line)
    }
}

/// As a compiler shows an error, with the line of source.
impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (level, kind) = match self.kind {
            Kind::Fault(verdict) => (Level::ERROR, verdict.to_string()),
            Kind::Warning(kind) => (Level::WARNING, kind.into()),
        };
        let mut group = Group::with_title(level.primary_title(printable(&self.message)).id(kind));
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            let text = line_of(Path::new(file), line).unwrap_or_default();
            let text = printable(&text.trim_end().chars().take(LONGEST_LINE).collect::<String>());
            let code = text.len() - text.trim_start().len()..text.len();
            let snippet = Snippet::source(text).path(printable(file)).line_start(line as usize);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(code)));
        }
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        f.write_str(&Renderer::styled().render(&[group.elements(help)]))
    }
}
