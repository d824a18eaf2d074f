//! A transpose or a copy: every element of the input, unchanged, in its new place.

use std::iter::repeat_with;

use anyhow::{Result, bail, ensure};
use launch::{Item, Role, Shape};
use simulator::TensorMap;

use super::labels::{Labels, write_poison};
use super::{Ran, Run, Workload};
use crate::validate::{Mismatch, Operation};
use crate::{Buffer, Plan, Program};

const OTHERWISE: &str = "for anything else, add `--expect nothing` or `--expect REFERENCE.cu`";

impl Workload for Operation {
    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let (input, output) = self.matrices(plan)?;
        let labels = Labels::new(plan.buffers[input].element, plan.shape.cells() as usize);
        // Both fills use the same memory, since getting it takes as long as filling it.
        let empty = || plan.buffers.iter().map(Buffer::zeros).collect();
        let mut rounds: Vec<Vec<Vec<u8>>> = repeat_with(empty).take(labels.rounds()).collect();
        for &fill in labels.fills() {
            let mut ran = Ran::Cleanly;
            for (round, contents) in rounds.iter_mut().enumerate() {
                if ran == Ran::WithFaults {
                    return Ok(None);
                }
                for (buffer, bytes) in plan.buffers.iter().zip(contents.iter_mut()) {
                    match buffer.role {
                        Role::In => labels.write(fill, round, bytes),
                        role if role.starts_as_zeros() => bytes.fill(0),
                        _ => write_poison(buffer.element.bytes, bytes),
                    }
                }
                ran = run(contents)?;
            }
            let reader = |buffer: usize| {
                labels.reader(fill, rounds.iter().map(|contents| &contents[buffer][..]).collect())
            };
            let mismatch = self.inspect(plan.shape, fill, reader(output), reader(input));
            if mismatch.is_some() || ran == Ran::WithFaults {
                return Ok(mismatch);
            }
        }
        Ok(None)
    }

    /// The series' kernels take `(out, in, n)` or `(out, in, rows, cols)`.
    fn arguments(&self, program: &Program, shape: Shape) -> Result<Vec<Item>> {
        let name = program.name();
        let sizes = match program.kernel().parameter_bytes() {
            [8 | TensorMap::BYTES, 8 | TensorMap::BYTES, sizes @ ..] => sizes,
            _ => &[],
        };
        let matrices = [Item::Buffer(Role::Out, None), Item::Buffer(Role::In, None)];
        match sizes {
            [4 | 8, 4 | 8] => Ok([matrices, [Item::ROWS, Item::COLS]].concat()),
            [4 | 8] if shape.rows == shape.cols => Ok([&matrices[..], &[Item::ROWS]].concat()),
            [4 | 8] => bail!(
                "`{name}` takes one size, n, so the matrix must be square; \
                 {shape} needs (out, in, rows, cols)"
            ),
            _ => bail!(
                "`{name}` must take (float* out, const float* in, int n) or \
                 (float* out, const float* in, int rows, int cols)"
            ),
        }
    }

    fn moves(&self) -> Option<Operation> {
        Some(*self)
    }
}

impl Operation {
    /// Which of the buffers are the input and the output.
    pub(crate) fn matrices(self, plan: &Plan) -> Result<(usize, usize)> {
        let buffers = &plan.buffers;
        let with = |role| (0..buffers.len()).filter(|&it| buffers[it].role == role).collect();
        let [inputs, outputs, zeros]: [Vec<_>; 3] = [Role::In, Role::Out, Role::Zeros].map(with);
        let (input, output) = match (&inputs[..], &outputs[..], &zeros[..]) {
            (&[input], &[output], _) | (&[input], [], &[output]) => (input, output),
            _ => bail!("a transpose or a copy has one `in` and one `out`; {OTHERWISE}"),
        };
        let [from, to] = [&buffers[input], &buffers[output]];
        ensure!(
            from.element.bytes == to.element.bytes,
            "`{}` has elements of {} bytes and `{}` of {}, but a transpose or a copy keeps their \
             type; {OTHERWISE}",
            from.name,
            from.element.bytes,
            to.name,
            to.element.bytes
        );
        ensure!(
            plan.shape.cells() < u64::MAX / from.element.bytes as u64,
            "a transpose or a copy of {} would take more bytes than an address can count; \
             {OTHERWISE}",
            plan.shape
        );
        ensure!(
            from.given.is_none(),
            "a transpose or a copy is checked on values that tell every cell apart, so it takes \
             no file; {OTHERWISE}"
        );
        Ok((input, output))
    }

    /// Refuses lengths in `--args` that are not the matrix's.
    pub(crate) fn ensure_whole_matrices(self, plan: &Plan) -> Result<()> {
        let ((input, output), cells) = (self.matrices(plan)?, plan.shape.cells());
        ensure!(
            [input, output].map(|index| plan.buffers[index].elements) == [cells; 2],
            "a matrix of {} has {cells} elements, so `in` and `out` must too; set --size, \
             or {OTHERWISE}",
            plan.shape
        );
        Ok(())
    }
}
