//! Everything that is printed goes through here. Colour is dropped for pipes and under `NO_COLOR`.

#[cfg(not(target_family = "wasm"))]
mod output;
mod table;

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

#[cfg(not(target_family = "wasm"))]
pub use output::{exit, note, print, print_json, progress, spinner};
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
