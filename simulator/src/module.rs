//! A parsed PTX file: its kernels and its variables.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result, within};
use crate::program::{Program, initial_bytes};
use crate::syntax::{self, Storage};
use crate::{Buffer, Kernel, Memory, limits};

/// A parsed PTX file.
pub struct Module {
    syntax: syntax::Module,
    /// The buffer of each variable, by its symbol. Empty until the module is loaded.
    loaded: FxHashMap<String, Buffer>,
}

/// A `__device__`, `__managed__` or `__constant__` variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    /// Its name in the PTX.
    pub symbol: String,
    /// Its name in the C++ source.
    pub name: String,
    /// Its size.
    pub bytes: usize,
    /// Its address must be a multiple of this.
    pub align: usize,
    /// Whether kernels can only read it.
    pub is_constant: bool,
    /// Whether the host reaches it by the same address.
    pub is_managed: bool,
}

impl Module {
    /// Parses PTX text.
    pub fn parse(ptx: &str) -> Result<Self> {
        Self::parse_up_to(ptx, limits::PTX_BYTES)
    }

    /// Parses PTX text of up to `most_bytes`, in place of the usual [limit](limits::PTX_BYTES).
    pub fn parse_up_to(ptx: &str, most_bytes: usize) -> Result<Self> {
        within(ptx.len(), most_bytes, "the PTX's size in bytes")?;
        Ok(Self { syntax: syntax::parse(ptx)?, loaded: FxHashMap::default() })
    }

    /// The architecture that the PTX was written for: 80 for `sm_80`.
    pub fn target(&self) -> u32 {
        self.syntax.target.architecture
    }

    /// The path of the source file with this number, as the compiler saw it.
    pub fn source_file(&self, number: u32) -> Option<&str> {
        self.syntax.files.get(&number).map(String::as_str)
    }

    /// The number and the path of each source file.
    pub fn source_files(&self) -> impl Iterator<Item = (u32, &str)> {
        self.syntax.files.iter().map(|(&number, path)| (number, path.as_str()))
    }

    /// Each kernel's symbol, and its name as the C++ source spells it.
    pub fn kernels(&self) -> Vec<(&str, String)> {
        let kernels = self.syntax.functions.iter().filter(|function| function.is_kernel);
        kernels.map(|kernel| (kernel.name.as_str(), syntax::demangle(&kernel.name))).collect()
    }

    /// Decodes the kernel with this symbol.
    pub fn kernel(&self, symbol: &str) -> Result<Kernel> {
        let entry = self.syntax.functions.iter().find(|f| f.is_kernel && f.name == symbol);
        let entry = entry.ok_or_else(|| Error::NoSuchKernel(symbol.into()))?;
        Program::build(&self.syntax, entry, &|symbol| self.variable(symbol).map(Buffer::address))
            .map(Kernel)
    }

    /// The variables in global and constant memory, strings for `printf` included.
    pub fn variables(&self) -> Vec<Variable> {
        self.declared_variables().map(describe).collect()
    }

    /// The bytes that a variable starts with, and the symbol whose address is among them, if one is.
    pub fn initial_value(&self, symbol: &str) -> Option<(Vec<u8>, Option<String>)> {
        let variable = self.declared_variables().find(|variable| variable.name == symbol)?;
        let mut addressed = None;
        let bytes = initial_bytes(variable, &mut |name| {
            addressed = Some(name.to_string());
            Ok(0)
        });
        Some((bytes.ok()?, addressed))
    }

    /// Gives each variable a buffer in `memory`, where it keeps its value from launch to launch.
    /// Kernels that are decoded afterwards use those buffers, and must be run on this `memory`.
    ///
    /// `host_address` may choose where a variable lies, as for [`Memory::allocate_at`].
    pub fn load(
        &mut self,
        memory: &mut Memory,
        mut host_address: impl FnMut(&Variable) -> Option<u64>,
    ) -> Result<()> {
        let (mut loaded, mut buffers) = (FxHashMap::default(), Vec::new());
        for variable in self.variables() {
            let (name, bytes) = (&variable.name, variable.bytes);
            within(bytes, limits::LOADED_VARIABLE_BYTES, "the size of a variable in bytes")?;
            let buffer = match host_address(&variable) {
                Some(address) => {
                    let buffer = memory.allocate_at(name, address, bytes)?;
                    memory.fill(buffer, 0..bytes, 0);
                    buffer
                }
                None => memory.initialized(name, vec![0; bytes]),
            };
            if variable.is_constant {
                memory.make_constant(buffer);
            }
            loaded.insert(variable.symbol, buffer);
            buffers.push(buffer);
        }
        for (variable, buffer) in self.declared_variables().zip(buffers) {
            let bytes = initial_bytes(variable, &mut |name| {
                let address = loaded.get(name).map(|buffer| buffer.address());
                Ok(address.or_else(|| self.syntax.function_address(name)).unwrap_or(0))
            })?;
            memory.write(buffer, 0, &bytes);
        }
        self.loaded = loaded;
        Ok(())
    }

    /// Takes over the variables and the functions' addresses of another build of the same source,
    /// which is loaded. Kernels that are decoded afterwards can run on what that build has left in
    /// memory, even on its pointers to functions.
    pub fn stand_in_for(&mut self, other: &Self) {
        // Each build numbers its strings in its own way.
        let is_numbered = |name: &str| name.starts_with('$') || name.starts_with("__unnamed");
        let sizes: FxHashMap<_, _> =
            other.declared_variables().map(|it| (&it.name, it.bytes)).collect();
        let twins = self
            .declared_variables()
            .filter(|it| !is_numbered(&it.name) && sizes.get(&it.name) == Some(&it.bytes));
        self.loaded =
            twins.filter_map(|it| Some((it.name.clone(), other.variable(&it.name)?))).collect();
        let functions = other.syntax.addressed_functions();
        self.syntax.borrowed_addresses =
            functions.map(|(address, function)| (function.name.clone(), address)).collect();
    }

    /// The buffer that [`load`](Self::load) gave to the variable with this symbol.
    pub fn variable(&self, symbol: &str) -> Option<Buffer> {
        self.loaded.get(symbol).copied()
    }

    fn declared_variables(&self) -> impl Iterator<Item = &syntax::Variable> {
        let variables = self.syntax.variables.iter();
        variables.filter(|variable| matches!(variable.storage, Storage::Global | Storage::Constant))
    }
}

fn describe(variable: &syntax::Variable) -> Variable {
    Variable {
        symbol: variable.name.clone(),
        name: syntax::variable_name(&variable.name),
        bytes: variable.bytes,
        align: variable.align,
        is_constant: variable.storage == Storage::Constant,
        is_managed: variable.is_managed,
    }
}
