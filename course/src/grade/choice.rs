//! The options that choose a rubric.

use std::path::{Path, PathBuf};

use anyhow::Result;
use exercise::{Rubric, Set};

#[derive(clap::Args)]
pub struct RubricChoice {
    /// A rubric of your own [default: the one that `episodes rubric` prints]
    #[arg(long, value_name = "FILE")]
    rubric: Option<PathBuf>,
    /// A built-in set of exercises [default: transpose]
    #[arg(long, value_enum, conflicts_with = "rubric")]
    set: Option<Set>,
    /// Any text. It chooses the variants and the unpublished sizes [default: the rubric's]
    #[arg(long)]
    seed: Option<String>,
}

impl RubricChoice {
    pub fn load(&self) -> Result<Rubric> {
        let rubric = match &self.rubric {
            Some(path) => Rubric::load(Some(path))?,
            None => Rubric::of_set(self.set.unwrap_or_default()),
        };
        self.seed.as_ref().map_or(Ok(rubric.clone()), |seed| rubric.with_seed(seed))
    }

    pub fn file(&self) -> Option<&Path> {
        self.rubric.as_deref()
    }

    /// Whether a file or a set was named.
    pub fn is_made(&self) -> bool {
        self.rubric.is_some() || self.set.is_some()
    }
}
