//! Reads one instruction.

use std::rc::Rc;

use super::metadata::{self, Metadata};
use super::tokens::unquote_text;
use super::values::{Reader, is_in};
use super::{Attributes, Form, Instruction, Kind, Operation, Space, Type, Value};
use crate::{Result, refusal};

pub const ARITHMETIC: &str =
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv fneg";
pub const CASTS: &str = "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint \
    inttoptr bitcast addrspacecast";

/// The kind, the type of the result, and the operands.
type Read = Result<(Kind, Type, Vec<Value>)>;

impl Reader<'_, '_> {
    pub fn instruction(mut self, metadata: &Metadata) -> Instruction {
        let note = |name| self.tokens.after(&[name]).and_then(metadata::number);
        let (location, the_loop) = (note("!dbg"), note("!llvm.loop"));
        let mut name = String::new();
        if self.tokens.peek_at(1) == "=" {
            name = self.tokens.take().into();
            self.tokens.take();
        }
        let _ = self.tokens.accept("tail") || self.tokens.accept("notail");
        let opcode = self.tokens.take();
        let operation = self.whole_operation(opcode).unwrap_or_else(|refusal| Operation {
            kind: Kind::Unknown(refusal.what),
            ty: Type::Void,
            operands: Vec::new(),
            attributes: Attributes::default(),
        });
        let forbids_unrolling = the_loop.is_some_and(|it| metadata.forbids_unrolling(it));
        Instruction { name, operation, location, forbids_unrolling }
    }

    /// Anything that is left on the line could change the meaning, so it is refused.
    fn whole_operation(&mut self, opcode: &str) -> Result<Operation> {
        let mut operation = self.operation(opcode)?;
        if self.tokens.peek().starts_with('#') {
            self.tokens.take();
        }
        if self.tokens.peek_at(1) == "align" {
            self.tokens.expect(",")?;
            operation.attributes.align = self.attributes()?.align;
        }
        if operation.attributes.has("atomic") {
            return Err(refusal(format!("the instruction `{opcode} atomic`")));
        }
        match self.tokens.rest() {
            [] => Ok(operation),
            [",", note, ..] if note.starts_with('!') => Ok(operation),
            _ => Err(self.tokens.unexpected()),
        }
    }

    /// What follows the name of an instruction or of a constant expression.
    pub fn operation(&mut self, opcode: &str) -> Result<Operation> {
        let attributes = self.flags()?;
        let is_in_parentheses = self.tokens.accept("(");
        let (kind, ty, operands) = match opcode {
            _ if is_in(ARITHMETIC, opcode) => {
                let operands = if is_in_parentheses { self.typed_values() } else { self.values() }?;
                (Kind::Arithmetic(opcode.into()), operands[0].ty.clone(), operands)
            }
            _ if is_in(CASTS, opcode) => {
                let from = self.typed_value()?;
                self.tokens.expect("to")?;
                (Kind::Cast(opcode.into()), self.ty()?, vec![from])
            }
            "icmp" | "fcmp" => {
                let predicate = attributes.words.last().ok_or_else(|| self.tokens.unexpected())?;
                let operands = self.values()?;
                let ty = match operands[0].ty {
                    Type::Vector(count, _) => Type::Vector(count, Rc::new(Type::BOOL)),
                    _ => Type::BOOL,
                };
                (Kind::Compare(predicate.clone()), ty, operands)
            }
            "getelementptr" | "alloca" | "load" | "store" => self.memory(opcode)?,
            "br" | "switch" | "ret" | "unreachable" | "phi" => self.control(opcode)?,
            "call" => self.call()?,
            _ => self.rearrangement(opcode)?,
        };
        if is_in_parentheses {
            self.tokens.expect(")")?;
        }
        Ok(Operation { kind, ty, operands, attributes })
    }

    /// In `getelementptr inbounds (…)`, the parenthesis does not belong to the flag before it.
    fn flags(&mut self) -> Result<Attributes> {
        let mut words = Vec::new();
        while is_in("inbounds nuw nsw nusw", self.tokens.peek()) {
            words.push(self.tokens.take().into());
        }
        let mut attributes = self.attributes()?;
        attributes.words.splice(..0, words);
        Ok(attributes)
    }

    fn memory(&mut self, opcode: &str) -> Read {
        if opcode == "store" {
            let [value, at] = self.operands()?;
            return Ok((Kind::Store, Type::Void, vec![at, value]));
        }
        let ty = self.ty()?;
        let operands = if self.tokens.has_more() { self.typed_values()? } else { Vec::new() };
        match (opcode, &operands[..]) {
            ("alloca", []) => Ok((Kind::Alloca(ty), Type::Pointer(Space::Generic), operands)),
            ("alloca", _) => Err(refusal("a local array whose size is not a constant")),
            ("load", [_]) => Ok((Kind::Load, ty, operands)),
            ("getelementptr", [base, ..]) if base.ty.is_scalar() => {
                Ok((Kind::Address(ty), base.ty.clone(), operands))
            }
            _ => Err(self.tokens.unexpected()),
        }
    }

    fn control(&mut self, opcode: &str) -> Read {
        let (mut labels, mut operands) = (Vec::new(), Vec::new());
        let kind = match opcode {
            "unreachable" => Kind::Unreachable,
            "ret" if self.tokens.accept("void") => Kind::Return,
            "ret" => return Ok((Kind::Return, Type::Void, vec![self.typed_value()?])),
            "br" if self.tokens.peek() == "label" => Kind::Branch(vec![self.label()?]),
            "br" => {
                operands.push(self.typed_value()?);
                Kind::Branch(vec![self.label()?, self.label()?])
            }
            "switch" => {
                while !self.tokens.accept("]") {
                    operands.push(self.typed_value()?);
                    labels.push(self.label()?);
                    self.tokens.accept("[");
                }
                Kind::Switch(labels)
            }
            _ => {
                let ty = self.ty()?;
                while operands.is_empty() || self.tokens.has_more() {
                    self.tokens.expect("[")?;
                    operands.push(self.value(ty.clone())?);
                    self.tokens.expect(",")?;
                    labels.push(self.tokens.take().into());
                    self.tokens.expect("]")?;
                }
                return Ok((Kind::Phi(labels), ty, operands));
            }
        };
        Ok((kind, Type::Void, operands))
    }

    fn label(&mut self) -> Result<String> {
        self.tokens.accept(",");
        self.tokens.expect("label")?;
        Ok(self.tokens.take().into())
    }

    fn call(&mut self) -> Read {
        let ty = self.ty()?;
        if self.tokens.peek() == "(" {
            return Err(refusal("a function with a varying number of arguments"));
        }
        if self.tokens.accept("asm") {
            let is_volatile = self.tokens.accept("sideeffect");
            let text = unquote_text(self.tokens.take());
            self.tokens.expect(",")?;
            // Nothing may move across volatile assembly, just as if it touched all memory.
            let clobber = if is_volatile { ",~{memory}" } else { "" };
            let constraints = unquote_text(self.tokens.take()) + clobber;
            return Ok((Kind::Assembly { text, constraints }, ty, self.arguments()?.0));
        }
        let callee = self.value(Type::Pointer(Space::Generic))?;
        let (mut operands, alignments) = self.arguments()?;
        operands.push(callee);
        Ok((Kind::Call(alignments), ty, operands))
    }

    /// The arguments of a call, and the alignment of what each one points to.
    fn arguments(&mut self) -> Result<(Vec<Value>, Vec<u64>)> {
        self.tokens.expect("(")?;
        let arguments = self.list(")", |reader| {
            if reader.tokens.accept("metadata") {
                reader.tokens.take();
                return Ok((Value { ty: Type::Void, form: Form::Undefined }, 1));
            }
            let (ty, attributes) = (reader.ty()?, reader.attributes()?);
            Ok((reader.value(ty)?, attributes.align.unwrap_or(1)))
        })?;
        Ok(arguments.into_iter().unzip())
    }

    /// The instructions that only choose among values and their parts.
    fn rearrangement(&mut self, opcode: &str) -> Read {
        Ok(match opcode {
            "select" => {
                let operands = self.operands::<3>()?;
                (Kind::Select, operands[1].ty.clone(), operands.into())
            }
            "freeze" => {
                let [value] = self.operands()?;
                (Kind::Freeze, value.ty.clone(), vec![value])
            }
            "extractelement" => {
                let operands = self.operands::<2>()?;
                (Kind::ExtractElement, operands[0].ty.element().clone(), operands.into())
            }
            "insertelement" => {
                let operands = self.operands::<3>()?;
                (Kind::InsertElement, operands[0].ty.clone(), operands.into())
            }
            "shufflevector" => {
                let operands = self.operands::<3>()?;
                let count = operands[2].ty.parts()?.len() as u64;
                let ty = Type::Vector(count, Rc::new(operands[0].ty.element().clone()));
                (Kind::Shuffle, ty, operands.into())
            }
            "extractvalue" => {
                let ([whole], path) = (self.operands()?, self.path()?);
                let member = |ty: Type, &index: &u64| Ok(ty.member(index)?.ty);
                let ty = path.iter().try_fold(whole.ty.clone(), member)?;
                (Kind::ExtractValue(path), ty, vec![whole])
            }
            "insertvalue" => {
                let operands = self.operands::<2>()?;
                (Kind::InsertValue(self.path()?), operands[0].ty.clone(), operands.into())
            }
            _ => return Err(refusal(format!("the instruction `{opcode}`"))),
        })
    }

    fn path(&mut self) -> Result<Vec<u64>> {
        let mut path = Vec::new();
        while self.tokens.has_more() {
            path.push(self.tokens.number()?);
        }
        Ok(path)
    }

    /// Exactly so many values, each after its type.
    fn operands<const COUNT: usize>(&mut self) -> Result<[Value; COUNT]> {
        let mut values = vec![self.typed_value()?];
        while values.len() < COUNT && self.tokens.has_more() {
            values.push(self.typed_value()?);
        }
        values.try_into().map_err(|_| self.tokens.unexpected())
    }

    /// One or more values, each after its type.
    fn typed_values(&mut self) -> Result<Vec<Value>> {
        let mut values = vec![self.typed_value()?];
        while self.tokens.has_more() {
            values.push(self.typed_value()?);
        }
        Ok(values)
    }

    /// A type, and one or more values of it.
    fn values(&mut self) -> Result<Vec<Value>> {
        let mut values = vec![self.typed_value()?];
        while self.tokens.has_more() {
            values.push(self.value(values[0].ty.clone())?);
        }
        Ok(values)
    }
}
