//! Gathers a kernel, the functions that it calls and the variables that they use.

use rustc_hash::FxHashMap;

use super::scope::{Binding, Scope};
use super::variables::SharedLayout;
use super::{Function, Instruction, Op, Program, Slot, flow};
use crate::error::{Result, invalid, within};
use crate::syntax::{self, Statement, Variable};
use crate::{launch, limits};

/// Register 0 of every function.
pub(super) const CARRY: usize = 0;

pub(super) struct Builder<'a> {
    pub module: &'a syntax::Module,
    pub program: Program,
    /// Innermost last; the first holds the module's variables.
    pub scopes: Vec<Scope<'a>>,
    /// The function being decoded.
    pub function: Function,
    /// Where each of its local arrays starts in their pool, and its slot.
    pub local_arrays: Vec<(usize, usize)>,
    pub next_register: usize,
    pub cases: usize,
    pub definitions: FxHashMap<&'a str, &'a syntax::Function>,
    /// Functions by their numbers. Those past `program.functions` are still to be decoded.
    called: Vec<&'a syntax::Function>,
    numbers: FxHashMap<&'a str, usize>,
    pub addresses: FxHashMap<*const Variable, u64>,
    /// Variables whose initial values are still to be filled in.
    pub unfilled: Vec<(usize, &'a Variable)>,
    pub static_bytes: usize,
    /// The static shared variables that were met, and where each starts once all are known.
    pub shared_variables: Vec<&'a Variable>,
    pub shared_layout: SharedLayout,
}

impl Program {
    /// `loaded` gives the address of a variable that has a buffer already.
    pub fn build(
        module: &syntax::Module,
        kernel: &syntax::Function,
        loaded: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<Self> {
        // Where a shared array starts depends on all the others, so a first pass must find them.
        let (program, layout) = Self::build_with(module, kernel, loaded, SharedLayout::default())?;
        if layout.is_all_round() {
            return Ok(program);
        }
        Ok(Self::build_with(module, kernel, loaded, layout)?.0)
    }

    fn build_with(
        module: &syntax::Module,
        kernel: &syntax::Function,
        loaded: &dyn Fn(&str) -> Option<u64>,
        shared_layout: SharedLayout,
    ) -> Result<(Self, SharedLayout)> {
        let address =
            |variable: &Variable| Some((std::ptr::from_ref(variable), loaded(&variable.name)?));
        let mut builder = Builder {
            module,
            program: Self {
                shared: vec![Slot::default()],
                parameter_bytes: kernel
                    .parameters
                    .iter()
                    .map(|parameter| parameter.bytes)
                    .collect(),
                parameter_offsets: packed_offsets(&kernel.parameters),
                source_file: kernel.file.and_then(|file| module.files.get(&file).cloned()),
                max_threads: kernel.max_block.map(launch::volume),
                min_blocks: kernel.min_blocks,
                max_registers: kernel.max_registers,
                required_block: kernel.required_block,
                architecture: module.target.architecture,
                ..Self::default()
            },
            scopes: vec![
                module.variables.iter().map(|v| (v.name.as_str(), Binding::Variable(v))).collect(),
            ],
            function: Function::default(),
            local_arrays: Vec::new(),
            next_register: 0,
            cases: 0,
            definitions: module
                .functions
                .iter()
                .filter(|f| !f.is_kernel)
                .map(|f| (f.name.as_str(), f))
                .collect(),
            called: vec![kernel],
            numbers: FxHashMap::default(),
            addresses: module.variables.iter().filter_map(address).collect(),
            unfilled: Vec::new(),
            static_bytes: 0,
            shared_variables: Vec::new(),
            shared_layout,
        };
        builder.check_parameters(kernel)?;
        while let Some(&function) = builder.called.get(builder.program.functions.len()) {
            builder.add_function(function, function.file == kernel.file)?;
        }
        builder.fill_variables()?;
        builder.program.find_async_products();
        let layout = builder.pack_shared();
        let mut program = builder.program;
        program.shared[0].offset = program.end_of_shared();
        program.near_shared.sort_unstable();
        program.rank = flow::ranks(&program.code);
        program.find_synchronization();
        program.leads_to_barrier = flow::leads_to_barrier(&program);
        Ok((program, layout))
    }
}

fn packed_offsets(parameters: &[Variable]) -> Vec<usize> {
    let offsets = parameters.iter().scan(0usize, |end, parameter| {
        let offset = end.checked_next_multiple_of(parameter.align).unwrap_or(usize::MAX);
        *end = offset.saturating_add(parameter.bytes);
        Some(offset)
    });
    offsets.collect()
}

impl<'a> Builder<'a> {
    fn check_parameters(&self, kernel: &syntax::Function) -> Result<()> {
        let most = if self.module.target.version < 81 { 4352 } else { limits::PARAMETER_BYTES };
        match kernel.parameters.last().zip(self.program.parameter_offsets.last()) {
            Some((last, offset)) if offset.saturating_add(last.bytes) > most => {
                let message = format!("the kernel's parameters take more than CUDA's {most} bytes");
                Err(invalid(last.line, message))
            }
            _ => Ok(()),
        }
    }

    fn add_function(&mut self, source: &'a syntax::Function, in_own_file: bool) -> Result<()> {
        let entry = self.program.code.len();
        self.local_arrays.clear();
        self.next_register = CARRY + 1;
        self.function = Function { entry, registers: self.next_register, ..Function::default() };
        let mut signature = Scope::default();
        for variable in source.results.iter().chain(&source.parameters) {
            let binding = if source.is_kernel {
                self.place(variable)?;
                Binding::Variable(variable)
            } else {
                self.declare(variable)?
            };
            signature.insert(&variable.name, binding);
        }
        self.scopes.push(signature);
        self.add_scope(&source.body)?;
        self.scopes.pop();
        self.program.code.push(Instruction {
            guard: None,
            op: Op::Return,
            location: source.end,
            opcode: "ret".into(),
            no_unroll: false,
        });
        if !in_own_file {
            self.program.code[entry..]
                .iter_mut()
                .for_each(|instruction| instruction.location.source_line = None);
        }
        self.program.functions.push(std::mem::take(&mut self.function));
        Ok(())
    }

    fn add_scope(&mut self, statements: &'a [Statement]) -> Result<()> {
        let outer_registers = self.next_register;
        self.open_scope(statements)?;
        for statement in statements {
            match statement {
                Statement::Scope(inner) => self.add_scope(inner)?,
                Statement::Instruction(instruction) => {
                    within(
                        self.program.code.len() + self.called.len(),
                        limits::INSTRUCTIONS,
                        "the number of instructions",
                    )?;
                    let decoded = self.decode(instruction)?;
                    self.program.code.push(decoded);
                }
                _ => {}
            }
        }
        self.scopes.pop();
        self.next_register = outer_registers;
        Ok(())
    }

    /// A function's number, queueing it for decoding if it is new.
    pub fn number_of(&mut self, function: &'a syntax::Function) -> usize {
        *self.numbers.entry(&function.name).or_insert_with(|| {
            self.called.push(function);
            self.called.len() - 1
        })
    }
}
