//! Notices a save. It looks at the files again and again instead of waiting for the system's
//! events, which works under WSL, on network drives, and with editors that save by renaming.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::Result;
use notify::{Config, Event, PollWatcher, RecursiveMode, Watcher};
use walkdir::{DirEntry, WalkDir};

const LOOK_EVERY: Duration = Duration::from_millis(300);
/// Folders that builds write, and that the book is not made from.
const OUTPUTS: [&str; 5] = ["target", "node_modules", "book/book", "book/src", "editor/built"];
/// What a page can be made from. A log of this very program, say, must not start a build.
const SOURCES: [&str; 14] = [
    "css", "csv", "cu", "cuh", "html", "jinja", "js", "json", "md", "py", "rs", "sh", "toml", "ts",
];

/// The saves in a workspace. A page can quote any file, so all of them count.
pub struct Saves {
    root: PathBuf,
    /// Compares the text of each source, since two saves in one second have the same time.
    files: PollWatcher,
    /// Notices what is new in each folder.
    folders: PollWatcher,
    watched: BTreeSet<PathBuf>,
    events: Receiver<notify::Result<Event>>,
}

impl Saves {
    pub fn under(root: &Path) -> Result<Self> {
        let (sender, events) = channel();
        let config = Config::default().with_poll_interval(LOOK_EVERY);
        let mut saves = Self {
            root: root.into(),
            files: PollWatcher::new(sender.clone(), config.with_compare_contents(true))?,
            folders: PollWatcher::new(sender, config)?,
            watched: BTreeSet::new(),
            events,
        };
        saves.watch_what_is_new()?;
        Ok(saves)
    }

    /// Waits until sources are saved, added or removed, and returns their paths.
    pub fn wait(&mut self) -> Result<BTreeSet<PathBuf>> {
        loop {
            let first = self.events.recv()?;
            // An error is about a file that vanished while it was read. Its removal is an event.
            let events = [first].into_iter().chain(self.events.try_iter()).flatten();
            let mut saved: BTreeSet<_> = events.flat_map(|event| event.paths).collect();
            saved.extend(self.watch_what_is_new()?);
            saved.retain(|path| is_source(path) && self.watched.contains(path));
            if !saved.is_empty() {
                return Ok(saved);
            }
        }
    }

    fn watch_what_is_new(&mut self) -> Result<Vec<PathBuf>> {
        let mut new = Vec::new();
        for entry in WalkDir::new(&self.root).into_iter().filter_entry(is_input).flatten() {
            let watcher = match entry.path() {
                _ if entry.file_type().is_dir() => &mut self.folders,
                path if is_source(path) => &mut self.files,
                _ => continue,
            };
            if self.watched.insert(entry.path().into()) {
                watcher.watch(entry.path(), RecursiveMode::NonRecursive)?;
                new.push(entry.into_path());
            }
        }
        Ok(new)
    }
}

fn is_input(entry: &DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_output = OUTPUTS.iter().any(|output| entry.path().ends_with(output));
    entry.depth() == 0 || !(is_hidden || is_output)
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|own| SOURCES.iter().any(|kind| own == *kind))
}
