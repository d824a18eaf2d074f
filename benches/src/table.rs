//! Reads CSV as people and spreadsheets save it.

use anyhow::{Context, Result, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

/// The rows below a header. Blank ones are left out.
pub struct Table {
    /// In lower case.
    header: Vec<String>,
    records: Vec<StringRecord>,
}

/// One row, whose cells go by the name of their column.
pub struct Row<'a> {
    header: &'a [String],
    record: &'a StringRecord,
}

impl Table {
    /// The header is the first line that has all of `columns`, in any order.
    pub fn find(text: &str, columns: &[&str]) -> Option<Self> {
        let delimiter =
            csv_nose::Sniffer::new().sniff_bytes(text.as_bytes()).ok()?.dialect.delimiter;
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let mut records = builder.from_reader(text.as_bytes()).into_records().flatten();
        let header = records
            .by_ref()
            .map(|record| Vec::from_iter(record.iter().map(str::to_lowercase)))
            .find(|header| columns.iter().all(|&column| header.iter().any(|it| it == column)))?;
        let records = records.filter(|record| record.iter().any(|cell| !cell.is_empty()));
        Some(Self { header, records: records.collect() })
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.records.iter().map(|record| Row { header: &self.header, record })
    }
}

impl Row<'_> {
    /// Empty if the row is too short. `None` if the table has no such column.
    pub fn cell(&self, column: &str) -> Option<&str> {
        let index = self.header.iter().position(|name| name == column)?;
        Some(self.record.get(index).unwrap_or_default())
    }

    /// A whole number above 0.
    pub fn size(&self, column: &str) -> Result<usize> {
        let text = self.cell(column).unwrap_or_default();
        let size = whole_number(text).filter(|&size| size > 0);
        size.with_context(|| {
            format!("`{column}` is `{text}`; make it a whole number above 0, in digits only")
        })
    }

    /// Whole numbers such as `2x3x4`, `0 2 1` or `(0, 2, 1)`.
    pub fn list(&self, column: &str) -> Result<Vec<usize>> {
        let text = self.cell(column).unwrap_or_default();
        let parts = text.split(|it: char| it.is_whitespace() || "xX×*,()[]".contains(it));
        let numbers: Option<Vec<_>> =
            parts.filter(|part| !part.is_empty()).map(whole_number).collect();
        numbers.filter(|numbers| !numbers.is_empty()).with_context(|| {
            format!("`{column}` is `{text}`; list whole numbers, as in 2x3x4 or 0 2 1")
        })
    }

    /// Cells past the header's end mean that a delimiter stood inside a cell, with no quotes.
    pub fn ensure_it_fits_the_header(&self) -> Result<()> {
        ensure!(
            self.record.iter().skip(self.header.len()).all(str::is_empty),
            "it has more cells than the header; put quotes around a cell that has commas in it"
        );
        Ok(())
    }
}

/// Spreadsheets write 4 as `4.0` or `4,00`. But `4.000` is four thousand in some countries.
fn whole_number(text: &str) -> Option<usize> {
    let (whole, decimals) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let are_zeros = decimals.len() != 3 && decimals.bytes().all(|digit| digit == b'0');
    whole.parse().ok().filter(|_| are_zeros)
}
