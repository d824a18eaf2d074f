//! Global and constant memory as it was when a launch began. Stores go elsewhere until it ends.

use std::borrow::Cow;

use super::address::{FIRST_BUFFER, GLOBAL};
use super::{Array, Memory};
use crate::{Place, Space};

/// Arrays are numbered: first the kernel's parameters and its own variables, and from
/// `FIRST_BUFFER` on the caller's buffers.
pub(crate) struct Global<'a> {
    variables: Vec<Cow<'a, Array>>,
    memory: &'a Memory,
    /// The arrays that the kernel was seen to write.
    pub outputs: Vec<usize>,
    pub watches_everything: bool,
}

impl<'a> Global<'a> {
    pub fn new(variables: &'a [Array], arguments: &[Vec<u8>], memory: &'a Memory) -> Self {
        let mut variables: Vec<_> = variables.iter().map(Cow::Borrowed).collect();
        for (parameter, argument) in variables.iter_mut().zip(arguments) {
            parameter.to_mut().bytes.clone_from(argument);
        }
        Self { variables, memory, outputs: Vec::new(), watches_everything: false }
    }

    /// The array that `address` is in or near, and its number.
    #[inline]
    pub fn find(&self, address: u64) -> Option<(usize, &Array)> {
        let number = GLOBAL.split(address).0;
        if let Some(variable) = self.variables.get(number) {
            return Some((number, variable));
        }
        let index = self.memory.find(address)?.0.index;
        Some((FIRST_BUFFER + index, &self.memory.arrays[index]))
    }

    /// The parameter or the kernel's own variable that `address` is in or near.
    pub fn own_variable(&self, address: u64) -> Option<&Array> {
        self.variables.get(GLOBAL.split(address).0).map(AsRef::as_ref)
    }

    pub fn array(&self, number: usize) -> &Array {
        match number.checked_sub(FIRST_BUFFER) {
            Some(index) => &self.memory.arrays[index],
            None => &self.variables[number],
        }
    }

    /// Whether accesses to the array are checked for races. An array that nobody writes cannot
    /// race, and one that holds nothing yet is sure to be an output. A sparse one can only be read
    /// through an overlay.
    #[inline]
    pub fn is_watched(&self, number: usize) -> bool {
        let array = self.array(number);
        self.watches_everything
            || array.was_never_written()
            || array.sparse.is_some()
            || self.outputs.contains(&number)
    }

    pub fn place(&self, address: u64) -> Place {
        match self.find(address) {
            Some((_, array)) => Place {
                space: if array.is_constant { Space::Constant } else { Space::Global },
                array: Some((array.name.clone(), array.len)),
                offset: address.wrapping_sub(array.address) as i64,
            },
            None => Place { space: Space::Global, array: None, offset: address as i64 },
        }
    }
}
