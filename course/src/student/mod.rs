//! The student's commands: `start`, `watch`, `hint` and `list`.

mod folder;
pub mod hint;
mod known;
pub mod list;
mod progress;
mod roster;
mod saves;
pub mod start;
pub mod watch;

use std::path::{Path, PathBuf};

use anyhow::Result;

use exercise::RUBRIC;
use folder::Folder;
pub use known::{Known, exercise_of};

/// Which folder of exercises is meant.
#[derive(clap::Args)]
pub struct Place {
    /// The folder of exercises [default: the one that this is run in]
    dir: Option<PathBuf>,
    /// The same, as an option
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

/// Which folder and which exercise are meant.
#[derive(clap::Args)]
pub struct Choice {
    #[command(flatten)]
    place: Place,
    /// An exercise's name, as in `tile`; it may also stand alone [default: the current one]
    exercise: Option<String>,
}

impl Place {
    fn open(&self) -> Result<Folder> {
        Folder::around(self.folder.as_deref().or(self.dir.as_deref()).unwrap_or(Path::new(".")))
    }
}

impl Choice {
    /// The folder, and the position of the exercise if one was named.
    fn open(&self) -> Result<(Folder, Option<usize>)> {
        let is_folder = |word: &Path| word.join(RUBRIC).is_file() || word.file_name().is_none();
        let (folder, name) = match (&self.place.dir, &self.exercise) {
            // One word that is no folder is a name, or a file such as `my-work/tile.cu`.
            (Some(word), None) if !is_folder(word) => {
                let beside = self.place.folder.clone().unwrap_or(word.with_file_name("."));
                (Folder::around(&beside)?, Some(word.to_string_lossy().into()))
            }
            _ => (self.place.open()?, self.exercise.clone()),
        };
        let position = name.map(|name| folder.rubric.position(&name)).transpose()?;
        Ok((folder, position))
    }
}
