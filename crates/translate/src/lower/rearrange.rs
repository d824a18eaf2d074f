//! The instructions that only choose among values and their parts.

use std::ops::Range;

use super::Lowerer;
use crate::ir::{Form, Kind, Operation, Type, Value};
use crate::ptx::{Class, Operand};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    pub(super) fn rearrange(&mut self, operation: &'a Operation) -> Result<Vec<Operand>> {
        let class = Class::of(operation.ty.element());
        match (&operation.kind, &operation.operands[..]) {
            // An undefined value stays so, since it is a fault if it takes effect.
            (Kind::Freeze, [value]) => self.parts(value),
            (Kind::Select, [test, yes, no]) => self.choose(test, yes, no),
            (Kind::ExtractValue(path), [whole]) => {
                Ok(self.parts(whole)?.drain(range_of(&whole.ty, path)?).collect())
            }
            (Kind::InsertValue(path), [whole, member]) => {
                let mut parts = self.parts(whole)?;
                parts.splice(range_of(&whole.ty, path)?, self.parts(member)?);
                Ok(parts)
            }
            (Kind::ExtractElement, [vector, index]) => {
                let mut result = None;
                for (position, element) in (0..).zip(self.parts(vector)?) {
                    result = Some(match result {
                        Some(earlier) => self.if_at(index, position, class, [element, earlier])?,
                        None => element,
                    });
                }
                Ok(result.into_iter().collect())
            }
            (Kind::InsertElement, [vector, new, index]) => {
                let (elements, new) = ((0..).zip(self.parts(vector)?), self.scalar(new)?);
                elements.map(|(at, old)| self.if_at(index, at, class, [new.clone(), old])).collect()
            }
            (Kind::Shuffle, [first, second, mask]) => {
                let both = [self.parts(first)?, self.parts(second)?].concat();
                let picks = (0..operation.ty.parts()?.len()).map(|position| {
                    let index = match &mask.form {
                        Form::List(indices) => indices.get(position).and_then(Value::constant),
                        Form::Zero => Some(0),
                        _ => None,
                    };
                    let picked = index.and_then(|index| both.get(index as usize).cloned());
                    picked.unwrap_or_else(|| self.code.register(class).into())
                });
                Ok(picks.collect())
            }
            _ => Err(refusal("an instruction with the wrong operands")),
        }
    }

    fn choose(&mut self, test: &'a Value, yes: &'a Value, no: &'a Value) -> Result<Vec<Operand>> {
        // This is how LLVM writes `a && b` and `a || b`.
        let logic = match (&yes.ty, yes.constant(), no.constant()) {
            (&Type::BOOL, _, Some(0)) => Some(("and.pred", yes)),
            (&Type::BOOL, Some(-1), _) => Some(("or.pred", no)),
            _ => None,
        };
        if let Some((opcode, other)) = logic {
            let operands = [self.scalar(test)?, self.scalar(other)?];
            return Ok(vec![self.code.compute(opcode, Class::Predicate, operands)]);
        }
        let tests = self.parts(test)?.into_iter().cycle();
        let choices = self.fields(yes)?.into_iter().zip(self.parts(no)?).zip(tests);
        let chosen = choices
            .map(|(((yes, bits), no), test)| self.select(Class::holding(bits), [test, yes, no]));
        Ok(chosen.collect())
    }

    /// `yes` if the index is this position, else `no`.
    fn if_at(
        &mut self,
        index: &'a Value,
        position: i64,
        class: Class,
        [yes, no]: [Operand; 2],
    ) -> Result<Operand> {
        if let Some(index) = index.constant() {
            return Ok(if index == position { yes } else { no });
        }
        let operands = [self.scalar(index)?, position.into()];
        let is_here = self.compare_integers("eq", index.ty.bits(), operands)?;
        Ok(self.select(class, [is_here, yes, no]))
    }
}

/// Which of a value's parts belong to one of its members.
fn range_of(ty: &Type, path: &[u64]) -> Result<Range<usize>> {
    let (mut ty, mut start) = (ty.clone(), 0);
    for &index in path {
        for earlier in 0..index {
            start += ty.member(earlier)?.ty.parts()?.len();
        }
        ty = ty.member(index)?.ty;
    }
    Ok(start..start + ty.parts()?.len())
}
