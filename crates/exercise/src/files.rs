//! An exercise's files: its starter, solution, reference and headers.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use compiler::source::{SOURCE_BYTES, read_text};
use regex_lite::Regex;

use super::speed::Yardstick;
use super::{Exercise, RUBRIC, Rubric};

/// The folder of a handout that keeps each exercise's files as they were given.
const GIVEN: &str = ".given";
const STARTER: &str = "starter.cu";
const REFERENCE: &str = "reference.cu";
const YARDSTICK: &str = "timed_against.cu";
const ARRAY_BYTES: u64 = 4 << 20;

/// A header's name, as an `#include` in the starter gives it, and its text.
pub type Header = (String, String);

/// The files of a built-in exercise that is not cut out of an episode.
struct Written {
    name: &'static str,
    starter: &'static str,
    solution: &'static str,
    reference: &'static str,
}

/// An exercise in a set's folder. Its starter is right but slow, and so is the reference too,
/// unless the folder of another is named.
macro_rules! written {
    ($set:literal, $name:literal $(, $references:literal)?) => {
        Written {
            name: $name,
            starter: written!(@file $set, "/", $name),
            solution: written!(@file $set, "/solutions/", $name),
            reference: written!(@file $set, "/", $($references,)? $name),
        }
    };
    (@file $($part:literal),*) => {
        include_str!(concat!("../../../course/exercises/", $($part),*, ".cu"))
    };
}

const WRITTEN: &[Written] = &[
    written!("beyond", "structures"),
    written!("beyond", "reduction"),
    written!("beyond", "stencil"),
    written!("beyond", "histogram"),
    written!("beyond", "product"),
    written!("part-two", "row_sums"),
    written!("part-two", "running_max", "references/"),
    written!("part-two", "log_sum_exp"),
    written!("part-two", "scores"),
    written!("part-two", "distances"),
    written!("part-two", "linear"),
    written!("part-two", "linear_ring"),
    written!("part-two", "window"),
];

/// The headers of part two's episodes, which those exercises may include.
const HEADERS: [(&str, &str); 3] = [
    ("mma.cuh", include_str!("../../../part-two/tensor/mma.cuh")),
    ("hopper.cuh", include_str!("../../../part-two/warpgroup/hopper.cuh")),
    ("softmax.cuh", include_str!("../../../part-two/attention/softmax.cuh")),
];

impl Rubric {
    /// The file that a student gets for an exercise.
    pub fn starter(&self, exercise: &Exercise) -> Result<String> {
        let name = &exercise.name;
        if let Some(path) = &exercise.starter {
            return self.read(exercise, path, STARTER, is_students_file(exercise, path));
        }
        match (&exercise.variant, exercise.recipe(), written(exercise)) {
            (Some(variant), ..) => Ok(variant.starter(self.student.as_deref())),
            (_, Some(recipe), _) => recipe.starter(),
            (.., written) => written.map(|it| it.starter.into()).with_context(|| {
                format!("`{name}` is not built in, so give it a `starter = \"FILE.cu\"`")
            }),
        }
    }

    /// A file that should earn everything, if the exercise has one.
    pub fn solution(&self, exercise: &Exercise) -> Result<Option<String>> {
        match (&exercise.solution, &exercise.variant, exercise.recipe()) {
            (Some(path), ..) => read_text(&self.folder.join(path), SOURCE_BYTES).map(Some),
            (_, Some(variant), _) => Ok(Some(variant.solution())),
            (.., Some(recipe)) => recipe.solution().map(Some),
            _ => Ok(written(exercise).map(|it| it.solution.into())),
        }
    }

    /// The kernel that gives the right output, unless that is a copy or a transpose.
    pub fn reference(&self, exercise: &Exercise) -> Result<Option<String>> {
        match (&exercise.reference, &exercise.variant) {
            (Some(path), _) => {
                self.read(exercise, path, REFERENCE, is_students_file(exercise, path)).map(Some)
            }
            (_, Some(variant)) => Ok(Some(variant.reference())),
            _ if !exercise.has_reference() => Ok(None),
            _ => written(exercise).map(|it| Some(it.reference.into())).with_context(|| {
                format!(
                    "`{}` has `args` or `launches`, so give it a `reference = \"FILE.cu\"`",
                    exercise.name
                )
            }),
        }
    }

    /// The kernel that `time` is measured against, unless the rubric needs none or has its figure.
    pub fn yardstick(&self, exercise: &Exercise) -> Result<Option<String>> {
        let path = match &exercise.timed_against {
            _ if !exercise.is_timed() => return Ok(None),
            Some(Yardstick::Known(_)) => return Ok(None),
            Some(Yardstick::File(path)) => Some(path),
            None => exercise.solution.as_ref(),
        };
        match path {
            Some(path) => self.read(exercise, path, YARDSTICK, false).map(Some),
            None => self.solution(exercise)?.map(Some).with_context(|| {
                format!(
                    "`{}` has a limit on `time`, so give it a `solution` or `timed_against`",
                    exercise.name
                )
            }),
        }
    }

    /// The name and the bytes of each `.npy` file that its kernels are given.
    pub fn arrays(&self, exercise: &Exercise) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let read = |name: &Path| {
            if let Some(listed) = exercise.listed_array(&name.to_string_lossy()) {
                return Ok(listed);
            }
            let path = self.place_of(exercise, name, &name.to_string_lossy(), false);
            let file = path.metadata()?;
            ensure!(file.is_file(), "it is not a regular file");
            ensure!(file.len() <= ARRAY_BYTES, "it is over the limit of {} MiB", ARRAY_BYTES >> 20);
            Ok(fs::read(path)?)
        };
        let arrays = exercise.array_files()?.into_iter().map(|name| {
            let bytes = read(&name).with_context(|| format!("cannot read {}", name.display()))?;
            Ok((name, bytes))
        });
        arrays.collect()
    }

    /// The headers that the rubric lists, and those that the starter and the reference include.
    pub fn headers(&self, exercise: &Exercise) -> Result<Vec<Header>> {
        let folder = exercise.starter.clone().unwrap_or_default().with_file_name("");
        let read = |name: &str| {
            // In a handout, a header beside the exercises is the student's to edit.
            self.read(exercise, &folder.join(name), name, folder.as_os_str().is_empty())
        };
        let mut headers = Vec::new();
        for name in exercise.headers.iter().filter_map(|path| plain(path)) {
            headers.push((name.clone(), read(&name)?));
        }
        if let Some(recipe) = exercise.recipe().filter(|_| !exercise.has_own_starter()) {
            headers.extend(recipe.header()?);
        }
        let is_all_its_own = exercise.has_own_starter() && exercise.reference.is_some();
        if let Some(written) = written(exercise).filter(|_| !is_all_its_own) {
            let included = HEADERS.iter().filter(|(name, _)| written.starter.contains(name));
            headers.extend(included.map(|&(name, text)| (name.into(), text.into())));
        }
        // A rubric can grade with no starter at hand.
        let mut unsearched = headers.clone();
        let kernels = self.starter(exercise).into_iter().chain(self.reference(exercise)?);
        unsearched.extend(kernels.map(|text| (String::new(), text)));
        let include = Regex::new(r#"(?m)^\s*#\s*include\s*"([^"]+)""#)?;
        while let Some((includer, text)) = unsearched.pop() {
            for found in include.captures_iter(&text) {
                let name = plain(&Path::new(&includer).with_file_name(&found[1]));
                if let Some(name) = name.filter(|name| headers.iter().all(|it| it.0 != *name))
                    && let Ok(text) = read(&name)
                {
                    headers.push((name.clone(), text.clone()));
                    unsearched.push((name, text));
                }
            }
        }
        Ok(headers)
    }

    /// The files that must lie beside this rubric for it to work anywhere, with their paths. From
    /// them a student's folder is checked, and restored.
    pub fn given(&self, exercise: &Exercise) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = self.headers(exercise)?;
        for (name, _) in &files {
            ensure!(
                ![STARTER, REFERENCE, YARDSTICK].contains(&&**name),
                "rename the header {name}"
            );
        }
        let starter = exercise.starter.as_ref().and_then(|_| self.starter(exercise).ok());
        files.extend(starter.map(|text| (STARTER.into(), text)));
        files.extend(self.reference(exercise)?.map(|text| (REFERENCE.into(), text)));
        let texts = files.into_iter().map(|(name, text)| (name, text.into_bytes()));
        let arrays = self.arrays(exercise)?.into_iter().flat_map(|it| plain(&it.0).zip(Some(it.1)));
        Ok(texts.chain(arrays).map(|(name, bytes)| (in_given(exercise, &name), bytes)).collect())
    }

    /// All that a student's folder holds but the exercises themselves. The rubric comes last.
    pub fn support(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = Vec::new();
        for exercise in &self.exercises {
            files.extend(self.given(exercise)?);
            files.extend(self.headers(exercise)?.into_iter().map(|(name, it)| (name, it.into())));
        }
        files.push((RUBRIC.into(), self.text.clone().into()));
        Ok(files)
    }

    /// What a grader needs besides [`given`](Self::given), and no student may see.
    pub fn given_to_graders(&self, exercise: &Exercise) -> Result<Option<(String, Vec<u8>)>> {
        Ok(self.yardstick(exercise)?.map(|text| (in_given(exercise, YARDSTICK), text.into())))
    }

    fn read(&self, of: &Exercise, path: &Path, copy: &str, prefers_copy: bool) -> Result<String> {
        read_text(&self.place_of(of, path, copy, prefers_copy), SOURCE_BYTES)
    }

    /// The instructor's file at `path`, or else the copy that a handout has of it.
    fn place_of(&self, of: &Exercise, path: &Path, copy: &str, prefers_copy: bool) -> PathBuf {
        let (original, copy) = (self.folder.join(path), self.folder.join(in_given(of, copy)));
        let takes_copy = copy.is_file() && (prefers_copy || !original.exists());
        if takes_copy { copy } else { original }
    }
}

/// Whether in a handout this very path holds the student's work.
fn is_students_file(exercise: &Exercise, path: &Path) -> bool {
    plain(path) == Some(exercise.file_name())
}

fn written(exercise: &Exercise) -> Option<&'static Written> {
    WRITTEN.iter().find(|it| it.name == exercise.name && exercise.has_reference())
}

/// Whether a path stays inside the folder that it starts from.
pub(super) fn is_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn in_given(exercise: &Exercise, name: &str) -> String {
    format!("{GIVEN}/{}/{name}", exercise.name)
}

/// A path with `/` between its parts and no `.` or `..`, unless it leaves its folder.
fn plain(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            _ => return None,
        }
    }
    Some(parts.join("/"))
}
