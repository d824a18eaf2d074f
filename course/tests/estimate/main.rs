//! Estimates, held to what real cards did.

mod copies;
mod episodes;
mod launches;
mod timings;
