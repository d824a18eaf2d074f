//! What all stored files share: each has a version, and is written whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

/// A file's version alone, which can be read whatever else a later release has put in it.
#[derive(Deserialize)]
pub struct Versioned {
    /// The files that people write call it `version`, and those that programs write have the
    /// longer name.
    #[serde(alias = "format_version")]
    version: Option<u64>,
}

impl Versioned {
    /// The version. It refuses a file that has none, or is newer than `newest`.
    pub fn check(&self, newest: u64) -> Result<u64> {
        match self.version {
            None | Some(0) => bail!("it has no version; this release writes version {newest}"),
            Some(version) if version > newest => bail!(
                "it has version {version}, and this release reads up to {newest}; \
                 install a newer `episodes`"
            ),
            Some(version) => Ok(version),
        }
    }
}

/// Reads JSON whose version is at most `newest`.
pub fn from_json<T: DeserializeOwned>(json: &str, newest: u64) -> Result<T> {
    serde_json::from_str::<Versioned>(json).context("it is not valid JSON")?.check(newest)?;
    Ok(serde_json::from_str(json)?)
}

/// Writes a file, in place of any that is there.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = beside(path, bytes.as_ref()).and_then(|file| Ok(file.persist(path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file unless it is there, and says whether it did.
pub fn create(path: &Path, bytes: impl AsRef<[u8]>) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let written =
        beside(path, bytes.as_ref()).and_then(|file| match file.persist_noclobber(path) {
            Ok(_) => Ok(true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        });
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// A hidden file with these bytes. Renaming it is one step, which Ctrl-C or a full disk cannot cut.
fn beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Unlike a temporary file, it gets the usual permissions.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_file_is_refused_before_its_fields_are_read() {
        let read = |json| from_json::<serde_json::Value>(json, 2).map_err(|why| why.to_string());
        assert!(read(r#"{"format_version": 1}"#).is_ok());
        assert!(read(r#"{"version": 2}"#).is_ok());
        assert!(read(r#"{"format_version": 3}"#).unwrap_err().contains("reads up to 2"));
        assert!(read("{}").unwrap_err().contains("no version"));
    }

    #[test]
    fn create_keeps_what_is_there_and_replace_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        assert!(create(&path, "first").unwrap());
        assert!(!create(&path, "second").unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        replace(&path, "third").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "third");
    }
}
