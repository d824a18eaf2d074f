//! Compiles and judges an untrusted file, each in a process of its own with limits. So whatever
//! it does to the compiler or the simulator costs only its own points.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use compiler::source::Includes;
use compiler::{COMPILE_BYTES, Source, answer_as_worker, ask_worker};
use course::exercise::{Assignment, Exercise, Judgement, Rubric};
use launch::{Build, Launch, Rejection};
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
    check::compile(&source)?
        .map(drop)
        .context("the compiler rejects even an empty kernel; run `episodes doctor`")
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
    let mut assignment = untimed(rubric, exercise)?;
    if let Some(text) = rubric.yardstick(exercise)? {
        let pace = || {
            let build = build_own(rubric, exercise, &text)?;
            ask(Question::Pace, &assignment, &text, Ok(build))?.context("it is too large")
        };
        assignment.pace = Some(pace().with_context(|| {
            format!("the kernel that `{}` is timed against has no estimate", exercise.name)
        })?);
    }
    Ok(assignment)
}

/// An assignment that can check a file, but may have no time to match.
pub fn untimed(rubric: &Rubric, exercise: &Exercise) -> Result<Assignment> {
    Assignment::new(rubric, exercise, |text| build_own(rubric, exercise, text))
}

/// Compiles one of the exercise's own files.
fn build_own(rubric: &Rubric, exercise: &Exercise, text: &str) -> Result<Build> {
    let source = Source::with_headers(text.into(), Includes::None, &rubric.headers(exercise)?);
    Ok(build(exercise, &source)??)
}

/// An error is the fault of this machine or of the rubric, never the file's.
pub fn judge(rubric: &Rubric, exercise: &Exercise, source: &Source) -> Result<Judgement> {
    let (assignment, build) = (assignment(rubric, exercise)?, build(exercise, source)?);
    let judgement = ask(Question::Judgement, &assignment, source.text(), build);
    Ok(judgement?.unwrap_or_else(|| {
        Judgement::refusal(&anyhow!(
            "the simulator crashed or passed its limit of {JUDGE_SECONDS} seconds and {} MiB; \
             use smaller arrays, or unroll less",
            COMPILE_BYTES >> 20
        ))
    }))
}

/// Compiles the kernel that the launch line names, or else all of them.
pub fn build(exercise: &Exercise, source: &Source) -> Result<Result<Build, Rejection>> {
    // The judge reports a launch line that cannot be read.
    let kernel = Launch::in_file(source.text()).unwrap_or_default().kernel;
    build_kernel(exercise, source, kernel.as_deref())
}

pub fn build_kernel(
    exercise: &Exercise,
    source: &Source,
    kernel: Option<&str>,
) -> Result<Result<Build, Rejection>> {
    let mut build = check::build(&source.clone().compiled_for(exercise.architecture()), kernel)?;
    // The exercise says what a matrix holds, whatever types a kernel gives its pointers.
    if let (Ok(build), false) = (&mut build, exercise.has_reference()) {
        build.signatures.clear();
    }
    Ok(build)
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
