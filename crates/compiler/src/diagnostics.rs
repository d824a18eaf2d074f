//! Picks the errors and warnings out of a compiler's log.

use diagnostic::{Diagnostic, Verdict};
use launch::Rejection;
use once_cell::sync::Lazy;
use regex_lite::Regex;

use super::{COMPILE_BYTES, COMPILE_SECONDS};
use crate::source::{MISSING_HEADER, Source, pattern};

const MOST_ERRORS: usize = 5;
const LONGEST_MESSAGE: usize = 400;

/// NVRTC writes `file(7): error: ...` and clang `file:7:3: error: ...`.
static MESSAGE: Lazy<Regex> = Lazy::new(|| {
    pattern(
        r"(?m)^(\S+?)(?:\((\d+)\)|:(\d+):\d+): (?:catastrophic |fatal )?([Ee]rror|[Ww]arning)(?: #\S+)?: (.*)$",
    )
});

pub(crate) fn exhausted() -> Rejection {
    because(format!(
        "the compiler crashed or passed its limit of {COMPILE_SECONDS} seconds and {} MiB; \
         look for runaway templates, macros or unrolling",
        COMPILE_BYTES >> 20
    ))
}

pub(crate) fn is_exhausted(rejection: &Rejection) -> bool {
    rejection.errors == exhausted().errors
}

fn because(message: String) -> Rejection {
    Rejection { errors: vec![Diagnostic::fault(Verdict::CompileError, message)] }
}

/// The errors of a compilation that failed.
pub(crate) fn rejection(log: &str, source: &Source) -> Rejection {
    let died = ["out of memory", "unable to execute command", "Stack dump:"];
    if log.trim().is_empty() || died.iter().any(|sign| log.contains(sign)) {
        return exhausted();
    }
    let errors = messages(log, "error").take(MOST_ERRORS);
    let mut rejection = Rejection { errors: errors.map(|it| explained(it, source)).collect() };
    if rejection.errors.is_empty() {
        let summary =
            log.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or(log.trim());
        rejection = because(format!("the compiler stopped: {}", shorten(summary)));
    }
    let missing = messages(log, "warning").filter(|it| it.message.contains(MISSING_HEADER));
    rejection.errors.extend(missing.take(MOST_ERRORS).map(|missing| {
        let message = format!("this may be the cause: {}", missing.message);
        Diagnostic::fault(Verdict::CompileError, message).at(missing.line)
    }));
    rejection
}

/// The warnings of a compilation that succeeded.
pub(crate) fn warnings(log: &str, source: &Source) -> Vec<Diagnostic> {
    // With the host's code gone, what only the host used looks unused.
    let is_our_doing =
        |warning: &Diagnostic| source.host_names.is_some() && warning.message.contains("but never");
    let is_theirs = |warning: &Diagnostic| warning.line.is_some() && !is_our_doing(warning);
    let mut warnings: Vec<_> = messages(log, "warning").filter(is_theirs).collect();
    warnings.dedup();
    warnings.truncate(MOST_ERRORS);
    warnings
}

fn messages<'a>(log: &'a str, level: &'a str) -> impl Iterator<Item = Diagnostic> + 'a {
    let wanted =
        MESSAGE.captures_iter(log).filter(move |found| found[4].eq_ignore_ascii_case(level));
    wanted.map(move |found| {
        let line = found.get(2).or(found.get(3)).and_then(|line| line.as_str().parse().ok());
        let file = found[1].rsplit('/').next().unwrap_or_default();
        let message = found[5].split_once(" directive: ").map_or(&found[5], |(_, own)| own);
        let message = shorten(message.trim_end_matches("[-W#warnings]"));
        let (line, message) = match file.split_once('-').map_or(file, |(_, header)| header) {
            "kernel.cu" => (line, message),
            "__nv_name_map" => (None, format!("in --kernel: {message}")),
            header => (None, format!("{header}, line {}: {message}", line.unwrap_or(0))),
        };
        match level {
            "error" => Diagnostic::fault(Verdict::CompileError, message).at(line),
            _ => Diagnostic::warning("compiler", message).at(line),
        }
    })
}

/// An error without NVRTC's advice on its own options, and with the cause if that is our doing.
fn explained(mut error: Diagnostic, source: &Source) -> Diagnostic {
    if let Some((cause, _)) = error.message.split_once(" Consider using -default-device") {
        error.message = format!("{cause} Mark it `__global__` or `__device__`.");
    }
    let is_unknown = error.message.contains("undefined") || error.message.contains("undeclared");
    let name = error.message.split(['"', '\'']).nth(1).filter(|_| is_unknown);
    if let Some(name) =
        name.filter(|name| source.host_names.iter().flatten().any(|host| host == name))
    {
        error.message = format!(
            "`{name}` is host code, which a kernel cannot use; mark it `__device__`, or pass its value as an argument"
        );
    } else if name == Some("_Pragma0") {
        // Such a pragma could open a file, so it was renamed when the includes were resolved.
        error.message = "in an exercise, a macro cannot build the text of a `_Pragma`; \
                         write it out, as in `#pragma unroll 4` or `_Pragma(\"unroll 4\")`"
            .into();
    }
    error
}

fn shorten(message: &str) -> String {
    message.trim().chars().take(LONGEST_MESSAGE).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Includes;

    #[test]
    fn both_compilers_errors_land_on_the_users_line() {
        let log = "/kernel.cu(3): warning #177-D: unused\n/kernel.cu(7): error: identifier \"x\" is undefined\n    x;\n\
            kernel.cu:9:3: error: expected ';'\n./0-tile.cuh:2:1: fatal error: no\n";
        let rejection = rejection(log, &Source::new(String::new(), Includes::None));
        assert_eq!(
            rejection.to_string(),
            "line 7: identifier \"x\" is undefined\nline 9: expected ';'\ntile.cuh, line 2: no"
        );
    }
}
