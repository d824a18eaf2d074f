//! An exercise has an entry in a rubric, which says how it is judged, and files to hand out.

mod arguments;
mod blocks;
mod dice;
mod entry;
mod files;
mod goal;
mod handout;
mod judge;
mod judgement;
mod limits;
mod quantity;
mod recipe;
mod rubric;
mod run;
mod sizes;
mod variant;

pub use entry::Exercise;
pub use files::Header;
pub use goal::{Goal, Measure};
pub use judge::{Assignment, job, judge, launch_line};
pub use judgement::Judgement;
use quantity::Quantity;
pub use recipe::Recipe;
pub use rubric::{BUILT_IN, Rubric, Set};
pub use variant::handed_out_to;
