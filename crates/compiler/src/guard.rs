//! Compiles in a child process with limits, since a few lines of C++ can take any amount of time
//! and memory.

use std::process::Command;

use anyhow::{Context, Result};
use launch::{Build, Rejection};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::worker::{answer_as_worker, ask_worker, ensure_no_tighter_limit};
use crate::{COMPILE_SECONDS, Compiled, Compiler, ReadVariables, Source, diagnostics};

/// What the child is asked to do.
#[derive(Serialize, Deserialize)]
enum Task {
    Compile,
    Build { kernel: Option<String> },
}

impl Compiler {
    /// Compiles untrusted source. `worker` must start a program that calls [`serve`].
    pub fn compile_guarded(&self, source: &Source, worker: Command) -> Result<Compiled> {
        self.ask(worker, source, Task::Compile)
    }

    /// [`build`](Self::build), within the same limits.
    pub fn build_guarded(
        &self,
        source: &Source,
        kernel: Option<&str>,
        worker: Command,
    ) -> Result<Result<Build, Rejection>> {
        self.ask(worker, source, Task::Build { kernel: kernel.map(String::from) })
    }

    fn ask<T: DeserializeOwned>(
        &self,
        worker: Command,
        source: &Source,
        task: Task,
    ) -> Result<Result<T, Rejection>> {
        let question = (self, source, task);
        let answer = ask_worker(worker, &question, COMPILE_SECONDS).context("cannot compile")?;
        let answer = answer.unwrap_or_else(|| Err(diagnostics::exhausted()));
        if answer.as_ref().is_err_and(diagnostics::is_exhausted) {
            ensure_no_tighter_limit(COMPILE_SECONDS).context("cannot compile")?;
        }
        Ok(answer)
    }
}

/// The child's side of [`Compiler::compile_guarded`].
pub fn serve(reader: ReadVariables) -> Result<()> {
    answer_as_worker(COMPILE_SECONDS, |(compiler, source, task): (Compiler, Source, Task)| {
        Ok(match task {
            Task::Compile => serde_json::to_value(compiler.compile(&source)?)?,
            Task::Build { kernel } => {
                serde_json::to_value(compiler.build(&source, kernel.as_deref(), reader)?)?
            }
        })
    })
}
