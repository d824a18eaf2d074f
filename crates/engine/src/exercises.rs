//! The built-in exercises: what a student gets, what an attempt earns, and the folder to hand in.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use card::Card;
use clap::ValueEnum;
use compiler::Source;
use compiler::source::{Includes, SOURCE_BYTES};
use exercise::{Assignment, Exercise, Judgement, Mark, Rubric, Set, Standing};
use kernel_file::Host;
use serde::Serialize;

use crate::Stage;
use crate::builds::Builds;
use crate::files::{Files, Page};
use crate::report::Report;
use crate::request::Attempt;

/// An exercise, as a student gets it.
#[derive(Serialize)]
pub struct Task {
    name: String,
    main: String,
    files: Files,
    goals: Vec<Goal>,
    hints: Vec<String>,
}

#[derive(Serialize)]
struct Goal {
    text: String,
    points: f64,
}

/// What an attempt earns.
#[derive(Serialize)]
pub struct Judged {
    points: f64,
    max_points: f64,
    passed: bool,
    failure: Option<String>,
    goals: Vec<JudgedGoal>,
    speed: Option<String>,
    report: Option<Report>,
}

#[derive(Serialize)]
struct JudgedGoal {
    #[serde(flatten)]
    goal: Goal,
    state: Standing,
    misses: Vec<String>,
}

/// The names of the sets that need no seed.
pub fn sets() -> Vec<String> {
    let fixed =
        Set::value_variants().iter().filter(|&&set| Rubric::of_set(set).for_student(None).is_ok());
    fixed.filter_map(|set| Some(set.to_possible_value()?.get_name().into())).collect()
}

pub fn tasks(set: &str) -> Result<Vec<Task>> {
    let rubric = rubric(set)?;
    let task = |exercise: &Exercise| {
        let mut files = Files::from_iter(rubric.headers(exercise)?);
        files.insert(exercise.file_name(), rubric.starter(exercise)?);
        Ok(Task {
            name: exercise.name.clone(),
            main: exercise.file_name(),
            files,
            goals: exercise.goals.iter().map(Goal::new).collect(),
            hints: exercise.hints(),
        })
    };
    rubric.exercises.iter().map(task).collect()
}

/// What `episodes start` writes, with the student's own files in place of the starters.
pub fn folder(set: &str, own: Files) -> Result<Files> {
    let mut editable = Files::from_iter(tasks(set)?.into_iter().flat_map(|task| task.files));
    for (name, text) in own {
        let is_known = editable.insert(name.clone(), text).is_some();
        ensure!(is_known, "the exercises of `{set}` have no file {name}");
    }
    // The only files that are no text are copies of numbers that the rubric lists itself.
    let support = rubric(set)?.support()?.into_iter();
    let support = support.filter_map(|(name, bytes)| Some((name, String::from_utf8(bytes).ok()?)));
    Ok(support.chain(editable).collect())
}

/// What `episodes grade` would give it.
pub fn mark(attempt: &Attempt, builds: &Builds, announce: fn(Stage)) -> Result<Mark> {
    let (rubric, exercise) = exercise_of(attempt)?;
    let source = match source(&rubric, &exercise, Page { files: &attempt.files, builds }) {
        Ok(source) => source,
        Err(why) => return Ok(Mark::new(&exercise, Judgement::refusal(&why))),
    };
    let builder = |source: &Source, kernel: Option<&str>| builds.build(source, kernel);
    let build = exercise.build(&source, None, &builder)?;
    let assignment = rubric.assignment(&exercise, &builder, Assignment::pace_of)?;
    announce(Stage::Checking);
    Ok(Mark::new(&exercise, assignment.judge(source.text(), build)?))
}

/// Compiles all that [`mark`] would, and judges nothing.
pub fn compile(attempt: &Attempt, builds: &Builds) -> Result<()> {
    let (rubric, exercise) = exercise_of(attempt)?;
    let source = source(&rubric, &exercise, Page { files: &attempt.files, builds })?;
    let builder = |source: &Source, kernel: Option<&str>| builds.build(source, kernel);
    rubric.assignment(&exercise, &builder, Assignment::pace_of)?;
    exercise.build(&source, None, &builder).map(drop)
}

fn rubric(set: &str) -> Result<Rubric> {
    let rubric =
        Set::from_str(set, true).ok().and_then(|it| Rubric::of_set(it).for_student(None).ok());
    rubric
        .with_context(|| format!("a page has no set `{set}`; choose one of: {}", sets().join(", ")))
}

fn exercise_of(attempt: &Attempt) -> Result<(Rubric, Exercise)> {
    let rubric = rubric(&attempt.set)?;
    let exercise = rubric.exercises[rubric.position(&attempt.exercise)?].clone();
    Ok((rubric, exercise))
}

/// Read as the grader reads it. The exercise's own headers stand in for those that are not there.
fn source(rubric: &Rubric, exercise: &Exercise, page: Page) -> Result<Source> {
    let text = page.text(exercise.file_name().as_ref(), SOURCE_BYTES)?;
    let headers = [page.headers(), rubric.headers(exercise)?].concat();
    let nowhere = Path::new("");
    Ok(Source::with_headers(text, Includes::Confined(nowhere, nowhere), &headers))
}

impl Goal {
    fn new(goal: &exercise::Goal) -> Self {
        Self { text: goal.text.clone(), points: goal.points }
    }
}

impl Judged {
    pub fn new(mark: &Mark) -> Result<Self> {
        let Judgement { failure, speed, checked, .. } = mark.judgement.clone();
        let goals = mark.goals().map(|(goal, state, misses)| JudgedGoal {
            goal: Goal::new(goal),
            state,
            misses: misses.to_vec(),
        });
        Ok(Self {
            points: mark.score(),
            max_points: mark.max_score(),
            passed: mark.passed(),
            failure,
            goals: goals.collect(),
            speed,
            report: checked.map(|it| Report::new(&it, Card::h100())).transpose()?,
        })
    }
}
