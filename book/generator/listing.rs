//! Listings and diffs, read from the files that run. They are plain fenced blocks, which any
//! Markdown viewer shows. In the built book, `figures/listings.js` numbers their lines.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use similar::{ChangeTag, DiffOp, TextDiff};

use crate::html::to_top;

/// The unchanged lines shown on each side of a change.
const CONTEXT: usize = 3;

/// A file of the workspace, as one page shows it.
pub struct File<'a> {
    path: &'a str,
    /// False for a copy that the reader is asked to make.
    exists: bool,
    page: &'a str,
    text: String,
    /// The attribute that lets a listing of it open in the editor, if it can.
    mark: String,
}

/// A file of the workspace.
pub fn read(root: &Path, path: &str) -> Result<String> {
    let bytes = std::fs::read(root.join(path)).with_context(|| {
        format!("cannot include {path}; give its path from the workspace's root")
    })?;
    let text = compiler::source::decode(&bytes).with_context(|| format!("cannot read {path}"))?;
    Ok(text.replace("\r\n", "\n"))
}

impl<'a> File<'a> {
    pub fn read(root: &Path, path: &'a str, page: &'a str) -> Result<Self> {
        Ok(Self { path, exists: true, page, text: read(root, path)?, mark: String::new() })
    }

    /// A copy called `name`, in which each text is replaced.
    pub fn edited(&self, name: &'a str, changes: &[(String, String)]) -> Result<Self> {
        let mut text = self.text.clone();
        for (old, new) in changes {
            ensure!(text.matches(old).count() == 1, "{} must hold `{old}` once", self.path);
            text = text.replace(old, new);
        }
        Ok(Self { path: name, exists: false, page: self.page, text, mark: String::new() })
    }

    /// The same file, with an attribute that `mark` chooses on each listing of it.
    pub fn marked(self, mark: impl FnOnce(&Self) -> Result<String>) -> Result<Self> {
        Ok(Self { mark: mark(&self)?, ..self })
    }

    pub fn path(&self) -> &str {
        self.path
    }

    /// The page that shows it.
    pub fn page(&self) -> &str {
        self.page
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn whole(&self) -> String {
        self.listing(0..self.text.lines().count(), &self.link())
    }

    /// Its lines from the first that holds `from` to the next that holds `to`.
    pub fn part(&self, from: Option<&str>, to: Option<&str>) -> Result<String> {
        let count = self.text.lines().count();
        let find = |start: usize, wanted: &str| {
            let found = self.text.lines().skip(start).position(|line| line.contains(wanted));
            let missing = || format!("{} has no line with `{wanted}`", self.path);
            found.map(|offset| start + offset).with_context(missing)
        };
        let first = from.map_or(Ok(0), |from| find(0, from))?;
        let end = to.map_or(Ok(count), |to| find(first, to).map(|last| last + 1))?;
        let title = match end - first {
            all if all == count => self.link(),
            1 => format!("{}, line {end}", self.link()),
            _ => format!("{}, lines {} to {end}", self.link(), first + 1),
        };
        Ok(self.listing(first..end, &title))
    }

    /// What changes from this kernel to the next, as a unified diff.
    pub fn diff(&self, new: &Self) -> Result<String> {
        let ((old_start, old_code), (new_start, new_code)) = (self.code(), new.code());
        let diff = TextDiff::from_lines(old_code, new_code);
        let hunk = |operations: &Vec<DiffOp>| {
            let (first, last) = (operations[0], operations[operations.len() - 1]);
            let span = |start: usize, first: Range<usize>, last: Range<usize>| {
                format!("{},{}", start + first.start + 1, last.end - first.start)
            };
            let header = format!(
                "@@ -{} +{} @@\n",
                span(old_start, first.old_range(), last.old_range()),
                span(new_start, first.new_range(), last.new_range())
            );
            let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
            changes.fold(header, |hunk, change| {
                let sign = match change.tag() {
                    ChangeTag::Equal => ' ',
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                };
                hunk + format!("{sign}{}", change.value()).trim_end() + "\n"
            })
        };
        let hunks: String = diff.grouped_ops(CONTEXT).iter().map(hunk).collect();
        ensure!(!hunks.is_empty(), "{} and {} do not differ", self.path, new.path);
        Ok(block(&new.mark, &format!("{} → {}", self.link(), new.link()), "diff", &hunks))
    }

    /// Every kernel opens with a comment that says its change, which is not itself the change.
    /// This gives the number of lines that it takes, and what follows it.
    fn code(&self) -> (usize, &str) {
        let parts = self.text.split_once("\n\n").filter(|_| self.text.starts_with("//"));
        parts.map_or((0, &self.text), |(heading, code)| (heading.lines().count() + 1, code))
    }

    pub fn link(&self) -> String {
        if !self.exists {
            return format!("`{}`", self.path);
        }
        // Up through the page's own folders, then `src` and `book`.
        let to_root = to_top(self.page) + "../../";
        format!("[`{0}`]({to_root}{0})", self.path)
    }

    fn listing(&self, range: Range<usize>, title: &str) -> String {
        let lines = || self.text.lines().skip(range.start).take(range.len());
        let indents = lines().filter(|line| !line.is_empty());
        let indent = indents.map(|line| line.len() - line.trim_start_matches(' ').len()).min();
        let code: String = lines()
            .flat_map(|line| [line.get(indent.unwrap_or(0)..).unwrap_or(""), "\n"])
            .collect();
        let language = match self.path.rsplit('.').next() {
            Some("cu" | "cuh") => "cpp",
            Some("rs") => "rust",
            Some("py") => "python",
            Some("sh") => "bash",
            Some(known @ ("toml" | "json")) => known,
            _ => "text",
        };
        let attributes = format!(" data-first-line=\"{}\"{}", range.start + 1, self.mark);
        block(&attributes, title, language, &code)
    }
}

fn block(attributes: &str, title: &str, language: &str, code: &str) -> String {
    // A fence must be longer than any run of backticks inside it.
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!(
        "<div class=\"listing\"{attributes}>\n\n{title}\n\n\
         {fence}{language}\n{code}{fence}\n\n</div>\n"
    )
}
