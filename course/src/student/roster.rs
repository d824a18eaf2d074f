//! The students' IDs, from a plain list or from a table.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::grade::gradebook::Gradebook;
use crate::grade::sheet::{self, Row, plain_id};

/// Headings of the column that holds the IDs, the likeliest first.
const HEADINGS: [&str; 14] = [
    "id",
    "ids",
    "student id",
    "student ids",
    "student number",
    "sid",
    "user id",
    "identifier",
    "username",
    "login",
    "email",
    "student",
    "students",
    "name",
];

pub fn read(path: &Path) -> Result<Vec<String>> {
    let ids = sheet::tables(path).and_then(|tables| ids_in(&tables));
    let ids = ids.with_context(|| format!("cannot use {}", path.display()))?;
    ensure!(!ids.is_empty(), "{} names no student; put an ID on each line", path.display());
    Ok(ids)
}

fn ids_in(tables: &[Vec<Row>]) -> Result<Vec<String>> {
    if let Some(ids) = Gradebook::ids_in(tables) {
        return ids;
    }
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let width = |rows: &&Vec<Row>| rows.iter().map(filled).sum::<usize>();
    let length = |rows: &&Vec<Row>| rows.iter().flat_map(|it| &it.cells).map(String::len).sum();
    // The right separator makes the most cells, and leaves the fewest marks in them.
    let rank = |rows: &&Vec<Row>| (width(rows), std::cmp::Reverse::<usize>(length(rows)));
    let rows = tables.iter().max_by_key(rank).into_iter().flatten();
    let rows: Vec<_> = rows.filter(|row| !is_remark(row.cell(0))).collect();

    let mut ids = Vec::new();
    if let Some((header, column)) = heading(&rows) {
        for row in rows[header + 1..].iter().filter(|row| !row.cell(column).is_empty()) {
            ids.push(plain_id(row.cell(column))?);
        }
        return Ok(ids);
    }
    for row in rows {
        if filled(row) > 1 {
            bail!("line {} has several cells; put the heading `ID` above the IDs", row.line);
        }
        ids.push(plain_id(&row.cells.concat())?);
    }
    if let [first, others @ ..] = &ids[..]
        && is_unlike(first, others)
    {
        bail!(
            "`{first}` looks unlike the IDs below it. If it is a heading, change it to `ID`; if it \
             is a student, put a line with `ID` above it"
        );
    }
    Ok(ids)
}

fn is_remark(cell: &str) -> bool {
    cell.starts_with('#') || cell.starts_with("sep=") || cell.starts_with("```")
}

/// The place of the header among the rows, and the column of the IDs.
fn heading(rows: &[&Row]) -> Option<(usize, usize)> {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let column_in = |row: &Row| {
        let column = |heading| row.cells.iter().position(|it| letters(it) == letters(heading));
        HEADINGS.into_iter().find_map(column)
    };
    // Only a title of several words may stand above it. Further down, `sid` is somebody's login.
    let is_title = |row: &Row| row.cell(0).contains(' ') && column_in(row).is_none();
    let place = rows.iter().position(|row| !is_title(row))?;
    Some((place, column_in(rows[place])?))
}

fn is_unlike(first: &str, others: &[String]) -> bool {
    let has_mark = |id: &str| id.contains(|c: char| c.is_ascii_digit() || c == '@');
    others.len() > 1 && !has_mark(first) && others.iter().all(|id| has_mark(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(text: &str) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        Ok(read(file.path())?.join(" "))
    }

    #[test]
    fn a_list_gives_the_same_ids_however_it_was_saved() {
        for text in [
            "1001\n1002\n",
            "\u{feff}\"1001\"\r\n\r\n'1002'",
            "Student_ID\n1001.0\n1002.0",
            "1001;\n1002;",
            "# autumn\n 1001 \r1002",
            "My class\n\nName;ID\n\"Doe, Al\";1001\nRoe, Bo;1002",
            "Student,ID,Section\nPoints Possible,,\nAl,1001,A\nBo,1002,A",
            "Identifier,Grade,Last modified (grade)\nParticipant 1001,,-\nParticipant 1002,,-",
        ] {
            assert_eq!(ids(text).unwrap(), "1001 1002", "{text}");
        }
        assert_eq!(ids("ada\nsid\nbo").unwrap(), "ada sid bo");
    }

    #[test]
    fn a_list_that_could_mean_two_things_is_refused() {
        for (text, fix) in [
            ("Matrikel\n1001\n1002", "change it to `ID`"),
            ("Al,1001\nBo,1002", "put the heading `ID`"),
            ("1.23E+11", "format that column as text"),
            ("ID\n", "names no student"),
        ] {
            assert!(format!("{:#}", ids(text).unwrap_err()).contains(fix), "{text}");
        }
    }
}
