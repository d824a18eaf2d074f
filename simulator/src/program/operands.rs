//! Decodes an instruction's operands.

use super::build::Builder;
use super::decode::{Decoded, Refusal, undeclared};
use super::scope::Binding;
use super::{Operand, Source, Special, Target};
use crate::Space;
use crate::arithmetic::Type;
use crate::lanes::WARP;
use crate::syntax::Operand as Written;

/// Special registers that depend on the card or the moment, so the model has no value for them.
const UNMODELLED: [&str; 13] = [
    "%clock_hi",
    "%globaltimer_hi",
    "%nsmid",
    "%nwarpid",
    "%gridid",
    "%pm",
    "%envreg",
    "%total_smem",
    "%aggr_smem",
    "%cluster",
    "%ncluster",
    "%is_explicit_cluster",
    "%reserved_smem",
];

impl Builder<'_> {
    pub fn source(&mut self, written: &Written, ty: Type) -> Decoded<Source> {
        let operand = match (written, ty) {
            (Written::Name(name, offset), _) => self.named(name, *offset)?.0,
            (Written::Not(name), _) => self.named(name, 0)?.0,
            (&Written::Integer(number), Type::PREDICATE) => Operand::Constant((number != 0).into()),
            (&Written::Integer(number), _) if ty.is_integer() || number == 0 => {
                Operand::Constant(number)
            }
            (&Written::Single(bits), Type::F64) => {
                Operand::Constant(f64::from(f32::from_bits(bits)).to_bits())
            }
            (&Written::Double(bits), Type::F32) => {
                Operand::Constant((f64::from_bits(bits) as f32).to_bits().into())
            }
            (&Written::Single(bits), Type { bits: 32, .. }) => Operand::Constant(bits.into()),
            (&Written::Double(bits), Type { bits: 64, .. }) => Operand::Constant(bits),
            _ => return Err(Refusal::Unsupported),
        };
        Ok(Source { operand, ty, negated: matches!(written, Written::Not(_)) })
    }

    /// What a name stands for, and the space of the variable if it is one.
    pub fn named(&mut self, name: &str, offset: u64) -> Decoded<(Operand, Option<Space>)> {
        match (self.look_up(name), offset) {
            (Some(Binding::Register(register, _)), 0) => Ok((Operand::Register(register), None)),
            (Some(Binding::Slot(slot)), _) => Ok((Operand::Slot(slot, offset), Some(Space::Local))),
            (Some(Binding::Variable(variable)), _) => {
                let (space, address) = self.place(variable)?;
                Ok((Operand::Constant(address.wrapping_add(offset)), Some(space)))
            }
            (None, 0) if name == "%reserved_smem_offset_1" => {
                Ok((Operand::Constant(self.place_reserved()), None))
            }
            // These hold the upper and the lower half of an address.
            (None, 0) if matches!(name, "%envreg1" | "%envreg2") => {
                let half = self.place_grid_counter()? >> if name == "%envreg1" { 32 } else { 0 };
                Ok((Operand::Special(Special::IfCooperative(half as u32)), None))
            }
            (None, 0) => {
                let operand = special(name)
                    .or_else(|| self.module.function_address(name).map(Operand::Constant));
                operand.map(|operand| (operand, None)).ok_or_else(|| self.unknown(name))
            }
            _ => Err(Refusal::Unsupported),
        }
    }

    pub fn target(&self, written: &Written) -> Decoded<Target> {
        let Written::Name(name, 0) = written else { return Err(Refusal::Unsupported) };
        match self.look_up(name) {
            Some(Binding::Register(register, _)) => Ok(Some(register)),
            _ if name == "_" => Ok(None),
            _ => Err(self.unknown(name)),
        }
    }

    /// Each register must be as wide as the type that the instruction takes it for.
    pub fn check_widths(
        &self,
        operands: &[Written],
        types: impl Iterator<Item = Type>,
    ) -> Decoded<()> {
        for (written, ty) in operands.iter().zip(types) {
            if let Written::Name(name, _) | Written::Not(name) = written
                && let Some(Binding::Register(_, variable)) = self.look_up(name)
            {
                let bits = if variable.is_predicate { 1 } else { 8 * variable.bytes };
                if bits != ty.bits as usize {
                    let why =
                        format!("`{name}` has {bits} bits, but this instruction needs {}", ty.bits);
                    return Err(Refusal::Invalid(why));
                }
            }
        }
        Ok(())
    }

    pub fn check_not_special(&self, written: &Written) -> Decoded<()> {
        match written {
            Written::Name(name, _)
                if self.look_up(name).is_none()
                    && matches!(special(name), Some(Operand::Special(_))) =>
            {
                Err(Refusal::Invalid(format!("only `mov` and `cvt` can read `{name}`")))
            }
            _ => Ok(()),
        }
    }

    pub fn is_predicate(&self, written: &Written) -> bool {
        let (Written::Name(name, _) | Written::Not(name)) = written else { return false };
        matches!(self.look_up(name), Some(Binding::Register(_, variable)) if variable.is_predicate)
    }

    /// A register, a `p|q` pair or a vector.
    pub fn targets(&self, written: &Written) -> Decoded<Vec<Target>> {
        parts(written).iter().map(|part| self.target(part)).collect()
    }

    pub fn unknown(&self, name: &str) -> Refusal {
        // A dot picks a part of a vector register.
        let is_valid = name.contains('.')
            || self.definitions.contains_key(name)
            || UNMODELLED.iter().any(|start| name.starts_with(start));
        if is_valid { Refusal::Unsupported } else { undeclared(name) }
    }
}

pub(super) fn parts(written: &Written) -> &[Written] {
    match written {
        Written::Vector(parts) => parts,
        Written::Pair(parts) => &parts[..],
        _ => std::slice::from_ref(written),
    }
}

fn special(name: &str) -> Option<Operand> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let axis = ["x", "y", "z"].iter().position(|&known| known == axis);
    Some(Operand::Special(match (name, axis) {
        ("WARP_SZ", None) => return Some(Operand::Constant(WARP as u64)),
        ("%tid", Some(axis)) => Special::Thread(axis),
        ("%ctaid", Some(axis)) => Special::Block(axis),
        ("%ntid", Some(axis)) => Special::BlockSize(axis),
        ("%nctaid", Some(axis)) => Special::GridSize(axis),
        ("%laneid", None) => Special::OfLane(|lane| lane),
        ("%lanemask_eq", None) => Special::OfLane(|lane| 1 << lane),
        ("%lanemask_lt", None) => Special::OfLane(|lane| !(u32::MAX << lane)),
        ("%lanemask_le", None) => Special::OfLane(|lane| !(u32::MAX << lane << 1)),
        ("%lanemask_gt", None) => Special::OfLane(|lane| u32::MAX << lane << 1),
        ("%lanemask_ge", None) => Special::OfLane(|lane| u32::MAX << lane),
        // The simulator is a card with one SM.
        ("%smid", None) => Special::OfLane(|_| 0),
        ("%warpid", None) => Special::Warp,
        ("%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo", None) => Special::Clock,
        ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
        _ => return None,
    }))
}
