//! Small pieces of HTML and Markdown that the other modules share.

/// A regular expression that is compiled once, however often its line runs.
macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| ::regex::Regex::new($pattern).expect("it is valid"));
        &*REGEX
    }};
}
pub(crate) use regex;

/// The way from a page up to the top of the book: `../` for each folder that the page is in.
pub fn to_top(page: &str) -> String {
    "../".repeat(page.matches('/').count())
}

/// A page's path as one word, to name an anchor or an image: `a-b` for `a/b.md`.
pub fn flat_name(page: &str) -> String {
    page.trim_end_matches(".md").replace('/', "-")
}

/// Text that stays text inside HTML.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// One line of Markdown as HTML.
pub fn inline(markdown: &str) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(markdown));
    html.trim().trim_start_matches("<p>").trim_end_matches("</p>").into()
}

/// Drawings with a caption. Each `<svg role="img">` in it later becomes an image file.
pub fn figure(class: &str, body: &str, caption: &str) -> String {
    // A blank line would hand the rest back to Markdown.
    let body = regex!(r"</svg>\s+").replace_all(body.trim(), "</svg>\n");
    let caption = inline(caption).replace('\n', " ");
    format!(
        "<figure class=\"{class}\">\n<div class=\"panels\">\n{}\n</div>\n\
         <figcaption>{caption}</figcaption>\n</figure>\n",
        body.trim_end()
    )
}

/// A Markdown table with words in its first column and figures in the rest.
pub fn table(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rule = " ---: |".repeat(columns.len() - 1);
    let head = format!("| {} |\n| :--- |{rule}\n", columns.join(" | "));
    rows.into_iter().fold(head, |table, row| format!("{table}| {} |\n", row.join(" | ")))
}

/// A number as prose has it: 4, 4.9, 4,224.
pub fn number(value: f64) -> String {
    let text = format!("{:.1}", value.abs());
    let (whole, tenths) = text.split_at(text.len() - 2);
    let mut number = String::from(if value <= -0.05 { "−" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index).is_multiple_of(3) {
            number.push(',');
        }
        number.push(digit);
    }
    number + tenths.trim_end_matches(".0")
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_read_as_prose() {
        let shown = [4.0, 4.875, 4224.0, 999.96, 1_048_576.0, -2.5, -0.01].map(super::number);
        assert_eq!(shown, ["4", "4.9", "4,224", "1,000", "1,048,576", "−2.5", "0"]);
    }
}
