//! Picks the errors and warnings out of a compiler's log.

use diagnostic::{Diagnostic, Verdict};
use launch::Rejection;
use once_cell::sync::Lazy;
use regex_lite::Regex;

use super::{COMPILE_BYTES, COMPILE_SECONDS};
use crate::source::{MISSING_HEADER, Source, pattern};

const MOST_ERRORS: usize = 5;
const MOST_MESSAGES: usize = 1000;
const LONGEST_MESSAGE: usize = 400;

/// The file in which NVRTC names the instances that it is asked for. clang is told the same.
pub(crate) const INSTANCES_FILE: &str = "__nv_name_map";
const IN_AN_INSTANCE: &str = "in --kernel: ";

/// NVRTC and nvcc write `file(7): error: ...`, and clang and g++ `file:7:3: error: ...`.
static AT_A_LINE: Lazy<Regex> = Lazy::new(|| {
    let place = r"(?<file>\S.*?)(?:\(|:)(?<line>\d+)(?:\)|:\d+)?";
    let level = r"(?:catastrophic |fatal )?(?:[Ee]rror|(?<warning>[Ww]arning))(?: #\S+)?";
    pattern(&format!("^{place}: {level}: (?<text>.*)$"))
});
/// The assembler's and the linker's errors.
static ELSEWHERE: Lazy<Regex> = Lazy::new(|| {
    let linker = "(?:undefined reference to|multiple definition of) `.*?'";
    pattern(&format!("^ptxas.*?(?:error|fatal) *: (.*)$|({linker})"))
});

/// The errors and warnings in a log of NVRTC, of clang, or of nvcc and the programs under it. Each
/// is given once, with the path of its file as the log has it.
pub fn read_log(log: &str) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for message in log.lines().filter_map(read_line) {
        if all.len() < MOST_MESSAGES && !all.contains(&message) {
            all.push(message);
        }
    }
    all
}

fn read_line(line: &str) -> Option<Diagnostic> {
    let Some(found) = AT_A_LINE.captures(line) else {
        let found = ELSEWHERE.captures(line)?;
        return Some(error(found.get(1).or(found.get(2))?.as_str()));
    };
    let message = match found.name("warning") {
        Some(_) => Diagnostic::warning("compiler", &found["text"]),
        None => error(&found["text"]),
    };
    Some(Diagnostic { file: Some(found["file"].into()), ..message.at(found["line"].parse().ok()) })
}

fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::fault(Verdict::CompileError, message)
}

pub(crate) fn refuses_the_architecture(log: &str) -> bool {
    let refusals = [
        "invalid value for --gpu-architecture",
        "unsupported CUDA gpu architecture",
        "unknown target CPU",
    ];
    refusals.iter().any(|refusal| log.lines().next().unwrap_or_default().contains(refusal))
}

/// Whether an instance of a template could not even be named.
pub(crate) fn is_about_an_instance(rejection: &Rejection) -> bool {
    rejection.errors.iter().any(|error| error.message.starts_with(IN_AN_INSTANCE))
}

pub(crate) fn exhausted() -> Rejection {
    // A page has its own limit on time, and its own words for it.
    let has_a_clock = !cfg!(target_family = "wasm");
    let time = if has_a_clock { format!("{COMPILE_SECONDS} seconds and ") } else { String::new() };
    because(format!(
        "the compiler crashed or passed its limit of {time}{} MiB; \
         look for runaway templates, macros or unrolling",
        COMPILE_BYTES >> 20
    ))
}

pub(crate) fn is_exhausted(rejection: &Rejection) -> bool {
    rejection.errors == exhausted().errors
}

fn because(message: String) -> Rejection {
    Rejection { errors: vec![error(message)] }
}

/// The errors of a compilation that failed.
pub(crate) fn rejection(log: &str, source: &Source) -> Rejection {
    let died = ["out of memory", "unable to execute command", "Stack dump:"];
    if log.trim().is_empty() || died.iter().any(|sign| log.contains(sign)) {
        return exhausted();
    }
    let errors = messages(log, Verdict::CompileError).take(MOST_ERRORS);
    let mut rejection = Rejection { errors: errors.map(|it| explained(it, source)).collect() };
    if rejection.errors.is_empty() {
        let summary =
            log.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or(log.trim());
        rejection = because(format!("the compiler stopped: {}", shorten(summary)));
    }
    let missing = messages(log, Verdict::Ok).filter(|it| it.message.contains(MISSING_HEADER));
    rejection.errors.extend(missing.take(MOST_ERRORS).map(|missing| {
        error(format!("this may be the cause: {}", missing.message)).at(missing.line)
    }));
    rejection
}

/// The warnings of a compilation that succeeded.
pub(crate) fn warnings(log: &str, source: &Source) -> Vec<Diagnostic> {
    // With the host's code gone, what only the host used looks unused.
    let is_our_doing =
        |warning: &Diagnostic| source.host_names.is_some() && warning.message.contains("but never");
    let is_theirs = |warning: &Diagnostic| warning.line.is_some() && !is_our_doing(warning);
    messages(log, Verdict::Ok).filter(is_theirs).take(MOST_ERRORS).collect()
}

/// The errors or the warnings, told by the names that the user knows. A warning leaves `ok`.
fn messages(log: &str, verdict: Verdict) -> impl Iterator<Item = Diagnostic> {
    read_log(log).into_iter().filter(move |it| it.verdict() == verdict).map(|found| {
        let file = found.file.as_deref().and_then(|path| path.rsplit('/').next());
        let message = found.message.split_once(" directive: ").map_or(&*found.message, |it| it.1);
        let message = shorten(message.trim_end_matches("[-W#warnings]"));
        let (line, message) = match file.map(|it| it.split_once('-').map_or(it, |it| it.1)) {
            Some("kernel.cu") | None => (found.line, message),
            Some(INSTANCES_FILE) => (None, format!("{IN_AN_INSTANCE}{message}")),
            Some(header) => {
                (None, format!("{header}, line {}: {message}", found.line.unwrap_or(0)))
            }
        };
        Diagnostic { file: None, line, message, ..found }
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
            "`{name}` is host code, which a kernel cannot use; mark it `__device__`, or pass its \
             value as an argument"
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
        let log = "/kernel.cu(3): warning #177-D: unused\n/kernel.cu(7): error: identifier \"x\" \
            is undefined\n    x;\n\
            kernel.cu:9:3: error: expected ';'\n./0-tile.cuh:2:1: fatal error: no\n";
        let rejection = rejection(log, &Source::new(String::new(), Includes::None));
        assert_eq!(
            rejection.to_string(),
            "line 7: identifier \"x\" is undefined\nline 9: expected ';'\ntile.cuh, line 2: no"
        );
    }

    #[test]
    fn the_messages_of_nvcc_and_of_the_programs_under_it_are_read_once_each() {
        let log = "my sum.cu(7): warning #177-D: variable n was never referenced\n    int n;\n\
            my sum.cu(7): warning #177-D: variable n was never referenced\n\
            C:\\a.cu:2:10: fatal error: timer.h: No such file or directory\n\
            ptxas error   : Entry function 'k' uses too much shared data\n\
            /usr/bin/ld: a.cu:9: undefined reference to `helper(int)'\n";
        let read: Vec<_> = read_log(log).iter().map(|it| format!("{}: {it}", it.kind)).collect();
        let expected = [
            "compiler: my sum.cu, line 7: variable n was never referenced",
            "compile-error: C:\\a.cu, line 2: timer.h: No such file or directory",
            "compile-error: Entry function 'k' uses too much shared data",
            "compile-error: undefined reference to `helper(int)'",
        ];
        assert_eq!(read, expected);
    }
}
