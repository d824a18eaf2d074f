//! A verdict as a person reads it: in parts for a page, and whole for a terminal.

use std::fmt::{self, Display, Formatter};

use diagnostic::{Verdict, render};
use simulator::limits;
use terminal::{BAD, BOLD, GOOD, paint, printable};

use super::Checked;
use crate::Picture;
use crate::report::Costs;

const MOST_LINES_NAMED: usize = 12;

impl Checked {
    /// Whether the costs of its lines mean anything.
    pub fn has_costs(&self) -> bool {
        Costs::count_under(self.verdict)
    }

    /// The most wasteful request of each of its lines.
    pub fn pictures(&self) -> Vec<Picture> {
        self.costs().pictures()
    }

    /// The index of the line that wastes the most, if any wastes.
    pub fn worst_line(&self) -> Option<usize> {
        self.costs().worst().filter(|_| self.has_costs())
    }

    /// A picture of a wrong output, with its legend.
    pub fn map(&self) -> Option<String> {
        let mismatch = self.mismatch.as_ref().filter(|_| self.verdict == Verdict::Wrong)?;
        (mismatch.wrong > 0).then(|| mismatch.map())
    }

    fn costs(&self) -> Costs<'_> {
        Costs { listing: self.listing(), outcome: self.outcome(), lines: &self.lines }
    }

    /// The findings alone, as plain text in the style of rustc's errors.
    pub fn describe_findings(&self) -> String {
        anstream::adapter::strip_str(&self.findings_with_map().unwrap_or_default()).to_string()
    }

    fn findings_with_map(&self) -> Option<String> {
        let map = self.map().map(|map| format!("\n\n{map}"));
        Some(render(&self.findings, Some(self.listing()))? + &map.unwrap_or_default())
    }

    /// What was launched, and at which sizes, with a line for each sentence.
    pub fn heading(&self) -> Option<String> {
        let (plan, _) = self.launches().last()?;
        let is_length =
            plan.shape.rows == 1 && !plan.arguments.iter().any(|it| it.item == launch::Item::ROWS);
        let size = if is_length { plan.shape.cols.to_string() } else { plan.shape.as_option() };
        let mut heading =
            format!("`{}` on the simulator, {} --size {size}", plan.program.name(), plan.options());
        heading.extend(self.architecture.as_ref().map(|it| format!(" --arch {it}")));
        heading.extend(self.order.as_ref().map(|it| format!(" --order {it}")));
        heading
            .extend(self.remarks.iter().chain(&self.on_sizes).map(|remark| format!("\n{remark}")));
        if !self.unchecked.is_empty() {
            heading += &format!("\nNot checked: {}.", self.unchecked.join(", "));
        }
        if !self.lines_never_run.is_empty() {
            let lines = self.lines_never_run.iter().take(MOST_LINES_NAMED).map(u32::to_string);
            let more = if self.lines_never_run.len() > MOST_LINES_NAMED { " and more" } else { "" };
            heading +=
                &format!("\nLines that never ran: {}{more}.", lines.collect::<Vec<_>>().join(", "));
        }
        Some(printable(&heading))
    }
}

impl Display for Checked {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let printed = (!self.printed.is_empty()).then(|| {
            let text = printable(self.printed.trim_end());
            format!("{}\n{text}", paint(BOLD, "The kernel printed:"))
        });
        let dropped = self.printed_too_much.then(|| {
            let limit = limits::PRINTED_BYTES >> 10;
            format!("Output past the limit of {limit} KiB was dropped; print from one thread only.")
        });
        let name = paint(BOLD, printable(&self.listing().name));
        let parts = [
            self.heading().map(|heading| format!("{name}: {heading}")),
            self.costs().of_the_file(self.verdict),
            printed,
            dropped,
            render(&self.warnings, Some(self.listing())),
            self.findings_with_map(),
            self.cell.as_ref().map(ToString::to_string),
            self.gpu.as_ref().map(|timed| timed.text.clone()),
        ];
        parts.iter().flatten().try_for_each(|part| write!(f, "{part}\n\n"))?;
        let style = if self.verdict == Verdict::Ok { GOOD.bold() } else { BAD };
        write!(f, "verdict: {}", paint(style, self.verdict))
    }
}
