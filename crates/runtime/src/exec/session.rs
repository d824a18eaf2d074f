//! Runs the program, and plays the GPU for each of its processes until it ends.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use anyhow::Result;

use super::options::Request;
use crate::host::Tools;
use crate::log::Log;

#[cfg(unix)]
pub(super) fn run(
    mut command: Command,
    request: &Request,
    tools: Arc<dyn Tools>,
    folder: &Path,
) -> Result<(ExitStatus, Log)> {
    use std::net::Shutdown;
    use std::os::unix::net::UnixListener;
    use std::sync::PoisonError;
    use std::thread;
    use std::time::Duration;

    use anyhow::{Context, ensure};

    use crate::server::{Setting, serve};
    use crate::toolkit::{FOLDER_VARIABLE, socket_name};

    let socket = folder.join(socket_name());
    let listener = UnixListener::bind(&socket).with_context(|| {
        format!("cannot make {}; set TMPDIR to a folder with a short path", socket.display())
    })?;
    listener.set_nonblocking(true)?;
    let started = command.env(FOLDER_VARIABLE, folder).spawn();
    let mut program =
        started.with_context(|| format!("cannot start `{}`", command.get_program().display()))?;

    let Request { capability, order, .. } = *request;
    let setting = &Setting { capability, order, tools, log: Arc::default(), folder: folder.into() };
    let status = thread::scope(|scope| {
        let mut served = Vec::new();
        let status = loop {
            // Looking first means that a process that called just before the end is still heard.
            let status = program.try_wait();
            while let Ok((connection, _)) = listener.accept() {
                served.push((
                    connection.try_clone().ok(),
                    scope.spawn(|| serve(connection, setting)),
                ));
            }
            if let Some(status) = status.transpose() {
                break status;
            }
            // A server that has failed would leave its process waiting for ever.
            for (connection, _) in served.iter_mut().filter(|(_, server)| server.is_finished()) {
                *connection = None;
            }
            if setting.tools.was_interrupted() {
                program.kill().ok();
            }
            thread::sleep(Duration::from_millis(10));
        };
        let mut all_ended_well = true;
        for (connection, server) in served {
            // The program may have left processes behind.
            connection.and_then(|connection| connection.shutdown(Shutdown::Both).ok());
            all_ended_well &= server.join().is_ok();
        }
        ensure!(
            all_ended_well,
            "the simulator failed, which is a fault in `episodes` and not in the program"
        );
        Ok(status?)
    })?;
    let mut log = setting.log.lock().unwrap_or_else(PoisonError::into_inner);
    Ok((status, std::mem::take(&mut log)))
}

#[cfg(not(unix))]
pub(super) fn run(
    _: Command,
    _: &Request,
    _: Arc<dyn Tools>,
    _: &Path,
) -> Result<(ExitStatus, Log)> {
    anyhow::bail!("`exec` needs Linux")
}
