//! What a student's folder remembers. Points are not among it: they come from the files alone.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use compiler::source::{SOURCE_BYTES, read_text};
use serde::{Deserialize, Serialize};
use stored::Versioned;

const FILE: &str = ".progress.json";
const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    version: u64,
    /// The exercise that `watch` showed last.
    pub current: Option<String>,
    /// How many hints of each exercise have been given.
    pub hints: BTreeMap<String, usize>,
}

impl Progress {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let parse = |text: String| {
            serde_json::from_str::<Versioned>(&text)?.check(VERSION)?;
            Ok(serde_json::from_str(&text)?)
        };
        read_text(&path, SOURCE_BYTES).and_then(parse).with_context(|| {
            format!(
                "cannot use {} (deleting it forgets only your place and your hints)",
                path.display()
            )
        })
    }

    /// Starts from the file as it is now, since `watch` and `hint` may run side by side.
    pub fn update<T>(folder: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let mut progress = Self { version: VERSION, ..Self::load(folder)? };
        let result = change(&mut progress);
        stored::replace(&folder.join(FILE), serde_json::to_string_pretty(&progress)? + "\n")?;
        Ok(result)
    }
}
