//! The rubric: which exercises there are, and what earns their points.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use compiler::source::{self, SOURCE_BYTES};
use serde::Deserialize;
use stored::Versioned;

use super::Exercise;

/// The rubric's name in a student's folder.
pub const RUBRIC: &str = "rubric.toml";

/// The text of the rubric that is used when none is given.
const BUILT_IN: &str = include_str!("../../../course/exercises/rubric.toml");

const VERSION: u64 = 3;
/// How many an exercise has unless it says otherwise. In version 1 it has none.
const UNPUBLISHED_SIZES: usize = 2;

/// A built-in set of exercises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// The episodes, from a copy to a transpose of any shape
    #[default]
    Transpose,
    /// Beyond the transpose: the same lessons in five other kernels
    Beyond,
    /// Transposes that the book does not solve, chosen by a seed
    Variants,
    /// Episodes 08 and 09: bytes as words, `cp.async` and TMA
    Modern,
    /// Part two: from a sum to attention
    PartTwo,
}

/// A rubric that has been checked.
#[derive(Clone)]
pub struct Rubric {
    /// In the order in which they are taken.
    pub exercises: Vec<Exercise>,
    /// The file as it was written.
    pub text: String,
    /// Where the paths of its files begin.
    pub(super) folder: PathBuf,
    pub(super) seed: Option<String>,
    pub(super) each_student: bool,
    /// Whose handout this is, if each student has their own.
    pub(super) student: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u64,
    seed: Option<Seed>,
    #[serde(default)]
    each_student: bool,
    student: Option<String>,
    #[serde(default)]
    exercise: Vec<Exercise>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a seed is a whole number, or any text in quotes")]
enum Seed {
    Number(i64),
    Text(String),
}

impl Rubric {
    /// The rubric that is used when none is given.
    pub fn built_in() -> Self {
        Self::of_set(Set::default())
    }

    /// The rubric of a built-in set.
    pub fn of_set(set: Set) -> Self {
        let text = match set {
            Set::Transpose => BUILT_IN,
            Set::Beyond => include_str!("../../../course/exercises/beyond/rubric.toml"),
            Set::Variants => include_str!("../../../course/exercises/variants/rubric.toml"),
            Set::Modern => include_str!("../../../course/exercises/modern.toml"),
            Set::PartTwo => include_str!("../../../course/exercises/part-two/rubric.toml"),
        };
        Self::parse(text.into()).expect("the built-in rubrics are constants, and tested")
    }

    /// Reads the file, or gives the built-in rubric if there is none.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::built_in()) };
        // Decoding straightens quotes. That mends a pasted file, but breaks a hint that has some.
        let decoded = source::read_text(path, SOURCE_BYTES)?;
        let as_written = fs::read_to_string(path).ok().and_then(|text| Self::parse(text).ok());
        let rubric = as_written
            .map_or_else(|| Self::parse(decoded), Ok)
            .with_context(|| format!("cannot use the rubric {}", path.display()))?;
        Ok(Self { folder: path.with_file_name(""), ..rubric })
    }

    pub(super) fn parse(text: String) -> Result<Self> {
        toml::from_str::<Versioned>(&text)?.check(VERSION)?;
        let File { version, seed, each_student, student, exercise: mut exercises } =
            toml::from_str(&text)?;
        ensure!(
            !exercises.is_empty(),
            "it has no [[exercise]]; `episodes rubric` prints an example"
        );
        let mut names = BTreeSet::new();
        for exercise in &mut exercises {
            let name = exercise.name.clone();
            exercise.validate().with_context(|| format!("in the exercise `{name}`"))?;
            ensure!(names.insert(name.clone()), "two exercises are named `{name}`; rename one");
            ensure!(
                version >= 3 || !exercise.needs_version_3(),
                "`{name}` uses what version {version} did not have; write `version = 3` at the top"
            );
            if version > 1 {
                exercise.unpublished_sizes.get_or_insert(UNPUBLISHED_SIZES);
            }
        }
        ensure!(
            !each_student || exercises.iter().any(|exercise| !exercise.vary.is_empty()),
            "`each_student` needs an exercise with `vary`; see `episodes rubric --set variants`"
        );
        let seed = seed.map(|seed| match seed {
            Seed::Number(number) => number.to_string(),
            Seed::Text(text) => text,
        });
        Ok(Self { exercises, text, folder: PathBuf::new(), seed, each_student, student })
    }

    /// The position of an exercise, given its name or its file's.
    pub fn position(&self, name: &str) -> Result<usize> {
        let wanted = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
        let wanted = wanted.to_lowercase().replace('-', "_");
        let names: Vec<_> = self.exercises.iter().map(|exercise| &*exercise.name).collect();
        names.iter().position(|name| *name == wanted).with_context(|| {
            format!("there is no exercise `{name}`; choose one of: {}", names.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curly_quotes_may_be_in_a_text_or_around_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (written, read) in [("\"a “copy”\"", "a “copy”"), ("“a copy”", "a copy")] {
            fs::write(&file, BUILT_IN.replace("\"copy the matrix\"", written)).unwrap();
            assert_eq!(Rubric::load(Some(file.path())).unwrap().exercises[0].goals[0].text, read);
        }
    }

    #[test]
    fn a_faulty_rubric_is_refused_with_its_cause() {
        let copy = "operation = \"copy\"";
        for (from, to, cause) in [
            ("version = 3", "version = 4\nnew = 1", "install a newer"),
            ("version = 3", "version = 2", "write `version = 3`"),
            ("version = 3", "", "no version"),
            ("version = 3", "version = 3\neach_student = true", "needs an exercise with `vary`"),
            ("version = 3", "version = 3\nseed = 0.5", "a seed is"),
            ("points = 4", "points = -4", "between 0 and"),
            ("points = 4", "points = nan", "between 0 and"),
            ("points = 4", "pionts = 4", "unknown field `pionts`"),
            ("wavefronts = 1", "wavefront = 1", "`wavefronts`"),
            ("wavefronts = 1", "wavefronts = inf", "ordinary numbers"),
            ("\"naive\"", "\"copy\"", "two exercises"),
            ("\"naive\"", "\"../naive\"", "only a to z"),
            ("ragged = true", "", "not square"),
            ("\"1x1\"", "5000", "from 1 to 1024"),
            ("\"1x1\"", "\"big\"", "is no size"),
            (copy, "arch = 'hopper'", "as in sm_80"),
            (copy, "element_bytes = 3", "1, 2, 4 or 8"),
            (copy, "element_bytes = 2\nargs = ['in']", "types give the size"),
            ("name = \"tile\"", "name = 'tile'\nelement_bytes = 1", "cannot follow"),
            ("load_sectors = 1,", "load_sectors = 0,", "can only be 1 or more"),
            (copy, "reference = 'a.cu'", "needs the kernel's arguments"),
            (copy, "args = ['in[n]']", "`in[n]` is no argument"),
            (copy, "args = ['in']\ntolerance = -1", "0 or more"),
            (copy, "headers = ['../a.h']", "no `..`"),
            (copy, "vary = ['turn']\nstarter = 'a.cu'", "makes its own starter"),
            (copy, "args = ['in[cols - 64]']", "no argument at the size 64 x 64"),
            (copy, "args = ['../a.npy']", "no `..`"),
            (copy, "constants.M = [1, 2]", "needs a reference"),
            (copy, "hand_ins = [{ file = 'a.cu', points = 11 }]", "between 0 and 10"),
            ("points = 4,", "points = 4, sizes = [],", "1 to 12 sizes"),
            ("points = 4,", "points = 4, or_at_most.time = 1,", "has no first"),
            (copy, "variant = { batch = 0 }", "from 1 to"),
        ] {
            let error = Rubric::parse(BUILT_IN.replacen(from, to, 1)).err().expect(to);
            assert!(format!("{error:#}").contains(cause), "{to}: {error:#}");
        }
    }

    #[test]
    fn a_goal_that_nothing_can_meet_is_refused() {
        for (from, to, cause) in [
            ("load_sectors = 1", "load_sectors = 0.5", "`load_sectors` can only be 1 or more"),
            ("load_width = 16", "load_width = 32", "`load_width` can only be 16 or less"),
            ("through_shared = 0.9", "through_shared = 90", "can only be 1 or less"),
            ("barriers = 0", "barriers = -1", "`barriers` can only be 0 or more"),
            ("wavefronts = 1", "wavefronts = 0", "`wavefronts` can only be 0.9 or more"),
            (
                "store_width = 16 }, at_most = { local",
                "barriers = 1 }, at_most = { local",
                "0 or less",
            ),
        ] {
            let error = Rubric::parse(BUILT_IN.replacen(from, to, 1)).err().expect(to);
            assert!(format!("{error:#}").contains(cause), "{to}: {error:#}");
        }
    }
}
