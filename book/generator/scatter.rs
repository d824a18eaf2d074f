//! Draws points and one line on two logarithmic axes, in the manner of `chart`.

use std::ops::RangeInclusive;

use crate::chart::svg;
use crate::html::escape;

const TOP: f64 = 28.0;
const HEIGHT: f64 = 280.0;
/// Where the plot starts and ends, in percent of the width. The rest is for labels.
const LEFT: f64 = 17.0;
const RIGHT: f64 = 93.0;
const TEXT_LINE: f64 = 17.0;
/// On a phone, more labels than this would run into each other.
const MOST_LABELS_ACROSS: usize = 5;

pub struct Axis<'a> {
    pub title: &'a str,
    /// The powers of ten at which it has a tick.
    pub powers: RangeInclusive<i32>,
    pub label: fn(f64) -> String,
}

pub struct Point {
    pub at: (f64, f64),
    /// 0 is drawn as a dot, and 1 as a square.
    pub kind: usize,
    pub label: String,
}

pub struct Scatter<'a> {
    pub across: Axis<'a>,
    pub up: Axis<'a>,
    pub line: Vec<(f64, f64)>,
    pub points: Vec<Point>,
    /// What the line is, and then each kind of point.
    pub legend: &'a [&'a str],
}

impl Axis<'_> {
    /// How far along it a value is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let (first, last) = (f64::from(*self.powers.start()), f64::from(*self.powers.end()));
        ((value.log10() - first) / (last - first)).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        self.powers.clone().map(|power| 10f64.powi(power)).map(|at| (at, (self.label)(at)))
    }
}

impl Scatter<'_> {
    pub fn svg(&self, description: &str) -> String {
        let x = |value| format!("{:.2}%", LEFT + (RIGHT - LEFT) * self.across.share(value));
        let y = |value| (TOP + HEIGHT * (1.0 - self.up.share(value))).round();
        let bottom = TOP + HEIGHT;
        let mut body = format!(
            r#"<text class="small faint" y="12">{}</text>
               <text class="small faint middle" x="55%" y="{}">{}</text> "#,
            escape(self.up.title),
            bottom + 40.0,
            escape(self.across.title)
        );
        for (value, label) in self.up.ticks() {
            body += &format!(
                r#"<line class="rule" x1="{LEFT}%" x2="{RIGHT}%" y1="{0}" y2="{0}"/>
                   <text class="small faint end" x="{LEFT}%" dx="-6" y="{0}" dy="4">{label}</text> "#,
                y(value)
            );
        }
        let every = self.across.ticks().count().div_ceil(MOST_LABELS_ACROSS);
        for (index, (value, label)) in self.across.ticks().enumerate() {
            let label = if index % every == 0 { label } else { String::new() };
            body += &format!(
                r#"<line class="rule" x1="{0}" x2="{0}" y1="{TOP}" y2="{bottom}"/>
                   <text class="small faint middle" x="{0}" y="{1}">{label}</text> "#,
                x(value),
                bottom + 20.0
            );
        }
        for pair in self.line.windows(2) {
            let [(x1, y1), (x2, y2)] = [pair[0], pair[1]].map(|at| (x(at.0), y(at.1)));
            body += &format!(r#"<line class="ceiling" x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/> "#);
        }
        for Point { at, kind, label } in &self.points {
            let (x, y) = (x(at.0), y(at.1));
            body += &mark(*kind, &x, y);
            if !label.is_empty() {
                let label = escape(label);
                body += &format!(
                    r#"<text class="small middle" x="{x}" y="{y}" dy="17">{label}</text> "#
                );
            }
        }

        let mut row = bottom + 44.0;
        for (index, text) in self.legend.iter().enumerate() {
            row += TEXT_LINE;
            body += &match index.checked_sub(1) {
                Some(kind) => mark(kind, "15", row),
                None => format!(r#"<line class="ceiling" x2="30" y1="{row}" y2="{row}"/> "#),
            };
            body +=
                &format!(r#"<text class="small" x="38" y="{row}" dy="4">{}</text> "#, escape(text));
        }
        svg(description, row + 8.0, &body)
    }
}

/// Shapes tell the kinds apart without colour.
fn mark(kind: usize, x: &str, y: f64) -> String {
    match kind {
        0 => format!(r#"<circle class="now" cx="{x}" cy="{y}" r="3"/> "#),
        _ => format!(
            r#"<rect class="late" x="{x}" y="{y}" width="5" height="5" transform="translate(-2.5 -2.5)"/> "#
        ),
    }
}
