//! Addresses: of variables, of elements, and from one space into another.

use super::Lowerer;
use super::bits::Sign;
use crate::ir::{Form, Kind, Operation, Space, Type, Value};
use crate::ptx::{Class, Operand, modifier, symbol};
use crate::{Result, refusal};

impl<'a> Lowerer<'a> {
    /// A pointer as an address in `space`.
    pub(super) fn pointer_in(&mut self, pointer: &'a Value, space: Space) -> Result<Operand> {
        if let Form::Undefined = pointer.form {
            return Ok(self.code.register(Class::of_address(space)).into());
        }
        let address = self.kept_parts(pointer)?.remove(0);
        Ok(self.convert(address, self.facts.space(pointer), space))
    }

    pub(super) fn convert(&mut self, address: Operand, from: Space, to: Space) -> Operand {
        if from == to {
            return address;
        }
        let mut address = self.resize(address, Class::of_address(from), Class::Long);
        for (opcode, space) in [("cvta", from), ("cvta.to", to)] {
            if space != Space::Generic {
                // `cvta` takes no constant.
                let register = self.code.copied(Class::Long, address).into();
                let opcode = format!("{opcode}{}.u64", modifier(space));
                address = self.code.compute(opcode, Class::Long, [register]);
            }
        }
        self.resize(address, Class::Long, Class::of_address(to))
    }

    /// The reverse of [`parts`](Self::parts), for a result of which only the type is known.
    pub(super) fn as_kept(&mut self, mut parts: Vec<Operand>, ty: &Type) -> Vec<Operand> {
        if let Type::Pointer(space) = *ty {
            parts[0] = self.resize(parts[0].clone(), Class::Long, Class::of_address(space));
        }
        parts
    }

    /// A pointer that is cast to a generic one stays in its space for as long as it can.
    pub(super) fn cast_pointer(&mut self, from: &'a Value, to: &Type) -> Result<Operand> {
        match *to {
            Type::Pointer(Space::Generic) => self.pointer_in(from, self.facts.space(from)),
            Type::Pointer(space) => self.pointer_in(from, space),
            _ => Err(refusal("a vector of pointers")),
        }
    }

    /// `select` or `freeze`, with a result in `space`.
    pub(super) fn choose_pointer(
        &mut self,
        operation: &'a Operation,
        space: Space,
    ) -> Result<Operand> {
        let [test, yes, no] = &operation.operands[..] else {
            return self.pointer_in(&operation.operands[0], space);
        };
        let operands =
            [self.scalar(test)?, self.pointer_in(yes, space)?, self.pointer_in(no, space)?];
        Ok(self.select(Class::of_address(space), operands))
    }

    pub(super) fn address_of_global(&mut self, name: &'a str, value: &'a Value) -> Result<Operand> {
        if let Some(known) = self.values.get(name) {
            return Ok(known[0].clone());
        } else if self.module.variable(name).is_none() && self.module.function(name).is_none() {
            return Err(refusal(format!("the address of `{name}`")));
        }
        let class = Class::of_address(self.facts.space(value));
        let (opcode, name_in_ptx) = (format!("mov.u{}", class.bits()), Operand::Text(symbol(name)));
        let address = self.in_prologue(|this| this.code.compute(opcode, class, [name_in_ptx]));
        self.values.insert(name, vec![address.clone()]);
        Ok(address)
    }

    /// Makes room in local memory. The names are those of NVIDIA's compiler, by which the
    /// simulator tells one local array from the next.
    pub(super) fn local_variable(&mut self, ty: &Type, align: Option<u64>) -> Operand {
        // A kernel may read an array of floats as `float4`s, and NVIDIA's compiler allows for it.
        let align = align.unwrap_or(1).max(1 << ty.bytes().clamp(1, 16).ilog2());
        let (end, offset) = (self.local_bytes, self.local_bytes.next_multiple_of(align));
        if end < offset {
            // The padding becomes an array of its own, so that a step into it is a fault.
            let unused = self.code.register(Class::Long);
            self.code.emit(format!("add.u64 $0, %SPL, {end};"), vec![unused], Vec::new());
        }
        self.local_bytes = offset + ty.bytes().max(1);
        self.local_align = self.local_align.max(align);
        if offset == 0 {
            self.in_prologue(|this| this.code.emit("mov.u64 %SPL, __local_depot;", vec![], vec![]));
        }
        let operands = [Operand::Text("%SPL".into()), (offset as i64).into()];
        self.code.compute("add.u64", Class::Long, operands)
    }

    pub(super) fn declare_local_memory(&mut self) {
        let (bytes, align) = (self.local_bytes, self.local_align);
        if bytes > 0 {
            self.code.declarations += &format!(
                "\t.local .align {align} .b8 __local_depot[{bytes}];\n\t.reg .b64 %SPL;\n"
            );
        }
    }

    /// `getelementptr`.
    pub(super) fn address(
        &mut self,
        ty: &Type,
        base: &'a Value,
        indices: &'a [Value],
    ) -> Result<Operand> {
        let space = self.facts.space(base);
        let (class, (bytes, scaled)) = (Class::of_address(space), ty.offset_of(indices)?);
        let mut address = self.pointer_in(base, space)?;
        let mut addends = Vec::new();
        for (index, stride) in scaled {
            addends.push(self.scaled(index, stride, class)?);
        }
        for addend in addends.into_iter().chain((bytes != 0).then_some(bytes.into())) {
            address = self.code.compute(format!("add.s{}", class.bits()), class, [address, addend]);
        }
        Ok(address)
    }

    /// An index times its stride. Most indices are an `int` that was widened only for this.
    fn scaled(&mut self, index: &'a Value, stride: i64, class: Class) -> Result<Operand> {
        let (index, sign) = match self.facts.definition(index) {
            Some(Operation { kind: Kind::Cast(name), operands, .. }) if name == "sext" => {
                (&operands[0], Sign::Signed)
            }
            Some(Operation { kind: Kind::Cast(name), operands, .. }) if name == "zext" => {
                (&operands[0], Sign::Unsigned)
            }
            _ => (index, Sign::Signed),
        };
        let field = (self.scalar(index)?, index.ty.bits());
        if class == Class::Long && field.1 <= 32 && (2..=i32::MAX.into()).contains(&stride) {
            let operands = [self.extend(field, sign, Class::Word), stride.into()];
            return Ok(self.code.compute(
                format!("mul.wide.{}", sign.of(Class::Word)),
                class,
                operands,
            ));
        }
        let index = self.extend(field, sign, class);
        match stride {
            1 => Ok(index),
            _ if stride.count_ones() == 1 => self.integer(
                "shl",
                class.bits(),
                [index, i64::from(stride.trailing_zeros()).into()],
            ),
            _ => self.integer("mul", class.bits(), [index, stride.into()]),
        }
    }
}
