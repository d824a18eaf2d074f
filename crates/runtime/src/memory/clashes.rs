//! Two pieces of work that use the same bytes, with nothing to order them.

use diagnostic::Verdict;
use simulator::Buffer;

use super::Memory;
use crate::host::Host;
use crate::order::{Clash, Turn, Use};

impl Memory {
    /// Notes what some work does to a buffer, and whether that races with other work.
    pub fn note_use(&mut self, host: &mut Host, turn: &Turn, buffer: Buffer, mut new: Use) {
        if self.is_mirrored(buffer) {
            new.closed = new.bytes.sure.clone();
        }
        let (name, verb) = (new.by.name.clone(), new.verb);
        let Some(Clash { with, byte }) = self.uses.add(buffer, turn, new) else { return };
        let place = byte.map_or("what may be the same part".into(), |byte| format!("byte {byte}"));
        let message = format!(
            "`{name}` {verb} {place} of `{}`, and {} {} it, with nothing to order the two",
            self.name(buffer),
            host.describe(&with.by),
            with.verb
        );
        let help = if host.origin.name.contains("Free") && !host.origin.name.contains("Async") {
            "wait for that work first: freeing memory from `cudaMallocAsync` does not"
        } else if is_blocking_call(&with.by.name) {
            "that call can return before the device has the bytes, and a non-blocking stream does \
             not wait for it: use its `Async` form in the same stream"
        } else {
            "put both in one stream, or make the later one wait: with `cudaStreamWaitEvent`, or in \
             a graph with a dependency"
        };
        match byte {
            Some(_) => host.fault(Verdict::Race, message, help),
            None => {
                let help =
                    "create all streams before the first launch, so that each byte is followed";
                host.fault(Verdict::Unsupported, message, help);
            }
        }
    }
}

fn is_blocking_call(name: &str) -> bool {
    (name.contains("Memcpy") || name.contains("Memset")) && !name.contains("Async")
}
