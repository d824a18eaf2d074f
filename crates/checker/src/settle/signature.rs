//! What a kernel's signature says about its arguments.

use anyhow::{Result, bail, ensure};
use launch::{Element, Item, Kind, Parameter, Role, Shape};

use super::names::{self, Meaning};
use crate::Program;

/// A kernel with what is known of its parameters.
pub(super) struct Signature<'a> {
    pub program: &'a Program,
    pub parameters: Vec<Parameter>,
}

impl Signature<'_> {
    /// The parameters that may be sides of the matrix.
    pub fn sizes(&self) -> Vec<usize> {
        let may_be_one = |index: &usize| {
            let parameter = &self.parameters[*index];
            let Element { kind, bytes, lane_bytes } = parameter.element;
            let is_whole = matches!(kind, Kind::Signed | Kind::Unsigned) && bytes == lane_bytes;
            !parameter.is_pointer && is_whole && names::may_be_a_size(parameter)
        };
        (0..self.parameters.len()).filter(may_be_one).collect()
    }

    /// The parameter for the rows and the one for the columns, in each order that their names
    /// allow. A kernel with one size has one, and a kernel with none has none.
    pub fn sides(&self) -> Vec<Vec<usize>> {
        let mut sizes = self.sizes();
        let is_named = |index: &usize| names::meaning(&self.parameters[*index]).is_some();
        if sizes.iter().filter(|it| is_named(it)).count() == 2 {
            sizes.retain(is_named);
        }
        let [first, second, ..] = sizes[..] else { return vec![sizes] };
        let orders = [vec![first, second], vec![second, first]];
        let usual = [Meaning::Rows, Meaning::Cols];
        names::orders(&self.parameters[first], &self.parameters[second], usual, orders)
    }

    /// A first guess at what a pointer's buffer holds. A look at what the kernel does corrects it.
    pub fn likely_role(&self, index: usize) -> Role {
        let parameter = &self.parameters[index];
        let is_input = parameter.is_const || names::meaning(parameter) == Some(Meaning::Input);
        if is_input { Role::In } else { Role::Out }
    }

    /// Refuses a kernel that cannot be a transpose or a copy.
    pub fn ensure_two_matrices(&self) -> Result<()> {
        let pointers = self.parameters.iter().filter(|it| it.is_pointer);
        let (count, writable) =
            (pointers.clone().count(), pointers.filter(|it| !it.is_const).count());
        ensure!(
            count == 2 && writable > 0,
            "`{}` must take (float* out, const float* in), of any type and in any order, and its \
             sizes; but {count} of its parameters are pointers, and {writable} of them can be \
             written through\n{}",
            self.program.name(),
            self.how_to_say()
        );
        Ok(())
    }

    /// `float4*` and `char*` are often just a way to reach a matrix of floats.
    pub fn may_hide_floats(&self) -> bool {
        let mut elements = self.parameters.iter().filter(|it| it.is_pointer).map(|it| it.element);
        elements.any(|it| it.bytes != 4 && (it.bytes != it.lane_bytes || matches!(it.bytes, 1 | 8)))
    }

    pub fn no_value<T>(&self, index: usize, why: Option<&str>) -> Result<T> {
        bail!(
            "nothing says what value `{}` of `{}` should have{}\n{}",
            self.program.parameter_names()[index],
            self.program.name(),
            why.map(|why| format!(": {why}")).unwrap_or_default(),
            self.how_to_say()
        )
    }

    pub fn not_square<T>(&self, shape: Shape) -> Result<T> {
        bail!(
            "`{}` takes one size, n, so the matrix must be square; \
             {shape} needs (out, in, rows, cols)",
            self.program.name()
        )
    }

    /// An example of `--args` for this very kernel.
    pub fn how_to_say(&self) -> String {
        let sizes = self.sizes();
        let item = |(index, it): (usize, &Parameter)| match names::meaning(it) {
            _ if it.is_pointer => Item::Buffer(self.likely_role(index), None),
            Some(Meaning::Cols) => Item::COLS,
            _ if sizes.contains(&index) => Item::ROWS,
            _ => Item::Number("1".into()),
        };
        let items: Vec<_> = self.parameters.iter().enumerate().map(item).collect();
        format!(
            "Give one item for each of ({}), as in `--args {}`. If it is no transpose, add \
             `--expect nothing` or `--expect REFERENCE.cu`.",
            self.program.parameter_names().join(", "),
            items.iter().map(Item::to_string).collect::<Vec<_>>().join(",")
        )
    }
}
