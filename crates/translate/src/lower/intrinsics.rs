//! The functions that LLVM has built in. Their names are given here without the `llvm.` in front.

use super::Lowerer;
use super::bits::Sign;
use crate::ir::{Type, Value};
use crate::ptx::{Class, Operand};
use crate::{Result, refusal};

/// Hints for the optimiser, which has done its work by now.
const HINTS: [&str; 6] =
    ["lifetime.", "assume", "experimental.noalias.", "invariant.", "sideeffect", "donothing"];

/// Each of these is one instruction, which takes the result and then the arguments in their order.
const INSTRUCTIONS: [(&str, &str); 14] = [
    ("trap", "trap"),
    ("nvvm.barrier.cta.sync.aligned.all", "bar.sync"),
    ("nvvm.barrier.cta.red.popc.aligned.all", "bar.red.popc.u32"),
    ("nvvm.barrier.cta.red.and.aligned.all", "bar.red.and.pred"),
    ("nvvm.barrier.cta.red.or.aligned.all", "bar.red.or.pred"),
    ("nvvm.bar.warp.sync", "bar.warp.sync"),
    ("nvvm.membar.cta", "membar.cta"),
    ("nvvm.membar.gl", "membar.gl"),
    ("nvvm.membar.sys", "membar.sys"),
    ("nvvm.prmt", "prmt.b32"),
    ("nvvm.mul24.i", "mul24.lo.s32"),
    ("nvvm.mul24.ui", "mul24.lo.u32"),
    ("bitreverse.i32", "brev.b32"),
    ("bitreverse.i64", "brev.b64"),
];

/// The same, but LLVM has the mask of lanes first and PTX has it last.
const WITH_A_MASK: [(&str, &str); 9] = [
    ("nvvm.shfl.sync.idx.i32", "shfl.sync.idx.b32"),
    ("nvvm.shfl.sync.up.i32", "shfl.sync.up.b32"),
    ("nvvm.shfl.sync.down.i32", "shfl.sync.down.b32"),
    ("nvvm.shfl.sync.bfly.i32", "shfl.sync.bfly.b32"),
    ("nvvm.vote.all.sync", "vote.sync.all.pred"),
    ("nvvm.vote.any.sync", "vote.sync.any.pred"),
    ("nvvm.vote.uni.sync", "vote.sync.uni.pred"),
    ("nvvm.vote.ballot.sync", "vote.sync.ballot.b32"),
    ("nvvm.match.any.sync.i32", "match.any.sync.b32"),
];

impl<'a> Lowerer<'a> {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        ty: &Type,
        arguments: &'a [Value],
        aligns: &[u64],
    ) -> Result<Vec<Operand>> {
        let find = |table: &[(&str, &'static str)]| Some(table.iter().find(|it| it.0 == name)?.1);
        if let Some(opcode) = find(&INSTRUCTIONS) {
            return self.single_instruction(opcode, ty, arguments.iter());
        } else if let (Some(opcode), [mask, others @ ..]) = (find(&WITH_A_MASK), arguments) {
            return self.single_instruction(opcode, ty, others.iter().chain([mask]));
        } else if let Some(register) = name.strip_prefix("nvvm.read.ptx.sreg.") {
            return Ok(vec![self.special_register(register, ty)]);
        } else if HINTS.iter().any(|hint| name.starts_with(hint)) {
            return Ok(self.registers_for(ty)?.into_iter().map(Operand::from).collect());
        }
        // The rest take many types, which their names end with: `umax.i32`, `fabs.v2f32`.
        let is_a_type = |word: &str| word.contains(|it: char| it.is_ascii_digit());
        let words: Vec<_> = name.split('.').take_while(|word| !is_a_type(word)).collect();
        let unknown = || refusal(format!("the built-in function `llvm.{name}`"));
        match (&words[..], arguments) {
            ([name @ ("memcpy" | "memmove" | "memset"), ..], _) => {
                self.bulk_access(name, arguments, aligns).map(|()| Vec::new())
            }
            (["expect", ..], [value, ..]) => self.parts(value),
            ([name, "with", "overflow"], [left, right]) => {
                let operands = [self.scalar(left)?, self.scalar(right)?];
                self.with_overflow(name, left.ty.bits(), operands)?
                    .map(Vec::from)
                    .ok_or_else(unknown)
            }
            (_, [first, ..]) => self.for_each_element(arguments, |this, operands| {
                let (name, element) = (words.join("."), first.ty.element());
                let result = match element {
                    Type::Float | Type::Double => this.float_function(&name, element, operands)?,
                    _ => this.integer_function(&name, element.bits(), ty.element(), operands)?,
                };
                result.ok_or_else(unknown)
            }),
            _ => Err(unknown()),
        }
    }

    fn single_instruction(
        &mut self,
        opcode: &str,
        ty: &Type,
        arguments: impl Iterator<Item = &'a Value>,
    ) -> Result<Vec<Operand>> {
        let reads = arguments.map(|argument| Ok(self.scalar(argument)?.typed(&argument.ty)));
        let (reads, writes) = (reads.collect::<Result<Vec<_>>>()?, self.registers_for(ty)?);
        let places: Vec<_> = (0..writes.len() + reads.len()).map(|it| format!("${it}")).collect();
        self.code.emit(format!("{opcode} {};", places.join(", ")), writes.clone(), reads);
        Ok(writes.into_iter().map(Operand::from).collect())
    }

    fn special_register(&mut self, name: &str, ty: &Type) -> Operand {
        let name = match name {
            "warpsize" => "WARP_SZ".into(),
            _ => format!("%{}", name.replace("lanemask.", "lanemask_")),
        };
        let opcode = format!("mov.{}", Sign::Unsigned.of(Class::of(ty)));
        self.code.compute(opcode, Class::of(ty), [Operand::Text(name)])
    }
}
