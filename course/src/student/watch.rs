//! `episodes watch`: checks an exercise on each save, and moves on when it passes.

use std::io::{self, BufRead, IsTerminal};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Result, bail};
use common::gpu::Gpu;
use exercise::Exercise;
use launch::Launch;
use terminal::{BOLD, DIM, GOOD, paint, printable};

use super::folder::Folder;
use super::known::Known;
use super::progress::Progress;
use super::saves::Saves;
use super::{Choice, hint, list};
use crate::grade::sandbox;

const KEYS: &str = "Save to check. Or type a letter and Enter: h hint, l list, n next, q quit.";

pub fn run(choice: &Choice) -> Result<()> {
    let (folder, named) = choice.open()?;
    sandbox::try_compiler()?;
    let (sender, stirs) = mpsc::channel();
    send_typed_lines(sender.clone());
    let mut saves = Saves::new(&folder, move || drop(sender.send(None)))?;
    let exercises = &folder.rubric.exercises;
    let mut next = match folder.choose(named)? {
        Some(index) if folder.is_untouched(&exercises[index]) => introduce(&folder, index)?,
        Some(index) => check(&folder, index)?,
        None => None,
    };
    while let Some(current) = next {
        next = match wait(&stirs, &mut saves, current)? {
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

/// `stirs` gives a line that was typed, or `None` when a file has changed.
fn wait(stirs: &Receiver<Option<String>>, saves: &mut Saves, current: usize) -> Result<Event> {
    loop {
        if let Some(line) = stirs.recv()? {
            return Ok(Event::Typed(line));
        }
        match saves.take()?[..] {
            [] => {}
            ref saved if saved.contains(&current) => return Ok(Event::Saved(current)),
            [first, ..] => return Ok(Event::Saved(first)),
        }
    }
}

/// Whole lines need no raw mode, so no way of stopping can leave the terminal broken.
fn send_typed_lines(sender: Sender<Option<String>>) {
    thread::spawn(move || {
        let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
        let mut lines = lines.filter_map(|line| String::from_utf8(line).ok());
        lines.try_for_each(|line| sender.send(Some(line)))
    });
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

/// The speed of a copy or a transpose: measured if a GPU can run it, and else estimated.
fn speed(folder: &Folder, exercise: &Exercise) -> Result<String> {
    let _progress = terminal::spinner("finding its speed".into());
    let (name, source) = (exercise.file_name(), folder.source(exercise)?);
    let known = Known::new(folder, exercise, &name, &source, Launch::new())?;
    let attempt = known.attempt()?;
    let plan = attempt.plan_for_speed(None)?;
    let Some(gpu) = Gpu::get().ok().filter(|gpu| gpu.too_old_for(&plan.program).is_none()) else {
        let estimate = estimate::of(&plan, &common::estimate::default_card(None)?)?;
        return Ok(format!("At {}, {estimate}.", plan.shape));
    };
    let mut checked = attempt.check(plan.shape, false)?;
    let Some(timed) = gpu.confirm(&mut checked, attempt.workload())? else {
        bail!("at {} it prints or is not sound\n{}", plan.shape, checked.describe_findings())
    };
    Ok(format!(
        "On the {} at {}: {:.0} GB/s, {:.1}% of a copy's speed. A measured time is never graded.",
        timed.card.name, plan.shape, timed.timing.gbs, timed.percent_of_ceiling
    ))
}
