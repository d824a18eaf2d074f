//! The rows and columns of a matrix or a tile.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The series moves 4-byte floats.
pub const ELEMENT_BYTES: usize = 4;

/// What people write between the sides of `32x8`.
pub(crate) const SEPARATORS: [char; 3] = ['x', 'X', '×'];

/// Rows by columns.
///
/// The sides count a GPU's memory, not the host's. So they have 64 bits even in a browser, where a
/// `usize` has 32.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    /// The number of rows.
    pub rows: u64,
    /// The number of columns.
    pub cols: u64,
}

impl Shape {
    /// `rows` by `cols`.
    pub const fn new(rows: u64, cols: u64) -> Self {
        Self { rows, cols }
    }

    /// `side` by `side`.
    pub const fn square(side: u64) -> Self {
        Self::new(side, side)
    }

    /// The number of cells.
    pub fn cells(self) -> u64 {
        self.rows.saturating_mul(self.cols)
    }

    /// The size of one matrix of floats of this shape.
    pub fn bytes(self) -> u64 {
        self.cells().saturating_mul(ELEMENT_BYTES as u64)
    }

    /// The matrix of floats that has as many bytes as this one, with elements of `element_bytes`.
    pub fn in_floats(self, element_bytes: usize) -> Self {
        let row_bytes = self.cols.saturating_mul(element_bytes as u64);
        Self::new(self.rows, row_bytes.div_ceil(ELEMENT_BYTES as u64))
    }

    /// The shape as `--size` takes it.
    pub fn as_option(self) -> String {
        if self.rows == self.cols {
            self.rows.to_string()
        } else {
            format!("{}x{}", self.rows, self.cols)
        }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} x {}", self.rows, self.cols)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_sides(text).as_deref() {
            Some(&[side]) => Ok(Self::square(side)),
            Some(&[rows, cols]) => Ok(Self::new(rows, cols)),
            _ => Err("give one whole number, or rows and columns as in 100x75".into()),
        }
    }
}

/// The numbers of `32x8`. One too large to hold saturates, so that it is refused for its size.
pub fn parse_sides(text: &str) -> Option<Vec<u64>> {
    let side = |text: &str| {
        let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| text.parse().unwrap_or(u64::MAX))
    };
    text.split(SEPARATORS).map(str::trim).map(side).collect()
}
