//! A check's result, in the parts that a page lays out. `answers.ts` explains each field.

use std::fmt::Display;

use anyhow::Result;
use card::Card;
use checker::trace::{Launched, Race, Tracer};
use checker::{Checked, Picture};
use estimate::WithEstimate;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Report {
    check: Value,
    text: String,
    heading: Vec<String>,
    has_costs: bool,
    pictures: Vec<Picture>,
    worst: Option<usize>,
    map: Option<String>,
    races: Vec<Race>,
    pub estimate: Option<String>,
    limits: Vec<Limit>,
    launch: Option<Launched>,
}

#[derive(Serialize)]
struct Limit {
    name: String,
    microseconds: f64,
}

/// Some data, with what a terminal would show of it.
#[derive(Serialize)]
pub struct WithText<T> {
    #[serde(flatten)]
    data: T,
    text: String,
}

impl Report {
    pub fn new(checked: &Checked, card: &Card) -> Result<Self> {
        let (whole, tracer) = (WithEstimate::new(checked, card), checked.tracer().ok());
        let limits = whole.estimate.iter().flat_map(|it| it.estimate.limits.iter());
        let limits =
            limits.map(|(name, microseconds)| Limit { name: name.to_string(), microseconds });
        Ok(Self {
            check: serde_json::to_value(&whole)?,
            text: without_colour(&whole),
            heading: checked.heading().unwrap_or_default().lines().map(String::from).collect(),
            has_costs: checked.has_costs(),
            pictures: checked.pictures(),
            worst: checked.worst_line(),
            map: checked.map(),
            races: tracer.iter().flat_map(Tracer::races).collect(),
            estimate: whole.estimate.as_ref().map(ToString::to_string),
            limits: limits.collect(),
            launch: tracer.as_ref().map(Tracer::launched),
        })
    }
}

impl<T: Display> WithText<T> {
    pub fn new(data: T) -> Self {
        Self { text: without_colour(&data), data }
    }
}

fn without_colour(text: &impl Display) -> String {
    anstream::adapter::strip_str(&text.to_string()).to_string()
}
