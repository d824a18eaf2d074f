//! Integers of any width, in registers of 1, 32 and 64 bits.
//!
//! The upper bits of a register that is wider than its integer are junk. They are cleared, or set
//! to the sign, only where they would matter.

use super::Lowerer;
use crate::ptx::{Class, Operand};

/// An operand, and how many of its bits count.
pub type Field = (Operand, u32);

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// The type of an instruction on such integers.
    pub fn of(self, class: Class) -> String {
        format!("{}{}", if self == Self::Signed { 's' } else { 'u' }, class.bits())
    }
}

/// The register in which integers of so many bits are computed. A predicate cannot be added.
pub fn working_class(bits: u32) -> Class {
    Class::holding(bits).max(Class::Word)
}

impl Lowerer<'_> {
    /// The integer in a whole register of `class`, with no junk.
    pub(super) fn extend(&mut self, (value, bits): Field, sign: Sign, class: Class) -> Operand {
        let own = working_class(bits);
        let (spare, plain) = (i64::from(own.bits() - bits), own.plain_type());
        let mask = (u64::MAX >> (64 - bits)) as i64;
        let extended = match (value, sign) {
            (Operand::Integer(number), Sign::Unsigned) => return (number & mask).into(),
            (Operand::Integer(number), Sign::Signed) => {
                return (number << (64 - bits) >> (64 - bits)).into();
            }
            (value, _) if bits == 1 => {
                let one = if sign == Sign::Signed { -1 } else { 1 };
                let select = format!("selp.{}", class.plain_type());
                return self.code.compute(select, class, [one.into(), 0.into(), value]);
            }
            (value, _) if spare == 0 => value,
            (value, Sign::Unsigned) => {
                self.code.compute(format!("and.{plain}"), own, [value, mask.into()])
            }
            (value, Sign::Signed) => {
                let raised = self.code.compute(format!("shl.{plain}"), own, [value, spare.into()]);
                self.code.compute(format!("shr.{}", sign.of(own)), own, [raised, spare.into()])
            }
        };
        if own == class {
            return extended;
        }
        self.code.compute(format!("cvt.{}.{}", sign.of(class), sign.of(own)), class, [extended])
    }

    /// The low bits of an integer in another kind of register. New upper bits are zero.
    pub(super) fn resize(&mut self, value: Operand, from: Class, to: Class) -> Operand {
        match (value, from, to) {
            (value, ..) if from == to => value,
            (value, Class::Predicate, _) => self.extend((value, 1), Sign::Unsigned, to),
            (value, _, Class::Predicate) => {
                let plain = from.plain_type();
                let lowest = self.code.compute(format!("and.{plain}"), from, [value, 1.into()]);
                self.code.compute(format!("setp.ne.{plain}"), to, [lowest, 0.into()])
            }
            (Operand::Integer(number), ..) => {
                (number & (u64::MAX >> (64 - from.min(to).bits())) as i64).into()
            }
            (value, ..) => {
                self.code.compute(format!("cvt.u{}.u{}", to.bits(), from.bits()), to, [value])
            }
        }
    }

    /// Lays fields side by side, the lowest first, and cuts them into fields of other widths.
    /// Past their end there are zeros.
    pub(super) fn recut(
        &mut self,
        fields: &[Field],
        mut start: u32,
        widths: &[u32],
    ) -> Vec<Operand> {
        let cut = |&width: &u32| {
            start += width;
            self.cut(fields, start - width, width)
        };
        widths.iter().map(cut).collect()
    }

    fn cut(&mut self, fields: &[Field], start: u32, width: u32) -> Operand {
        let (class, end) = (working_class(width), start + width);
        let (mut result, mut position) = (None, 0);
        for (value, bits) in fields.iter().cloned() {
            let (first, last) = (position.max(start), (position + bits).min(end));
            let skipped = first - position;
            position += bits;
            if first >= last {
                continue;
            } else if (skipped, bits, first) == (0, width, start) {
                return value;
            }
            let own = working_class(bits);
            let mut piece = self.resize(value, Class::holding(bits), own);
            if skipped > 0 {
                let shift = format!("shr.u{}", own.bits());
                piece = self.code.compute(shift, own, [piece, i64::from(skipped).into()]);
            }
            // Junk must not reach into the bits that follow.
            piece = match last < end && bits > 1 && bits < own.bits() {
                true => {
                    let mask = i64::MAX >> (63 - (last - first));
                    self.code.compute(format!("and.b{}", own.bits()), own, [piece, mask.into()])
                }
                false => piece,
            };
            piece = self.resize(piece, own, class);
            if first > start {
                let shift = format!("shl.b{}", class.bits());
                piece = self.code.compute(shift, class, [piece, i64::from(first - start).into()]);
            }
            result = Some(match result {
                Some(low) => {
                    self.code.compute(format!("or.b{}", class.bits()), class, [low, piece])
                }
                None => piece,
            });
        }
        self.resize(result.unwrap_or(0.into()), class, Class::holding(width))
    }

    /// `yes` if the predicate is true, else `no`.
    pub(super) fn select(&mut self, class: Class, [test, yes, no]: [Operand; 3]) -> Operand {
        if class != Class::Predicate {
            return self.code.compute(
                format!("selp.{}", class.plain_type()),
                class,
                [yes, no, test],
            );
        }
        let opposite = self.code.compute("not.pred", class, [test.clone()]);
        let yes = self.code.compute("and.pred", class, [test, yes]);
        let no = self.code.compute("and.pred", class, [opposite, no]);
        self.code.compute("or.pred", class, [yes, no])
    }
}
