//! Writes each student's feedback: into a folder, or into a zip that Canvas or Moodle hands back.
//!
//! What is written carries a seal, which is a hash of it. Only a file with an unbroken seal is ever
//! replaced, so an instructor's own files and edits are safe.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::archive::is_zip;
use super::hand_in::Part;
use super::platform::{self, Owner, Platform};
use super::{as_file_name, name_of};

/// Where the feedback goes.
pub struct Feedback {
    path: PathBuf,
    /// Each student's file in it; `None` if their platform cannot take one.
    names: Vec<Option<String>>,
}

impl Feedback {
    pub fn plan(path: &Path, hand_ins: &[(&Owner, &Vec<Part>)]) -> Result<Self> {
        let (mut names, mut taken) = (Vec::new(), BTreeSet::new());
        for &(owner, parts) in hand_ins {
            let name = match owner.platform.filter(|_| is_zip(path)) {
                Some(Platform::Canvas) => for_canvas(owner, parts),
                Some(Platform::Moodle) => for_moodle(owner),
                None => Some(plain_name(owner, &mut taken)),
            };
            let name = name.filter(|name| !names.contains(&Some(name.clone())));
            if name.is_none() {
                terminal::note(format_args!(
                    "the zip has no feedback for {}, since their platform could not attach it to \
                     a file of theirs; `--feedback DIR` writes it",
                    owner.title()
                ));
            }
            names.push(name);
        }
        let feedback = Self { path: path.into(), names };
        feedback.ensure_nothing_is_lost()?;
        Ok(feedback)
    }

    /// Takes a text for each student, in the order of the plan.
    pub fn write(&self, texts: impl Iterator<Item = String>) -> Result<()> {
        // Grading takes a while, and a file may have been edited meanwhile.
        self.ensure_nothing_is_lost()?;
        let mut files = self.names.iter().zip(texts).flat_map(|it| it.0.as_deref().zip(Some(it.1)));
        if !is_zip(&self.path) {
            return files.try_for_each(|(name, text)| {
                stored::replace(&self.path.join(name), format!("{text}\n{}\n", seal(&text)))
            });
        }
        let mut entries = Vec::new();
        for (name, text) in files {
            // Canvas shows it under the name of the student's upload, so it must open as that does.
            let is_packed = is_zip(Path::new(name));
            let bytes = text.into_bytes();
            entries
                .push((name, if is_packed { zip(&[("feedback.txt", bytes)], "")? } else { bytes }));
        }
        let seal = seal_of_zip(&mut ZipArchive::new(Cursor::new(zip(&entries, "")?))?)?;
        stored::replace(&self.path, zip(&entries, &seal)?)
    }

    fn ensure_nothing_is_lost(&self) -> Result<()> {
        let mut paths = vec![self.path.clone()];
        if !is_zip(&self.path) {
            let is_fit = self.path.is_dir() || !self.path.exists();
            ensure!(is_fit, "{} is a file; give --feedback a folder", self.path.display());
            paths = self.names.iter().flatten().map(|name| self.path.join(name)).collect();
        }
        for path in paths.iter().filter(|path| path.symlink_metadata().is_ok()) {
            ensure!(
                path.is_file() && is_sealed(path).unwrap_or(false),
                "{} is not feedback as `episodes grade` left it, and would be lost; move it away, \
                 or give --feedback another name",
                path.display()
            );
        }
        Ok(())
    }
}

fn plain_name(owner: &Owner, taken: &mut BTreeSet<String>) -> String {
    let parts = [&owner.name, &owner.id].map(|part| as_file_name(part));
    let mut name = parts.join("_").trim_end_matches('_').to_string();
    // Some systems do not tell capitals from small letters.
    while name.is_empty() || !taken.insert(name.to_lowercase()) {
        name.push('_');
    }
    name + ".txt"
}

/// Canvas takes the first two numbers in a name for the student and one of their uploads.
fn for_canvas(owner: &Owner, parts: &[Part]) -> Option<String> {
    let uploads = parts.iter().filter_map(|part| match part {
        Part::File(path, _) => {
            let exported = platform::exported(&name_of(path), false)?;
            exported.upload.zip(exported.file)
        }
        Part::Folder(_) => None,
    });
    let (upload, file) = uploads.min_by_key(|(_, file)| !file.to_lowercase().ends_with(".cu"))?;
    let late = if owner.is_late { "LATE_" } else { "" };
    let is_anonymous = owner.id.starts_with("anon_");
    let name = if is_anonymous { String::new() } else { one_word(&owner.name) + "_" };
    Some(format!("{name}{late}{}_{upload}_{file}", owner.id))
}

/// Moodle splits a name at each `_`, and takes the second part for the participant.
fn for_moodle(owner: &Owner) -> Option<String> {
    let name = format!("{}_{}_assignsubmission_file_feedback.txt", one_word(&owner.name), owner.id);
    (!owner.id.is_empty()).then_some(name)
}

/// A name that neither platform can take for an ID, or for several parts.
fn one_word(name: &str) -> String {
    let word = as_file_name(name).replace('_', "-");
    if word.bytes().all(|byte| byte.is_ascii_digit()) { format!("student{word}") } else { word }
}

fn zip(entries: &[(&str, Vec<u8>)], comment: &str) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.set_comment(comment)?;
    for (name, bytes) in entries {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

fn seal(text: &str) -> String {
    let hash: String = Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("Written by `episodes grade` ({hash}).")
}

fn seal_of_zip(zip: &mut ZipArchive<impl Read + Seek>) -> Result<String> {
    let mut contents = String::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        contents += &format!("{} {}\n", entry.name()?, entry.crc32());
    }
    Ok(seal(&contents))
}

fn is_sealed(path: &Path) -> Result<bool> {
    if is_zip(path) {
        let mut zip = ZipArchive::new(File::open(path)?)?;
        return Ok(seal_of_zip(&mut zip)?.as_bytes() == zip.comment());
    }
    let whole = fs::read_to_string(path)?;
    Ok(whole.trim_end().rsplit_once('\n').is_some_and(|(text, last)| last == seal(text)))
}
