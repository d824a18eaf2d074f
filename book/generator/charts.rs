//! The charts of the series. Each is drawn once for every card in `benches/results`.

use anyhow::{Context, Result, ensure};
use common::gpu::Timing;
use common::record::{HEADLINE_SIDE, OLDER_CODE, Record, SIDES, Yardstick};
use common::{Shape, Sheet};
use serde_json::Value;

use crate::chart::{self, Bar, Doubling, Line};
use crate::evidence::{Evidence, Speed};
use crate::html::{figure, number};

/// Speeds against their yardstick. Those in `earlier` are drawn first, in grey.
pub fn ladder(evidence: &Evidence, names: &[String], earlier: &[String]) -> Result<String> {
    let first = names.first().context("a ladder needs at least one kernel")?;
    for_each_card(evidence, evidence.reference_for(first), |record, is_reference| {
        // A small card has no room for the headline size.
        let was_timed = |&shape: &Shape| record.results.iter().any(|speed| speed.shape == shape);
        let sides = SIDES.into_iter().filter(|&side| side <= HEADLINE_SIDE);
        let Some(shape) = sides.map(|side| evidence.shape_of(first, side)).rfind(was_timed) else {
            return Ok(None);
        };
        let mut speeds = Vec::new();
        for name in earlier.iter().chain(names) {
            let speed = evidence.speed(record, name, shape)?;
            ensure!(speed.is_some() || !is_reference, "`{name}` has no recorded speed");
            speeds.extend(speed);
        }
        let Some((yardstick, top_speed)) = speeds.first().map(|speed| &speed.against) else {
            return Ok(None);
        };
        let bar = |speed: &Speed| Bar {
            label: label(speed),
            value: format!("{} · {:.1}%", rate(&speed.timing), speed.percent),
            lengths: vec![(
                speed.percent,
                if names.contains(&speed.name) { "now" } else { "before" },
            )],
        };
        // The picture names its card, since it is also seen without its caption.
        let card = record.card.name.trim_start_matches("NVIDIA ");
        let top = match yardstick {
            Yardstick::Peer(name) => format!("{card}: {name}"),
            _ if speeds.iter().all(|speed| speed.against.0 == *yardstick) => {
                format!("{card}: the ceiling, {}", rate(top_speed))
            }
            _ => format!("{card}: a copy of as many bytes"),
        };
        let cache = if fits_in_l2(record, yardstick) { ", which fits in its L2 cache" } else { "" };
        let caption = format!("Measured on the {}, at {shape}{cache}.", record.card.name);
        let bars: Vec<_> = speeds.iter().map(bar).collect();
        Ok(Some(figure("chart", &chart::bars(&top, &bars), &caption)))
    })
}

/// Speeds against the size of the matrix, under the yardstick of the first.
pub fn sizes(evidence: &Evidence, names: &[String]) -> Result<String> {
    let first = names.first().context("a chart needs at least one kernel")?;
    for_each_card(evidence, evidence.reference_for(first), |record, is_reference| {
        let mut curves = Vec::new();
        for name in names {
            let mut curve = Vec::new();
            for shape in SIDES.map(|side| evidence.shape_of(name, side)) {
                curve.extend(evidence.speed(record, name, shape)?.map(|speed| (shape, speed)));
            }
            ensure!(!curve.is_empty() || !is_reference, "`{name}` has no recorded speed");
            curves.extend((!curve.is_empty()).then_some(curve));
        }
        let Some(first) = curves.first() else { return Ok(None) };
        let (smallest, sample) = &first[0];
        let is_vector = smallest.rows == 1;
        let line = |label: String, curve: &[(Shape, Speed)], rate: fn(&Speed) -> f64| {
            let side = |shape: &Shape| (shape.cells() as f64).sqrt().round();
            let across = |shape: &Shape| if is_vector { shape.cols as f64 } else { side(shape) };
            let points = curve.iter().map(|(shape, speed)| (across(shape), rate(speed).round()));
            Line { label, points: points.collect() }
        };
        let mut lines = vec![line(sample.against.0.name().into(), first, |it| it.against.1.rate())];
        lines.extend(curves.iter().map(|it| line(label(&it[0].1), it, |it| it.timing.rate())));

        let cached = first.iter().rfind(|(_, speed)| fits_in_l2(record, &speed.against.0));
        let cache = cached.map_or(String::new(), |(shape, _)| {
            format!(" Up to {shape}, a matrix fits in its L2 cache.")
        });
        let what = if sample.gflops.is_some() { "Speed" } else { "Bandwidth" };
        let caption = format!("{what} against size, on the {}.{cache}", record.card.name);
        let title = if is_vector { "elements" } else { "side of the matrix" };
        let axis = Doubling { title, label: |size| size.to_string() };
        let chart = chart::lines(&caption, sample.timing.unit(), &axis, &lines);
        Ok(Some(figure("chart", &chart, &caption)))
    })
}

/// The occupancy sweep, against one of its own columns.
pub fn occupancy(evidence: &Evidence, column: &str, title: &str) -> Result<String> {
    for_each_card(evidence, evidence.reference(), |record, _| {
        let Some(sheet) = evidence.experiment(record, "occupancy")? else { return Ok(None) };
        let mut lines: Vec<Line> = Vec::new();
        for row in &sheet.cells {
            let label = cell(sheet, row, "kernel")?.as_str().unwrap_or_default();
            if lines.last().is_none_or(|line| line.label != label) {
                lines.push(Line { label: label.into(), points: Vec::new() });
            }
            let point = cell(sheet, row, column)?.as_f64().zip(cell(sheet, row, "GB/s")?.as_f64());
            lines.last_mut().expect("one was just added").points.extend(point);
        }
        let across = || lines.iter().flat_map(|line| &line.points).map(|point| point.0);
        let ends = [across().reduce(f64::min), across().reduce(f64::max)];
        let sides = SIDES.into_iter().filter(|&side| side <= HEADLINE_SIDE);
        let ceiling = sides.rev().find_map(|side| record.ceiling(Shape::square(side)));
        let points = ends.into_iter().filter_map(|x| Some((x?, ceiling?.faster().gbs))).collect();
        lines.insert(0, Line { label: "the ceiling".into(), points });
        let shape = ceiling.map_or(String::new(), |ceiling| format!(", at {}", ceiling.shape));
        let caption = format!("Bandwidth against {title}, on the {}{shape}.", record.card.name);
        let axis = Doubling { title, label: number };
        Ok(Some(figure("chart", &chart::lines(&caption, "GB/s", &axis, &lines), &caption)))
    })
}

/// Draws for each card that has results for it. The `reference` must have them.
fn for_each_card(
    evidence: &Evidence,
    reference: &Record,
    draw: impl Fn(&Record, bool) -> Result<Option<String>>,
) -> Result<String> {
    let mut figures = Vec::new();
    for record in &evidence.records {
        let is_reference = std::ptr::eq(record, reference);
        let figure = draw(record, is_reference)?;
        ensure!(
            figure.is_some() || !is_reference,
            "the {} has no results for this",
            record.card.name
        );
        figures.extend(figure);
    }
    Ok(figures.join("\n"))
}

fn label(speed: &Speed) -> String {
    if speed.older { format!("{} ({OLDER_CODE})", speed.name) } else { speed.name.clone() }
}

fn rate(timing: &Timing) -> String {
    match timing.gflops {
        Some(gflops) => format!("{} TFLOP/s", number(gflops / 1e3)),
        None => format!("{} GB/s", number(timing.gbs.round())),
    }
}

fn fits_in_l2(record: &Record, yardstick: &Yardstick) -> bool {
    let ceiling = yardstick.copied().and_then(|shape| record.ceiling(shape));
    ceiling.is_some_and(|ceiling| ceiling.fits_in_l2)
}

fn cell<'a>(sheet: &Sheet, row: &'a [Value], column: &str) -> Result<&'a Value> {
    let index = sheet.columns.iter().position(|own| own == column);
    index.and_then(|index| row.get(index)).with_context(|| {
        format!("the experiment has no column `{column}`; it has: {}", sheet.columns.join("; "))
    })
}
