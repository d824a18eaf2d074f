//! Fingerprints tie a recorded speed to the code that ran. They follow the instructions, not how
//! the source spells them.

use compiler::stamp::digest;

const DIGITS: usize = 16;

/// The fingerprint of some PTX. Comments, line numbers, unused constants and the names of
/// variables and functions do not change it. The names of its kernels do.
pub fn of_ptx(ptx: &str) -> String {
    match simulator::essence(ptx) {
        Ok(words) => of_parts(words.iter().map(String::as_str)),
        // What is not PTX never ran, so any fingerprint that no recording has will do.
        Err(_) => of_parts([ptx]),
    }
}

pub(crate) fn of_parts<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    digest(parts)[..DIGITS].into()
}
