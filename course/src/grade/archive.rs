//! Unpacks a zip that nobody vouches for: within bounds, with no links, and into one folder only.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use compiler::source::SOURCE_BYTES;
use tempfile::TempDir;
use zip::ZipArchive;

use super::hand_in::is_litter;
use super::interrupt;

/// A student's zip, as it is packed.
const ZIP_BYTES: u64 = 64 << 20;
/// What file systems take for a name, and what is left of a path on all of them.
const LONGEST_NAME: usize = 255;
const LONGEST_PATH: usize = 512;

/// What may still be unpacked. All the zips of one student share one.
pub struct Allowance {
    packed_bytes: u64,
    bytes: u64,
    files: usize,
    in_words: &'static str,
}

impl Allowance {
    pub const STUDENT: Self = Self {
        packed_bytes: ZIP_BYTES,
        bytes: 128 << 20,
        files: 5_000,
        in_words: "64 MiB packed, 128 MiB unpacked or 5,000 files",
    };
    pub const CLASS: Self = Self {
        packed_bytes: 4 << 30,
        bytes: 4 << 30,
        files: 200_000,
        in_words: "4 GiB or 200,000 files",
    };

    fn spend(&mut self, packed_bytes: u64, bytes: u64, files: usize) -> Result<()> {
        let fits = packed_bytes <= self.packed_bytes && bytes <= self.bytes && files <= self.files;
        ensure!(fits, "it is over the limit of {}", self.in_words);
        self.packed_bytes -= packed_bytes;
        self.bytes -= bytes;
        self.files -= files;
        Ok(())
    }
}

/// A zip's files, in a folder that is deleted with this.
pub struct Unpacked {
    pub folder: TempDir,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

pub fn is_zip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}

pub fn temporary_folder() -> Result<TempDir> {
    tempfile::Builder::new().prefix("episodes-").tempdir().with_context(no_room)
}

pub fn no_room() -> String {
    format!("cannot write in {}; free some space there", std::env::temp_dir().display())
}

/// The inner error is the zip's fault, and the outer one is this machine's.
pub fn unpack(path: &Path, allowance: &mut Allowance) -> Result<Result<Unpacked>> {
    let mut zip = match open(path, allowance) {
        Ok(zip) => zip,
        Err(why) => return Ok(Err(why)),
    };
    let mut unpacked = Unpacked { folder: temporary_folder()?, notes: Vec::new() };
    for index in 0..zip.len() {
        interrupt::check()?;
        let mut bytes = Vec::new();
        let name = entry(&mut zip, index, &mut bytes);
        // An entry that turns out to be damaged has taken its time too.
        if let Err(why) = allowance.spend(0, bytes.len() as u64, 0) {
            return Ok(Err(why));
        }
        let name = match name {
            Ok(Some(name)) => name,
            Ok(None) => continue,
            Err(why) => {
                unpacked.notes.push(format!("{why:#}"));
                continue;
            }
        };
        let target = unpacked.folder.path().join(&name);
        if target.exists() || target.ancestors().any(Path::is_file) {
            unpacked.notes.push(format!("{} is in it twice; the first was kept", name.display()));
        } else {
            let folder = fs::create_dir_all(target.with_file_name(""));
            folder.and_then(|()| fs::write(&target, bytes)).with_context(no_room)?;
        }
    }
    Ok(Ok(unpacked))
}

fn open(path: &Path, allowance: &mut Allowance) -> Result<ZipArchive<File>> {
    let file = path.symlink_metadata()?;
    ensure!(file.is_file(), "it is not a regular file");
    allowance.spend(file.len(), 0, 0)?;
    let zip = ZipArchive::new(File::open(path)?).map_err(|_| anyhow!("it is not a whole zip"))?;
    allowance.spend(0, 0, zip.len())?;
    Ok(zip)
}

/// Reads a file into `bytes` and gives its path; `None` for a folder or litter. What a zip says of
/// a size may be false, so reading stops just past the limit. The file is then refused later.
fn entry(zip: &mut ZipArchive<File>, index: usize, bytes: &mut Vec<u8>) -> Result<Option<PathBuf>> {
    // Some Windows tools write `\` between folders.
    let written = zip.by_index_raw(index)?.name()?.replace('\\', "/");
    let shown: String = written.chars().take(LONGEST_NAME).collect();
    let path = inside(&written).with_context(|| format!("{shown} has no place in its folder"))?;
    if written.ends_with('/') || path.iter().any(|part| is_litter(part.as_ref())) {
        return Ok(None);
    }
    let limit = if is_zip(&path) { ZIP_BYTES } else { SOURCE_BYTES as u64 };
    let mut read = || {
        let file = zip.by_index(index)?;
        ensure!(!file.is_symlink(), "it is a link");
        Ok(file.take(limit + 1).read_to_end(bytes)?)
    };
    read().with_context(|| format!("{shown} was left out"))?;
    Ok(Some(path))
}

/// The path, if it stays inside its folder. Characters that some systems forbid become `_`.
fn inside(name: &str) -> Option<PathBuf> {
    let name = name.replace(|c: char| c.is_control() || "<>:\"|?*".contains(c), "_");
    let parts = Path::new(&name).components().filter(|part| *part != Component::CurDir);
    let plain = |part| match part {
        Component::Normal(part) if part.len() <= LONGEST_NAME => Some(part),
        _ => None,
    };
    parts.map(plain).collect::<Option<PathBuf>>().filter(|_| name.len() <= LONGEST_PATH)
}
