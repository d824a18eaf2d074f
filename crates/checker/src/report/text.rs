//! The parts of a report as text: the annotated source, the worst line, warnings and findings.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use simulator::Outcome;
use terminal::{BOLD, DIM, GOOD, SLOW, paint, printable};

use super::{Line, lines, picture};
use crate::{Finding, Listing, Verdict, Warning};

/// A longer file is shown only around the lines that touch memory.
const WHOLE_FILE: usize = 80;
const CONTEXT: usize = 2;
const LONGEST_LINE: usize = 160;
const MOST_FINDINGS: usize = 6;

/// What there is to show of one launch. Each part is `None` if it would be empty.
pub(crate) struct View<'a> {
    pub listing: &'a Listing,
    pub outcome: &'a Outcome,
    pub lines: &'a [Line],
    pub findings: &'a [Finding],
    pub warnings: &'a [Warning],
}

impl View<'_> {
    pub fn costs(&self, verdict: Verdict) -> Option<String> {
        // The counts of a kernel that stopped short would mislead.
        matches!(verdict, Verdict::Ok | Verdict::Wrong | Verdict::Race | Verdict::Uninitialized)
            .then(|| format!("{}\n{}", self.annotated_source(), self.worst_line()))
    }

    pub fn findings(&self, in_colour: bool) -> Option<String> {
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        let messages = self.findings.iter().map(|finding| Message {
            level: Level::ERROR,
            kind: finding.kind.to_string(),
            text: &finding.message,
            places: [(finding.line, &finding.labels[0]), (finding.other_line, &finding.labels[1])],
            help: finding.help.as_deref(),
        });
        self.render(messages, &renderer)
    }

    pub fn warnings(&self) -> Option<String> {
        let messages = self.warnings.iter().map(|warning| Message {
            level: Level::WARNING,
            kind: warning.kind.into(),
            text: &warning.message,
            places: [(warning.line, ""), (None, "")],
            help: warning.help.as_deref(),
        });
        self.render(messages, &Renderer::styled())
    }

    fn render<'a>(
        &self,
        messages: impl ExactSizeIterator<Item = Message<'a>>,
        renderer: &Renderer,
    ) -> Option<String> {
        let count = Some(messages.len()).filter(|&count| count > 0)?;
        // Long lines are cut, since the renderer's work grows with their length.
        let text: String =
            self.listing.text.lines().flat_map(|line| [shown(line), "\n".into()]).collect();
        let name = printable(&self.listing.name);
        let mut parts: Vec<_> = messages
            .take(MOST_FINDINGS)
            .map(|message| message.render(&name, &text, renderer))
            .collect();
        if count > MOST_FINDINGS {
            parts.push(format!("and {} more", count - MOST_FINDINGS));
        }
        Some(parts.join("\n\n"))
    }

    fn annotated_source(&self) -> String {
        let source: Vec<_> = self.listing.text.trim_end().lines().collect();
        let mut wanted = vec![source.len() <= WHOLE_FILE; source.len()];
        for line in self.lines.iter().filter_map(|line| line.line) {
            let index = (line as usize).saturating_sub(1);
            wanted
                .iter_mut()
                .take(index + CONTEXT + 1)
                .skip(index.saturating_sub(CONTEXT))
                .for_each(|wanted| *wanted = true);
        }
        let gutter = |number: &dyn Display| paint(DIM, format!("{number:>4} │"));
        let mut listing = String::new();
        for (index, text) in source.iter().enumerate() {
            if wanted[index] {
                let text = shown(text);
                listing += format!("{} {text}", gutter(&(index + 1))).trim_end();
                listing += "\n";
                let indent = &text[..text.len() - text.trim_start().len()];
                let first = self.lines.partition_point(|line| line.line < Some(index as u32 + 1));
                for line in self.lines[first..]
                    .iter()
                    .take_while(|line| line.line == Some(index as u32 + 1))
                {
                    listing += &format!("{} {indent}{}\n", gutter(&""), annotation(line));
                }
            } else if index > 0 && wanted[index - 1] {
                listing += &format!("{}\n", gutter(&"..."));
            }
        }
        for line in self
            .lines
            .iter()
            .filter(|line| line.line.is_none_or(|line| line as usize > source.len()))
        {
            listing += &format!("{} in a header: {}\n", gutter(&""), annotation(line));
        }
        listing
    }

    fn worst_line(&self) -> String {
        let Some(worst) =
            self.lines.iter().rev().filter(|line| line.actual > line.ideal).max_by_key(|line| {
                // A partly written sector costs more than a partly read one, so a near tie goes to a store.
                let is_global_store = (&*line.space, line.access) == ("global", "store");
                (line.actual - line.ideal) * if is_global_store { 10 } else { 9 }
            })
        else {
            return "No access costs more than its ideal.".into();
        };
        let sites = self.outcome.sites.iter().rev().filter(|site| {
            (
                crate::line_of(self.listing, site.location),
                lines::name(site.access),
                site.space.to_string(),
            ) == (worst.line, worst.access, worst.space.clone())
        });
        let place = worst.line.map_or("in a header".into(), |line| format!("on line {line}"));
        let picture =
            sites.max_by_key(|site| site.cost.waste()).map(picture::draw).unwrap_or_default();
        format!(
            "{}\n\n{picture}",
            paint(
                BOLD,
                format!(
                    "The {} {} {place} wastes the most. One warp's request:",
                    worst.space, worst.access
                )
            )
        )
    }
}

fn shown(line: &str) -> String {
    printable(&line.chars().take(LONGEST_LINE).collect::<String>()).replace('\t', "    ")
}

fn annotation(line: &Line) -> String {
    let [actual, ideal] =
        [line.actual, line.ideal].map(|total| total as f64 / line.requests as f64);
    let text = format!(
        "└ {} {}: {actual:.1} {} a request, ideal {ideal:.1}",
        line.space, line.access, line.unit
    );
    paint(if line.actual > line.ideal { SLOW } else { GOOD }, text)
}

/// A finding or a warning, in the style of rustc.
struct Message<'a> {
    level: Level<'static>,
    kind: String,
    text: &'a str,
    /// Its own line and another one, each with the words to put under it.
    places: [(Option<u32>, &'a str); 2],
    help: Option<&'a str>,
}

impl Message<'_> {
    fn render(self, name: &str, source: &str, renderer: &Renderer) -> String {
        let (text, help) = (printable(self.text), self.help.map(printable));
        let (title, details) = text.split_once('\n').unwrap_or((&text, ""));
        let mut group = Group::with_title(self.level.primary_title(title).id(self.kind));
        let [(line, label), (other_line, other_label)] = self.places;
        if let Some(span) = span_of(line, source) {
            let mut snippet = Snippet::source(source)
                .path(name)
                .annotation(AnnotationKind::Primary.span(span).label(label));
            if let Some(span) = span_of(other_line, source) {
                snippet = snippet.annotation(AnnotationKind::Context.span(span).label(other_label));
            }
            group = group.element(snippet);
        }
        let notes = details.lines().map(|detail| Level::NOTE.message(detail.trim()));
        renderer.render(&[
            group.elements(notes.chain(help.iter().map(|help| Level::HELP.message(help))))
        ])
    }
}

/// A line's bytes, without its indent or its trailing comment.
fn span_of(line: Option<u32>, text: &str) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take((line? as usize).checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?;
    let code = line.split("//").next().unwrap_or(line).trim_end();
    Some(start + code.len() - code.trim_start().len()..start + code.len())
}
