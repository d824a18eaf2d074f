//! Fingerprints tie a recorded figure to the code that ran. They follow the instructions, not how
//! the source spells them.
//!
//! Recordings store them. So whatever is hashed here must stay the same in every release.

use anyhow::Result;
use compiler::stamp::{digest, text_hash};
use launch::{Launch, Shape};

use crate::Variant;

const DIGITS: usize = 16;
const FIRST_FINGERPRINTS: &str = include_str!("../recordings/first-fingerprints.txt");

/// Stands for some kernels and their launches, as they are now.
pub struct Fingerprint {
    of_instructions: String,
    /// The first recordings hold a hash of the source's text.
    of_text: String,
}

impl Fingerprint {
    /// It changes with the instructions that run, or with the launch. Comments, layout and the
    /// names of variables do not change it.
    pub fn of(variant: &Variant) -> Result<Self> {
        let (kernel, mut launch) = (variant.kernel(), spelled(variant.launch()));
        launch.extend(variant.written_options().flat_map(|options| [" ", options]));
        let launched = |code: String| of_parts([&code, variant.entry(), &launch]);
        Ok(Self {
            of_instructions: as_first_recorded(&launched(of_ptx(kernel.ptx()?))).into(),
            of_text: launched(text_hash(kernel.source()?)),
        })
    }

    /// It changes when that of any of the variants does.
    pub fn of_all(variants: &[&Variant]) -> Result<Self> {
        let all = variants.iter().copied().map(Self::of).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            of_instructions: of_parts(all.iter().map(|one| &*one.of_instructions)),
            of_text: of_parts(all.iter().map(|one| &*one.of_text)),
        })
    }

    /// What a recording stores.
    pub fn to_store(self) -> String {
        self.of_instructions
    }

    /// Whether a recording that stores this is of the same code.
    pub fn matches(&self, stored: &str) -> bool {
        stored == self.of_instructions || stored == self.of_text
    }
}

/// The fingerprint of some PTX. Comments, line numbers, unused constants and the names of
/// variables and functions do not change it. The names of its kernels do.
pub fn of_ptx(ptx: &str) -> String {
    match simulator::essence(ptx) {
        Ok(words) => of_parts(words.iter().map(String::as_str)),
        // What is not PTX never ran, so any fingerprint that no recording has will do.
        Err(_) => of_parts([ptx]),
    }
}

fn of_parts<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    digest(parts)[..DIGITS].into()
}

/// A launch in words. It is not the launch's `Display`, which is free to respell an option.
fn spelled(launch: &Launch) -> String {
    let ([x, y, _], tile) = (launch.block(), launch.tile());
    let sides = |shape: Shape| format!("{}x{}", shape.rows, shape.cols);
    let unless_zero = |bytes: Option<usize>| bytes.filter(|&bytes| bytes > 0);
    let words = [
        Some(format!("--block {x}x{y} --tile {}", sides(tile))),
        unless_zero(launch.shared_bytes).map(|bytes| format!("--shared-bytes {bytes}")),
        launch.element_bytes.map(|bytes| format!("--element-bytes {bytes}")),
        launch.tma_box.map(|boxes| {
            let each: Vec<_> = boxes.shapes().iter().copied().map(sides).collect();
            format!("--tma-box {}", each.join(","))
        }),
        unless_zero(launch.swizzle).map(|bytes| format!("--swizzle {bytes}")),
        launch.copy.then(|| "--copy".into()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The fingerprint under which the same code was first recorded, or else this one.
fn as_first_recorded(fingerprint: &str) -> &str {
    let first = FIRST_FINGERPRINTS.lines().find_map(|line| {
        let mut words = line.split(' ');
        if words.next()? == fingerprint { words.next() } else { None }
    });
    first.unwrap_or(fingerprint)
}
