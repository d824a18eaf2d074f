//! Compiles in a child process with limits, since a few lines of C++ can take any amount of time
//! and memory.

use std::process::Command;

use anyhow::{Context, Result};
use launch::{Build, Rejection};

use crate::worker::{answer_as_worker, ask_worker, ensure_no_tighter_limit};
use crate::{COMPILE_SECONDS, Compiler, ReadVariables, Source, diagnostics};

impl Compiler {
    /// [`build`](Self::build), for untrusted source. `worker` must start a program that calls
    /// [`serve`].
    pub fn build_guarded(
        &self,
        source: &Source,
        kernel: Option<&str>,
        worker: Command,
    ) -> Result<Result<Build, Rejection>> {
        let question = (self, source, kernel);
        let answer = ask_worker(worker, &question, COMPILE_SECONDS).context("cannot compile")?;
        let answer = answer.unwrap_or_else(|| Err(diagnostics::exhausted()));
        if answer.as_ref().is_err_and(diagnostics::is_exhausted) {
            ensure_no_tighter_limit(COMPILE_SECONDS).context("cannot compile")?;
        }
        Ok(answer)
    }
}

/// The child's side of [`Compiler::build_guarded`].
pub fn serve(reader: ReadVariables) -> Result<()> {
    type Asked = (Compiler, Source, Option<String>);
    answer_as_worker(COMPILE_SECONDS, |(compiler, source, kernel): Asked| {
        compiler.build(&source, kernel.as_deref(), reader)
    })
}
