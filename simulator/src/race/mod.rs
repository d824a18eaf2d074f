//! Finds accesses that nothing puts in order, whichever of them happened to run first.
//!
//! Two accesses race if different threads make them to the same bytes, at least one writes, and
//! neither happens before the other. Barriers put accesses in order, and so does a flag that one
//! thread releases and another acquires. `kind` says which accesses may meet in any order.
//!
//! Memory is watched in granules. A granule is as wide as the kernel's narrowest access, or 4 bytes
//! if that is less, so two accesses share either all of a granule or none of it.

mod clock;
mod flags;
mod kind;
mod knowledge;
mod ledger;
mod sets;
mod stamp;
mod timeline;
mod vector;
mod watched;

pub(crate) use clock::{Clock, Synchronization};
pub(crate) use flags::{BarrierName, Reading, Word, Writing};
pub(crate) use kind::Kind;
pub(crate) use knowledge::{Fence, Scope};
pub(crate) use ledger::Ledger;
pub(crate) use stamp::Stamp;
pub(crate) use timeline::Timeline;
pub(crate) use watched::{Conflict, Watched};
