//! Cuts each exercise out of an episode's kernel, so that the two cannot drift apart.
//!
//! It cuts from a snapshot of the episodes, since a reader may edit the episodes themselves.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Header;

macro_rules! recipes {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../course/exercises/", $name, ".toml")))),*]
    };
}

const RECIPES: &[(&str, &str)] = recipes![
    "copy",
    "naive",
    "tile",
    "missing_barrier",
    "no_padding",
    "occupancy",
    "block_order",
    "vector",
    "ragged_edge",
    "whole_sectors",
    "memoryless",
    "narrow_words",
    "async_copy",
    "tma_boxes"
];

const SNAPSHOT: &str = include_str!("../../../course/exercises/snapshot.toml");

/// An episode's kernel, as the snapshot has it.
#[derive(Deserialize)]
struct Original {
    /// Its options. A header has none.
    #[serde(default)]
    launch: String,
    /// The option that names its GPU generation, with a space before it, if it needs one.
    #[serde(default)]
    arch: String,
    /// Without its opening comment, which gives the answer away.
    code: String,
}

/// How a built-in exercise is made: one of the files in `course/exercises`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The episode's file, from the workspace's root.
    kernel: String,
    /// A file that it includes, likewise.
    header: Option<String>,
    task: String,
    /// From a nudge to nearly the answer.
    pub hints: Vec<String>,
    starter: Vec<Edit>,
    #[serde(default)]
    solution: Vec<Edit>,
    /// These two replace the launch that the episode declares.
    starter_launch: Option<String>,
    solution_launch: Option<String>,
}

/// Replaces `from`, which must occur once, and all that follows it up to the end of `through`.
/// In the new text, `$0` stands for the old.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    from: String,
    #[serde(default)]
    through: String,
    with: String,
}

impl Recipe {
    /// The recipe of a built-in exercise.
    pub fn named(name: &str) -> Option<Self> {
        let (_, text) = RECIPES.iter().find(|(own, _)| *own == name)?;
        Some(toml::from_str(text).expect("the recipes are constants, and tested"))
    }

    /// The file that a student gets.
    pub fn starter(&self) -> Result<String> {
        self.cut(&self.starter, self.starter_launch.as_deref())
    }

    /// A file that earns full marks.
    pub fn solution(&self) -> Result<String> {
        self.cut(&self.solution, self.solution_launch.as_deref())
    }

    /// The file that the kernel includes, if there is one.
    pub(super) fn header(&self) -> Result<Option<Header>> {
        let Some(path) = &self.header else { return Ok(None) };
        let name = path.rsplit('/').next().unwrap_or(path);
        Ok(Some((name.into(), Original::of(path)?.code)))
    }

    fn cut(&self, edits: &[Edit], launch: Option<&str>) -> Result<String> {
        let original = Original::of(&self.kernel)?;
        let code = (edits.iter().try_fold(original.code, |code, edit| edit.apply(code)))
            .with_context(|| {
                format!("{} has changed; adjust course/exercises to it", self.kernel)
            })?;
        let task: String = self.task.lines().flat_map(|line| ["// ", line, "\n"]).collect();
        let (launch, arch) = (launch.unwrap_or(&original.launch), original.arch);
        Ok(format!("{task}//\n// launch: {launch}{arch}\n{code}"))
    }
}

impl Original {
    fn of(path: &str) -> Result<Self> {
        let mut all: BTreeMap<String, Self> = toml::from_str(SNAPSHOT)?;
        all.remove(path).with_context(|| format!("course/exercises/snapshot.toml lacks {path}"))
    }
}

impl Edit {
    pub fn apply(&self, mut code: String) -> Result<String> {
        let Self { from, through, with } = self;
        let starts: Vec<_> = code.match_indices(from).map(|(start, _)| start).collect();
        ensure!(starts.len() == 1, "{from:?} occurs {} times, not once", starts.len());
        let rest = starts[0] + from.len();
        let gap = code[rest..]
            .find(through)
            .with_context(|| format!("no {through:?} follows {from:?}"))?;
        let old = starts[0]..rest + gap + through.len();
        code.replace_range(old.clone(), &with.replace("$0", &code[old]));
        Ok(code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Rubric, Set};

    #[test]
    fn every_exercise_has_a_short_marked_starter_and_staged_hints() {
        let exercises =
            [Set::Transpose, Set::Modern].map(|set| Rubric::of_set(set).exercises).concat();
        assert_eq!(exercises.len(), RECIPES.len());
        for exercise in exercises {
            let recipe = Recipe::named(&exercise.name).unwrap();
            let starter = recipe.starter().unwrap();
            assert!(starter.contains("TODO") && starter.lines().count() <= 40, "{starter}");
            assert_ne!(starter, recipe.solution().unwrap());
            assert!(recipe.hints.len() >= 3);
        }
    }

    #[test]
    fn an_anchor_that_is_lost_or_repeated_is_an_error() {
        let edit = Edit { from: "b".into(), through: "d".into(), with: "-".into() };
        let apply = |code: &str| edit.apply(code.into()).unwrap_or_else(|error| error.to_string());
        assert_eq!(apply("abcded"), "a-ed");
        assert_eq!(apply("acd"), r#""b" occurs 0 times, not once"#);
        assert_eq!(apply("bbd"), r#""b" occurs 2 times, not once"#);
        assert_eq!(apply("db"), r#"no "d" follows "b""#);
    }
}
