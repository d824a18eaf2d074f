//! The engine as a WebAssembly module. `book/editor/engine/instance.ts` is the other side.
//!
//! The two pass each other JSON. The host writes into the inbox, and this side calls `send`.

use std::cell::RefCell;

use anyhow::{Context, Result};
use compiler::{ClangAnswer, ClangRequest, Compiler};
use kernel_file::READ_VARIABLES;
use serde_json::{Value, json};

use crate::Engine;

thread_local! {
    static INBOX: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static ENGINE: RefCell<Engine> = RefCell::new(Engine::new(
        |source, kernel| Compiler::hosted(run_clang).build(source, kernel, READ_VARIABLES),
        |stage| post(json!({ "stage": stage })),
    ));
}

// SAFETY: the host only reads these bytes, and has done so when it returns.
#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn send(text: *const u8, len: usize);
}

/// Makes room for the host's next message, and says where to write it.
// SAFETY: nothing else in the module has this name.
#[unsafe(no_mangle)]
extern "C" fn engine_inbox(len: usize) -> *mut u8 {
    INBOX.set(vec![0; len]);
    INBOX.with_borrow_mut(Vec::as_mut_ptr)
}

/// Answers the request in the inbox.
// SAFETY: nothing else in the module has this name.
#[unsafe(no_mangle)]
extern "C" fn engine_answer() {
    std::panic::set_hook(Box::new(|panic| post(json!({ "panic": panic.to_string() }))));
    let request = INBOX.take();
    post(match ENGINE.with_borrow_mut(|it| it.ask(&String::from_utf8_lossy(&request))) {
        Ok(answer) => json!({ "gives": answer }),
        Err(why) => json!({ "refusal": format!("{why:#}") }),
    });
}

/// The host runs clang before `send` returns. If it has none yet, it leaves the inbox empty.
fn run_clang(request: &ClangRequest) -> Result<ClangAnswer> {
    post(json!({ "clang": request }));
    serde_json::from_slice(&INBOX.take()).context("the compiler is not loaded")
}

fn post(message: Value) {
    let text = message.to_string();
    send(text.as_ptr(), text.len());
}
