//! `episodes hint`: one more hint each time.

use anyhow::Result;
use exercise::Exercise;
use terminal::{BOLD, DIM, paint, printable};

use super::Choice;
use super::folder::Folder;
use super::progress::Progress;

pub fn run(choice: &Choice) -> Result<()> {
    let (folder, named) = choice.open()?;
    match folder.choose(named)? {
        Some(index) => give(&folder, &folder.rubric.exercises[index]),
        None => terminal::print("Every exercise passes. To see the hints of one, give its name."),
    }
}

/// Prints the hints given so far, and the next.
pub fn give(folder: &Folder, exercise: &Exercise) -> Result<()> {
    let (name, hints) = (&exercise.name, exercise.hints());
    if hints.is_empty() {
        return terminal::print(format_args!("There are no hints for {name}."));
    }
    let given = Progress::update(&folder.root, |progress| {
        let given = progress.hints.entry(name.clone()).or_default();
        *given = given.saturating_add(1).min(hints.len());
        *given
    })?;
    for (number, hint) in (1..=given).zip(&hints) {
        let title = paint(BOLD, format!("Hint {number} of {} for {name}", hints.len()));
        terminal::print(format_args!("{title}\n{}\n", printable(hint)))?;
    }
    let more = if given < hints.len() { "Ask again for the next." } else { "That is the last." };
    terminal::print(paint(DIM, more))
}
