//! What a compiler says of a file, as plain data. The checker reads it, and needs no compiler.

mod architecture;
mod call;
mod parameter;

use std::fmt::{self, Display, Formatter};

use diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

pub use architecture::Architecture;
pub use call::{Call, Known, Passed, Size};
pub use parameter::{Element, Kind, Parameter};

/// What a compiler made of a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Build {
    /// The code.
    pub ptx: String,
    /// The same kernels with no optimiser, which can erase a race or a read past an array. Its
    /// faults count, and its costs do not.
    pub faithful_ptx: Option<String>,
    /// The compiler's warnings.
    pub warnings: Vec<Diagnostic>,
    /// The kernel to look for in the PTX: the one that was asked for. An instance of a template is
    /// given by its symbol, since the PTX may spell its arguments another way.
    pub kernel: Option<String>,
    /// Templates that nothing instantiates, so that they are not in the PTX.
    pub templates: Vec<String>,
    /// Templates that the file launches with arguments that cannot be read. Those launches are not
    /// among the calls, and their instances may not be in the PTX.
    pub unread_templates: Vec<String>,
    /// Kernels that were taken out, because they may need a header that is missing.
    pub left_out: Vec<String>,

    /// One architecture for each other version of the code that `__CUDA_ARCH__` selects.
    pub other_architectures: Vec<Architecture>,
    /// The same, for the versions that this compiler cannot make.
    pub architectures_out_of_reach: Vec<Architecture>,
    /// The symbol and the parameters of each kernel that the compiler could describe.
    pub signatures: Vec<(String, Vec<Parameter>)>,
    /// Each launch in the host's code.
    pub calls: Vec<Call>,
}

impl Build {
    /// PTX from elsewhere, of which nothing more is known.
    pub fn of_ptx(ptx: &str, kernel: Option<&str>) -> Self {
        Self { ptx: ptx.into(), kernel: kernel.map(String::from), ..Self::default() }
    }

    /// The parameters of the kernel with this symbol, if the compiler could tell them.
    pub fn parameters(&self, symbol: &str) -> Option<&[Parameter]> {
        self.signatures.iter().find(|(own, _)| own == symbol).map(|(_, parameters)| &parameters[..])
    }

    /// The file's launches of the kernel with this symbol. If none names it, those that go through
    /// a pointer, since they may be of any kernel.
    pub fn calls_of(&self, symbol: &str) -> Vec<&Call> {
        let of = |symbol| self.calls.iter().filter(move |call| call.symbol.as_deref() == symbol);
        let named: Vec<_> = of(Some(symbol)).collect();
        if named.is_empty() { of(None).collect() } else { named }
    }
}

/// Why a source did not compile.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rejection {
    /// The first few errors; never empty.
    pub errors: Vec<Diagnostic>,
}

impl Display for Rejection {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.errors.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Rejection {}
