//! Sorts a class's folder or zip into one entry for each student.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::archive::{self, Allowance, is_zip};
use super::hand_in::{Part, is_litter};
use super::platform::{self, Exported, Owner};
use super::{name_of, one_line};

/// Everything that each student handed in.
pub struct Class {
    pub students: BTreeMap<Owner, Vec<Part>>,
    /// Holds the files, if they came in a zip.
    _unpacked: Vec<TempDir>,
}

impl Class {
    pub fn open(given: &Path) -> Result<Self> {
        let (mut path, mut unpacked) = (given.canonicalize()?, Vec::new());
        let mut name = name_of(&path);
        if path.is_file() {
            let zip = archive::unpack(&path, &mut { Allowance::CLASS })?
                .with_context(|| format!("cannot unpack {}", given.display()))?;
            zip.notes.iter().for_each(|note| terminal::note(one_line(note)));
            (path, name) = (zip.folder.path().into(), stem_of(&path));
            unpacked.push(zip.folder);
        }
        // An export often comes inside one more folder, or is a zip that lies alone in one.
        if let [only] = &entries(&path)?[..] {
            if is_folder(only) && is_a_class(only, !unpacked.is_empty())? {
                (path, name) = (only.clone(), name_of(only));
            } else if is_zip(only)
                && platform::exported(&name_of(only), false).is_none()
                && let Ok(zip) = archive::unpack(only, &mut { Allowance::CLASS })?
                && is_a_class(zip.folder.path(), true)?
            {
                (path, name) = (zip.folder.path().into(), stem_of(only));
                unpacked.push(zip.folder);
            }
        }

        let students = students_in(&path, &name)?;
        ensure!(
            !students.is_empty(),
            "{} holds no student's folder or zip, and no file from Canvas or Moodle; \
             drop --class for one student",
            given.display()
        );
        Ok(Self { students, _unpacked: unpacked })
    }
}

fn students_in(folder: &Path, folder_name: &str) -> Result<BTreeMap<Owner, Vec<Part>>> {
    let (mut students, mut strays) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let entries = entries(folder)?;
    let prefix = platform::repository_prefix(folder_name, &entries);
    for path in entries {
        let name = name_of(&path);
        let (owner, part) = match platform::exported(&name, path.is_dir()) {
            Some(Exported { owner, .. }) if path.is_dir() => (owner, Part::Folder(path)),
            Some(Exported { owner, file, .. }) => (owner, Part::File(path, file.unwrap_or(name))),
            None if path.is_dir() || path.is_symlink() => {
                let user = prefix.as_ref().and_then(|prefix| name.strip_prefix(prefix));
                (
                    Owner { id: user.unwrap_or_default().into(), ..Owner::named(&name) },
                    Part::Folder(path),
                )
            }
            None if is_zip(&path) => (Owner::named(&stem_of(&path)), Part::File(path, name)),
            // Classroom 50 writes this beside the clones.
            None if prefix.is_some() && name == "scores.csv" => continue,
            None => {
                strays.push(name);
                continue;
            }
        };
        students.entry(owner).or_default().push(part);
    }
    for name in strays.iter().filter(|_| !students.is_empty()) {
        terminal::note(format_args!(
            "{name} is not a folder or a zip, and its name does not say whose it is; \
             it was not graded"
        ));
    }
    Ok(students)
}

/// Whether a folder holds a class, and not one student's work. With no platform's names to go by,
/// that is a guess, which is made only for a zip.
fn is_a_class(folder: &Path, was_packed: bool) -> Result<bool> {
    let entries = entries(folder)?;
    let is_exported = |path: &PathBuf| platform::exported(&name_of(path), path.is_dir()).is_some();
    let hand_ins = entries.iter().filter(|path| path.is_dir() || is_zip(path)).count();
    let has_work = entries.iter().any(|path| name_of(path).to_lowercase().ends_with(".cu"));
    Ok(platform::repository_prefix(&name_of(folder), &entries).is_some()
        || entries.iter().any(is_exported)
        || was_packed && hand_ins > 1 && !has_work)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name().into_iter();
    let paths = walk.filter_entry(|entry| !is_litter(entry.path())).map(|it| Ok(it?.into_path()));
    paths.collect::<Result<_>>().with_context(|| format!("cannot list {}", folder.display()))
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() && !path.is_symlink()
}

pub fn stem_of(path: &Path) -> String {
    name_of(&path.with_extension(""))
}
