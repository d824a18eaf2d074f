//! From an address in the program to a line of its source, with binutils' `addr2line`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::CallSite;
use compiler::nvcc::Nvcc;

/// More than any source file that a person wrote.
const LONGEST_FILE: usize = 64 << 20;

type Place = (PathBuf, u32);

pub struct LineFinder {
    addr2line: Child,
    answers: BufReader<ChildStdout>,
    places: HashMap<u64, Option<Place>>,
    sites: HashMap<Vec<u64>, Option<CallSite>>,
}

impl LineFinder {
    pub fn of(program: &Path) -> Option<Self> {
        let mut command = Command::new("addr2line");
        command
            .arg("-e")
            .arg(program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut addr2line = command.spawn().ok()?;
        let answers = BufReader::new(addr2line.stdout.take()?);
        Some(Self { addr2line, answers, places: HashMap::new(), sites: HashMap::new() })
    }

    /// The innermost line that the user wrote.
    pub fn call_site(&mut self, return_addresses: &[u64], nvcc: &Nvcc) -> Option<CallSite> {
        if let Some(known) = self.sites.get(return_addresses) {
            return known.clone();
        }
        // A return address is that of the instruction after the call.
        let places: Vec<_> =
            return_addresses.iter().filter_map(|address| self.place(address - 1)).collect();
        // A launch goes through code that nvcc made, and through a function on the kernel's first line.
        let is_made_by_nvcc = |(file, _): &Place| file.to_string_lossy().ends_with(".stub.c");
        let first = places.iter().rposition(is_made_by_nvcc).map_or(0, |last| last + 2);
        let own =
            places.into_iter().skip(first).find(|(file, _)| file.is_file() && !nvcc.owns(file));
        let site = own.map(|(file, line)| CallSite {
            text: line_of(&file, line).unwrap_or_default(),
            file,
            line,
        });
        self.sites.insert(return_addresses.into(), site.clone());
        site
    }

    fn place(&mut self, address: u64) -> Option<Place> {
        let ask = || {
            writeln!(self.addr2line.stdin.as_ref()?, "{address:#x}").ok()?;
            let mut answer = String::new();
            self.answers.read_line(&mut answer).ok()?;
            let (file, rest) = answer.rsplit_once(':')?;
            let line = rest.split_whitespace().next()?.parse().ok().filter(|&line| line > 0)?;
            Some((file.into(), line))
        };
        self.places.entry(address).or_insert_with(ask).clone()
    }
}

impl Drop for LineFinder {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.addr2line.wait().ok();
    }
}

pub fn text_of(file: &Path) -> Option<String> {
    compiler::source::read_text(file, LONGEST_FILE).ok()
}

pub fn line_of(file: &Path, line: u32) -> Option<String> {
    Some(text_of(file)?.lines().nth(line.checked_sub(1)? as usize)?.into())
}

/// A path as the user would write it from here.
pub fn short_name(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or(file.into());
    let here = std::env::current_dir().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(&file).display().to_string()
}
