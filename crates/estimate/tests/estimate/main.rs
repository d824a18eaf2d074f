//! The model, its reports, and its error beside real cards.

mod copies;
mod model;
mod reports;
mod tensor;
mod timings;
