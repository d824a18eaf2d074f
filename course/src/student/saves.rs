//! Notices saves by looking at the files' contents, a few times a second. That needs no events
//! from the file system and no trust in its clocks, and does not care how an editor saves.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use compiler::Source;
use notify::{Config, PollWatcher, RecursiveMode, Watcher};
use walkdir::{DirEntry, WalkDir};

use super::folder::Folder;
use crate::grade::hand_in::is_litter;

const POLL: Duration = Duration::from_millis(200);
/// Time for an editor to finish. In the middle of a save a file may be absent or empty.
const SETTLE: Duration = Duration::from_millis(60);

/// What the compiler would get, headers and all, or the reason why it would get nothing.
type Contents = Result<Source, String>;

pub struct Saves<'a> {
    folder: &'a Folder,
    watcher: PollWatcher,
    watched: BTreeSet<PathBuf>,
    seen: Vec<Contents>,
}

impl<'a> Saves<'a> {
    /// `on_change` is called from another thread, whenever [`take`](Self::take) may have news.
    pub fn new(folder: &'a Folder, on_change: impl Fn() + Send + 'static) -> Result<Self> {
        let config = Config::default().with_poll_interval(POLL).with_compare_contents(true);
        let watcher = PollWatcher::new(move |_| on_change(), config)?;
        let mut saves = Self { folder, watcher, watched: BTreeSet::new(), seen: Vec::new() };
        saves.watch_new_folders()?;
        saves.seen = saves.read();
        Ok(saves)
    }

    /// The exercises that have changed since the last call.
    pub fn take(&mut self) -> Result<Vec<usize>> {
        thread::sleep(SETTLE);
        self.watch_new_folders()?;
        let now = self.read();
        let saved = (0..now.len()).filter(|&index| now[index] != self.seen[index]).collect();
        self.seen = now;
        Ok(saved)
    }

    /// Only folders with CUDA files are watched. Reading all of `.git` or of a Python environment
    /// again and again would keep a core busy.
    fn watch_new_folders(&mut self) -> Result<()> {
        let is_own = |entry: &DirEntry| {
            entry.depth() == 0
                || !is_litter(entry.path()) && !entry.path().join("pyvenv.cfg").exists()
        };
        let is_cuda = |entry: &DirEntry| {
            let extension = entry.path().extension().unwrap_or_default();
            ["cu", "cuh", "h", "hpp", "inc", "inl"].iter().any(|known| extension == *known)
        };
        let files = WalkDir::new(&self.folder.root).into_iter().filter_entry(is_own).flatten();
        let folders = files.filter(is_cuda).filter_map(|file| Some(file.path().parent()?.into()));
        for folder in folders.chain([self.folder.root.clone()]) {
            if self.watched.insert(folder.clone()) {
                self.watcher.watch(&folder, RecursiveMode::NonRecursive)?;
            }
        }
        Ok(())
    }

    fn read(&self) -> Vec<Contents> {
        let exercises = self.folder.rubric.exercises.iter();
        exercises.map(|it| self.folder.source(it).map_err(|error| error.to_string())).collect()
    }
}
