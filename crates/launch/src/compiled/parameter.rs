//! The types of a kernel's parameters.

use serde::{Deserialize, Serialize};

/// One parameter of a kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name, if the source gives one.
    pub name: Option<String>,
    /// Whether it is a pointer.
    pub is_pointer: bool,
    /// Whether it points to `const`.
    pub is_const: bool,
    /// Its type, or for a pointer, the type that it points to.
    pub element: Element,
}

/// A type of value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    /// What each of its lanes is.
    pub kind: Kind,
    /// Its size, or 255 for anything larger.
    pub bytes: usize,
    /// The size of one lane. A `float4` has four lanes, and a `float` has one.
    pub lane_bytes: usize,
}

/// How the bits of a value are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// `half`, `float` or `double`.
    Float,
    /// `__nv_bfloat16`.
    Bfloat,
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// `bool`.
    Bool,
    /// A pointer.
    Pointer,
    /// `void`.
    Void,
    /// A struct.
    Struct,
}

impl Element {
    /// `float`.
    pub const FLOAT: Self = Self::scalar(Kind::Float, 4);

    /// A type with one lane.
    pub const fn scalar(kind: Kind, bytes: usize) -> Self {
        Self { kind, bytes, lane_bytes: bytes }
    }
}

impl Parameter {
    /// A parameter that is not `const` and has no name.
    pub fn new(is_pointer: bool, element: Element) -> Self {
        Self { name: None, is_pointer, is_const: false, element }
    }
}
