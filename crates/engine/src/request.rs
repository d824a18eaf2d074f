//! What a page may ask. `book/editor/engine/requests.ts` explains each field.

use std::mem::take;

use serde::Deserialize;

use crate::builds::Prepared;
use crate::files::Files;

#[derive(Deserialize)]
#[serde(tag = "name", content = "takes", rename_all = "lowercase")]
pub enum Request {
    Check { kernel: Kernel },
    Judge { attempt: Attempt },
    Warp { work: Work, block: [u32; 3], warp: u32 },
    Cell { work: Work, row: u64, col: u64 },
    Sets {},
    Exercises { set: String },
    Folder { set: String, files: Files },
    Prepare { work: Work },
}

#[derive(Deserialize, PartialEq)]
#[serde(untagged, expecting = "a kernel, or an attempt at an exercise")]
pub enum Work {
    Attempt(Attempt),
    Kernel(Kernel),
}

#[derive(Deserialize, PartialEq)]
pub struct Kernel {
    pub files: Files,
    pub main: String,
    #[serde(default)]
    pub options: String,
    #[serde(default)]
    pub estimate: String,
    #[serde(default)]
    prepared: Prepared,
}

#[derive(Deserialize, PartialEq)]
pub struct Attempt {
    pub set: String,
    pub exercise: String,
    pub files: Files,
    #[serde(default)]
    prepared: Prepared,
}

impl Request {
    /// Takes out the builds that came with it. What is left says what the work is.
    pub fn take_prepared(&mut self) -> Prepared {
        match self {
            Self::Check { kernel } => take(&mut kernel.prepared),
            Self::Judge { attempt } => take(&mut attempt.prepared),
            Self::Warp { work, .. } | Self::Cell { work, .. } | Self::Prepare { work } => {
                match work {
                    Work::Kernel(kernel) => take(&mut kernel.prepared),
                    Work::Attempt(attempt) => take(&mut attempt.prepared),
                }
            }
            Self::Sets {} | Self::Exercises { .. } | Self::Folder { .. } => Prepared::new(),
        }
    }
}
