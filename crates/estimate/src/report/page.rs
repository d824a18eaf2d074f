//! One file's estimate, with a bar for each limit.

use std::fmt::{self, Display, Formatter};

use card::Occupancy;
use diagnostic::{Diagnostic, Listing, render};
use terminal::{ACCENT, BOLD, DIM, SLOW, Table, bar, paint, printable};

use super::{Estimated, Report};
use crate::{Estimate, KNOWN_ERROR, KnownError, Microseconds};

/// The characters that stand for the largest limit.
const BAR: f64 = 30.0;
const NEARLY_ALL: f64 = 0.8;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut parts: Vec<_> = self.launches().flat_map(|it| it.parts(&self.listing)).collect();
        if !self.earlier.is_empty() {
            let total = paint(BOLD, Microseconds(self.total_microseconds));
            parts.push(format!("The {} launches together: {total}.", self.earlier.len() + 1));
        }
        parts.push(last_words(self.has_caveats()));
        f.write_str(&parts.join("\n\n"))
    }
}

/// The usual error stands only beside a number that it holds for.
pub(super) fn last_words(has_caveats: bool) -> String {
    let KnownError { median_percent, nine_in_ten_percent } = KNOWN_ERROR;
    let error = if has_caveats {
        "Where the model cannot tell,\nits error is not known, and only a card can give the time."
            .into()
    } else {
        format!(
            "On public kernels that\nwere new to the model, half of the estimates were within \
             {median_percent}% of the measured time, and 9 in 10 within {nine_in_ten_percent}%."
        )
    };
    let what = "This is an estimate, not a measurement, and the output was not checked.";
    paint(DIM, format!("{what} {error}"))
}

impl Estimated {
    /// Its paragraphs. A doubt comes straight after the number that it is about.
    fn parts(&self, listing: &Listing) -> Vec<String> {
        let launch = paint(DIM, format!("{}\n{}", self.launch(), printable(&self.arguments)));
        let mut parts = vec![launch, self.headline()];
        parts.extend(self.warnings(listing));
        parts.extend([self.limits().to_string(), self.advice(listing), self.occupancy()]);
        parts
    }

    pub(super) fn launch(&self) -> String {
        let extent = |size: [u32; 3]| {
            let axes = size.iter().rposition(|&along| along > 1).map_or(1, |last| last + 1);
            size[..axes].iter().map(u32::to_string).collect::<Vec<_>>().join("x")
        };
        let (kernel, grid, block) =
            (printable(&self.kernel), extent(self.grid), extent(self.block));
        format!("`{kernel}` at {}: a grid of {grid}, and blocks of {block} threads", self.shape)
    }

    fn headline(&self) -> String {
        let estimate = &self.estimate;
        let (card, limit) = (printable(&estimate.card), paint(BOLD, estimate.limit));
        let time = paint(BOLD, estimate.time_in_words());
        if estimate.caveats.is_empty() {
            let speed = estimate.speed_in_words();
            format!("Estimated for the {card}: {time}, {speed}, limited by {limit}.")
        } else {
            format!(
                "The model cannot tell how long this takes on the {card}.\n\
                 Its guess is {time}, limited by {limit}."
            )
        }
    }

    pub(super) fn warnings(&self, listing: &Listing) -> Option<String> {
        let caveats = self.estimate.caveats.iter().map(|caveat| caveat.diagnostic(listing));
        let warnings: Vec<_> = self.unused_input().into_iter().chain(caveats).collect();
        render(&warnings, Some(listing))
    }

    /// No output is checked, so a grid that covers a part of the matrix would just look fast.
    fn unused_input(&self) -> Option<Diagnostic> {
        let share = self.estimate.bytes / self.input_bytes as f64;
        let message = format!(
            "it reads and writes only {:.0}% as many bytes as its input has",
            100.0 * share
        );
        let help = "Is this the right launch? See --tile and --grid.";
        (share < NEARLY_ALL).then(|| Diagnostic::warning("unused-input", message).with_help(help))
    }

    fn limits(&self) -> Table {
        let Estimate { limit: largest, limits, .. } = &self.estimate;
        let mut table = Table::new("<><");
        table.header(["limit", "time it needs"]);
        for (limit, time) in limits.iter().filter(|&(it, _)| !limits.is_beside_the_point(it)) {
            let style = if limit == *largest { SLOW } else { ACCENT };
            let name = if limit == *largest { paint(BOLD, limit) } else { limit.to_string() };
            let bar = paint(style, bar(BAR * time / limits.get(*largest)));
            table.row([name, time_or_dash(time), bar]);
        }
        table
    }

    pub(super) fn advice(&self, listing: &Listing) -> String {
        let advice = &self.estimate.advice;
        let on_a_line = advice.diagnostic(listing).and_then(|it| render(&[it], Some(listing)));
        on_a_line.unwrap_or_else(|| advice.text.clone())
    }

    fn occupancy(&self) -> String {
        let Occupancy { percent, blocks_per_sm, warps_per_sm, capped_by, block } =
            self.estimate.occupancy;
        format!(
            "Occupancy: {percent:.0}%, capped by {capped_by}. Blocks on an SM: {blocks_per_sm}. \
             Warps: {warps_per_sm}. Waves: {:.2}.\n\
             A thread takes about {} registers, and a block {} bytes of shared memory.",
            self.estimate.parallelism.waves, block.registers, block.shared_bytes
        )
    }
}

pub(super) fn time_or_dash(microseconds: f64) -> String {
    if microseconds > 0.0 { Microseconds(microseconds).to_string() } else { "-".into() }
}
