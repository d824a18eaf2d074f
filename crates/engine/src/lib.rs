//! The checker, the estimate and the exercise judge, as the book's pages run them.
//!
//! An [`Engine`] takes a request as JSON and gives its answer as JSON. `book/editor/engine` has the
//! types of both, and builds this crate as WebAssembly. Nothing is judged here: this crate only
//! calls what the `episodes` command calls, on files that are in memory.

#[cfg(target_family = "wasm")]
mod browser;
mod builds;
mod exercises;
mod files;
mod kernels;
mod report;
mod request;

use std::sync::Arc;

use anyhow::{Context, Result};
use checker::Checked;
use checker::trace::Cell;
use kernel_file::Builder;
use serde::Serialize;
use serde_json::{Value, to_value};

use builds::Builds;
use report::Report;
use request::{Request, Work};

/// What the engine is busy with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The compiler runs.
    Compiling,
    /// The kernel runs on the simulator.
    Checking,
    /// Its time is estimated.
    Estimating,
    /// A warp or a cell is followed.
    Tracing,
}

/// Answers requests. It remembers some work, but no answer depends on an earlier request.
pub struct Engine {
    builds: Builds,
    announce: fn(Stage),
    /// A reader who has a report asks for one warp or cell of it after another.
    latest: Option<(Work, Arc<Checked>)>,
}

impl Engine {
    /// `announce` is called as each stage begins.
    pub fn new(builder: Builder, announce: fn(Stage)) -> Self {
        Self { builds: Builds::new(builder, announce), announce, latest: None }
    }

    /// An error is a request that has no answer. A kernel that is at fault has one: its verdict.
    pub fn ask(&mut self, request: &str) -> Result<Value> {
        let mut request: Request =
            serde_json::from_str(request).context("the request cannot be read")?;
        self.builds.begin(request.take_prepared());
        Ok(match request {
            Request::Check { kernel } => {
                let (checked, report) = kernels::report(&kernel, &self.builds, self.announce)?;
                self.latest = Some((Work::Kernel(kernel), Arc::new(checked)));
                to_value::<Report>(report)?
            }
            Request::Judge { attempt } => {
                let mark = exercises::mark(&attempt, &self.builds, self.announce)?;
                self.latest = mark.judgement.checked.clone().map(|it| (Work::Attempt(attempt), it));
                to_value(exercises::Judged::new(&mark)?)?
            }
            Request::Warp { work, block, warp } => {
                to_value(self.latest_check(work)?.tracer()?.warp(block, warp)?)?
            }
            Request::Cell { work, row, col } => {
                let trace = self.latest_check(work)?.tracer()?.cell(Cell { row, col })?;
                to_value(report::WithText::new(trace))?
            }
            Request::Sets {} => to_value(exercises::sets())?,
            Request::Exercises { set } => to_value(exercises::tasks(&set)?)?,
            Request::Folder { set, files } => to_value(exercises::folder(&set, files)?)?,
            Request::Prepare { work } => {
                match &work {
                    Work::Kernel(kernel) => kernels::compile(kernel, &self.builds)?,
                    Work::Attempt(attempt) => exercises::compile(attempt, &self.builds)?,
                }
                to_value(self.builds.used())?
            }
        })
    }

    /// The check that a work's report is about.
    fn latest_check(&mut self, work: Work) -> Result<Arc<Checked>> {
        let checked = match (&self.latest, &work) {
            (Some((latest, checked)), _) if *latest == work => checked.clone(),
            (_, Work::Kernel(kernel)) => {
                Arc::new(kernels::check(kernel, &self.builds, self.announce)?.checked)
            }
            (_, Work::Attempt(attempt)) => {
                let mark = exercises::mark(attempt, &self.builds, self.announce)?;
                mark.judgement.checked.context("the kernel did nothing that could be followed")?
            }
        };
        self.latest = Some((work, checked.clone()));
        (self.announce)(Stage::Tracing);
        Ok(checked)
    }
}
