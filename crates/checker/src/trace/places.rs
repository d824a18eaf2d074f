//! Names a byte of memory as a reader would: by its row and column, if it is in a matrix.

use launch::{Role, Shape};
use serde::Serialize;
use simulator::Space;

use super::Tracer;

/// A byte of an array.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// `global`, `shared`, `local` or `constant`.
    pub space: String,
    /// The array that it is in, or nearest to.
    pub array: Option<String>,
    /// Bytes from the start of the array.
    pub offset: i64,
    /// Its row and column, if the array is one of the launch's buffers.
    pub cell: Option<(u64, u64)>,
    /// Such as `in[3][5]`.
    pub text: String,
}

impl Tracer<'_> {
    /// The buffer that holds the result: a wrong one, or else the first that the kernel is to fill.
    pub(super) fn output(&self) -> Option<usize> {
        if let Some((_, output)) = self.checked.moves().and_then(|it| it.matrices(self.whole).ok())
        {
            return Some(output);
        }
        let buffers = &self.whole.buffers;
        let wrong = self.checked.mismatch.as_ref().and_then(|it| self.buffer_named(&it.buffer));
        let empty = || buffers.iter().position(|it| matches!(it.role, Role::Out | Role::Zeros));
        let in_place = || {
            let written = &self.checked.outcome().written;
            self.whole.load_lazily().buffers.iter().position(|it| written.contains(it))
        };
        wrong.or_else(empty).or_else(in_place)
    }

    /// A buffer that has an element for each cell is a matrix, and any other is one row.
    pub(super) fn shape_of(&self, index: usize) -> Shape {
        let (buffer, shape) = (&self.whole.buffers[index], self.whole.shape);
        match self.checked.moves() {
            Some(operation) if self.output() == Some(index) => operation.result(shape),
            Some(_) if buffer.role.is_input() => shape,
            _ if buffer.elements == shape.cells() => shape,
            _ => Shape::new(1, buffer.elements),
        }
    }

    pub(super) fn buffer_named(&self, name: &str) -> Option<usize> {
        self.whole.buffers.iter().position(|buffer| buffer.name == name)
    }

    pub(super) fn place(&self, place: &simulator::Place) -> Place {
        let array = place.array.as_ref().map(|(name, _)| name.clone());
        let is_global = matches!(place.space, Space::Global | Space::Constant);
        let buffer = array.as_deref().filter(|_| is_global).and_then(|it| self.buffer_named(it));
        let in_buffer = buffer.zip(u64::try_from(place.offset).ok()).map(|(index, offset)| {
            self.element(index, offset / self.whole.buffers[index].element.bytes.max(1) as u64)
        });
        let (cell, text) = in_buffer.map_or((None, place.to_string()), |it| (it.cell, it.text));
        Place { space: place.space.to_string(), array, offset: place.offset, cell, text }
    }

    /// The first byte of one element of a buffer.
    pub(super) fn element(&self, index: usize, element: u64) -> Place {
        let (buffer, shape) = (&self.whole.buffers[index], self.shape_of(index));
        let (row, col) = (element / shape.cols.max(1), element % shape.cols.max(1));
        let name = &buffer.name;
        Place {
            space: Space::Global.to_string(),
            array: Some(name.clone()),
            offset: element as i64 * buffer.element.bytes as i64,
            cell: Some((row, col)),
            text: match shape.rows {
                1 => format!("{name}[{element}]"),
                _ => format!("{name}[{row}][{col}]"),
            },
        }
    }
}
