//! A `kernel<<<grid, block, bytes>>>(arguments)` in the host's code, as far as it can be read
//! without running it.

use serde::{Deserialize, Serialize};

use crate::{Formula, Role};

/// A value, or why it cannot be read, as in "`blocks` comes from a device query".
pub type Known<T> = Result<T, String>;

/// One launch that a file makes. With a value for each size, it is a [`Launch`](crate::Launch).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The kernel's name in the PTX. `None` if it is called through a pointer that cannot be read.
    pub symbol: Option<String>,
    /// Its line, if it is in the file itself and not in a header.
    pub line: Option<u32>,
    /// Blocks along x, y and z.
    pub grid: Known<[Formula; 3]>,
    /// Threads along x, y and z.
    pub block: Known<[Formula; 3]>,
    /// Bytes of dynamic shared memory.
    pub shared_bytes: Known<Formula>,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Passed>,
    /// The tests of its sizes that the host passes on the way here, as in `if (n % 4 == 0)`.
    pub conditions: Vec<Formula>,
    /// Every size that these formulas name.
    pub sizes: Vec<Size>,
}

impl Call {
    /// Whether the host makes this launch when its sizes have these values.
    pub fn is_made(&self, size: &dyn Fn(&str) -> Option<i64>) -> bool {
        self.conditions.iter().all(|test| test.evaluate(size).is_some_and(|result| result != 0))
    }

    /// Whether the program, as the file has it, never gets to this launch.
    pub fn is_never_made(&self) -> bool {
        self.conditions.contains(&Formula::Number(0))
    }
}

/// A whole number of the host's that the launch is a formula of.
///
/// A variable, constant or macro stays a size if the kernel is given it as an argument, or if
/// nothing in the file sets it. All others, such as the side of a tile, become their value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// What the formulas call it.
    pub name: String,
    /// The file's own value for it.
    pub value: Option<i64>,
    /// Whether the program can be run with another value: it is a parameter of a function that
    /// nothing calls, or the command line can replace it.
    pub is_open: bool,
}

/// What the host gives one parameter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Passed {
    /// A whole number. A null pointer is 0.
    Whole(Formula),
    /// A floating-point number.
    Fraction(f64),
    /// A pointer to the start of some memory.
    Buffer {
        /// The host's name for it. Two arguments with one name are one buffer.
        name: String,
        /// Its size, if the file allocates it.
        bytes: Option<Formula>,
        /// What the host left in it: data that it copied there, zeros, or nothing at all.
        /// `None` if that is not known, as when another kernel ran on it before.
        role: Option<Role>,
    },
    /// Anything else, with the reason why it cannot be read.
    Unknown(String),
}
