//! The `book` command.

mod serve;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use book::{Chapters, Editor};
use clap::{Parser, Subcommand, ValueEnum};

/// Builds the book, serves it on this machine, and builds it again at every save.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The port to serve on; 0 picks a free one
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// Whether the book gets the editor, which runs kernels in its pages
    #[arg(long, global = true, value_enum, default_value_t = Wish::IfPossible)]
    editor: Wish,
    /// Another checkout than the one that this was built in
    #[arg(long, global = true, value_name = "FOLDER", hide = true)]
    workspace: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Only build it, into book/book, and fail on a broken link or a false claim
    Build,
    /// Renew the filled-in chapters and pictures in book/src, and the README's figures
    Write {
        /// Write nothing, and fail if any is stale
        #[arg(long)]
        check: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Wish {
    /// Leave it out, with a note, if its tools cannot be had
    IfPossible,
    /// Fail if they cannot
    Yes,
    /// Fetch and build nothing for it
    No,
}

fn main() -> ExitCode {
    let Arguments { command, port, editor, workspace } = Arguments::parse();
    let root = workspace.as_deref().unwrap_or(book::workspace());
    terminal::exit(execute(command, port, editor, root))
}

fn execute(command: Option<Command>, port: u16, wish: Wish, root: &Path) -> Result<bool> {
    let root = &std::path::absolute(root)?;
    let build = |site: &Path, editor: &Option<Editor>| {
        terminal::note("running the kernels on the simulator and building the book");
        let warnings = book::build(root, site, editor.as_ref())?;
        warnings.iter().for_each(terminal::note);
        Ok(warnings.is_empty())
    };
    match command {
        Some(Command::Build) => {
            let site = root.join("book").join("book");
            let sound = build(&site, &prepare_editor(wish, root)?)?;
            let verdict = if sound { "" } else { ", but the notes above need fixing" };
            terminal::print(format_args!("Built in {}{verdict}", site.display()))?;
            Ok(sound)
        }
        Some(Command::Write { check }) => write(root, check),
        None => {
            // The port is taken first, so that a busy one shows before the build and not after.
            let listener = serve::listen(port)?;
            let editor = prepare_editor(wish, root)?;
            // A reader who has edited a kernel still gets a book.
            serve::run(root, listener, |site| build(site, &editor).map(drop)).map(|()| true)
        }
    }
}

fn prepare_editor(wish: Wish, root: &Path) -> Result<Option<Editor>> {
    match wish {
        Wish::No => Ok(None),
        Wish::Yes => Editor::prepare(root).map(Some).context("cannot build the editor"),
        Wish::IfPossible => Editor::prepare(root).map(Some).or_else(|error| {
            terminal::note(format_args!("the book will have no editor; to add it, {error:#}"));
            Ok(None)
        }),
    }
}

fn write(root: &Path, only_check: bool) -> Result<bool> {
    let (mut chapters, folder) = (Chapters::generate(root)?, root.join("book").join("src"));
    chapters.link_in_order();
    chapters.warnings().iter().chain(chapters.older()).for_each(terminal::note);
    let mut stale =
        if only_check { chapters.stale_in(&folder)? } else { chapters.write(&folder)? };
    if chapters.renew_readme(root, only_check)? {
        stale.push("../../README.md".into());
    }
    let names = stale.join(", ");
    terminal::print(match (stale.is_empty(), only_check) {
        (true, _) => "book/src is current".into(),
        (false, true) => format!("Stale in book/src: {names}\nRun: cargo run -p book -- write"),
        (false, false) => format!("Renewed in book/src: {names}"),
    })?;
    Ok(chapters.warnings().is_empty() && (stale.is_empty() || !only_check))
}
