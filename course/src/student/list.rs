//! `episodes list`: each exercise with its points so far.

use anyhow::Result;
use exercise::{Exercise, Judgement, Mark, total};
use rayon::prelude::*;
use terminal::{BOLD, DIM, GOOD, SLOW, Table, paint};

use super::Place;
use super::folder::Folder;

pub fn run(place: &Place) -> Result<()> {
    show(&place.open()?)
}

pub fn show(folder: &Folder) -> Result<()> {
    let exercises = &folder.rubric.exercises;
    let rows = exercises.par_iter().map(|it| row(folder, it)).collect::<Result<Vec<_>>>()?;
    let (before, after) = (0..folder.bookmark()?, folder.bookmark()?..rows.len());
    let current = after.chain(before).find(|&index| !rows[index].0.passed());

    let mut table = Table::new("<<><");
    for (index, (mark, status)) in rows.iter().enumerate() {
        let pointer = if current == Some(index) { "→" } else { " " };
        let points = format!("{}/{}", mark.score(), mark.max_score());
        table.row([pointer, &mark.exercise.file_name(), &points, status]);
    }
    let marks = || rows.iter().map(|(mark, _)| mark);
    let summary = format!(
        "{} of {} passed, {} of {} points",
        marks().filter(|mark| mark.passed()).count(),
        rows.len(),
        total(marks().map(Mark::score)),
        total(marks().map(Mark::max_score))
    );
    terminal::print(format_args!("{table}\n\n{}", paint(BOLD, summary)))
}

fn row(folder: &Folder, exercise: &Exercise) -> Result<(Mark, String)> {
    if folder.is_untouched(exercise) {
        let mark = Mark { exercise: exercise.clone(), judgement: Judgement::default(), note: None };
        return Ok((mark, paint(DIM, "not started")));
    }
    let mark = folder.mark(exercise)?;
    let status = mark.status().map_or_else(|| paint(GOOD, "passed"), |why| paint(SLOW, why));
    Ok((mark, status))
}
