//! Standard output and standard error, which a browser does not have.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use once_cell::sync::Lazy;

use crate::{BAD, BOLD, paint, printable};

static BARS: Lazy<MultiProgress> = Lazy::new(MultiProgress::new);

/// Prints a line on standard output. A reader that has left, as `head` does, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match BARS.suspend(|| writeln!(anstream::stdout(), "{text}")) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints JSON on standard output.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Says something on standard error.
pub fn note(text: impl Display) {
    BARS.suspend(|| writeln!(anstream::stderr(), "{} {text}", paint(BOLD, "note:")).ok());
}

/// A progress bar on standard error, shown only in a terminal and gone when dropped.
pub fn progress(steps: usize) -> ProgressBar {
    show(ProgressBar::new(steps as u64), "{spinner} {bar:24} {pos}/{len} {wide_msg}")
}

/// The same for work whose length is not known.
pub fn spinner(message: String) -> ProgressBar {
    show(ProgressBar::new_spinner().with_message(message), "{spinner} {wide_msg}")
}

fn show(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = BARS.add(bar.with_style(style).with_finish(ProgressFinish::AndClear));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

/// Ends a command: 0 if all passed, 1 if a kernel did not, and 2 with the error if it cannot run.
pub fn exit(passed: Result<bool>) -> ExitCode {
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            writeln!(
                anstream::stderr(),
                "{} {}",
                paint(BAD, "error:"),
                printable(&format!("{error:#}"))
            )
            .ok();
            ExitCode::from(2)
        }
    }
}
