//! Which thread wrote one cell of the output, and where its value came from.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use simulator::history::{Byte, History};
use terminal::{BOLD, DIM, paint, printable};

use super::story::{CellStep, Kind, Story};
use super::{MOST_KEPT, Place, Replay, Tracer, triple};

/// The instructions that are run in search of a cell's writer. They take a few seconds.
const MOST_SEARCHED: usize = 20_000_000;

/// A cell of the output. One of a vector is in row 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    /// From 0.
    pub row: u64,
    /// From 0.
    pub col: u64,
}

/// The way that a value took to one cell. `Display` gives the view for a terminal.
#[derive(Debug, Clone, Serialize)]
pub struct CellTrace {
    /// The cell.
    pub cell: Place,
    /// From the store that wrote it back to the input.
    pub steps: Vec<CellStep>,
    /// Whether the value has more sources than are listed.
    pub is_cut_short: bool,
    /// Sentences on what belongs there, and on other writes to it.
    pub notes: Vec<String>,
}

impl Tracer<'_> {
    /// Follows the value in one cell of the output.
    pub fn cell(&self, Cell { row, col }: Cell) -> Result<CellTrace> {
        let output = self.output().context("the kernel has no output, so it has no cells")?;
        let (buffer, shape) = (&self.whole.buffers[output], self.shape_of(output));
        let element = row.saturating_mul(shape.cols).saturating_add(col);
        ensure!(
            row < shape.rows && col < shape.cols && element < buffer.elements,
            "`{}` is {shape} here, so it has no cell {row},{col}; count from 0, or give another \
             --size",
            buffer.name
        );
        let (cell, replay) = (self.element(output, element), self.replay()?);
        let start = replay.buffers[output].address() + cell.offset as u64;
        let addresses = start..start + buffer.element.bytes as u64;

        let (writer, blocks) = last_writer(&replay, &addresses)?;
        let are_linked = self.plan.program.kernel().blocks_communicate() && self.plan.blocks() > 1;
        let mut story = Story::new(self, &replay, are_linked);
        let mut notes = Vec::new();
        if let Some(history) = &writer {
            story.follow(history, addresses.map(Byte::Global).collect(), history.end(), 0);
            notes.extend(other_writes(history, start, blocks));
        } else {
            story.end_at(cell.clone(), 0);
        }
        if are_linked {
            notes.push(
                "The blocks work together through atomics or flags. Each was followed alone, so \
                 what it does after it has seen another's work is not shown."
                    .into(),
            );
        }
        notes.extend(self.what_belongs(element, &story.steps));
        Ok(CellTrace { cell, steps: story.steps, is_cut_short: story.is_cut_short, notes })
    }

    /// Says so if a transpose or a copy should have taken the value from somewhere else.
    fn what_belongs(&self, element: u64, steps: &[CellStep]) -> Option<String> {
        let operation = self.checked.moves()?;
        let (input, _) = operation.matrices(self.whole).ok()?;
        let right = self.element(input, operation.source_of(element, self.whole.shape));
        let ends = steps.iter().filter(|step| step.kind == Kind::Input);
        let is_among_them = ends.flat_map(|step| &step.place).any(|it| it.text == right.text);
        (!is_among_them).then(|| format!("It should hold {}.", right.text))
    }
}

/// The last block that writes any of these addresses, and how many blocks do.
fn last_writer<'a>(
    replay: &'a Replay,
    addresses: &Range<u64>,
) -> Result<(Option<History<'a>>, usize)> {
    let (mut last, mut writers, mut searched) = (None, 0, 0);
    for block in 0..replay.plan.blocks() {
        let history = replay.history(block)?;
        ensure!(
            history.is_whole(),
            "a block runs more than {MOST_KEPT} instructions, which is too many to follow; \
             choose a smaller --size, or look for a loop that never ends"
        );
        searched += history.end().max(1);
        // A grid's blocks do about as much as each other, so a hopeless search soon shows.
        let expected = searched as f64 / (block + 1) as f64 * replay.plan.blocks() as f64;
        ensure!(
            expected <= MOST_SEARCHED as f64,
            "at {}, the launch is too long to follow a cell through; choose a smaller --size",
            replay.plan.shape
        );
        if history.stores_to(addresses) {
            (last, writers) = (Some(history), writers + 1);
        }
    }
    Ok((last, writers))
}

fn other_writes(history: &History, address: u64, blocks: usize) -> Option<String> {
    let writes = history.writes(Byte::Global(address), 0..history.end()).count();
    match (blocks, writes) {
        (2.., _) => Some(format!("{blocks} blocks write it. This is the last block's last write.")),
        (_, 2..) => Some(format!("The block writes it {writes} times. This is the last.")),
        _ => None,
    }
}

impl FromStr for Cell {
    type Err = &'static str;

    /// A lone number is a column, as for a vector.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (row, col) = text.split_once(',').unwrap_or(("0", text));
        let both = row.trim().parse().ok().zip(col.trim().parse().ok());
        let advice = "give the cell's row and column, counted from 0, as in 3,5";
        both.map(|(row, col)| Self { row, col }).ok_or(advice)
    }
}

impl Display for CellTrace {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let cell = &self.cell.text;
        let heading = match self.steps.first().and_then(|step| step.by) {
            Some(writer) => format!("{cell}, followed back in block {}:", triple(writer.block)),
            None => format!("{cell}, followed back:"),
        };
        f.write_str(&paint(BOLD, printable(&heading)))?;
        for step in &self.steps {
            let line = step.by.and_then(|by| by.line).map(|line| line.to_string());
            let gutter = paint(DIM, format!("{:>4} │", line.unwrap_or_default()));
            write!(f, "\n{gutter} {}{}", "  ".repeat(step.depth), printable(&step.text))?;
        }
        if self.is_cut_short {
            write!(f, "\n{} and more", paint(DIM, " ... │"))?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{}", printable(note)))
    }
}
