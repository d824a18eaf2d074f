//! An exercise has an entry in a rubric, which says how it is judged, and files to hand out.
//!
//! The command and the book's pages both judge with this crate, so they give the same points. The
//! built-in exercises are in `course/exercises`. They are built in, so they need no file system.

mod assignment;
mod attempt;
mod blocks;
mod build;
mod dice;
mod entry;
mod files;
mod goal;
mod hand_ins;
mod handout;
mod inputs;
mod judge;
mod judgement;
mod limits;
mod mark;
mod quantity;
mod recipe;
mod rubric;
mod run;
mod sizes;
mod speed;
mod variant;

pub use assignment::Assignment;
pub use attempt::Attempt;
pub use build::Builder;
pub use entry::Exercise;
pub use files::Header;
pub use goal::Goal;
pub use hand_ins::Example;
pub use judgement::Judgement;
pub use mark::{Mark, Standing, total};
use quantity::Quantity;
pub use recipe::Recipe;
pub use rubric::{RUBRIC, Rubric, Set};
pub use speed::Pace;
pub use variant::handed_out_to;
