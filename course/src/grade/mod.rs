//! `episodes grade`: one student's work, or a class's. It never opens a GPU.

mod alike;
mod archive;
pub mod autograder;
mod choice;
mod class;
mod feedback;
pub mod gradebook;
pub mod hand_in;
mod interrupt;
mod platform;
pub mod prove;
mod report;
pub mod sandbox;
pub mod sheet;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use exercise::{Exercise, Mark, Rubric, handed_out_to, total};
use rayon::prelude::*;

use alike::Outline;
pub use choice::RubricChoice;
use class::Class;
use feedback::Feedback;
use gradebook::Gradebook;
use hand_in::{HandIn, Part};
use platform::Owner;
use report::{Format, Report, Student};

#[derive(clap::Args)]
pub struct Options {
    /// One student's folder or zip, or with --class a folder or zip of them
    dir: PathBuf,
    /// Grade a class, in parallel: a folder or zip for each student, or what Canvas, Moodle or
    /// Classroom 50 exports
    #[arg(long)]
    class: bool,
    /// The report's form; it goes to standard output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Instead of a report, fill in this export of Canvas's gradebook or Moodle's grading worksheet
    #[arg(long, value_name = "FILE", requires = "class", conflicts_with = "format")]
    gradebook: Option<PathBuf>,
    /// The gradebook's column for these grades, if it has several assignments
    #[arg(long, value_name = "HEADING", requires = "gradebook")]
    column: Option<String>,
    /// Convert the grades to the points that the assignment has in the gradebook
    #[arg(long, requires = "gradebook")]
    scale: bool,
    /// Also write a text for each student: into a folder, or a zip for Canvas or Moodle
    #[arg(long, value_name = "DIR|FILE.zip")]
    feedback: Option<PathBuf>,
    #[command(flatten)]
    rubric: RubricChoice,
    /// The student's ID, which chooses their variants if each has their own [default: DIR's name]
    #[arg(long, value_name = "ID", conflicts_with = "class")]
    student: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let Options { dir, class, format, .. } = options;
    let rubric = options.rubric.load()?;
    ensure!(
        !(*class && *format == Format::Gradescope),
        "Gradescope takes one student at a time; drop --class, or use --format csv"
    );
    ensure!(
        dir.is_dir() || dir.is_file() && archive::is_zip(dir),
        "{} is not a folder or a zip; give the one that holds the work",
        dir.display()
    );
    let gradebook = options.gradebook.as_ref().map(|path| {
        let gradebook = Gradebook::open(path, options.column.as_deref())?;
        let most = total(rubric.exercises.iter().map(worth));
        anyhow::Ok((gradebook.factor(most, options.scale)?, gradebook))
    });
    let gradebook = gradebook.transpose()?;
    let report =
        interrupt::held_back(|| grade_all(options, &rubric, gradebook.as_ref().map(|it| &it.1)))?;

    if let Some((factor, gradebook)) = gradebook {
        let (owners, grades): (Vec<_>, Vec<_>) =
            report.students.iter().map(|it| (&it.owner, it.score() * factor)).unzip();
        let (filled, notes) = gradebook.filled(&owners, &grades)?;
        terminal::print(filled.trim_end())?;
        notes.iter().for_each(terminal::note);
    } else {
        terminal::print(report.render(*format)?.trim_end())?;
    }
    if options.rubric.file().is_none() && report.students.iter().any(|it| it.has_other_rubric) {
        let own = Some(dir.join("rubric.toml")).filter(|own| own.is_file());
        terminal::note(format_args!(
            "this is the grade by the built-in rubric, but the work has a rubric.toml with other \
             exercises or goals; to grade by that one, add --rubric {}",
            own.map_or("and your own copy of it".into(), |own| own.display().to_string())
        ));
    }
    Ok(())
}

/// Grades everybody and writes their feedback. What can be refused is refused before the long part.
fn grade_all(options: &Options, rubric: &Rubric, gradebook: Option<&Gradebook>) -> Result<Report> {
    let class = options.class.then(|| Class::open(&options.dir)).transpose()?;
    let alone = one_student(options)?;
    let hand_ins: Vec<_> = match &class {
        Some(class) => class.students.iter().collect(),
        None => vec![(&alone.0, &alone.1)],
    };
    if let Some(gradebook) = gradebook {
        gradebook.pair_with(&hand_ins.iter().map(|(owner, _)| *owner).collect::<Vec<_>>())?;
    }
    let feedback = options.feedback.as_ref().map(|path| Feedback::plan(path, &hand_ins));
    let feedback = feedback.transpose()?;
    sandbox::try_compiler()?;

    let progress = terminal::progress(hand_ins.len() * rubric.exercises.len());
    let grade = |&(owner, parts): &(&Owner, &Vec<Part>)| {
        progress.set_message(owner.title());
        grade(rubric, owner, &HandIn::open(parts)?, || progress.inc(1))
    };
    let students = hand_ins.par_iter().with_max_len(1).map(grade).collect::<Result<Vec<_>>>()?;
    drop(progress);

    if let Some(feedback) = feedback {
        feedback.write(students.iter().map(Student::feedback))?;
    }
    let alike = alike::groups(&students, rubric);
    Ok(Report { students, alike, is_class: class.is_some() })
}

fn one_student(options: &Options) -> Result<(Owner, Vec<Part>)> {
    let path = options.dir.canonicalize()?;
    let (name, part) = if path.is_dir() {
        (name_of(&path), Part::Folder(path))
    } else {
        (class::stem_of(&path), Part::File(path.clone(), name_of(&path)))
    };
    let id = options.student.as_deref().map(one_line).unwrap_or_default();
    Ok((Owner { id, ..Owner::named(&name) }, vec![part]))
}

/// The exercises go one after another, so that one hand-in needs one worker's memory.
fn grade(rubric: &Rubric, owner: &Owner, hand_in: &HandIn, step: impl Fn()) -> Result<Student> {
    let id = owner.id_or_name();
    let varies_by_student = rubric.is_for_each_student();
    let rubric = rubric.for_student(Some(id))?;
    let (mut marks, mut outlines) = (Vec::new(), Vec::new());
    for exercise in &rubric.exercises {
        interrupt::check()?;
        let (headers, mut notes) = (rubric.headers(exercise)?, Vec::new());
        let source = hand_in.find(exercise).and_then(|found| {
            notes.extend(found.note);
            found.file.read(&headers)
        });
        let source = source.map_err(|why| anyhow!(one_line(&format!("{why:#}"))));
        let text = source.as_ref().map(|source| source.text()).ok();
        if let Some(other) = text.and_then(handed_out_to).filter(|_| varies_by_student)
            && other != id.trim().to_lowercase()
        {
            notes.push(format!(
                "the file was handed out to `{other}`, and graded as the variant of `{id}`"
            ));
        }
        outlines.push(text.and_then(|text| Outline::of_work(text, &rubric, exercise)));
        let note = (!notes.is_empty()).then(|| one_line(&notes.join("; ")));
        marks.push(Mark { note, ..sandbox::mark(&rubric, exercise, &source)? });
        step();
    }
    let notes = hand_in.notes(&rubric.exercises).iter().map(|note| one_line(note)).collect();
    let own = hand_in.rubric().and_then(|path| Rubric::load(Some(&path)).ok());
    let has_other_rubric = own.is_some_and(|own| !has_same_goals(&own, &rubric));
    Ok(Student { owner: owner.clone(), marks, outlines, notes, has_other_rubric })
}

fn has_same_goals(a: &Rubric, b: &Rubric) -> bool {
    let named = |exercise: &Exercise| (exercise.name.clone(), exercise.goals.clone());
    a.exercises.iter().map(named).eq(b.exercises.iter().map(named))
}

fn worth(exercise: &Exercise) -> f64 {
    total(exercise.goals.iter().map(|goal| goal.points))
}

fn name_of(path: &Path) -> String {
    one_line(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy())
}

/// A file's name can hold a line break, which would forge a line of the report.
fn one_line(text: &str) -> String {
    terminal::printable(text).replace(['\n', '\t'], " ")
}

/// A student's name or ID, made fit to name a file on any system.
pub fn as_file_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"-_@.".contains(c), "_");
    name.trim_matches('.').chars().take(60).collect()
}
