//! Arithmetic and comparisons. Those on vectors work element by element.

use super::Lowerer;
use super::bits::{Field, Sign, working_class};
use crate::ir::{Type, Value};
use crate::ptx::{Class, Operand};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    /// Calls `each` with the first element of every operand, then with the second, and so on.
    pub(super) fn for_each_element(
        &mut self,
        operands: &'a [Value],
        mut each: impl FnMut(&mut Self, &[Operand]) -> Result<Operand>,
    ) -> Result<Vec<Operand>> {
        if operands.iter().any(|it| !it.ty.element().is_scalar()) {
            return Err(refusal("this operation on integers of over 64 bits"));
        }
        let parts: Vec<_> = operands.iter().map(|it| self.parts(it)).collect::<Result<_>>()?;
        let elements = (0..parts.iter().map(Vec::len).max().unwrap_or(0)).map(|index| {
            // A scalar beside vectors serves every element.
            let operands = parts.iter().map(|it| it[index.min(it.len() - 1)].clone());
            each(self, &operands.collect::<Vec<_>>())
        });
        elements.collect()
    }

    pub(super) fn arithmetic(
        &mut self,
        name: &str,
        ty: &Type,
        operands: &'a [Value],
    ) -> Result<Vec<Operand>> {
        let element = ty.element();
        if let (Type::Integer(65..), [left, right]) = (element, operands) {
            return self.wide_arithmetic(name, left, right);
        }
        self.for_each_element(operands, |this, operands| {
            let (class, bits) = (Class::of(element), element.bits());
            let float = |operand: &Operand| operand.clone().typed(element);
            Ok(match (name, operands) {
                ("fneg", [value]) => {
                    this.code.compute(format!("neg.f{bits}"), class, [float(value)])
                }
                ("fadd" | "fsub" | "fmul" | "fdiv", [left, right]) => {
                    let rounding = if name == "fdiv" { ".rn" } else { "" };
                    let opcode = format!("{}{rounding}.f{bits}", &name[1..]);
                    this.code.compute(opcode, class, [left, right].map(float))
                }
                (_, [left, right]) => this.integer(name, bits, [left.clone(), right.clone()])?,
                _ => return Err(refusal(format!("this form of `{name}`"))),
            })
        })
    }

    /// One of LLVM's operations on two integers of up to 64 bits.
    pub(super) fn integer(
        &mut self,
        name: &str,
        bits: u32,
        operands: [Operand; 2],
    ) -> Result<Operand> {
        let (own, class) = (Class::holding(bits), working_class(bits));
        if let "and" | "or" | "xor" = name {
            return Ok(self.code.compute(format!("{name}.{}", own.plain_type()), own, operands));
        }
        // Junk in the upper bits does no harm to the operations that have no sign.
        let (opcode, sign) = match name {
            "add" | "sub" | "shl" => (name, None),
            "mul" => ("mul.lo", None),
            "udiv" | "urem" | "umin" | "umax" => (&name[1..], Some(Sign::Unsigned)),
            "sdiv" | "srem" | "smin" | "smax" => (&name[1..], Some(Sign::Signed)),
            "lshr" => ("shr", Some(Sign::Unsigned)),
            "ashr" => ("shr", Some(Sign::Signed)),
            _ => return Err(refusal(format!("the instruction `{name}`"))),
        };
        let [left, right] = operands;
        let prepare = |this: &mut Self, value| match sign {
            Some(sign) => this.extend((value, bits), sign, class),
            None => this.resize(value, own, class),
        };
        let left = prepare(self, left);
        let right = match opcode {
            "shl" | "shr" => self.extend((right, bits), Sign::Unsigned, Class::Word),
            _ => prepare(self, right),
        };
        let ty =
            if name == "shl" { class.plain_type() } else { sign.unwrap_or(Sign::Signed).of(class) };
        let result = self.code.compute(format!("{opcode}.{ty}"), class, [left, right]);
        Ok(self.resize(result, class, own))
    }

    /// Integers of over 64 bits are mostly moved and cut. The optimiser also makes one of 65 bits
    /// when it sums up a loop.
    fn wide_arithmetic(
        &mut self,
        name: &str,
        left: &'a Value,
        right: &'a Value,
    ) -> Result<Vec<Operand>> {
        let (mut fields, others) = (self.fields(left)?, self.fields(right)?);
        let widths: Vec<_> = fields.iter().map(|field| field.1).collect();
        let shift = right.constant().and_then(|it| u16::try_from(it).ok()).map(u32::from);
        let text = match (name, shift) {
            ("and" | "or" | "xor", _) => {
                let pairs = fields.into_iter().zip(others);
                return pairs
                    .map(|((one, bits), (other, _))| self.integer(name, bits, [one, other]))
                    .collect();
            }
            ("lshr", Some(shift)) => return Ok(self.recut(&fields, shift, &widths)),
            ("shl", Some(shift)) => {
                let zeros = (0..shift).step_by(64).map(|start| (0.into(), (shift - start).min(64)));
                fields.splice(..0, zeros.collect::<Vec<Field>>());
                return Ok(self.recut(&fields, 0, &widths));
            }
            ("add", _) if widths.len() == 2 => "add.cc.u64 $0, $2, $4; addc.u64 $1, $3, $5;",
            ("sub", _) if widths.len() == 2 => "sub.cc.u64 $0, $2, $4; subc.u64 $1, $3, $5;",
            ("mul", _) if widths.len() == 2 => {
                "mul.lo.u64 $0, $2, $4; mul.hi.u64 $1, $2, $4; \
                 mad.lo.u64 $1, $2, $5, $1; mad.lo.u64 $1, $3, $4, $1;"
            }
            _ => return Err(refusal(format!("`{name}` on integers of {} bits", left.ty.bits()))),
        };
        let halves = [self.recut(&fields, 0, &[64, 64]), self.recut(&others, 0, &[64, 64])];
        let result = [(); 2].map(|()| self.code.register(Class::Long));
        self.code.emit(text, result.into(), halves.concat());
        Ok(self.recut(&result.map(|half| (half.into(), 64)), 0, &widths))
    }

    /// The parts of a value, each with its bits.
    pub(super) fn fields(&mut self, value: &'a Value) -> Result<Vec<Field>> {
        let widths = value.ty.parts()?.into_iter().map(|part| part.ty.bits());
        Ok(self.parts(value)?.into_iter().zip(widths).collect())
    }

    pub(super) fn compare(
        &mut self,
        predicate: &str,
        left: &'a Value,
        right: &'a Value,
    ) -> Result<Vec<Operand>> {
        let element = left.ty.element();
        if !element.is_scalar() {
            return Err(refusal(format!("a comparison of integers of {} bits", element.bits())));
        }
        let pairs = self.parts(left)?.into_iter().zip(self.parts(right)?);
        let compare = |pair: (Operand, Operand)| match element.is_float() {
            true => self.compare_floats(predicate, element, pair.into()),
            false => self.compare_integers(predicate, element.bits(), pair.into()),
        };
        pairs.map(compare).collect()
    }

    pub(super) fn compare_integers(
        &mut self,
        predicate: &str,
        bits: u32,
        operands: [Operand; 2],
    ) -> Result<Operand> {
        let (sign, test) = match predicate {
            "eq" | "ne" => (Sign::Unsigned, predicate),
            "ult" | "ule" | "ugt" | "uge" => (Sign::Unsigned, &predicate[1..]),
            "slt" | "sle" | "sgt" | "sge" => (Sign::Signed, &predicate[1..]),
            _ => return Err(refusal(format!("the comparison `{predicate}`"))),
        };
        let class = working_class(bits);
        let operands = operands.map(|operand| self.extend((operand, bits), sign, class));
        Ok(self.code.compute(format!("setp.{test}.{}", sign.of(class)), Class::Predicate, operands))
    }

    /// In LLVM an `o` in front means "and neither is NaN", and a `u` means "or one is NaN".
    fn compare_floats(
        &mut self,
        predicate: &str,
        ty: &Type,
        operands: [Operand; 2],
    ) -> Result<Operand> {
        let test = match predicate {
            "ord" => "num".into(),
            "uno" => "nan".into(),
            "oeq" | "one" | "olt" | "ole" | "ogt" | "oge" => predicate[1..].into(),
            "ueq" | "une" | "ult" | "ule" | "ugt" | "uge" => format!("{}u", &predicate[1..]),
            _ => return Err(refusal(format!("the comparison `{predicate}`"))),
        };
        let opcode = format!("setp.{test}.f{}", ty.bits());
        Ok(self.code.compute(opcode, Class::Predicate, operands.map(|it| it.typed(ty))))
    }
}
