//! Declares `__shared__`, `__constant__` and `__device__` variables, with their first values.

use std::collections::BTreeMap;

use super::{modifier, symbol};
use crate::ir::{Form, Kind, Module, Space, Type, Value, Variable};
use crate::{Result, refusal};

/// A larger variable may only start as zeros.
const MOST_INITIAL_BYTES: u64 = 16 << 20;

pub fn variables(module: &Module) -> Result<String> {
    // Shared arrays are packed in this order, and the assembler puts those of functions first.
    let (of_functions, others): (Vec<_>, Vec<_>) = (module.variables.iter())
        .partition(|variable| variable.space == Space::Shared && variable.name.starts_with("_ZZ"));
    of_functions.into_iter().chain(others).map(|it| declaration(module, it)).collect()
}

fn declaration(module: &Module, variable: &Variable) -> Result<String> {
    let Variable { name, space, ty, align, initial } = variable;
    let (start, name) = (format!("{} .align {align}", modifier(*space)), symbol(name));
    let Some(initial) = initial else {
        return match space {
            Space::Shared => Ok(format!(".extern {start} .b8 {name}[];\n")),
            _ => Err(refusal(format!("the variable `{name}`, which is declared but not defined"))),
        };
    };
    let (mut image, bytes) = (Image::default(), ty.bytes().max(1));
    image.add(module, initial, 0)?;
    if image.addresses.is_empty() && image.bytes.iter().all(|&byte| byte == 0) {
        return Ok(format!("{start} .b8 {name}[{bytes}];\n"));
    }
    // Only an element of 8 bytes can hold an address.
    let size = if image.addresses.is_empty() { 1 } else { 8 };
    if *space == Space::Shared || bytes % size != 0 || image.addresses.keys().any(|it| it % 8 != 0)
    {
        return Err(refusal(format!("the first value of `{name}`")));
    }
    image.grow(bytes)?;
    let elements = (0..).step_by(size as usize).zip(image.bytes.chunks(size as usize));
    let elements = elements.map(|(offset, bytes)| {
        let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
        image.addresses.remove(&offset).unwrap_or_else(|| number.to_string())
    });
    let elements = elements.collect::<Vec<_>>().join(", ");
    Ok(format!("{start} .u{} {name}[{}] = {{{elements}}};\n", 8 * size, bytes / size))
}

/// The start of a variable's memory. The rest is zero.
#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    /// By their offsets.
    addresses: BTreeMap<u64, String>,
}

impl Image {
    fn add(&mut self, module: &Module, value: &Value, offset: u64) -> Result<()> {
        match &value.form {
            Form::Zero | Form::Undefined => {}
            Form::List(members) => {
                for (index, member) in (0..).zip(members) {
                    self.add(module, member, offset + value.ty.member(index)?.offset)?;
                }
            }
            Form::Number(bits) if value.ty.bits() <= 128 => {
                let unsigned = *bits as u128 & u128::MAX >> (128 - value.ty.bits());
                let length = value.ty.bytes() as usize;
                self.grow(offset + length as u64)?;
                self.bytes[offset as usize..][..length]
                    .copy_from_slice(&unsigned.to_le_bytes()[..length]);
            }
            _ => {
                let address = address(module, value, 0);
                let address = address.ok_or_else(|| refusal("this first value of a variable"))?;
                self.addresses.insert(offset, address);
            }
        }
        Ok(())
    }

    fn grow(&mut self, bytes: u64) -> Result<()> {
        if bytes > MOST_INITIAL_BYTES {
            return Err(refusal("a variable whose first value takes more than 16 MiB"));
        }
        self.bytes.resize(self.bytes.len().max(bytes as usize), 0);
        Ok(())
    }
}

/// The generic address of a function, or of a place in global or constant memory.
fn address(module: &Module, value: &Value, offset: i64) -> Option<String> {
    match &value.form {
        Form::Global(name) => match module.variable(name).map(|variable| variable.space) {
            None if offset == 0 => Some(symbol(name)),
            Some(Space::Global | Space::Constant) => {
                Some(format!("generic({})+{}", symbol(name), u64::try_from(offset).ok()?))
            }
            _ => None,
        },
        Form::Expression(operation) => match (&operation.kind, &operation.operands[..]) {
            (Kind::Cast(name), [from])
                if name == "addrspacecast" && value.ty == Type::Pointer(Space::Generic) =>
            {
                address(module, from, offset)
            }
            (Kind::Address(ty), [base, indices @ ..]) => {
                let (bytes, scaled) = ty.offset_of(indices).ok()?;
                address(module, base, offset.checked_add(bytes)?).filter(|_| scaled.is_empty())
            }
            _ => None,
        },
        _ => None,
    }
}
