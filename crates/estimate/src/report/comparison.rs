//! Two versions of a kernel, side by side.

use std::fmt::{self, Display, Formatter};

use card::rounded;
use serde::Serialize;
use terminal::{BOLD, DIM, Table, paint, printable};

use super::page::{last_words, time_or_dash};
use super::{FORMAT_VERSION, Report};
use crate::{Estimate, Limit, Microseconds};

/// A smaller change than this may be the model's own error.
const TRUSTED_CHANGE: f64 = 0.2;

/// What `episodes estimate` says of two files.
#[derive(Serialize)]
pub struct Comparison {
    format_version: u32,
    estimated: bool,
    first: Report,
    second: Report,
    /// The first's time divided by the second's.
    speedup: f64,
    /// Whether they differ by more than a fifth, and neither has a caveat.
    is_clear: bool,
    /// The limit that changed the most, if one changed by that much.
    moved: Option<Limit>,
}

impl Comparison {
    /// `second` is the newer version.
    pub fn new(first: Report, second: Report) -> Self {
        let times = [&first, &second].map(|report| report.total_microseconds);
        let is_clear = differ(times) && !first.has_caveats() && !second.has_caveats();

        // A limit far under the largest changes nothing, so only the two largest are looked at.
        let limits = [&first, &second].map(|report| report.main().estimate.limit);
        let gap = |limit: &Limit| (first.needs(*limit) - second.needs(*limit)).abs();
        let changed = limits.into_iter().filter(|&it| differ([first.needs(it), second.needs(it)]));
        let moved = changed.max_by(|a, b| gap(a).total_cmp(&gap(b)));
        let speedup = rounded(times[0] / times[1]);
        let format_version = FORMAT_VERSION;
        Self { format_version, estimated: true, first, second, speedup, is_clear, moved }
    }

    fn both(&self) -> [&Report; 2] {
        [&self.first, &self.second]
    }

    fn table(&self) -> Table {
        let mut table = Table::new("<>>");
        table.header(["limit", "A", "B"]);
        let launches = || self.both().into_iter().flat_map(Report::launches);
        let matters = |&(limit, _): &(Limit, f64)| {
            !launches().all(|launch| launch.estimate.limits.is_beside_the_point(limit))
        };
        for (limit, _) in self.first.last.estimate.limits.iter().filter(matters) {
            let [a, b] = self.both().map(|report| {
                let time = time_or_dash(report.needs(limit));
                if report.main().estimate.limit == limit { paint(BOLD, time) } else { time }
            });
            table.row([limit.to_string(), a, b]);
        }
        let mut row = |name: &str, [a, b]: [String; 2]| table.row([name.into(), a, b]);
        row("in all", self.both().map(|it| paint(BOLD, it.time_in_words())));
        let of_main =
            |cell: fn(&Estimate) -> String| self.both().map(|it| cell(&it.main().estimate));
        if self.both().iter().all(|it| it.main().estimate.arithmetic.is_some()) {
            let speed = |it: &Estimate| format!("{:.1}", it.arithmetic.map_or(0.0, |it| it.tflops));
            row("TFLOP/s", of_main(speed));
        }
        row("occupancy", of_main(|it| format!("{:.0}%", it.occupancy.percent)));
        row("registers", of_main(|it| it.occupancy.block.registers.to_string()));
        table
    }

    fn which_is_faster(&self) -> String {
        let change = match self.speedup {
            1.0.. => format!("{:.2} times as fast as A", self.speedup),
            _ => format!("{:.2} times as slow as A", self.speedup.recip()),
        };
        if self.is_clear {
            format!("B is {}.", paint(BOLD, change))
        } else if self.both().iter().any(|report| report.has_caveats()) {
            format!("The model cannot tell which is faster. Its guess is that B is {change}.")
        } else {
            "A and B are within a fifth of each other, so only a card can tell them apart.".into()
        }
    }

    fn what_moved(&self) -> String {
        let [before, after] = self.both().map(|report| report.main().estimate.limit);
        let mut text = if before == after {
            format!("Both are limited by {before}.")
        } else {
            format!("The limit moved from {} to {}.", paint(BOLD, before), paint(BOLD, after))
        };
        if let Some(limit) = self.moved {
            let [a, b] = self.both().map(|report| Microseconds(report.needs(limit)));
            text += &format!("\nThe time for {limit} went from {a} to {b}.");
        }
        text
    }
}

fn differ([a, b]: [f64; 2]) -> bool {
    a.max(b) > a.min(b) * (1.0 + TRUSTED_CHANGE)
}

impl Report {
    /// The microseconds that one limit would set, in all launches together.
    fn needs(&self, limit: Limit) -> f64 {
        self.launches().map(|launch| launch.estimate.limits.get(limit)).sum()
    }

    fn time_in_words(&self) -> String {
        let doubt = if self.has_caveats() { "perhaps " } else { "" };
        format!("{doubt}{}", Microseconds(self.total_microseconds))
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut launches = Vec::new();
        for (letter, report) in ["A", "B"].into_iter().zip(self.both()) {
            launches.push(format!("{letter}: {}", printable(&report.listing.name)));
            launches.extend(report.launches().map(|launch| format!("   {}", launch.launch())));
        }
        let card = printable(&self.first.last.estimate.card);
        let mut parts = vec![
            paint(DIM, launches.join("\n")),
            format!("Estimated for the {card}:"),
            self.table().to_string(),
            format!("{}\n{}", self.which_is_faster(), self.what_moved()),
        ];
        if self.first.last.shape != self.second.last.shape {
            parts.push("They work on different sizes. Give --size to compare them fairly.".into());
        }
        for report in self.both() {
            parts.extend(report.launches().filter_map(|it| it.warnings(&report.listing)));
        }
        parts.push(format!("For B:\n{}", self.second.main().advice(&self.second.listing)));
        parts.push(last_words(self.both().iter().any(|report| report.has_caveats())));
        f.write_str(&parts.join("\n\n"))
    }
}
