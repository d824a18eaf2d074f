//! A student's folder: a copy of the rubric, and a `.cu` for each of its exercises.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use compiler::Source;
use exercise::{Exercise, Mark, RUBRIC, Rubric};

use super::progress::Progress;
use crate::grade::{hand_in, sandbox};

pub struct Folder {
    pub root: PathBuf,
    pub rubric: Rubric,
}

impl Folder {
    /// The one that `path` is, or is in.
    pub fn around(path: &Path) -> Result<Self> {
        let name = if path == Path::new(".") { "this".into() } else { path.display().to_string() };
        let advice = || {
            format!(
                "{name} is not a folder of exercises; name yours or `cd` into it, or make one \
                 with `episodes start DIR`"
            )
        };
        let whole = path.canonicalize().ok().with_context(advice)?;
        let root = whole.ancestors().find(|it| it.join(RUBRIC).is_file()).with_context(advice)?;
        let rubric = Rubric::load(Some(&root.join(RUBRIC)))?.for_student(None)?;
        Ok(Self { root: root.into(), rubric })
    }

    /// Read as the grader would read it.
    pub fn source(&self, exercise: &Exercise) -> Result<Source> {
        let file = exercise.file_name();
        anyhow::ensure!(
            self.root.join(&file).symlink_metadata().is_ok(),
            "{file} is missing; `episodes start .` writes its starter again"
        );
        hand_in::read(&self.root, Path::new(&file), &self.rubric.headers(exercise)?)
    }

    pub fn is_untouched(&self, exercise: &Exercise) -> bool {
        let both = self.source(exercise).ok().zip(self.rubric.starter(exercise).ok());
        // A built-in starter earns nothing, but an instructor's may.
        let earns = || self.mark(exercise).is_ok_and(|mark| mark.score() > 0.0);
        both.is_some_and(|(source, starter)| source.text() == starter)
            && !(exercise.has_own_starter() && earns())
    }

    pub fn mark(&self, exercise: &Exercise) -> Result<Mark> {
        let _progress = terminal::spinner(format!("checking {}", exercise.file_name()));
        sandbox::mark(&self.rubric, exercise, &self.source(exercise))
    }

    /// The exercise that was named, or else the first unfinished one from where `watch` was last.
    pub fn choose(&self, named: Option<usize>) -> Result<Option<usize>> {
        if named.is_some() { Ok(named) } else { self.unfinished_from(self.bookmark()?) }
    }

    /// Where `watch` was last.
    pub fn bookmark(&self) -> Result<usize> {
        let current = Progress::load(&self.root)?.current;
        Ok(current.and_then(|name| self.rubric.position(&name).ok()).unwrap_or(0))
    }

    /// Goes round to the beginning, so `None` means that all have passed.
    pub fn unfinished_from(&self, start: usize) -> Result<Option<usize>> {
        let exercises = &self.rubric.exercises;
        for index in (start..exercises.len()).chain(0..start) {
            if self.is_untouched(&exercises[index]) || !self.mark(&exercises[index])?.passed() {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}
