//! Turns the templates into the book. A page's listings come from the kernels, its counts from the
//! simulator and its speeds from the recorded results. `README.md` lists what a page can ask for.

mod chapters;
mod chart;
mod charts;
mod editor;
mod edits;
mod estimates;
mod evidence;
mod html;
mod images;
mod kernels;
pub mod links;
mod listing;
mod order;
mod printout;
mod quiz;
mod readme;
mod repository;
mod samples;
mod scatter;
mod scoreboard;
mod stills;
mod tables;
mod template;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use mdbook_driver::MDBook;
use mdbook_driver::config::Config;

pub use chapters::Chapters;
pub use editor::Editor;
pub use template::Pages;

/// Where the pages are written, from the workspace's root.
const TEMPLATES: &str = "book/templates";

/// The episodes that this book is about.
fn episodes() -> &'static [&'static common::Episode] {
    static ALL: LazyLock<Vec<&common::Episode>> = LazyLock::new(|| series::all().collect());
    &ALL
}

/// The workspace that this was built in.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// Builds the book of the workspace at `root` into `site`. Returns what a reader should not trust
/// in it: claims that the figures do not bear out, and links that lead nowhere.
///
/// It leaves `book/src` alone, so a reader's own kernels and recordings change no checked-in file.
pub fn build(root: &Path, site: &Path, editor: Option<&Editor>) -> Result<Vec<String>> {
    let mut chapters = Chapters::generate(root)?;
    chapters.older().iter().for_each(terminal::note);
    repository::copy_linked_files(&mut chapters, root);
    let source = tempfile::tempdir()?;
    chapters.write(source.path())?;

    let mut config = Config::from_disk(root.join("book/book.toml"))?;
    config.book.src = source.path().into();
    config.build.build_dir = site.into();
    if let Some(address) = repository::home_page(root) {
        config.set("output.html.git-repository-url", address)?;
    }
    MDBook::load_with_config(root.join("book"), config).context("cannot read the book")?.build()?;
    let broken = links::broken_in_templates(site, root)?;
    if let Some(editor) = editor {
        editor.add_to(site, &chapters)?;
    }
    Ok([chapters.warnings(), &broken].concat())
}
