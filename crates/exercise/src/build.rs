//! How an exercise's files are compiled. The caller brings the compiler.

use anyhow::{Context, Result};
use compiler::Source;
use compiler::source::Includes;
use launch::{Build, Launch, Rejection};

use super::{Assignment, Exercise, Pace, Rubric};

/// Compiles a source for the kernel with this name, or else for all of them.
pub type Builder<'a> = &'a dyn Fn(&Source, Option<&str>) -> Result<Result<Build, Rejection>>;

impl Exercise {
    /// Compiles `kernel`, or the kernel that the launch line names, or else all of them.
    pub fn build(
        &self,
        source: &Source,
        kernel: Option<&str>,
        builder: Builder,
    ) -> Result<Result<Build, Rejection>> {
        // The judge reports a launch line that cannot be read.
        let on_its_line = Launch::in_file(source.text()).unwrap_or_default().kernel;
        let source = source.clone().compiled_for(self.architecture());
        let mut build = builder(&source, kernel.or(on_its_line.as_deref()))?;
        // The exercise says what a matrix holds, whatever types a kernel gives its pointers.
        if let (Ok(build), false) = (&mut build, self.has_reference()) {
            build.signatures.clear();
        }
        Ok(build)
    }
}

impl Rubric {
    /// All that it takes to judge a file. `pace_of` must give [`Assignment::pace_of`], and may run
    /// it under limits.
    pub fn assignment(
        &self,
        exercise: &Exercise,
        builder: Builder,
        pace_of: impl FnOnce(&Assignment, &str, Build) -> Result<Pace>,
    ) -> Result<Assignment> {
        let mut assignment = Assignment::untimed(self, exercise, builder)?;
        if let Some(text) = self.yardstick(exercise)? {
            let build = self.build_own(exercise, &text, builder);
            let pace = build.and_then(|build| pace_of(&assignment, &text, build));
            assignment.pace = Some(pace.with_context(|| {
                format!("the kernel that `{}` is timed against has no estimate", exercise.name)
            })?);
        }
        Ok(assignment)
    }

    /// Compiles one of the exercise's own files.
    pub(super) fn build_own(
        &self,
        exercise: &Exercise,
        text: &str,
        builder: Builder,
    ) -> Result<Build> {
        let source = Source::with_headers(text.into(), Includes::None, &self.headers(exercise)?);
        Ok(exercise.build(&source, None, builder)??)
    }
}
