//! What an exercise's kernels are given: their arguments, and the contents of constant arrays.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use launch::Item;
use serde::{Deserialize, Serialize};

use super::Exercise;
use super::variant::Variant;

const MOST_LAUNCHES: usize = 8;

/// One of several launches that run in turn on the same buffers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stage {
    pub kernel: String,
    args: Vec<String>,
}

/// What a `__constant__` array holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a constant is a list of numbers, \"in\", \"sorted\" or a .npy file")]
pub(super) enum Constant {
    Numbers(Vec<f64>),
    Item(String),
}

impl Stage {
    pub fn items(&self) -> Result<Vec<Item>> {
        self.args.iter().map(|text| item(text)).collect()
    }
}

impl Exercise {
    /// What the parameters get in an exercise of one launch, and a reference's in any.
    pub(super) fn items(&self) -> Result<Vec<Item>> {
        let args = self.variant.as_ref().map_or_else(|| self.args.clone(), Variant::args);
        args.iter().map(|text| item(text)).collect()
    }

    /// The constant arrays, as `episodes check --constant` takes them.
    pub(super) fn constant_items(&self) -> Result<Vec<Item>> {
        let named = |(name, constant): (&String, &Constant)| match constant {
            Constant::Numbers(_) => item(&format!("{name}={}", listed_file(name))),
            Constant::Item(text) => item(&format!("{name}={text}")),
        };
        self.constants.iter().map(named).collect()
    }

    /// Each `.npy` file that it names.
    pub(super) fn array_files(&self) -> Result<Vec<PathBuf>> {
        let mut items = self.all_items()?;
        Ok(items.iter_mut().filter_map(|item| item.file_mut().cloned()).collect())
    }

    /// The contents of one of those files, if the rubric lists its numbers itself.
    pub(super) fn listed_array(&self, file: &str) -> Option<Vec<u8>> {
        match self.constants.iter().find(|(name, _)| listed_file(name) == file)? {
            (_, Constant::Numbers(numbers)) => Some(as_npy(numbers)),
            (_, Constant::Item(_)) => None,
        }
    }

    fn all_items(&self) -> Result<Vec<Item>> {
        let of_stages = self.launches.iter().map(Stage::items);
        let lists = [self.items(), self.constant_items()].into_iter().chain(of_stages);
        Ok(lists.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether it gives its kernels anything that a rubric of version 2 could not.
    pub(super) fn is_given_inputs(&self) -> bool {
        !self.launches.is_empty() || !self.constants.is_empty()
    }

    pub(super) fn validate_inputs(&self) -> Result<()> {
        ensure!(
            self.launches.len() != 1 && self.launches.len() <= MOST_LAUNCHES,
            "give it 2 to {MOST_LAUNCHES} `launches`, or `args` for just one"
        );
        ensure!(
            self.constants.is_empty() || self.has_reference(),
            "`constants` needs a reference, and the kernel's `args`"
        );
        for file in self.array_files()? {
            ensure!(
                super::files::is_below(&file),
                "give {} from the rubric's folder, with no `..`",
                file.display()
            );
        }
        Ok(())
    }
}

fn item(text: &str) -> Result<Item> {
    let without_spaces = |(name, rest): (&str, &str)| format!("{}={rest}", name.trim());
    let plain = text.split_once('=').map_or(text.into(), without_spaces);
    plain.parse().map_err(|advice| anyhow!("`{text}` is no argument; {advice}"))
}

/// The checker takes given numbers from files, so a list in the rubric stands in for this one.
fn listed_file(constant: &str) -> String {
    format!("{}.listed.npy", constant.replace(':', "_"))
}

/// Version 1 of NumPy's format: a mark, the length of the header, the header and the numbers.
fn as_npy(numbers: &[f64]) -> Vec<u8> {
    let count = numbers.len();
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({count},)}}\n");
    let length = (header.len() as u16).to_le_bytes();
    let start = [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes()].concat();
    start.into_iter().chain(numbers.iter().flat_map(|number| number.to_le_bytes())).collect()
}
