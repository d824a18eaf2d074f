//! The text that diagnostics point into.

use terminal::printable;

const LONGEST_LINE: usize = 160;

/// A file as its author knows it, for quoting.
#[derive(Debug, Clone)]
pub struct Listing {
    /// What its author calls it.
    pub name: String,
    /// All of it.
    pub text: String,
    /// Whether it is PTX, so that an instruction's own line counts, not that of its C++ source.
    pub is_ptx: bool,
}

impl Listing {
    /// A file of CUDA C++.
    pub fn cuda(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into(), is_ptx: false }
    }

    /// A file of PTX.
    pub fn ptx(name: &str, text: &str) -> Self {
        Self { is_ptx: true, ..Self::cuda(name, text) }
    }
}

/// A line of source as a report quotes it: not too long, and safe to print.
pub fn shown(line: &str) -> String {
    printable(&line.chars().take(LONGEST_LINE).collect::<String>()).replace('\t', "    ")
}
