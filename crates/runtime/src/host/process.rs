//! What Linux tells about the program's process: its threads, and the files that it has loaded.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::binary::{Binary, Variable};
use super::{Frame, Site, Tools};

/// More than any source file that a person wrote.
const LONGEST_FILE: usize = 64 << 20;
/// The system's libraries hold none of the user's lines or arrays.
const SYSTEM_FOLDERS: [&str; 3] = ["/lib/", "/lib64/", "/usr/lib"];
/// Those that come with C and C++. Any other, such as a BLAS, reads arrays with no check.
const LANGUAGE_LIBRARIES: [&str; 9] =
    ["ld", "libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libgomp"];

#[derive(Default)]
pub(crate) struct Process {
    pub id: u64,
    /// The first address of each file that it has loaded, in order.
    loaded: Vec<(u64, PathBuf)>,
    binaries: HashMap<PathBuf, Option<Binary>>,
    sites: HashMap<Vec<u64>, Option<Site>>,
    sees_every_access: Option<bool>,
}

/// One line of `/proc/ID/maps`.
struct Mapping {
    addresses: Range<u64>,
    is_shared_and_writable: bool,
    starts_file: bool,
    file: String,
}

impl Process {
    pub fn folder(&self) -> PathBuf {
        format!("/proc/{}/cwd", self.id).into()
    }

    /// Notes where its code lies. That cannot be asked once it has ended.
    pub fn look_at_loaded_files(&mut self) {
        let starts = self.mappings().into_iter().filter(|mapping| mapping.starts_file);
        self.loaded = starts.map(|it| (it.addresses.start, it.file.into())).collect();
        self.sees_every_access = None;
    }

    /// Whether the path of any file that it has loaded has this in it.
    pub fn has_loaded(&self, part: &str) -> bool {
        self.loaded.iter().any(|(_, file)| file.to_string_lossy().contains(part))
    }

    pub fn has_several_threads(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id)).map(Iterator::count);
        !threads.is_ok_and(|threads| threads == 1)
    }

    /// Whether any thread but this one is running, or is waiting only for a processor.
    pub fn has_busy_thread(&self, own: u64) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id)).into_iter().flatten();
        let others = threads.flatten().filter(|it| it.file_name() != *own.to_string());
        let mut states = others.flat_map(|it| fs::read_to_string(it.path().join("stat")));
        states.any(|state| state.contains(") R "))
    }

    /// A copy would have only one thread, and would share what is mapped as shared.
    pub fn can_be_copied(&self) -> bool {
        !self.has_several_threads() && !self.mappings().iter().any(|it| it.is_shared_and_writable)
    }

    /// Whether an instruction is in one of the system's libraries.
    pub fn is_the_systems(&mut self, instruction: u64) -> bool {
        self.binary_at(instruction).is_none()
    }

    /// Whether an instruction is in one of our own libraries.
    pub fn is_the_stand_ins(&self, instruction: u64) -> bool {
        let file = self.loaded.iter().rfind(|(start, _)| *start <= instruction);
        file.is_some_and(|(_, file)| is_stand_in(file))
    }

    /// Whether our nvcc compiled all of the user's code, so that it checks its loads and stores.
    pub fn checks_its_accesses(&mut self) -> bool {
        !self.any_binary(|binary| !binary.checks_its_accesses)
    }

    /// Whether those checks are enough to find each read of unwritten memory.
    pub fn sees_every_access(&mut self) -> bool {
        let sees = self.sees_every_access.unwrap_or_else(|| !self.has_unchecked_accesses());
        *self.sees_every_access.insert(sees)
    }

    fn has_unchecked_accesses(&mut self) -> bool {
        let is_another_library = |file: &Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let library = name.split(['.', '-']).next().unwrap_or_default();
            is_the_systems(file) && name.contains(".so") && !LANGUAGE_LIBRARIES.contains(&library)
        };
        self.loaded.iter().any(|(_, file)| is_another_library(file))
            || self.any_binary(|binary| !binary.checks_its_accesses || binary.hides_accesses)
    }

    /// Whether it has one thread now, and may have more later.
    pub fn may_start_threads(&mut self) -> bool {
        !self.has_several_threads() && self.any_binary(|binary| binary.may_start_threads)
    }

    /// Whether one of the user's files passes the test.
    fn any_binary(&mut self, test: fn(&Binary) -> bool) -> bool {
        let others = self.loaded.iter().filter(|(_, file)| !is_stand_in(file));
        let starts: Vec<_> = others.map(|(start, _)| *start).collect();
        starts.into_iter().any(|start| self.binary_at(start).is_some_and(|it| test(it.0)))
    }

    fn mappings(&self) -> Vec<Mapping> {
        let parse = |line: &str| {
            let [addresses, rights, offset, _device, _inode, file] =
                line.splitn(6, ' ').collect::<Vec<_>>().try_into().ok()?;
            let (start, end) = addresses.split_once('-')?;
            let [start, end, offset] = [start, end, offset].map(|it| u64::from_str_radix(it, 16));
            Some(Mapping {
                addresses: start.ok()?..end.ok()?,
                is_shared_and_writable: rights.contains('w') && rights.contains('s'),
                starts_file: offset == Ok(0) && file.contains('/'),
                file: file.trim_start().into(),
            })
        };
        let maps = fs::read(format!("/proc/{}/maps", self.id)).unwrap_or_default();
        String::from_utf8_lossy(&maps).lines().filter_map(parse).collect()
    }

    /// The file that an address may belong to, and the address as that file counts.
    fn binary_at(&mut self, address: u64) -> Option<(&mut Binary, u64)> {
        let (start, file) = self.loaded.iter().rfind(|(start, _)| *start <= address)?;
        if is_the_systems(file) {
            return None;
        }
        let binary = self.binaries.entry(file.clone()).or_insert_with(|| Binary::read(file));
        let binary = binary.as_mut()?;
        let address = address - start + binary.first_address;
        Some((binary, address))
    }

    /// The PTX of each source file that our nvcc compiled, built with no optimiser.
    pub fn unoptimised_ptx(&mut self) -> Vec<String> {
        let starts: Vec<_> = self.loaded.iter().map(|(start, _)| *start).collect();
        let of_file = |start| Some(self.binary_at(start)?.0.unoptimised_ptx.clone());
        starts.into_iter().filter_map(of_file).flatten().collect()
    }

    /// The innermost line that the user wrote.
    pub fn site(&mut self, frames: &[Frame], tools: &dyn Tools) -> Option<Site> {
        let instructions: Vec<_> = frames.iter().map(|frame| frame.instruction).collect();
        if let Some(known) = self.sites.get(&instructions) {
            return known.clone();
        }
        let mut lines = Vec::new();
        for &instruction in &instructions {
            if let Some((binary, address)) = self.binary_at(instruction) {
                lines.extend(binary.lines_at(address));
            }
        }
        // A launch goes through code that nvcc made, and a function on the kernel's first line.
        let is_made_by_nvcc = |site: &Site| site.file.to_string_lossy().ends_with(".stub.c");
        let first = lines.iter().rposition(is_made_by_nvcc).map_or(0, |last| last + 2);
        let site = lines.into_iter().skip(first).find(|site| tools.is_the_users(&site.file));
        self.sites.insert(instructions, site.clone());
        site
    }

    /// `read` gives the word at an address of the program.
    pub fn variable_at(
        &mut self,
        address: u64,
        frames: &[Frame],
        read: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Option<Variable> {
        let holds_it = |pair: &&[Frame]| (pair[0].stack..pair[1].stack).contains(&address);
        if let Some([frame, caller]) = frames.windows(2).find(holds_it) {
            let known = self.binary_at(frame.instruction).and_then(|(binary, instruction)| {
                binary.local_at(instruction, caller.stack, address, read)
            });
            // Whatever it is, it ends with its function's part of the stack.
            return known.or(Some(Variable { name: None, bytes_left: caller.stack - address }));
        }
        // Only a program that was built from source sends its frames.
        frames.first()?;
        let (binary, address) = self.binary_at(address)?;
        binary.global_at(address)
    }
}

fn is_the_systems(file: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| file.to_string_lossy().starts_with(folder))
}

fn is_stand_in(file: &Path) -> bool {
    file.to_string_lossy().contains("/libsimulated_")
}

pub(crate) fn text_of(file: &Path) -> Option<String> {
    compiler::source::read_text(file, LONGEST_FILE).ok()
}

/// A path as the user would write it from here.
pub(crate) fn short_name(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or(file.into());
    let here = std::env::current_dir().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(&file).display().to_string()
}
