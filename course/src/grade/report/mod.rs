//! The forms of a grade report. In each, names and messages stay text.

mod csv;
mod feedback;
mod gradescope;
mod junit;
mod table;

use anyhow::Result;
use exercise::{Mark, total};

use super::alike::{Group, Outline};
use super::platform::Owner;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For reading
    #[default]
    Table,
    /// A row for each student
    Csv,
    /// Gradescope's results.json
    Gradescope,
    /// JUnit XML, a suite for each student
    Junit,
}

/// There is at least one student, and just one unless it is a class.
pub struct Report {
    pub students: Vec<Student>,
    pub alike: Vec<Group>,
    pub is_class: bool,
}

pub struct Student {
    pub owner: Owner,
    /// These two are in the rubric's order.
    pub marks: Vec<Mark>,
    pub outlines: Vec<Option<Outline>>,
    /// What there is to say about the hand-in as a whole.
    pub notes: Vec<String>,
    /// Whether the hand-in holds a rubric with other exercises or goals.
    pub has_other_rubric: bool,
}

impl Report {
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Table if self.is_class => Ok(table::of_class(self)),
            Format::Table => Ok(table::of_student(&self.students[0])),
            Format::Csv => csv::render(self),
            Format::Gradescope => gradescope::render(&self.students[0]),
            Format::Junit => junit::render(&self.students),
        }
    }

    /// A group as `tile: ada, bo`.
    fn describe(&self, group: &Group) -> String {
        let names: Vec<_> =
            group.students.iter().map(|&it| self.students[it].owner.title()).collect();
        let solution = if group.is_solution { ", and the exercise's solution" } else { "" };
        format!("{}: {}{solution}", group.exercise, names.join(", "))
    }
}

impl Student {
    pub fn score(&self) -> f64 {
        total(self.marks.iter().map(Mark::score))
    }

    fn max_score(&self) -> f64 {
        total(self.marks.iter().map(Mark::max_score))
    }

    fn exercises(&self) -> impl Iterator<Item = &str> {
        self.marks.iter().map(|mark| &*mark.exercise.name)
    }

    /// The notes on the whole hand-in, a line each.
    fn preface(&self) -> String {
        self.notes.iter().map(|note| format!("note: {note}\n")).collect()
    }

    /// A line for each note, and for each exercise that lost points.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = self.notes.clone();
        for mark in &self.marks {
            let said = mark.note.clone().into_iter().chain(mark.reason());
            remarks.extend(said.map(|remark| format!("{}: {remark}", mark.exercise.name)));
        }
        remarks
    }
}
