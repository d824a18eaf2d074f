//! What each line costs, as text: the annotated source, and a picture of the worst line.

use std::fmt::Display;

use diagnostic::{Listing, Verdict, shown};
use simulator::{Outcome, Site, Uncounted};
use terminal::{BOLD, DIM, GOOD, SLOW, paint};

use super::{Line, Picture, line_of, lines, picture};

/// A longer file is shown only around the lines that touch memory.
const WHOLE_FILE: usize = 80;
const CONTEXT: usize = 2;

/// The costs of one launch.
pub(crate) struct Costs<'a> {
    pub listing: &'a Listing,
    pub outcome: &'a Outcome,
    pub lines: &'a [Line],
}

impl Costs<'_> {
    /// With the whole file, if that is short.
    pub fn of_the_file(&self, verdict: Verdict) -> Option<String> {
        self.text(verdict, self.listing.text.trim_end().lines().count() <= WHOLE_FILE)
    }

    /// With only the kernel's own lines.
    pub fn of_the_kernel(&self, verdict: Verdict) -> Option<String> {
        self.text(verdict, false)
    }

    fn text(&self, verdict: Verdict, is_whole: bool) -> Option<String> {
        Self::count_under(verdict)
            .then(|| format!("{}\n{}", self.annotated_source(is_whole), self.worst_line()))
    }

    /// The counts of a kernel that stopped short would mislead.
    pub fn count_under(verdict: Verdict) -> bool {
        matches!(verdict, Verdict::Ok | Verdict::Wrong | Verdict::Race | Verdict::Uninitialized)
    }

    /// The index of the line that wastes the most, if any wastes.
    pub fn worst(&self) -> Option<usize> {
        let wasteful = self.lines.iter().enumerate().rev().filter(|(_, it)| it.actual > it.ideal);
        let worst = wasteful.max_by_key(|(_, line)| {
            // A partly written sector costs more than a partly read one.
            // So a near tie goes to a store.
            let is_global_store = (&*line.space, line.access) == ("global", "store");
            (line.actual - line.ideal) * if is_global_store { 10 } else { 9 }
        });
        worst.map(|(index, _)| index)
    }

    /// The worst request of each line.
    pub fn pictures(&self) -> Vec<Picture> {
        let sites = self.lines.iter().filter_map(|line| Some((line.line, self.worst_site(line)?)));
        sites.map(|(line, site)| Picture::new(line, site.space, &site.worst)).collect()
    }

    fn worst_site(&self, line: &Line) -> Option<&Site> {
        let sites = self.outcome.sites.iter().rev().filter(|site| {
            (line_of(self.listing, site.location), lines::name(site.access), site.space.to_string())
                == (line.line, line.access, line.space.clone())
        });
        sites.max_by_key(|site| site.cost.waste())
    }

    fn annotated_source(&self, is_whole: bool) -> String {
        let source: Vec<_> = self.listing.text.trim_end().lines().collect();
        let mut wanted = vec![is_whole; source.len()];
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
        let Some(worst) = self.worst().map(|index| &self.lines[index]) else {
            return self.nothing_wasted().into();
        };
        let place = worst.line.map_or("in a header".into(), |line| format!("on line {line}"));
        let picture = self.worst_site(worst).map(picture::draw).unwrap_or_default();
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

    /// TMA and `wgmma` read whole rows by themselves, so they have no lanes that could waste.
    fn nothing_wasted(&self) -> &'static str {
        if self.outcome.uncounted.iter().any(|(_, kind)| *kind == Uncounted::Constant) {
            "The accesses of `__constant__` memory are not counted, and may waste time. \
             No other access does."
        } else {
            "No access costs more than its ideal."
        }
    }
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
