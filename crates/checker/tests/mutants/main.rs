//! Mutation testing: every small mistake in an episode or a solution must lose the verdict `ok`.
//!
//! `kernels.csv` says how each file is checked, in as many rows as it has kernels or sizes. Some
//! mistakes change nothing, and `equivalent.csv` says why for each of those.

#[path = "../support/command.rs"]
mod command;
mod mutate;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checker::Checked;
use compiler::Compiler;
use diagnostic::Verdict;
use kernel_file::Builder;

use mutate::{Mutant, mutants};

const NVRTC: Builder =
    |source, kernel| Compiler::pinned_nvrtc()?.build(source, kernel, kernel_file::READ_VARIABLES);
/// How many mutants the quick test tries.
const SAMPLE: usize = 24;

fn in_workspace(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn rows<T: serde::de::DeserializeOwned>(file: &str) -> Vec<T> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mutants").join(file);
    csv::Reader::from_path(path).unwrap().into_deserialize().map(Result::unwrap).collect()
}

/// Each file, with the options of each of its checks.
fn kernels() -> BTreeMap<String, Vec<String>> {
    let mut kernels = BTreeMap::<_, Vec<_>>::new();
    for (file, options) in rows("kernels.csv") {
        kernels.entry(file).or_default().push(options);
    }
    kernels
}

fn all_mutants() -> Vec<(String, Mutant)> {
    let of_file = |file: String| {
        let text = fs::read_to_string(in_workspace(&file)).unwrap();
        mutants(&text).into_iter().map(move |mutant| (file.clone(), mutant))
    };
    kernels().into_keys().flat_map(of_file).collect()
}

/// The first check that finds a fault, when `text` stands in place of a file.
fn fault(file: &str, text: &str) -> Result<Option<Checked>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("kernel.cu");
    fs::write(&path, text)?;
    let home = in_workspace(file).with_file_name("");
    for options in &kernels()[file] {
        let checked = command::check_in(&home, &path, &format!("{options} -I ."), NVRTC)?;
        if checked.verdict != Verdict::Ok {
            return Ok(Some(checked));
        }
    }
    Ok(None)
}

/// An equivalent mutant must be `ok`, or else its reason is wrong or the alarm is false.
fn assert_caught(mutants: &[(String, Mutant)]) {
    let equivalent: Vec<(String, String, String)> = rows("equivalent.csv");
    let (mut counts, mut failures) = (BTreeMap::<_, usize>::new(), Vec::new());
    let mut last_file = "";
    for (file, Mutant { change, text }) in mutants {
        if std::mem::replace(&mut last_file, file) != file {
            let original = fs::read_to_string(in_workspace(file)).unwrap();
            let alarm = fault(file, &original).unwrap();
            failures.extend(alarm.map(|checked| format!("{file} itself is not sound:\n{checked}")));
        }
        let found = match fault(file, text) {
            Ok(fault) => fault.map_or(Verdict::Ok, |checked| checked.verdict).to_string(),
            Err(why) => format!("refused: {why}"),
        };
        let is_listed = equivalent.iter().any(|row| (&row.0, &row.1) == (file, change));
        if (found == "ok") != is_listed || found.starts_with("refused") {
            failures.push(format!("{file}: {change} is {found}"));
            println!("{}", failures[failures.len() - 1]);
        }
        *counts.entry(found).or_default() += 1;
    }
    println!("{} mutants: {counts:?}", mutants.len());
    assert!(failures.is_empty(), "mend the checker, or equivalent.csv:\n{}", failures.join("\n"));
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_sample_of_the_mutants_is_caught() {
    // The seed is each mutant's own name, so an edit to one file leaves the rest of the sample.
    let mut sample = all_mutants();
    sample.sort_by_cached_key(|(file, it)| compiler::stamp::digest([&**file, &it.change]));
    sample.truncate(SAMPLE);
    sample.sort_by(|a, b| a.0.cmp(&b.0));
    assert_caught(&sample);
}

#[test]
#[ignore = "before a release: it takes some minutes, and the pinned NVRTC"]
fn every_mutant_is_caught() {
    let mut mutants = all_mutants();
    // `MUTATE=shifted.cu` tries only those that have this in their file's name or in their change.
    let only = std::env::var("MUTATE").unwrap_or_default();
    mutants.retain(|(file, mutant)| format!("{file}: {}", mutant.change).contains(&only));
    assert_caught(&mutants);
}

#[test]
fn each_kind_of_mistake_is_made() {
    let kernel = "void k() { if (i < n && j) a[i + j] = 1; __syncthreads(); int x = 2; b = x; }";
    let changes: Vec<_> = mutants(kernel).into_iter().map(|mutant| mutant.change).collect();
    let expected = [
        "`(i < n && j)` to `(true)`",
        "`i < n && j` to `i < n`",
        "`i < n && j` to `j`",
        "`i < n` to `i <= n`",
        "`i + j` to `(i + j) + 1`",
        "`i + j` to `i`",
        "`i + j` to `j`",
        "remove `__syncthreads();`",
        "move `__syncthreads();` above `if (i < n && j) a[i + j] = 1;`",
        "move `__syncthreads();` below `b = x;`",
        "`2` to `(2) + 1`",
    ];
    assert_eq!(changes, expected);
}
