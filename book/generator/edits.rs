//! The edit that ends a chapter, and the commands that show its effect.

use anyhow::Result;
use common::Variant;
use launch::Launch;

use crate::listing::File;

/// Asks for a copy of a file, changed into `edited`.
pub fn instructions(file: &File, edited: &File) -> Result<String> {
    Ok(format!(
        "Save a copy of {} as `mine.cu`, and change it like this:\n\n{}",
        file.link(),
        file.diff(edited)?
    ))
}

/// Commands that estimate a kernel and its edited copy. `options` are for both, and `launch`
/// replaces the kernel's own for the copy.
pub fn commands(variant: &Variant, options: Option<&str>, launch: Option<&str>) -> String {
    let own = shortest(variant.launch());
    let command = |file: &str, launch: &str| {
        let words = ["episodes estimate", file, launch, options.unwrap_or_default()];
        words.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (before, after) =
        (command(variant.kernel().name(), &own), command("mine.cu", launch.unwrap_or(&own)));
    format!("```sh\n{before}\n{after}\n```\n")
}

/// The options that describe a launch, without those that are the default.
fn shortest(launch: &Launch) -> String {
    let defaults = Launch::new().to_string();
    let is_default = |option: &&str| defaults.split("--").any(|own| own.trim() == option.trim());
    let all = launch.to_string();
    all.split("--").filter(|option| !is_default(option)).flat_map(|option| ["--", option]).collect()
}
