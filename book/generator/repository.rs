//! Links from the built book to the repository. On a code host a relative link reaches a file of
//! the repository. A built book can be served or moved alone, so it takes a copy of each.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::{Captures, Regex};

use crate::Chapters;
use crate::chapters::files_under;
use crate::html::{escape, regex, to_top};

/// Where the chapters are, as a code host shows them.
const CHAPTERS: &str = "book/src/";

/// Points every link that leaves the book at a copy of its file.
pub fn copy_linked_files(chapters: &mut Chapters, root: &Path) {
    let mut copies = Copies { root, files: BTreeMap::new() };
    for (name, page) in chapters.files.iter_mut().filter(|(name, _)| name.ends_with(".md")) {
        *page = copies.redirect(page, &format!("{CHAPTERS}{name}"), name);
    }
    chapters.files.extend(copies.files);
}

struct Copies<'a> {
    root: &'a Path,
    /// The text of each, by its path in the book.
    files: BTreeMap<String, String>,
}

impl Copies<'_> {
    /// Mends the links of Markdown that lies at `file` in the repository and at `page` in the book.
    /// A link to no file stays as it is, for the link check to find.
    fn redirect(&mut self, markdown: &str, file: &str, page: &str) -> String {
        let redirect = |link: &Captures| {
            let (opening, anchor) = (&link[1], link.get(3).map_or("", |anchor| anchor.as_str()));
            let target = resolve(file, &link[2]).and_then(|path| {
                let is_folder = self.root.join(&path).is_dir();
                match path.strip_prefix(CHAPTERS).filter(|_| !is_folder) {
                    Some(_) if file.starts_with(CHAPTERS) => None,
                    Some("SUMMARY.md") => Some("index.html".into()),
                    Some(chapter) => Some(chapter.replace(".md", ".html") + anchor),
                    None if path.ends_with(".md") => Some(self.copy_markdown(&path)? + anchor),
                    None => self.copy_text(&path),
                }
            });
            target.map_or(link[0].into(), |target| format!("{opening}{}{target}", to_top(page)))
        };
        let links = regex!(r#"(\]\(|<img src=")([^#)"\s]+)(#[^)\s]*)?"#);
        links.replace_all(markdown, redirect).into_owned()
    }

    /// Copies a file, or the names in a folder. Returns the copy's path in the book.
    fn copy_text(&mut self, path: &str) -> Option<String> {
        let original = self.root.join(path);
        let text = match original.is_dir() {
            true => files_under(&original).ok()?.join("\n"),
            false => String::from_utf8_lossy(&fs::read(original).ok()?).into(),
        };
        // Every browser shows a `.txt`, and the mark at its start says that it is UTF-8.
        let copy = format!("repository/{path}.txt");
        self.files.insert(copy.clone(), format!("\u{feff}{text}"));
        Some(copy)
    }

    /// The same for a Markdown file, which becomes a plain web page.
    fn copy_markdown(&mut self, path: &str) -> Option<String> {
        let markdown = fs::read_to_string(self.root.join(path)).ok()?;
        // mdBook would turn any `.md` in a link into `.html`.
        let copy = format!("repository/{}.html", path.replace(".md", "-md"));
        // Its name is taken first, since two files can link to each other.
        if !self.files.contains_key(&copy) {
            self.files.insert(copy.clone(), String::new());
            let page = include_str!("copy.html")
                .replace("@path@", &escape(path))
                .replace("@top@", &to_top(&copy))
                .replace("@body@", &to_html(&self.redirect(&markdown, path, &copy)));
            self.files.insert(copy.clone(), page);
        }
        Some(copy)
    }
}

/// Where a link in `file` leads, from the repository's root. `None` if it leads out of that.
fn resolve(file: &str, link: &str) -> Option<String> {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in link.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    (!link.contains(':') && !parts.is_empty()).then(|| parts.join("/"))
}

/// Each heading gets the anchor that a code host gives it.
fn to_html(markdown: &str) -> String {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let with_anchors = events.map(|(mut event, range)| {
        if let Event::Start(Tag::Heading { id, .. }) = &mut event {
            let words = regex!(r"[^\w -]").replace_all(&markdown[range], "");
            *id = Some(words.trim().to_lowercase().replace(' ', "-").into());
        }
        event
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, with_anchors);
    html
}

/// The web page of the repository that this one was cloned from, if it has one.
pub fn home_page(root: &Path) -> Option<String> {
    let git =
        Command::new("git").arg("-C").arg(root).args(["remote", "get-url", "origin"]).output();
    web_address(str::from_utf8(&git.ok()?.stdout).ok()?.trim())
}

/// A remote's address can hold a user and a password, which must not get into the book.
fn web_address(remote: &str) -> Option<String> {
    let forms = [
        r"^https://(?:[^/]*@)?([\w.:-]+)/([\w./~-]+)$",
        r"^ssh://(?:[^/]*@)?([\w.-]+)(?::\d+)?/([\w./~-]+)$",
        r"^[\w.-]+@([\w.-]+):([\w./~-]+)$",
    ];
    let found = forms.iter().find_map(|form| Regex::new(form).ok()?.captures(remote))?;
    Some(format!("https://{}/{}", &found[1], found[2].trim_end_matches(".git")))
}

#[cfg(test)]
mod tests {
    use super::web_address;

    #[test]
    fn a_remote_becomes_a_web_address_without_its_password() {
        for remote in [
            "https://example.org/us/kernels",
            "https://me:secret@example.org/us/kernels.git",
            "git@example.org:us/kernels.git",
            "ssh://git@example.org:2222/us/kernels.git",
        ] {
            assert_eq!(web_address(remote).unwrap(), "https://example.org/us/kernels", "{remote}");
        }
        assert_eq!(["", "/home/me/kernels", "../kernels.git"].map(web_address), [None, None, None]);
    }
}
