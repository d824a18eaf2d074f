//! CUDA's error codes, and the other ways in which a call can end.

use simulator::Order;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// Why a call did not succeed.
#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// It returns this error, as it would on a GPU.
    Returns(Code),
    /// The same for a call of cuBLAS, which has numbers of its own.
    ReturnsStatus(u32),
    /// It has to wait for a callback, a flag or a copy of the program, and will be made again.
    MustWait,
    /// The next launch gives other results in these orders. It has not run yet.
    OrdersDiffer(Vec<Order>),
    /// The program must be stopped, for a reason that is in the log.
    Stop,
    /// The program has gone.
    ProgramEnded,
}

/// An error code. The runtime and the driver share the numbers, but not the names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Code(pub u32);

/// What the two interfaces call an error, if they have it, and what it means.
#[derive(Default)]
pub(crate) struct Names {
    pub runtime: Option<&'static str>,
    pub driver: Option<&'static str>,
    pub meaning: &'static str,
}

impl Code {
    pub const SUCCESS: Self = Self(0);
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_INITIALIZED: Self = Self(3);
    pub const INVALID_CONFIGURATION: Self = Self(9);
    pub const INVALID_PITCH: Self = Self(12);
    pub const INVALID_SYMBOL: Self = Self(13);
    pub const INVALID_DIRECTION: Self = Self(21);
    pub const MISSING_CONFIGURATION: Self = Self(52);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const INVALID_IMAGE: Self = Self(200);
    pub const INVALID_CONTEXT: Self = Self(201);
    pub const UNSUPPORTED_LIMIT: Self = Self(215);
    pub const PEER_ACCESS_UNSUPPORTED: Self = Self(217);
    pub const INVALID_PTX: Self = Self(218);
    pub const FILE_NOT_FOUND: Self = Self(301);
    pub const INVALID_HANDLE: Self = Self(400);
    pub const ILLEGAL_STATE: Self = Self(401);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const ILLEGAL_ADDRESS: Self = Self(700);
    pub const LAUNCH_OUT_OF_RESOURCES: Self = Self(701);
    pub const ASSERT: Self = Self(710);
    pub const HOST_MEMORY_ALREADY_REGISTERED: Self = Self(712);
    pub const HOST_MEMORY_NOT_REGISTERED: Self = Self(713);
    pub const MISALIGNED_ADDRESS: Self = Self(716);
    pub const LAUNCH_FAILED: Self = Self(719);
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub const NOT_PERMITTED: Self = Self(800);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const CAPTURE_UNSUPPORTED: Self = Self(900);
    pub const CAPTURE_INVALIDATED: Self = Self(901);
    pub const CAPTURE_MERGE: Self = Self(902);
    pub const CAPTURE_UNMATCHED: Self = Self(903);
    pub const CAPTURE_UNJOINED: Self = Self(904);
    pub const CAPTURE_ISOLATION: Self = Self(905);
    pub const CAPTURE_IMPLICIT: Self = Self(906);
    pub const CAPTURED_EVENT: Self = Self(907);
    pub const CAPTURE_WRONG_THREAD: Self = Self(908);

    pub fn names(self) -> Names {
        let start = format!("{} ", self.0);
        let line = include_str!("errors.txt").lines().find_map(|line| line.strip_prefix(&start));
        let mut columns = line.unwrap_or_default().splitn(3, ' ');
        let mut name = || columns.next().filter(|name| name.len() > 1);
        Names { runtime: name(), driver: name(), meaning: name().unwrap_or_default() }
    }

    /// This error, unless all is well.
    pub fn unless(self, all_is_well: bool) -> Result {
        if all_is_well { Ok(()) } else { Err(self.into()) }
    }
}

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Self::Returns(code)
    }
}

impl From<std::io::Error> for Failure {
    fn from(_: std::io::Error) -> Self {
        Self::ProgramEnded
    }
}
