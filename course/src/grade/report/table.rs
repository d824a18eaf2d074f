//! A report for the terminal. The scores come last, where they stay on the screen.

use terminal::{BAD, BOLD, GOOD, SLOW, Table, paint};

use super::{Mark, Report, Student};

const ALIKE: &str = "These files are the same but for names, comments and layout.";
const NO_PROOF: &str =
    "That does not say why: short kernels often come out alike, and the book has solutions.";

pub fn of_student(student: &Student) -> String {
    let mut report = student.preface();
    report.extend((!report.is_empty()).then_some('\n'));
    let mut table = Table::new("<>><");
    table.header(["exercise", "score", "of", ""]);
    for mark in &student.marks {
        let name = mark.exercise.name.clone();
        let was_checked = !mark.judgement.view.is_empty();
        if mark.note.is_some() || was_checked && !mark.passed() {
            report += &format!("{}\n{}\n\n", paint(BOLD, &name), mark.explanation());
        }
        let status = mark.status().unwrap_or_default();
        table.row([name, coloured(mark), mark.max_score().to_string(), status]);
    }
    table.header(["total".into(), student.score().to_string(), student.max_score().to_string()]);
    format!("{report}{table}")
}

pub fn of_class(class: &Report) -> String {
    let (students, mut report) = (&class.students, String::new());
    let mut table = Table::new("<");
    table.header(["student"].into_iter().chain(students[0].exercises()).chain(["total"]));
    for student in students {
        let late = if student.owner.is_late { ", late" } else { "" };
        let (name, remarks) = (student.owner.title() + late, student.remarks());
        if !remarks.is_empty() {
            report += &format!("{}\n  {}\n\n", paint(BOLD, &name), remarks.join("\n  "));
        }
        let scores = student.marks.iter().map(coloured);
        let total = format!("{}/{}", student.score(), student.max_score());
        table.row([name].into_iter().chain(scores).chain([total]));
    }
    if !class.alike.is_empty() {
        let groups: Vec<_> = class.alike.iter().map(|group| class.describe(group)).collect();
        report += &format!("{}\n{NO_PROOF}\n  {}\n\n", paint(BOLD, ALIKE), groups.join("\n  "));
    }
    format!("{report}{table}")
}

fn coloured(mark: &Mark) -> String {
    let style = match mark.score() {
        _ if mark.passed() => GOOD,
        0.0 => BAD,
        _ => SLOW,
    };
    paint(style, mark.score())
}
