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
    /// A buffer with a name, as in `totals=scratch[64]`. Every item with that name is the same
    /// buffer, and the first one describes it.
    Named(String, Box<Item>),
}

/// What a buffer holds when the kernel starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Data.
    In,
    /// Data in ascending order.
    Sorted,
    /// Nothing yet: using a value from it is a fault.
    Out,
    /// Zeros, for a kernel that adds into its output.
    Zeros,
    /// Nothing yet, and what the kernel leaves in it is not judged.
    Scratch,
    /// Zeros, and what the kernel leaves in it is not judged. Flags and counters need this.
    Cleared,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::In, Self::Sorted, Self::Out, Self::Zeros, Self::Scratch, Self::Cleared];

    /// Whether the buffer starts with data in it.
    pub fn is_input(self) -> bool {
        matches!(self, Self::In | Self::Sorted)
    }

    /// Whether the buffer starts with zeros in it.
    pub fn starts_as_zeros(self) -> bool {
        matches!(self, Self::Zeros | Self::Cleared)
    }

    /// Whether it matters what the kernel leaves in the buffer.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Scratch | Self::Cleared)
    }

    /// Whether the buffer starts with nothing in it.
    pub fn is_unwritten(self) -> bool {
        matches!(self, Self::Out | Self::Scratch)
    }
}

impl Item {
    /// The rows of the matrix.
    pub const ROWS: Self = Self::Size(Formula::ROWS);
    /// Its columns.
    pub const COLS: Self = Self::Size(Formula::COLS);

    /// A buffer with this many elements.
    pub fn buffer(role: Role, elements: u64) -> Self {
        Self::Buffer(role, Some(Formula::Number(elements.try_into().unwrap_or(i64::MAX))))
    }

    /// What it holds at first, if it is a buffer.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Buffer(role, _) => Some(*role),
            Self::File(_) => Some(Role::In),
            Self::Named(_, item) => item.role(),
            Self::Size(_) | Self::Number(_) => None,
        }
    }

    /// The item without its name.
    pub fn unnamed(&self) -> &Self {
        if let Self::Named(_, item) = self { item } else { self }
    }

    /// The same, to change it.
    pub fn unnamed_mut(&mut self) -> &mut Self {
        if let Self::Named(_, item) = self { item } else { self }
    }

    /// The `.npy` file that it names, if it does.
    pub fn file_mut(&mut self) -> Option<&mut PathBuf> {
        if let Self::File(path) = self.unnamed_mut() { Some(path) } else { None }
    }
}

impl FromStr for Item {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
        if let Some((name, rest)) = written.trim().split_once('=').filter(|it| is_name(it.0)) {
            let item = rest.parse()?;
            return match item {
                Self::Buffer(..) | Self::File(_) => Ok(Self::Named(name.into(), Box::new(item))),
                _ => Err("only a buffer can have a name, as in totals=scratch[64]".into()),
            };
        }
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
        let advice = "each item is in, sorted, out, zeros, scratch or cleared, with or without \
                      [ELEMENTS]; a .npy file; a number; or a formula of rows and cols";
        match (Role::ALL.into_iter().find(|role| role.to_string() == word), elements) {
            (Some(role), elements) => Ok(Self::Buffer(role, elements)),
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
            Self::Named(name, item) => write!(f, "{name}={item}"),
        }
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::In => "in",
            Self::Sorted => "sorted",
            Self::Out => "out",
            Self::Zeros => "zeros",
            Self::Scratch => "scratch",
            Self::Cleared => "cleared",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_read_as_they_are_printed() {
        for text in ["in", "out[12]", "in[3*rows]", "rows", "cols+8", "-3", "0.5", "M=My.npy"] {
            assert_eq!(text.parse::<Item>().unwrap().to_string(), text);
        }
        for text in ["", "input", "in[0]", "in[n]", "rows[2]", "1[2]", "a=1"] {
            assert!(text.parse::<Item>().is_err(), "{text}");
        }
    }
}
