//! Puts the same requests to the engine twice: here with NVRTC, and as WebAssembly in Node with the
//! browser's clang. Every case of the checker must get the same verdict. So must every episode and
//! exercise, and those that are sound must get the same counters and points too.

mod browser;
mod works;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow};
use clap::Parser;
use compiler::Compiler;
use engine::Engine;
use kernel_file::Builder;
use serde_json::{Value, json};

use browser::Browser;
use works::Work;

/// Each takes a core, and has its own Node, which needs some seconds to warm up.
const WORKERS: usize = 2;

const NVRTC: Builder =
    |source, kernel| Compiler::pinned_nvrtc()?.build(source, kernel, kernel_file::READ_VARIABLES);

/// What the engine gives, or why it refuses.
type Answer = Result<Value, String>;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// The built engine.wasm
    engine: PathBuf,
    /// Compare only what has this in its name
    #[arg(default_value = "")]
    filter: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

fn main() -> Result<ExitCode> {
    let Options { engine, filter } = Options::parse();
    let mut works = works::all()?;
    works.retain(|work| work.name.contains(&filter));
    let waiting = Mutex::new(works.iter());
    let differences = thread::scope(|scope| {
        let next = || waiting.lock().ok()?.next();
        let compare = move |engine| compare(std::iter::from_fn(next), engine);
        let workers = [&engine; WORKERS].map(|engine| scope.spawn(move || compare(engine)));
        let counts = workers.map(|it| it.join().unwrap_or_else(|_| Err(anyhow!("it panicked"))));
        counts.into_iter().sum::<Result<usize>>()
    })?;
    terminal::print(format_args!("{} of {} agree", works.len() - differences, works.len()))?;
    Ok(if differences == 0 && !works.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints each difference, and counts them.
fn compare<'a>(works: impl Iterator<Item = &'a Work>, engine: &Path) -> Result<usize> {
    let (mut native, mut browser) = (Engine::new(NVRTC, |_| {}), Browser::start(engine)?);
    let mut differences = 0;
    for work in works {
        let (request, start) = (work.request.to_string(), Instant::now());
        // The checker's own tests hold NVRTC to a case's verdict, so that need not run again.
        let expected = match work.verdicts.as_deref().filter(|verdicts| !verdicts.contains('|')) {
            Some("refused") => Err("the case says so".into()),
            Some(verdict) => Ok(json!({ "check": { "verdict": verdict } })),
            None => native.ask(&request).map_err(|why| format!("{why:#}")),
        };
        let found = browser.ask(&request)?;
        terminal::print(format_args!("{:5.1} s  {}", start.elapsed().as_secs_f64(), work.name))?;
        let [native, in_browser] = [&expected, &found].map(|answer| essence(work, answer));
        let problem = if expected.is_err() && work.verdicts.is_none() {
            "NVRTC's side refuses it"
        } else if native != in_browser {
            "the two differ"
        } else {
            continue;
        };
        differences += 1;
        terminal::print(format_args!(
            "{}: {problem}\n  NVRTC:   {native}{}\n  browser: {in_browser}{}",
            work.name,
            explanation(&expected),
            explanation(&found)
        ))?;
    }
    Ok(differences)
}

/// The part of an answer that must be the same on both sides.
fn essence(work: &Work, answer: &Answer) -> String {
    let Ok(answer) = answer else { return "refused".into() };
    let check = check_in(answer);
    let mut essence = check["verdict"].to_string();
    if let Some(points) = answer["points"].as_f64() {
        let soundness = if answer["failure"].is_null() { "sound" } else { "unsound" };
        essence += &format!(", {soundness}, {points} points");
    }
    if work.has_counters && check["verdict"] == "ok" {
        essence += &format!(", {}", check["counters"]);
    }
    essence
}

fn explanation(answer: &Answer) -> String {
    let why = match answer {
        Ok(answer) => check_in(answer)["findings"][0]["message"].as_str(),
        Err(why) => Some(why.as_str()),
    };
    why.and_then(|why| why.lines().next()).map_or(String::new(), |why| format!(": {why}"))
}

/// An exercise's answer has a report inside it.
fn check_in(answer: &Value) -> &Value {
    &answer.get("report").unwrap_or(answer)["check"]
}
