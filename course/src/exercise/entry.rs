//! One exercise of a rubric, as it is written there.

use std::path::{Component, PathBuf};

use anyhow::{Result, bail, ensure};
use checker::validate::Operation;
use compiler::Architecture;
use launch::{Item, Shape};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::dice::Dice;
use super::sizes::{self, Size};
use super::variant::{Aspect, Variant};
use super::{Goal, Quantity, Recipe, arguments, goal, limits};

const MOST_CELLS: usize = 1024 * 1024;
const MOST_SIZES: usize = 12;
const MOST_POINTS: f64 = 1e6;
/// Two matrices of this side do not fit in an H100's L2, and do fit in the grader's memory.
const ESTIMATED_SIDE: usize = 4096;

/// One `[[exercise]]` of a rubric.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Exercise {
    /// Its file is `NAME.cu`.
    pub name: String,
    /// Each counts only if those before it are met.
    #[serde(skip)]
    pub goals: Vec<Goal>,
    #[serde(rename = "goals")]
    written_goals: Vec<Goal<Quantity>>,
    operation: Option<Task>,
    /// The size of the matrix's elements, if they are not floats.
    pub(super) element_bytes: Option<usize>,
    arch: Option<String>,
    /// Whether the sizes are taken as they are, instead of being rounded up to whole tiles.
    #[serde(default)]
    pub ragged: bool,
    #[serde(default = "usual_sizes")]
    sizes: Vec<Size>,
    pub(super) unpublished_sizes: Option<usize>,
    estimate_at: Option<Size>,
    /// Each of these four replaces the built-in one of the same name.
    hints: Option<Vec<String>>,
    pub(super) starter: Option<PathBuf>,
    pub(super) solution: Option<PathBuf>,
    pub(super) reference: Option<PathBuf>,
    #[serde(default)]
    pub(super) headers: Vec<PathBuf>,
    #[serde(default)]
    args: Vec<String>,
    pub(super) tolerance: Option<f64>,
    /// What a seed is to choose. Once it has, `variant` takes the place of this.
    #[serde(default)]
    pub(super) vary: Vec<Aspect>,
    pub(super) variant: Option<Variant>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    Copy,
    Transpose,
}

fn usual_sizes() -> Vec<Size> {
    [64, 192, 256].map(Size::Side).into()
}

// With `remote = "Self"` serde's own reading and writing are plain functions, which these call.
impl<'de> Deserialize<'de> for Exercise {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let exercise = Self::deserialize(deserializer)?;
        Ok(Self {
            goals: exercise.written_goals.iter().map(Goal::in_terms_of).collect(),
            ..exercise
        })
    }
}

impl Serialize for Exercise {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(&Self { written_goals: self.whole_goals(), ..self.clone() }, serializer)
    }
}

impl Exercise {
    /// The goals with all their limits.
    pub(super) fn whole_goals(&self) -> Vec<Goal<Quantity>> {
        let goals = self.goals.iter().enumerate();
        goals.map(|(index, seen)| goal::whole(seen, self.written_goals.get(index))).collect()
    }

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
        !self.args.is_empty() || self.is_variant()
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

    /// The sizes as the rubric gives them.
    pub(super) fn sizes(&self) -> Result<Vec<Shape>> {
        self.sizes.iter().map(Size::shape).collect()
    }

    pub(super) fn unpublished(&self, seed: &str) -> Result<Vec<Shape>> {
        let (count, dice) = (self.unpublished_sizes.unwrap_or(0), Dice::new(&[seed, &self.name]));
        Ok(sizes::unpublished(&self.sizes()?, count, &dice))
    }

    pub(super) fn estimated_shape(&self) -> Result<Shape> {
        self.estimate_at.as_ref().map_or(Ok(Shape::square(ESTIMATED_SIDE)), Size::shape)
    }

    /// What the kernel's parameters get at one size, if there is a reference.
    pub(super) fn arguments(&self, shape: Shape) -> Result<Vec<Item>> {
        let args = self.variant.as_ref().map_or_else(|| self.args.clone(), Variant::args);
        args.iter().map(|text| arguments::item(text, shape)).collect()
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
            "with a reference, the pointers' types give the size of an element; take out `element_bytes`"
        );
        limits::ensure_reachable(self)?;
        for header in &self.headers {
            ensure!(
                header.components().all(|part| matches!(part, Component::Normal(_))),
                "give the header {} as an #include names it, from the starter's folder and with no `..`",
                header.display()
            );
        }
        self.validate_operation()?;
        self.validate_sizes()
    }

    fn validate_sizes(&self) -> Result<()> {
        ensure!((1..=MOST_SIZES).contains(&self.sizes.len()), "give it 1 to {MOST_SIZES} sizes");
        ensure!(
            self.unpublished_sizes.is_none_or(|count| count <= MOST_SIZES),
            "give it 0 to {MOST_SIZES} unpublished sizes"
        );
        let mut sizes: Vec<_> = self.sizes()?.into_iter().map(|size| (size, MOST_CELLS)).collect();
        // The side may grow by one, to be odd.
        sizes.push((self.estimated_shape()?, (ESTIMATED_SIDE + 1).pow(2)));
        for (size, most) in sizes {
            ensure!(
                (1..=most).contains(&size.cells()),
                "the size {size} must have from 1 to {} cells",
                Shape::square(most.isqrt())
            );
            ensure!(
                !self.rounds_to_tiles() || size.rows == size.cols,
                "the size {size} is not square, which needs `ragged = true`"
            );
            self.arguments(size)?;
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
                self.args.is_empty() && has_files.iter().all(|file| file.is_none()),
                "a variant makes its own starter, solution, reference and args; take those out"
            );
            ensure!(self.vary.is_empty() || self.variant.is_none(), "keep `vary` or `variant`");
            return self.variant.as_ref().map_or(Ok(()), Variant::validate);
        }
        ensure!(
            self.has_reference() || self.reference.is_none() && self.tolerance.is_none(),
            "a reference needs the kernel's arguments, as in `args = [\"out\", \"in\", \"rows\", \"cols\"]`"
        );
        ensure!(
            self.tolerance.is_none_or(|share| share >= 0.0 && share.is_finite()),
            "the tolerance must be 0 or more, as in 1e-4"
        );
        Ok(())
    }
}
