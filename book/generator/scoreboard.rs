//! The library against its peers, from `benches/scoreboards`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use benches::fingerprint::OlderRows;
use serde::Serialize;

use crate::chart::{self, Bar};
use crate::evidence::Evidence;
use crate::html::figure;

/// Each peer's column, and its name in prose.
const PEERS: [(&str, &str); 6] = [
    ("cublas", "cuBLAS"),
    ("torch", "PyTorch"),
    ("torch_compile", "torch.compile"),
    ("cupy", "CuPy"),
    ("jax", "JAX"),
    ("cutensor", "cuTENSOR"),
];

/// One run on one card. Every score is in percent of that run's ceiling.
#[derive(Serialize)]
pub struct Board {
    card: String,
    date: String,
    rows: Vec<Workload>,
    /// Whether any row is of older code.
    older: bool,
    /// Whether some peers' figures were kept from an earlier run.
    kept: bool,
    /// The library, the best peer of each row, and then each peer.
    summaries: Vec<Summary>,
}

#[derive(Serialize)]
struct Workload {
    label: String,
    ours: f64,
    /// Whether the kernel that made this figure has been edited since.
    older: bool,
    peers: BTreeMap<&'static str, f64>,
    best: Option<Score>,
    /// The points by which the library beats the best peer.
    lead: Option<f64>,
}

#[derive(Serialize)]
struct Score {
    name: &'static str,
    percent: f64,
}

#[derive(Serialize)]
struct Summary {
    name: &'static str,
    workloads: usize,
    mean: f64,
    /// A tenth of the workloads are below this.
    tenth: f64,
    worst: f64,
}

impl Board {
    /// Reads `name.csv`, and the card from the JSON beside it.
    pub fn load(evidence: &Evidence, name: &str) -> Result<Self> {
        let path = evidence.root.join("benches/scoreboards").join(format!("{name}.csv"));
        let read = || {
            let about: serde_json::Value =
                serde_json::from_str(&fs::read_to_string(path.with_extension("json"))?)?;
            let text = |at| about.pointer(at).and_then(|text| text.as_str()).map(String::from);
            let (mut rows, older) = (Vec::new(), OlderRows::of(&about)?);
            for (number, cells) in csv::Reader::from_path(&path)?.deserialize().enumerate() {
                rows.extend(Workload::of(&cells?, older.contains(number))?);
            }
            ensure!(!rows.is_empty(), "it has no results");
            let older = rows.iter().any(|row| row.older);
            if older {
                evidence.older(format!("the scoreboard “{name}”"));
            }
            Ok(Self {
                older,
                kept: about.get("kept").is_some(),
                card: text("/card/name").context("its JSON names no card")?,
                date: text("/date").context("its JSON has no date")?,
                summaries: summarize(&rows),
                rows,
            })
        };
        read().with_context(|| format!("cannot use {} and the .json beside it", path.display()))
    }

    /// For each workload, the library's bar over the best peer's, if one ran.
    pub fn chart(&self) -> String {
        let all_are_older = self.rows.iter().all(|row| row.older);
        let bar = |Workload { label, ours, best, older, .. }: &Workload| Bar {
            label: if *older && !all_are_older { format!("{label} †") } else { label.clone() },
            value: best.as_ref().map_or(format!("{ours:.1}"), |Score { name, percent }| {
                format!("{ours:.1} · {name} {percent:.1}")
            }),
            lengths: [(*ours, "now")]
                .into_iter()
                .chain(best.as_ref().map(|best| (best.percent, "before")))
                .collect(),
        };
        let bars: Vec<_> = self.rows.iter().map(bar).collect();
        let peers: BTreeSet<_> = self.rows.iter().flat_map(|row| row.peers.keys()).collect();
        let shown = match Vec::from_iter(peers)[..] {
            [] => "The library, with no peer measured,".into(),
            [peer] => format!("The library (upper bar) and {peer} where it ran (lower bar),"),
            _ => "The library (upper bar) and the best peer measured on each workload (lower bar),"
                .into(),
        };
        let (card, date) = (&self.card, &self.date);
        let age = match (all_are_older, self.older) {
            (true, _) => " These figures are of older code.",
            (false, true) => " A † marks a figure of older code.",
            (false, false) => "",
        };
        let caption =
            format!("{shown} in percent of the ceiling. Measured on the {card}, on {date}.{age}");
        figure("chart", &chart::bars("the ceiling", &bars), &caption)
    }
}

/// The names of all recorded scoreboards.
pub fn names(evidence: &Evidence) -> Result<Vec<String>> {
    let files = crate::evidence::files(&evidence.root.join("benches/scoreboards"), "csv")?;
    Ok(files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.into())).collect())
}

impl Workload {
    /// `None` for a workload that did not fit on the card.
    fn of(cells: &BTreeMap<String, String>, older: bool) -> Result<Option<Self>> {
        let text =
            |column: &str| cells.get(column).map(|text| text.trim()).filter(|it| !it.is_empty());
        let score = |column| {
            let score = text(column).map(str::parse::<f64>).transpose();
            score.with_context(|| format!("a row's `{column}` is not a number"))
        };
        let Some(ours) = score("ours")? else { return Ok(None) };
        let mut peers = BTreeMap::new();
        for (column, name) in PEERS {
            peers.extend(score(column)?.map(|score| (name, score)));
        }

        let needed = |column| text(column).with_context(|| format!("a row has no `{column}`"));
        let what = match (text("name"), text("axes")) {
            (Some(name), Some(_)) => name.into(),
            (None, Some(axes)) => format!("{} to {axes}", needed("shape")?),
            (_, None) => {
                let batch = text("batch").filter(|&batch| batch != "1");
                let batch = batch.map_or(String::new(), |batch| format!("{batch} of "));
                let place = if text("in_place") == Some("yes") { " in place" } else { "" };
                format!("{batch}{} x {}{place}", needed("rows")?, needed("cols")?)
            }
        };
        let label = match text("cast") {
            Some(cast) => format!("{what}, {cast}"),
            None => format!("{what}, {} B", needed("bytes")?),
        };
        let best = peers.iter().max_by(|a, b| a.1.total_cmp(b.1));
        let best = best.map(|(&name, &percent)| Score { name, percent });
        let lead = best.as_ref().map(|best| ours - best.percent);
        Ok(Some(Self { label, ours, older, peers, best, lead }))
    }
}

fn summarize(rows: &[Workload]) -> Vec<Summary> {
    let summary = |name, score: &dyn Fn(&Workload) -> Option<f64>| {
        let mut scores: Vec<_> = rows.iter().filter_map(score).collect();
        scores.sort_by(f64::total_cmp);
        let (worst, tenth) = (*scores.first()?, scores[scores.len() / 10]);
        let mean = (scores.iter().map(|score| score.ln()).sum::<f64>() / scores.len() as f64).exp();
        Some(Summary { name, workloads: scores.len(), mean, tenth, worst })
    };
    let ours = summary("this library", &|row| Some(row.ours));
    let best = summary("the best peer on each", &|row| Some(row.best.as_ref()?.percent));
    let peers = PEERS.map(|(_, name)| summary(name, &|row| row.peers.get(name).copied()));
    [ours, best].into_iter().chain(peers).flatten().collect()
}
