//! Shows diagnostics as rustc shows its own.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use terminal::printable;

use crate::{Diagnostic, Kind, Listing, shown};

const MOST_SHOWN: usize = 6;

/// The first few diagnostics, each with its lines out of `listing`. `None` if there are none.
///
/// The text is in colour. `terminal::print` drops the colour where it does not belong.
pub fn render(diagnostics: &[Diagnostic], listing: Option<&Listing>) -> Option<String> {
    if diagnostics.is_empty() {
        return None;
    }
    let name = listing.map(|listing| printable(&listing.name)).unwrap_or_default();
    // Long lines are cut, since the renderer's work grows with their length.
    let lines = listing.iter().flat_map(|listing| listing.text.lines());
    let source: String = lines.map(|line| shown(line) + "\n").collect();

    let first_few = diagnostics.iter().take(MOST_SHOWN);
    let mut parts: Vec<_> = first_few.map(|it| render_one(it, &name, &source)).collect();
    if diagnostics.len() > MOST_SHOWN {
        parts.push(format!("and {} more", diagnostics.len() - MOST_SHOWN));
    }
    Some(parts.join("\n\n"))
}

fn render_one(diagnostic: &Diagnostic, name: &str, source: &str) -> String {
    let level = match diagnostic.kind {
        Kind::Fault(_) => Level::ERROR,
        Kind::Warning(_) => Level::WARNING,
    };
    let message = printable(&diagnostic.message);
    let (title, details) = message.split_once('\n').unwrap_or((&message, ""));
    let mut group = Group::with_title(level.primary_title(title).id(diagnostic.kind.to_string()));

    let [label, other_label] = &diagnostic.labels;
    if let Some(span) = span_of(diagnostic.line, source) {
        let mut snippet = Snippet::source(source)
            .path(name)
            .annotation(AnnotationKind::Primary.span(span).label(label));
        if let Some(span) = span_of(diagnostic.other_line, source) {
            snippet = snippet.annotation(AnnotationKind::Context.span(span).label(other_label));
        }
        group = group.element(snippet);
    }
    let notes = details.lines().map(|detail| Level::NOTE.message(detail.trim()));
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    Renderer::styled().render(&[group.elements(notes.chain(help))])
}

/// A line's bytes, without its indent or its trailing comment.
fn span_of(line: Option<u32>, text: &str) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take((line? as usize).checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?;
    let code = line.split("//").next().unwrap_or(line).trim_end();
    Some(start + code.len() - code.trim_start().len()..start + code.len())
}
