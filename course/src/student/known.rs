//! Lets `episodes check` and `episodes estimate` know the exercise that a student's file is for.

use std::path::Path;

use anyhow::Result;
use compiler::Source;
use diagnostic::Listing;
use exercise::{Assignment, Attempt, Exercise, RUBRIC};
use launch::{Build, Launch, Rejection};

use super::folder::Folder;
use crate::grade::sandbox;

/// A student's file, compiled as the grader compiles it, and its exercise.
pub struct Known {
    assignment: Assignment,
    listing: Listing,
    build: Result<Build, Rejection>,
    options: Launch,
}

/// `None` if the file is no exercise of a student's folder, or if `options` ask for something that
/// only the exercise may say, such as other arguments.
pub fn exercise_of(file: &Path, options: &Launch) -> Result<Option<Known>> {
    let Launch { kernel, block, tile, grid, shared_bytes, tma_box, swizzle, .. } = options.clone();
    let own = Launch { kernel, block, tile, grid, shared_bytes, tma_box, swizzle, ..Launch::new() };
    let beside = file.with_file_name(".");
    if own != *options || !file.is_file() || !beside.join(RUBRIC).is_file() {
        return Ok(None);
    }
    let folder = match Folder::around(&beside) {
        Ok(folder) => folder,
        // Another program may have a file of that name, and checking must not depend on it.
        Err(why) => {
            terminal::note(format_args!("the file is not taken as an exercise: {why:#}"));
            return Ok(None);
        }
    };
    let is_meant = |it: &&Exercise| file.file_name().is_some_and(|name| *name == *it.file_name());
    let Some(exercise) = folder.rubric.exercises.iter().find(is_meant) else { return Ok(None) };
    let name = file.to_string_lossy();
    Known::new(&folder, exercise, &name, &folder.source(exercise)?, own).map(Some)
}

impl Known {
    pub(super) fn new(
        folder: &Folder,
        exercise: &Exercise,
        name: &str,
        source: &Source,
        options: Launch,
    ) -> Result<Self> {
        let build = exercise.build(source, options.kernel.as_deref(), &sandbox::build)?;
        let assignment = Assignment::untimed(&folder.rubric, exercise, &sandbox::build)?;
        Ok(Self { assignment, listing: Listing::cuda(name, source.text()), build, options })
    }

    /// The file, ready to be checked or estimated.
    pub fn attempt(&self) -> Result<Attempt<'_>> {
        self.assignment.attempt(self.listing.clone(), self.build.clone(), &self.options)
    }
}
