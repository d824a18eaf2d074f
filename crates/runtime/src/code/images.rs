//! Finds the PTX in the forms in which a program holds its device code.

use diagnostic::Verdict;
use zerocopy::{FromBytes, IntoBytes};

use super::link::link;
use crate::errors::{Code, Failure, Result};
use crate::host::Host;

const WRAPPER_MAGIC: u32 = 0x4662_43b1;
const FAT_BINARY_MAGIC: u32 = 0xba55_ed50;
const ELF_MAGIC: u32 = u32::from_le_bytes(*b"\x7fELF");
/// The version of a wrapper whose code was compiled file by file, and then linked.
const LINKED: u32 = 2;
const LARGEST_FAT_BINARY: u64 = 1 << 30;

/// nvcc packs a file's device code into a "fat binary", which this points to.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    fat_binary: u64,
    /// A list of each file's own fat binary, which ends in a null pointer.
    parts: u64,
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct FatBinaryHeader {
    magic: u32,
    version: u16,
    header_bytes: u16,
    bytes: u64,
}

/// The PTX at an address, where it lies as text or in a fat binary.
pub(crate) fn read(host: &mut Host, address: u64) -> Result<String> {
    let ptx = match host.program.read(address)? {
        WRAPPER_MAGIC => {
            let wrapper: Wrapper = host.program.read(address)?;
            if wrapper.version != LINKED {
                return read(host, wrapper.fat_binary);
            }
            let mut parts = Vec::new();
            while let part @ 1.. = host.program.read(wrapper.parts + 8 * parts.len() as u64)? {
                parts.push(read(host, part)?);
            }
            Some(link(&parts))
        }
        FAT_BINARY_MAGIC => {
            let header: FatBinaryHeader = host.program.read(address)?;
            Code::INVALID_IMAGE.unless(header.bytes < LARGEST_FAT_BINARY)?;
            let start = address + u64::from(header.header_bytes);
            ptx_in(&host.program.read_bytes(start, header.bytes as usize)?)
        }
        ELF_MAGIC => None,
        _ => Some(host.program.read_text(address)?),
    };
    ptx.ok_or_else(|| machine_code(host))
}

/// The PTX in a file, or in a fat binary that is not compressed. It ends at the first zero.
pub(crate) fn ptx_in(image: &[u8]) -> Option<String> {
    let mut texts = image.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok());
    texts.find(|text| text.contains(".version ") && text.contains("\n.target ")).map(Into::into)
}

pub(crate) fn machine_code(host: &mut Host) -> Failure {
    let message = "the program loads machine code for a GPU, with no PTX as plain text";
    let help = "if a build for a GPU left that behind, clean the build and build it under `exec`; \
                otherwise load PTX";
    host.fault(Verdict::Unsupported, message.into(), help);
    Failure::Stop
}
