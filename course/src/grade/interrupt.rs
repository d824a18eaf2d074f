//! Holds back Ctrl-C while students' work lies in temporary folders, so that none is left there.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: [c_int; 3] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: [c_int; 2] = [consts::SIGINT, consts::SIGTERM];

/// The signal that came, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Runs `work`, which must call [`check`] often. A signal takes effect once it has returned.
pub fn held_back<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_over = Arc::new(AtomicBool::new(false));
    for signal in SIGNALS {
        flag::register_usize(signal, CAUGHT.clone(), signal as usize)?;
        flag::register_conditional_default(signal, is_over.clone())?;
    }
    let result = work();
    is_over.store(true, SeqCst);
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        low_level::emulate_default_handler(signal as c_int)?;
    }
    result
}

/// Fails once a signal has come.
pub fn check() -> Result<()> {
    ensure!(CAUGHT.load(SeqCst) == 0, "grading was interrupted");
    Ok(())
}
