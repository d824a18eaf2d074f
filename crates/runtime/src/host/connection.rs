//! The connection to the program. `shim/forward.c` is the other end.

use std::io::{BufReader, Read, Write};
use std::ops::Range;

use rangemap::RangeMap;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::errors::{Code, Result};

/// The smallest page that a system has. With larger ones it refuses to protect pages.
pub(crate) const PAGE_BYTES: u64 = 4096;
/// No list that a program gives to CUDA is longer.
const LONGEST_LIST: usize = 1 << 24;

/// One call of a CUDA function, as the stand-in sends it.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub(crate) struct Message {
    pub process: u64,
    pub thread: u64,
    /// As the processor passed them. The upper half of an `int` is junk.
    pub arguments: [u64; 24],
    depth: u64,
    frames: [Frame; 32],
    function: [u8; 96],
}

/// A function that is under way in the program.
#[derive(Debug, Clone, Copy, FromBytes, IntoBytes)]
#[repr(C)]
pub(crate) struct Frame {
    pub instruction: u64,
    /// The lowest address of its part of the stack.
    pub stack: u64,
}

impl Message {
    pub fn function(&self) -> &str {
        str::from_utf8(&self.function).unwrap_or_default().trim_end_matches('\0')
    }

    /// The innermost comes first.
    pub fn frames(&self) -> &[Frame] {
        self.frames.get(..self.depth as usize).unwrap_or_default()
    }
}

/// What the program can be told to do while it waits for the result of a call.
enum Order {
    Return,
    AskAgain,
    Read,
    Write,
    Map,
    Release,
    Protect,
    Call,
    StartCallbackThread,
    Print,
    HeapBlock,
    LeaveSpare,
    Exit,
}

/// What the host may still do with a protected page, by the numbers that `mprotect` takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protection {
    NoAccess = 0,
    ReadOnly = 1,
}
const READ_AND_WRITE: u64 = 3;

/// A function of the program, with its arguments.
#[derive(Debug, Clone, Copy, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct HostFunction {
    pub address: u64,
    pub arguments: [u64; 3],
}

pub(crate) trait Socket: Read + Write {}
impl<T: Read + Write> Socket for T {}

/// A running program. Reading or writing at a bad address gives CUDA's "invalid value".
pub(crate) struct Connection {
    socket: BufReader<Box<dyn Socket>>,
    pub protected: RangeMap<u64, Protection>,
    /// The span of the flags that no page guards.
    pub flags: Range<u64>,
}

impl Connection {
    pub fn new(socket: impl Socket + 'static) -> Self {
        Self { socket: BufReader::new(Box::new(socket)), protected: RangeMap::new(), flags: 0..0 }
    }

    pub fn receive<T: FromBytes + IntoBytes>(&mut self) -> Result<T> {
        let mut value = T::new_zeroed();
        self.socket.read_exact(value.as_mut_bytes())?;
        Ok(value)
    }

    /// Ends a call. With no result, the program makes the call again after a moment.
    pub fn finish_call(&mut self, result: Option<u64>) -> Result {
        let from = self.protected.first_range_value().map_or(0, |(pages, _)| pages.start);
        let to = self.protected.last_range_value().map_or(0, |(pages, _)| pages.end);
        let order = if result.is_some() { Order::Return } else { Order::AskAgain };
        self.send(order, &[result.unwrap_or(0), from, to, self.flags.start, self.flags.end])
    }

    /// Ends the program, once it has flushed its output.
    pub fn exit(&mut self) -> Result {
        self.send(Order::Exit, &[])
    }

    pub fn read_bytes(&mut self, address: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.read_into(address, &mut bytes).map(|()| bytes)
    }

    pub fn read<T: FromBytes + IntoBytes>(&mut self, address: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read_into(address, value.as_mut_bytes()).map(|()| value)
    }

    pub fn read_list<T: FromBytes + IntoBytes>(&mut self, at: u64, len: usize) -> Result<Vec<T>> {
        Code::INVALID_VALUE.unless(len <= LONGEST_LIST)?;
        let mut list: Vec<T> = (0..len).map(|_| FromZeros::new_zeroed()).collect();
        self.read_into(at, list.as_mut_bytes()).map(|()| list)
    }

    /// Reads a C string. A read that stays within one page is valid or invalid as a whole.
    pub fn read_text(&mut self, mut address: u64) -> Result<String> {
        let mut text = Vec::new();
        loop {
            let page = self.read_bytes(address, (PAGE_BYTES - address % PAGE_BYTES) as usize)?;
            let end = page.iter().position(|&byte| byte == 0);
            text.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                return Ok(String::from_utf8_lossy(&text).into());
            }
            address += page.len() as u64;
        }
    }

    fn read_into(&mut self, address: u64, bytes: &mut [u8]) -> Result {
        self.unprotect(address, bytes.len())?;
        self.send(Order::Read, &[address, bytes.len() as u64])?;
        self.socket.read_exact(bytes)?;
        self.succeeded()
    }

    pub fn write<T: IntoBytes + Immutable + ?Sized>(&mut self, address: u64, value: &T) -> Result {
        let bytes = value.as_bytes();
        self.unprotect(address, bytes.len())?;
        self.send_with(Order::Write, &[address, bytes.len() as u64], bytes)?;
        self.succeeded()
    }

    /// Gives the program new memory, filled with zeros.
    pub fn map(&mut self, len: usize) -> Result<u64> {
        let address = self.ask(Order::Map, &[len as u64])?;
        Code::OUT_OF_MEMORY.unless(address != 0).map(|()| address)
    }

    /// Takes it away again. Touching it afterwards is a segmentation fault.
    pub fn release(&mut self, address: u64, len: usize) -> Result {
        self.protected.remove(pages_of(address..address + len as u64));
        self.ask(Order::Release, &[address, len as u64]).map(drop)
    }

    /// Protects these pages and no others.
    pub fn protect_only(&mut self, wanted: RangeMap<u64, Protection>) -> Result {
        let before = std::mem::take(&mut self.protected);
        for pages in before.iter().flat_map(|(pages, _)| wanted.gaps(pages)) {
            self.protect(&pages, READ_AND_WRITE)?;
        }
        for (pages, protection) in wanted.iter() {
            let is_so_already = before
                .get_key_value(&pages.start)
                .is_some_and(|(old_pages, old)| old == protection && old_pages.end >= pages.end);
            if !is_so_already {
                self.protect(pages, *protection as u64)?;
            }
        }
        self.protected = wanted;
        Ok(())
    }

    /// The stand-in cannot reach a protected page either.
    fn unprotect(&mut self, address: u64, len: usize) -> Result {
        if len == 0 || self.protected.is_empty() {
            return Ok(());
        }
        let wanted = pages_of(address..address.saturating_add(len as u64));
        let in_the_way: Vec<_> =
            self.protected.overlapping(wanted).map(|(pages, _)| pages.clone()).collect();
        for pages in in_the_way {
            self.protect(&pages, READ_AND_WRITE)?;
            self.protected.remove(pages);
        }
        Ok(())
    }

    fn protect(&mut self, pages: &Range<u64>, rights: u64) -> Result {
        self.ask(Order::Protect, &[pages.start, pages.end - pages.start, rights]).map(drop)
    }

    pub fn call(&mut self, function: HostFunction) -> Result<u64> {
        let [first, second, third] = function.arguments;
        self.ask(Order::Call, &[function.address, first, second, third])
    }

    /// Starts a thread that asks `callbackBegins` for a function, runs it, and tells of its end.
    pub fn start_callback_thread(&mut self) -> Result {
        self.ask(Order::StartCallbackThread, &[]).map(drop)
    }

    /// Prints on the program's standard output.
    pub fn print(&mut self, text: &str) -> Result {
        self.send_with(Order::Print, &[text.len() as u64], text.as_bytes())?;
        self.succeeded()
    }

    /// The bytes from here to the end of a block from `malloc` or `new`, if it is known to be one.
    /// A block that was freed a moment ago has none.
    pub fn heap_bytes_from(&mut self, address: u64) -> Result<Option<u64>> {
        Ok(Some(self.ask(Order::HeapBlock, &[address])?).filter(|&bytes| bytes != u64::MAX))
    }

    /// Has the program leave a copy of itself, which connects to this socket. Says whether it did.
    pub fn leave_spare(&mut self, socket: &[u8]) -> Result<bool> {
        let text = [socket, b"\0"].concat();
        self.send_with(Order::LeaveSpare, &[text.len() as u64], &text)?;
        Ok(self.receive::<u64>()? != 0)
    }

    fn ask(&mut self, order: Order, operands: &[u64]) -> Result<u64> {
        self.send(order, operands)?;
        self.receive()
    }

    fn succeeded(&mut self) -> Result {
        Code::INVALID_VALUE.unless(self.receive::<u64>()? != 0)
    }

    fn send(&mut self, order: Order, operands: &[u64]) -> Result {
        let mut message = [order as u64, 0, 0, 0, 0, 0];
        message[1..][..operands.len()].copy_from_slice(operands);
        Ok(self.socket.get_mut().write_all(message.as_bytes())?)
    }

    fn send_with(&mut self, order: Order, operands: &[u64], bytes: &[u8]) -> Result {
        self.send(order, operands)?;
        Ok(self.socket.get_mut().write_all(bytes)?)
    }
}

/// The pages that hold any of these addresses.
pub(crate) fn pages_of(addresses: Range<u64>) -> Range<u64> {
    let end = addresses.end.checked_next_multiple_of(PAGE_BYTES).unwrap_or(u64::MAX);
    addresses.start - addresses.start % PAGE_BYTES..end
}

/// Bytes seen as 64-bit words, any of which may be a pointer.
pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}
