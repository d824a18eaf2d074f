//! Choices that look random, and are the same for the same seed on every machine and in every
//! release. Changing this would grade students on work that they were never given.

use sha2::{Digest, Sha256};

/// Draws for one purpose.
pub(super) struct Dice(String);

impl Dice {
    /// The seed first, then whatever else the choices must depend on.
    pub fn new(parts: &[&str]) -> Self {
        Self(parts.join("\n"))
    }

    /// A number from `low` to `high`. The same question always gets the same answer.
    pub fn between(&self, question: &str, low: u64, high: u64) -> u64 {
        let hash = Sha256::digest(format!("{}\n{question}", self.0));
        low + u64::from(u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]])) % (high - low + 1)
    }

    pub fn one_of<T: Copy>(&self, question: &str, choices: &[T]) -> T {
        choices[self.between(question, 0, choices.len() as u64 - 1) as usize]
    }
}
