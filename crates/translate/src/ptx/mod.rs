//! The PTX of one function, while it is being made.

mod lines;
mod text;
mod tidy;
mod variables;

pub use lines::SourceLines;
pub use text::symbol;
pub use variables::variables;

use crate::ir::{Space, Type};

/// The kinds of register. A float lies in the one of its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Predicate,
    /// 16 bits. Only inline assembly uses these.
    Half,
    Word,
    Long,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register {
    pub class: Class,
    /// No two in a function have the same.
    number: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Register(Register),
    /// Any constant's bits.
    Integer(i64),
    /// A name, a label or a float, as PTX spells it.
    Text(String),
}

/// An instruction is written as inline assembly is. In its text, `$0`, `$1` and so on stand for
/// the registers that it writes, and then for what it reads.
struct Instruction {
    text: String,
    writes: Vec<Register>,
    reads: Vec<Operand>,
    role: Role,
    /// The metadata that says where it was written.
    location: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It copies one operand to a register.
    Copy,
    /// It is one instruction, which only computes its result.
    Pure,
    /// It must stay, even if nothing reads what it writes.
    Effect,
}

#[derive(Default)]
struct Block {
    instructions: Vec<Instruction>,
    successors: Vec<usize>,
}

#[derive(Default)]
pub struct Code {
    blocks: Vec<Block>,
    registers: usize,
    /// Lines that go before the first instruction.
    pub declarations: String,
    /// Where the function was written.
    start: Option<u32>,
    /// The block that instructions are added to, and where they were written.
    pub block: usize,
    pub location: Option<u32>,
}

impl Class {
    /// The register for a number of so many bits. If it has more room, its upper bits are junk.
    pub fn holding(bits: u32) -> Self {
        match bits {
            1 => Self::Predicate,
            ..=32 => Self::Word,
            _ => Self::Long,
        }
    }

    pub fn of(ty: &Type) -> Self {
        Self::holding(ty.bits())
    }

    /// Shared memory is small, and NVIDIA's compiler too addresses it with 32 bits.
    pub fn of_address(space: Space) -> Self {
        if space == Space::Shared { Self::Word } else { Self::Long }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Predicate => 1,
            Self::Half => 16,
            Self::Word => 32,
            Self::Long => 64,
        }
    }

    /// The type of an instruction that only moves bits.
    pub fn plain_type(self) -> String {
        if self == Self::Predicate { "pred".into() } else { format!("b{}", self.bits()) }
    }
}

impl Operand {
    fn register(&self) -> Option<Register> {
        if let Self::Register(register) = self { Some(*register) } else { None }
    }

    /// The same, as an instruction on this type takes it. A float's constant has its own spelling.
    pub fn typed(self, ty: &Type) -> Self {
        match (self, ty) {
            (Self::Integer(bits), Type::Float) => Self::Text(format!("0f{:08X}", bits as u32)),
            (Self::Integer(bits), Type::Double) => Self::Text(format!("0d{bits:016X}")),
            (other, _) => other,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<i64> for Operand {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

/// How an instruction names a space, with the dot.
pub fn modifier(space: Space) -> &'static str {
    match space {
        Space::Generic => "",
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Constant => ".const",
        Space::Local => ".local",
        Space::Parameter => ".param",
    }
}

/// The label of the block with this number.
pub fn label(block: usize) -> Operand {
    Operand::Text(format!("$L__block_{block}"))
}

impl Code {
    /// Empty blocks, each with the numbers of those that can follow it.
    pub fn new(successors: impl Iterator<Item = Vec<usize>>, start: Option<u32>) -> Self {
        let blocks = successors.map(|successors| Block { successors, ..Block::default() });
        Self { blocks: blocks.collect(), start, ..Self::default() }
    }

    pub fn register(&mut self, class: Class) -> Register {
        self.registers += 1;
        Register { class, number: self.registers - 1 }
    }

    /// Adds an instruction that only computes, and gives its result.
    pub fn compute<const COUNT: usize>(
        &mut self,
        opcode: impl AsRef<str>,
        class: Class,
        operands: [Operand; COUNT],
    ) -> Operand {
        let places: String = (1..=COUNT).map(|number| format!(", ${number}")).collect();
        let (text, result) = (format!("{} $0{places};", opcode.as_ref()), self.register(class));
        self.add(Role::Pure, text, vec![result], operands.into());
        result.into()
    }

    pub fn copy(&mut self, to: Register, from: Operand) {
        let text = format!("mov.{} $0, $1;", to.class.plain_type());
        self.add(Role::Copy, text, vec![to], vec![from]);
    }

    /// A new register that holds the same value.
    pub fn copied(&mut self, class: Class, from: Operand) -> Register {
        let to = self.register(class);
        self.copy(to, from);
        to
    }

    /// Adds any text, be it several instructions.
    pub fn emit(&mut self, text: impl Into<String>, writes: Vec<Register>, reads: Vec<Operand>) {
        self.add(Role::Effect, text.into(), writes, reads);
    }

    fn add(&mut self, role: Role, text: String, writes: Vec<Register>, reads: Vec<Operand>) {
        let instruction = Instruction { text, writes, reads, role, location: self.location };
        self.blocks[self.block].instructions.push(instruction);
    }
}
