//! The order in which the chapters are read, which `SUMMARY.md` gives.

use crate::html::{regex, to_top};

/// Each chapter's title and path.
pub struct ReadingOrder<'a>(Vec<[&'a str; 2]>);

impl<'a> ReadingOrder<'a> {
    pub fn of(summary: &'a str) -> Self {
        let links = regex!(r"\[(.+)\]\((.+\.md)\)").captures_iter(summary);
        Self(links.map(|link| link.extract().1).collect())
    }

    pub fn position(&self, page: &str) -> Option<usize> {
        self.0.iter().position(|[_, path]| *path == page)
    }

    /// Links to the chapters around `page`. A code host has no other way to turn the page.
    pub fn links_around(&self, page: &str) -> Option<String> {
        let (position, top) = (self.position(page)?, to_top(page));
        let link = |label: &str, position: usize| {
            let [title, path] = self.0.get(position)?;
            Some(format!("[{label}: {title}]({top}{path})"))
        };
        let previous = position.checked_sub(1).and_then(|position| link("Previous", position));
        let links: Vec<_> = previous.into_iter().chain(link("Next", position + 1)).collect();
        let links = links.join(" · ");
        (!links.is_empty()).then(|| format!("\n<div class=\"turn\">\n\n---\n\n{links}\n\n</div>\n"))
    }
}
