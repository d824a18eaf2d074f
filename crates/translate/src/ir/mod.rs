//! LLVM IR as data. Nothing here knows PTX.

mod instructions;
mod metadata;
mod outline;
mod tokens;
mod types;
mod values;

pub use metadata::{Metadata, Point};
pub use outline::parse;
pub use types::{Part, Space, Type};

pub struct Module<'a> {
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub metadata: Metadata<'a>,
}

pub struct Variable {
    pub name: String,
    pub space: Space,
    pub ty: Type,
    pub align: u64,
    /// `None` if it is `extern`.
    pub initial: Option<Value>,
}

pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub result: Type,
    pub parameters: Vec<Parameter>,
    /// Such as `optnone` and `"nvvm.maxntid"="256"`.
    pub attributes: Vec<String>,
    /// Those that can run. Each comes before those that it leads to, except around a loop. A
    /// function that is only declared has none.
    pub blocks: Vec<Block>,
    /// The metadata that says where it was written.
    pub location: Option<u32>,
}

pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub attributes: Attributes,
}

/// The words around a type or after an instruction's name, such as `noalias`, `nsw` or `volatile`.
#[derive(Clone, Default)]
pub struct Attributes {
    pub words: Vec<String>,
    pub align: Option<u64>,
    /// The pointer stands for a struct of this type, of which the function has its own copy.
    pub by_value: Option<Type>,
}

pub struct Block {
    pub label: String,
    /// The last one leaves the block.
    pub instructions: Vec<Instruction>,
}

pub struct Instruction {
    /// The name of its result, with the `%`. It is empty if there is none.
    pub name: String,
    pub operation: Operation,
    /// The metadata that says where it was written.
    pub location: Option<u32>,
    /// Whether it is the jump back of a loop that must not be unrolled.
    pub forbids_unrolling: bool,
}

#[derive(Clone)]
pub struct Operation {
    pub kind: Kind,
    /// Of its result.
    pub ty: Type,
    pub operands: Vec<Value>,
    pub attributes: Attributes,
}

#[derive(Clone)]
pub enum Kind {
    /// `add`, `fmul`, `fneg` and the like.
    Arithmetic(String),
    /// With its predicate, such as `slt`.
    Compare(String),
    /// `zext`, `bitcast` and the like.
    Cast(String),
    Select,
    Freeze,
    /// `getelementptr`: a pointer, and indices into an array of this type.
    Address(Type),
    /// Room for a local variable of this type.
    Alloca(Type),
    Load,
    /// The address, and then the value.
    Store,
    /// Each operand is the result when control comes from the block with that label.
    Phi(Vec<String>),
    /// The arguments, and then the function. This holds the alignment of each argument.
    Call(Vec<u64>),
    Assembly {
        text: String,
        constraints: String,
    },
    /// The path to a member of a struct.
    ExtractValue(Vec<u64>),
    InsertValue(Vec<u64>),
    ExtractElement,
    InsertElement,
    Shuffle,
    /// To the only label; or to the first of two if the operand is true.
    Branch(Vec<String>),
    /// To the first label, unless the first operand equals the operand of another label.
    Switch(Vec<String>),
    Return,
    Unreachable,
    /// It could not be read, for this reason. That matters only if the function is used.
    Unknown(String),
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    /// A parameter or a result, with the `%`.
    Local(String),
    /// The address of a variable or a function, without the `@`.
    Global(String),
    /// The bits of an integer or a float. An integer's sign is extended.
    Number(i128),
    Zero,
    Undefined,
    /// The members of a struct, an array or a vector.
    List(Vec<Value>),
    /// An operation on constants.
    Expression(Box<Operation>),
}

impl Module<'_> {
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

impl Block {
    /// The labels of the blocks that can come next.
    pub fn successors(&self) -> &[String] {
        match self.instructions.last().map(|last| &last.operation.kind) {
            Some(Kind::Branch(labels) | Kind::Switch(labels)) => labels,
            _ => &[],
        }
    }
}

impl Attributes {
    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }
}

impl Operation {
    /// The name of the function that it calls, if it is a call and names one.
    pub fn callee(&self) -> Option<&str> {
        match (&self.kind, &self.operands.last()?.form) {
            (Kind::Call(_), Form::Global(name)) => Some(name),
            _ => None,
        }
    }
}

impl Value {
    /// Its value, if it is a constant of up to 64 bits.
    pub fn constant(&self) -> Option<i64> {
        match self.form {
            Form::Number(number) => number.try_into().ok(),
            Form::Zero if self.ty.is_scalar() => Some(0),
            _ => None,
        }
    }

    pub fn local(&self) -> Option<&str> {
        if let Form::Local(name) = &self.form { Some(name) } else { None }
    }

    /// The variables and the functions that it names.
    pub fn globals(&self) -> Vec<&str> {
        match &self.form {
            Form::Global(name) => vec![name],
            Form::List(values) => values.iter().flat_map(Self::globals).collect(),
            Form::Expression(it) => it.operands.iter().flat_map(Self::globals).collect(),
            _ => Vec::new(),
        }
    }
}
