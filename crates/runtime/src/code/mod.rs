//! Modules of PTX, with their kernels and variables. Each is read only when it is first needed.

pub(crate) mod images;
mod link;
mod signature;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use card::limits::USUAL_SHARED_BYTES;
use card::{Block, Sm};
use compiler::nvcc::Resources;
use simulator::{Buffer, Kernel};

pub(crate) use link::link;
pub(crate) use signature::Signature;

use crate::errors::{Code, Failure, Result};
use crate::host::Host;
use crate::memory::{Kind, Memory};

/// Taken when there is no assembler to ask. It never limits a launch.
const ASSUMED: Resources = Resources { registers: 32, local_bytes: 0 };
/// The simulator's own limit is for one kernel from a stranger. This is for a whole program.
pub(crate) const MOST_PTX_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub(crate) struct Module {
    pub ptx: Arc<str>,
    /// Where the host finds each `__managed__` variable.
    pub managed: HashMap<String, u64>,
    loaded: Option<Rc<simulator::Module>>,
}

/// A kernel or a variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Symbol {
    pub module: u64,
    pub name: String,
}

/// A kernel that is ready to run.
pub(crate) struct Decoded {
    pub kernel: Kernel,
    pub symbol: String,
    /// As the source spells it.
    pub name: String,
    pub signature: Signature,
    pub ptx: Arc<str>,
    /// The architecture that the PTX is for.
    pub target: u32,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub symbol: Symbol,
    /// What the program set as the most dynamic shared memory.
    pub dynamic_shared_limit: Option<usize>,
    decoded: Option<Rc<Decoded>>,
    resources: Option<Resources>,
}

/// Each by its handle. The runtime's handle for a kernel or a variable is the address of its twin,
/// which stands for it in the host's code.
#[derive(Clone, Default)]
pub(crate) struct Modules {
    pub modules: HashMap<u64, Module>,
    pub functions: HashMap<u64, Function>,
    pub variables: HashMap<u64, Symbol>,
}

impl Module {
    pub fn new(ptx: String) -> Self {
        Self { ptx: ptx.into(), managed: HashMap::new(), loaded: None }
    }
}

impl Function {
    pub fn new(symbol: Symbol) -> Self {
        Self { symbol, dynamic_shared_limit: None, decoded: None, resources: None }
    }

    pub fn code(&self) -> Rc<Decoded> {
        self.decoded.clone().expect("`Modules::function` has decoded it")
    }

    pub fn resources(&mut self, host: &Host) -> Resources {
        let code = self.code();
        let assemble = || host.tools.resources(&code.ptx, &code.symbol).unwrap_or(ASSUMED);
        *self.resources.get_or_insert_with(assemble)
    }

    pub fn static_shared_bytes(&self) -> usize {
        self.code().kernel.static_shared_bytes()
    }

    /// The most dynamic shared memory that a launch may have now.
    pub fn most_dynamic_shared(&self) -> usize {
        let usual = USUAL_SHARED_BYTES.saturating_sub(self.static_shared_bytes());
        self.dynamic_shared_limit.unwrap_or(usual)
    }

    /// The largest block that its launch bounds and its registers allow.
    pub fn most_threads(&mut self, host: &Host, sm: &Sm) -> u32 {
        let by_registers = sm.most_threads_with(self.resources(host).registers);
        let bound = self.code().kernel.max_threads().unwrap_or(u64::MAX);
        bound.min(by_registers.into()) as u32
    }

    /// The occupancy: how many blocks fit in one multiprocessor.
    pub fn resident_blocks(&mut self, host: &Host, sm: &Sm, threads: u32, dynamic: usize) -> u32 {
        if dynamic > self.most_dynamic_shared() {
            return 0;
        }
        let registers = self.resources(host).registers;
        let shared_bytes = self.static_shared_bytes() + dynamic;
        sm.occupancy(Block { threads, registers, shared_bytes }).blocks_per_sm
    }
}

impl Modules {
    /// A module, with its variables in memory.
    pub fn load(
        &mut self,
        host: &mut Host,
        memory: &mut Memory,
        handle: u64,
    ) -> Result<Rc<simulator::Module>> {
        let module = self.modules.get_mut(&handle).ok_or(Code::INVALID_HANDLE)?;
        if let Some(loaded) = &module.loaded {
            return Ok(loaded.clone());
        }
        let mut parsed = simulator::Module::parse_up_to(&module.ptx, MOST_PTX_BYTES)
            .map_err(|error| refused_by_simulator(host, &error))?;
        parsed
            .load(&mut memory.contents, |variable| module.managed.get(&variable.symbol).copied())
            .map_err(|error| refused_by_simulator(host, &error))?;
        for variable in parsed.variables() {
            let Some(buffer) = parsed.variable(&variable.symbol) else { continue };
            let is_managed = module.managed.contains_key(&variable.symbol);
            memory.add(if is_managed { Kind::ManagedVariable } else { Kind::Variable }, buffer);
            memory.send_to_host(host, buffer, 0..variable.bytes)?;
        }
        Ok(module.loaded.insert(Rc::new(parsed)).clone())
    }

    pub fn variable(
        &mut self,
        host: &mut Host,
        memory: &mut Memory,
        it: &Symbol,
    ) -> Result<Buffer> {
        Ok(self.load(host, memory, it.module)?.variable(&it.name).ok_or(Code::NOT_FOUND)?)
    }

    /// The variable whose twin has this address.
    pub fn twin(&mut self, host: &mut Host, memory: &mut Memory, address: u64) -> Result<Buffer> {
        if let Some(symbol) = self.variables.get(&address).cloned() {
            return self.variable(host, memory, &symbol);
        }
        host.refuse(
            "is given something that is not a `__device__` or `__constant__` variable",
            "pass the variable itself: no `&` before it, and no quotes around it",
        );
        Err(Code::INVALID_SYMBOL.into())
    }

    /// A kernel, decoded.
    pub fn function(
        &mut self,
        host: &mut Host,
        memory: &mut Memory,
        handle: u64,
    ) -> Result<&mut Function> {
        let function = self.functions.get(&handle).ok_or(Code::INVALID_HANDLE)?;
        let mut decoded = function.decoded.clone();
        if decoded.is_none() {
            let Symbol { module, name: symbol } = function.symbol.clone();
            let loaded = self.load(host, memory, module)?;
            decoded = Some(Rc::new(Decoded {
                kernel: loaded.kernel(&symbol).map_err(|it| refused_by_simulator(host, &it))?,
                name: simulator::demangle(&symbol),
                signature: Signature::of(&symbol),
                ptx: self.modules[&module].ptx.clone(),
                target: loaded.target(),
                symbol,
            }));
        }
        let function = self.functions.get_mut(&handle).ok_or(Code::INVALID_HANDLE)?;
        function.decoded = decoded;
        Ok(function)
    }

    /// After a reset, each module's variables start afresh.
    pub fn unload_all(&mut self) {
        self.modules.values_mut().for_each(|module| module.loaded = None);
        self.functions.values_mut().for_each(|function| function.decoded = None);
    }
}

pub(crate) fn refused_by_simulator(host: &mut Host, error: &simulator::Error) -> Failure {
    // nvcc's PTX is valid. A program that loads its own may well be wrong.
    if host.origin.name.contains("Load") && matches!(error, simulator::Error::Invalid { .. }) {
        host.warn(format!("`{}` refuses the module: {error}", host.origin.name), "correct the PTX");
        return Code::INVALID_PTX.into();
    }
    host.unsupported(&format!("this device code ({error})"))
}
