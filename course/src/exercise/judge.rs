//! Judges a compiled kernel: sound at every size first, then goal by goal.
//!
//! The student's launch line chooses the block, the tile and the kernel. Only the exercise says
//! what the arguments are, and what the output must be.

use anyhow::{Context, Result, bail, ensure};
use checker::{BadReference, Budget, Check, Checked, Plan, Reference, Subject, Unjudged, Workload};
use compiler::{Build, Compiled, Rejection};
use diagnostic::{Listing, Verdict};
use launch::{Formula, Launch, Shape};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use simulator::Module;

use super::run::Run;
use super::{Exercise, Goal, Judgement, Quantity, Rubric};

/// Several times what the largest tile needs, and soon spent by an endless loop.
const BLOCK_STEPS: u64 = 4_000_000;
/// A kernel that computes takes more steps than one that only moves cells.
const COMPUTING_BLOCK_STEPS: u64 = 16_000_000;
const COMPUTING_LAUNCH_STEPS: u64 = 200_000_000;
/// Matrices are rounded up to whole tiles, so this bounds the work.
const LARGEST_TILE: usize = 256;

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
    let kernel = launch_line(text).unwrap_or_default();
    let build = compiled.clone().map(|ptx| Build::of_ptx(&ptx, kernel.kernel.as_deref()));
    Assignment::new(&Rubric::built_in(), exercise, |_| bail!("it needs an `Assignment`"))
        .and_then(|assignment| assignment.judge(text, build))
        .unwrap_or_else(|why| Judgement::refusal(&why))
}

/// The launch that a file asks for, over `shape` or else the next square of whole tiles.
pub fn job(exercise: &Exercise, text: &str, mut shape: Shape) -> Result<(Launch, Shape)> {
    let mut launch = launch_line(text)?;
    let tile = launch.tile();
    if exercise.rounds_to_tiles() {
        let period = (1..=LARGEST_TILE)
            .find(|side| side.is_multiple_of(tile.rows) && side.is_multiple_of(tile.cols))
            .with_context(|| {
                format!(
                    "a tile of {tile} is not graded: choose one whose sides both divide a number \
                     up to {LARGEST_TILE}, as those of 64x32 do"
                )
            })?;
        shape = Shape::square(shape.rows.next_multiple_of(period));
    }
    launch.copy = exercise.operation() == checker::validate::Operation::Copy;
    launch.element_bytes = exercise.element_bytes;
    Ok((launch, shape))
}

/// The launch line of a student's file, which has no say in what is expected.
pub fn launch_line(text: &str) -> Result<Launch> {
    let Launch {
        kernel,
        block,
        tile,
        shared_bytes,
        tma_box,
        swizzle,
        grid,
        include_folders,
        defines,
        ..
    } = Launch::in_file(text)?;
    ensure!(
        grid.is_none() && include_folders.is_empty() && defines.is_empty(),
        "the launch line of an exercise cannot be read: it takes no --grid, -I or -D"
    );
    let (block, tile) = (block.or(Some(Launch::USUAL_BLOCK)), tile.or(Some(Launch::USUAL_TILE)));
    Ok(Launch { kernel, block, tile, shared_bytes, tma_box, swizzle, ..Launch::new() })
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
            if why.is::<BadReference>() {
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
            let (launch, shape) = self.request(text, shape)?;
            let operation = self.exercise.operation();
            let reference = self.reference(shape)?;
            if let Some(reference) = reference.as_ref().filter(|_| build.is_ok()) {
                let plan = |subject: &Subject, launch: &Launch| {
                    subject.plan_as_declared(&[], &self.check(launch.clone(), &Unjudged), shape)
                };
                if let Ok(expected) = plan(&reference.subject, &reference.launches[0]) {
                    ensure_same_buffers(plan(subject, &launch), &expected)?;
                }
            }
            let workload = reference.as_ref().map_or(&operation as &dyn Workload, |it| it);
            let mut checked =
                subject.check_as_declared(&[], &self.check(launch, workload), shape)?;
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
            let (launch, shape) = self.request(text, self.exercise.estimated_shape()?)?;
            let operation = self.exercise.operation();
            let workload: &dyn Workload =
                if self.reference.is_some() { &Unjudged } else { &operation };
            plan.program.plan(&launch, workload, shape)
        };
        let is_moved = self.reference.is_none() || self.exercise.is_variant();
        let run = Run::new(plan, checked.outcome(), &large, is_moved);
        let misses = self.exercise.whole_goals().iter().map(|goal| misses(goal, &run)).collect();
        Ok(Judgement { failure: None, misses, view: checked.to_string() })
    }

    /// The published sizes and the others, rounded up to the file's tile if they must be.
    fn shapes(&self, text: &str) -> Result<(Vec<Shape>, Vec<Shape>)> {
        let rounded = |shape| anyhow::Ok(job(&self.exercise, text, shape)?.1);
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
    fn launch(&self, text: &str, shape: Shape) -> Result<(Launch, Shape)> {
        let (mut launch, shape) = job(&self.exercise, text, shape)?;
        common::check::ensure_it_can_be_simulated(&launch, shape)?;
        if self.exercise.has_reference() {
            let [x, y, _] = launch.grid_over(shape);
            let batch = self.exercise.variant.as_ref().and_then(|variant| variant.batch);
            if let Some(batch) = batch {
                launch.grid = Some([x.into(), y.into(), batch as i64].map(Formula::Number));
            }
            launch.args = self.exercise.arguments(shape)?;
        }
        Ok((launch, shape))
    }

    fn check<'a>(&self, launch: Launch, workload: &'a dyn Workload) -> Check<'a> {
        let mut budget = Budget { block_steps: BLOCK_STEPS, workers: Some(1), ..Budget::MOVING };
        if self.exercise.has_reference() {
            (budget.block_steps, budget.spare_steps) =
                (COMPUTING_BLOCK_STEPS, COMPUTING_LAUNCH_STEPS);
        }
        Check { budget, ..Check::new(launch, workload) }
    }

    /// The same for a student's file, which may have been set a tile.
    fn request(&self, text: &str, shape: Shape) -> Result<(Launch, Shape)> {
        let (launch, shape) = self.launch(text, shape)?;
        if let Some(tile) = self.exercise.variant.as_ref().and_then(|variant| variant.tile()) {
            ensure!(
                launch.tile() == tile,
                "a block must cover a tile of {tile}; put --tile {}x{} in the launch line",
                tile.rows,
                tile.cols
            );
        }
        Ok((launch, shape))
    }

    fn reference(&self, shape: Shape) -> Result<Option<Reference>> {
        let Some((text, build)) = &self.reference else { return Ok(None) };
        let subject = Subject::new(Listing::cuda("reference.cu", text), Ok(build.clone()));
        let reference = Reference::new(subject, self.launch(text, shape)?.0);
        Ok(Some(Reference { tolerance: self.exercise.tolerance, ..reference }))
    }

    /// Compares the reference with itself, so that no student is blamed for its faults.
    fn try_reference(&self) -> Result<()> {
        for shape in [self.exercise.sizes()?, self.exercise.unpublished(&self.seed)?].concat() {
            let Some(itself) = self.reference(shape)? else { return Ok(()) };
            let check = self.check(itself.launches[0].clone(), &itself);
            let checked = itself.subject.check_as_declared(&[], &check, shape);
            let checked: Checked = checked.with_context(|| format!("at {shape}"))?;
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
        plan.buffers.iter().map(|it| (it.role, it.element, it.elements)).collect::<Vec<_>>()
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
