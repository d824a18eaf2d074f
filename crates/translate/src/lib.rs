//! From clang's LLVM IR to PTX.

/// Something in the IR that has no translation.
#[derive(Debug, thiserror::Error)]
#[error("the compiler in the browser cannot translate {what}")]
pub struct Refusal {
    /// Its name.
    pub what: String,
    /// The line of the kernel's file that it comes from.
    pub line: Option<u32>,
}

/// Translates a whole module. It knows no instruction yet.
pub fn to_ptx(_ir: &str) -> Result<String, Refusal> {
    Err(Refusal { what: "this program".into(), line: None })
}
