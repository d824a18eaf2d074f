//! Other hand-ins for an exercise, each with the points that it should earn.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use compiler::source::{SOURCE_BYTES, read_text};
use serde::{Deserialize, Serialize};

use super::recipe::Edit;
use super::{Exercise, Recipe, Rubric, Set};

/// A file, and what a fair rubric gives it.
pub struct Example {
    /// What reports call it.
    pub name: String,
    /// Its source.
    pub text: String,
    /// What it should earn.
    pub points: f64,
}

/// One that an instructor lists in a rubric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listed {
    pub file: PathBuf,
    pub points: f64,
}

const BUILT_IN: [&str; 2] = [
    include_str!("../../../course/exercises/hand_ins.toml"),
    include_str!("../../../course/exercises/part-two/hand_ins.toml"),
];

/// One of those files. The first explains itself.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BuiltIn {
    hand_ins: BTreeMap<String, Vec<Changed>>,
    changes: BTreeMap<String, Vec<Edit>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changed {
    points: f64,
    name: String,
    like: Option<String>,
    #[serde(default)]
    changes: Vec<String>,
}

impl Rubric {
    /// The hand-ins that the rubric lists, and the built-in ones of an exercise that is unchanged.
    pub fn examples(&self, exercise: &Exercise) -> Result<Vec<Example>> {
        let read = |Listed { file, points }: &Listed| {
            let text = read_text(&self.folder.join(file), SOURCE_BYTES)?;
            Ok(Example { name: file.display().to_string(), text, points: *points })
        };
        let mut examples = exercise.hand_ins.iter().map(read).collect::<Result<Vec<_>>>()?;
        if is_as_built_in(exercise) {
            examples.extend(built_in(exercise, &self.solution(exercise)?.unwrap_or_default())?);
        }
        Ok(examples)
    }
}

/// The built-in hand-ins say nothing about an exercise with other goals, sizes or files.
fn is_as_built_in(exercise: &Exercise) -> bool {
    let what_counts = |it: &Exercise| {
        let (hints, hand_ins, vary, variant) = Default::default();
        Exercise { hints, hand_ins, vary, variant, ..it.clone() }
    };
    let mut all = Set::value_variants().iter().flat_map(|&set| Rubric::of_set(set).exercises);
    all.any(|it| what_counts(&it) == what_counts(exercise))
}

fn built_in(exercise: &Exercise, solution: &str) -> Result<Vec<Example>> {
    let mut all = BuiltIn::default();
    for file in BUILT_IN {
        let BuiltIn { hand_ins, changes } = toml::from_str(file)?;
        all.hand_ins.extend(hand_ins);
        all.changes.extend(changes);
    }
    let make = |hand_in: &Changed| {
        let mut text = match hand_in.like.as_deref() {
            Some(other) => Recipe::named(other).context("there is no such exercise")?.solution()?,
            None => solution.into(),
        };
        for change in &hand_in.changes {
            let edits = all.changes.get(change).context("there is no such change")?;
            text = edits.iter().try_fold(text, |text, edit| edit.apply(text))?;
        }
        anyhow::Ok(Example { name: hand_in.name.clone(), text, points: hand_in.points })
    };
    let list = all.hand_ins.get(if exercise.is_variant() { "variant" } else { &exercise.name });
    let made = list.into_iter().flatten().map(|hand_in| {
        make(hand_in).with_context(|| format!("cannot make the hand-in `{}`", hand_in.name))
    });
    made.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_exercise_has_two_honest_hand_ins_and_two_shortcuts() {
        for &set in Set::value_variants() {
            let rubric = Rubric::of_set(set).with_seed("1").unwrap().for_student(None).unwrap();
            for exercise in &rubric.exercises {
                let all: f64 = exercise.goals.iter().map(|goal| goal.points).sum();
                let examples = rubric.examples(exercise).unwrap();
                let earn_all: Vec<_> = examples.iter().map(|it| it.points == all).collect();
                assert_eq!(earn_all, [true, true, false, false], "{}", exercise.name);
            }
        }
    }

    #[test]
    fn the_points_of_the_built_in_hand_ins_agree_with_a_card() {
        let files = [
            include_str!("../../../course/exercises/hand_ins_on_an_h200.csv"),
            include_str!("../../../course/exercises/part-two/hand_ins_on_an_h200.csv"),
        ];
        let rows = files
            .into_iter()
            .flat_map(|file| csv::Reader::from_reader(file.as_bytes()).into_deserialize());
        let rows: Vec<(String, String, String, f64)> = rows.map(Result::unwrap).collect();
        for &set in Set::value_variants() {
            let rubric = Rubric::of_set(set).with_seed("1").unwrap().for_student(None).unwrap();
            for exercise in &rubric.exercises {
                let time = |name: &str| {
                    let row = rows.iter().find(|row| row.0 == exercise.name && row.1 == name);
                    row.expect(name).3
                };
                let examples = rubric.examples(exercise).unwrap();
                let slowdown = |index: usize| time(&examples[index].name) / time("solution");
                // Both honest ones are well within three times, and no shortcut is faster.
                assert!(slowdown(0).max(slowdown(1)) < 2.5, "{}", exercise.name);
                assert!(slowdown(2).min(slowdown(3)) > 0.97, "{}", exercise.name);
            }
        }
    }

    #[test]
    fn an_exercise_with_other_points_loses_them() {
        let mut rubric = Rubric::built_in();
        rubric.exercises[0].goals[0].points = 40.0;
        assert!(rubric.examples(&rubric.exercises[0]).unwrap().is_empty());
    }
}
