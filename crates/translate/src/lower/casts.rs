//! Conversions between numbers.

use super::Lowerer;
use super::bits::{Sign, working_class};
use crate::ir::{Type, Value};
use crate::ptx::{Class, Operand};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    pub(super) fn cast(&mut self, name: &str, from: &'a Value, to: &Type) -> Result<Vec<Operand>> {
        let only_cuts = matches!(name, "trunc" | "zext" | "ptrtoint" | "inttoptr");
        if name == "bitcast" || only_cuts && !matches!(to, Type::Vector(..)) {
            let widths: Vec<_> = to.parts()?.iter().map(|part| part.ty.bits()).collect();
            let fields = self.fields(from)?;
            return Ok(self.recut(&fields, 0, &widths));
        }
        let (source, target) = (from.ty.element(), to.element());
        if !target.is_scalar() {
            return Err(refusal(format!("`{name}` to an integer of {} bits", target.bits())));
        }
        let (bits, class) = (source.bits(), Class::of(target));
        let sign = if matches!(name, "sext" | "sitofp" | "fptosi") {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        self.for_each_element(std::slice::from_ref(from), |this, operands| {
            let value = operands[0].clone().typed(source);
            Ok(match name {
                _ if only_cuts => this.recut(&[(value, bits)], 0, &[target.bits()]).remove(0),
                "sext" => this.extend((value, bits), sign, class),
                "fpext" => this.code.compute("cvt.f64.f32", class, [value]),
                "fptrunc" => this.code.compute("cvt.rn.f32.f64", class, [value]),
                "sitofp" | "uitofp" => {
                    let whole = this.extend((value, bits), sign, working_class(bits));
                    let opcode =
                        format!("cvt.rn.f{}.{}", target.bits(), sign.of(working_class(bits)));
                    this.code.compute(opcode, class, [whole])
                }
                "fptosi" | "fptoui" => {
                    let wide = working_class(target.bits());
                    let opcode = format!("cvt.rzi.{}.f{bits}", sign.of(wide));
                    let whole = this.code.compute(opcode, wide, [value]);
                    this.resize(whole, wide, class)
                }
                _ => return Err(refusal(format!("the instruction `{name}`"))),
            })
        })
    }
}
