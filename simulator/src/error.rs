/// Why a kernel could not start. What goes wrong once it runs is a [`Fault`](crate::Fault).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not valid PTX.
    #[error("PTX line {line}: {message}")]
    Invalid {
        /// The line of the PTX text, from 1.
        line: u32,
        /// What is wrong there.
        message: String,
    },
    /// The program is past one of the [`limits`](crate::limits).
    #[error("{what} is over the simulator's limit of {limit}")]
    TooLarge {
        /// The quantity that is too large.
        what: &'static str,
        /// Its largest value.
        limit: usize,
    },
    /// The module has no kernel of this name.
    #[error("the PTX has no kernel named `{0}`")]
    NoSuchKernel(String),
    /// A GPU would refuse this launch too.
    #[error("{0}")]
    BadLaunch(String),
    /// A buffer cannot lie at the address that the caller chose.
    #[error("{0}")]
    BadAddress(String),
    /// The driver would refuse this tensor map too.
    #[error("the tensor map is not valid: {0}")]
    BadTensorMap(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn invalid(line: u32, message: impl Into<String>) -> Error {
    Error::Invalid { line, message: message.into() }
}

pub(crate) fn within(amount: usize, limit: usize, what: &'static str) -> Result<()> {
    if amount > limit { Err(Error::TooLarge { what, limit }) } else { Ok(()) }
}
