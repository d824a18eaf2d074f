//! The browser's clang, run by Node.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result};
use compiler::{ClangAnswer, ClangRequest};

/// One process serves all tests, and ends when its input closes.
static NODE: LazyLock<Mutex<(ChildStdin, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    #[expect(clippy::zombie_processes, reason = "it lives as long as the tests do")]
    let node = Command::new("node")
        .args(["--import", "tsx", "compiler/serve.ts"])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../book/editor"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("these tests need Node");
    Mutex::new((node.stdin.unwrap(), BufReader::new(node.stdout.unwrap())))
});

pub fn run_clang(request: &ClangRequest) -> Result<ClangAnswer> {
    let (input, output) = &mut *NODE.lock().unwrap();
    let mut answer = String::new();
    writeln!(input, "{}", serde_json::to_string(request)?)?;
    output.read_line(&mut answer)?;
    serde_json::from_str(&answer).context("clang did not answer; run `npm ci` in book/editor")
}
