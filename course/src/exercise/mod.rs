//! An exercise has an entry in a rubric, which says how it is judged, and files to hand out.

mod assignment;
mod attempt;
mod blocks;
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
mod quantity;
mod recipe;
mod rubric;
mod run;
mod sizes;
mod speed;
mod variant;

pub use assignment::Assignment;
pub use attempt::Attempt;
pub use entry::Exercise;
pub use files::Header;
pub use goal::Goal;
pub use hand_ins::Example;
pub use judgement::Judgement;
use quantity::Quantity;
pub use recipe::Recipe;
pub use rubric::{Rubric, Set};
pub use speed::Pace;
pub use variant::handed_out_to;
