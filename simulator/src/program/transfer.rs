//! Decodes loads, stores, atomics and fences.

use super::build::Builder;
use super::decode::{Decoded, Refusal, space, supported};
use super::operands::parts;
use super::{Address, Atomic, Op, Operand, Semantics, Source, Target};
use crate::Space;
use crate::arithmetic::{self, Opcode, Type};
use crate::race::{Fence, Scope};
use crate::syntax::Operand as Written;

/// These tell the caches what to keep. They change no address and no value. One of each row may
/// stand on an instruction.
const CACHE_HINTS: [&[&str]; 4] = [
    &["ca", "cg", "cs", "lu", "cv", "wb", "wt"],
    &[
        "L1::evict_normal",
        "L1::evict_unchanged",
        "L1::evict_first",
        "L1::evict_last",
        "L1::no_allocate",
    ],
    &["L2::64B", "L2::128B", "L2::256B"],
    &["L2::cache_hint"],
];

const ATOMICS: [&str; 10] = ["add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"];

impl Builder<'_> {
    pub fn load(&mut self, opcode: &mut Opcode, to: &Written, at: &Written) -> Decoded<Op> {
        let (at, ty) = self.typed_address(opcode, at, parts(to).len())?;
        Ok(Op::Load { at, ty, to: self.targets(to)? })
    }

    pub fn store(&mut self, opcode: &mut Opcode, at: &Written, from: &Written) -> Decoded<Op> {
        let (at, ty) = self.typed_address(opcode, at, parts(from).len())?;
        Ok(Op::Store { at, from: self.sources(parts(from), &[ty; 8])? })
    }

    pub fn atomic(
        &mut self,
        opcode: &mut Opcode,
        to: Vec<Target>,
        at: &Written,
        operands: &[Written],
    ) -> Decoded<Op> {
        let name = supported(ATOMICS.into_iter().find(|name| opcode.has(name)))?;
        let (is_compare_and_swap, is_bitwise) =
            (name == "cas", matches!(name, "and" | "or" | "xor"));
        let from = match operands {
            [_, _, ..] if is_compare_and_swap => &operands[..2],
            [values, ..] if !is_compare_and_swap => parts(values),
            _ => return Err(Refusal::Unsupported),
        };
        let elements = if is_compare_and_swap { 1 } else { from.len() };
        let (at, ty) = self.typed_address(opcode, at, elements)?;
        if elements > 4 || at.bytes > 16 {
            return Err(Refusal::Unsupported);
        }
        Ok(Op::Atomic(Atomic {
            at: Address { semantics: Semantics::Atomic, ..at },
            update: supported(arithmetic::atomic_update(opcode, ty))?,
            from: self.sources(from, &[ty; 4])?,
            to,
            name,
            is_compare_and_swap,
            is_bitwise,
            is_result_used: false,
        }))
    }

    /// Where `elements` values are moved, and their type.
    fn typed_address(
        &mut self,
        opcode: &mut Opcode,
        at: &Written,
        elements: usize,
    ) -> Decoded<(Address, Type)> {
        take_cache_hints(opcode);
        let ty = supported(opcode.take_type())?;
        let bytes = ty.bytes() * elements;
        let vector = opcode.take_with(|word| ["v2", "v4", "v8"].iter().position(|&v| v == word));
        if elements != vector.map_or(1, |index| 2 << index) || ty == Type::PREDICATE {
            return Err(Refusal::Unsupported);
        }
        let mut at = self.address(at, opcode.take_with(space), bytes)?;
        if bytes > 16 || elements > 4 {
            if bytes != 32 || !at.may_reach(Space::Global) {
                return Err(Refusal::Unsupported);
            }
            if self.program.architecture < 100 {
                return Err(Refusal::Invalid("an access of 32 bytes needs sm_100 or later".into()));
            }
            opcode.take_any(&["L2::evict_normal", "L2::evict_first", "L2::evict_last"]);
        }
        if opcode.take_any(&["param", "param::entry", "param::func"]).is_some() {
            // A kernel's own parameters are constants; those of calls live in a frame.
            let in_kernel = self.program.functions.is_empty();
            at.space = at.space.or(Some(if in_kernel { Space::Constant } else { Space::Local }));
        }
        let order = opcode
            .take_any(&["nc", "weak", "volatile", "relaxed", "acquire", "release", "acq_rel"]);
        at.scope = opcode.take_with(scope).unwrap_or(Scope::Device);
        at.semantics = match order {
            None | Some("weak") => Semantics::Plain,
            Some("nc") => Semantics::ReadOnly,
            Some("volatile") => Semantics::Volatile,
            Some(_) => Semantics::Atomic,
        };
        at.acquires = matches!(order, Some("acquire" | "acq_rel"));
        at.releases = matches!(order, Some("release" | "acq_rel"));
        Ok((at, ty))
    }

    /// `[base+offset]`. With no `space`, the address is generic unless its base is a variable.
    pub fn address(
        &mut self,
        at: &Written,
        space: Option<Space>,
        bytes: usize,
    ) -> Decoded<Address> {
        let Written::Address(inner) = at else { return Err(Refusal::Unsupported) };
        let [base] = &inner[..] else { return Err(Refusal::Unsupported) };
        self.bare_address(base, space, bytes)
    }

    /// The same without its brackets.
    pub fn bare_address(
        &mut self,
        base: &Written,
        space: Option<Space>,
        bytes: usize,
    ) -> Decoded<Address> {
        let ((operand, variable_space), offset) = match *base {
            Written::Name(ref name, offset) => (self.named(name, 0)?, offset),
            Written::Integer(address) => ((Operand::Constant(address), None), 0),
            _ => return Err(Refusal::Unsupported),
        };
        let base = Source { operand, ty: Type::U64, negated: false };
        Ok(Address { offset, ..Address::plain(space.or(variable_space), base, bytes) })
    }
}

/// `fence` and `membar`.
pub(super) fn fence(opcode: &mut Opcode) -> Option<Op> {
    if opcode.take("proxy") {
        opcode.take_with(space);
        return opcode.take("async").then_some(Op::ProxyFence);
    }
    let is_for_mbarriers = opcode.take("mbarrier_init");
    let order = opcode.take_any(&["sc", "acq_rel", "acquire", "release"]);
    let scope = opcode.take_with(scope)?;
    let (acquires, releases) = (order != Some("release"), order != Some("acquire"));
    Some(if is_for_mbarriers {
        Op::Nothing
    } else {
        Op::Fence(Fence { scope, acquires, releases })
    })
}

pub(super) fn take_cache_hints(opcode: &mut Opcode) {
    for choices in CACHE_HINTS {
        opcode.take_any(choices);
    }
}

pub(super) fn scope(modifier: &str) -> Option<Scope> {
    match modifier {
        "cta" | "cluster" => Some(Scope::Block),
        "gpu" | "gl" | "sys" => Some(Scope::Device),
        _ => None,
    }
}
