//! The engine as the pages have it, run by Node.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::{Answer, root};

pub struct Browser(Child);

impl Browser {
    pub fn start(engine: &Path) -> Result<Self> {
        let mut node = Command::new("node");
        node.args(["--import", "tsx", "parity/serve.ts"]).arg(std::path::absolute(engine)?);
        node.current_dir(root().join("book/editor")).stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(Self(node.spawn().context("cannot start Node")?))
    }

    pub fn ask(&mut self, request: &str) -> Result<Answer> {
        let pipes = self.0.stdin.as_mut().zip(self.0.stdout.as_mut());
        let ((input, output), mut answer) = (pipes.context("no pipes")?, String::new());
        writeln!(input, "{request}")?;
        // Node prints nothing more until it is asked again, so no byte is left in this buffer.
        BufReader::new(output).read_line(&mut answer)?;
        serde_json::from_str(&answer).context("the engine stopped; its errors are above")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes its input, and then it ends.
        self.0.wait().ok();
    }
}
