//! Writes recordings to disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::gpu::GpuLabel;

/// Where a recording will be saved. Opening it first shows a bad path before the measuring.
pub struct Destination(PathBuf);

impl Destination {
    /// `path`, or if that is a folder, a file in it named after the card.
    pub fn open(path: &Path, card: &GpuLabel) -> Result<Self> {
        let path = if path.is_dir() { path.join(file_name(&card.name)) } else { path.into() };
        let folder = std::path::absolute(&path)?.with_file_name("");
        tempfile::tempfile_in(&folder).with_context(|| {
            format!("cannot write in {}; name a file in a folder that exists", folder.display())
        })?;
        Ok(Self(path))
    }

    /// Replaces the file, whole or not at all.
    pub fn save(self, recording: &impl Serialize) -> Result<PathBuf> {
        stored::replace(&self.0, lay_out(&serde_json::to_value(recording)?) + "\n")?;
        Ok(self.0)
    }
}

/// JSON with a line for each item of its lists, which keeps diffs readable.
fn lay_out(value: &Value) -> String {
    let is_nested = |item: &Value| item.is_array() || item.is_object();
    let is_tall = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(is_nested));
    let indented = |lines: Vec<String>| format!("\n{}", lines.join(",\n")).replace('\n', "\n  ");
    match value {
        Value::Array(items) if is_tall(value) => {
            format!("[{}\n]", indented(items.iter().map(lay_out).collect()))
        }
        Value::Object(fields) if fields.values().any(is_tall) => {
            let fields = fields.iter().map(|(key, field)| format!("{key:?}: {}", lay_out(field)));
            format!("{{{}\n}}", indented(fields.collect()))
        }
        _ => value.to_string(),
    }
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
    fn a_recording_is_saved_as_it_was_laid_out_under_its_cards_name() {
        let stored = include_str!("../../recordings/results/nvidia-h100-80gb-hbm3.json");
        let (record, folder) =
            (crate::record::Record::parse(stored).unwrap(), tempfile::tempdir().unwrap());
        let path = Destination::open(folder.path(), &record.card).unwrap().save(&record).unwrap();
        assert!(path.ends_with("nvidia-h100-80gb-hbm3.json"));
        assert_eq!(std::fs::read_to_string(path).unwrap(), stored);
        assert!(Destination::open(&folder.path().join("no/file.json"), &record.card).is_err());
    }
}
