//! `episodes start`: writes the exercises that a folder lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use exercise::{RUBRIC, Rubric};
use rayon::prelude::*;
use terminal::{BOLD, paint, printable};

use super::roster;
use crate::grade::{RubricChoice, as_file_name, prove, sandbox};

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write them in
    dir: PathBuf,
    #[command(flatten)]
    rubric: RubricChoice,
    /// Whose variants to write, if each student has their own
    #[arg(long, value_name = "ID")]
    student: Option<String>,
    /// A list of IDs, or an exported gradebook; each student gets a folder in DIR
    #[arg(long, value_name = "FILE", conflicts_with = "student")]
    students: Option<PathBuf>,
    /// Write each exercise's solution in place of its starter
    #[arg(long)]
    solutions: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(list) = &options.students {
        return for_each_student(options, list);
    }
    let (dir, student) = (&options.dir, options.student.as_deref());
    ensure_no_secret_in(dir, options)?;
    let own = dir.join(RUBRIC);
    let own = own.symlink_metadata().is_ok().then(|| Rubric::load(Some(&own))).transpose()?;
    let rubric = match own {
        Some(own) if !options.rubric.is_made() => own.for_student(student)?,
        own => {
            let given = options.rubric.load()?;
            let handout = handout(&given, student)?;
            if own.is_some_and(|own| own.text != handout.text && own.text != given.text) {
                terminal::note(format_args!(
                    "the folder's own {RUBRIC} differs and was kept; delete it and start again \
                     to replace it"
                ));
            }
            prove_variants(&[&handout])?;
            handout
        }
    };

    let (written, all) = (write(dir, &rubric, options.solutions)?, rubric.exercises.len());
    let name = printable(&dir.to_string_lossy());
    let summary = if written == all {
        format!("Wrote {all} exercise{} in {name}.", if all == 1 { "" } else { "s" })
    } else {
        format!(
            "Wrote {written} of the {all} exercises in {name}, and kept the others as they are."
        )
    };
    let quote = if name.contains(' ') { "\"" } else { "" };
    let enter = if name == "." { String::new() } else { format!("  cd {quote}{name}{quote}\n") };
    let commands = paint(BOLD, format!("{enter}  episodes watch"));
    terminal::print(format_args!("{summary} Next:\n\n{commands}"))
}

fn for_each_student(options: &Options, list: &Path) -> Result<()> {
    let (rubric, mut handouts) = (options.rubric.load()?, BTreeMap::new());
    for id in &roster::read(list)? {
        let folder = as_file_name(&id.to_lowercase());
        let is_new = !folder.is_empty() && !handouts.contains_key(&folder);
        ensure!(
            is_new,
            "`{id}` in {} gives no folder of its own; is it there twice?",
            list.display()
        );
        handouts.insert(folder, handout(&rubric, Some(id))?);
    }
    for folder in handouts.keys() {
        ensure_no_secret_in(&options.dir.join(folder), options)?;
    }
    prove_variants(&handouts.values().collect::<Vec<_>>())?;
    for (folder, handout) in &handouts {
        write(&options.dir.join(folder), handout, options.solutions)?;
    }
    let dir = printable(&options.dir.to_string_lossy());
    terminal::print(format_args!(
        "Wrote a folder for each of {} students in {dir}.",
        handouts.len()
    ))
}

/// The rubric that one student gets.
fn handout(rubric: &Rubric, student: Option<&str>) -> Result<Rubric> {
    let theirs = rubric.for_student(student)?;
    theirs.with_paces(|exercise| Ok(sandbox::assignment(&theirs, exercise)?.pace))
}

/// A handout must not hold a rubric with the seed, nor the solutions that one names.
fn ensure_no_secret_in(dir: &Path, options: &Options) -> Result<()> {
    let (Ok(inside), false) = (dir.canonicalize(), options.solutions) else { return Ok(()) };
    let own = dir.join(RUBRIC);
    for path in options.rubric.file().into_iter().chain([&*own]).filter(|path| path.is_file()) {
        let rubric = Rubric::load(Some(path))?;
        // A student who restores a starter can do nothing about what they were given.
        let has_work = rubric.exercises.iter().any(|it| dir.join(it.file_name()).exists());
        if has_work && !options.rubric.is_made() {
            continue;
        }
        let with_seed = (!rubric.seed().is_empty()).then(|| (path.into(), "holds the seed"));
        let answers = rubric.answers().into_iter().map(|path| (path, "is an answer"));
        for (secret, what) in with_seed.into_iter().chain(answers) {
            ensure!(
                !secret.canonicalize().is_ok_and(|secret| secret.starts_with(&inside)),
                "{} {what}, and students would get it with {}; move it out of there, or start \
                 in another folder",
                secret.display(),
                dir.display()
            );
        }
    }
    Ok(())
}

/// No variant is handed out before it has been solved, and the book's kernels have failed it.
fn prove_variants(handouts: &[&Rubric]) -> Result<()> {
    let mut different = BTreeMap::new();
    for &handout in handouts {
        for exercise in handout.exercises.iter().filter(|exercise| exercise.is_variant()) {
            different.insert(serde_json::to_string(exercise)?, (handout, exercise));
        }
    }
    if different.is_empty() {
        return Ok(());
    }
    sandbox::try_compiler()?;
    let progress = terminal::progress(different.len());
    progress.set_message("proving the variants");
    different.par_iter().try_for_each(|(_, (handout, exercise))| {
        if let Some(fault) = prove::prove(handout, exercise, &[])?.faults.first() {
            bail!("a variant of `{}` is not fit to hand out: {fault}", exercise.name);
        }
        progress.inc(1);
        Ok(())
    })
}

/// Gives how many exercises it wrote.
fn write(dir: &Path, rubric: &Rubric, solutions: bool) -> Result<usize> {
    // Every file is made before any is written, so that a failure leaves no half of a course.
    let (support, mut exercises) = (rubric.support()?, Vec::new());
    for exercise in &rubric.exercises {
        let path = dir.join(exercise.file_name());
        if path.symlink_metadata().is_err() {
            let text = if solutions {
                let solution = rubric.solution(exercise)?;
                solution.with_context(|| format!("`{}` has no solution", exercise.name))?
            } else {
                rubric.starter(exercise)?
            };
            exercises.push((path, text));
        }
    }
    // The rubric goes before the exercises. After Ctrl-C, `episodes start .` then finishes the job.
    for (name, text) in &support {
        stored::create(&dir.join(name), text)?;
    }
    exercises.iter().map(|(path, text)| stored::create(path, text).map(usize::from)).sum()
}
