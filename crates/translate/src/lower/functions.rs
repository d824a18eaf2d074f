//! LLVM's built-in functions of numbers. The optimiser also makes these out of plain code: it turns
//! `a > b ? a - b : 0` into `usub.sat`. Each method gives `None` for a function that it lacks.

use super::Lowerer;
use super::bits::{Sign, working_class};
use crate::Result;
use crate::ir::Type;
use crate::ptx::{Class, Operand};

impl Lowerer<'_> {
    pub(super) fn float_function(
        &mut self,
        name: &str,
        ty: &Type,
        operands: &[Operand],
    ) -> Result<Option<Operand>> {
        if let ("is.fpclass", [value, Operand::Integer(classes)]) = (name, operands) {
            return self.is_of_class(value, ty, *classes).map(Some);
        }
        let operands: Vec<_> = operands.iter().map(|it| it.clone().typed(ty)).collect();
        let (class, float) = (Class::of(ty), format!("f{}", ty.bits()));
        let of = |opcode: &str| format!("{opcode}.{float}");
        let rounded = |mode: &str| format!("cvt.{mode}.{float}.{float}");
        let code = &mut self.code;
        Ok(Some(match (name, operands.as_slice()) {
            ("fabs", [a]) => code.compute(of("abs"), class, [a.clone()]),
            ("sqrt", [a]) => code.compute(of("sqrt.rn"), class, [a.clone()]),
            ("floor", [a]) => code.compute(rounded("rmi"), class, [a.clone()]),
            ("ceil", [a]) => code.compute(rounded("rpi"), class, [a.clone()]),
            ("trunc", [a]) => code.compute(rounded("rzi"), class, [a.clone()]),
            ("rint" | "nearbyint" | "roundeven", [a]) => {
                code.compute(rounded("rni"), class, [a.clone()])
            }
            ("round", [a]) => {
                // Halves go away from zero. The sum must not round up to the next whole number.
                let half =
                    if *ty == Type::Float { 0.5f32.to_bits().into() } else { 0.5f64.to_bits() };
                let half = Operand::Integer(half as i64).typed(ty);
                let half = code.compute(of("copysign"), class, [a.clone(), half]);
                let sum = code.compute(of("add.rz"), class, [a.clone(), half]);
                code.compute(rounded("rzi"), class, [sum])
            }
            ("minnum" | "minimumnum", [a, b]) => {
                code.compute(of("min"), class, [a, b].map(Clone::clone))
            }
            ("maxnum" | "maximumnum", [a, b]) => {
                code.compute(of("max"), class, [a, b].map(Clone::clone))
            }
            // PTX takes the sign from its first operand.
            ("copysign", [a, b]) => code.compute(of("copysign"), class, [b, a].map(Clone::clone)),
            ("fma" | "fmuladd", [a, b, c]) => {
                code.compute(of("fma.rn"), class, [a, b, c].map(Clone::clone))
            }
            _ => return Ok(None),
        }))
    }

    /// Each bit of `classes` stands for a kind of float, and each kind is a range of bit patterns.
    fn is_of_class(&mut self, value: &Operand, ty: &Type, classes: i64) -> Result<Operand> {
        let (bits, fraction) = (ty.bits(), if *ty == Type::Float { 23 } else { 52 });
        let (minus, normal) = (1u64 << (bits - 1), 1u64 << fraction);
        let (infinity, quiet) = (minus - normal, minus - normal / 2);
        // The bit for the positive floats, that for the negative ones, and the range.
        let kinds = [
            (0, 0, infinity + 1..quiet),
            (1, 1, quiet..minus),
            (9, 2, infinity..infinity + 1),
            (8, 3, normal..infinity),
            (7, 4, 1..normal),
            (6, 5, 0..1),
        ];
        let mut result = self.code.copied(Class::Predicate, 0.into()).into();
        for (positive, negative, range) in kinds {
            for (_, sign) in
                [(positive, 0), (negative, minus)].iter().filter(|it| classes >> it.0 & 1 == 1)
            {
                let (start, length) =
                    ((sign + range.start) as i64, (range.end - range.start) as i64);
                let distance = self.integer("sub", bits, [value.clone(), start.into()])?;
                let is_inside = self.compare_integers("ult", bits, [distance, length.into()])?;
                result = self.integer("or", 1, [result, is_inside])?;
            }
        }
        Ok(result)
    }

    pub(super) fn integer_function(
        &mut self,
        name: &str,
        bits: u32,
        result: &Type,
        operands: &[Operand],
    ) -> Result<Option<Operand>> {
        let (own, a) = (Class::holding(bits), operands[0].clone());
        let pair = || [a.clone(), operands[operands.len() - 1].clone()];
        Ok(Some(match (name, operands) {
            ("umin" | "umax" | "smin" | "smax", _) => self.integer(name, bits, pair())?,
            ("abs", _) => {
                let negated = self.integer("sub", bits, [0.into(), a.clone()])?;
                self.integer("smax", bits, [a, negated])?
            }
            ("ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap", _) => {
                self.on_bits(name, bits, a)?
            }
            ("fshl" | "fshr", [high, low, by]) => {
                let width = Operand::from(i64::from(bits));
                let by = match by {
                    Operand::Integer(by @ 0..) => (by % i64::from(bits)).into(),
                    _ => self.integer("urem", bits, [by.clone(), width.clone()])?,
                };
                let rest = self.integer("sub", bits, [width, by.clone()])?;
                let (up, down) = if name == "fshl" { (by, rest) } else { (rest, by) };
                // In PTX, a shift by the whole width gives zero.
                let high = self.integer("shl", bits, [high.clone(), up])?;
                let low = self.integer("lshr", bits, [low.clone(), down])?;
                self.integer("or", bits, [high, low])?
            }
            ("ucmp" | "scmp", _) => {
                let is_less = self.compare_integers(&format!("{}lt", &name[..1]), bits, pair())?;
                let differs = self.compare_integers("ne", bits, pair())?;
                let class = Class::of(result);
                let otherwise = self.resize(differs, Class::Predicate, class);
                self.select(class, [is_less, (-1).into(), otherwise])
            }
            ("uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat", _) => {
                let Some([wrapped, overflows]) = self.with_overflow(&name[..4], bits, pair())?
                else {
                    return Ok(None);
                };
                let limit = match name {
                    "uadd.sat" => (-1).into(),
                    "usub.sat" => 0.into(),
                    _ => {
                        let sign = self.integer("ashr", bits, [a, i64::from(bits - 1).into()])?;
                        self.integer("xor", bits, [sign, (i64::MAX >> (64 - bits)).into()])?
                    }
                };
                self.select(own, [overflows, limit, wrapped])
            }
            _ => return Ok(None),
        }))
    }

    /// The functions that count or reorder the bits of one integer.
    fn on_bits(&mut self, name: &str, bits: u32, value: Operand) -> Result<Operand> {
        let (own, class) = (Class::holding(bits), working_class(bits));
        let (plain, spare) = (class.plain_type(), i64::from(class.bits() - bits));
        if name == "bswap" {
            let bytes = self.recut(&[(value, bits)], 0, &vec![8; bits as usize / 8]);
            let reversed: Vec<_> = bytes.into_iter().rev().map(|byte| (byte, 8)).collect();
            return Ok(self.recut(&reversed, 0, &[bits]).remove(0));
        }
        let mut value = self.extend((value, bits), Sign::Unsigned, class);
        if let "bitreverse" | "cttz" = name {
            value = self.code.compute(format!("brev.{plain}"), class, [value]);
            value = self.integer("lshr", class.bits(), [value, spare.into()])?;
        }
        let count = match name {
            "bitreverse" => return Ok(self.resize(value, class, own)),
            "ctpop" => self.code.compute(format!("popc.{plain}"), Class::Word, [value]),
            _ => {
                let zeros = self.code.compute(format!("clz.{plain}"), Class::Word, [value]);
                self.integer("sub", 32, [zeros, spare.into()])?
            }
        };
        Ok(self.resize(count, Class::Word, own))
    }

    /// The result of `uadd`, `ssub` and the like as it wraps around, and whether it did.
    pub(super) fn with_overflow(
        &mut self,
        name: &str,
        bits: u32,
        [a, b]: [Operand; 2],
    ) -> Result<Option<[Operand; 2]>> {
        let result = self.integer(&name[1..], bits, [a.clone(), b.clone()])?;
        let overflows = match name {
            "uadd" => self.compare_integers("ult", bits, [result.clone(), a])?,
            "usub" => self.compare_integers("ult", bits, [a, b])?,
            "sadd" | "ssub" => {
                let should_fall = if name == "sadd" { "slt" } else { "sgt" };
                let should_fall = self.compare_integers(should_fall, bits, [b, 0.into()])?;
                let falls = self.compare_integers("slt", bits, [result.clone(), a])?;
                self.integer("xor", 1, [should_fall, falls])?
            }
            "umul" if bits == working_class(bits).bits() => {
                let high =
                    self.code.compute(format!("mul.hi.u{bits}"), Class::holding(bits), [a, b]);
                self.compare_integers("ne", bits, [high, 0.into()])?
            }
            _ => return Ok(None),
        };
        Ok(Some([result, overflows]))
    }
}
