//! Spares the compiler: a source that was built before, here or when the book was made, is not
//! built again. So a kernel that nobody has edited needs no compiler at all.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use compiler::Source;
use kernel_file::Builder;
use launch::{Build, Rejection};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Stage;

/// Enough for the last few edits, and for an exercise's own kernels.
const MOST_KEPT: usize = 16;

type Built = Result<Build, Rejection>;

/// Builds as JSON, each under a hash of all that the compiler was given. Only one that is asked
/// for is read.
pub type Prepared = BTreeMap<String, Value>;

pub struct Builds {
    builder: Builder,
    announce: fn(Stage),
    /// Those that came with the request.
    prepared: Prepared,
    /// Those that the request has asked for.
    used: RefCell<BTreeMap<String, Built>>,
    /// Those of earlier requests, the latest first.
    kept: VecDeque<(String, Build)>,
}

impl Builds {
    pub fn new(builder: Builder, announce: fn(Stage)) -> Self {
        let (prepared, used, kept) = Default::default();
        Self { builder, announce, prepared, used, kept }
    }

    /// Starts on a request.
    pub fn begin(&mut self, prepared: Prepared) {
        self.prepared = prepared;
        // A rejection is not kept, since the compiler may only have lacked memory.
        for (key, build) in self.used.take().into_iter().flat_map(|(key, it)| Some((key, it.ok()?)))
        {
            self.kept.retain(|(kept, _)| *kept != key);
            self.kept.push_front((key, build));
        }
        self.kept.truncate(MOST_KEPT);
    }

    /// Does what a [`Builder`] does.
    pub fn build(&self, source: &Source, kernel: Option<&str>) -> Result<Built> {
        let hash = Sha256::digest(serde_json::to_vec(&(source, kernel))?);
        let key: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        let built = match self.known(&key) {
            Some(built) => built,
            None => {
                (self.announce)(Stage::Compiling);
                (self.builder)(source, kernel)?
            }
        };
        self.used.borrow_mut().insert(key, built.clone());
        Ok(built)
    }

    /// What a later request must bring, to need no compiler for the same work.
    pub fn used(&self) -> BTreeMap<String, Built> {
        self.used.borrow().clone()
    }

    fn known(&self, key: &str) -> Option<Built> {
        let kept = || self.kept.iter().find(|(own, _)| own == key).map(|(_, it)| Ok(it.clone()));
        // A page from the browser's cache may bring what an older engine wrote.
        let prepared = || serde_json::from_value(self.prepared.get(key)?.clone()).ok();
        self.used.borrow().get(key).cloned().or_else(kept).or_else(prepared)
    }
}
