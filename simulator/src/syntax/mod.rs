//! PTX text as a tree. Nothing here knows what an instruction means.

mod declarations;
mod essence;
mod lexer;
mod lines;
mod names;
mod statements;

pub use essence::essence;
pub use names::demangle;
pub(crate) use names::variable_name;
use rustc_hash::FxHashMap;

use crate::Location;
use crate::error::Result;

/// The address of a function is its index in the module, plus this.
const FIRST_FUNCTION_ADDRESS: u64 = 0x7200 << 48;

#[derive(Default)]
pub(crate) struct Module {
    pub target: Target,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The paths of the source files, by their numbers.
    pub files: FxHashMap<u32, String>,
    /// The functions that have the address of their twin in another module, by name.
    pub borrowed_addresses: FxHashMap<String, u64>,
}

/// What the module's header says that it was written for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// 78 for `.version 7.8`.
    pub version: u32,
    /// 80 for `.target sm_80`.
    pub architecture: u32,
    /// `sm_90a`: it may use what only this architecture has.
    pub is_specific: bool,
    /// Whether it was built with no optimiser, for a debugger.
    pub is_debug: bool,
}

impl Module {
    pub fn addressed_functions(&self) -> impl Iterator<Item = (u64, &Function)> {
        let first = FIRST_FUNCTION_ADDRESS + self.borrowed_addresses.len() as u64;
        (first..).zip(&self.functions).map(|(own, function)| {
            (self.borrowed_addresses.get(&function.name).copied().unwrap_or(own), function)
        })
    }

    pub fn function_address(&self, name: &str) -> Option<u64> {
        self.addressed_functions()
            .find(|(_, function)| function.name == name)
            .map(|(address, _)| address)
    }
}

pub(crate) struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    pub min_blocks: Option<u32>,
    pub max_registers: Option<u32>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<Statement>,
    pub end: Location,
    /// The number of the source file that its lines refer to.
    pub file: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Register,
    Parameter,
    Local,
    Shared,
    Global,
    Constant,
}

pub(crate) struct Variable {
    pub name: String,
    pub line: u32,
    pub storage: Storage,
    pub is_extern: bool,
    pub is_managed: bool,
    pub is_predicate: bool,
    pub element_bytes: usize,
    pub bytes: usize,
    pub align: usize,
    /// `%r<8>` declares `%r0` to `%r7`.
    pub family: Option<usize>,
    pub initial: Vec<Operand>,
}

pub(crate) enum Statement {
    Declare(Variable),
    Label(String),
    /// The labels that a `brx.idx` chooses from.
    JumpTable(String, Vec<Operand>),
    Scope(Vec<Statement>),
    Instruction(Instruction),
}

pub(crate) struct Instruction {
    pub location: Location,
    pub guard: Option<Operand>,
    /// Whether `.pragma "nounroll"` stands before it.
    pub no_unroll: bool,
    /// With its modifiers, as in `ld.global.f32`.
    pub opcode: String,
    pub operands: Vec<Operand>,
}

pub(crate) enum Operand {
    /// A register, variable or label, plus an offset.
    Name(String, u64),
    Not(String),
    Integer(u64),
    Single(u32),
    Double(u64),
    /// `generic(name)` or `0xff00(name)` in an initializer: a mask of an address.
    Masked(u64, Box<Operand>),
    /// `[a]`
    Address(Vec<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`
    List(Vec<Operand>),
    /// `a|b`
    Pair(Box<[Operand; 2]>),
}

pub(crate) fn parse(ptx: &str) -> Result<Module> {
    let (lines, files) = Default::default();
    Parser { tokens: lexer::Tokens::new(ptx)?, lines, files }.module()
}

struct Parser<'a> {
    tokens: lexer::Tokens<'a>,
    lines: lines::SourceLines,
    files: FxHashMap<u32, String>,
}
