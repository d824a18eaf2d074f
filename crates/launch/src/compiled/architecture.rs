//! The GPU generation that code is compiled for.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A compute capability, such as `sm_80`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture(String);

impl Architecture {
    /// `80` for `sm_80`, and `90a` for `sm_90a`.
    pub fn suffix(&self) -> &str {
        &self.0
    }

    /// `90` for `sm_90`, and for `sm_90a`.
    pub fn number(&self) -> u32 {
        self.0.trim_end_matches(['a', 'f']).parse().unwrap_or(0)
    }
}

/// Turing is the oldest target that CUDA 13 still takes.
impl Default for Architecture {
    fn default() -> Self {
        Self("75".into())
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase().replace('.', "");
        let suffix =
            text.trim_start_matches("sm").trim_start_matches("compute").trim_start_matches('_');
        match suffix.strip_suffix(['a', 'f']).unwrap_or(suffix).parse() {
            Ok(50..200u32) => Ok(Self(suffix.into())),
            _ => Err("give a compute capability, as in sm_80".into()),
        }
    }
}

impl Display for Architecture {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}
