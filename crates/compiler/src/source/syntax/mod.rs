//! Reads C++ as far as a launch needs: from text to tokens, through macros, to syntax trees.

#[cfg(target_family = "wasm")]
mod allocator;
mod functions;
mod items;
mod macros;
mod preprocess;
mod tokens;
mod tree;

pub use functions::{Function, base_name, functions};
pub use items::{Item, items};
pub use preprocess::Preprocessed;
pub use tokens::{Token, blank, lines, tokens, without_comments};
pub use tree::Node;
