//! The README's headline figures are the recorded ones.

use common::Shape;
use common::record::{HEADLINE_SIDE, Record};

const README: &str = include_str!("../../README.md");

#[test]
fn the_table_is_the_recorded_h100s() {
    let (record, shape) = (Record::h100().unwrap(), Shape::square(HEADLINE_SIDE));
    let table = README.lines().skip_while(|line| !line.starts_with("| episode |")).skip(2);
    let rows: Vec<_> = table.take_while(|line| line.starts_with('|')).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let mut speeds = record.results.iter();
        let speed = speeds.find(|speed| speed.variant == cells[2] && speed.shape == shape).unwrap();
        let percent = record.ceiling_of(speed).unwrap().percent(&speed.timing);
        assert_eq!(cells[3..5], [format!("{:.0}", speed.timing.gbs), format!("{percent:.1}")]);
    }
}

/// For each workload, the library's score and the best peer's.
fn scores(csv: &str) -> Vec<(f64, f64)> {
    let row = |line: &str| {
        let mut scores: Vec<f64> =
            line.split(',').skip(5).filter_map(|cell| cell.parse().ok()).collect();
        (scores.pop().unwrap(), scores.into_iter().fold(0.0, f64::max))
    };
    csv.lines().skip(1).map(row).collect()
}

#[test]
fn the_librarys_figures_are_the_scoreboards() {
    for (what, csv) in [
        ("transposes, H100", include_str!("../scoreboards/h100.csv")),
        ("permutations, H100", include_str!("../scoreboards/h100-permutations.csv")),
        ("transposes, H200", include_str!("../scoreboards/h200.csv")),
    ] {
        let scores = scores(csv);
        let count = scores.len();
        let mean = (scores.iter().map(|(ours, _)| ours.ln()).sum::<f64>() / count as f64).exp();
        let worst = scores.iter().map(|&(ours, _)| ours).fold(f64::MAX, f64::min);
        let behind = scores.iter().map(|(ours, best)| best - ours).fold(0.0, f64::max);
        let row = format!("| {count} {what} | {mean:.1} | {worst:.1} | {behind:.1} |");
        assert!(README.contains(&row), "the README should say: {row}");
    }
}
