//! Parses the outline of a module: its header, variables and function signatures.

use super::{Function, Module, Operand, Parser, Storage, Target, Variable, variable_name};
use crate::error::{Result, invalid};
use crate::limits;

impl Parser<'_> {
    pub(super) fn module(mut self) -> Result<Module> {
        let mut module = Module { target: self.header()?, ..Module::default() };
        let mut is_extern = false;
        while !self.tokens.peek().is_empty() {
            if self.at_variable() {
                module.variables.extend(self.variables(std::mem::take(&mut is_extern))?);
                continue;
            }
            let unexpected = self.tokens.expected("a variable or a function");
            match self.tokens.take() {
                ".extern" => is_extern = true,
                ".visible" | ".weak" | ".common" => {}
                kind @ (".entry" | ".func") => {
                    is_extern = false;
                    module.functions.extend(self.function(kind == ".entry")?);
                }
                ".file" => self.file()?,
                ".section" => self.tokens.skip_past("}")?,
                ".pragma" | ".alias" => self.tokens.skip_past(";")?,
                _ => return Err(unexpected),
            }
        }
        check_constant_bytes(&module.variables)?;
        Ok(Module { files: self.files, ..module })
    }

    fn header(&mut self) -> Result<Target> {
        self.tokens.expect(".version")?;
        let version = self.tokens.peek().split_once('.').and_then(|(major, minor)| {
            Some(10 * u32::from(major.parse::<u8>().ok()?) + u32::from(minor.parse::<u8>().ok()?))
        });
        let version = version.ok_or_else(|| self.tokens.expected("a version such as `8.0`"))?;
        self.tokens.take();
        self.tokens.expect(".target")?;
        let digits = self.tokens.peek().trim_matches(|character: char| !character.is_ascii_digit());
        let architecture =
            digits.parse().map_err(|_| self.tokens.expected("a target such as `sm_75`"))?;
        let is_specific = self.tokens.peek().ends_with(['a', 'f']);
        self.tokens.name()?;
        let mut is_debug = false;
        while self.tokens.accept(",") {
            is_debug |= self.tokens.peek() == "debug";
            self.tokens.name()?;
        }
        if self.tokens.accept(".address_size") && self.tokens.accept("64") {
            return Ok(Target { version, architecture, is_specific, is_debug });
        }
        Err(self.tokens.expected("`.address_size 64`"))
    }

    pub(super) fn file(&mut self) -> Result<()> {
        let number = self.tokens.number()?;
        // A Windows path has its backslashes doubled.
        self.files.insert(number, self.tokens.peek().trim_matches('"').replace(r"\\", r"\"));
        while self.tokens.peek().starts_with(['"', ',']) || self.tokens.at_number() {
            self.tokens.take();
        }
        Ok(())
    }

    /// `None` for a declaration with no body.
    fn function(&mut self, is_kernel: bool) -> Result<Option<Function>> {
        let results = self.parameters()?;
        let name = self.tokens.name()?;
        let parameters = self.parameters()?;
        let (mut max_block, mut required_block) = (None, None);
        let (mut min_blocks, mut max_registers) = (None, None);
        while self.tokens.peek().starts_with('.') {
            match self.tokens.take() {
                ".maxntid" => max_block = Some(self.extent()?),
                ".reqntid" => required_block = Some(self.extent()?),
                ".minnctapersm" => min_blocks = Some(self.extent()?[0]),
                ".maxnreg" => max_registers = Some(self.extent()?[0]),
                ".pragma" => self.tokens.skip_past(";")?,
                // The rest are hints to the assembler.
                _ => drop(self.extent()?),
            }
        }
        if self.tokens.accept(";") {
            return Ok(None);
        }
        self.lines = Default::default();
        self.tokens.expect("{")?;
        let body = self.scope(0)?;
        let (end, file) = (self.lines.location(self.tokens.line()), self.lines.file());
        self.tokens.expect("}")?;
        Ok(Some(Function {
            name,
            is_kernel,
            results,
            parameters,
            min_blocks,
            max_registers,
            max_block,
            required_block,
            body,
            end,
            file,
        }))
    }

    fn extent(&mut self) -> Result<[u32; 3]> {
        let mut extent = [1; 3];
        for side in &mut extent {
            if self.tokens.at_number() {
                *side = self.tokens.number()?;
                self.tokens.accept(",");
            }
        }
        Ok(extent)
    }

    fn parameters(&mut self) -> Result<Vec<Variable>> {
        let mut parameters = Vec::new();
        if self.tokens.accept("(") {
            while !self.tokens.accept(")") {
                if !parameters.is_empty() {
                    self.tokens.expect(",")?;
                }
                if self.tokens.peek() != ".param" {
                    return Err(self.tokens.expected("`.param`"));
                }
                let kind = self.variable_kind(false)?;
                parameters.push(self.declarator(&kind)?);
            }
        }
        Ok(parameters)
    }

    pub(super) fn at_variable(&self) -> bool {
        storage(self.tokens.peek()).is_some()
    }

    /// One declaration, which may name several variables.
    pub(super) fn variables(&mut self, is_extern: bool) -> Result<Vec<Variable>> {
        let kind = self.variable_kind(is_extern)?;
        let mut variables = vec![self.declarator(&kind)?];
        while self.tokens.accept(",") {
            variables.push(self.declarator(&kind)?);
        }
        self.tokens.expect(";")?;
        Ok(variables)
    }

    /// The part before the name, as a nameless variable.
    fn variable_kind(&mut self, is_extern: bool) -> Result<Variable> {
        let line = self.tokens.line();
        let storage =
            storage(self.tokens.take()).ok_or_else(|| invalid(line, "expected a state space"))?;
        let (mut align, mut vector, mut element_bytes) = (1, 1, None);
        let (mut is_managed, mut is_predicate, mut is_pointer) = (false, false, false);
        while self.tokens.peek().starts_with('.') {
            match self.tokens.take() {
                ".align" => align = self.tokens.number::<u16>()?.into(),
                ".v2" => vector = 2,
                ".v4" => vector = 4,
                ".attribute" => {
                    is_managed |= self.tokens.peek_at(1) == ".managed";
                    self.tokens.skip_past(")")?;
                }
                // The alignment that follows is that of the memory pointed to.
                ".ptr" => is_pointer = true,
                word => {
                    is_predicate |= word == ".pred";
                    element_bytes = element_bytes.or(type_bytes(word));
                }
            }
        }
        let element_bytes =
            element_bytes.ok_or_else(|| invalid(line, "this variable has no type"))?;
        let bytes = element_bytes * vector;
        let (name, initial) = Default::default();
        Ok(Variable {
            name,
            line,
            storage,
            is_extern,
            is_managed,
            is_predicate,
            element_bytes,
            bytes,
            align: if is_pointer { bytes } else { bytes.max(align) },
            family: None,
            initial,
        })
    }

    fn declarator(&mut self, kind: &Variable) -> Result<Variable> {
        let mut variable = Variable { name: self.tokens.name()?, initial: Vec::new(), ..*kind };
        if self.tokens.accept("<") {
            variable.family = Some(self.tokens.number()?);
            self.tokens.expect(">")?;
        }
        while self.tokens.accept("[") {
            let length = if self.tokens.at_number() { self.tokens.number()? } else { 0 };
            variable.bytes = variable.bytes.saturating_mul(length);
            self.tokens.expect("]")?;
        }
        if self.tokens.accept("=") {
            variable.initial = match self.operand(0)? {
                Operand::Vector(values) => values,
                value => vec![value],
            };
            variable.bytes = variable.bytes.max(variable.initial.len() * variable.element_bytes);
        }
        Ok(variable)
    }
}

fn check_constant_bytes(variables: &[Variable]) -> Result<()> {
    let mut end = 0usize;
    for variable in variables.iter().filter(|variable| variable.storage == Storage::Constant) {
        end = end.next_multiple_of(variable.align).saturating_add(variable.bytes);
        if end > limits::CONSTANT_BYTES {
            let message = format!(
                "`{}` takes the file past CUDA's {} bytes of constant memory; use `__device__`",
                variable_name(&variable.name),
                limits::CONSTANT_BYTES
            );
            return Err(invalid(variable.line, message));
        }
    }
    Ok(())
}

fn storage(word: &str) -> Option<Storage> {
    Some(match word {
        ".reg" => Storage::Register,
        ".param" => Storage::Parameter,
        ".local" => Storage::Local,
        ".shared" => Storage::Shared,
        ".global" => Storage::Global,
        ".const" => Storage::Constant,
        _ => return None,
    })
}

fn type_bytes(word: &str) -> Option<usize> {
    Some(match word {
        ".pred" | ".b8" | ".u8" | ".s8" => 1,
        ".b16" | ".u16" | ".s16" | ".f16" => 2,
        ".b32" | ".u32" | ".s32" | ".f32" | ".f16x2" => 4,
        ".b64" | ".u64" | ".s64" | ".f64" | ".texref" | ".samplerref" | ".surfref" => 8,
        ".b128" => 16,
        _ => return None,
    })
}
