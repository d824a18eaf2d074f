//! The items of `--args`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Formula;

/// What to give one parameter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    /// A buffer with so many elements, or else with one for each cell of the matrix.
    Buffer(Role, Option<Formula>),
    /// An input whose elements are in this `.npy` file.
    File(PathBuf),
    /// A whole number that follows from the matrix, such as its rows.
    Size(Formula),
    /// A number as it was written. The parameter's type decides how it is stored.
    Number(String),
}

/// What a buffer holds when the kernel starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Data.
    In,
    /// Nothing yet: using a value from it is a fault.
    Out,
    /// Zeros, for a kernel that adds into its output.
    Zeros,
}

impl Item {
    /// The rows of the matrix.
    pub const ROWS: Self = Self::Size(Formula::ROWS);
    /// Its columns.
    pub const COLS: Self = Self::Size(Formula::COLS);

    /// A buffer with this many elements.
    pub fn buffer(role: Role, elements: usize) -> Self {
        Self::Buffer(role, Some(Formula::Number(elements.try_into().unwrap_or(i64::MAX))))
    }

    /// What it holds at first, if it is a buffer.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Buffer(role, _) => Some(*role),
            Self::File(_) => Some(Role::In),
            Self::Size(_) | Self::Number(_) => None,
        }
    }
}

impl FromStr for Item {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let text = written.trim().to_ascii_lowercase();
        if text.ends_with(".npy") {
            return Ok(Self::File(written.trim().into()));
        }
        let (word, elements) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((word, count)) => {
                let count = count.parse().ok().filter(|count| *count != Formula::Number(0));
                let advice = "put a whole number above 0 in the brackets, as in in[1000], \
                              or a formula, as in in[3*rows*cols]";
                (word, Some(count.ok_or(advice)?))
            }
            None => (&*text, None),
        };
        // C writes a float as `0.5f`.
        let number = word.strip_suffix('f').filter(|it| it.contains('.')).unwrap_or(word);
        let advice = "each item is in, out or zeros, with or without [ELEMENTS]; a .npy file; \
                      a number; or a formula of rows and cols";
        match (word, elements) {
            ("in", elements) => Ok(Self::Buffer(Role::In, elements)),
            ("out", elements) => Ok(Self::Buffer(Role::Out, elements)),
            ("zeros", elements) => Ok(Self::Buffer(Role::Zeros, elements)),
            (_, None) if number.parse::<f64>().is_ok() => Ok(Self::Number(number.into())),
            (_, None) => word.parse().map(Self::Size).map_err(|_| advice.into()),
            (_, Some(_)) => Err(advice.into()),
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Buffer(role, None) => role.fmt(f),
            Self::Buffer(role, Some(elements)) => write!(f, "{role}[{elements}]"),
            Self::File(path) => path.display().fmt(f),
            Self::Size(formula) => formula.fmt(f),
            Self::Number(text) => text.fmt(f),
        }
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::In => "in",
            Self::Out => "out",
            Self::Zeros => "zeros",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_read_as_they_are_printed() {
        for text in ["in", "out[12]", "in[3*rows]", "rows", "cols+8", "-3", "0.5", "My.npy"] {
            assert_eq!(text.parse::<Item>().unwrap().to_string(), text);
        }
        for text in ["", "input", "in[0]", "in[n]", "rows[2]", "1[2]"] {
            assert!(text.parse::<Item>().is_err(), "{text}");
        }
    }
}
