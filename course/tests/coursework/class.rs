//! Hand-ins for the tests: a good one, and the ways in which one can be broken.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use exercise::{Rubric, Set};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::{command, output_of};

pub fn solution(name: &str) -> String {
    let sets = [Set::Transpose, Set::Modern, Set::Beyond].map(Rubric::of_set);
    let (rubric, index) = sets.iter().find_map(|it| Some((it, it.position(name).ok()?))).unwrap();
    rubric.solution(&rubric.exercises[index]).unwrap().unwrap()
}

pub fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub fn write_solutions(folder: &Path) {
    for exercise in Rubric::built_in().exercises {
        write(folder, &exercise.file_name(), solution(&exercise.name));
    }
}

/// A file or folder under `course/tests`.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// Files that earn nothing as `tile.cu`, each with words that the reason must contain.
pub fn broken_files() -> Vec<(Vec<u8>, String)> {
    let mut files = vec![
        (vec![b' '; 20 << 20], "over the size limit".into()),
        (b"\x7fELF\x02\x01\x01\0\0\0".into(), "binary data".into()),
        (Vec::new(), "has no kernel".into()),
    ];
    for entry in fs::read_dir(fixture("broken")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        let reason = text.lines().next().unwrap().strip_prefix("// reason: ").unwrap().into();
        files.push((text.into(), reason));
    }
    files
}

/// Grades each `(exercise, text)` as a student of its own. It gives each one's score and reason.
pub fn marks(grade: impl Fn(&mut Command), files: &[(&str, &str)]) -> Vec<(f64, String)> {
    let class = tempfile::tempdir().unwrap();
    for (number, (exercise, text)) in files.iter().enumerate() {
        write(class.path(), &format!("{number:03}/{exercise}.cu"), text);
    }
    let mut command = command(class.path(), "grade . --class --format csv");
    grade(&mut command);
    let report = output_of(&mut command);
    let rows = csv::Reader::from_reader(report.as_bytes()).into_records().map(Result::unwrap);
    let mark = |row: csv::StringRecord| {
        let remarks = row.iter().next_back().unwrap().split(" | ");
        let own = remarks.filter(|remark| !remark.contains("was not handed in"));
        (row[1].parse().unwrap(), own.collect())
    };
    rows.map(mark).collect()
}

/// Holds each `(exercise, text, score, words of the reason)` to the rubric that `options` choose.
pub fn assert_marks(options: &[&str], cases: &[(&str, String, f64, &str)]) {
    let files: Vec<_> = cases.iter().map(|(exercise, text, ..)| (*exercise, &**text)).collect();
    let marks = marks(|grade| _ = grade.args(options), &files);
    for ((exercise, text, expected, words), (score, reason)) in cases.iter().zip(marks) {
        assert!(
            score == *expected && reason.contains(words),
            "{exercise}, {score}: {reason}\n{text}"
        );
    }
}

/// A built-in exercise's solution, with each `(from, to)` replaced.
pub fn edited(name: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(solution(name), |text, (from, to)| {
        assert!(text.contains(from), "{name} has no {from:?}");
        text.replace(from, to)
    })
}

/// A copy of a folder under `course/tests`, which a test may change.
pub fn copy_of(path: &str) -> TempDir {
    let (home, from) = (tempfile::tempdir().unwrap(), fixture(path));
    for entry in WalkDir::new(&from).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(&from).unwrap().to_str().unwrap();
            write(home.path(), name, fs::read(entry.path()).unwrap());
        }
    }
    home
}

pub fn edit(file: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(from), "{} has no {from:?}", file.display());
    fs::write(file, text.replace(from, to)).unwrap();
}
