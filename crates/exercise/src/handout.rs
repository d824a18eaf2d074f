//! From an instructor's rubric to the one that a student gets.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Key, TableLike, value};

use super::dice::Dice;
use super::speed::{Pace, Yardstick};
use super::variant::Variant;
use super::{Exercise, Rubric};

impl Rubric {
    /// The same rubric with another seed, in its text too.
    pub fn with_seed(&self, seed: &str) -> Result<Self> {
        let mut document: DocumentMut = self.text.parse()?;
        document["seed"] = value(seed);
        Ok(Self { text: document.to_string(), seed: Some(seed.into()), ..self.clone() })
    }

    /// What the unpublished sizes are drawn from.
    pub fn seed(&self) -> &str {
        self.seed.as_deref().unwrap_or_default()
    }

    /// The instructor's files that no student may see.
    pub fn answers(&self) -> Vec<PathBuf> {
        let mut answers = Vec::new();
        for exercise in &self.exercises {
            // Timing against the starter or the reference gives nothing away.
            let is_secret = |path: &&PathBuf| {
                [&exercise.starter, &exercise.reference].iter().all(|it| it.as_ref() != Some(path))
            };
            let yardstick = exercise.timed_against.as_ref().and_then(Yardstick::file);
            let hand_ins = exercise.hand_ins.iter().map(|listed| &listed.file);
            let paths = exercise.solution.iter().chain(yardstick).chain(hand_ins).filter(is_secret);
            answers.extend(paths.map(|path| self.folder.join(path)));
        }
        answers
    }

    /// The same rubric for students, who do not get the instructor's own kernels that `time` is
    /// measured against. Its text has what `pace_of` says of each of them instead.
    pub fn with_paces(&self, pace_of: impl Fn(&Exercise) -> Result<Option<Pace>>) -> Result<Self> {
        let (mut rubric, mut document) = (self.clone(), self.text.parse::<DocumentMut>()?);
        for (exercise, table) in self.exercises.iter().zip(tables(&mut document["exercise"])) {
            let yardstick = exercise.timed_against.as_ref();
            let file = yardstick.map_or(exercise.solution.as_ref(), Yardstick::file);
            if file.is_some() && exercise.is_timed() {
                let pace = pace_of(exercise)?.context("it has no time to match")?;
                table.insert("timed_against", value(pace.serialize(ValueSerializer::new())?));
            }
        }
        if self.exercises.iter().any(Exercise::is_timed) {
            rubric.text = document.to_string();
        }
        Ok(rubric)
    }

    /// Whether each student gets variants of their own.
    pub fn is_for_each_student(&self) -> bool {
        self.each_student
    }

    /// The rubric with its variants chosen. Its text is fit to hand out: it has no seed, and
    /// names no solution or hand-in. The student's ID matters only if
    /// [each has their own](Self::is_for_each_student).
    pub fn for_student(&self, id: Option<&str>) -> Result<Self> {
        let mut rubric = Self { each_student: false, ..self.clone() };
        let mut document: DocumentMut = self.text.parse()?;
        let mut is_changed = document.remove("seed").is_some();
        is_changed |= document.remove("each_student").is_some();
        let id = if self.each_student {
            let id = id.context("each student has their own variants; say whose with --student")?;
            let id = rubric.student.insert(id.trim().to_lowercase());
            document["student"] = value(&*id);
            id.as_str()
        } else {
            ""
        };

        for (exercise, table) in rubric.exercises.iter_mut().zip(tables(&mut document["exercise"]))
        {
            is_changed |= table.remove("solution").is_some();
            is_changed |= table.remove("hand_ins").is_some();
            if table.remove("vary").is_some() && !exercise.vary.is_empty() {
                ensure!(
                    self.seed.is_some(),
                    "`{}` is a variant, which a seed chooses; give --seed, or put \
                     `seed = \"...\"` in the rubric",
                    exercise.name
                );
                let dice = Dice::new(&[self.seed(), id, &exercise.name]);
                let variant = Variant::draw(&std::mem::take(&mut exercise.vary), &dice);
                let written = value(variant.serialize(ValueSerializer::new())?);
                table.entry_format(&Key::new("variant")).or_insert(written);
                exercise.variant = Some(variant);
                is_changed = true;
            }
        }
        if is_changed {
            rubric.text = document.to_string();
        }
        Ok(rubric)
    }
}

/// TOML has two ways to write a list of tables.
fn tables(list: &mut Item) -> Vec<&mut dyn TableLike> {
    match list {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        list => (list.as_array_mut().into_iter().flat_map(|array| array.iter_mut()))
            .filter_map(|table| Some(table.as_inline_table_mut()? as _))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Set;

    fn variants(rubric: &Rubric) -> Vec<&str> {
        rubric.text.lines().filter(|line| line.starts_with("variant =")).collect()
    }

    #[test]
    fn a_handout_has_the_variants_and_not_the_seed() {
        let rubric = Rubric::of_set(Set::Variants).with_seed("secret words").unwrap();
        let handout = rubric.for_student(None).unwrap();
        assert!(rubric.text.contains("secret words") && !handout.text.contains("secret words"));
        assert_eq!(
            variants(&handout)[0],
            r#"variant = { element = "float4", turn = "anticlockwise" }"#
        );
        let read_again = Rubric::parse(handout.text.clone()).unwrap();
        for (given, read) in handout.exercises.iter().zip(&read_again.exercises) {
            assert_eq!(handout.starter(given).unwrap(), read_again.starter(read).unwrap());
        }
    }

    #[test]
    fn students_differ_only_if_the_rubric_says_so() {
        let class = Rubric::of_set(Set::Variants).with_seed("1").unwrap();
        let each = class.text.replace("each_student = false", "each_student = true");
        let each = Rubric::parse(each).unwrap();
        let of = |rubric: &Rubric, id| variants(&rubric.for_student(Some(id)).unwrap()).concat();
        assert_eq!(of(&class, "ada"), of(&class, "bo"));
        assert_ne!(of(&each, "ada"), of(&each, "bo"));
        assert_eq!(of(&each, "ada"), of(&each, " Ada"));
        assert!(each.for_student(None).is_err());
        assert!(Rubric::of_set(Set::Variants).for_student(None).is_err());
    }
}
