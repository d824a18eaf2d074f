//! `episodes exec` and no other command, so that this crate's tests and its benchmark can run it.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "episodes")]
enum Command {
    Exec(runtime::exec::Options),
}

fn main() -> ExitCode {
    let Command::Exec(options) = Command::parse();
    terminal::exit(runtime::exec::run(&options))
}
