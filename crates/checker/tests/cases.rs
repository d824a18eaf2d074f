//! Every kernel in `tests/cases`, through both compilers.
//!
//! With the pinned NVRTC, the whole report on each file must also match the `.txt` beside it, so
//! that wrong advice shows in a diff. `.ci/renew` writes those again.

#[path = "support/command.rs"]
mod command;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checker::Checked;
use compiler::Compiler;
use kernel_file::Builder;
use serde::Deserialize;
use snapbox::{Assert, Data};

const NVRTC: Builder = |source, kernel| nvrtc()?.build(source, kernel, kernel_file::READ_VARIABLES);
const CLANG: Builder =
    |source, kernel| Compiler::clang()?.build(source, kernel, kernel_file::READ_VARIABLES);

/// A row of `cases.csv`. Its README says what each column means.
#[derive(Deserialize)]
struct Case {
    file: String,
    options: String,
    verdict: String,
    warns: String,
    mentions: String,
    only: String,
}

fn nvrtc() -> Result<Compiler> {
    Compiler::installed_nvrtc()?.map_or_else(Compiler::pinned_nvrtc, Ok)
}

fn cases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

fn rows<T: serde::de::DeserializeOwned>(file: &str) -> Vec<T> {
    let reader = csv::Reader::from_path(cases_folder().join(file)).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

fn check(file: &str, options: &str, builder: Builder) -> Result<Checked> {
    let path = cases_folder().join(file);
    command::check_in(&path.with_file_name(""), &path, options, builder)
}

impl Case {
    /// The whole report, and what about it is not as the row says.
    fn run(&self, builder: Builder) -> (String, Option<&'static str>) {
        let result = check(&self.file, &self.options, builder);
        let (verdict, report, json) = match &result {
            Ok(it) => {
                (it.verdict.to_string(), it.to_string(), serde_json::to_string_pretty(it).unwrap())
            }
            Err(why) => ("refused".into(), format!("error: {why:#}"), String::new()),
        };
        let folder = cases_folder().join(&self.file).with_file_name("");
        let report = anstream::adapter::strip_str(&report).to_string();
        let report = report.replace(&*folder.to_string_lossy(), "");

        let source = std::fs::read_to_string(cases_folder().join(&self.file)).unwrap();
        let is_marked =
            |line: u32| source.lines().nth(line as usize - 1).unwrap().ends_with("// <-");
        let first_line = result.as_ref().ok().and_then(|it| it.findings.first()?.line);
        let warns = result.as_ref().is_ok_and(|it| !it.warnings.is_empty());
        let complaints = [
            (!self.verdict.split('|').any(|it| it == verdict), "the verdict"),
            (!self.warns.is_empty() && warns != (self.warns == "yes"), "the warnings"),
            (
                !report.contains(&self.mentions) && !json.contains(&self.mentions),
                "what it mentions",
            ),
            (source.contains("// <-") && !first_line.is_some_and(is_marked), "the line"),
        ];
        (report, complaints.into_iter().find_map(|(is_wrong, what)| is_wrong.then_some(what)))
    }
}

/// It gives all reports on each file.
fn run_all(compiler: &str, builder: Builder) -> BTreeMap<String, String> {
    let cases: Vec<Case> = rows("cases.csv");
    assert!(cases.len() > 150);
    let (mut reports, mut failures) = (BTreeMap::<_, String>::new(), Vec::new());
    for case in cases.iter().filter(|case| case.only.is_empty() || case.only == compiler) {
        let (report, complaint) = case.run(builder);
        let name = case.file.rsplit('/').next().unwrap();
        let command = format!("$ episodes check {name} {}", case.options);
        let text = format!("{}\n{report}\n\n", command.trim_end());
        failures.extend(complaint.map(|what| format!("{what} is not as expected:\n{text}")));
        *reports.entry(case.file.clone()).or_default() += &text;
    }
    assert!(failures.is_empty(), "{}", failures.concat());
    reports
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_every_verdict_and_report() {
    let reports = run_all("nvrtc", NVRTC);
    // Another release makes other code, and so other counts.
    if nvrtc().unwrap().path() == Compiler::pinned_nvrtc().unwrap().path() {
        for (file, report) in reports {
            let snapshot = Data::read_from(&cases_folder().join(file).with_extension("txt"), None);
            Assert::new()
                .action_env("SNAPSHOTS")
                .eq(report.trim_end().to_owned() + "\n", snapshot.raw());
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn clang_gives_every_verdict() {
    assert!(run_all("clang", CLANG).len() > 100);
}

#[test]
#[ignore = "needs NVRTC"]
fn the_counters_are_the_hardwares() {
    let measured: Vec<BTreeMap<String, String>> = rows("counters.csv");
    assert!(measured.len() > 25);
    for row in measured {
        let counters = check(&row["file"], &row["options"], NVRTC).unwrap().counters;
        let agree = counters.named().iter().all(|(name, total)| total.to_string() == row[*name]);
        assert_eq!(agree, row["model_differs"].is_empty(), "{}: {counters:?}", row["file"]);
    }
}
