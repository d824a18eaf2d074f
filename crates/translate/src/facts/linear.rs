//! Writes an address as a sum, such as `tile + 128 * row + 4`. Two addresses with the same terms
//! lie a known distance apart.

use std::collections::BTreeMap;

use super::Facts;
use crate::ir::{Form, Kind, Operation, Value};

/// How many operations are followed back from an address, and from one of its terms.
const DEPTH: u32 = 12;
const DEPTH_OF_A_TERM: u32 = 6;
/// The low bits that are zero in a multiple of 16, which is the most that an access needs.
const ENOUGH_ZEROS: u32 = 4;

/// How a narrow integer became 64 bits wide. A sum may be taken apart only if it cannot wrap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Widening {
    /// It had 64 bits all along.
    None,
    Signed,
    Unsigned,
    /// It is not negative, so both give the same.
    Either,
}

/// The factor of each value.
pub(super) type Terms<'a> = BTreeMap<(&'a str, Widening), i64>;

pub(super) struct Sum<'a> {
    pub terms: Terms<'a>,
    pub constant: i64,
    /// The low bits that are zero in every term.
    zeros: u32,
}

impl Sum<'_> {
    /// A number that the address is always a multiple of.
    pub fn align(&self) -> u64 {
        1 << self.zeros.min(self.constant.trailing_zeros())
    }
}

impl<'a> Facts<'a> {
    pub(super) fn sum(&self, address: &'a Value) -> Option<Sum<'a>> {
        let mut sum = Sum { terms: Terms::new(), constant: 0, zeros: ENOUGH_ZEROS };
        self.add(&mut sum, (address, 1, Widening::None), DEPTH)?;
        Some(sum)
    }

    fn add(&self, sum: &mut Sum<'a>, addend: Addend<'a>, depth: u32) -> Option<()> {
        let (value, factor, widening) = addend;
        if let Some(number) = constant(value, widening) {
            sum.constant = sum.constant.wrapping_add(number.wrapping_mul(factor));
            return Some(());
        }
        let definition = self.definition(value).filter(|_| depth > 0);
        if let Some((number, addends)) = definition.and_then(|it| take_apart(it, widening)) {
            sum.constant = sum.constant.wrapping_add(number.wrapping_mul(factor));
            return addends.into_iter().try_for_each(|(value, own, widening)| {
                self.add(sum, (value, own.wrapping_mul(factor), widening), depth - 1)
            });
        }
        let (Form::Local(name) | Form::Global(name)) = &value.form else { return None };
        let widening = if widening == Widening::Either { Widening::Signed } else { widening };
        let total = sum.terms.entry((name, widening)).or_default();
        *total = total.wrapping_add(factor);
        let zeros = factor.trailing_zeros() + self.zeros(value, &mut Vec::new());
        sum.zeros = sum.zeros.min(zeros);
        Some(())
    }

    /// How many low bits of a value are always zero. `path` holds the values that led to it.
    fn zeros(&self, value: &'a Value, path: &mut Vec<&'a str>) -> u32 {
        let name = match &value.form {
            Form::Local(name) => name.as_str(),
            Form::Global(name) => {
                return self.module.variable(name).map_or(0, |it| it.align.trailing_zeros());
            }
            _ => return value.constant().map_or(0, |it| it.trailing_zeros().min(ENOUGH_ZEROS)),
        };
        // A loop's counter keeps the zeros that its start and its steps have.
        if path.contains(&name) {
            return ENOUGH_ZEROS;
        }
        let is_near = path.len() < DEPTH_OF_A_TERM as usize;
        let Some(operation) = self.definition(value).filter(|_| is_near) else { return 0 };
        path.push(name);
        let mut of = |operands: &'a [Value]| {
            operands.iter().map(|it| self.zeros(it, path)).collect::<Vec<_>>().into_iter()
        };
        let operands = &operation.operands[..];
        let zeros = match &operation.kind {
            Kind::Alloca(_) => operation.attributes.align.map(u64::trailing_zeros),
            Kind::Phi(_) if operands.len() <= 2 => of(operands).min(),
            Kind::Select => of(&operands[1..]).min(),
            Kind::Arithmetic(name) | Kind::Cast(name) => match name.as_str() {
                "add" | "sub" | "or" | "xor" | "zext" | "sext" | "trunc" => of(operands).min(),
                "and" => of(operands).max(),
                "mul" => Some(of(operands).sum()),
                "shl" => {
                    let shift = operands[1].constant().map_or(0, |it| it.clamp(0, 64) as u32);
                    Some(of(&operands[..1]).sum::<u32>() + shift)
                }
                _ => None,
            },
            _ => None,
        };
        path.pop();
        zeros.unwrap_or(0).min(ENOUGH_ZEROS)
    }
}

/// A value, its factor, and how it is widened.
type Addend<'a> = (&'a Value, i64, Widening);

fn constant(value: &Value, widening: Widening) -> Option<i64> {
    let number = value.constant()?;
    let mask = u64::MAX >> 64u32.checked_sub(value.ty.bits())?;
    Some(if widening == Widening::Unsigned { number & mask as i64 } else { number })
}

/// The constant and the addends that an operation's result is the sum of.
fn take_apart(operation: &Operation, widening: Widening) -> Option<(i64, Vec<Addend<'_>>)> {
    let has = |flag| operation.attributes.has(flag);
    let addends = match (&operation.kind, &operation.operands[..]) {
        (Kind::Address(ty), [base, indices @ ..]) => {
            let (bytes, scaled) = ty.offset_of(indices).ok()?;
            let addends = scaled.into_iter().map(|(index, stride)| {
                let widening = if index.ty.bits() < 64 { Widening::Signed } else { Widening::None };
                (index, stride, widening)
            });
            return Some((bytes, addends.chain([(base, 1, Widening::None)]).collect()));
        }
        (Kind::Cast(name), [from]) => match name.as_str() {
            "addrspacecast" => vec![(from, 1, widening)],
            "sext" if widening != Widening::Unsigned => vec![(from, 1, Widening::Signed)],
            "zext" if has("nneg") => vec![(from, 1, Widening::Either)],
            "zext" => vec![(from, 1, Widening::Unsigned)],
            _ => return None,
        },
        (Kind::Arithmetic(name), [left, right]) => {
            let inner = match widening {
                Widening::None => widening,
                _ if has("disjoint") => widening,
                Widening::Unsigned | Widening::Either if has("nuw") && name != "sub" => widening,
                Widening::Signed | Widening::Either if has("nsw") => Widening::Signed,
                _ => return None,
            };
            match name.as_str() {
                "add" => vec![(left, 1, inner), (right, 1, inner)],
                "or" if has("disjoint") => vec![(left, 1, inner), (right, 1, inner)],
                "sub" => vec![(left, 1, inner), (right, -1, inner)],
                "mul" => vec![(left, constant(right, inner)?, inner)],
                "shl" => vec![(left, 1i64.checked_shl(right.constant()?.try_into().ok()?)?, inner)],
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((0, addends))
}
