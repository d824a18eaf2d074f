//! `episodes watch`: checks an exercise on each save, and moves on when it passes.

use std::io::{self, BufRead, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use checker::{Check, Program, Subject};
use common::gpu::Gpu;
use common::terminal::{self, BOLD, DIM, GOOD, paint, printable};
use course::exercise::{self, Exercise};
use diagnostic::Listing;
use launch::Shape;

use super::folder::Folder;
use super::progress::Progress;
use super::saves::Saves;
use super::{Choice, hint, list};
use crate::grade::sandbox;

const POLL: Duration = Duration::from_millis(200);
/// Larger than the L2 of most cards, and still quick on the simulator, which runs first.
const TIMED_SIDE: usize = 4096;
const KEYS: &str = "Save to check. Or type a letter and Enter: h hint, l list, n next, q quit.";

pub fn run(choice: &Choice) -> Result<()> {
    let (folder, named) = choice.open()?;
    sandbox::try_compiler()?;
    let (mut saves, typed) = (Saves::new(&folder), typed_lines());
    let exercises = &folder.rubric.exercises;
    let mut next = match folder.choose(named)? {
        Some(index) if folder.is_untouched(&exercises[index]) => introduce(&folder, index)?,
        Some(index) => check(&folder, index)?,
        None => None,
    };
    while let Some(current) = next {
        next = match wait(&typed, &mut saves, current) {
            Event::Saved(index) => check(&folder, index)?,
            Event::Typed(line) => match line.trim().to_lowercase().as_str() {
                "" => check(&folder, current)?,
                "h" | "hint" => hint::give(&folder, &exercises[current]).map(|()| next)?,
                "l" | "list" => list::show(&folder).map(|()| next)?,
                "n" | "next" => introduce(&folder, (current + 1) % exercises.len())?,
                "q" | "quit" => return Ok(()),
                _ => terminal::print(paint(DIM, KEYS)).map(|()| next)?,
            },
        };
    }
    terminal::print(paint(GOOD.bold(), "Every exercise passes. Hand in this folder."))
}

enum Event {
    Saved(usize),
    Typed(String),
}

fn wait(typed: &Receiver<String>, saves: &mut Saves, current: usize) -> Event {
    loop {
        match saves.take()[..] {
            [] => {}
            ref saved if saved.contains(&current) => return Event::Saved(current),
            [first, ..] => return Event::Saved(first),
        }
        match typed.recv_timeout(POLL) {
            Ok(line) => return Event::Typed(line),
            Err(RecvTimeoutError::Timeout) => {}
            // With no keyboard, saves are still worth watching.
            Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL),
        }
    }
}

/// Whole lines need no raw mode, so no way of stopping can leave the terminal broken.
fn typed_lines() -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
        lines.filter_map(|line| String::from_utf8(line).ok()).try_for_each(|line| sender.send(line))
    });
    receiver
}

/// Shows how an exercise stands, and gives the one to wait on next.
fn check(folder: &Folder, index: usize) -> Result<Option<usize>> {
    let exercise = &folder.rubric.exercises[index];
    let mark = folder.mark(exercise)?;
    if io::stdout().is_terminal() {
        terminal::print("\x1b[H\x1b[2J")?;
    }
    let (details, title, checklist) = (mark.details(), title(folder, index), mark.checklist());
    terminal::print(format_args!("{details}\n\n{title}\n{checklist}\n"))?;
    if !mark.passed() {
        return settle_on(folder, index);
    }

    if !exercise.has_reference() {
        let speed = speed(folder, exercise).unwrap_or_else(|why| format!("No speed: {why:#}"));
        terminal::print(format_args!("{}\n", printable(&speed)))?;
    }
    terminal::print(paint(GOOD.bold(), format!("{} passes.\n", exercise.file_name())))?;
    folder.unfinished_from(index + 1)?.map_or(Ok(None), |next| introduce(folder, next))
}

/// Shows the task at the top of an exercise's file.
fn introduce(folder: &Folder, index: usize) -> Result<Option<usize>> {
    let exercise = &folder.rubric.exercises[index];
    let task = match folder.source(exercise) {
        Ok(source) => {
            let lines = source.text().lines().skip_while(|line| line.starts_with("#include"));
            let comment = lines.map_while(|line| line.strip_prefix("// "));
            comment.flat_map(|line| [line, "\n"]).collect()
        }
        Err(why) => format!("{why:#}\n"),
    };
    terminal::print(format_args!("{}\n{}", title(folder, index), printable(&task)))?;
    settle_on(folder, index)
}

fn settle_on(folder: &Folder, index: usize) -> Result<Option<usize>> {
    let name = folder.rubric.exercises[index].name.clone();
    Progress::update(&folder.root, |progress| progress.current = Some(name))?;
    terminal::print(paint(DIM, KEYS))?;
    Ok(Some(index))
}

fn title(folder: &Folder, index: usize) -> String {
    let exercises = &folder.rubric.exercises;
    let file = exercises[index].file_name();
    paint(BOLD, format!("Exercise {} of {}: {file}", index + 1, exercises.len()))
}

/// The speed of a copy or a transpose that passes: measured if a GPU can run it, and else estimated.
fn speed(folder: &Folder, exercise: &Exercise) -> Result<String> {
    let _progress = terminal::spinner("finding its speed".into());
    let odd = usize::from(exercise.ragged);
    let (source, shape) =
        (folder.source(exercise)?, Shape::new(TIMED_SIDE - odd, TIMED_SIDE + odd));
    let (launch, shape) = exercise::job(exercise, source.text(), shape)?;
    let mut build = sandbox::build(exercise, &source)??;
    sandbox::assignment(&folder.rubric, exercise)?.choose_kernel(&mut build);
    let (program, operation) = (Program::of_build(build.clone())?, exercise.operation());
    let Some(gpu) = Gpu::get().ok().filter(|gpu| gpu.too_old_for(&program).is_none()) else {
        let plan = program.plan(&launch, &operation, shape)?;
        let estimate = common::estimate::of(&plan, &common::estimate::default_card(None)?)?;
        return Ok(format!("At {}, {estimate}.", shape));
    };
    let listing = Listing::cuda(&exercise.file_name(), source.text());
    let check = Check::new(launch, &operation);
    let mut checked = Subject::new(listing, Ok(build)).check_as_declared(&[], &check, shape)?;
    let Some(timed) = gpu.confirm(&mut checked, &operation)? else {
        anyhow::bail!("at {} it prints or is not sound\n{}", shape, checked.describe_findings())
    };
    Ok(format!(
        "On the {} at {}: {:.0} GB/s, {:.1}% of a copy's speed. Timing is never graded.",
        timed.card.name, shape, timed.timing.gbs, timed.percent_of_ceiling
    ))
}
