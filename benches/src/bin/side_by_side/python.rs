//! The peers of part two. They are reached through PyTorch, so a Python program times them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use checker::{Plan, Work, Workload};
use common::gpu::Timing;
use serde::Deserialize;
use tempfile::TempDir;

const PROGRAM: &str = "arithmetic.py";
const FILES: [(&str, &str); 2] = [
    (PROGRAM, include_str!("../../../peers/arithmetic.py")),
    ("cub.cu", include_str!("../../../peers/cub.cu")),
];

/// The running program. It uses the card only while it answers.
pub struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// The release of PyTorch, once it has answered.
    pub through: Option<String>,
    _files: TempDir,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    seconds: Vec<f64>,
    left_out: Option<String>,
    through: String,
}

impl Python {
    /// Starts it. It loads PyTorch and compiles CUB while we time our own kernels.
    pub fn start() -> Result<Self> {
        let files = tempfile::tempdir()?;
        FILES.iter().try_for_each(|(name, text)| fs::write(files.path().join(name), text))?;
        let mut command = Command::new("python3");
        command.arg(files.path().join(PROGRAM)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot run python3; install it, with PyTorch")?;
        let answers = BufReader::new(child.stdout.take().context("it has no output")?);
        Ok(Self { child, answers, through: None, _files: files })
    }

    /// Validates and times the peer with this name, on the same job as `plan`.
    pub fn time(&mut self, name: &str, plan: &Plan, workload: &dyn Workload) -> Result<Timing> {
        let answer = self.ask(name, plan).context("python3 has stopped; is PyTorch installed?")?;
        self.through = Some(answer.through);
        if let Some(why) = answer.left_out {
            bail!(why);
        }
        Ok(match workload.work(plan) {
            Work::Bytes(bytes) => Timing::of(answer.seconds, bytes as usize),
            Work::Operations(count) => {
                Timing::of(answer.seconds, plan.bytes() as usize).with_operations(count)
            }
        })
    }

    fn ask(&mut self, name: &str, plan: &Plan) -> Result<Answer> {
        let request = serde_json::json!([name, plan.shape.rows, plan.shape.cols]);
        writeln!(self.child.stdin.as_ref().context("it has no input")?, "{request}")?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, and that ends it.
        _ = self.child.wait();
    }
}
