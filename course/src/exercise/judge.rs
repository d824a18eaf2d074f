//! Judges a compiled kernel: sound at every size first, then goal by goal.
//!
//! The student's launch line chooses the block, the tile and the kernel. Only the exercise says
//! what the arguments are, and what the output must be.

use anyhow::{Context, Result, bail, ensure};
use checker::{Expect, Listing, Plan, Reference, Request, Shape, Subject, Value, Verdict};
use common::check::{Checked, Job};
use compiler::{Build, Compiled, Rejection};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use simulator::Module;

use super::run::Run;
use super::{Exercise, Goal, Judgement, Quantity, Rubric};
use crate::launch::LaunchOptions;

/// Several times what the largest tile needs, and soon spent by an endless loop.
const BLOCK_STEPS: u64 = 4_000_000;
/// A kernel that computes takes more steps than one that only moves cells.
const COMPUTING_BLOCK_STEPS: u64 = 16_000_000;
const COMPUTING_LAUNCH_STEPS: u64 = 200_000_000;
/// Matrices are rounded up to whole tiles, so this bounds the work.
const LARGEST_TILE: usize = 256;

/// How the checker begins an error that may be the reference's fault.
const ABOUT_THE_REFERENCE: &str = "cannot use the reference";

/// An exercise, with all else that it takes to judge a file.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    exercise: Exercise,
    seed: String,
    /// The name of the starter's kernel.
    kernel: Option<String>,
    /// The reference's text, and its code.
    reference: Option<(String, Build)>,
}

/// Judges `text`, which the compiler turned into `compiled`, as a copy or a transpose. It runs on
/// the simulator only. An [`Assignment`] judges any exercise.
pub fn judge(exercise: &Exercise, text: &str, compiled: &Compiled) -> Judgement {
    let kernel = LaunchOptions::for_grading(text).unwrap_or_default();
    let build = compiled.clone().map(|ptx| Build::of_ptx(&ptx, kernel.kernel()));
    Assignment::new(&Rubric::built_in(), exercise, |_| bail!("it needs an `Assignment`"))
        .and_then(|assignment| assignment.judge(text, build))
        .unwrap_or_else(|why| Judgement::refusal(&why))
}

/// The launch that a file asks for, over `shape` or else the next square of whole tiles.
pub fn job(exercise: &Exercise, text: &str, shape: Shape) -> Result<Job> {
    let mut job = LaunchOptions::for_grading(text)?.job(shape);
    let tile = job.geometry.tile;
    if exercise.rounds_to_tiles() {
        let period = (1..=LARGEST_TILE)
            .find(|side| side.is_multiple_of(tile.rows) && side.is_multiple_of(tile.cols))
            .with_context(|| {
                format!(
                    "a tile of {tile} is not graded: choose one whose sides both divide a number \
                     up to {LARGEST_TILE}, as those of 64x32 do"
                )
            })?;
        job.shape = Shape::square(shape.rows.next_multiple_of(period));
    }
    job.geometry.operation = exercise.operation();
    job.geometry.element_bytes = exercise.element_bytes;
    job.block_steps = if exercise.has_reference() { COMPUTING_BLOCK_STEPS } else { BLOCK_STEPS };
    Ok(job)
}

impl Assignment {
    /// `compile` gets the reference's text, if the exercise has a reference.
    pub fn new(
        rubric: &Rubric,
        exercise: &Exercise,
        compile: impl FnOnce(&str) -> Result<Build>,
    ) -> Result<Self> {
        let reference = rubric.reference(exercise)?.map(|text| {
            let build = compile(&text).with_context(|| unusable_reference(exercise))?;
            anyhow::Ok((text, build))
        });
        let name = Regex::new(r"__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s*)?(\w+)")?;
        let starter = rubric.starter(exercise).unwrap_or_default();
        Ok(Self {
            exercise: exercise.clone(),
            seed: rubric.seed().into(),
            kernel: name.captures_iter(&starter).last().map(|found| found[1].into()),
            reference: reference.transpose()?,
        })
    }

    /// Judges `text`, which the compiler turned into `build`. An error is the rubric's fault.
    pub fn judge(&self, text: &str, mut build: Result<Build, Rejection>) -> Result<Judgement> {
        build.iter_mut().for_each(|build| self.choose_kernel(build));
        let subject = Subject::new(Listing::cuda(&self.exercise.file_name(), text), build.clone());
        self.attempt(text, &subject, &build).or_else(|why| {
            if why.to_string().starts_with(ABOUT_THE_REFERENCE) {
                self.try_reference().with_context(|| unusable_reference(&self.exercise))?;
            }
            Ok(Judgement::refusal(&why))
        })
    }

    /// If the launch line names no kernel, the one with the name of the starter's is graded.
    pub fn choose_kernel(&self, build: &mut Build) {
        if build.kernel.is_none() {
            build.kernel = self.kernel.clone().filter(|name| has_kernel(build, name));
        }
    }

    fn attempt(
        &self,
        text: &str,
        subject: &Subject,
        build: &Result<Build, Rejection>,
    ) -> Result<Judgement> {
        let (published, unpublished) = self.shapes(text)?;
        let mut measured = None;
        for (index, &shape) in published.iter().chain(&unpublished).enumerate() {
            let mut request = self.request(text, shape)?;
            let mut checked: Checked = match self.reference(shape).context(ABOUT_THE_REFERENCE)? {
                None => subject.check_as_declared(&request)?,
                Some((reference, launch)) => {
                    if build.is_ok() {
                        let expected = reference.plan(&launch).context(ABOUT_THE_REFERENCE)?;
                        ensure_same_buffers(subject.plan(&request), &expected)?;
                    }
                    let reference =
                        Reference::new(reference, launch, false, self.exercise.tolerance);
                    request.expect = Expect::Reference(Box::new(reference));
                    subject.check(&request)?
                }
            };
            if let Some(fault) = Judgement::of_fault(&mut checked)? {
                return Ok(fault);
            }
            if index < published.len() {
                measured = Some(checked);
            }
        }

        let checked = measured.context("the exercise has no sizes")?;
        let plan = checked.plan().context("the kernel did not run")?;
        let large = || {
            let request = self.request(text, self.exercise.estimated_shape()?)?;
            if self.reference.is_some() {
                subject.plan(&request)
            } else {
                plan.program.plan(&request)
            }
        };
        let is_moved = self.reference.is_none() || self.exercise.is_variant();
        let run = Run::new(plan, checked.outcome(), &large, is_moved);
        let misses = self.exercise.whole_goals().iter().map(|goal| misses(goal, &run)).collect();
        Ok(Judgement { failure: None, misses, view: checked.to_string() })
    }

    /// The published sizes and the others, rounded up to the file's tile if they must be.
    fn shapes(&self, text: &str) -> Result<(Vec<Shape>, Vec<Shape>)> {
        let rounded = |shape| anyhow::Ok(job(&self.exercise, text, shape)?.shape);
        let mut published: Vec<Shape> = Vec::new();
        for mut shape in self.exercise.sizes()? {
            // A large tile must not round several sizes up to the same one.
            if let Some(before) = published.last().filter(|_| self.exercise.rounds_to_tiles()) {
                shape = shape.max(Shape::square(before.rows + 1));
            }
            published.push(rounded(shape)?);
        }
        let unpublished = self.exercise.unpublished(&self.seed)?.into_iter().map(rounded);
        let mut unpublished = unpublished.collect::<Result<Vec<_>>>()?;
        unpublished.retain(|shape| !published.contains(shape));
        Ok((published, unpublished))
    }

    /// The launch that `text` asks for, with the exercise's arguments.
    fn launch(&self, text: &str, shape: Shape) -> Result<Request> {
        let job = job(&self.exercise, text, shape)?;
        job.validate()?;
        let mut request = Request::new(job.geometry, job.shape);
        (request.block_steps, request.workers) = (job.block_steps, Some(1));
        if self.exercise.has_reference() {
            let [x, y, _] = job.geometry.grid(shape);
            let batch = self.exercise.variant.as_ref().and_then(|variant| variant.batch);
            request.grid = Some([x, y, batch.unwrap_or(1) as u32]);
            request.arguments = Some(self.exercise.arguments(shape)?);
            (request.expect, request.spare_steps) = (Expect::Nothing, COMPUTING_LAUNCH_STEPS);
        }
        Ok(request)
    }

    /// The same for a student's file, which may have been set a tile.
    fn request(&self, text: &str, shape: Shape) -> Result<Request> {
        let request = self.launch(text, shape)?;
        if let Some(tile) = self.exercise.variant.as_ref().and_then(|variant| variant.tile()) {
            ensure!(
                request.geometry.tile == tile,
                "a block must cover a tile of {tile}; put --tile {}x{} in the launch line",
                tile.rows,
                tile.cols
            );
        }
        Ok(request)
    }

    fn reference(&self, shape: Shape) -> Result<Option<(Subject, Request)>> {
        let Some((text, build)) = &self.reference else { return Ok(None) };
        let subject = Subject::new(Listing::cuda("reference.cu", text), Ok(build.clone()));
        Ok(Some((subject, self.launch(text, shape)?)))
    }

    /// Compares the reference with itself, so that no student is blamed for its faults.
    fn try_reference(&self) -> Result<()> {
        for shape in [self.exercise.sizes()?, self.exercise.unpublished(&self.seed)?].concat() {
            let Some((subject, mut request)) = self.reference(shape)? else { return Ok(()) };
            let itself = Reference::new(subject.clone(), request.clone(), false, None);
            request.expect = Expect::Reference(Box::new(itself));
            let checked: Checked =
                subject.check(&request).with_context(|| format!("at {shape}"))?;
            ensure!(checked.verdict == Verdict::Ok, "{}", checked.describe_findings());
        }
        Ok(())
    }
}

fn unusable_reference(exercise: &Exercise) -> String {
    format!("the reference of `{}` does not work, so nothing was graded", exercise.name)
}

fn has_kernel(build: &Build, wanted: &str) -> bool {
    let module = Module::parse(&build.ptx);
    module.is_ok_and(|module| module.kernels().iter().any(|(_, name)| name == wanted))
}

fn ensure_same_buffers(student: Result<Plan>, reference: &Plan) -> Result<()> {
    const ADVICE: &str = "keep the parameters of the starter's kernel";
    let buffers = |plan: &Plan| {
        let values = plan.arguments.iter().map(|argument| argument.value.clone());
        values.filter(|value| matches!(value, Value::Buffer { .. })).collect::<Vec<_>>()
    };
    let student = student.with_context(|| format!("the kernel cannot be launched; {ADVICE}"))?;
    ensure!(
        buffers(&student) == buffers(reference),
        "the kernel's pointers have other types than the exercise's; {ADVICE}, and cast inside it"
    );
    Ok(())
}

fn misses(goal: &Goal<Quantity>, run: &Run) -> Vec<String> {
    let miss = |measure: Quantity, bound, limit: f64, is_kept: fn(&f64, &f64) -> bool| match run
        .measure(measure)
    {
        Ok(found) => (!is_kept(&found, &limit)).then(|| measure.complaint(found, bound, limit)),
        Err(why) => Some(terminal::printable(&format!("`{}`: {why:#}", measure.key()))),
    };
    let too_low = goal.at_least.iter().map(|(&it, &limit)| miss(it, "at least", limit, f64::ge));
    let too_high = goal.at_most.iter().map(|(&it, &limit)| miss(it, "at most", limit, f64::le));
    too_low.chain(too_high).flatten().collect()
}
