//! Turns a call's raw words into the typed arguments of the function that answers it.

use std::collections::HashMap;
use std::marker::PhantomData;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Gpu;
use crate::errors::{Code, Result};
use crate::host::Host;
use crate::queue::StreamId;

/// A pointer, to either side's memory.
pub(super) type Address = u64;
/// The number by which the program knows an event, a graph, a module and the like.
pub(super) type Handle = u64;

/// The words of a call that have not been read yet.
pub(super) struct Words<'a> {
    pub rest: std::slice::Iter<'a, u64>,
    pub host: &'a Host,
}

/// A type that a CUDA function takes.
pub(super) trait Argument: Sized {
    fn take(words: &mut Words) -> Result<Self>;
}

macro_rules! take_one_word {
    ($($integer:ty)*) => {$(
        impl Argument for $integer {
            fn take(words: &mut Words) -> Result<Self> {
                Ok(words.rest.next().map_or(0, |&word| word as Self))
            }
        }
    )*};
}
take_one_word!(u64 i64 usize u32 i32);

/// A pointer through which a call gives a result.
pub(super) struct Out<T>(pub Address, PhantomData<T>);

/// A pointer to a structure that a call reads.
pub(super) struct In<T>(pub Address, PhantomData<T>);

impl<T: IntoBytes + Immutable> Out<T> {
    pub fn set(&self, host: &mut Host, value: T) -> Result {
        host.program.write(self.0, &value)
    }

    /// For a result that the program can turn down by giving a null pointer.
    pub fn offer(&self, host: &mut Host, value: T) -> Result {
        if self.0 == 0 { Ok(()) } else { self.set(host, value) }
    }
}

impl<T: FromBytes + IntoBytes> In<T> {
    pub fn get(&self, host: &mut Host) -> Result<T> {
        host.program.read(self.0)
    }

    pub fn list(&self, host: &mut Host, len: usize) -> Result<Vec<T>> {
        host.program.read_list(self.0, len)
    }
}

impl<T> Argument for Out<T> {
    fn take(words: &mut Words) -> Result<Self> {
        Ok(Self(Address::take(words)?, PhantomData))
    }
}

impl<T> Argument for In<T> {
    fn take(words: &mut Words) -> Result<Self> {
        Ok(Self(Address::take(words)?, PhantomData))
    }
}

/// Several arguments in a row. Calls with many can take them in groups.
impl<T: Argument + Copy + Default, const N: usize> Argument for [T; N] {
    fn take(words: &mut Words) -> Result<Self> {
        let mut all = [T::default(); N];
        for one in &mut all {
            *one = T::take(words)?;
        }
        Ok(all)
    }
}

/// The number of a device. There is only device 0.
pub(super) struct TheDevice;

impl Argument for TheDevice {
    fn take(words: &mut Words) -> Result<Self> {
        Code::INVALID_DEVICE.unless(i32::take(words)? == 0).map(|()| Self)
    }
}

/// The handles `cudaStreamLegacy` and `cudaStreamPerThread`.
pub(super) const LEGACY_STREAM: Handle = 1;
pub(super) const PER_THREAD_STREAM: Handle = 2;

pub(super) fn stream_of(host: &Host, handle: Handle) -> StreamId {
    match handle {
        0 if host.call.has_stream_per_thread => StreamId::OfThread(host.call.thread),
        0 | LEGACY_STREAM => StreamId::Legacy,
        PER_THREAD_STREAM => StreamId::OfThread(host.call.thread),
        _ => StreamId::Created(handle),
    }
}

impl Argument for StreamId {
    fn take(words: &mut Words) -> Result<Self> {
        Ok(stream_of(words.host, Handle::take(words)?))
    }
}

/// What a call returns if it succeeds. For most that is 0, which means success.
pub(super) trait Returned {
    fn word(self) -> u64;
}

impl Returned for () {
    fn word(self) -> u64 {
        0
    }
}

impl Returned for u64 {
    fn word(self) -> u64 {
        self
    }
}

/// A function that takes the GPU, the host, and then a CUDA function's own arguments.
pub(super) trait Answer<Arguments>: Copy + 'static {
    fn answer(self, gpu: &mut Gpu, host: &mut Host, words: &[u64]) -> Result<u64>;
}

/// Makes this true of functions with these arguments, and with fewer. It does the same for tuples.
macro_rules! answer_with {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F, R: Returned, $($first: Argument, $($rest: Argument),*)?>
            Answer<($($first, $($rest),*)?)> for F
        where
            F: Fn(&mut Gpu, &mut Host, $($first, $($rest),*)?) -> Result<R> + Copy + 'static,
        {
            #[allow(non_snake_case, reason = "each argument is named after its type")]
            fn answer(self, gpu: &mut Gpu, host: &mut Host, words: &[u64]) -> Result<u64> {
                let mut words = Words { rest: words.iter(), host };
                let ($($first, $($rest),*)?) = Argument::take(&mut words)?;
                self(gpu, host, $($first, $($rest),*)?).map(R::word)
            }
        }

        impl<$($first: Argument, $($rest: Argument),*)?> Argument for ($($first, $($rest),*)?) {
            fn take(_words: &mut Words) -> Result<Self> {
                Ok(($($first::take(_words)?, $($rest::take(_words)?),*)?))
            }
        }

        $(answer_with!($($rest)*);)?
    };
}
answer_with!(A B C D E G H I J);

/// What must be so before a call can be answered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Needs {
    #[default]
    Nothing,
    /// `cuInit`, if it is a call to the driver.
    Driver,
    /// A context too, in which no kernel has crashed.
    Context,
}

type Erased = Box<dyn Fn(&mut Gpu, &mut Host, &[u64]) -> Result<u64>>;

/// Every call that is simulated, by its name.
#[derive(Default)]
pub(crate) struct Table {
    pub(super) answers: HashMap<&'static str, (Needs, Erased)>,
    /// For the calls that are added next.
    pub(super) needs: Needs,
}

impl Table {
    /// Adds the calls with these names, which are set apart by spaces.
    pub(super) fn add<Arguments>(&mut self, names: &'static str, function: impl Answer<Arguments>) {
        for name in names.split_whitespace() {
            let erased: Erased =
                Box::new(move |gpu, host, words| function.answer(gpu, host, words));
            self.answers.insert(name, (self.needs, erased));
        }
    }
}

/// Answers a call that can change only how fast a program is.
pub(super) fn ignore(_: &mut Gpu, _: &mut Host) -> Result {
    Ok(())
}

/// Answers a call whose first argument is a pointer to an `int` that always gets this value.
pub(super) fn always<const VALUE: i32>(_: &mut Gpu, host: &mut Host, out: Out<i32>) -> Result {
    out.set(host, VALUE)
}
