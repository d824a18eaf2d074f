//! Moves each drawing out of its page into a file. A code host shows an image, but drops an
//! `<svg>` that stands in the text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use regex::Captures;

use crate::html::{flat_name, regex, to_top};
use crate::listing;

/// The margin around a drawing, in its own units.
const MARGIN: f64 = 8.0;
/// A picture is drawn to fit a phone, and shown this much larger where there is room.
const ZOOM: f64 = 1.25;
/// A chart has no width of its own. It gets this many pixels, or all that there are.
const CHART_WIDTH: f64 = 800.0;

/// The style of drawings. An image cannot see its page's, so each carries the rules that it uses.
pub struct Style {
    /// The colours by name, and then the rules that use them.
    palette: String,
    rules: String,
}

/// The page with an `<img>` for each `<svg>` of its figures, and those files by their paths.
pub fn extract(name: &str, page: &str, style: &Style) -> Result<(String, Vec<(String, String)>)> {
    let (mut rest, mut done, mut files) = (page, String::new(), Vec::new());
    let stem = flat_name(name);
    while let Some(found) =
        regex!(r"(?s)(<svg (?:[^>]* )?role=.img.[^>]*>)(.*?)</svg>").captures(rest)
    {
        let (whole, [tag, body]) = found.extract();
        let (before, after) = rest.split_once(whole).expect("it was found there");
        let (width, file) = standalone(tag, body, style)?;
        let number = if files.is_empty() { String::new() } else { format!("-{}", files.len() + 1) };
        let path = format!("images/{stem}{number}.svg");
        let (up, alt) = (to_top(name), attribute(tag, "aria-label")?);
        done += &format!("{before}<img src=\"{up}{path}\" width=\"{width:.0}\" alt=\"{alt}\">");
        files.push((path, file));
        rest = after;
    }
    Ok((done + rest, files))
}

/// The width to show a drawing at, and its file.
fn standalone(tag: &str, body: &str, style: &Style) -> Result<(f64, String)> {
    let number = |text: &str| {
        let parsed = text.trim_end_matches("px").parse::<f64>();
        parsed.with_context(|| format!("`{text}` is not a size, in {tag}"))
    };
    if attribute(tag, "xmlns").is_ok() {
        // It has a style of its own, and lacks only the means to shrink.
        let [width, height] = [attribute(tag, "width")?, attribute(tag, "height")?].map(number);
        let (width, open) = (width?, tag.trim_end_matches('>'));
        return Ok((width, format!("{open} viewBox=\"0 0 {width} {}\">{body}</svg>\n", height?)));
    }
    let body = body.split_whitespace().collect::<Vec<_>>().join(" ").replace("> <", ">\n<");
    let (shown, size, inner) = if let Ok(view) = attribute(tag, "viewBox") {
        let sides = view.split(' ').map(number).collect::<Result<Vec<_>>>()?;
        let [.., width, height] = sides[..] else { anyhow::bail!("{tag} has no size") };
        let [wide, tall] = [width, height].map(|side| side + 2.0 * MARGIN);
        let size = format!(
            r#"width="{:.0}" height="{:.0}" viewBox="0 0 {wide} {tall}""#,
            ZOOM * wide,
            ZOOM * tall
        );
        (ZOOM * wide, size, format!(r#"x="{MARGIN}" width="{width}" height="{height}""#))
    } else {
        let height = number(attribute(tag, "height")?)? + 2.0 * MARGIN;
        let size = format!(r#"width="100%" height="{height}""#);
        (CHART_WIDTH, size, r#"x="2%" width="96%""#.into())
    };
    let drawing = format!(
        "<rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"8\"/>\n\
         <svg class=\"drawing\" y=\"{MARGIN}\" {inner} overflow=\"visible\">\n{body}\n</svg>"
    );
    let file = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} role=\"img\" aria-label=\"{}\">\n\
         <style>\n{}</style>\n{drawing}\n</svg>\n",
        attribute(tag, "aria-label")?,
        style.of(&drawing)
    );
    Ok((shown, file))
}

fn attribute<'a>(tag: &'a str, name: &str) -> Result<&'a str> {
    let value = tag.split_once(&format!(" {name}=\"")).and_then(|(_, rest)| rest.split('"').next());
    value.with_context(|| format!("a drawing needs `{name}`: {tag}"))
}

impl Style {
    /// The style that is saved under `root`, or else the one that this program was built with.
    pub fn load(root: &Path) -> Self {
        let read = |file: &str, built_in: &str| {
            listing::read(root, &format!("book/style/{file}")).unwrap_or_else(|_| built_in.into())
        };
        Self {
            palette: read("palette.css", include_str!("../style/palette.css")),
            rules: read("drawing.css", include_str!("../style/drawing.css")),
        }
    }

    /// The rules for the classes in a drawing, with their colours written out for both schemes.
    /// Some viewers of SVG know no variables.
    fn of(&self, drawing: &str) -> String {
        let lists = regex!(r#" class="([^"]*)""#).captures_iter(drawing);
        let used: BTreeSet<_> =
            lists.flat_map(|list| list.extract::<1>().1[0].split(' ')).collect();
        let is_used = |rule: &&str| {
            let selector = rule.split('{').next().unwrap_or_default();
            let mut classes = regex!(r"\.([\w-]+)").captures_iter(selector);
            rule.starts_with('.') && classes.all(|class| used.contains(&class[1]))
        };
        let rules = || self.rules.lines().filter(is_used);

        // The palette names each colour twice: for light pages, and then for dark ones.
        let mut colours = BTreeMap::<_, Vec<_>>::new();
        for colour in regex!(r"(--[\w-]+): (#\w+);").captures_iter(&self.palette) {
            let [name, value] = colour.extract().1;
            colours.entry(name).or_default().push(value);
        }
        let paint = |rule: &str, scheme: usize| {
            let colour = |found: &Captures| {
                let value = colours.get(&found[1]).and_then(|values| values.get(scheme));
                value.map_or(found[0].to_string(), |value| value.to_string())
            };
            regex!(r"var\((--[\w-]+)\)").replace_all(rule, colour).into_owned() + "\n"
        };
        let light: String = rules().map(|rule| paint(rule, 0)).collect();
        let dark: String = rules().map(|rule| paint(rule, 1)).collect();
        format!("{light}@media screen and (prefers-color-scheme: dark) {{\n{dark}}}\n")
    }
}
