//! Reads and compiles the files that `check` and `estimate` are given. The checker opens none.

mod host;
mod options;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checker::validate::Operation;
use checker::{Array, Arrays, Check, Reference, Subject, Unjudged, Workload};
use compiler::ReadVariables;
use compiler::source::{SOURCE_BYTES, Settings};
use diagnostic::Listing;
use launch::{Build, Expect, Item, Launch, Shape};

pub use host::{Builder, Disk, Host};
pub use options::{Options, read_options};

/// Reads variables out of PTX for a compiler, which has no parser of its own.
pub const READ_VARIABLES: ReadVariables = |ptx, names| {
    let module = simulator::Module::parse_up_to(ptx, usize::MAX).ok();
    names.iter().map(|name| module.as_ref()?.initial_value(name)).collect()
};

/// A file that has been read, with the options that apply to it.
pub struct KernelFile<H = Disk> {
    path: PathBuf,
    text: String,
    host: H,
    /// The options, with those of its launch line.
    pub launch: Launch,
}

impl KernelFile {
    /// Reads a file from the disk. Its launch line fills the gaps in `options`.
    pub fn open(path: &Path, options: &Launch, builder: Builder) -> Result<Self> {
        Self::open_in(Disk(builder), path, options)
    }
}

impl<H: Host> KernelFile<H> {
    /// The same for a file of any host.
    pub fn open_in(host: H, path: &Path, options: &Launch) -> Result<Self> {
        let mut file = Self::read(host, path)?;
        file.launch = options.clone().or(file.launch);
        Ok(file)
    }

    fn read(host: H, path: &Path) -> Result<Self> {
        let limit = if is_ptx(path) { simulator::limits::PTX_BYTES } else { SOURCE_BYTES };
        let text = host.text(path, limit)?;
        let mut launch = Launch::in_file(&text)?;
        // Paths on a launch line start from the file's own folder.
        let Launch { include_folders, args, constants, expect, .. } = &mut launch;
        let mut paths: Vec<_> = include_folders.iter_mut().collect();
        paths.extend(args.iter_mut().chain(constants).filter_map(Item::file_mut));
        if let Some(Expect::Reference(reference)) = expect {
            paths.push(reference);
        }
        for relative in paths {
            *relative = path.with_file_name("").join(&*relative);
        }
        Ok(Self { path: path.into(), text, host, launch })
    }

    /// Compiles it. With no `--arch`, it does so for each architecture that has its own code.
    pub fn compile(&self) -> Result<Subject> {
        let (name, launch) = (self.path.to_string_lossy(), &self.launch);
        let kernel = launch.kernel.as_deref();
        if is_ptx(&self.path) {
            let build = Build::of_ptx(&self.text, kernel);
            return Ok(Subject::new(Listing::ptx(&name, &self.text), Ok(build)));
        }
        let settings = Settings {
            architecture: launch.arch.clone().unwrap_or_default(),
            include_folders: launch.include_folders.clone(),
            defines: launch.defines.clone(),
        };
        let source = self.host.source(&self.path, self.text.clone(), settings)?;
        let (listing, build) =
            (Listing::cuda(&name, &self.text), self.host.build(&source, kernel)?);
        let others = build.iter().flat_map(|build| &build.other_architectures);
        let other_architectures = others.filter(|_| launch.arch.is_none()).map(|architecture| {
            let build =
                self.host.build(&source.clone().compiled_for(architecture.clone()), kernel)?;
            Ok((architecture.clone(), Subject::new(listing.clone(), build)))
        });
        let other_architectures = other_architectures.collect::<Result<_>>()?;
        let mut subject = Subject::new(listing, build);
        subject.other_architectures = other_architectures;
        Ok(subject)
    }

    /// What `--expect` asks of its output.
    pub fn workload(&self) -> Result<Box<dyn Workload>> {
        let expect = self.launch.expected().unwrap_or(Expect::Transpose);
        ensure!(
            self.launch.tolerance.is_none() || matches!(expect, Expect::Reference(_)),
            "--tolerance needs `--expect REFERENCE.cu`; a transpose or a copy must be exact"
        );
        Ok(match expect {
            Expect::Transpose => Box::new(Operation::Transpose),
            Expect::Copy => Box::new(Operation::Copy),
            Expect::Nothing => Box::new(Unjudged),
            Expect::Reference(path) => {
                Box::new(self.reference(&path).context("cannot use the reference")?)
            }
        })
    }

    /// Its launch, held to `workload`. With no `size`, the first `.npy` file gives one.
    pub fn check<'a>(&self, workload: &'a dyn Workload, size: Option<Shape>) -> Result<Check<'a>> {
        let arrays = self.arrays()?;
        let mut items = self.launch.args.clone();
        let first = items.iter_mut().find_map(Item::file_mut).and_then(|path| arrays.get(path));
        let size = size.or(first.and_then(Array::shape));
        Ok(Check { size, arrays, ..Check::new(self.launch.clone(), workload) })
    }

    /// A reference is compiled as the kernel is, unless its own launch line says otherwise.
    fn reference(&self, path: &Path) -> Result<Reference> {
        let Launch { arch, include_folders, defines, element_bytes, .. } = self.launch.clone();
        let lent = Launch { arch, include_folders, defines, element_bytes, ..Launch::new() };
        let mut file = Self::read(self.host, path)?;
        file.launch = file.launch.or(lent);
        let mut arrays = file.arrays()?;
        arrays.extend(self.arrays()?);
        let tolerance = self.launch.tolerance;
        Ok(Reference { arrays, tolerance, ..Reference::new(file.compile()?, file.launch) })
    }

    fn arrays(&self) -> Result<Arrays> {
        let read = |path: &Path| Array::from_npy(&self.host.bytes(path)?);
        let mut items = [self.launch.args.clone(), self.launch.constants.clone()].concat();
        let arrays = items.iter_mut().filter_map(Item::file_mut).map(|path| {
            let array = read(path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok((path.clone(), array))
        });
        arrays.collect()
    }
}

/// Whether a file is taken for PTX, and not for CUDA C++.
pub fn is_ptx(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ptx"))
}
