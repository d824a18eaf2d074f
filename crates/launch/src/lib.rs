//! How a kernel is to be launched, and what its own file says about that.
//!
//! A [`Launch`] is the one description. The options of `episodes check`, a file's launch line, an
//! episode's variant and an exercise each give one. A [`Build`] is what a compiler found in the
//! file, with the [`Call`]s that its host code makes.

mod boxes;
mod compiled;
mod formula;
mod item;
mod line;
mod options;
mod shape;

pub use boxes::Boxes;
pub use compiled::*;
pub use formula::{Formula, Operator};
pub use item::{Item, Role};
pub use options::{Expect, Launch};
pub use shape::{ELEMENT_BYTES, Shape, parse_sides};
