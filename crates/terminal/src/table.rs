//! Lines up columns of text that may be coloured.

use std::fmt::{self, Display, Formatter};

use unicode_width::UnicodeWidthStr;

use crate::{BOLD, paint};

/// Columns two spaces apart.
pub struct Table {
    /// `<` or `>` for each column.
    alignment: Vec<u8>,
    lines: Vec<Line>,
}

enum Line {
    Cells(Vec<String>),
    /// Text that ignores the columns.
    Heading(String),
}

impl Table {
    /// `alignment` has `<` for each column that is flush left and `>` for each that is flush
    /// right. Any further columns are flush right.
    pub fn new(alignment: &str) -> Self {
        Self { alignment: alignment.into(), lines: Vec::new() }
    }

    /// Adds a row in bold.
    pub fn header<T: Display>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.row(cells.into_iter().map(|cell| paint(BOLD, cell)));
    }

    /// Adds a row.
    pub fn row<T: Display>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.lines.push(Line::Cells(cells.into_iter().map(|cell| cell.to_string()).collect()));
    }

    /// Adds a line that runs across the columns.
    pub fn heading(&mut self, text: String) {
        self.lines.push(Line::Heading(text));
    }
}

/// The columns that a terminal gives it: two for `漢`, and none for an accent or a colour.
fn width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).map(UnicodeWidthStr::width).sum()
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let widest = |column: usize| {
            let widths = self.lines.iter().filter_map(|line| match line {
                Line::Cells(cells) => cells.get(column).map(|cell| width(cell)),
                Line::Heading(_) => None,
            });
            widths.max().unwrap_or(0)
        };
        let lay_out = |(column, cell): (usize, &String)| {
            let padding = " ".repeat(widest(column) - width(cell));
            let cell = if width(cell) == 0 { "" } else { cell };
            if self.alignment.get(column) == Some(&b'<') {
                format!("{cell}{padding}")
            } else {
                format!("{padding}{cell}")
            }
        };
        let lines = self.lines.iter().map(|line| match line {
            Line::Cells(cells) => cells
                .iter()
                .enumerate()
                .map(lay_out)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .into(),
            Line::Heading(text) => text.clone(),
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_and_accents_take_no_room_and_wide_letters_take_two() {
        let mut table = Table::new("<>");
        table.header(["name", "n"]);
        table.row(["█", "100"]);
        table.row(["李明", "2"]);
        table.row(["Zoe\u{301}", "3"]);
        assert_eq!(
            anstream::adapter::strip_str(&table.to_string()).to_string(),
            "name    n\n█     100\n李明    2\nZoe\u{301}     3"
        );
    }
}
