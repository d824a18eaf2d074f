//! The figures in the project's README. Each part that is generated lies between two comments, and
//! the first names its template.

use std::path::Path;

use anyhow::{Context, Result};

use crate::html::regex;
use crate::{Pages, listing};

/// Its path, from the workspace's root.
pub const README: &str = "README.md";
/// The pictures that the templates draw are kept with the book's.
const IMAGES: &str = "book/src/images/";

/// The README as it is. Source code is read with its curly quotes made straight, but prose must
/// keep them.
pub fn read(root: &Path) -> Result<String> {
    let text = std::fs::read_to_string(root.join(README)).context("cannot read the README")?;
    Ok(text.replace("\r\n", "\n"))
}

/// The README, with each generated part filled in again.
pub fn renewed(root: &Path, pages: &Pages) -> Result<String> {
    let parts = regex!(r"(?s)<!-- Generated from book/(readme/\S+) -->\n(.*?)<!-- End -->");
    let old = read(root)?;
    let mut new = old.clone();
    // From the last to the first, so that each leaves the others where they were found.
    for part in parts.captures_iter(&old).collect::<Vec<_>>().into_iter().rev() {
        let (name, between) = (&part[1], part.get(2).expect("it is not optional").range());
        let filled = pages.expand(name, &listing::read(root, &format!("book/{name}"))?)?;
        new.replace_range(
            between,
            &format!("\n{}\n\n", filled.trim().replace("../images/", IMAGES)),
        );
    }
    Ok(new)
}
