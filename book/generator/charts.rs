//! The charts of the series. Each is drawn once for every card in `benches/results`.

use anyhow::{Context, Result, ensure};
use common::record::{HEADLINE_SIDE, Record};
use common::{Shape, Sheet};
use serde_json::Value;

use crate::chart::{self, Bar, Doubling, Line};
use crate::evidence::{Evidence, shape_of, variant};
use crate::html::{figure, number};

/// Speeds against the ceiling. Those in `earlier` are drawn first, in grey.
pub fn ladder(evidence: &Evidence, names: &[String], earlier: &[String]) -> Result<String> {
    let first = names.first().context("a ladder needs at least one kernel")?;
    for_each_card(evidence, |record, is_reference| {
        // A small card has no room for the headline size.
        let Some(side) = sides(record).filter(|&side| side <= HEADLINE_SIDE).max() else {
            return Ok(None);
        };
        let shape = shape_of(first, side);
        let Some(ceiling) = record.ceiling(shape) else { return Ok(None) };
        let mut bars = Vec::new();
        for name in earlier.iter().chain(names) {
            let speed = evidence.speed(record, name, shape)?;
            ensure!(speed.is_some() || !is_reference, "`{name}` has no recorded speed");
            bars.extend(speed.map(|speed| Bar {
                label: name.clone(),
                value: format!("{} GB/s · {:.1}%", number(speed.gbs), speed.percent),
                lengths: vec![(speed.percent, if names.contains(name) { "now" } else { "before" })],
            }));
        }
        // The picture names its card, since it is also seen without its caption.
        let card = record.card.name.trim_start_matches("NVIDIA ");
        let is_narrow =
            |name: &String| variant(name).is_ok_and(|it| it.ceiling_shape(shape) != shape);
        let top = if earlier.iter().chain(names).any(is_narrow) {
            format!("{card}: a copy of as many bytes")
        } else {
            format!("{card}: the ceiling, {} GB/s", number(ceiling.gbs().round()))
        };
        let cache = if ceiling.fits_in_l2 { ", which fits in its L2 cache" } else { "" };
        let caption = format!("Measured on the {}, at {shape}{cache}.", record.card.name);
        Ok(Some(figure("chart", &chart::bars(&top, &bars), &caption)))
    })
}

/// Bandwidth against the matrix's side.
pub fn sizes(evidence: &Evidence, names: &[String]) -> Result<String> {
    for_each_card(evidence, |record, is_reference| {
        let ceilings = || sides(record).filter_map(|side| record.ceiling(Shape::square(side)));
        let points = ceilings().map(|ceiling| (ceiling.shape.rows as f64, ceiling.gbs())).collect();
        let mut lines = vec![Line { label: "the ceiling".into(), points }];
        for name in names {
            let mut points = Vec::new();
            for side in sides(record) {
                let speed = evidence.speed(record, name, shape_of(name, side))?;
                points.extend(speed.map(|speed| (side as f64, speed.gbs)));
            }
            ensure!(!points.is_empty() || !is_reference, "`{name}` has no recorded speed");
            lines.push(Line { label: name.clone(), points });
        }
        let cached = ceilings().rfind(|ceiling| ceiling.fits_in_l2);
        let cache = cached.map_or(String::new(), |ceiling| {
            format!(" Up to {}, a matrix fits in its L2 cache.", ceiling.shape)
        });
        let caption = format!("Bandwidth against size, on the {}.{cache}", record.card.name);
        let axis = Doubling { title: "side of the matrix", label: |side| side.to_string() };
        Ok(Some(figure("chart", &chart::lines(&caption, &axis, &lines), &caption)))
    })
}

/// The occupancy sweep, against one of its own columns.
pub fn occupancy(evidence: &Evidence, column: &str, title: &str) -> Result<String> {
    for_each_card(evidence, |record, _| {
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
        let side = sides(record).filter(|&side| side <= HEADLINE_SIDE).max();
        let ceiling = side.and_then(|side| record.ceiling(Shape::square(side)));
        let points = ends.into_iter().filter_map(|x| Some((x?, ceiling?.gbs()))).collect();
        lines.insert(0, Line { label: "the ceiling".into(), points });
        let shape = ceiling.map_or(String::new(), |ceiling| format!(", at {}", ceiling.shape));
        let caption = format!("Bandwidth against {title}, on the {}{shape}.", record.card.name);
        let axis = Doubling { title, label: number };
        Ok(Some(figure("chart", &chart::lines(&caption, &axis, &lines), &caption)))
    })
}

fn for_each_card(
    evidence: &Evidence,
    draw: impl Fn(&Record, bool) -> Result<Option<String>>,
) -> Result<String> {
    let mut figures = Vec::new();
    for (index, record) in evidence.records.iter().enumerate() {
        let figure = draw(record, index == 0)?;
        ensure!(figure.is_some() || index > 0, "the {} has no results for this", record.card.name);
        figures.extend(figure);
    }
    Ok(figures.join("\n"))
}

fn sides(record: &Record) -> impl DoubleEndedIterator<Item = usize> {
    let shapes = record.ceilings.iter().map(|ceiling| ceiling.shape);
    shapes.filter(|shape| shape.rows == shape.cols).map(|shape| shape.rows)
}

fn cell<'a>(sheet: &Sheet, row: &'a [Value], column: &str) -> Result<&'a Value> {
    let index = sheet.columns.iter().position(|own| own == column);
    index.and_then(|index| row.get(index)).with_context(|| {
        format!("the experiment has no column `{column}`; it has: {}", sheet.columns.join("; "))
    })
}
