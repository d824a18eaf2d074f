//! The book with every template filled in: plain Markdown and images. `book/src` holds a copy,
//! for a code host and for stock mdBook.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::evidence::Evidence;
use crate::html::regex;
use crate::order::ReadingOrder;
use crate::samples::Sample;
use crate::{Pages, TEMPLATES, listing, quiz, readme};

/// It lists the pages, and is not one.
const SUMMARY: &str = "SUMMARY.md";
/// How every generated page starts.
const NOTICE: &str = "<!-- Generated from";

/// Every file of the filled-in book.
pub struct Chapters {
    /// The text of each, by its path in the book.
    pub(crate) files: BTreeMap<String, String>,
    /// What the pages let a reader open in the editor.
    pub(crate) samples: BTreeMap<String, Sample>,
    /// The text of the project's README, some of which is generated too.
    readme: String,
    warnings: Vec<String>,
    older: Vec<String>,
}

impl Chapters {
    /// Fills in the templates of the workspace at `root`.
    pub fn generate(root: &Path) -> Result<Self> {
        let pages = Pages::of(Evidence::load(root, crate::episodes(), true)?)?;
        let mut names = files_under(&root.join(TEMPLATES))?;
        names.retain(|name| name.ends_with(".md"));
        let summary = listing::read(root, &format!("{TEMPLATES}/{SUMMARY}"))?;
        let order = ReadingOrder::of(&summary);
        // The answers are gathered from the other pages, in the order that those are filled in.
        names.sort_by_key(|name| (name == quiz::ANSWERS, order.position(name)));
        let mut files = BTreeMap::new();
        for name in names {
            let template = listing::read(root, &format!("{TEMPLATES}/{name}"))?;
            let page = if name == SUMMARY { template } else { pages.expand(&name, &template)? };
            let notice = format!(
                "{NOTICE} {TEMPLATES}/{name}. Edit that, then run: cargo run -p book -- write -->"
            );
            files.insert(name, format!("{notice}\n\n{}\n", tidy(&page)));
        }
        let samples = pages.samples();
        let readme = readme::renewed(root, &pages)?;
        files.extend(pages.images());
        Ok(Self { files, samples, readme, warnings: pages.warnings(), older: pages.older() })
    }

    /// Ends each chapter with links to the one before it and the one after it.
    pub fn link_in_order(&mut self) {
        let summary = self.files[SUMMARY].clone();
        let order = ReadingOrder::of(&summary);
        self.files.iter_mut().for_each(|(name, page)| page.extend(order.links_around(name)));
    }

    /// Claims that the figures do not bear out, and quoted lines that are gone.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The pages that show figures of older code. They say so, and only a release refuses them.
    pub fn older(&self) -> &[String] {
        &self.older
    }

    /// Brings the README under `root` up to date, unless `only_check`. Tells whether it was stale.
    pub fn renew_readme(&self, root: &Path, only_check: bool) -> Result<bool> {
        let is_stale = readme::read(root)? != self.readme;
        if is_stale && !only_check {
            stored::replace(&root.join(readme::README), &self.readme)?;
        }
        Ok(is_stale)
    }

    /// The files of `folder` that differ from these, are missing, or do not belong there.
    pub fn stale_in(&self, folder: &Path) -> Result<Vec<String>> {
        let saved = if folder.exists() { files_under(folder)? } else { Vec::new() };
        let names: BTreeSet<_> = saved.iter().chain(self.files.keys()).collect();
        let is_stale = |name: &&String| {
            // Git may have changed the line endings.
            let saved =
                fs::read_to_string(folder.join(name)).map(|text| text.replace("\r\n", "\n"));
            saved.ok().zip(self.files.get(*name)).is_none_or(|(saved, new)| saved != *new)
        };
        Ok(names.into_iter().filter(is_stale).cloned().collect())
    }

    /// Makes `folder` hold these files and no others. Returns the names of those that changed.
    pub fn write(&self, folder: &Path) -> Result<Vec<String>> {
        let stale = self.stale_in(folder)?;
        for name in &stale {
            ensure!(
                !is_someones_own(folder, name),
                "{} was not generated, and would be lost; move it out \
                 (a chapter belongs in {TEMPLATES})",
                folder.join(name).display()
            );
        }
        for name in &stale {
            let path = folder.join(name);
            let written = match self.files.get(name) {
                Some(text) => fs::create_dir_all(path.parent().unwrap_or(folder))
                    .and_then(|()| fs::write(&path, text)),
                None => fs::remove_file(&path),
            };
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(stale)
    }
}

fn is_someones_own(folder: &Path, name: &str) -> bool {
    let is_drawing = name.starts_with("images/") && name.ends_with(".svg");
    let holds_other_text = |bytes: Vec<u8>| !String::from_utf8_lossy(&bytes).contains(NOTICE);
    !is_drawing && fs::read(folder.join(name)).is_ok_and(holds_other_text)
}

/// Statements of a template leave blank lines behind. Those inside a listing are its own.
fn tidy(page: &str) -> String {
    let blank_lines = regex!(r"(?ms)(^```.*?^```+$)|(\n\n)\n+");
    blank_lines.replace_all(page.trim(), "$1$2").into()
}

/// The paths of the files in a folder and below it, from that folder, with `/` on every system.
/// Hidden files belong to editors and file managers.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<String>> {
    let is_shown = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut names = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if !entry.file_type().is_dir() {
            let name = entry.path().strip_prefix(folder)?.to_string_lossy();
            names.push(name.replace(MAIN_SEPARATOR, "/"));
        }
    }
    names.sort();
    Ok(names)
}
