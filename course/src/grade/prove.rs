//! `episodes rubric`: prints a rubric, or proves that its exercises can be solved and are not.

use anyhow::Result;
use compiler::Source;
use compiler::source::Includes;
use exercise::{Example, Exercise, Mark, Rubric, total};
use launch::Build;
use once_cell::sync::OnceCell;
use rayon::prelude::*;
use terminal::{BAD, BOLD, GOOD, Table, paint, printable};

use super::{RubricChoice, sandbox};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    rubric: RubricChoice,
    /// Instead of printing it, test that each solution earns everything, that no starter does, and
    /// that each listed hand-in earns its points
    #[arg(long)]
    test: bool,
    /// Whose variants to test, if each student has their own
    #[arg(long, value_name = "ID", default_value = "anyone", requires = "test")]
    student: String,
}

/// What one exercise's own files earn.
pub struct Proof {
    /// The points of the starter, of the solution and of the other hand-ins.
    scores: [String; 3],
    /// Why the exercise is not fit to be set; empty if it is.
    pub faults: Vec<String>,
}

/// Whether every exercise is fit to be set.
pub fn run(options: &Options) -> Result<bool> {
    let rubric = options.rubric.load()?;
    if !options.test {
        return terminal::print(rubric.text.trim_end()).map(|()| true);
    }
    let rubric = rubric.for_student(Some(&options.student))?;
    sandbox::try_compiler()?;
    let progress = terminal::progress(rubric.exercises.len());
    let prove = |exercise| {
        prove(&rubric, exercise, &rubric.examples(exercise)?).inspect(|_| progress.inc(1))
    };
    let proofs = rubric.exercises.par_iter().map(prove).collect::<Result<Vec<_>>>()?;
    drop(progress);

    let mut table = Table::new("<>><<");
    table.header(["exercise", "starter", "solution", "hand-ins", ""]);
    for (exercise, Proof { scores: [starter, solution, others], faults }) in
        rubric.exercises.iter().zip(&proofs)
    {
        for fault in faults {
            terminal::print(format_args!("{}: {fault}\n", paint(BOLD, &exercise.name)))?;
        }
        let verdict = match (faults.is_empty(), exercise.is_variant()) {
            (true, true) => paint(GOOD, "proved, and no kernel of the book passes"),
            (true, false) => paint(GOOD, "proved"),
            (false, _) => paint(BAD, "not proved"),
        };
        table.row([&exercise.name, starter, solution, others, &verdict]);
    }
    terminal::print(table)?;
    Ok(proofs.iter().all(|proof| proof.faults.is_empty()))
}

pub fn prove(rubric: &Rubric, exercise: &Exercise, examples: &[Example]) -> Result<Proof> {
    let headers = rubric.headers(exercise)?;
    let mark = |text| {
        sandbox::mark(rubric, exercise, &Ok(Source::with_headers(text, Includes::None, &headers)))
    };
    let starter = mark(rubric.starter(exercise)?)?;
    let others = examples.par_iter().map(|it| mark(it.text.clone())).collect::<Result<Vec<_>>>()?;
    let solution = rubric.solution(exercise)?.map(mark).transpose()?;

    let mut faults = Vec::new();
    if starter.passed() {
        faults.push("the starter already earns everything".into());
    }
    match &solution {
        Some(solution) if solution.passed() => {}
        Some(solution) => faults.push(format!("the solution fails\n{}", solution.explanation())),
        None => faults.push("it has no solution; give it a `solution = \"FILE.cu\"`".into()),
    }
    for (Example { name, points, .. }, mark) in examples.iter().zip(&others) {
        if mark.score() != total([*points]) {
            let (score, why) = (mark.score(), mark.explanation());
            faults.push(format!("`{}` earns {score}, and not {points}\n{why}", printable(name)));
        }
    }
    // A kernel that is wrong may be fast for that very reason.
    if let Some(text) = rubric.yardstick(exercise)?
        && Some(&text) != rubric.solution(exercise)?.as_ref()
        && let Some(failure) = mark(text)?.judgement.failure
    {
        faults.push(format!("the kernel of `timed_against` is not sound: {failure}"));
    }
    if exercise.is_variant() {
        faults.extend(solved_by_the_book(rubric, exercise)?);
    }
    let score = |mark: &Mark| format!("{}/{}", mark.score(), mark.max_score());
    let others: Vec<_> = others.iter().map(|mark| mark.score().to_string()).collect();
    let solution = solution.as_ref().map_or("none".into(), score);
    Ok(Proof { scores: [score(&starter), solution, others.join(", ")], faults })
}

/// Pastes in each solution of the first set, with its own launch line and with the starter's.
/// These files are our own, so they need no sandbox.
fn solved_by_the_book(rubric: &Rubric, exercise: &Exercise) -> Result<Vec<String>> {
    static BOOK: OnceCell<Vec<(String, String, Build)>> = OnceCell::new();
    let compile_the_book = || {
        let book = Rubric::built_in();
        let compile = |of: &Exercise| {
            let text = book.solution(of)?.unwrap_or_default();
            let source = Source::new(text.clone(), Includes::None);
            let build = exercise.build(&source, None, &sandbox::build)??;
            anyhow::Ok((of.name.clone(), text, build))
        };
        book.exercises.iter().map(compile).collect()
    };
    let (assignment, starter) = (sandbox::assignment(rubric, exercise)?, rubric.starter(exercise)?);
    let mut faults = Vec::new();
    for (name, text, build) in BOOK.get_or_try_init(compile_the_book)? {
        // Only the launch line is read from the text.
        for launch in [text, &starter] {
            if assignment.judge(launch, Ok(build.clone()))?.goals_met() > 0 {
                faults.push(format!("the book's solution of `{name}` earns points"));
            }
        }
    }
    faults.dedup();
    Ok(faults)
}
