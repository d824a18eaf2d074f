//! Gives `__shared__`, `__device__` and `__constant__` variables their addresses and first values.

use rustc_hash::FxHashMap;

use super::build::Builder;
use super::scope::Binding;
use super::{Extent, Op, Program, Slot};
use crate::error::{Result, invalid, within};
use crate::memory::{Array, address};
use crate::syntax::{self, Operand, Storage, Variable};
use crate::{Space, limits};

/// No load or store needs more alignment than this, and no tile of TMA more than that.
const WIDEST_ACCESS: usize = 16;
const WIDEST_TILE_ALIGNMENT: usize = 1024;

/// A descriptor of `wgmma` holds only an address below this. So in a kernel that has `wgmma`, the
/// arrays that could hold a tile lie near each other, with just a gap to catch a stray index.
const DESCRIPTOR_ADDRESSES: u64 = 1 << 18;
const SMALLEST_TILE: usize = 128;
const GAP: usize = 1024;

/// How far past a round address each shared array starts.
#[derive(Default)]
pub(super) struct SharedLayout {
    of_static: FxHashMap<*const Variable, usize>,
    /// If the kernel has tiles for TMA or `wgmma`, where its static arrays end. Otherwise zero.
    end_of_static: usize,
    /// The round addresses of the arrays that lie near each other, and that of the dynamic one.
    near: FxHashMap<*const Variable, usize>,
    near_dynamic: Option<usize>,
}

impl SharedLayout {
    pub fn is_all_round(&self) -> bool {
        self.end_of_static == 0
            && self.near_dynamic.is_none()
            && self.of_static.values().all(|&bytes| bytes == 0)
    }
}

impl Program {
    /// In whole words, so that no two variables share a granule.
    pub(super) fn end_of_shared(&self) -> usize {
        self.shared.last().map_or(0, |last| (last.offset + last.bytes).next_multiple_of(4))
    }

    /// The slot of the shared array that an address lies in or near, and the offset into it.
    #[inline(always)]
    pub fn shared_slot(&self, address: u64) -> Option<(usize, i64)> {
        let (index, offset) = address::SHARED.split(address);
        if let Some(slot) = self.shared.get(index) {
            return Some((index, offset - slot.misalignment as i64));
        }
        let is_near = |&&(start, _): &&(u64, usize)| {
            (start - GAP as u64 / 2..2 * DESCRIPTOR_ADDRESSES).contains(&address)
        };
        let &(start, index) = self.near_shared.iter().rfind(is_near)?;
        Some((index, address as i64 - start as i64))
    }

    /// Whether descriptors reach all the near arrays, although there are gaps between them.
    pub fn fits_descriptors(&self, dynamic_bytes: usize) -> bool {
        self.near_shared.last().is_none_or(|&(start, index)| {
            let bytes = if index == 0 { dynamic_bytes } else { self.shared[index].bytes };
            start + bytes as u64 <= DESCRIPTOR_ADDRESSES
        })
    }

    /// Gives a slot its address. `near` is the round address for one that a `wgmma` can reach.
    fn address_of_slot(&mut self, index: usize, near: Option<usize>) -> u64 {
        let round = near.map_or(address::SHARED.start_of(index), |near| near as u64);
        let start = round + self.shared[index].misalignment as u64;
        self.near_shared.extend(near.map(|_| (start, index)));
        start
    }
}

impl<'a> Builder<'a> {
    /// The space and address of a variable that outlives a call, allocating it on first use.
    pub fn place(&mut self, variable: &'a Variable) -> Result<(Space, u64)> {
        let space = match variable.storage {
            Storage::Shared => Space::Shared,
            Storage::Global => Space::Global,
            Storage::Constant | Storage::Parameter => Space::Constant,
            Storage::Register | Storage::Local => {
                return Err(invalid(variable.line, "this belongs inside a function"));
            }
        };
        let key = std::ptr::from_ref(variable);
        if !self.addresses.contains_key(&key) {
            let address = if space == Space::Shared {
                self.place_shared(variable)?
            } else {
                self.place_static(variable, space)?
            };
            self.addresses.insert(key, address);
        }
        Ok((space, self.addresses[&key]))
    }

    /// `ptxas` packs the static arrays in the order of their declarations, those of functions
    /// first. So one that is not declared as aligned may start anywhere. In a kernel that has tiles
    /// for TMA or `wgmma`, an array is held to be aligned no better than its declaration promises.
    pub fn pack_shared(&mut self) -> SharedLayout {
        let has_products = self.program.has_async_products;
        let has_tiles = has_products
            || self.program.has(
                |op| matches!(op, Op::BulkCopy(copy) if matches!(copy.extent, Extent::Tile(_))),
            );
        let of_module = self.module.variables.as_ptr_range();
        self.shared_variables.sort_by_key(|&variable| {
            (of_module.contains(&std::ptr::from_ref(variable)), variable.line)
        });
        let (mut layout, mut end) = (SharedLayout::default(), 0_usize);
        let mut next_near = WIDEST_TILE_ALIGNMENT;
        for &variable in &self.shared_variables {
            let start = end.next_multiple_of(variable.align);
            end = start + variable.bytes;
            let promised = variable.align.max(WIDEST_ACCESS) % WIDEST_TILE_ALIGNMENT;
            let for_tiles = if has_tiles { promised } else { 0 };
            let misalignment = start % WIDEST_ACCESS + for_tiles;
            layout.of_static.insert(variable, misalignment);
            if has_products && variable.bytes >= SMALLEST_TILE {
                layout.near.insert(variable, next_near);
                let taken = misalignment + variable.bytes + GAP;
                next_near += taken.next_multiple_of(WIDEST_TILE_ALIGNMENT);
            }
        }
        self.program.static_shared_bytes = end;
        layout.end_of_static = if has_tiles { end } else { 0 };
        layout.near_dynamic = has_products.then_some(next_near);
        layout
    }

    fn place_shared(&mut self, variable: &'a Variable) -> Result<u64> {
        let (program, name) = (&mut self.program, syntax::variable_name(&variable.name));
        if variable.is_extern {
            // Every `extern` array is the same one, so the first settles where it starts.
            if !std::mem::replace(&mut program.uses_dynamic_shared, true) {
                let align = variable.align.max(WIDEST_ACCESS);
                let start = self.shared_layout.end_of_static.next_multiple_of(align);
                program.shared[0].misalignment = start % WIDEST_TILE_ALIGNMENT;
            }
            program.shared[0].name = name;
            return Ok(program.address_of_slot(0, self.shared_layout.near_dynamic));
        }
        let start = program.static_shared_bytes.next_multiple_of(variable.align);
        program.static_shared_bytes = start.saturating_add(variable.bytes);
        if program.static_shared_bytes > limits::STATIC_SHARED_BYTES {
            let message = format!(
                "`{name}` takes the kernel past CUDA's {} bytes of static shared memory; \
                use `extern __shared__`",
                limits::STATIC_SHARED_BYTES
            );
            return Err(invalid(variable.line, message));
        }
        within(program.shared.len(), limits::VARIABLES, "the number of shared variables")?;
        let offset = program.end_of_shared();
        let known = self.shared_layout.of_static.get(&std::ptr::from_ref(variable));
        let misalignment = known.copied().unwrap_or(0);
        self.shared_variables.push(variable);
        program.shared.push(Slot { name, offset, bytes: variable.bytes, misalignment });
        let near = self.shared_layout.near.get(&std::ptr::from_ref(variable));
        Ok(program.address_of_slot(program.shared.len() - 1, near.copied()))
    }

    /// A card keeps some shared memory for itself. Cooperative groups of several warps meet there.
    pub fn place_reserved(&mut self) -> u64 {
        const NAME: &str = "scratch of cooperative groups";
        let index =
            self.program.shared.iter().position(|slot| slot.name == NAME).unwrap_or_else(|| {
                let offset = self.program.end_of_shared();
                self.program.shared.push(Slot {
                    name: NAME.into(),
                    offset,
                    bytes: 1024,
                    misalignment: 0,
                });
                self.program.shared.len() - 1
            });
        address::SHARED.start_of(index)
    }

    /// The driver gives a cooperative launch a counter in global memory. Its blocks meet there.
    pub fn place_grid_counter(&mut self) -> Result<u64> {
        const NAME: &str = "barrier of the grid";
        let variables = &mut self.program.variables;
        let index =
            variables.iter().position(|array| array.name == NAME).unwrap_or(variables.len());
        within(index + 1, limits::VARIABLES, "the number of global and constant variables")?;
        let address = address::GLOBAL.start_of(index);
        if index == variables.len() {
            variables.push(Array::new(NAME, address, vec![0; 8], true));
        }
        Ok(address)
    }

    fn place_static(&mut self, variable: &'a Variable, space: Space) -> Result<u64> {
        let index = self.program.variables.len();
        self.static_bytes = self.static_bytes.saturating_add(variable.bytes);
        within(
            self.static_bytes,
            limits::STATIC_BYTES,
            "the size of global and constant variables in bytes",
        )?;
        within(index + 1, limits::VARIABLES, "the number of global and constant variables")?;
        // Parameters are placed first, and their own names are the compiler's inventions.
        let name = match variable.storage {
            Storage::Parameter => format!("parameter {}", index + 1),
            _ => syntax::variable_name(&variable.name),
        };
        let address = address::GLOBAL.start_of(index);
        let mut array = Array::new(&name, address, vec![0; variable.bytes], true);
        array.is_constant = space == Space::Constant;
        self.program.variables.push(array);
        self.unfilled.push((index, variable));
        Ok(address)
    }

    /// Gives the variables their first values. A value can be the address of one more variable.
    pub fn fill_variables(&mut self) -> Result<()> {
        while let Some((index, variable)) = self.unfilled.pop() {
            let bytes = initial_bytes(variable, &mut |name| match self.scopes[0].get(name) {
                Some(&Binding::Variable(target)) => Ok(self.place(target)?.1),
                _ => Ok(self.module.function_address(name).unwrap_or(0)),
            })?;
            self.program.variables[index].bytes[..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(())
    }
}

type AddressOf<'a> = dyn FnMut(&str) -> Result<u64> + 'a;

/// The bytes that a variable's declaration gives it. The rest of it is zero.
pub(crate) fn initial_bytes(variable: &Variable, address_of: &mut AddressOf) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for value in &variable.initial {
        let bits = u128::from(initial_value(value, variable, address_of)?);
        bytes.extend(&bits.to_le_bytes()[..variable.element_bytes]);
    }
    Ok(bytes)
}

fn initial_value(value: &Operand, variable: &Variable, address_of: &mut AddressOf) -> Result<u64> {
    Ok(match *value {
        Operand::Integer(bits) => bits,
        Operand::Single(bits) => bits.into(),
        Operand::Double(bits) if variable.element_bytes == 4 => {
            (f64::from_bits(bits) as f32).to_bits().into()
        }
        Operand::Double(bits) => bits,
        Operand::Masked(mask, ref address) => (initial_value(address, variable, address_of)?
            & mask)
            .unbounded_shr(mask.trailing_zeros()),
        Operand::Name(ref name, offset) => address_of(name)?.wrapping_add(offset),
        _ => {
            let message = "an initial value must be a flat list of numbers and addresses";
            return Err(invalid(variable.line, message));
        }
    })
}
