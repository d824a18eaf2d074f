//! A report as a person reads it.

use std::fmt::{self, Display, Formatter};

use super::{LeftOut, Report, Row, Shown};
use crate::gpu::{Ceiling, Timing};
use crate::record::{OLDER_CODE, Yardstick};
use terminal::{ACCENT, BAD, BOLD, DIM, GOOD, SLOW, Table, paint, printable};

/// The characters that stand for the ceiling.
const BAR: f64 = 20.0;
const LONGEST_BAR_PERCENT: f64 = 125.0;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let notes = self.left_out.iter().map(|LeftOut { variant, reason }| {
            paint(SLOW, format!("{variant} is left out: {reason}. --device sim runs it."))
        });
        let notes = notes.collect::<Vec<_>>().join("\n");
        let Some(first) = self.results.first().map(|row| row.shape) else {
            return f.write_str(&notes);
        };
        // The transposes share a matrix. Other jobs each name their own in the table.
        let at = if self.only_moves() { format!(" at {first}") } else { String::new() };
        if let Some(card) = &self.card {
            writeln!(
                f,
                "Running on the {} (driver {}), because {}.",
                paint(BOLD, &card.name),
                card.driver,
                self.reason
            )?;
            writeln!(
                f,
                "Validated and timed{at}. Sectors and conflicts are the simulator's counts."
            )?;
        } else {
            writeln!(f, "Running on the {}, because {}.", paint(BOLD, "simulator"), self.reason)?;
            writeln!(f, "Validated and counted{at}. Timing needs a GPU.")?;
        }
        let mut recorded: Vec<_> = self.results.iter().filter_map(Row::any_recorded).collect();
        recorded.sort_by_key(|recorded| std::cmp::Reverse(recorded.shape));
        recorded.dedup_by_key(|recorded| recorded.shape);
        if let Some(first) = recorded.first() {
            let shapes: Vec<_> =
                recorded.iter().map(|recorded| recorded.shape.to_string()).collect();
            let at = match self.only_moves() {
                true => shapes.join(" or, if ragged, "),
                false => "the second size in each heading".into(),
            };
            writeln!(f, "The speeds were recorded on an {} at {at}.", first.card)?;
        }
        write!(f, "\n{}", self.table())?;

        for ceiling in self.ceilings.iter().filter(|ceiling| ceiling.fits_in_l2) {
            let warning = format!(
                "A {} matrix fits in L2, so its speeds are the cache's more than the memory's.",
                self.matrix_of(ceiling)
            );
            write!(f, "\n\n{}", paint(SLOW, warning))?;
        }
        if !notes.is_empty() {
            write!(f, "\n\n{notes}")?;
        }
        for row in &self.results {
            if let Some(failure) = &row.failure {
                write!(f, "\n\n{} {}: {}", paint(BAD, "failed:"), row.variant, printable(failure))?;
            }
            if let Some(estimate) = &row.estimate {
                let name = paint(BOLD, row.variant);
                write!(f, "\n\n{name} is not the kernel that was recorded.\n{estimate}")?;
            }
            if let Some(explanation) = &row.explanation {
                write!(f, "\n\n{}\n{explanation}", paint(BOLD, format!("── {} ──", row.variant)))?;
            }
        }
        self.experiments.iter().try_for_each(|sheet| write!(f, "\n\n{sheet}"))?;
        if !self.hints.is_empty() {
            write!(f, "\n\n{}", paint(DIM, self.hints.join("\n")))?;
        }
        Ok(())
    }
}

impl Report {
    /// Whether every row only moves a matrix.
    fn only_moves(&self) -> bool {
        self.results.iter().all(|row| row.workload.moves().is_some())
    }

    /// What stands after an episode's title: its sizes, and the peer that it is set against.
    fn particulars(&self, row: &Row) -> String {
        if self.only_moves() && row.shape == self.results[0].shape {
            return String::new();
        }
        let mut parts = vec![row.shape.to_string()];
        if let Some(recorded) = row.any_recorded().filter(|_| !self.only_moves()) {
            parts.push(recorded.shape.to_string());
            if let Some(Yardstick::Peer(peer)) = &row.yardstick {
                parts.push(format!("peer: {peer}"));
            }
        }
        format!(" ({})", parts.join("; "))
    }

    /// The matrix that a ceiling was read for, as `1024 x 1024` or `1024 x 1024 x 2-byte`.
    fn matrix_of(&self, ceiling: &Ceiling) -> String {
        match self.results.iter().find(|row| row.is_set_against(ceiling)) {
            Some(Row { shape, element_bytes: Some(bytes), .. }) => {
                format!("{shape} x {bytes}-byte")
            }
            _ => ceiling.shape.to_string(),
        }
    }

    fn table(&self) -> Table {
        let mut table = Table::new(if self.card.is_some() { "<<>>>>>>><" } else { "<<>>>>><" });
        // Most rows share one unit and one kind of yardstick. Any other row names its own.
        let unit = self.results.iter().find_map(Row::speed).map_or("GB/s", |speed| speed.unit);
        let has_peer = |row: &Row| matches!(row.yardstick, Some(Yardstick::Peer(_)));
        let against = match self.results.iter().filter(|row| has_peer(row)).count() {
            0 => "ceiling",
            some if some < self.results.len() => "ceiling or peer",
            _ => "peer",
        };
        let (above, below): (&[&str], &[&str]) = match self.card {
            Some(_) => (&["median", "", "", "% of"], &["µs", "spread", unit, against]),
            None => (&["recorded", "% of"], &[unit, against]),
        };
        table.header([&["", "", "sectors/", "sectors/", "bank"], above].concat());
        table.header([&["kernel", "check", "load", "store", "conflict"], below].concat());

        for ceiling in &self.ceilings {
            table.heading(format!("{}  {}", paint(BOLD, "ceiling"), self.matrix_of(ceiling)));
            for (name, timing) in
                [("memcpy", ceiling.memcpy), ("copy, 16 bytes a thread", ceiling.copy16)]
            {
                let label = [format!("  {name}"), paint(GOOD, "exact")];
                let no_counts = [String::new(), String::new(), String::new()];
                let shown = Shown::new(timing, Some(timing.percent_of(&ceiling.faster())));
                table.row(
                    [&label[..], &no_counts, &time(Some(timing)), &speed(Some(shown), unit)]
                        .concat(),
                );
            }
        }
        for rows in self.results.chunk_by(|a, b| (a.episode, a.baseline) == (b.episode, b.baseline))
        {
            let Row { episode, title, baseline, .. } = rows[0];
            table.heading(if baseline {
                paint(BOLD, "earlier")
            } else {
                format!("{}  {title}{}", paint(BOLD, episode), self.particulars(&rows[0]))
            });
            for row in rows {
                let time = if self.card.is_some() { &time(row.timing)[..] } else { &[] };
                let [rate, percent, mut bar] = speed(row.speed(), unit);
                if row.recorded_for_older_code.is_some() {
                    bar = paint(SLOW, OLDER_CODE);
                }
                table.row([&counts(row)[..], time, &[rate, percent, bar]].concat());
            }
        }
        table
    }
}

fn counts(row: &Row) -> [String; 5] {
    let sectors =
        |average: Option<f64>| average.map_or("-".into(), |average| format!("{average:.1}"));
    let conflict = match row.traffic.conflict_degree {
        None => "-".into(),
        Some(1.0) => paint(GOOD, "none"),
        Some(degree) => paint(SLOW, format!("{}-way", (degree * 10.0).round() / 10.0)),
    };
    let passed = if row.workload.is_exact() { "exact" } else { "close" };
    let check = if row.exact { paint(GOOD, passed) } else { paint(BAD, "FAILED") };
    [
        format!("  {}", row.variant),
        check,
        sectors(row.traffic.load_sectors_per_request),
        sectors(row.traffic.store_sectors_per_request),
        conflict,
    ]
}

fn time(timing: Option<Timing>) -> [String; 2] {
    timing.map_or(["-".into(), "-".into()], |timing| {
        [format!("{:.1}", timing.median_us), format!("{:.1}%", timing.spread_percent)]
    })
}

/// The rate, its percent and a bar. `usual_unit` is the one in the table's header.
fn speed(speed: Option<Shown>, usual_unit: &str) -> [String; 3] {
    let Some(Shown { rate, unit, percent }) = speed else { return ["-", "-", ""].map(Into::into) };
    let rate = if unit == usual_unit { format!("{rate:.0}") } else { format!("{rate:.0} {unit}") };
    let Some(percent) = percent else { return [rate, "-".into(), String::new()] };
    let bar = terminal::bar(percent.min(LONGEST_BAR_PERCENT) / 100.0 * BAR);
    [rate, format!("{percent:.1}"), paint(ACCENT, bar)]
}
