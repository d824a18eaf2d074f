//! Reads a table, however a spreadsheet saved it.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use calamine::{Data, Reader};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const MOST_BYTES: u64 = 32 << 20;
const WORKBOOKS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];

/// A row that is not empty.
#[derive(Clone)]
pub struct Row {
    /// Its line in the file, from 1.
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    /// A row may end early, and the cells that it lacks are empty.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The column with this heading, in any letter case.
    pub fn column(&self, heading: &str) -> Option<usize> {
        self.cells.iter().position(|cell| same_words(cell, heading))
    }
}

pub fn same_words(a: &str, b: &str) -> bool {
    let words = |text: &str| text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    words(a) == words(b)
}

/// The tables that a file may hold: one for each sheet of a workbook, or for each separator of a
/// text file. Only the caller knows the headings that tell which is meant.
pub fn tables(path: &Path) -> Result<Vec<Vec<Row>>> {
    let file = path.metadata()?;
    ensure!(file.is_file(), "it is not a regular file");
    ensure!(file.len() <= MOST_BYTES, "it is over the limit of {} MiB", MOST_BYTES >> 20);
    let bytes = std::fs::read(path)?;
    let extension = path.extension().unwrap_or_default();
    if WORKBOOKS.iter().any(|workbook| extension.eq_ignore_ascii_case(workbook)) {
        return sheets(bytes).context("it is not a whole workbook; save it again, or as CSV");
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    let text = detector.guess(None, Utf8Detection::Allow).decode(&bytes).0;
    ensure!(!text.contains('\0'), "it is not text; save it as CSV in UTF-8");
    b",;\t".iter().map(|&separator| split(text.trim_end_matches('\u{1a}'), separator)).collect()
}

fn split(text: &str, separator: u8) -> Result<Vec<Row>> {
    // After a space, the reader would take an opening quote for part of the cell.
    let (mark, mut is_quoted) = (char::from(separator), false);
    let unpadded: String = (text.split_inclusive('"'))
        .flat_map(|part| {
            let before_quote = part.strip_suffix('"').unwrap_or(part).trim_end_matches(' ');
            let opens_a_cell = !is_quoted && part.ends_with('"') && before_quote.ends_with(mark);
            is_quoted = !is_quoted;
            if opens_a_cell { [before_quote, "\""] } else { [part, ""] }
        })
        .collect();
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    for record in reader.from_reader(unpadded.as_bytes()).records() {
        let record = record?;
        let line = record.position().map_or(0, |position| position.line() as usize);
        rows.extend(row(line, record.iter().map(String::from)));
    }
    Ok(rows)
}

fn sheets(bytes: Vec<u8>) -> Result<Vec<Vec<Row>>> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let table = |(_, sheet): (String, calamine::Range<Data>)| {
        let first = sheet.start().map_or(0, |(row, _)| row as usize) + 1;
        let rows = (first..).zip(sheet.rows());
        rows.filter_map(|(line, cells)| row(line, cells.iter().map(as_text))).collect()
    };
    Ok(workbook.worksheets().into_iter().map(table).collect())
}

fn as_text(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}")
        }
        cell => cell.to_string(),
    }
}

fn row(line: usize, cells: impl Iterator<Item = String>) -> Option<Row> {
    let cells: Vec<String> = cells.map(|cell| cell.trim().into()).collect();
    cells.iter().any(|cell| !cell.is_empty()).then_some(Row { line, cells })
}

/// An ID without what a spreadsheet adds to it: quotes, or decimals and thousands marks.
pub fn plain_id(cell: &str) -> Result<String> {
    let id = cell.trim_start_matches('=').trim_matches(['"', '\'', '“', '”', '‘', '’', ' ']);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let has_exponent = id.to_lowercase().split_once("e+").is_some_and(|(digits, power)| {
        is_digits(&digits.replace(['.', ','], "")) && is_digits(power)
    });
    ensure!(!has_exponent, "a spreadsheet has rounded the ID `{id}`; format that column as text");
    let endings = [".0", ",0", ".00", ",00"];
    let whole = endings.iter().find_map(|ending| id.strip_suffix(ending)).unwrap_or(id);
    let groups: Vec<_> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_number = groups.iter().all(|group| is_digits(group))
        && (groups.len() == 1 || groups[0].len() <= 3)
        && groups[1..].iter().all(|group| group.len() == 3);
    Ok(if is_number { groups.concat() } else { id.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_loses_only_what_a_spreadsheet_added() {
        for written in ["12345", "\"12345\"", "“12345”", "'12345", "12345.0", "12,345", "12.345,00"]
        {
            assert_eq!(plain_id(written).unwrap(), "12345", "{written}");
        }
        for kept in ["007", "a.b@c.org", "2024.123", "o'neil", "1e5"] {
            assert_eq!(plain_id(kept).unwrap(), kept);
        }
        assert!(plain_id("1.23457E+13").is_err());
    }

    #[test]
    fn a_space_before_a_quoted_cell_is_not_part_of_it() {
        let rows = split("1, \"Last, First\", \"say, \"\"a\"\"\"\n\n2", b',').unwrap();
        assert_eq!(rows[0].cells, ["1", "Last, First", "say, \"a\""]);
        assert_eq!(rows[1].cells, ["2"]);
    }
}
