//! Turns a function's instructions into PTX.
//!
//! A value is a list of operands, one for each of its [parts](Type::parts). So structs and vectors
//! cost nothing to take apart. A pointer's register holds an address in the space that
//! [`Facts::space`] found.

mod arithmetic;
mod assembly;
mod bits;
mod calls;
mod casts;
mod control;
mod copies;
mod functions;
mod intrinsics;
mod memory;
mod pointers;
mod rearrange;
mod signature;

use std::collections::HashMap;

pub use signature::{launch_bounds, signature};

use crate::facts::Facts;
use crate::ir::{Block, Form, Function, Instruction, Kind, Module, Operation, Type, Value};
use crate::ptx::{Class, Code, Operand, Register};
use crate::{Refusal, Result, refusal};

/// The block before the function's own, for the parameters and the addresses of variables.
const PROLOGUE: usize = 0;

struct Lowerer<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    facts: Facts<'a>,
    code: Code,
    /// The number of the block with each label.
    blocks: HashMap<&'a str, usize>,
    /// The parts of each local value, and the address of each global one.
    values: HashMap<&'a str, Vec<Operand>>,
    /// The registers of each phi, and of each variable that needs no memory.
    variables: HashMap<&'a str, Vec<Register>>,
    /// The instructions that have moved to the start of the block with each label.
    sunk: HashMap<&'a str, Vec<&'a Instruction>>,
    /// The size and the alignment of the variables in local memory so far.
    local_bytes: u64,
    local_align: u64,
}

pub fn function(module: &Module, function: &Function) -> Result<Code> {
    let labels = function.blocks.iter().map(|block| block.label.as_str());
    let blocks: HashMap<_, _> = labels.zip(PROLOGUE + 1..).collect();
    let successors = function.blocks.iter().map(|block| {
        block.successors().iter().map(|label| blocks[label.as_str()]).collect::<Vec<_>>()
    });
    let successors = std::iter::once(vec![PROLOGUE + 1]).chain(successors);
    let mut lowerer = Lowerer {
        module,
        function,
        facts: Facts::of(module, function),
        code: Code::new(successors, function.location),
        blocks,
        values: HashMap::new(),
        variables: HashMap::new(),
        sunk: HashMap::new(),
        local_bytes: 0,
        local_align: 1,
    };
    lowerer.receive_parameters().map_err(|it| lowerer.placed(it, None))?;
    for block in &function.blocks {
        lowerer.block(block)?;
    }
    lowerer.declare_local_memory();
    Ok(lowerer.code)
}

impl<'a> Lowerer<'a> {
    fn block(&mut self, block: &'a Block) -> Result<()> {
        self.code.block = self.blocks[block.label.as_str()];
        self.keep_loop_rolled(block);
        let joined = self.facts.joined_accesses(block);
        let mut groups = vec![None; block.instructions.len()];
        for group in &joined {
            group.members.iter().for_each(|&member| groups[member] = Some(group));
        }
        for instruction in self.sunk.remove(block.label.as_str()).unwrap_or_default() {
            self.code.location = instruction.location;
            self.instruction(block, instruction)
                .map_err(|it| self.placed(it, instruction.location))?;
        }
        let sunk = self.facts.sunk(block, |index| groups[index].is_some());
        for (index, instruction) in block.instructions.iter().enumerate() {
            if let Some(label) = sunk.get(instruction.name.as_str()) {
                self.sunk.entry(label).or_default().push(instruction);
                continue;
            }
            self.code.location = instruction.location;
            let result = match groups[index] {
                Some(group) if group.leader == index => self.joined_access(block, group),
                Some(_) => Ok(()),
                None => self.instruction(block, instruction),
            };
            result.map_err(|refusal| self.placed(refusal, instruction.location))?;
        }
        Ok(())
    }

    fn placed(&self, refusal: Refusal, location: Option<u32>) -> Refusal {
        let locations = [location, self.function.location].into_iter().flatten();
        let point = locations.flat_map(|it| self.module.metadata.points(it)).next();
        Refusal { place: point.map(|it| (it.file, it.line)), ..refusal }
    }

    fn instruction(&mut self, block: &'a Block, instruction: &'a Instruction) -> Result<()> {
        let Instruction { name, operation, .. } = instruction;
        let result = match &operation.kind {
            Kind::Branch(_) | Kind::Switch(_) | Kind::Return | Kind::Unreachable => {
                return self.leave(block, operation);
            }
            Kind::Phi(_) => self.phi(instruction)?,
            Kind::Alloca(ty) if self.facts.is_in_memory(name) => {
                vec![self.local_variable(ty, operation.attributes.align)]
            }
            Kind::Alloca(ty) => {
                let registers = self.registers_for(ty)?;
                self.variables.insert(name, registers);
                return Ok(());
            }
            Kind::Select | Kind::Freeze if matches!(operation.ty, Type::Pointer(_)) => {
                vec![self.choose_pointer(operation, self.facts.space_of_result(name))?]
            }
            _ => self.operation(operation)?,
        };
        self.values.insert(name, result);
        Ok(())
    }

    /// Emits an instruction or a constant expression, and gives its result.
    fn operation(&mut self, operation: &'a Operation) -> Result<Vec<Operand>> {
        let (ty, operands) = (&operation.ty, &operation.operands[..]);
        let parts = match (&operation.kind, operands) {
            (Kind::Address(element), [base, indices @ ..]) => {
                return Ok(vec![self.address(element, base, indices)?]);
            }
            (Kind::Cast(name), [from]) if name == "addrspacecast" => {
                return Ok(vec![self.cast_pointer(from, ty)?]);
            }
            (Kind::Arithmetic(name), _) => self.arithmetic(name, ty, operands)?,
            (Kind::Compare(predicate), [left, right]) => self.compare(predicate, left, right)?,
            (Kind::Cast(name), [from]) => self.cast(name, from, ty)?,
            (Kind::Load, _) => self.load(operation)?,
            (Kind::Store, _) => self.store(operation).map(|()| Vec::new())?,
            (Kind::Call(alignments), _) => self.call(operation, alignments)?,
            (Kind::Assembly { text, constraints }, _) => {
                self.assembly(text, constraints, ty, operands)?
            }
            (Kind::Unknown(what), _) => return Err(refusal(what)),
            _ => self.rearrange(operation)?,
        };
        Ok(self.as_kept(parts, ty))
    }

    /// The parts of a value, with each pointer as its type says: 64 bits wide, and usually generic.
    fn parts(&mut self, value: &'a Value) -> Result<Vec<Operand>> {
        if let Type::Pointer(space) = value.ty {
            let address = self.pointer_in(value, space)?;
            return Ok(vec![self.resize(address, Class::of_address(space), Class::Long)]);
        }
        self.kept_parts(value)
    }

    /// The only part of a value.
    fn scalar(&mut self, value: &'a Value) -> Result<Operand> {
        let part = self.parts(value)?.pop().filter(|_| value.ty.is_scalar());
        part.ok_or_else(|| refusal("this use of a vector or of an integer of over 64 bits"))
    }

    /// The parts of a value as they are kept, where a pointer is in the space that was found.
    fn kept_parts(&mut self, value: &'a Value) -> Result<Vec<Operand>> {
        let number = match &value.form {
            Form::Local(name) => {
                let known = self.values.get(name.as_str()).cloned();
                return known.ok_or_else(|| refusal(format!("the use of {name} before it is set")));
            }
            Form::Global(name) => return Ok(vec![self.address_of_global(name, value)?]),
            Form::Expression(operation) => return self.operation(operation),
            Form::List(members) => {
                let members: Result<Vec<_>> = members.iter().map(|it| self.parts(it)).collect();
                return Ok(members?.concat());
            }
            // The simulator reports a register that nothing wrote, if its value takes effect.
            Form::Undefined => {
                return Ok(self.registers_for(&value.ty)?.into_iter().map(Operand::from).collect());
            }
            Form::Number(number) => *number,
            Form::Zero => 0,
        };
        let parts = value.ty.parts()?.into_iter().map(|part| {
            let bits = Operand::Integer((number >> (8 * part.offset).min(127)) as i64);
            match part.ty {
                Type::BOOL => self.code.copied(Class::Predicate, bits).into(),
                _ => bits,
            }
        });
        Ok(parts.collect())
    }

    fn registers_for(&mut self, ty: &Type) -> Result<Vec<Register>> {
        Ok(ty.parts()?.iter().map(|part| self.code.register(Class::of(&part.ty))).collect())
    }

    /// Emits something once, at the start of the function.
    fn in_prologue<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let resumed = (self.code.block, self.code.location);
        (self.code.block, self.code.location) = (PROLOGUE, None);
        let result = emit(self);
        (self.code.block, self.code.location) = resumed;
        result
    }
}
