//! Finds a student's files in a hand-in as it really arrives, and never reads outside it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use compiler::Source;
use compiler::source::{self, Includes, SOURCE_BYTES};
use exercise::{Exercise, Header};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::archive::{self, Allowance, is_zip};

const DEEPEST: usize = 8;
/// A zip may hold a zip, but that one may not.
const DEEPEST_ZIP: usize = 2;
const MOST_NAMED: usize = 5;
const OTHER_ARCHIVES: [&str; 6] = ["tar", "gz", "tgz", "xz", "7z", "rar"];
/// Headers, the rubric and a README belong in a hand-in, though they are no exercise.
const EXPECTED: [&str; 5] = ["cuh", "h", "hpp", "toml", "md"];
const FROM_CLASSROOM_50: [&str; 2] = ["result.json", "results.json"];

/// One thing that a student handed in.
pub enum Part {
    Folder(PathBuf),
    /// With the name that the student gave it.
    File(PathBuf, String),
}

/// One student's work.
#[derive(Default)]
pub struct HandIn {
    /// Everything but folders, zips and litter.
    files: Vec<File>,
    /// Where else a missing file may be, and why that was not searched.
    unsearched: Vec<String>,
    temporary: Vec<TempDir>,
}

/// One file of a hand-in.
pub struct File {
    /// The folder or unpacked zip that it may not leave.
    root: PathBuf,
    path: PathBuf,
    /// Its path as the student would give it.
    shown: PathBuf,
}

/// The file to grade, and what there is to say about the choice.
pub struct Found<'a> {
    pub file: &'a File,
    pub note: Option<String>,
}

impl HandIn {
    /// An error is this machine's fault.
    pub fn open(parts: &[Part]) -> Result<Self> {
        let (mut hand_in, mut allowance) = (Self::default(), Allowance::STUDENT);
        let mut loose = Vec::new();
        for part in parts {
            match part {
                Part::Folder(path) | Part::File(path, _) if path.is_symlink() => {
                    let why = "the hand-in is a link, which is not followed; copy the work there";
                    hand_in.unsearched.push(why.into());
                }
                Part::Folder(path) => hand_in.add_folder(path, Path::new(""), &mut allowance)?,
                Part::File(path, name) if is_zip(path) => {
                    hand_in.add_zip(path, Path::new(name), &mut allowance)?
                }
                Part::File(path, name) => loose.push((&**path, &**name)),
            }
        }
        if !loose.is_empty() {
            let folder = gathered(&loose)?;
            hand_in.add_folder(folder.path(), Path::new(""), &mut allowance)?;
            hand_in.temporary.push(folder);
        }
        Ok(hand_in)
    }

    fn add_folder(&mut self, root: &Path, shown: &Path, allowance: &mut Allowance) -> Result<()> {
        let inside = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_path_buf();
        let skipped = |path: &Path| {
            let folder = shown.join(inside(path));
            format!("./{} is too deep or unreadable, and was not searched", folder.display())
        };
        let walk = WalkDir::new(root).min_depth(1).max_depth(DEEPEST).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| !is_litter(entry.path())) {
            match entry {
                Ok(entry) if !entry.file_type().is_dir() => {
                    let path = inside(entry.path());
                    let shown = shown.join(&path);
                    if is_zip(&path) {
                        self.add_zip(entry.path(), &shown, allowance)?;
                    } else {
                        self.files.push(File { root: root.into(), path, shown });
                    }
                }
                Ok(entry) if entry.depth() < DEEPEST => {}
                Ok(entry) => self.unsearched.push(skipped(entry.path())),
                Err(error) => self.unsearched.extend(error.path().map(skipped)),
            }
        }
        Ok(())
    }

    fn add_zip(&mut self, path: &Path, shown: &Path, allowance: &mut Allowance) -> Result<()> {
        let name = shown.display();
        if shown.ancestors().filter(|path| is_zip(path)).count() > DEEPEST_ZIP {
            self.unsearched.push(format!("{name} was not opened: it is inside too many zips"));
            return Ok(());
        }
        match archive::unpack(path, allowance)? {
            Ok(zip) => {
                self.unsearched.extend(zip.notes.iter().map(|note| format!("in {name}, {note}")));
                self.add_folder(zip.folder.path(), shown, allowance)?;
                self.temporary.push(zip.folder);
            }
            Err(why) => self.unsearched.push(format!("{name} was not opened: {why:#}")),
        }
        Ok(())
    }

    /// Prefers the very name to a mangled one, then the shallowest. A tie is not guessed at.
    pub fn find(&self, exercise: &Exercise) -> Result<Found<'_>> {
        let rank = |file: &File| Some((likeness(&file.path, exercise)?, file.shown.iter().count()));
        let mut candidates: Vec<_> =
            self.files.iter().filter_map(|file| Some((rank(file)?, file))).collect();
        candidates.sort_by_key(|&(rank, file)| (rank, &file.shown));
        let Some(&(best, file)) = candidates.first() else { bail!(self.missing(exercise)) };
        let text = |file: &File| text_of(&file.root, &file.path).ok();
        let chosen = text(file);
        candidates.retain(|(_, other)| text(other) != chosen);

        let rivals = candidates.iter().filter(|(rank, _)| *rank == best).map(|(_, file)| *file);
        if rivals.clone().next().is_some() {
            bail!(
                "several different files could be {}: {}; hand in only one",
                exercise.file_name(),
                list([file].into_iter().chain(rivals))
            );
        }
        let graded = format!("graded {}", file.shown.display());
        let note = if !candidates.is_empty() {
            Some(format!("{graded}, and not {}", list(candidates.iter().map(|(_, file)| *file))))
        } else {
            (best.0 != Likeness::Same).then_some(graded)
        };
        Ok(Found { file, note })
    }

    /// Names the files that match no exercise, and what could not be searched.
    pub fn notes(&self, exercises: &[Exercise]) -> Vec<String> {
        let is_stray = |file: &&File| {
            !file.is_one_of(&EXPECTED)
                && !FROM_CLASSROOM_50.iter().any(|name| file.path == Path::new(name))
                && exercises.iter().all(|exercise| likeness(&file.path, exercise).is_none())
        };
        let strays = list(self.files.iter().filter(is_stray));
        let strays = (!strays.is_empty()).then(|| format!("no exercise matches {strays}"));
        strays.into_iter().chain(self.unsearched.iter().take(MOST_NAMED).cloned()).collect()
    }

    /// The rubric of the handout that the student worked in.
    pub fn rubric(&self) -> Option<PathBuf> {
        let file = self.files.iter().find(|file| file.path.ends_with("rubric.toml"))?;
        Some(file.root.join(&file.path)).filter(|path| !path.is_symlink())
    }

    fn missing(&self, exercise: &Exercise) -> String {
        let archive = self.files.iter().find(|file| file.is_one_of(&OTHER_ARCHIVES));
        let archive =
            archive.map(|it| format!("if it is in {}, unpack that first", it.shown.display()));
        let missing = format!("{} was not handed in", exercise.file_name());
        let parts = [Some(missing), archive, self.unsearched.first().cloned()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

impl File {
    pub fn read(&self, headers: &[Header]) -> Result<Source> {
        read(&self.root, &self.path, headers)
    }

    fn is_one_of(&self, extensions: &[&str]) -> bool {
        let own = self.path.extension().unwrap_or_default();
        extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
    }
}

/// Copies one student's files out of the class's folder, under their own names. There they can
/// include each other, and nobody else's.
fn gathered(files: &[(&Path, &str)]) -> Result<TempDir> {
    let folder = archive::temporary_folder()?;
    for &(path, name) in files.iter().filter(|(path, _)| path.is_file()) {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        // A name such as `..` or a second file of one name keeps the platform's prefix.
        let mut names = vec![folder.path().join(name)];
        if names[0].exists() {
            names[0] = folder.path().join(path.file_name().unwrap_or_default());
        }
        let first_name = before_renumbering(name).filter(|it| files.iter().all(|own| own.1 != it));
        names.extend(first_name.map(|name| folder.path().join(name)));
        for name in names {
            fs::write(name, &bytes).with_context(archive::no_room)?;
        }
    }
    Ok(folder)
}

/// Canvas renames a header that is uploaded again to `tile-1.cuh`, where no include finds it.
fn before_renumbering(name: &str) -> Option<String> {
    let (stem, extension) = name.rsplit_once('.').filter(|(_, it)| EXPECTED.contains(it))?;
    let (stem, number) = stem.rsplit_once('-')?;
    number.parse::<u32>().is_ok().then(|| format!("{stem}.{extension}"))
}

/// Reads the file at `path` within `root`. Neither it nor its headers may lead outside. The
/// exercise's own `headers` stand in for those that are not there.
pub fn read(root: &Path, path: &Path, headers: &[Header]) -> Result<Source> {
    let folder = root.join(path).with_file_name("");
    Ok(Source::with_headers(text_of(root, path)?, Includes::Confined(&folder, root), headers))
}

/// Its errors name no folder but the student's own, and do not tell whether a link's target exists.
fn text_of(root: &Path, path: &Path) -> Result<String> {
    let (name, whole) = (path.display(), root.join(path));
    whole.symlink_metadata().ok().with_context(|| format!("{name} is missing"))?;
    let root = root.canonicalize()?;
    let real =
        whole.canonicalize().ok().filter(|real| real.starts_with(root)).with_context(|| {
            format!("{name} is a link to no file in this folder; put the file itself there")
        })?;
    source::read_text(&real, SOURCE_BYTES)
        .map_err(|error| anyhow::anyhow!("cannot read {name}: {}", error.root_cause()))
}

/// What archivers, editors and version control leave behind.
pub fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with('.') || ["__macosx", "thumbs.db", "desktop.ini"].contains(&&*name)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// In any letter case, and with `-` or a space for `_`.
    Same,
    /// As a browser or Notepad renames it: `tile (1).cu`, `tile-2.cu`, `tile.cu.txt`.
    Mangled,
}

fn likeness(path: &Path, exercise: &Exercise) -> Option<Likeness> {
    let name = path.file_name()?.to_string_lossy().to_lowercase().replace(['-', ' '], "_");
    let rest = name.strip_prefix(&exercise.name)?;
    let (number, extension) = rest.split_once(".cu")?;
    // `_2` would be part of another exercise's name, but `-2` and `(2)` cannot be.
    let is_counter = number.chars().all(|c| c.is_ascii_digit() || "_()".contains(c))
        && path.file_name()?.to_string_lossy().contains(['-', '(']);
    match (number, extension) {
        ("", "") => Some(Likeness::Same),
        (_, "" | ".txt" | ".cu") if number.is_empty() || is_counter => Some(Likeness::Mangled),
        _ => None,
    }
}

fn list<'a>(files: impl Iterator<Item = &'a File>) -> String {
    let mut names: Vec<_> = files.map(|file| file.shown.display().to_string()).collect();
    if names.len() > MOST_NAMED {
        let more = names.drain(MOST_NAMED..).count();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use exercise::Rubric;

    use super::*;

    /// What is made of `tile.cu` in a folder of these files, each given as `PATH=TEXT`.
    fn choice(files: &[&str]) -> String {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files.iter().map(|file| file.split_once('=').unwrap()) {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let (rubric, hand_in) =
            (Rubric::built_in(), HandIn::open(&[Part::Folder(root.path().into())]).unwrap());
        let said = match hand_in.find(&rubric.exercises[rubric.position("tile").unwrap()]) {
            Ok(Found { file, note }) => {
                format!("{} {}", file.read(&[]).unwrap().text(), note.unwrap_or_default())
            }
            Err(error) => error.to_string(),
        };
        said.trim().replace('\\', "/")
    }

    #[test]
    fn a_file_is_found_wherever_and_however_it_arrived() {
        assert_eq!(choice(&["work/Tile.CU=a", "__MACOSX/work/tile.cu=b", "work/._tile.cu=c"]), "a");
        assert_eq!(choice(&["a/tile.cu=a", "b/tile.cu=a"]), "a");
        assert_eq!(choice(&["tile.cu=a", "tile.cu~=b", "tile.cuh=c", "tile_2.cu=d"]), "a");
        assert_eq!(choice(&["tile.cu.txt=a"]), "a graded tile.cu.txt");
        assert_eq!(choice(&["tile (1).cu=a"]), "a graded tile (1).cu");
    }

    #[test]
    fn every_choice_between_files_is_reported() {
        assert_eq!(
            choice(&["tile.cu=a", "old/tile.cu=b"]),
            "a graded tile.cu, and not old/tile.cu"
        );
        assert_eq!(choice(&["tile.cu=a", "tile-2.cu=b"]), "a graded tile.cu, and not tile-2.cu");
        assert_eq!(
            choice(&["a/tile.cu=a", "b/tile.cu=b"]),
            "several different files could be tile.cu: a/tile.cu, b/tile.cu; hand in only one"
        );
    }

    #[test]
    fn a_missing_file_is_reported_with_where_it_may_be() {
        assert_eq!(choice(&[]), "tile.cu was not handed in");
        assert!(choice(&["work.7Z=a"]).ends_with("if it is in work.7Z, unpack that first"));
        assert!(
            choice(&["work.ZIP=a"]).ends_with("work.ZIP was not opened: it is not a whole zip")
        );
        assert!(choice(&["1/2/3/4/5/6/7/8/tile.cu=a"]).contains("7/8 is too deep"));
    }
}
