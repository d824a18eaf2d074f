//! The contents of a buffer that is too large to hold. Only the bytes that were stored take room.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use super::{SECTOR, in_sector};

/// Fills in the bytes from an offset on.
pub(super) type Generator = Arc<dyn Fn(u64, &mut [u8]) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Sparse {
    /// `None` if the buffer starts unwritten.
    generator: Option<Generator>,
    /// The sectors that were stored to, by their offset.
    stored: BTreeMap<u64, [Option<u8>; SECTOR]>,
}

impl Sparse {
    pub(super) fn new(generator: Option<Generator>) -> Self {
        Self { generator, stored: BTreeMap::new() }
    }

    /// Fills in the sector at `start`, and clears `undefined` for each byte that has a value.
    pub(super) fn read_sector(&self, start: u64, bytes: &mut [u8], undefined: &mut [u8]) {
        if let Some(generator) = &self.generator {
            generator(start, bytes);
            undefined.fill(0);
        }
        for (index, stored) in self.stored.get(&start).into_iter().flatten().enumerate() {
            if let Some(byte) = stored {
                (bytes[index], undefined[index]) = (*byte, 0);
            }
        }
    }

    pub(super) fn write(&mut self, mut offset: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (start, skipped) = in_sector(offset);
            let (here, rest) = bytes.split_at(bytes.len().min(SECTOR - skipped));
            let sector = &mut self.stored.entry(start).or_default()[skipped..];
            sector.iter_mut().zip(here).for_each(|(stored, &byte)| *stored = Some(byte));
            (offset, bytes) = (offset + here.len() as u64, rest);
        }
    }

    /// Each longest run of stored bytes, with its offset.
    pub(super) fn stored(&self) -> Vec<(u64, Vec<u8>)> {
        let mut runs: Vec<(u64, Vec<u8>)> = Vec::new();
        for (offset, byte) in self.stored.iter().flat_map(|(&start, bytes)| (start..).zip(bytes)) {
            match (runs.last_mut(), *byte) {
                (_, None) => {}
                (Some((start, run)), Some(byte)) if *start + run.len() as u64 == offset => {
                    run.push(byte)
                }
                (_, Some(byte)) => runs.push((offset, vec![byte])),
            }
        }
        runs
    }
}

impl Debug for Sparse {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("Sparse").field("stored", &self.stored).finish_non_exhaustive()
    }
}
