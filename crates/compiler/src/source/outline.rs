//! What the text says about a program's kernels, before any compiler has seen it.

use launch::Call;

use super::syntax::{Function, Preprocessed, base_name, functions, items};
use super::{Source, architectures, calls};

/// The host's code is read as nvcc reads it on Linux, whichever compiler makes the PTX.
const NVCC_MACROS: &str = "#define __CUDACC__ 1\n#define __NVCC__ 1\n#define __cplusplus 201703L\n\
    #define __CUDACC_VER_MAJOR__ 12\n#define CUDART_VERSION 12040\n#define __linux__ 1\n\
    #define __unix__ 1\n#define __GNUC__ 12\n";

/// A program's kernels and its launches of them.
pub(crate) struct Outline {
    pub kernels: Vec<Kernel>,
    /// Each launch, with its kernel unless that is called through a pointer that cannot be read.
    pub launches: Vec<(Option<Kernel>, Call)>,
}

/// A kernel, a template of kernels, or one instance of that.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Kernel {
    /// With its namespaces.
    pub name: String,
    /// C++ for its address. A template has none.
    pub address: Option<String>,
    /// As in `flip<float, 32>`, if it is an instance that a compiler must be asked for.
    pub instance: Option<String>,
    pub parameter_names: Vec<Option<String>>,
    /// Whether it is a template that needs no arguments.
    pub has_defaults: bool,
}

impl Source {
    /// `macros` are the compiler's own.
    pub(crate) fn outline(&self, macros: &str) -> Outline {
        let macros = macros.to_string() + &architectures::macros_of(&self.settings.architecture);
        let kernels = self.preprocessed(&macros, |code| {
            let items = items(code);
            functions(&items).iter().filter(|it| it.item.is_kernel()).map(Kernel::of).collect()
        });
        Outline { kernels, launches: self.preprocessed(NVCC_MACROS, launches) }
    }
}

pub(super) fn launches(code: &Preprocessed) -> Vec<(Option<Kernel>, Call)> {
    let items = items(code);
    let functions = functions(&items);
    let found = calls::read(code, &items, &functions).into_iter().map(|found| {
        let kernel = found.kernel.map(|index| Kernel::of(&functions[index]));
        match found.instance {
            Some(instance) => (kernel.map(|template| template.instantiated(instance)), found.call),
            None => (kernel, found.call),
        }
    });
    found.collect()
}

impl Kernel {
    fn of(function: &Function) -> Self {
        let parameters = &function.template_parameters;
        Self {
            name: function.name.clone(),
            address: function.address(),
            instance: None,
            parameter_names: function.parameter_names(),
            has_defaults: parameters
                .first()
                .is_some_and(|first| first.kind.starts_with("optional")),
        }
    }

    /// Whether it is a template, or an instance that a launch makes of one.
    pub fn is_template(&self) -> bool {
        self.address.is_none() || self.instance.is_some()
    }

    /// Its name without its namespaces.
    pub fn base_name(&self) -> &str {
        base_name(&self.name)
    }

    pub fn instantiated(&self, instance: String) -> Self {
        Self { address: Some(format!("&{instance}")), instance: Some(instance), ..self.clone() }
    }
}
