//! Canvas's gradebook, as `gradebook_exporter.rb` writes it and `gradebook_importer.rb` reads it.

use anyhow::{Context, Result, bail, ensure};

use super::{Entry, Gradebook, cells_under, points_in, put_first};
use crate::grade::platform::Platform;
use crate::grade::sheet::{Row, plain_id, same_words};

/// Canvas finds these by their place, so they go first and in this order.
const ABOUT_THE_STUDENT: [&str; 9] = [
    "Student",
    "LastName",
    "FirstName",
    "ID",
    "SIS User ID",
    "SIS Login ID",
    "Integration ID",
    "Root Account",
    "Section",
];
const NAMES: [&str; 3] = ["Student", "FirstName", "LastName"];
const POINTS_POSSIBLE: &str = "Points Possible";

/// `None` if these rows are not Canvas's.
pub fn read(rows: &[Row], column: Option<&str>) -> Option<Result<Gradebook>> {
    let (header, below) = split(rows)?;
    Some(gradebook(header.clone(), below, column))
}

pub fn ids(rows: &[Row]) -> Option<Result<Vec<String>>> {
    let (header, below) = split(rows)?;
    Some(students(header, below).map(|all| all.into_iter().map(|entry| entry.id).collect()))
}

fn split(rows: &[Row]) -> Option<(&Row, &[Row])> {
    let is_header = |row: &Row| {
        row.column("ID").is_some()
            && NAMES.iter().any(|name| row.column(name).is_some())
            && ["Section", "SIS Login ID"].iter().any(|other| row.column(other).is_some())
    };
    rows[rows.iter().position(is_header)?..].split_first()
}

fn gradebook(mut header: Row, below: &[Row], column: Option<&str>) -> Result<Gradebook> {
    ensure!(header.column("Section").is_some(), "Canvas needs its Section column; export it again");
    let columns = put_first(&ABOUT_THE_STUDENT, &mut header);
    let mut points = below.iter().find(|row| row.column(POINTS_POSSIBLE).is_some()).cloned();
    let grade_column = assignment(&header, column)?;
    let out_of = points.as_ref().map_or(Ok(None), |row| points_in(row, grade_column))?;
    if let Some(row) = &mut points {
        put_first(&[POINTS_POSSIBLE], row);
    }

    let mut students = students(&header, below)?;
    for entry in &mut students {
        entry.locked = match entry.row.cell(grade_column).to_uppercase().as_str() {
            "EX" => Some("is excused"),
            "N/A" => Some("Canvas takes no grade there"),
            _ => None,
        };
    }
    let posting = below.iter().find(|row| row.column("Manual Posting").is_some()).cloned();
    let head = [Some(header), posting, points].into_iter().flatten().collect();
    Ok(Gradebook { platform: Platform::Canvas, head, students, columns, grade_column, out_of })
}

/// The rows that have an ID.
fn students(header: &Row, below: &[Row]) -> Result<Vec<Entry>> {
    let (mut students, id_column) = (Vec::new(), header.column("ID").unwrap_or_default());
    for row in below.iter().filter(|row| !row.cell(id_column).is_empty()) {
        let id = plain_id(row.cell(id_column)).with_context(|| format!("on line {}", row.line))?;
        ensure!(
            id.bytes().all(|byte| byte.is_ascii_digit()),
            "line {} has the ID `{id}`, which is not a whole number; export the gradebook again",
            row.line
        );
        let mut row = row.clone();
        row.cells[id_column].clone_from(&id);
        students.push(Entry {
            name: cells_under(&NAMES, header, &row).join(" "),
            id,
            other_names: cells_under(&["SIS User ID", "SIS Login ID"], header, &row),
            row,
            locked: None,
        });
    }
    Ok(students)
}

/// The column of the assignment that was named, or of the only one.
fn assignment(header: &Row, wanted: Option<&str>) -> Result<usize> {
    let is_wanted = |&column: &usize| {
        let heading = header.cell(column);
        let names = title_and_id(heading).into_iter().flatten().chain([heading]);
        wanted.is_none_or(|wanted| names.into_iter().any(|name| same_words(name, wanted)))
    };
    let all: Vec<_> =
        (0..header.cells.len()).filter(|&it| title_and_id(header.cell(it)).is_some()).collect();
    let headings: Vec<_> = all.iter().map(|&column| format!("`{}`", header.cell(column))).collect();
    match all.iter().copied().filter(is_wanted).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ if all.is_empty() => bail!("it has no assignment; publish yours, and export it again"),
        _ => bail!("say with --column which assignment this is: {}", headings.join(", ")),
    }
}

/// An assignment's heading is `Week 3 (4711)`. A total's can be `Final Score (2026)`.
fn title_and_id(heading: &str) -> Option<[&str; 2]> {
    let (title, id) = heading.strip_suffix(')')?.rsplit_once('(')?;
    let words = title.to_lowercase();
    let is_total = ["current", "final", "override"].iter().any(|when| {
        ["score", "points", "grade"].iter().any(|what| words.contains(&format!("{when} {what}")))
    });
    (id.parse::<u64>().is_ok() && !is_total).then_some([title, id])
}
