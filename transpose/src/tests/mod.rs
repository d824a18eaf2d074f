//! `suite` runs on both the simulator and a GPU. The rest need only one of them, or neither.

mod call;
mod cards;
mod case;
mod formats;
mod gpu;
mod planning;
mod refusals;
mod simulated;
mod sources;
mod suite;
mod tensor_case;
