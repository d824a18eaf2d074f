//! The requests that are compared.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use common::Variant;
use exercise::{Rubric, Set};
use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};

use crate::root;

const CASES: &str = "crates/checker/tests/cases";
/// One size is enough for an episode. That of a ragged one is no multiple of any tile.
const SIZE: &str = "--size 256";
const RAGGED_SIZE: &str = "--size 131x125";
/// Estimates are not compared, so they are asked for where they cost least.
const ESTIMATE: &str = "--size 1";
/// The experiment on banks is no transpose, and its own program gives it its arguments.
const BANKS: &str = "--kernel timed --args out,8,4,out --block 32 --grid 1 --expect nothing";

pub struct Work {
    pub name: String,
    pub request: Value,
    pub has_counters: bool,
    /// The verdicts that a case allows, with `|` between them. One can be `refused`.
    pub verdicts: Option<String>,
}

/// The slowest come first, so that the workers end together.
pub fn all() -> Result<Vec<Work>> {
    Ok([exercises()?, episodes()?, cases()?].into_iter().flatten().collect())
}

fn exercises() -> Result<Vec<Work>> {
    let mut works = Vec::new();
    for &set in Set::value_variants() {
        // The pages do not have the sets that differ from one student to the next.
        let Ok(rubric) = Rubric::of_set(set).for_student(None) else { continue };
        let set = set.to_possible_value().context("a set has no name")?;
        for exercise in &rubric.exercises {
            let texts = [
                ("starter", Some(rubric.starter(exercise)?)),
                ("solution", rubric.solution(exercise)?),
            ];
            for (kind, text) in texts.into_iter().filter_map(|(kind, text)| Some((kind, text?))) {
                let mut files = BTreeMap::from_iter(rubric.headers(exercise)?);
                files.insert(exercise.file_name(), text);
                let attempt =
                    json!({ "set": set.get_name(), "exercise": exercise.name, "files": files });
                works.push(Work {
                    name: format!("exercise {}, {kind}", exercise.name),
                    request: json!({ "name": "judge", "takes": { "attempt": attempt } }),
                    has_counters: kind == "solution",
                    verdicts: None,
                });
            }
        }
    }
    Ok(works)
}

fn episodes() -> Result<Vec<Work>> {
    let of_experiments = series::all().flat_map(|it| it.experiments()).flat_map(|it| it.variants());
    let variants = series::all().flat_map(|it| it.variants()).chain(of_experiments);
    let mut works: Vec<Work> = Vec::new();
    for variant in variants {
        let work = episode(variant)?;
        if works.iter().all(|known| known.request != work.request) {
            works.push(work);
        }
    }
    Ok(works)
}

fn episode(variant: &Variant) -> Result<Work> {
    let mut options = variant.check_options()?.join(" ");
    if variant.name() == "banks" {
        options = BANKS.into();
    } else if !options.contains("--size") {
        options = format!("{options} {}", if variant.is_ragged() { RAGGED_SIZE } else { SIZE });
    }
    Ok(Work {
        name: format!("episode {}", variant.name()),
        request: check(&root(), variant.kernel().name(), &options)?,
        has_counters: true,
        verdicts: None,
    })
}

fn cases() -> Result<Vec<Work>> {
    let rows = csv::Reader::from_path(root().join(CASES).join("cases.csv"))?.into_deserialize();
    let works = rows.map(|row| {
        let row: BTreeMap<String, String> = row?;
        let (file, options) = (&row["file"], &row["options"]);
        let (folder, main) = file.rsplit_once('/').context("each case is in a folder")?;
        Ok(Work {
            name: format!("case {file} {options}").trim_end().into(),
            request: check(&root().join(CASES).join(folder), main, options)?,
            has_counters: false,
            verdicts: Some(row["verdict"].clone()),
        })
    });
    works.collect()
}

/// The request for `episodes check MAIN OPTIONS`, as if that ran in `folder`.
fn check(folder: &Path, main: &str, options: &str) -> Result<Value> {
    let read = |path: &Path| compiler::source::decode(&fs::read(path)?);
    let path = folder.join(main);
    let text = read(&path)?;
    let mut files = BTreeMap::new();
    let is_a_header = |path: &Path| path.extension().is_some_and(|it| it == "cuh" || it == "h");
    // A page finds a header in any folder, so it gets only the folders that are named.
    let is_named = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || [options, &text].iter().any(|it| it.contains(&*name))
    };
    for entry in WalkDir::new(path.with_file_name("")).into_iter().filter_entry(is_named) {
        let path = entry?.into_path();
        if is_a_header(&path) {
            files.insert(path.strip_prefix(folder)?.display().to_string(), read(&path)?);
        }
    }
    // The options, the launch line or an include may name another file of kernels.
    let words = [options, &text].into_iter().flat_map(|it| it.split([' ', '\n', '"']));
    for name in words.filter(|word| word.ends_with(".cu")) {
        let mut places = [folder.join(name), path.with_file_name(name)].into_iter();
        if let Some(place) = places.find(|place| place.is_file()) {
            files.insert(place.strip_prefix(folder)?.display().to_string(), read(&place)?);
        }
    }
    files.insert(main.into(), text);
    let kernel = json!({ "files": files, "main": main, "options": options, "estimate": ESTIMATE });
    Ok(json!({ "name": "check", "takes": { "kernel": kernel } }))
}
