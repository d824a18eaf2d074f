//! Writes recordings to disk.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use common::gpu::Card;
use serde::Serialize;
use tempfile::NamedTempFile;

/// A file that will be replaced whole or not at all. Opening it first means that a bad path
/// shows before the measuring, not after.
pub struct Destination {
    path: PathBuf,
    scratch: NamedTempFile,
}

impl Destination {
    /// `path`, or if that is a folder, a file in it named after the card.
    pub fn open(path: &Path, card: &Card) -> Result<Self> {
        let path = if path.is_dir() { path.join(file_name(&card.name)) } else { path.into() };
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let scratch = builder.tempfile_in(folder).with_context(|| {
            format!("cannot write in {}; name a file in a folder that exists", folder.display())
        })?;
        Ok(Self { path, scratch })
    }

    /// Writes JSON with a line for each item of its lists, which keeps diffs readable.
    pub fn save(mut self, recording: &impl Serialize) -> Result<PathBuf> {
        writeln!(self.scratch, "{}", lay_out(&serde_json::to_value(recording)?, 0))?;
        self.scratch
            .persist(&self.path)
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.path)
    }
}

fn lay_out(value: &serde_json::Value, depth: usize) -> String {
    use serde_json::Value::{Array, Object};
    let is_tall = |value: &serde_json::Value| {
        value
            .as_array()
            .is_some_and(|items| items.iter().any(|item| item.is_array() || item.is_object()))
    };
    let (brackets, items): (_, Vec<_>) = match value {
        Array(items) if is_tall(value) => {
            (['[', ']'], items.iter().map(|item| lay_out(item, depth + 1)).collect())
        }
        Object(fields) if fields.values().any(is_tall) => (
            ['{', '}'],
            fields
                .iter()
                .map(|(key, field)| format!("{key:?}: {}", lay_out(field, depth + 1)))
                .collect(),
        ),
        _ => return value.to_string(),
    };
    let indent = "  ".repeat(depth);
    format!(
        "{}\n{indent}  {}\n{indent}{}",
        brackets[0],
        items.join(&format!(",\n{indent}  ")),
        brackets[1]
    )
}

fn file_name(card: &str) -> String {
    let words: Vec<_> =
        card.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase() + ".json"
}

/// Today's date in UTC.
pub fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_is_still_the_same_json() {
        let value = serde_json::json!({"a": [{"b": 1.5, "c": [[1, "x\n"], []]}, {"b": null}], "d": {"e": []}});
        assert_eq!(serde_json::from_str::<serde_json::Value>(&lay_out(&value, 0)).unwrap(), value);
        assert_eq!(file_name("NVIDIA H100 80GB HBM3"), "nvidia-h100-80gb-hbm3.json");
    }
}
