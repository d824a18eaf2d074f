//! The `book` command.

mod serve;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use book::Chapters;
use clap::{Parser, Subcommand};

/// Builds the book, serves it on this machine, and builds it again at every save.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The port to serve on; 0 picks a free one
    #[arg(long, default_value_t = 3000)]
    port: u16,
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

fn main() -> ExitCode {
    let Arguments { command, port, workspace } = Arguments::parse();
    let root = workspace.as_deref().unwrap_or(book::workspace());
    terminal::exit(execute(command, port, root))
}

fn execute(command: Option<Command>, port: u16, root: &Path) -> Result<bool> {
    let root = &std::path::absolute(root)?;
    let build = |site: &Path| {
        terminal::note("running the kernels on the simulator and building the book");
        let warnings = book::build(root, site)?;
        warnings.iter().for_each(terminal::note);
        Ok(warnings.is_empty())
    };
    match command {
        Some(Command::Build) => {
            let site = root.join("book").join("book");
            let sound = build(&site)?;
            let verdict = if sound { "" } else { ", but the notes above need fixing" };
            terminal::print(format_args!("Built in {}{verdict}", site.display()))?;
            Ok(sound)
        }
        Some(Command::Write { check }) => write(root, check),
        // A reader who has edited a kernel still gets a book.
        None => serve::run(root, port, |site| build(site).map(drop)).map(|()| true),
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
