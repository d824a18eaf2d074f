//! The contents of a buffer, from a file that NumPy saved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use launch::{Element, Kind, Shape};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use serde::{Deserialize, Serialize};

use crate::workload::{encode_lane, number};

/// The array in each file that a launch names. The checker opens no file itself.
pub type Arrays = BTreeMap<PathBuf, Array>;

/// Numbers of one type, row by row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Array {
    element: Element,
    sides: Vec<u64>,
    bytes: Vec<u8>,
}

impl Array {
    /// Reads the bytes of a `.npy` file.
    pub fn from_npy(mut file: &[u8]) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut file)
            .context("it is not a .npy file; save it with `numpy.save`")?;
        let DType::Plain(kind) = header.dtype() else { bail!("it must hold plain numbers") };
        let element = match (kind.type_char(), kind.size_field() as usize) {
            (TypeChar::Float, bytes @ (2 | 4 | 8)) => Element::scalar(Kind::Float, bytes),
            (TypeChar::Int, bytes) => Element::scalar(Kind::Signed, bytes),
            (TypeChar::Uint, bytes) => Element::scalar(Kind::Unsigned, bytes),
            (TypeChar::Bool, bytes) => Element::scalar(Kind::Bool, bytes),
            _ => bail!("it holds `{kind}`; save floats, integers or booleans"),
        };
        ensure!(
            kind.endianness() != Endianness::Big,
            "its numbers are big-endian; save `array.astype(array.dtype.newbyteorder('<'))`"
        );
        ensure!(
            header.order() == Order::C || header.shape().len() < 2,
            "it is stored column by column; save `numpy.ascontiguousarray(array)`"
        );
        let sides = header.shape().to_vec();
        let size = sides.iter().fold(element.bytes as u64, |all, &side| all.saturating_mul(side));
        ensure!(size > 0, "it is empty");
        ensure!(size == file.len() as u64, "it should hold {size} bytes, but has {}", file.len());
        Ok(Self { element, sides, bytes: file.into() })
    }

    /// Its rows and columns, if it is a matrix or a vector.
    pub fn shape(&self) -> Option<Shape> {
        match self.sides[..] {
            [cols] => Some(Shape::new(1, cols)),
            [rows, cols] => Some(Shape::new(rows, cols)),
            _ => None,
        }
    }

    /// The type of its numbers.
    pub(crate) fn element(&self) -> Element {
        self.element
    }

    /// Its numbers as the lanes of `element`. NumPy's own default types are 8 bytes wide, so this
    /// converts them. It refuses a number that would change by more than rounding.
    pub(crate) fn as_elements(&self, element: Element) -> Result<Vec<u8>> {
        let is_same = (element.kind, element.lane_bytes) == (self.element.kind, self.element.bytes);
        let bytes = if is_same || element.kind == Kind::Struct {
            self.bytes.clone()
        } else {
            let numbers = self.bytes.chunks(self.element.bytes).map(|it| number(it, self.element));
            let lanes = numbers.map(|value| {
                encode_lane(&value.to_string(), element)
                    .with_context(|| format!("it holds {value}"))
            });
            lanes.collect::<Result<Vec<_>>>()?.concat()
        };
        ensure!(bytes.len() % element.bytes == 0, "its numbers do not make whole elements");
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn npy(kind: &str, is_fortran: &str, sides: &str, data: &[u8]) -> Result<Array> {
        let header =
            format!("{{'descr': '{kind}', 'fortran_order': {is_fortran}, 'shape': {sides}}}");
        let length = (header.len() as u16).to_le_bytes();
        Array::from_npy(&[b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat())
    }

    #[test]
    fn doubles_become_the_parameters_type_unless_that_changes_them() {
        let doubles = [1.5f64, -2.0].map(f64::to_le_bytes).concat();
        let array = npy("<f8", "False", "(2,)", &doubles).unwrap();
        let floats = [1.5f32, -2.0].map(f32::to_le_bytes).concat();
        assert_eq!(array.as_elements(Element::FLOAT).unwrap(), floats);
        let refusal = array.as_elements(Element::scalar(Kind::Signed, 4)).unwrap_err();
        assert_eq!(format!("{refusal:#}"), "it holds 1.5: it takes a whole number");
    }

    #[test]
    fn a_file_that_would_be_misread_is_refused() {
        for (array, cause) in [
            (npy(">i2", "False", "(2,)", &[0; 4]), "big-endian"),
            (npy("|u1", "True", "(2, 2)", &[0; 4]), "column by column"),
            (npy("|u1", "False", "(5,)", &[0; 4]), "should hold 5 bytes"),
            (npy("<c8", "False", "(1,)", &[0; 8]), "save floats"),
            (Array::from_npy(b"1,2,3"), "not a .npy file"),
        ] {
            assert!(array.unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
