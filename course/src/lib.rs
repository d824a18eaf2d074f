//! The exercises: how they are made, and how a kernel is judged. The `episodes` command is the rest.

pub mod exercise;
