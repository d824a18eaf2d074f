//! The kernels of some PTX, ready to simulate.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use launch::{Architecture, Build, Parameter};
use simulator::{Memory, Module, limits};

/// A build whose PTX has been parsed. All its kernels share it.
pub(crate) struct Code {
    pub build: Build,
    pub module: Module,
    /// The `__device__` and `__constant__` variables, as they are before any kernel runs.
    pub memory: Memory,
    /// The build with no optimiser, which only a sound kernel needs.
    faithful: OnceLock<Option<Arc<Self>>>,
}

/// One kernel, ready to simulate. It is cheap to clone.
#[derive(Clone)]
pub struct Program {
    pub(crate) code: Arc<Code>,
    symbol: String,
    name: String,
    kernel: Arc<simulator::Kernel>,
    /// `None` if there is only PTX, which keeps no types or names.
    pub(crate) parameters: Option<Vec<Parameter>>,
}

impl Code {
    /// A fault in the PTX is a `simulator::Error`.
    pub fn new(build: Build) -> Result<Arc<Self>> {
        let (mut module, mut memory) = (Module::parse(&build.ptx)?, Memory::new());
        let bytes = module.variables().iter().map(|it| it.bytes).fold(0, usize::saturating_add);
        // Larger variables are never made. A kernel that uses one is refused when it is decoded.
        if bytes <= limits::STATIC_BYTES {
            module.load(&mut memory, |_| None)?;
        }
        Ok(Arc::new(Self { build, module, memory, faithful: OnceLock::new() }))
    }

    /// The kernel called `name`, or the one that the build was made for, or the only one.
    pub fn program(self: &Arc<Self>, name: Option<&str>) -> Result<Program> {
        let wanted = name.or(self.build.kernel.as_deref());
        self.program_of(choose(&self.module.kernels(), wanted, &self.build)?)
    }

    pub fn program_of(self: &Arc<Self>, symbol: &str) -> Result<Program> {
        let kernel = self.module.kernel(symbol)?;
        let parameters = self.build.parameters(symbol);
        let fitting = parameters.filter(|it| it.len() == kernel.parameter_bytes().len());
        Ok(Program {
            code: self.clone(),
            symbol: symbol.into(),
            name: simulator::demangle(symbol),
            parameters: fitting.map(Vec::from),
            kernel: Arc::new(kernel),
        })
    }
}

impl Program {
    /// Picks the kernel called `name`, or the only one. A fault in the PTX is a `simulator::Error`.
    pub fn new(ptx: &str, name: Option<&str>) -> Result<Self> {
        Self::of_build(Build::of_ptx(ptx, name))
    }

    /// The kernel that a build was made for.
    pub fn of_build(build: Build) -> Result<Self> {
        Code::new(build)?.program(None)
    }

    /// The same kernel, built with no optimiser. `None` if there is no such build that can run.
    pub(crate) fn faithful(&self) -> Option<Self> {
        let Code { build, faithful, .. } = &*self.code;
        let parse = || Code::new(Build::of_ptx(build.faithful_ptx.as_ref()?, None)).ok();
        let program = faithful.get_or_init(parse).as_ref()?.program_of(&self.symbol).ok()?;
        Some(Self { parameters: self.parameters.clone(), ..program })
    }

    /// The whole PTX text.
    pub fn ptx(&self) -> &str {
        &self.code.build.ptx
    }

    /// The kernel's name in the PTX.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The kernel's name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The decoded kernel. It runs on the memory that [`Plan::load`](crate::Plan::load) gives.
    pub fn kernel(&self) -> &simulator::Kernel {
        &self.kernel
    }

    /// The GPU generation that it was compiled for. No older card can run it.
    pub fn architecture(&self) -> Architecture {
        self.code.module.target().to_string().parse().unwrap_or_default()
    }

    /// Whether its name says that it is meant to transpose.
    pub(crate) fn is_called_a_transpose(&self) -> bool {
        self.name.to_lowercase().contains("transp")
    }

    /// Whether it reads a special register, such as `tid.y` for `threadIdx.y`.
    pub(crate) fn reads(&self, register: &str) -> bool {
        self.kernel.reads(register)
    }

    /// What reports call each parameter.
    pub(crate) fn parameter_names(&self) -> Vec<String> {
        let name = |index: usize| {
            let own = self.parameters.as_ref().and_then(|all| all[index].name.clone());
            own.unwrap_or(format!("parameter {}", index + 1))
        };
        (0..self.kernel.parameter_bytes().len()).map(name).collect()
    }
}

/// A name may leave out its namespace and template arguments, as long as it picks out one kernel.
fn choose<'a>(
    kernels: &[(&'a str, String)],
    wanted: Option<&str>,
    build: &Build,
) -> Result<&'a str> {
    let squeeze = |name: &str| name.replace(' ', "");
    let is_exactly = |(symbol, name): &&(&str, String)| {
        wanted.is_none_or(|wanted| wanted == *symbol || squeeze(wanted) == squeeze(name))
    };
    let is_roughly = |(_, name): &&(&str, String)| {
        name.split('<').next().and_then(|name| name.rsplit("::").next()) == wanted
    };
    let mut matches: Vec<_> = kernels.iter().filter(is_exactly).collect();
    if matches.is_empty() {
        matches = kernels.iter().filter(is_roughly).collect();
    }
    let is_overloaded =
        |name: &String| kernels.iter().filter(|kernel| kernel.1 == *name).count() > 1;
    let names: Vec<_> = kernels
        .iter()
        .take(20)
        .map(|(symbol, name)| if is_overloaded(name) { *symbol } else { name.as_str() })
        .collect();
    let templates = build.templates.iter().map(|name| format!("{name}<...>"));
    let names = names.into_iter().map(String::from).chain(templates).collect::<Vec<_>>().join(", ");
    let template = build.templates.iter().find(|name| wanted.is_none_or(|wanted| wanted == *name));
    if let ([], Some(template)) = (&matches[..], template) {
        bail!(
            "`{template}` is a template; give its arguments, as in --kernel '{template}<float>' \
             or --kernel '{template}<32>'. The file has: {names}"
        );
    }
    match (&matches[..], wanted) {
        (&[only], _) => Ok(only.0),
        _ if names.is_empty() => bail!("the file has no kernel: mark one `__global__`"),
        ([], Some(wanted)) => bail!("the file has no kernel named `{wanted}`; it has: {names}"),
        _ => bail!("the file has several kernels; choose one with --kernel: {names}"),
    }
}
