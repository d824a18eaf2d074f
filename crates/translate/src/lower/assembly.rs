//! Inline assembly. Its text goes into the PTX unread, with registers in place of its operands.

use super::Lowerer;
use crate::ir::{Kind, Operation, Space, Type, Value};
use crate::ptx::{Class, Operand, Register};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    pub(super) fn assembly(
        &mut self,
        text: &str,
        constraints: &str,
        result: &Type,
        arguments: &'a [Value],
    ) -> Result<Vec<Operand>> {
        // What it says that it overwrites matters only to the optimiser.
        let constraints =
            constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
        let (outputs, inputs): (Vec<_>, Vec<_>) = constraints.partition(|it| it.starts_with('='));
        let results = result.parts()?;
        let mut writes = Vec::new();
        for (constraint, part) in outputs.iter().zip(&results) {
            let class = class_for(constraint.trim_start_matches(['=', '&']), &part.ty)?;
            writes.push(self.code.register(class));
        }
        if outputs.len() != results.len() || inputs.len() != arguments.len() {
            return Err(refusal(format!(
                "assembly with the outputs \"{}\"",
                outputs.join("\", \"")
            )));
        }
        let mut reads = Vec::new();
        for (constraint, argument) in inputs.into_iter().zip(arguments) {
            let is_a_sum = text.contains("wgmma.mma_async") && constraint.parse::<u32>().is_ok();
            if is_a_sum && self.is_left_in_local_memory(argument) {
                // They would be stored while `wgmma` still works on them, which looks like a race.
                return Err(refusal(
                    "a `wgmma` whose sums are not in registers (put `#pragma unroll` on each loop \
                     over them)",
                ));
            }
            reads.push(self.input(constraint, argument, &writes)?);
        }
        if !text.trim().is_empty() {
            self.code.emit(text, writes.clone(), reads);
        }
        let results = writes.into_iter().zip(results);
        Ok(results
            .map(|(it, part)| self.resize(it.into(), it.class, Class::of(&part.ty)))
            .collect())
    }

    fn is_left_in_local_memory(&self, value: &'a Value) -> bool {
        let Some(Operation { kind: Kind::Load, operands, .. }) = self.facts.definition(value)
        else {
            return false;
        };
        self.facts.is_optimised() && self.facts.space(&operands[0]) == Space::Local
    }

    fn input(
        &mut self,
        constraint: &str,
        argument: &'a Value,
        outputs: &[Register],
    ) -> Result<Operand> {
        let (value, ty) = (self.scalar(argument)?, &argument.ty);
        if let "n" | "i" = constraint {
            let number = argument.constant().map(|it| if *ty == Type::BOOL { it & 1 } else { it });
            let number =
                number.ok_or_else(|| refusal("an \"n\" operand that is not a constant"))?;
            return Ok(Operand::Integer(number).typed(ty));
        }
        // A number names an output that starts with this value, as in `"+r"(sum)`.
        let register = match constraint.parse().ok().and_then(|index: usize| outputs.get(index)) {
            Some(&output) if output.class.bits() == ty.bits() => output,
            _ => self.code.register(class_for(constraint, ty)?),
        };
        let value = self.resize(value, Class::of(ty), register.class);
        self.code.copy(register, value);
        Ok(register.into())
    }
}

/// NVIDIA's compiler too refuses an operand that does not fill its register.
fn class_for(constraint: &str, ty: &Type) -> Result<Class> {
    match (constraint, ty.bits()) {
        ("b", 1) => Ok(Class::Predicate),
        ("h", 16) => Ok(Class::Half),
        ("r" | "f", 32) => Ok(Class::Word),
        ("l" | "d", 64) => Ok(Class::Long),
        (_, bits) => {
            Err(refusal(format!("an operand \"{constraint}\" of {bits} bits in assembly")))
        }
    }
}
