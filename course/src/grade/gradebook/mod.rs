//! Fills in the gradebook that an instructor exported, so that its platform can import it again.

mod canvas;
mod moodle;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::one_line;
use super::platform::{Owner, Platform};
use super::sheet::{self, Row, same_words};

/// One assignment's column of a gradebook, and the table around it.
pub struct Gradebook {
    platform: Platform,
    /// The rows above the students, beginning with the headings.
    head: Vec<Row>,
    students: Vec<Entry>,
    /// The columns to write, in the order that the platform expects.
    columns: Vec<usize>,
    grade_column: usize,
    /// What the platform says that the assignment is worth.
    out_of: Option<f64>,
}

/// One student's row.
struct Entry {
    row: Row,
    name: String,
    /// The one that the platform puts in the names of hand-ins.
    id: String,
    /// What else a hand-in may be named after: a login, an address or a group.
    other_names: Vec<String>,
    /// Why the grade must stay as it is.
    locked: Option<&'static str>,
}

impl Gradebook {
    /// `column` is the heading of the grades, where that is not obvious.
    pub fn open(path: &Path, column: Option<&str>) -> Result<Self> {
        let open = || {
            let tables = sheet::tables(path)?;
            let read =
                |rows: &Vec<Row>| canvas::read(rows, column).or_else(|| moodle::read(rows, column));
            let gradebook = tables.iter().find_map(read).context(
                "it has neither the headings of Canvas's gradebook (Student, ID) nor those of \
                 Moodle's grading worksheet (Identifier, Grade). For a worksheet in another \
                 language, give the heading of its grades with --column",
            )??;
            gradebook.validate()?;
            anyhow::Ok(gradebook)
        };
        open().with_context(|| format!("cannot use the gradebook {}", path.display()))
    }

    fn validate(&self) -> Result<()> {
        ensure!(!self.students.is_empty(), "it lists no student; export it again");
        let mut lines = BTreeMap::new();
        for Entry { row, id, .. } in &self.students {
            if let Some(first) = lines.insert(id, row.line) {
                bail!("lines {first} and {} both have the ID {id}; keep one", row.line);
            }
        }
        Ok(())
    }

    /// What a score is multiplied by, if the rubric's points add up to `most`.
    pub fn factor(&self, most: f64, may_scale: bool) -> Result<f64> {
        match self.out_of {
            Some(out_of) if (out_of - most).abs() < 0.005 => Ok(1.0),
            Some(out_of) if may_scale && most > 0.0 => Ok(out_of / most),
            Some(out_of) => bail!(
                "the assignment is worth {out_of} points in the gradebook, and the rubric has \
                 {most}; add --scale to convert the grades, or change one of the two"
            ),
            None if may_scale => bail!("the gradebook gives the assignment no points to scale to"),
            None => Ok(1.0),
        }
    }

    /// For each student of the gradebook, the place of their hand-in among `owners`.
    pub fn pair_with(&self, owners: &[&Owner]) -> Result<Vec<Option<usize>>> {
        if let Some(other) =
            owners.iter().flat_map(|it| it.platform).find(|&it| it != self.platform)
        {
            bail!(
                "the hand-ins are from {other:?} and the gradebook is from {:?}, so their IDs \
                 stand for different people; export both from the same course",
                self.platform
            );
        }
        let mut pairs = vec![None; self.students.len()];
        for (place, owner) in owners.iter().enumerate() {
            for row in self.rows_of(owner) {
                if let Some(other) = pairs[row].replace(place) {
                    bail!(
                        "{} has two hand-ins, `{}` and `{}`; take one out",
                        self.students[row].title(),
                        owners[other].title(),
                        owner.title()
                    );
                }
            }
        }
        ensure!(
            pairs.iter().any(Option::is_some),
            "none of the hand-ins, such as `{}`, is by a student of the gradebook, such as {}; \
             export both from the same assignment, with the students' names shown",
            owners[0].title(),
            self.students[0].title()
        );
        Ok(pairs)
    }

    /// A name comes before an ID, since a group's ID may also be some student's.
    fn rows_of(&self, owner: &Owner) -> Vec<usize> {
        let rows_where = |is_theirs: &dyn Fn(&Entry) -> bool| -> Vec<usize> {
            (0..self.students.len()).filter(|&row| is_theirs(&self.students[row])).collect()
        };
        let name = if owner.platform.is_some() { &owner.name } else { owner.id_or_name() };
        let by_name = rows_where(&|entry| entry.other_names.iter().any(|it| same_words(it, name)));
        // Canvas runs a student's names together, which can give another student's login.
        if by_name.is_empty() || owner.platform == Some(Platform::Canvas) {
            rows_where(&|entry| entry.id == owner.id_or_name())
        } else {
            by_name
        }
    }

    /// The file to import, and what the instructor should know about it.
    pub fn filled(&self, owners: &[&Owner], grades: &[f64]) -> Result<(String, Vec<String>)> {
        let pairs = self.pair_with(owners)?;
        let (mut rows, mut notes) = (self.head.clone(), Vec::new());
        for (entry, hand_in) in self.students.iter().zip(&pairs) {
            let (mut row, who) = (entry.row.clone(), entry.title());
            // Both platforms keep two decimals.
            let grade = hand_in.map(|place| (grades[place] * 100.0).round() / 100.0);
            match (grade, entry.locked) {
                (None, _) => notes.push(format!("{who} has no hand-in; the row is unchanged")),
                (Some(grade), Some(why)) => {
                    notes.push(format!("{who} earned {grade}, but {why}; the row is unchanged"))
                }
                (Some(grade), None) => {
                    let before = row.cell(self.grade_column);
                    if !before.is_empty() && number(before) != Some(grade) {
                        notes.push(format!("{who} had {}, and now has {grade}", one_line(before)));
                    }
                    row.cells.resize(row.cells.len().max(self.grade_column + 1), String::new());
                    row.cells[self.grade_column] = grade.to_string();
                }
            }
            rows.push(row);
        }
        for (place, owner) in owners.iter().enumerate() {
            if !pairs.contains(&Some(place)) {
                let (who, grade) = (owner.title(), grades[place]);
                notes.push(format!("{who} earned {grade}, but is not in the gradebook"));
            }
        }

        let mut csv = csv::Writer::from_writer(Vec::new());
        for row in &rows {
            csv.write_record(self.columns.iter().map(|&column| inert(row.cell(column))))?;
        }
        Ok((String::from_utf8(csv.into_inner()?)?, notes))
    }

    /// The IDs by which `grade` will know the students.
    pub fn ids_in(tables: &[Vec<Row>]) -> Option<Result<Vec<String>>> {
        tables.iter().find_map(|rows| canvas::ids(rows).or_else(|| moodle::ids(rows)))
    }
}

impl Entry {
    fn title(&self) -> String {
        one_line(format!("{} ({})", self.name, self.id).trim_start())
    }
}

/// The cells under those of these headings that the table has.
fn cells_under(headings: &[&str], header: &Row, row: &Row) -> Vec<String> {
    let cells = headings.iter().filter_map(|heading| Some(row.cell(header.column(heading)?)));
    cells.filter(|cell| !cell.is_empty()).map(String::from).collect()
}

/// Gives each of these headings the spelling that the platform looks for. Returns their columns,
/// and then the others that have a heading.
fn put_first(headings: &[&str], header: &mut Row) -> Vec<usize> {
    let mut columns = Vec::new();
    for heading in headings {
        if let Some(column) = header.column(heading) {
            header.cells[column] = heading.to_string();
            columns.push(column);
        }
    }
    let others = (0..header.cells.len()).filter(|column| !header.cell(*column).is_empty());
    columns.extend(others.filter(|column| !columns.contains(column)).collect::<Vec<_>>());
    columns
}

/// With a decimal point or a decimal comma.
fn number(cell: &str) -> Option<f64> {
    let cell = cell.replace(char::is_whitespace, "");
    let (whole, decimals) = cell.rsplit_once(['.', ',']).unwrap_or((&cell, "0"));
    format!("{}.{decimals}", whole.replace(['.', ','], "")).parse().ok()
}

/// What an assignment is worth, from the cell that says so.
fn points_in(row: &Row, column: usize) -> Result<Option<f64>> {
    let cell = row.cell(column);
    let points = number(cell).filter(|points| *points >= 0.0 && points.is_finite());
    ensure!(
        cell.is_empty() || points.is_some(),
        "line {} gives the assignment `{cell}` as its points; it must be graded in points",
        row.line
    );
    Ok(points.filter(|&points| points > 0.0))
}

/// Keeps a spreadsheet from running a cell as a formula. Moodle writes `-` for "never".
fn inert(cell: &str) -> String {
    let is_harmless = cell == "-" || number(cell).is_some();
    let is_formula = cell.starts_with(['=', '+', '-', '@']) && !is_harmless;
    // A space stops the formula, and does not show once the cell is imported.
    if is_formula { format!(" {cell}") } else { cell.into() }
}
