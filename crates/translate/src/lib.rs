//! From clang's LLVM IR to PTX. The clang that runs in a browser has the front end and the
//! optimiser, but no back end for GPUs. This crate takes its place.
//!
//! PTX has as many registers as a program asks for, so most instructions translate one to one.
//! Whatever is not known here is refused by name, and never guessed.
//!
//! | module | its job |
//! | --- | --- |
//! | `ir` | Reads the text of the IR |
//! | `facts` | Finds which memory each pointer is in, and which accesses can be joined or moved |
//! | `lower` | Turns each instruction into PTX |
//! | `ptx` | Removes needless copies, and writes the text |

#![forbid(unsafe_code)]

mod facts;
mod ir;
mod lower;
mod ptx;

use std::collections::BTreeSet;

/// Something in the IR that has no translation.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the compiler in the browser cannot translate {what}")]
pub struct Refusal {
    /// Its name.
    pub what: String,
    /// The name of the source file and the line that it comes from. For inlined code, that is
    /// the outermost call.
    pub place: Option<(String, u32)>,
}

type Result<T> = std::result::Result<T, Refusal>;

fn refusal(what: impl Into<String>) -> Refusal {
    Refusal { what: what.into().chars().take(200).collect(), place: None }
}

/// What the head of the PTX says.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// Such as `sm_90`.
    pub architecture: &'a str,
    /// Of PTX, such as `8.0`.
    pub version: &'a str,
}

/// Translates a module's kernels, its variables, and the functions that those use.
pub fn to_ptx(ir: &str, target: Target) -> Result<String> {
    let module = ir::parse(ir)?;
    let mut lines = ptx::SourceLines::new(&module.metadata);
    let (mut prototypes, mut bodies) = (String::new(), String::new());
    for function in needed_functions(&module) {
        let signature = lower::signature(function);
        if function.blocks.is_empty() {
            prototypes += &format!(".extern {signature};\n");
            continue;
        }
        prototypes += &format!(".visible {signature};\n");
        let code = lower::function(&module, function)?.tidy();
        let (bounds, body) = (lower::launch_bounds(function)?, code.text(&mut lines));
        bodies += &format!("\n.visible {signature}\n{bounds}{{\n{body}}}\n");
    }
    let Target { architecture, version } = target;
    let header = format!(".version {version}\n.target {architecture}\n.address_size 64\n\n");
    Ok([header, prototypes, ptx::variables(&module)?, bodies, lines.files()].concat())
}

/// A function that nothing uses must not get the whole file refused.
fn needed_functions<'a>(module: &'a ir::Module) -> impl Iterator<Item = &'a ir::Function> {
    let kernels = module.functions.iter().filter(|it| it.is_kernel).map(|it| it.name.as_str());
    let initial = module.variables.iter().flat_map(|it| &it.initial);
    let mut pending: Vec<_> = kernels.chain(initial.flat_map(ir::Value::globals)).collect();
    let mut needed = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if let Some(function) = module.function(name).filter(|_| needed.insert(name)) {
            let operands = function.instructions().flat_map(|it| &it.operation.operands);
            pending.extend(operands.flat_map(ir::Value::globals));
        }
    }
    module.functions.iter().filter(move |it| needed.contains(it.name.as_str()))
}
