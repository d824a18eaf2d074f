//! One exercise of a rubric, as it is written there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use checker::validate::Operation;
use launch::{Architecture, Item, Shape};
use serde::{Deserialize, Serialize};

use super::hand_ins::Listed;
use super::inputs::{Constant, Stage};
use super::sizes::Size;
use super::speed::Yardstick;
use super::variant::{Aspect, Variant};
use super::{Goal, Quantity, Recipe, files, limits};

const MOST_CELLS: u64 = 1024 * 1024;
const MOST_SIZES: usize = 12;
const MOST_POINTS: f64 = 1e6;
/// Two matrices of this side do not fit in an H100's L2, and do fit in the grader's memory.
const ESTIMATED_SIDE: u64 = 4096;
/// So many fit there if they are bytes.
const MOST_ESTIMATED_CELLS: u64 = 8192 * 8192;

/// One `[[exercise]]` of a rubric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    /// Its file is `NAME.cu`.
    pub name: String,
    /// Each counts only if those before it are met.
    pub goals: Vec<Goal>,
    pub(super) operation: Option<Task>,
    /// The size of the matrix's elements, if they are not floats.
    pub(super) element_bytes: Option<usize>,
    pub(super) arch: Option<String>,
    /// Whether the sizes are taken as they are, instead of being rounded up to whole tiles.
    #[serde(default)]
    pub ragged: bool,
    #[serde(default = "usual_sizes")]
    pub(super) sizes: Vec<Size>,
    pub(super) unpublished_sizes: Option<usize>,
    pub(super) estimate_at: Option<Size>,
    /// What `time` is measured against, if that is not the solution.
    pub(super) timed_against: Option<Yardstick>,
    #[serde(default)]
    pub(super) hand_ins: Vec<Listed>,
    /// Each of these four replaces the built-in one of the same name.
    pub(super) hints: Option<Vec<String>>,
    pub(super) starter: Option<PathBuf>,
    pub(super) solution: Option<PathBuf>,
    pub(super) reference: Option<PathBuf>,
    #[serde(default)]
    pub(super) headers: Vec<PathBuf>,
    #[serde(default)]
    pub(super) args: Vec<String>,
    #[serde(default)]
    pub(super) launches: Vec<Stage>,
    #[serde(default)]
    pub(super) constants: BTreeMap<String, Constant>,
    pub(super) tolerance: Option<f64>,
    /// What a seed is to choose. Once it has, `variant` takes the place of this.
    #[serde(default)]
    pub(super) vary: Vec<Aspect>,
    pub(super) variant: Option<Variant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Task {
    Copy,
    Transpose,
}

fn usual_sizes() -> Vec<Size> {
    [64, 192, 256].map(Size::Side).into()
}

impl Exercise {
    /// The name of the student's file.
    pub fn file_name(&self) -> String {
        format!("{}.cu", self.name)
    }

    /// What the kernel must do to the matrix, unless a reference kernel says that.
    pub fn operation(&self) -> Operation {
        match self.operation {
            Some(Task::Copy) => Operation::Copy,
            Some(Task::Transpose) | None => Operation::Transpose,
        }
    }

    /// The GPU generation that its files are compiled for.
    pub fn architecture(&self) -> Architecture {
        self.arch.as_ref().and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    /// Whether the right output is what another kernel gives.
    pub fn has_reference(&self) -> bool {
        !self.args.is_empty() || !self.launches.is_empty() || self.is_variant()
    }

    /// Whether it is a variant of the transpose that the book does not solve.
    pub fn is_variant(&self) -> bool {
        self.variant.is_some() || !self.vary.is_empty()
    }

    /// Whether an instructor wrote its starter.
    pub fn has_own_starter(&self) -> bool {
        self.starter.is_some()
    }

    /// From a nudge to nearly the answer.
    pub fn hints(&self) -> Vec<String> {
        let built_in = || match &self.variant {
            Some(variant) => Some(variant.hints()),
            None => Some(self.recipe()?.hints),
        };
        self.hints.clone().or_else(built_in).unwrap_or_default()
    }

    pub(super) fn recipe(&self) -> Option<Recipe> {
        Recipe::named(&self.name).filter(|_| !self.has_reference())
    }

    /// A reference's buffers have sizes of their own, which no tile may change.
    pub(super) fn rounds_to_tiles(&self) -> bool {
        !self.ragged && !self.has_reference()
    }

    /// The real size: that at which its time is estimated.
    pub fn estimated_shape(&self) -> Result<Shape> {
        self.estimate_at.as_ref().map_or(Ok(Shape::square(ESTIMATED_SIDE)), Size::shape)
    }

    /// Whether a goal sets a limit on `time`.
    pub(super) fn is_timed(&self) -> bool {
        self.goals.iter().flat_map(Goal::quantities).any(|quantity| quantity == Quantity::Time)
    }

    /// Whether it says anything that a rubric of version 2 could not.
    pub(super) fn needs_version_3(&self) -> bool {
        let is_new = |goal: &Goal| {
            goal.sizes.is_some()
                || !goal.or_at_most.is_empty()
                || goal.quantities().any(|quantity| quantity == Quantity::LongestWarp)
        };
        self.is_timed()
            || self.is_given_inputs()
            || self.timed_against.is_some()
            || !self.hand_ins.is_empty()
            || self.goals.iter().any(is_new)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        ensure!(
            !self.name.is_empty() && self.name.bytes().all(is_plain),
            "a name is also a file's name, so use only a to z, digits and `_`"
        );
        ensure!(!self.goals.is_empty(), "give it at least one goal");
        for Goal { points, text, .. } in &self.goals {
            ensure!(
                (0.0..=MOST_POINTS).contains(points),
                "`{text}` is worth {points}; give it between 0 and {MOST_POINTS} points"
            );
        }
        if let Some(Err(advice)) = self.arch.as_deref().map(str::parse::<Architecture>) {
            bail!("`arch` is no GPU generation; {advice}");
        }
        ensure!(
            matches!(self.element_bytes, None | Some(1 | 2 | 4 | 8)),
            "`element_bytes` must be 1, 2, 4 or 8"
        );
        ensure!(
            self.element_bytes.is_none() || !self.has_reference(),
            "with a reference, the pointers' types give the size of an element; take out \
             `element_bytes`"
        );
        let most: f64 = self.goals.iter().map(|goal| goal.points).sum();
        for Listed { file, points } in &self.hand_ins {
            ensure!(
                (0.0..=most + 1e-6).contains(points),
                "{} cannot earn {points} points; give it between 0 and {most}",
                file.display()
            );
        }
        limits::ensure_reachable(self)?;
        for header in &self.headers {
            ensure!(
                files::is_below(header),
                "give the header {} as an #include names it, from the starter's folder and with \
                 no `..`",
                header.display()
            );
        }
        self.validate_operation()?;
        self.validate_inputs()?;
        self.timed_against.as_ref().map_or(Ok(()), Yardstick::validate)?;
        self.validate_sizes()
    }

    fn validate_sizes(&self) -> Result<()> {
        ensure!(
            self.unpublished_sizes.is_none_or(|count| count <= MOST_SIZES),
            "give it 0 to {MOST_SIZES} unpublished sizes"
        );
        for sizes in self.goals.iter().flat_map(|goal| &goal.sizes).chain([&self.sizes]) {
            ensure!((1..=MOST_SIZES).contains(&sizes.len()), "give it 1 to {MOST_SIZES} sizes");
            sizes.iter().try_for_each(|size| self.validate_size(size.shape()?, MOST_CELLS))?;
        }
        self.validate_size(self.estimated_shape()?, MOST_ESTIMATED_CELLS)
    }

    fn validate_size(&self, size: Shape, most_cells: u64) -> Result<()> {
        ensure!(
            (1..=most_cells).contains(&size.cells()),
            "the size {size} must have from 1 to {} cells",
            Shape::square(most_cells.isqrt())
        );
        ensure!(
            !self.rounds_to_tiles() || size.rows == size.cols,
            "the size {size} is not square, which needs `ragged = true`"
        );
        for item in self.items()? {
            let (formula, least) = match item.unnamed() {
                Item::Buffer(_, Some(elements)) => (elements, 1),
                Item::Size(number) => (number, i64::MIN),
                _ => continue,
            };
            let has_value = formula.at(size).is_some_and(|value| value >= least);
            ensure!(has_value, "`{item}` is no argument at the size {size}");
        }
        Ok(())
    }

    fn validate_operation(&self) -> Result<()> {
        ensure!(
            self.operation.is_none() || !self.has_reference(),
            "`operation` is for a plain copy or transpose; take it out"
        );
        if self.is_variant() {
            let has_files = [&self.starter, &self.solution, &self.reference];
            ensure!(
                self.args.is_empty()
                    && !self.is_given_inputs()
                    && has_files.iter().all(|file| file.is_none()),
                "a variant makes its own starter, solution, reference and args; take those out"
            );
            ensure!(self.vary.is_empty() || self.variant.is_none(), "keep `vary` or `variant`");
            return self.variant.as_ref().map_or(Ok(()), Variant::validate);
        }
        ensure!(
            self.has_reference() || self.reference.is_none() && self.tolerance.is_none(),
            "a reference needs the kernel's arguments, as in \
             `args = [\"out\", \"in\", \"rows\", \"cols\"]`"
        );
        ensure!(
            self.tolerance.is_none_or(|share| share >= 0.0 && share.is_finite()),
            "the tolerance must be 0 or more, as in 1e-4"
        );
        Ok(())
    }
}
