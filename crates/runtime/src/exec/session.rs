//! Runs the program, and plays the GPU for each of its processes until it ends.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Card, Log};
use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::tools::Toolbox;

/// Ctrl-C, or a request to end. It stops the program, but the report is still printed.
pub struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub fn watch() -> Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, flag.clone())?;
        }
        Ok(Self(flag))
    }

    pub fn happened(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
pub fn run(
    mut command: Command,
    card: Card,
    tools: &Toolbox,
    folder: &Path,
) -> Result<(ExitStatus, Log)> {
    use std::net::Shutdown;
    use std::os::unix::net::UnixListener;
    use std::sync::{Mutex, PoisonError};
    use std::thread;
    use std::time::Duration;

    use anyhow::{Context, ensure};

    let socket = folder.join("gpu");
    let advice = || {
        format!(
            "cannot make the socket {}; set TMPDIR to a folder with a short path",
            socket.display()
        )
    };
    let listener = UnixListener::bind(&socket).with_context(advice)?;
    listener.set_nonblocking(true)?;
    let started = command.env(crate::stand_in::SOCKET_VARIABLE, &socket).spawn();
    let mut program =
        started.with_context(|| format!("cannot start `{}`", command.get_program().display()))?;

    let log = Mutex::new(Log::default());
    let status = thread::scope(|scope| {
        let mut served = Vec::new();
        let status = loop {
            // Looking first means that a process that called just before the end is still heard.
            let status = program.try_wait();
            while let Ok((connection, _)) = listener.accept() {
                let (ours, log) = (connection.try_clone(), &log);
                served
                    .push((ours, scope.spawn(move || crate::serve(connection, card, tools, log))));
            }
            if let Some(status) = status.transpose() {
                break status;
            }
            // A server that has failed would leave its process waiting for ever.
            for (connection, _) in served.iter_mut().filter(|(_, server)| server.is_finished()) {
                *connection = Err(std::io::ErrorKind::NotConnected.into());
            }
            if tools.interruption.happened() {
                program.kill().ok();
            }
            thread::sleep(Duration::from_millis(10));
        };
        let mut all_ended_well = true;
        for (connection, server) in served {
            // The program may have left processes behind.
            connection.and_then(|connection| connection.shutdown(Shutdown::Both)).ok();
            all_ended_well &= server.join().is_ok();
        }
        ensure!(
            all_ended_well,
            "the simulator failed, which is a fault in `episodes` and not in the program"
        );
        Ok(status?)
    })?;
    Ok((status, log.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

#[cfg(not(unix))]
pub fn run(_: Command, _: Card, _: &Toolbox, _: &Path) -> Result<(ExitStatus, Log)> {
    anyhow::bail!("`exec` needs Linux")
}
