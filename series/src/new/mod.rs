//! `episodes new`: adds the next episode, starting from an earlier one's kernel.

mod list;
mod predecessor;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use terminal::{BOLD, paint};

use predecessor::{LastVariant, Numbered};

const LONGEST_NAME: usize = 24;
const CRATE: [(&str, &str); 5] = [
    ("Cargo.toml", include_str!("templates/manifest.toml")),
    ("src/lib.rs", include_str!("templates/lib.rs.in")),
    ("src/main.rs", include_str!("templates/main.rs.in")),
    ("benches/timing.rs", include_str!("templates/timing.rs.in")),
    ("tests/episode.rs", include_str!("templates/episode.rs.in")),
];
const CHAPTER: &str = include_str!("templates/chapter.md");
const SUMMARY: &str = "book/templates/SUMMARY.md";

/// An episode that is about to be added.
struct Plan<'a> {
    root: &'a Path,
    new: Numbered,
    /// The one that it follows in the lists.
    last: &'a Numbered,
    /// The one that it starts from.
    previous: &'a Numbered,
    variant: LastVariant,
}

/// A path from the root, and what the file is to hold.
type File = (PathBuf, Vec<u8>);

/// Adds an episode to the checkout at `root`. It starts from the episode with the number `from`, or
/// else from the last. Returns what to tell the reader.
pub fn add(root: &Path, name: &str, from: Option<u32>) -> Result<String> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    ensure!(
        name.len() <= LONGEST_NAME
            && name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.split(['-', '_']).all(is_word),
        "`{name}` cannot name a crate; give up to {LONGEST_NAME} lower-case letters, digits and \
         hyphens, with no number in front, as in `two-tiles`"
    );
    let episodes = predecessor::episodes(root)?;
    if let Some(taken) = episodes.iter().find(|episode| episode.name == name) {
        bail!("{} exists already; choose another name", taken.folder);
    }
    let last = episodes.last().context("this checkout has no episode to start from")?;
    let wanted = from.unwrap_or(last.number);
    let previous =
        episodes.iter().rfind(|episode| episode.number == wanted).with_context(|| {
            format!("there is no episode {wanted}; give --from a number up to {}", last.number)
        })?;
    let number = last.number.saturating_add(1);
    let plan = Plan {
        root,
        new: Numbered { number, name: name.into(), folder: format!("episode{number:02}-{name}") },
        last,
        previous,
        variant: predecessor::last_variant(&root.join(&previous.folder))?,
    };

    // Nothing is written until everything is known to fit.
    for (path, bytes) in [plan.new_crate()?, plan.series()?, plan.book()?].concat() {
        let path = root.join(path);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let folder = &plan.new.folder;
    let commands =
        ["run --release", "test", "bench"].map(|verb| format!("  cargo {verb} -p {folder}"));
    Ok(format!(
        "Added {folder}, starting from {}/{}.cu, and its chapter book/templates/{}.\n\
         Edit {folder}/{}.cu, then compare the two:\n\n{}",
        previous.folder,
        plan.variant.kernel,
        chapter(&plan.new),
        identifier(name),
        paint(BOLD, commands.join("\n"))
    ))
}

impl Plan<'_> {
    fn new_crate(&self) -> Result<Vec<File>> {
        let (from, to) = (self.root.join(&self.previous.folder), Path::new(&self.new.folder));
        let mut files: Vec<File> = CRATE
            .iter()
            .map(|(path, template)| (to.join(path), self.fill(template).into()))
            .collect();
        let mut copy = |old: &str, new: &str| {
            let bytes = fs::read(from.join(old))
                .with_context(|| format!("cannot read {}/{old}", self.previous.folder))?;
            files.push((to.join(new), bytes));
            anyhow::Ok(())
        };
        // The PTX stays valid until the text is edited, so the new episode runs with no compiler.
        for extension in ["cu", "ptx"] {
            let [old, new] = [&self.variant.kernel, &identifier(&self.new.name)];
            copy(&format!("{old}.{extension}"), &format!("{new}.{extension}"))?;
        }
        for entry in fs::read_dir(&from)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if [".cuh", ".h", ".hpp"].iter().any(|header| name.ends_with(header)) {
                copy(&name, &name)?;
            }
        }
        Ok(files)
    }

    /// Gives it its place in `episodes run` and in the bench of the whole series.
    fn series(&self) -> Result<Vec<File>> {
        let (last, new) = (&self.last.folder, &self.new.folder);
        Ok(vec![
            self.edit("series/Cargo.toml", |text| list::add_dependency(text, new))?,
            self.edit("series/src/lib.rs", |text| {
                list::add_to_list(text, &identifier(last), &identifier(new))
            })?,
        ])
    }

    fn book(&self) -> Result<Vec<File>> {
        let page = Path::new("book/templates").join(chapter(&self.new));
        ensure!(!self.root.join(&page).exists(), "{} exists already; move it away", page.display());
        let mut files = vec![(page, self.fill(CHAPTER).into())];
        if self.root.join(SUMMARY).exists() {
            let entry = format!("- [@number@ · @name@]({})", chapter(&self.new));
            let last = format!("(episodes/{:02}-", self.last.number);
            files.push(self.edit(SUMMARY, |text| {
                insert_after(text, &last, &self.fill(&entry))
                    .with_context(|| format!("it does not list {}", self.last.folder))
            })?);
        }
        Ok(files)
    }

    fn edit(&self, path: &str, change: impl FnOnce(&str) -> Result<String>) -> Result<File> {
        let text = fs::read_to_string(self.root.join(path)).map_err(Into::into);
        let text = text.and_then(|text| change(&text));
        Ok((path.into(), text.with_context(|| format!("mend {path} first"))?.into()))
    }

    fn fill(&self, template: &str) -> String {
        let headers: String = self.variant.headers.iter().map(|it| format!(", {it:?}")).collect();
        let values = [
            ("@headers@", &headers),
            ("@name@", &self.new.name),
            ("@number@", &format!("{:02}", self.new.number)),
            ("@crate@", &self.new.folder),
            ("@module@", &identifier(&self.new.folder)),
            ("@kernel@", &identifier(&self.new.name)),
            ("@entry@", &self.variant.entry),
            ("@previous_crate@", &self.previous.folder),
            ("@previous_module@", &identifier(&self.previous.folder)),
            ("@previous_kernel@", &self.variant.kernel),
            ("@previous_variant@", &self.variant.item),
        ];
        values.iter().fold(template.into(), |text, (blank, value)| text.replace(blank, value))
    }
}

/// Adds a line below the one that holds `anchor`, and below any that are indented under that.
fn insert_after(text: &str, anchor: &str, line: &str) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let found = lines.iter().position(|line| line.contains(anchor))?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let nested = lines[found + 1..].iter().take_while(|next| indent(next) > indent(lines[found]));
    lines.insert(found + 1 + nested.count(), line);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(lines.join(newline) + newline)
}

fn chapter(episode: &Numbered) -> String {
    format!("episodes/{:02}-{}.md", episode.number, episode.name)
}

fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::insert_after;

    #[test]
    fn a_chapter_goes_below_its_predecessors_sections() {
        let inserted = insert_after("- a\r\n  - a1\r\n- z\r\n", "- a", "- b");
        assert_eq!(inserted.unwrap(), "- a\r\n  - a1\r\n- b\r\n- z\r\n");
        assert_eq!(insert_after("- a\n", "- c", "- b"), None);
    }
}
