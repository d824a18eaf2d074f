//! nvcc's command line, taken apart far enough to change some options and pass on the rest.

use std::ffi::OsString;
use std::path::Path;

use launch::Architecture;

/// Each option that takes a value: its short name, and its long one.
const WITH_VALUES: &str = "
    o:output-file include:pre-include l:library D:define-macro U:undefine-macro I:include-path
    isystem:system-include L:library-path odir:output-directory ccbin:compiler-bindir
    arbin:archiver-binary cudart:cudart cudadevrt:cudadevrt ldir:libdevice-directory
    target-dir:target-directory opt-info:optimization-info O:optimize Ofc:Ofast-compile dopt:dopt
    ftemplate-backtrace-limit:ftemplate-backtrace-limit ftemplate-depth:ftemplate-depth x:x std:std
    m:machine Xcompiler:compiler-options Xlinker:linker-options Xarchive:archive-options
    Xptxas:ptxas-options Xnvlink:nvlink-options Xcudafe:cudafe-options Xcicc:cicc-options
    Xfatbin:fatbin-options t:threads split-compile:split-compile keep-dir:keep-dir time:time
    run-args:run-args MF:dependency-output MT:dependency-target-name arch:gpu-architecture
    code:gpu-code gencode:generate-code rdc:relocatable-device-code e:entries
    maxrregcount:maxrregcount ftz:ftz prec-div:prec-div prec-sqrt:prec-sqrt fmad:fmad
    default-stream:default-stream Werror:Werror diag-error:diag-error diag-suppress:diag-suppress
    diag-warn:diag-warn compress-mode:compress-mode optf:options-file frandom-seed:frandom-seed
    static-global-template-stub:static-global-template-stub";
/// The same for the options without a value that anybody here asks about.
const FLAGS: &str = "
    c:compile dc:device-c dw:device-w dlink:device-link lib:lib shared:shared run:run ptx:ptx
    cubin:cubin fatbin:fatbin cuda:cuda optix-ir:optix-ir E:preprocess M:generate-dependencies
    MM:generate-nonsystem-dependencies G:device-debug dlto:dlink-time-opt lto:lto
    src-in-ptx:source-in-ptx keep:keep save-temps:save-temps V:version h:help";

/// CUDA 13 compiles for nothing older.
const OLDEST_ARCHITECTURE: u32 = 75;

/// One option with its value, or one input file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// The option's short name, as in `arch`. It is empty for a file.
    pub name: String,
    /// The option's value, or the file.
    pub value: OsString,
    /// As it was written.
    pub written: Vec<OsString>,
}

/// A command line for nvcc.
#[derive(Debug, Clone, Default)]
pub struct Arguments(pub Vec<Word>);

fn short_name(table: &'static str, written: &str) -> Option<&'static str> {
    let mut names = table.split_whitespace().filter_map(|names| names.split_once(':'));
    let is_it = |(short, long): &(&str, &str)| {
        written.strip_prefix("--") == Some(long) || written.strip_prefix('-') == Some(short)
    };
    names.find(is_it).map(|(short, _)| short)
}

impl Arguments {
    /// Whatever is not understood is kept as it is, for nvcc to judge.
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Self {
        let (mut words, mut parsed) = (words.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let (text, mut written) = (word.to_string_lossy().into_owned(), vec![word.clone()]);
            let (head, inline) = text.split_once('=').map_or((&*text, None), |(a, b)| (a, Some(b)));
            let (name, value) = match (short_name(WITH_VALUES, head), inline) {
                _ if !text.starts_with('-') => ("", word),
                (Some(name), Some(value)) => (name, value.into()),
                (Some(name), None) => {
                    written.extend(words.next());
                    (name, written.get(1).cloned().unwrap_or_default())
                }
                _ if text.starts_with("-I") || text.starts_with("-D") => {
                    (&text[1..2], text[2..].into())
                }
                _ => (short_name(FLAGS, &text).unwrap_or(&text), OsString::new()),
            };
            parsed.push(Word { name: name.into(), value, written });
        }
        Self(parsed)
    }

    /// The options with any of these short names, which are set apart by spaces.
    pub fn named(&self, names: &'static str) -> impl Iterator<Item = &Word> {
        self.0.iter().filter(move |word| word.is_one_of(names))
    }

    /// Whether there is any such option.
    pub fn has(&self, names: &'static str) -> bool {
        self.named(names).next().is_some()
    }

    /// The input files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|word| word.name.is_empty()).map(|word| Path::new(&word.value))
    }

    /// The architecture whose code a device would take: the newest that is no newer than itself,
    /// or else the oldest. `None` if none is named, as with `native` and `all`.
    pub fn architecture_for(&self, device: u32) -> Option<Architecture> {
        let named: Vec<_> = self.named("arch gencode").filter_map(Word::architecture).collect();
        let fitting = named.iter().filter(|it| it.number() <= device).max_by_key(|it| it.number());
        let chosen = fitting.or(named.iter().min_by_key(|it| it.number()))?.clone();
        Some(if chosen.number() < OLDEST_ARCHITECTURE { Architecture::default() } else { chosen })
    }
}

impl Word {
    /// Whether it is an option with any of these short names.
    pub fn is_one_of(&self, names: &str) -> bool {
        names.split_whitespace().any(|name| name == self.name)
    }

    /// Whether it asks for an architecture that no release of nvcc has had, as `-arch=sm_foo` does.
    pub fn is_unknown_architecture(&self) -> bool {
        self.is_one_of("arch gencode")
            && self.architecture().is_none()
            && !["native", "all", "all-major"].iter().any(|name| self.value == *name)
    }

    /// The first architecture that an `-arch` or a `-gencode` names.
    fn architecture(&self) -> Option<Architecture> {
        let value = self.value.to_string_lossy();
        let value = value.split_once("arch=").map_or(&*value, |(_, rest)| rest);
        let name = value.split(',').next()?.trim_matches(['"', '\\']);
        let (_, suffix) = name.split_once('_')?;
        let is_too_old_to_parse = matches!(suffix.parse(), Ok(10..50));
        if is_too_old_to_parse { Some(Architecture::default()) } else { suffix.parse().ok() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn a_value_is_not_taken_for_a_file() {
        let line = "-O3 -o out -Xcompiler -Wall a.cu -Iinc --default-stream per-thread -DN=4 b.o";
        let arguments = parse(line);
        assert_eq!(arguments.files().collect::<Vec<_>>(), ["a.cu", "b.o"].map(Path::new));
        let values: Vec<_> = arguments.named("I D o").map(|word| &word.value).collect();
        assert_eq!(values, ["out", "inc", "N=4"]);
    }

    #[test]
    fn the_device_takes_the_newest_code_that_it_can() {
        for (line, chosen) in [
            ("-arch=sm_80", Some("sm_80")),
            ("--gpu-architecture compute_90a", Some("sm_90a")),
            ("-arch sm_35", Some("sm_75")),
            (
                "-gencode arch=compute_61,code=sm_61 -gencode=arch=compute_86,code=sm_86",
                Some("sm_86"),
            ),
            ("--generate-code=arch=compute_120,code=[compute_120,sm_120]", Some("sm_120")),
            ("-arch=lto_80", Some("sm_80")),
            ("-arch=native", None),
        ] {
            assert!(!parse(line).0.iter().any(Word::is_unknown_architecture), "{line}");
            let found = parse(line).architecture_for(90).map(|it| it.to_string());
            assert_eq!(found.as_deref(), chosen, "{line}");
        }
    }

    #[test]
    fn a_mistyped_architecture_is_unknown() {
        for line in ["-arch=sm_foo", "-arch=sm_", "-arch=sm80", "-gencode arch=compute_,code=sm_"] {
            assert!(parse(line).0[0].is_unknown_architecture(), "{line}");
        }
    }
}
