//! Ties each figure of a recorded scoreboard to the family of kernels that made it.

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// Version 1 has one fingerprint for the whole library. Version 2 has one for each family.
pub const FORMAT_VERSION: u64 = 2;

/// The fingerprint of one family's kernels, or `None` if the library has no such family today.
/// Their comments and spelling do not change it, and nor does an edit to another family.
pub fn of_family(name: &str) -> Option<String> {
    cuda_transpose::inspect::ptx_of_family(name).map(|ptx| common::fingerprint::of_ptx(&ptx))
}

/// Which of a scoreboard's figures were measured with other kernels than today's.
#[derive(Debug)]
pub struct OlderRows(Option<Vec<bool>>);

impl OlderRows {
    /// Reads the JSON beside a scoreboard.
    pub fn of(about: &Value) -> Result<Self> {
        match about["format_version"].as_u64().unwrap_or(1) {
            // The library has changed since, and the file does not say which kernel made which row.
            1 => return Ok(Self(None)),
            FORMAT_VERSION => {}
            other => bail!("it is of version {other}; update the project to read it"),
        }
        let recorded = about["fingerprints"].as_object().context("it has no `fingerprints`")?;
        let is_current =
            |(name, print): &(&String, &Value)| of_family(name).is_some_and(|it| **print == it);
        let current: Vec<_> =
            recorded.iter().filter(is_current).map(|(name, _)| name.as_str()).collect();
        let rows = about["timings"].as_array().context("it has no `timings`")?;
        let is_older =
            |row: &Value| row["family"].as_str().is_some_and(|it| !current.contains(&it));
        Ok(Self(Some(rows.iter().map(is_older).collect())))
    }

    /// Rows count from 0.
    pub fn contains(&self, row: usize) -> bool {
        self.0.as_ref().is_none_or(|rows| rows.get(row) != Some(&false))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{OlderRows, of_family};

    #[test]
    fn only_the_rows_of_a_changed_or_removed_family_are_older() {
        let about = json!({
            "format_version": 2,
            "fingerprints": {"plain": of_family("plain"), "direct": "0123", "strided": "4567"},
            "timings": [{"family": "plain"}, {"family": "direct"}, {"family": "strided"}],
        });
        let older = OlderRows::of(&about).unwrap();
        assert_eq!([0, 1, 2].map(|row| older.contains(row)), [false, true, true]);
    }

    #[test]
    fn version_1_opens_as_older_and_a_later_version_is_refused() {
        assert!(OlderRows::of(&json!({"format_version": 1})).unwrap().contains(0));
        let error = OlderRows::of(&json!({"format_version": 3})).unwrap_err();
        assert!(error.to_string().contains("version 3"));
    }

    #[test]
    fn families_of_one_file_have_fingerprints_of_their_own() {
        assert_ne!(of_family("aligned"), of_family("folded_aligned"));
    }
}
