//! A clang that the host brings. The one that runs in a browser has no back end for GPUs, so it
//! stops at LLVM IR.

use anyhow::Result;
use diagnostic::{Diagnostic, Verdict};
use launch::Rejection;
use serde::{Deserialize, Serialize};
use translate::{Refusal, Target};

use super::{SHARED_OPTIONS, files, optimisation, ptx_version};
use crate::Job;

/// The release whose options are given here, and whose IR the translator reads.
pub(crate) const VERSION: &str = "22";

/// `-cc1` is the compiler proper. The driver in front of it would start it as a second process.
const OPTIONS: &str = "-cc1 -triple nvptx64-nvidia-cuda -fcuda-is-device -emit-llvm \
    -debug-info-kind=line-tables-only -relaxed-aliasing -ffp-contract=on -fno-threadsafe-statics \
    -ferror-limit 19 -disable-free -disable-llvm-verifier -discard-value-names";

/// With no back end, the optimiser does not know that the code is for a GPU. These settings bring
/// it close to NVRTC. `book/editor/parity` tests them.
const TUNING: [&str; 8] = [
    // A GPU counts in 32 bits.
    "indvars-widen-indvars=false",
    // A warp would run code twice if it were copied into both sides of a branch. The second
    // setting must not be 0, which crashes clang.
    "jump-threading-threshold=0",
    "unswitch-threshold=1",
    // A loop of unknown length makes four trips at a time. That changes which lanes load together.
    "unroll-runtime",
    "unroll-max-count=4",
    "unroll-partial-threshold=300",
    "unroll-max-upperbound=0",
    "scev-cheap-expansion-budget=20",
];

/// Runs clang once. An error means that it could not be run.
pub type RunClang = fn(&ClangRequest) -> Result<ClangAnswer>;

/// One run of clang.
#[derive(Debug, Serialize)]
pub struct ClangRequest {
    /// Its command line, after its own name.
    pub arguments: Vec<String>,
    /// The name and the text of each file in its working folder.
    pub files: Vec<(String, String)>,
}

/// What clang printed.
#[derive(Debug, Deserialize)]
pub struct ClangAnswer {
    /// Its standard output, if it succeeded.
    pub ir: Option<String>,
    /// Its standard error. It is empty if clang crashed.
    pub log: String,
}

/// The PTX, if there is any, and the log.
///
/// What cannot be translated is an error, which ends the whole build. A build that went on without
/// its unoptimised PTX would miss faults.
pub(crate) fn compile(run: RunClang, job: Job) -> Result<(Option<String>, String)> {
    let architecture = &job.source.settings.architecture;
    let (level, feature) = (optimisation(job), ptx_version(architecture.suffix()));
    let tuning = TUNING.map(|setting| format!("-mllvm -{setting}")).join(" ");
    let arguments = format!(
        "{OPTIONS} {tuning} {level} -target-cpu {architecture} -target-feature {feature} \
         {SHARED_OPTIONS}"
    );
    let arguments = arguments.split_whitespace().map(String::from).collect();
    let ClangAnswer { ir, log } = run(&ClangRequest { arguments, files: files(job) })?;
    let version = if architecture.number() <= 90 { "8.0" } else { "8.8" };
    let target = Target { architecture: &architecture.to_string(), version };
    Ok((ir.map(|ir| translate::to_ptx(&ir, target)).transpose()?, log))
}

/// Turns the translator's refusal into the verdict `unsupported`. Other errors stay errors.
pub(crate) fn as_rejection<T>(error: anyhow::Error) -> Result<Result<T, Rejection>> {
    let refusal: Refusal = error.downcast()?;
    let message = format!("{refusal}; `episodes check` on your own computer may take it");
    let line = refusal.place.filter(|(file, _)| file == "kernel.cu").map(|(_, line)| line);
    let error = Diagnostic::fault(Verdict::Unsupported, message).at(line);
    Ok(Err(Rejection { errors: vec![error] }))
}
