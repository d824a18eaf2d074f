//! Tables of counts, from the simulator and from Nsight Compute.

use anyhow::{Context, Result};
use common::record::OLDER_CODE;
use common::record::profile::{COUNTERS, TIME_METRICS};

use crate::evidence::{Counts, Evidence};
use crate::html::{number, table};

/// What the simulator counts for each kernel.
pub fn counters(evidence: &Evidence, names: &[String]) -> Result<String> {
    let all = names.iter().map(|name| evidence.counts(name)).collect::<Result<Vec<_>>>()?;
    let mut columns = vec!["on the simulator", "sectors a load", "sectors a store"];
    if all.iter().any(|counts| counts.degree.is_some()) {
        columns.push("bank conflict");
    }
    let row = |(name, counts): (&String, &Counts)| {
        let sectors = |count: Option<f64>| count.map_or("–".into(), number);
        let conflict = match counts.degree {
            Some(degree) if degree > 1.0 => format!("{}-way", number(degree)),
            Some(_) => "none".into(),
            None => "–".into(),
        };
        let cells =
            [name.clone(), sectors(counts.load_sectors), sectors(counts.store_sectors), conflict];
        cells[..columns.len()].to_vec()
    };
    Ok(table(&columns, names.iter().zip(&all).map(row)))
}

/// The simulator's totals beside the hardware's.
pub fn agreement(evidence: &Evidence, name: &str) -> Result<String> {
    let (mut rows, mut title) = (Vec::new(), "Nsight Compute".to_string());
    let totals = evidence.counts(name)?.totals.named();
    for ((label, counted), metric) in totals.into_iter().zip(COUNTERS) {
        let (read, is_older) = evidence.metric(name, metric)?;
        if is_older {
            title = format!("Nsight Compute ({OLDER_CODE})");
        } else if read != counted as f64 {
            evidence
                .warn(format!("the simulator and Nsight Compute disagree on {label} of `{name}`"));
        }
        rows.push(vec![label.replace('_', " "), number(counted as f64), number(read)]);
    }
    Ok(table(&[name, "simulator", &title], rows))
}

/// One of the profiler's readings, by the label that `episodes profile` gives it.
pub fn reading(evidence: &Evidence, name: &str, label: &str) -> Result<f64> {
    let metric = TIME_METRICS.iter().find(|known| known.label == label).with_context(|| {
        let labels = TIME_METRICS.map(|known| known.label).join("; ");
        format!("no reading is called `{label}`; choose from: {labels}")
    })?;
    let (read, _) = evidence.metric(name, metric.name)?;
    Ok(read / metric.unit)
}

/// The profiler's readings, with a column for each kernel. No `labels` means all of them.
pub fn readings(
    evidence: &Evidence,
    names: &[String],
    labels: Option<Vec<String>>,
) -> Result<String> {
    let labels = labels.unwrap_or_else(|| TIME_METRICS.map(|known| known.label.into()).into());
    let row = |label: &String| {
        let cells = names.iter().map(|name| Ok(format!("{:.1}", reading(evidence, name, label)?)));
        [Ok(label.clone())].into_iter().chain(cells).collect::<Result<Vec<_>>>()
    };
    let mut columns = vec![format!("Nsight Compute, {}", evidence.profile.card.name)];
    for name in names {
        let (_, is_older) = evidence.metric(name, COUNTERS[0])?;
        columns.push(if is_older { format!("{name} ({OLDER_CODE})") } else { name.clone() });
    }
    let columns: Vec<_> = columns.iter().map(String::as_str).collect();
    Ok(table(&columns, labels.iter().map(row).collect::<Result<Vec<_>>>()?))
}
