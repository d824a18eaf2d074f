//! An exercise with all else that it takes to judge a file, and how it launches one.
//!
//! A file's launch line chooses the block, the tile and the kernel. Only the exercise says what the
//! arguments are, and what the output must be.

use anyhow::{Context, Result, ensure};
use checker::{Array, Arrays, Reference, Subject};
use diagnostic::Listing;
use launch::{Build, Expect, Formula, Item, Launch, Operator};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::entry::Task;
use super::speed::Yardstick;
use super::{Builder, Exercise, Pace, Rubric};

/// An exercise, with all else that it takes to judge a file. It needs no file of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub(super) exercise: Exercise,
    pub(super) seed: String,
    /// The name of the starter's kernel.
    pub(super) kernel: Option<String>,
    /// The reference's text, and its code.
    reference: Option<(String, Build)>,
    pub(super) arrays: Arrays,
    /// What `time` is measured against. Unless the rubric has it, [`pace_of`](Self::pace_of) tells.
    pub pace: Option<Pace>,
}

impl Assignment {
    /// One that can check a file, but may have no time to match: see [`Rubric::assignment`].
    pub fn untimed(rubric: &Rubric, exercise: &Exercise, builder: Builder) -> Result<Self> {
        let reference = rubric.reference(exercise)?.map(|text| {
            let build = rubric.build_own(exercise, &text, builder);
            anyhow::Ok((text, build.with_context(|| unusable_reference(exercise))?))
        });
        let arrays = rubric.arrays(exercise)?.into_iter().map(|(path, bytes)| {
            let array = Array::from_npy(&bytes);
            Ok((path.clone(), array.with_context(|| format!("cannot use {}", path.display()))?))
        });
        let name = Regex::new(r"__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s*)?(\w+)")?;
        let starter = rubric.starter(exercise).unwrap_or_default();
        Ok(Self {
            exercise: exercise.clone(),
            seed: rubric.seed().into(),
            kernel: name.captures_iter(&starter).last().map(|found| found[1].into()),
            reference: reference.transpose()?,
            arrays: arrays.collect::<Result<_>>()?,
            pace: exercise.timed_against.as_ref().and_then(Yardstick::pace),
        })
    }

    /// The launches of a student's file, in order. `options` override its launch lines.
    pub(super) fn launches(&self, text: &str, options: &Launch) -> Result<Vec<Launch>> {
        if self.exercise.launches.is_empty() {
            let line = options.clone().or(Launch::in_file(text)?);
            return Ok(vec![self.completed(line, self.exercise.items()?)?]);
        }
        let (lines, stages) = (Launch::lines_in(text)?, &self.exercise.launches);
        let mut launches = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            // A kernel that is launched twice may have a line for each time.
            let times_before =
                stages[..index].iter().filter(|it| it.kernel == stage.kernel).count();
            let own = lines.iter().filter(|(_, line)| line.kernel.as_ref() == Some(&stage.kernel));
            let (_, line) = own.take(times_before + 1).last().with_context(|| {
                format!(
                    "add a line such as `// launch: --kernel {} --block 256 --grid 1`",
                    stage.kernel
                )
            })?;
            launches.push(self.completed(line.clone(), stage.items()?)?);
        }
        Ok(launches)
    }

    /// The reference and its launches. With `args` it has just one, however many the exercise has.
    pub(super) fn reference(&self) -> Result<Option<Reference>> {
        let Some((text, build)) = &self.reference else { return Ok(None) };
        let launches = match self.exercise.args.is_empty() {
            true => self.launches(text, &Launch::new())?,
            false => vec![self.completed(Launch::in_file(text)?, self.exercise.items()?)?],
        };
        let subject = Subject::new(Listing::cuda("reference.cu", text), Ok(build.clone()));
        let (arrays, tolerance) = (self.arrays.clone(), self.exercise.tolerance);
        Ok(Some(Reference { subject, launches, arrays, tolerance }))
    }

    /// Whether the reference has a constant array, and the exercise fills none.
    pub(super) fn has_unfilled_constants(&self) -> bool {
        let has_some = self.reference.iter().any(|(text, _)| text.contains("__constant__"));
        has_some && self.exercise.constants.is_empty()
    }

    /// What a launch line may choose, with the exercise's own settings in place of all the others.
    fn completed(&self, line: Launch, args: Vec<Item>) -> Result<Launch> {
        let exercise = &self.exercise;
        ensure!(
            line.include_folders.is_empty() && line.defines.is_empty(),
            "an exercise's launch line takes no -I or -D; use #include and #define"
        );
        ensure!(
            line.grid.is_none() || exercise.has_reference() && !exercise.is_variant(),
            "this exercise has one block for each tile; give --tile in place of --grid"
        );
        let tiles = |side: Formula, tile: u64| {
            let tile = tile.clamp(1, i32::MAX as u64) as i64;
            let rounded_up = side.join(Operator::Add, Formula::Number(tile - 1));
            rounded_up.join(Operator::Divide, Formula::Number(tile))
        };
        let over_a_batch = exercise.variant.as_ref().and_then(|it| it.batch).map(|batch| {
            let (tile, batch) = (line.tile(), Formula::Number(batch as i64));
            [tiles(Formula::COLS, tile.cols), tiles(Formula::ROWS, tile.rows), batch]
        });
        Ok(Launch {
            block: Some(line.block()),
            tile: Some(line.tile()),
            grid: over_a_batch.or(line.grid),
            kernel: line.kernel,
            shared_bytes: line.shared_bytes,
            tma_box: line.tma_box,
            swizzle: line.swizzle,
            args,
            constants: exercise.constant_items()?,
            element_bytes: exercise.element_bytes,
            expect: (exercise.operation == Some(Task::Copy)).then_some(Expect::Copy),
            ..Launch::new()
        })
    }
}

pub(super) fn unusable_reference(exercise: &Exercise) -> String {
    format!("the reference of `{}` does not work, so nothing was graded", exercise.name)
}
