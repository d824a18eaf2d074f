//! What a failed validation found.

use std::fmt::{self, Display, Formatter};

use launch::Shape;
use serde::Serialize;

use super::UNKNOWN;

const EXAMPLES: usize = 4;
const MAP: Shape = Shape::new(16, 32);

/// How a kernel's result differs from the right one.
#[derive(Debug, Clone, Serialize)]
pub struct Mismatch {
    /// The buffer that is wrong.
    pub buffer: String,
    /// The name of the input that showed it.
    pub fill: &'static str,
    /// The output's shape.
    pub shape: Shape,
    /// Output cells that are wrong.
    pub wrong: u64,
    /// Those of them that were never written.
    pub unwritten: u64,
    /// Input cells that the kernel changed.
    pub input_changed: u64,
    /// Words that it changed in the guard zones around the matrices.
    pub outside: u64,
    /// The first few wrong cells.
    pub first: Vec<WrongCell>,
    /// How far off the worst value is, as a share of the right one, if all are finite numbers.
    #[serde(skip)]
    pub(crate) largest_error: Option<f64>,
    /// For each patch of the map, its wrong cells and its unwritten ones.
    #[serde(skip)]
    patches: Vec<(u64, u64)>,
}

/// One wrong cell of the output. Cells are `(row, col)`.
#[derive(Debug, Clone, Serialize)]
pub struct WrongCell {
    /// The output cell.
    pub at: (u64, u64),
    /// What belongs there.
    pub expected: Expected,
    /// What is there instead.
    pub found: Origin,
}

/// What belongs in a cell of the output.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Expected {
    /// This input cell.
    Input((u64, u64)),
    /// This value, as text, since JSON has no infinity. `None` if nothing should be written.
    Value(Option<String>),
}

/// Where an output value came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// This input cell.
    Input((u64, u64)),
    /// Nowhere: the cell still holds its poison.
    Unwritten,
    /// These bits are in no input cell.
    Elsewhere(u32),
    /// The kernel worked this value out.
    Value(String),
}

impl Mismatch {
    /// One with nothing wrong yet. `fill` names the input.
    pub fn none(buffer: &str, fill: &'static str, shape: Shape) -> Self {
        Self {
            buffer: buffer.into(),
            fill,
            shape,
            wrong: 0,
            unwritten: 0,
            input_changed: 0,
            outside: 0,
            first: Vec::new(),
            largest_error: None,
            patches: vec![(0, 0); MAP.cells() as usize],
        }
    }

    pub(crate) fn add(
        &mut self,
        index: u64,
        unwritten: bool,
        details: impl FnOnce() -> (Expected, Origin),
    ) {
        let (at, patch) = ((index / self.shape.cols, index % self.shape.cols), self.patch());
        let counts = &mut self.patches[on_map(at.0 / patch.rows, at.1 / patch.cols)];
        *counts = (counts.0 + 1, counts.1 + u64::from(unwritten));
        self.wrong += 1;
        self.unwritten += u64::from(unwritten);
        if self.first.len() < EXAMPLES {
            let (expected, found) = details();
            self.first.push(WrongCell { at, expected, found });
        }
    }

    /// Whether the first wrong cells all hold values that are nowhere in the input.
    pub(crate) fn has_changed_values(&self) -> bool {
        !self.first.is_empty()
            && self.first.iter().all(|cell| matches!(cell.found, Origin::Elsewhere(_)))
    }

    /// The cells that one character of the map stands for.
    fn patch(&self) -> Shape {
        Shape::new(self.shape.rows.div_ceil(MAP.rows), self.shape.cols.div_ceil(MAP.cols))
    }

    /// A picture of the output, with a legend.
    pub fn map(&self) -> String {
        let (shape, patch) = (self.shape, self.patch());
        let mut map = format!(
            "the output, {patch} cells a character: \
             . right  # wrong  + partly wrong  _ never written"
        );
        for row in 0..shape.rows.div_ceil(patch.rows) {
            map += "\n  ";
            map.extend((0..shape.cols.div_ceil(patch.cols)).map(|col| {
                let cells = patch.rows.min(shape.rows - row * patch.rows)
                    * patch.cols.min(shape.cols - col * patch.cols);
                match self.patches[on_map(row, col)] {
                    (0, _) => '.',
                    (_, unwritten) if unwritten == cells => '_',
                    (wrong, _) if wrong == cells => '#',
                    _ => '+',
                }
            }));
        }
        map
    }
}

/// The index of one character of the map.
fn on_map(row: u64, col: u64) -> usize {
    (row * MAP.cols + col) as usize
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { buffer, fill, shape, .. } = self;
        let is_computed = self.first.iter().any(|it| matches!(it.expected, Expected::Value(_)));
        let what = match is_computed {
            true => format!("elements of `{buffer}` differ from the reference's"),
            false => "cells are wrong".into(),
        };
        let mut parts = Vec::new();
        for (count, what) in [
            (self.wrong, format!("of {} {what} with the {fill} fill", shape.cells())),
            (self.unwritten, "of them never written".into()),
            (self.input_changed, "cells of the input were changed".into()),
            (self.outside, "words outside the matrices were overwritten".into()),
        ] {
            parts.extend((count > 0).then(|| format!("{count} {what}")));
        }
        f.write_str(&parts.join("; "))?;
        for WrongCell { at, expected, found } in &self.first {
            match shape.rows {
                1 if is_computed => write!(f, "\n  {buffer}[{}] should hold ", at.1)?,
                _ => write!(f, "\n  {buffer}[{}][{}] should hold ", at.0, at.1)?,
            }
            match expected {
                Expected::Input((row, col)) => write!(f, "in[{row}][{col}], but ")?,
                Expected::Value(value) => {
                    write!(f, "{}, but ", value.as_deref().unwrap_or("nothing"))?
                }
            }
            match found {
                Origin::Input((row, col)) => write!(f, "holds in[{row}][{col}]")?,
                Origin::Value(value) => write!(f, "holds {value}")?,
                Origin::Unwritten => write!(f, "was never written")?,
                Origin::Elsewhere(UNKNOWN) => write!(f, "holds a value that is not in the input")?,
                Origin::Elsewhere(bits) => write!(
                    f,
                    "holds {:?} ({bits:#010x}), which is not in the input",
                    f32::from_bits(*bits)
                )?,
            }
        }
        Ok(())
    }
}

impl std::error::Error for Mismatch {}
