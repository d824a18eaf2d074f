//! Compiles and judges an untrusted file, each in a process of its own with limits. So whatever
//! it does to the compiler or the simulator costs only its own points.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use compiler::source::Includes;
use compiler::{Build, COMPILE_BYTES, Compiler, Rejection, Source, answer_as_worker, ask_worker};
use course::exercise::{Assignment, Exercise, Judgement, Rubric};

use crate::check;

/// The hidden command that judges under limits.
pub const WORKER: &str = "judge-worker";
/// Only a backstop: the step budgets, which are the same on every machine, end a kernel first.
const JUDGE_SECONDS: u64 = 40;

/// Fails if the compiler cannot do its job, which must not be mistaken for students' mistakes.
pub fn try_compiler() -> Result<()> {
    let source = Source::new("__global__ void nothing() {}".into(), Includes::None);
    check::compile(&source)?
        .map(drop)
        .context("the compiler rejects even an empty kernel; run `episodes doctor`")
}

/// Fails if a file that the exercise needs is missing, or if its reference does not compile.
pub fn assignment(rubric: &Rubric, exercise: &Exercise) -> Result<Assignment> {
    // A class shares a few references, so each is compiled once.
    static COMPILED: Mutex<Vec<(Source, Build)>> = Mutex::new(Vec::new());
    let headers = rubric.headers(exercise)?;
    Assignment::new(rubric, exercise, |text| {
        let source = Source::with_headers(text.into(), Includes::None, &headers);
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, build)) = compiled.iter().find(|(known, _)| *known == source) {
            return Ok(build.clone());
        }
        let build = build(exercise, &source)??;
        compiled.push((source, build.clone()));
        Ok(build)
    })
}

/// An error is the fault of this machine or of the rubric, never the file's.
pub fn judge(rubric: &Rubric, exercise: &Exercise, source: &Source) -> Result<Judgement> {
    let question = (assignment(rubric, exercise)?, source.text(), build(exercise, source)?);
    let mut worker = check::worker(WORKER)?;
    // Threads' stacks count as memory, and their number would differ from machine to machine.
    worker.env("RAYON_NUM_THREADS", "1");
    let judgement = ask_worker(worker, &question, JUDGE_SECONDS).context("cannot simulate")?;
    Ok(judgement.unwrap_or_else(|| {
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
    let launch = course::exercise::launch_line(source.text()).unwrap_or_default();
    let (kernel, source) =
        (launch.kernel.as_deref(), &source.clone().compiled_for(exercise.architecture()));
    // A full build takes the compiler twice as long. It tells the types, and fills in templates.
    if exercise.has_reference() || kernel.is_some_and(|name| name.contains('<')) {
        return Compiler::get()?.build_guarded(source, kernel, check::worker(check::WORKER)?);
    }
    Ok(check::compile(source)?.map(|ptx| Build::of_ptx(&ptx, kernel)))
}

/// The child's side of [`judge`].
pub fn serve() -> Result<()> {
    answer_as_worker(JUDGE_SECONDS, |(assignment, text, build): (Assignment, String, _)| {
        assignment.judge(&text, build)
    })
}
