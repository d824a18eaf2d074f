//! Runs a kernel on each of a job's inputs, and compares every element of its output.

use anyhow::{Context, Result};
use checker::validate::Mismatch;
use checker::{Buffer, Plan, Ran, Run};
use launch::{Element, Kind};
use rayon::prelude::*;

use super::input::{Fill, Inputs, Number, Tolerance};

/// A fast `exp` gives 0 for anything that is much smaller than this.
const SMALLEST: f32 = 1e-30;
/// The elements that one CPU thread takes at a time.
const PIECE: usize = 1 << 12;

/// What a job asks of a kernel whose first parameter is its output.
pub struct Judge<'a> {
    pub number: Number,
    pub fills: &'a [Fill],
    /// The elements in a row of the output.
    pub row: usize,
    /// Works out the right output.
    pub expected: &'a (dyn Fn(Inputs, &mut [f32]) + Sync),
}

impl Judge<'_> {
    pub fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let output = plan.arguments.first().and_then(|argument| argument.value.buffer());
        let output = output.context("the kernel's first parameter must be its output")?;
        let mut contents: Vec<_> = plan.buffers.iter().map(Buffer::zeros).collect();
        let mut expected = vec![0.0; contents[output].len() / self.number.bytes()];

        for fill in self.fills {
            let inputs = Inputs { fill, number: self.number };
            self.prepare(plan, inputs, &mut contents);
            let ran = run(&mut contents)?;
            (self.expected)(inputs, &mut expected);

            let mut mismatch = self.compare(plan, output, fill, &contents[output], &expected);
            if let changed @ 1.. = self.changed_inputs(plan, inputs, &contents) {
                let none = || Mismatch::none(&plan.buffers[output].name, fill.name, plan.shape);
                mismatch.get_or_insert_with(none).input_changed = changed as u64;
            }
            if mismatch.is_some() || ran == Ran::WithFaults {
                return Ok(mismatch);
            }
        }
        Ok(None)
    }

    /// Gives each buffer what it holds before the kernel runs.
    fn prepare(&self, plan: &Plan, inputs: Inputs, contents: &mut [Vec<u8>]) {
        let (size, mut input) = (self.number.bytes(), 0);
        for (buffer, bytes) in plan.buffers.iter().zip(contents) {
            if buffer.role.is_input() {
                let elements = bytes.par_chunks_mut(size).with_min_len(PIECE).enumerate();
                elements.for_each(|(index, it)| self.number.write(inputs.at(input, index), it));
                input += 1;
            } else {
                let mut piece = Buffer::clone(buffer);
                piece.elements = PIECE as u64;
                let blank = piece.blank();
                let pieces = bytes.par_chunks_mut(blank.len());
                pieces.for_each(|piece| piece.copy_from_slice(&blank[..piece.len()]));
            }
        }
    }

    fn changed_inputs(&self, plan: &Plan, inputs: Inputs, contents: &[Vec<u8>]) -> usize {
        let buffers = plan.buffers.iter().zip(contents).filter(|(it, _)| it.role.is_input());
        let changed = buffers.enumerate().map(|(input, (_, bytes))| {
            let elements = bytes.par_chunks(self.number.bytes()).with_min_len(PIECE).enumerate();
            elements.filter(|&(index, it)| self.number.read(it) != inputs.at(input, index)).count()
        });
        changed.sum()
    }

    fn compare(
        &self,
        plan: &Plan,
        output: usize,
        fill: &Fill,
        found: &[u8],
        expected: &[f32],
    ) -> Option<Mismatch> {
        let size = self.number.bytes();
        let rows = found.par_chunks(self.row * size).zip(expected.par_chunks(self.row));
        let wrong_cells = rows.enumerate().flat_map_iter(|(row, (found, expected))| {
            let is_close = self.closeness(fill.tolerance, expected);
            let cells = (row * self.row..).zip(found.chunks(size).zip(expected));
            cells.filter(move |(_, (found, right))| !is_close(self.number.read(found), **right))
        });
        let wrong_cells: Vec<usize> = wrong_cells.map(|(index, _)| index).collect();
        if wrong_cells.is_empty() {
            return None;
        }

        // The report is of the differences from an output in which those cells are mended.
        let mut mended = found.to_vec();
        for index in wrong_cells {
            self.number.write(expected[index], &mut mended[index * size..][..size]);
        }
        let mut typed = plan.clone();
        if let Number::Bfloat = self.number {
            // PTX has no types, so the plan takes any element of two bytes for a half.
            typed.buffers[output].element = Element::scalar(Kind::Bfloat, size);
        }
        let report = Mismatch::within(0.0, &typed, output, fill.name, found, &mended);
        Some(report.unwrap_or_else(|| Mismatch::none("out", fill.name, plan.shape)))
    }

    /// Tells whether a value in this row is close enough to the right one. A NaN never is.
    fn closeness(&self, tolerance: Tolerance, row: &[f32]) -> impl Fn(f32, f32) -> bool + use<> {
        let number = self.number;
        let typical = match tolerance {
            Tolerance::OfRow(_) => {
                (row.iter().map(|it| it * it).sum::<f32>() / row.len() as f32).sqrt()
            }
            _ => SMALLEST,
        };
        move |found, right| match tolerance {
            Tolerance::Exact => found == number.round(right),
            Tolerance::OfValue(share) | Tolerance::OfRow(share) => {
                (found - right).abs() <= share * right.abs().max(typical)
            }
        }
    }
}
