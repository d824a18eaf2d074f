//! Moodle's grading worksheet, as `gradingtable.php` writes it and `importgradeslib.php` reads it.

use anyhow::{Context, Result, ensure};

use super::{Entry, Gradebook, cells_under, points_in, put_first};
use crate::grade::platform::Platform;
use crate::grade::sheet::Row;

/// Moodle finds these by their exact spelling, in the language of whoever uploads the file.
const IMPORTED: [&str; 4] = ["Identifier", "Grade", "Last modified (grade)", "Feedback comments"];

/// `None` if these rows are not Moodle's.
pub fn read(rows: &[Row], column: Option<&str>) -> Option<Result<Gradebook>> {
    let heading = column.unwrap_or("Grade");
    let (header, below) = rows[rows.iter().position(|it| it.column(heading).is_some())?..]
        .split_first()
        .filter(|(header, _)| column.is_some() || header.column("Identifier").is_some())?;
    Some(gradebook(header.clone(), below, header.column(heading)?))
}

pub fn ids(rows: &[Row]) -> Option<Result<Vec<String>>> {
    let gradebook = read(rows, None)?;
    Some(gradebook.map(|it| it.students.into_iter().map(|entry| entry.id).collect()))
}

fn gradebook(mut header: Row, below: &[Row], grade_column: usize) -> Result<Gradebook> {
    let is_english = header.column("Identifier").is_some();
    ensure!(
        !is_english || header.column("Last modified (grade)").is_some(),
        "Moodle needs its column `Last modified (grade)`; download the worksheet again"
    );
    let mut columns = put_first(&IMPORTED, &mut header);
    columns.sort();
    // In any language the identifier comes first, then the name, and the maximum follows the grade.
    let id_column = header.column("Identifier").unwrap_or(columns[0]);
    let name_column = header.column("Full name").unwrap_or(id_column + 1);
    let most_column = header.column("Maximum grade").or(header.column("Scale"));
    let most_column = most_column.or((!is_english).then_some(grade_column + 1));

    let (mut students, mut out_of) = (Vec::new(), None);
    // A row of totals has no number in its first cell.
    for row in below.iter().filter(|row| row.cell(id_column).contains(char::is_numeric)) {
        let identifier = row.cell(id_column);
        let id = participant(identifier).with_context(|| {
            format!("line {} has `{identifier}` where `Participant 123` belongs", row.line)
        })?;
        let most = most_column.map_or(Ok(None), |column| points_in(row, column))?;
        ensure!(
            students.is_empty() || most == out_of,
            "line {} has another maximum grade than the lines above it",
            row.line
        );
        out_of = most;
        let can_change = cells_under(&["Grade can be changed"], &header, row).concat();
        students.push(Entry {
            row: row.clone(),
            name: row.cell(name_column).into(),
            id: id.into(),
            other_names: cells_under(&["Group", "Email address", "Username"], &header, row),
            locked: can_change.eq_ignore_ascii_case("no").then_some("Moodle has locked the grade"),
        });
    }
    let head = vec![header];
    Ok(Gradebook { platform: Platform::Moodle, head, students, columns, grade_column, out_of })
}

/// The number in `Participant 123`.
fn participant(identifier: &str) -> Option<&str> {
    let word = identifier.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_whole = !word.is_empty() && !word.contains(char::is_numeric);
    is_whole.then(|| &identifier[word.len()..])
}
