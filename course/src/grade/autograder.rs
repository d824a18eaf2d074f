//! `episodes autograder`: the zip that Gradescope builds its image from.

use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use zip::CompressionMethod::Stored;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::RubricChoice;
use crate::workspace;

const SETUP: &str = "setup.sh";
const RUNS_ON_GRADESCOPE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

#[derive(clap::Args)]
pub struct Options {
    /// The zip to write
    #[arg(default_value = "autograder.zip")]
    file: PathBuf,
    #[command(flatten)]
    rubric: RubricChoice,
    /// The wheel for Linux on x86-64, whose program goes into the zip [default: this program]
    #[arg(long, value_name = "FILE")]
    wheel: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let name = options.file.display();
    ensure!(
        !options.file.exists() || is_autograder(&options.file),
        "{name} exists and is not an autograder; give another name"
    );
    let rubric = options.rubric.load()?;
    let mut files: Vec<(String, Vec<u8>)> = vec![
        (SETUP.into(), include_bytes!("scripts/setup.sh").into()),
        ("run_autograder".into(), include_bytes!("scripts/run_autograder").into()),
        ("rubric.toml".into(), rubric.text.clone().into()),
    ];
    let anyones = rubric.for_student(Some("anyone"))?;
    // A variant makes its own files.
    for exercise in anyones.exercises.iter().filter(|exercise| !exercise.is_variant()) {
        files.extend(anyones.given(exercise)?);
        files.extend(anyones.given_to_graders(exercise)?);
    }
    if rubric.is_for_each_student() {
        files.push(("student.py".into(), include_bytes!("scripts/student.py").into()));
    }
    if let Some(wheel) = &options.wheel {
        let program = program_in(wheel).with_context(|| format!("cannot use {}", wheel.display()));
        files.push(("episodes".into(), program?));
    } else if RUNS_ON_GRADESCOPE {
        let program = env::current_exe().and_then(fs::read);
        files.push(("episodes".into(), program.context("cannot read this program's own file")?));
    }
    match checkout() {
        Some(root) => files.extend(sources(&root)?),
        None if RUNS_ON_GRADESCOPE || options.wheel.is_some() => {}
        None => anyhow::bail!(
            "Gradescope cannot run a program built for this machine, so download the wheel for \
             Linux on x86-64 and give it with --wheel"
        ),
    }

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_method(Stored).unix_permissions(0o755),
        )?;
        zip.write_all(&bytes)?;
    }
    stored::replace(&options.file, zip.finish()?.into_inner())?;
    terminal::print(format_args!(
        "Wrote {name}. Upload it under Configure Autograder in Gradescope."
    ))
}

fn program_in(wheel: &Path) -> Result<Vec<u8>> {
    const WRONG: &str = "it is not the wheel of `episodes` for Linux on x86-64";
    let mut zip = ZipArchive::new(fs::File::open(wheel)?).context(WRONG)?;
    let name = format!("transpose_episodes-{}.data/scripts/episodes", env!("CARGO_PKG_VERSION"));
    let mut program = Vec::new();
    zip.by_name(&name).context(format!("{WRONG}, in this version"))?.read_to_end(&mut program)?;
    // An ELF file names its processor in byte 18.
    ensure!(program.starts_with(b"\x7fELF") && program.get(18) == Some(&0x3e), WRONG);
    Ok(program)
}

fn is_autograder(path: &Path) -> bool {
    let zip = path.is_file().then(|| ZipArchive::new(fs::File::open(path).ok()?).ok()).flatten();
    zip.is_some_and(|zip| zip.index_for_name(SETUP).is_some())
}

/// The one that this is run in, or else the one that it was installed from.
fn checkout() -> Option<PathBuf> {
    workspace::root().ok().or_else(|| workspace::around(Path::new(env!("CARGO_MANIFEST_DIR"))))
}

/// The workspace's crates, and nothing else that lies in the checkout, such as students' work.
fn sources(root: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for path in workspace::crate_files(root)? {
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let bytes = fs::read(root.join(&path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        files.push((format!("workspace/{}", parts.join("/")), bytes));
    }
    Ok(files)
}
