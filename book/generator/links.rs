//! Follows every link and anchor of the built book, offline.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use crate::chapters::files_under;

/// A link that leads nowhere.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Broken {
    /// From the site's root.
    page: PathBuf,
    target: String,
    problem: &'static str,
}

/// A sentence for each link inside `site` that leads to no file, or to no anchor in its file.
pub fn broken(site: &Path) -> Result<Vec<String>> {
    let sentence = |Broken { page, target, problem }| {
        format!("{} links to {target}: {problem}", page.display())
    };
    Ok(find(site)?.into_iter().map(sentence).collect())
}

/// The same, by the line of the template under `root` that has the link.
pub(crate) fn broken_in_templates(site: &Path, root: &Path) -> Result<Vec<String>> {
    let sentence = |Broken { page, target, problem }| {
        let template = Path::new(crate::TEMPLATES).join(page.with_extension("md"));
        // `print.html` and `index.html` have no template. They repeat the links of other pages.
        let text = fs::read_to_string(root.join(&template)).ok()?;
        let link = target.replace(".html", ".md");
        let line = line_of(&link, &text).or_else(|| line_of(&target, &text));
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        Some(format!("{}{line} links to {link}: {problem}", template.display()))
    };
    Ok(find(site)?.into_iter().filter_map(sentence).collect())
}

/// The first line, from 1, that has this link in Markdown or in HTML.
fn line_of(link: &str, page: &str) -> Option<usize> {
    let spellings = [format!("({link})"), format!("\"{link}\"")];
    let has_it = |line: &str| spellings.iter().any(|spelling| line.contains(spelling));
    page.lines().position(has_it).map(|index| index + 1)
}

fn find(site: &Path) -> Result<BTreeSet<Broken>> {
    let site = site.canonicalize()?;
    let pages = read_pages(&site)?;
    // The pages are mdBook's own output, so every attribute is in double quotes.
    let link = Regex::new(r#"<\w[^<>]* (?:href|src)="([^"]*)""#)?;
    // `https:`, `mailto:` and the like.
    let elsewhere = Regex::new(r"^([a-zA-Z][\w+.-]*:|//)")?;
    let mut broken = BTreeSet::new();
    // The page for a missing file links from the server's root, wherever that is.
    for (page, html) in pages.iter().filter(|(page, _)| !page.ends_with("404.html")) {
        let targets = link.captures_iter(html).map(|found| found.extract::<1>().1[0]);
        for target in targets.filter(|target| !elsewhere.is_match(target)) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = file.split('?').next().unwrap_or(file);
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |html: &String| html.contains(&format!(" id=\"{anchor}\""));
            let problem = match file.canonicalize().ok().filter(|file| file.starts_with(&site)) {
                None => "no such file in the book",
                Some(file) if anchor.is_empty() || pages.get(&file).is_some_and(has_anchor) => {
                    continue;
                }
                Some(_) => "no such anchor",
            };
            let page = page.strip_prefix(&site)?.into();
            broken.insert(Broken { page, target: target.into(), problem });
        }
    }
    Ok(broken)
}

fn read_pages(site: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let names = files_under(site)?.into_iter().filter(|name| name.ends_with(".html"));
    names
        .map(|name| site.join(name))
        .map(|page| Ok((page.clone(), fs::read_to_string(page)?)))
        .collect()
}
