//! One kernel out of some PTX.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use compiler::{Architecture, Build};
use simulator::{Module, TensorMap, limits};

use crate::bind::Signature;
use crate::{Expect, Geometry, Item, Plan, Request, Role, Shape, Simulation};

/// One kernel, ready to simulate. It is cheap to clone.
#[derive(Clone)]
pub struct Program(Arc<Parts>);

struct Parts {
    ptx: String,
    symbol: String,
    name: String,
    other_kernels: Vec<String>,
    kernel: simulator::Kernel,
}

impl Program {
    /// Picks the kernel called `name`, or the only one. It must take `(out, in, n)` or
    /// `(out, in, rows, cols)`, as the series' do. A fault in the PTX is a `simulator::Error`.
    pub fn new(ptx: &str, name: Option<&str>) -> Result<Self> {
        let program = Self::of_build(&Build::of_ptx(ptx, name))?;
        ensure!(
            matches!(
                program.kernel().parameter_bytes(),
                [8 | TensorMap::BYTES, 8 | TensorMap::BYTES, sizes @ ..]
                    if matches!(sizes, [4 | 8] | [4 | 8, 4 | 8])
            ),
            "`{}` must take (float* out, const float* in, int n) or (float* out, const float* in, int rows, int cols)",
            program.name()
        );
        Ok(program)
    }

    /// The kernel that a build was made for, whatever its parameters.
    pub(crate) fn of_build(build: &Build) -> Result<Self> {
        let module = Module::parse(&build.ptx)?;
        let kernels = module.kernels();
        let (symbol, name) = choose(&kernels, build)?;
        let others = kernels.iter().filter(|(other, _)| other != symbol);
        Ok(Self(Arc::new(Parts {
            ptx: build.ptx.clone(),
            symbol: symbol.to_string(),
            name: name.clone(),
            other_kernels: others.map(|(_, name)| name.clone()).collect(),
            kernel: module.kernel(symbol)?,
        })))
    }

    /// The whole PTX text.
    pub fn ptx(&self) -> &str {
        &self.0.ptx
    }

    /// The kernel's name in the PTX.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// The kernel's name in the source.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The decoded kernel, which knows its use of shared and local memory.
    pub fn kernel(&self) -> &simulator::Kernel {
        &self.0.kernel
    }

    /// The GPU generation that it was compiled for. No older card can run it.
    pub fn architecture(&self) -> Architecture {
        Architecture::target_of(self.ptx()).and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    /// Whether it takes rows and columns apart.
    pub fn takes_any_shape(&self) -> bool {
        self.kernel().parameter_bytes().len() == 4
    }

    pub(crate) fn other_kernels(&self) -> &[String] {
        &self.0.other_kernels
    }

    /// Its launch as a kernel of the series: `(out, in, n)` or `(out, in, rows, cols)`.
    pub fn plan(&self, request: &Request) -> Result<Plan> {
        let shape = request.shape;
        ensure!(
            self.takes_any_shape() || shape.rows == shape.cols,
            "`{}` takes one size, n, so the matrix must be square; {shape} needs (out, in, rows, cols)",
            self.name()
        );
        let mut items =
            vec![Item::Buffer(Role::Out, None), Item::Buffer(Role::In, None), Item::Rows];
        items.extend(self.takes_any_shape().then_some(Item::Cols));
        let request = Request { arguments: Some(items), expect: Expect::Moved, ..request.clone() };
        Ok(Signature::new(self, None, request.geometry).plans(&request)?.remove(0).in_a_hurry())
    }

    /// Runs it on the simulator with the index fill and, if that passes, the scrambled one.
    pub fn simulate(&self, geometry: Geometry, shape: Shape) -> Result<Simulation> {
        self.simulate_within(geometry, shape, limits::BLOCK_STEPS)
    }

    /// The same, with a timeout after `block_steps` in one block.
    pub fn simulate_within(
        &self,
        geometry: Geometry,
        shape: Shape,
        block_steps: u64,
    ) -> Result<Simulation> {
        self.plan(&Request { block_steps, ..Request::new(geometry, shape) })?.run(&Expect::Moved)
    }
}

/// A name may leave out its namespace and template arguments, as long as it picks out one kernel.
fn choose<'a>(kernels: &'a [(&'a str, String)], build: &Build) -> Result<&'a (&'a str, String)> {
    let wanted = build.kernel.as_deref();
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
            "`{template}` is a template; give its arguments, as in --kernel '{template}<float>' or --kernel '{template}<32>'. The file has: {names}"
        );
    }
    match (&matches[..], wanted) {
        (&[only], _) => Ok(only),
        _ if names.is_empty() => bail!("the file has no kernel: mark one `__global__`"),
        ([], Some(wanted)) => bail!("the file has no kernel named `{wanted}`; it has: {names}"),
        _ => bail!("the file has several kernels; choose one with --kernel: {names}"),
    }
}
