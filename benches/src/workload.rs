//! What to move: a list of transposes, or of permutations.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cuda_transpose::{Float, Permutation};
use serde::Serialize;

use crate::table::{Row, Table};

const STANDARD: &str = include_str!("../peers/workloads.csv");

/// Dense data, with elements of `bytes` each.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "the fields are the columns in `scoreboards/README.md`")]
pub enum Workload {
    Transpose {
        bytes: usize,
        batch: usize,
        rows: usize,
        cols: usize,
        /// `None` if the list has no such column.
        #[serde(skip_serializing_if = "Option::is_none")]
        in_place: Option<bool>,
    },
    Permute {
        name: String,
        bytes: usize,
        shape: Vec<usize>,
        axes: Vec<usize>,
        /// `None` if the list has no such column.
        #[serde(skip_serializing_if = "Option::is_none")]
        cast: Option<Formats>,
    },
}

/// The two formats of a cast, written as `float32 to bfloat16`. `None` for an empty cell.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(into = "String")]
pub struct Formats(pub Option<[Float; 2]>);

impl Formats {
    fn parse(cell: &str, bytes: usize) -> Result<Self> {
        if cell.is_empty() {
            return Ok(Self(None));
        }
        let named = |word: &str| Float::ALL.into_iter().find(|it| it.to_string() == word);
        let formats = match Vec::from_iter(cell.to_lowercase().split_whitespace())[..] {
            [from, "to", to] => named(from).zip(named(to)),
            _ => None,
        };
        let Some((from, to)) = formats.filter(|(from, to)| from != to && from.bytes() > 1) else {
            bail!("`cast` is `{cell}`; write one such as `float32 to bfloat16`");
        };
        ensure!(from.bytes() == bytes, "`bytes` is {bytes}; make it {} for {from}", from.bytes());
        Ok(Self(Some([from, to])))
    }
}

impl From<Formats> for String {
    fn from(formats: Formats) -> Self {
        formats.0.map(|[from, to]| format!("{from} to {to}")).unwrap_or_default()
    }
}

/// The workloads of a file, or the standard ones. Other columns are ignored.
pub fn read(path: Option<&Path>) -> Result<Vec<Workload>> {
    let Some(path) = path else { return parse(STANDARD) };
    let read = || parse(&compiler::source::decode(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read workloads from {}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Workload>> {
    let (table, of_row): (_, fn(&Row) -> _) =
        if let Some(table) = Table::find(text, &["bytes", "batch", "rows", "cols"]) {
            (table, Workload::transpose)
        } else if let Some(table) = Table::find(text, &["bytes", "shape", "axes"]) {
            (table, Workload::permute)
        } else {
            bail!("it must begin with bytes,batch,rows,cols or with name,bytes,shape,axes");
        };
    let workloads = table.rows().enumerate().map(|(index, row)| {
        of_row(&row).and_then(Workload::checked).with_context(|| format!("workload {}", index + 1))
    });
    let workloads: Vec<_> = workloads.collect::<Result<_>>()?;
    ensure!(!workloads.is_empty(), "there are none; add a line such as 4,1,8192,8192");
    Ok(workloads)
}

impl Workload {
    fn transpose(row: &Row) -> Result<Self> {
        let [bytes, batch, rows, cols] = ["bytes", "batch", "rows", "cols"].map(|it| row.size(it));
        let (bytes, batch, rows, cols) = (bytes?, batch?, rows?, cols?);
        let in_place = match row.cell("in_place").map(str::to_lowercase).as_deref() {
            None => None,
            Some("yes" | "true" | "1") => Some(true),
            Some("no" | "false" | "0" | "") => Some(false),
            Some(other) => bail!("`in_place` is `{other}`; write yes or no"),
        };
        ensure!(in_place != Some(true) || rows == cols, "in place, make `rows` equal to `cols`");
        Ok(Self::Transpose { bytes, batch, rows, cols, in_place })
    }

    fn permute(row: &Row) -> Result<Self> {
        row.ensure_it_fits_the_header()?;
        let (bytes, shape, axes) = (row.size("bytes")?, row.list("shape")?, row.list("axes")?);
        let (rank, most) = (shape.len(), Permutation::MAX_RANK);
        ensure!(rank <= most, "`shape` has {rank} sides; use at most {most}");
        ensure!(!shape.contains(&0), "`shape` has a side of 0, so there is nothing to time");
        ensure!(
            axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
            "`axes` is `{}`; list each number from 0 to {} once",
            joined(&axes, " "),
            rank - 1
        );
        let name = row.cell("name").unwrap_or_default().into();
        let cast = row.cell("cast").map(|cell| Formats::parse(cell, bytes)).transpose()?;
        Ok(Self::Permute { name, bytes, shape, axes, cast })
    }

    fn checked(self) -> Result<Self> {
        let bytes = self.bytes();
        ensure!(matches!(bytes, 1 | 2 | 4 | 8 | 16), "`bytes` is {bytes}; use 1, 2, 4, 8 or 16");
        let moved = self.shape_and_axes().0.into_iter().try_fold(4 * bytes, usize::checked_mul);
        ensure!(moved.is_some(), "its size overflows; make it smaller");
        Ok(self)
    }

    /// Of an element of the source.
    pub fn bytes(&self) -> usize {
        let (Self::Transpose { bytes, .. } | Self::Permute { bytes, .. }) = self;
        *bytes
    }

    /// Of its cast, if it has one.
    pub fn formats(&self) -> Formats {
        if let Self::Permute { cast: Some(formats), .. } = *self { formats } else { Formats(None) }
    }

    /// As for NumPy's `transpose`.
    pub fn shape_and_axes(&self) -> (Vec<usize>, Vec<usize>) {
        match self {
            &Self::Transpose { batch, rows, cols, .. } => (vec![batch, rows, cols], vec![0, 2, 1]),
            Self::Permute { shape, axes, .. } => (shape.clone(), axes.clone()),
        }
    }

    /// Its part of a line of the scoreboard: each column's name, and its cell.
    pub fn columns(&self) -> Vec<(&'static str, String)> {
        let bytes = ("bytes", self.bytes().to_string());
        match self {
            Self::Transpose { batch, rows, cols, in_place, .. } => {
                let sizes = [("batch", batch), ("rows", rows), ("cols", cols)];
                let sizes = sizes.map(|(column, size)| (column, size.to_string()));
                let in_place =
                    in_place.map(|it| ("in_place", if it { "yes" } else { "no" }.into()));
                [bytes].into_iter().chain(sizes).chain(in_place).collect()
            }
            Self::Permute { name, shape, axes, cast, .. } => {
                let (shape, axes) = (joined(shape, "x"), joined(axes, " "));
                let always = [("name", name.clone()), bytes, ("shape", shape), ("axes", axes)];
                always.into_iter().chain(cast.map(|cast| ("cast", cast.into()))).collect()
            }
        }
    }
}

fn joined(numbers: &[usize], separator: &str) -> String {
    Vec::from_iter(numbers.iter().map(usize::to_string)).join(separator)
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.columns().into_iter().map(|(_, cell)| cell)).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::{Workload, parse};

    #[test]
    fn a_list_may_be_saved_in_many_ways() {
        let expected =
            [Workload::Transpose { bytes: 4, batch: 1, rows: 8, cols: 9, in_place: None }];
        for text in [
            "bytes,batch,rows,cols,note\r\n4, 1, 8, 9, x\r\n",
            "bytes;batch;rows;cols\n4,0;1;8;9\n",
            "sep=;\nbytes;batch;rows;cols\n4;1;8;9",
            "bytes\tbatch\trows\tcols\n4\t1\t8\t9\n",
            "Bytes,BATCH,Rows,Cols\n4.0,1.0,8.00,9\n",
            "cols,rows,note,batch,bytes\n9,8,,1,4\n",
            "My shapes,,,\n\nbytes,batch,rows,cols\n,,,\n  \n4,1,8,9\n,,,\n",
        ] {
            assert_eq!(parse(text).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn a_permutation_may_be_written_in_many_ways() {
        let (shape, axes) = (vec![2, 3, 4], vec![2, 0, 1]);
        let expected =
            [Workload::Permute { name: "a, b".into(), bytes: 2, shape, axes, cast: None }];
        for text in [
            "name,bytes,shape,axes\n\"a, b\",2,2x3x4,2 0 1\n",
            "Axes;Shape;Bytes;Name\n2,0,1;2 × 3 × 4;2;a, b\n",
            "name,bytes,shape,axes,torch\n\"a, b\",2,\"(2, 3, 4)\",\"[2, 0, 1]\",49.2\n",
        ] {
            assert_eq!(parse(text).unwrap(), expected, "{text:?}");
        }
    }
}
