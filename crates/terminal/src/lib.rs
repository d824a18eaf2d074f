//! Everything that is printed goes through here. Colour is dropped for pipes and under `NO_COLOR`.

mod table;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use once_cell::sync::Lazy;

pub use table::Table;

/// Headings.
pub const BOLD: Style = Style::new().bold();
/// Asides.
pub const DIM: Style = Style::new().dimmed();
/// What is as it should be.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// What works but wastes.
pub const SLOW: Style = AnsiColor::Yellow.on_default();
/// What is wrong.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// Bars.
pub const ACCENT: Style = AnsiColor::Cyan.on_default();

static BARS: Lazy<MultiProgress> = Lazy::new(MultiProgress::new);

/// Text in a style.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A bar that is this many characters long, to the nearest eighth.
pub fn bar(characters: f64) -> String {
    let eighths = (characters * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// Text from elsewhere, made safe to print: each character that a terminal would obey is replaced.
pub fn printable(text: &str) -> String {
    let is_command = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_command, "\u{fffd}")
}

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
