//! Compiles and judges an untrusted file, each in a process of its own with limits. So whatever
//! it does to the compiler or the simulator costs only its own points.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use compiler::source::Includes;
use compiler::{COMPILE_BYTES, Compiler, Source, answer_as_worker, ask_worker};
use exercise::{Assignment, Exercise, Judgement, Mark, Rubric};
use launch::{Build, Rejection};
use once_cell::sync::OnceCell;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::check;

/// The hidden command that judges under limits.
pub const WORKER: &str = "judge-worker";
/// Only a backstop: the step budgets, which are the same on every machine, end a kernel first.
const JUDGE_SECONDS: u64 = 40;

/// What the worker is asked about a file.
#[derive(Serialize, Deserialize)]
enum Question {
    Judgement,
    Pace,
}

/// Fails if the compiler cannot do its job, which must not be mistaken for students' mistakes.
pub fn try_compiler() -> Result<()> {
    let source = Source::new("__global__ void nothing() {}".into(), Includes::None);
    build(&source, None)?
        .map(drop)
        .context("the compiler rejects even an empty kernel; run `episodes doctor`")
}

/// Compiles a file of an exercise, with the same compiler on every machine that can have it.
pub fn build(source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>> {
    Compiler::for_points()?.build_guarded(source, kernel, check::worker(check::WORKER)?)
}

/// Fails if a file that the exercise needs is missing, or does not compile.
pub fn assignment(rubric: &Rubric, exercise: &Exercise) -> Result<Assignment> {
    // A class shares a few exercises, so each is prepared once.
    static PREPARED: Mutex<BTreeMap<String, Arc<OnceCell<Assignment>>>> =
        Mutex::new(BTreeMap::new());
    let key = serde_json::to_string(&(exercise, rubric.seed()))?;
    let mut prepared = PREPARED.lock().unwrap_or_else(PoisonError::into_inner);
    let cell = prepared.entry(key).or_default().clone();
    drop(prepared);
    cell.get_or_try_init(|| prepare(rubric, exercise)).cloned()
}

fn prepare(rubric: &Rubric, exercise: &Exercise) -> Result<Assignment> {
    rubric.assignment(exercise, &build, |assignment, text, build| {
        ask(Question::Pace, assignment, text, Ok(build))?.context("it is too large")
    })
}

/// A file that could not be read earns nothing, and says why.
pub fn mark(rubric: &Rubric, exercise: &Exercise, source: &Result<Source>) -> Result<Mark> {
    let judgement = match source {
        Ok(source) => judge(rubric, exercise, source)?,
        Err(why) => Judgement::refusal(why),
    };
    Ok(Mark::new(exercise, judgement))
}

/// An error is the fault of this machine or of the rubric, never the file's.
fn judge(rubric: &Rubric, exercise: &Exercise, source: &Source) -> Result<Judgement> {
    let assignment = assignment(rubric, exercise)?;
    let build = exercise.build(source, None, &build)?;
    let judgement = ask(Question::Judgement, &assignment, source.text(), build);
    Ok(judgement?.unwrap_or_else(|| {
        Judgement::refusal(&anyhow!(
            "the simulator crashed or passed its limit of {JUDGE_SECONDS} seconds and {} MiB; \
             use smaller arrays, or unroll less",
            COMPILE_BYTES >> 20
        ))
    }))
}

/// `None` means that the file passed a limit.
fn ask<T: DeserializeOwned>(
    question: Question,
    assignment: &Assignment,
    text: &str,
    build: Result<Build, Rejection>,
) -> Result<Option<T>> {
    let mut worker = check::worker(WORKER)?;
    // Threads' stacks count as memory, and their number would differ from machine to machine.
    worker.env("RAYON_NUM_THREADS", "1");
    ask_worker(worker, &(question, assignment, text, build), JUDGE_SECONDS)
}

/// The child's side of [`ask`].
pub fn serve() -> Result<()> {
    type Asked = (Question, Assignment, String, Result<Build, Rejection>);
    answer_as_worker(JUDGE_SECONDS, |(question, assignment, text, build): Asked| {
        Ok(match question {
            Question::Judgement => serde_json::to_value(assignment.judge(&text, build)?)?,
            Question::Pace => serde_json::to_value(assignment.pace_of(&text, build?)?)?,
        })
    })
}
