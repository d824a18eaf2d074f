//! Draws bars and lines as SVG. Positions across are in percent and there is no `viewBox`, so a
//! chart narrows on a phone while its lettering keeps its size.

use crate::html::{escape, number};

const BAR_ROW: usize = 40;
/// A bar's label and value share a line if they have at most this many letters, which fit a phone.
const ONE_LINE: usize = 47;
/// In percent of the ceiling.
const FAR_PAST_CEILING: f64 = 105.0;
/// A chart of bars goes on in another drawing below this height, so that each fits a printed page.
const MOST_HEIGHT: usize = 860;
const TEXT_LINE: usize = 17;
const PLOT_HEIGHT: f64 = 240.0;
/// Where a plot starts and ends, in percent of the width. The rest is for its axis's labels.
const PLOT_EDGES: [f64; 2] = [13.0, 94.0];

/// One labelled row, measured in percent of the ceiling.
pub struct Bar {
    pub label: String,
    pub value: String,
    /// Each length with its class in `drawing.css`. Several share the row's height.
    pub lengths: Vec<(f64, &'static str)>,
}

/// One curve.
pub struct Line {
    pub label: String,
    pub points: Vec<(f64, f64)>,
}

/// An axis that doubles from one tick to the next.
pub struct Doubling<'a> {
    pub title: &'a str,
    pub label: fn(f64) -> String,
}

/// Bars against a dashed line at the ceiling.
pub fn bars(ceiling: &str, bars: &[Bar]) -> String {
    let lengths = bars.iter().flat_map(|bar| &bar.lengths);
    let longest = lengths.fold(100.0, |longest, (length, _)| length.max(longest));
    let drawings = bars.len().div_ceil(MOST_HEIGHT / (BAR_ROW + TEXT_LINE)).max(1);
    let groups = bars.chunks(bars.len().div_ceil(drawings).max(1));
    groups.map(|group| draw_bars(ceiling, group, longest)).collect::<Vec<_>>().join("\n")
}

/// A bar of the length `longest` takes the whole width.
fn draw_bars(ceiling: &str, bars: &[Bar], longest: f64) -> String {
    let told: Vec<_> = bars.iter().map(|bar| format!("{}: {}", bar.label, bar.value)).collect();
    let across = |percent: f64| format!("{:.2}%", 99.5 * percent / longest);
    let limit = across(100.0);
    // Values end at the ceiling. But where a bar goes far past it, they need the whole width, and
    // the dashed line must leave gaps for them.
    let is_far_past = longest > FAR_PAST_CEILING;
    let values_end = if is_far_past { across(longest) } else { limit.clone() };
    let dashes = |from: usize, to: usize| {
        format!(r#"<line class="ceiling" x1="{limit}" x2="{limit}" y1="{from}" y2="{to}"/> "#)
    };
    let mut body = format!(
        r#"<text class="small faint end" x="{limit}" dx="-6" y="12">{}</text> "#,
        escape(ceiling)
    );
    let mut top = 36;
    for Bar { label, value, lengths } in bars {
        body += &format!(r#"<text class="small" y="{top}">{}</text> "#, escape(label));
        if label.chars().count() + value.chars().count() > ONE_LINE {
            top += TEXT_LINE;
        }
        body += &format!(
            r#"<text class="small end" x="{values_end}" dx="-6" y="{top}">{}</text> "#,
            escape(value)
        );
        let thickness = 16 / lengths.len().max(1);
        for (index, (length, class)) in lengths.iter().enumerate() {
            body += &format!(
                r#"<rect class="{class}" y="{}" width="{}" height="{}" rx="2"/> "#,
                top + 5 + index * thickness,
                across(*length),
                thickness - 1
            );
        }
        if is_far_past {
            body += &dashes(top + 3, top + 24);
        }
        top += BAR_ROW;
    }
    let height = top - 12;
    body += &dashes(0, if is_far_past { 20 } else { height });
    svg(&told.join("; "), height as f64, &body)
}

/// A speed in `unit` against something that doubles. The first line is the yardstick.
pub fn lines(description: &str, unit: &str, axis: &Doubling, lines: &[Line]) -> String {
    let points = || lines.iter().flat_map(|line| &line.points);
    let first = points().map(|point| point.0).fold(f64::INFINITY, f64::min).log2().floor();
    let last = points().map(|point| point.0).fold(1.0, f64::max).log2().ceil().max(first + 1.0);
    let fastest = points().map(|point| point.1).fold(1.0, f64::max);
    let step = round_step(fastest);
    let steps = (fastest / step).ceil();
    let [left, right] = PLOT_EDGES;
    let across =
        |x: f64| format!("{:.2}%", left + (right - left) * (x.log2() - first) / (last - first));
    let down = |y: f64| (28.0 + PLOT_HEIGHT * (1.0 - y / (steps * step))).round();

    let mut body = format!(
        r#"<text class="small faint middle" x="{left}%" dx="-20" y="12">{unit}</text>
           <text class="small faint middle" x="50%" y="{}">{}</text> "#,
        down(0.0) + 40.0,
        escape(axis.title)
    );
    for gbs in (0..=steps as u32).map(|index| f64::from(index) * step) {
        body += &format!(
            r#"<line class="rule" x1="{left}%" x2="{right}%" y1="{0}" y2="{0}"/>
               <text class="small faint end" x="{left}%" dx="-6" y="{0}" dy="4">{1}</text> "#,
            down(gbs),
            number(gbs)
        );
    }
    for x in (first as i32..=last as i32).map(|power| 2f64.powi(power)) {
        body += &format!(
            r#"<text class="small faint middle" x="{}" y="{}">{}</text> "#,
            across(x),
            down(0.0) + 20.0,
            (axis.label)(x)
        );
    }
    let mut legend = down(0.0) + 44.0;
    for (index, Line { label, points }) in lines.iter().enumerate() {
        legend += TEXT_LINE as f64;
        body += &format!(
            r#"<text class="small" x="38" y="{legend}" dy="4">{}</text>
               <g class="curve curve{index}"> <line x2="30" y1="{legend}" y2="{legend}"/> "#,
            escape(label)
        );
        for pair in points.windows(2) {
            let [(x1, y1), (x2, y2)] = [pair[0], pair[1]].map(|(x, y)| (across(x), down(y)));
            body += &format!(r#"<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/> "#);
        }
        for &(x, y) in points.iter().filter(|_| index > 0) {
            body += &format!(r#"<circle cx="{}" cy="{}" r="3"/> "#, across(x), down(y));
        }
        body += "</g> ";
    }
    // For a reader who cannot see the curves: where each starts and ends.
    let told = lines.iter().filter_map(|Line { label, points }| {
        let [start, end] = [points.first()?, points.last()?]
            .map(|&(x, y)| format!("{} {unit} at {}", number(y.round()), (axis.label)(x)));
        Some(format!(" {label}: from {start} to {end}."))
    });
    svg(&told.fold(description.to_string(), |all, one| all + &one), legend + 8.0, &body)
}

pub fn svg(description: &str, height: f64, body: &str) -> String {
    let description = escape(description);
    format!(
        r#"<svg role="img" aria-label="{description}" width="100%" height="{height}">{body}</svg>"#
    )
}

/// 1, 2 or 5 times a power of ten, so that at most eight steps reach `most`.
fn round_step(most: f64) -> f64 {
    let power = 10f64.powf((most / 8.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    steps.into_iter().find(|step| most / step <= 8.0).unwrap_or(10.0 * power)
}
