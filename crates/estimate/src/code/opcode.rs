//! Reads an opcode such as `ld.global.v4.f32`.

/// What an instruction does, as far as time is concerned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Compute,
    Load,
    Store,
    Atomic,
    /// `cp.async`: a load that goes to shared memory and not to a register.
    AsyncCopy,
    /// Closes a group of those copies.
    AsyncCommit,
    AsyncWait,
    /// `cp.async.bulk`: TMA copies a whole tile into shared memory, or out of it.
    BulkLoad,
    BulkStore,
    /// Makes an mbarrier wait for the thread's `cp.async`s.
    AsyncArrive,
    /// Asks whether an mbarrier's phase has ended.
    MbarrierWait,
    /// Passes values between lanes, through the same hardware as shared memory.
    Shuffle,
    Barrier,
    /// Waits until the thread's stores have reached L2.
    Fence,
    Call,
    /// A branch, a return or an exit.
    Jump,
}

impl Kind {
    pub fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::AsyncCopy | Self::BulkLoad)
    }

    pub fn is_bulk_copy(self) -> bool {
        matches!(self, Self::BulkLoad | Self::BulkStore)
    }

    pub fn uses_memory(self) -> bool {
        self.is_load() || matches!(self, Self::Store | Self::BulkStore | Self::Atomic)
    }

    /// Whether the assembler must keep other instructions on their own side of it.
    pub fn orders_the_code(self) -> bool {
        let waits_for_copies = matches!(self, Self::AsyncWait | Self::MbarrierWait);
        waits_for_copies || matches!(self, Self::Barrier | Self::Fence | Self::Call | Self::Jump)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Opcode<'a>(pub &'a str);

impl<'a> Opcode<'a> {
    pub fn name(self) -> &'a str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// `shared` also finds `shared::cta`.
    pub fn has(self, modifier: &str) -> bool {
        self.0.split('.').skip(1).any(|part| part.split("::").next() == Some(modifier))
    }

    pub fn kind(self) -> Kind {
        match self.name() {
            "ld" | "st" if self.has("param") => Kind::Compute,
            "ld" | "ldu" | "ldmatrix" => Kind::Load,
            "st" | "stmatrix" => Kind::Store,
            "atom" | "red" => Kind::Atomic,
            "cp" if self.has("commit_group") => Kind::AsyncCommit,
            "cp" if self.has("wait_group") || self.has("wait_all") => Kind::AsyncWait,
            "cp" if self.has("prefetch") => Kind::Compute,
            "cp" if self.has("bulk_group") => Kind::BulkStore,
            "cp" if self.has("bulk") => Kind::BulkLoad,
            "cp" if self.has("mbarrier") => Kind::AsyncArrive,
            "cp" => Kind::AsyncCopy,
            "mbarrier" if self.has("try_wait") || self.has("test_wait") => Kind::MbarrierWait,
            "shfl" | "match" | "redux" => Kind::Shuffle,
            "bar" | "barrier" if !self.has("warp") => Kind::Barrier,
            // These order only what happens within the SM.
            "fence" if self.has("proxy") || self.has("mbarrier_init") => Kind::Compute,
            "membar" | "fence" if !self.has("cta") => Kind::Fence,
            "call" => Kind::Call,
            "bra" | "brx" | "ret" | "exit" | "trap" => Kind::Jump,
            _ => Kind::Compute,
        }
    }

    /// The types that it names, the result's first: `f32` is `("f", 32)`.
    pub fn types(self) -> impl Iterator<Item = (&'a str, u32)> {
        self.0.split('.').skip(1).filter_map(|part| {
            let part = part.strip_suffix("x2").unwrap_or(part);
            let (letters, digits) = part.split_at(part.find(|c: char| c.is_ascii_digit())?);
            let bits = digits.parse().ok()?;
            ["s", "u", "b", "f", "bf"].contains(&letters).then_some((letters, bits))
        })
    }

    /// The width of its first type. A predicate has none.
    pub fn bits(self) -> u32 {
        self.types().next().map_or(0, |(_, bits)| bits)
    }

    pub fn is_float(self) -> bool {
        self.types().any(|(letters, _)| letters.ends_with('f'))
    }

    /// The 32-bit registers that each of its results fills.
    pub fn result_words(self) -> u32 {
        match self.name() {
            "setp" => 0,
            "mul" | "mad" if self.has("wide") => self.bits().div_ceil(16),
            _ => self.bits().div_ceil(32),
        }
    }
}
