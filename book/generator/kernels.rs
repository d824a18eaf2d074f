//! The series' kernels as they are saved now, which may be newer than this program.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use checker::Checked;
use common::{Kernel, Shape, Variant};
use once_cell::sync::OnceCell;

/// One variant, with one text of its kernel.
pub struct Saved {
    pub variant: Variant,
    checked: OnceCell<Arc<Checked>>,
}

/// A variant's name, and the bytes of its kernel's file.
type Version = (&'static str, Vec<u8>);

/// Kept between builds, so that a save runs only the kernel that it changed.
static VERSIONS: Mutex<BTreeMap<Version, Arc<Saved>>> = Mutex::new(BTreeMap::new());

impl Saved {
    /// `variant` with the kernel that lies under `root`, or with its own if none does.
    pub fn load(root: &Path, variant: &'static Variant) -> Arc<Self> {
        let path = root.join(variant.kernel().name());
        let bytes = fs::read(&path).unwrap_or_default();
        let mut versions = VERSIONS.lock().unwrap();
        let saved = versions.entry((variant.name(), bytes)).or_insert_with_key(|(_, bytes)| {
            let variant =
                if bytes.is_empty() { variant.clone() } else { reread(variant, &path, bytes) };
            Arc::new(Self { variant, checked: OnceCell::new() })
        });
        saved.clone()
    }

    /// Its run on the simulator. The book asks for each variant at one shape only.
    pub fn checked(&self, shape: Shape) -> Result<Arc<Checked>> {
        let run = || self.variant.check(shape).map(Arc::new);
        self.checked.get_or_try_init(run).cloned()
    }
}

/// A kernel lives as long as the program, so each saved version keeps a few kilobytes for good.
fn reread(variant: &Variant, path: &Path, bytes: &[u8]) -> Variant {
    let ptx = fs::read_to_string(path.with_extension("ptx")).unwrap_or_default();
    let path = path.to_string_lossy().into_owned();
    let kernel =
        Kernel::embedded(variant.kernel().name(), path.leak(), bytes.to_vec().leak(), ptx.leak());
    variant.clone().with_kernel(Box::leak(Box::new(kernel)))
}
