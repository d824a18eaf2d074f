//! The two tables that are shown for each episode.

use anyhow::Result;
use simulator::Counters;

use super::Profiled;
use crate::record::OLDER_CODE;
use crate::record::profile::{COUNTED_SIDE, COUNTERS, Profile, TIME_METRICS};
use crate::{Sheet, Variant};

/// One episode's variants, each with what the simulator counted.
type Group = [(Profiled, Counters)];

/// The hardware's counters beside the simulator's. `origin` says where the profile comes from.
pub fn counters(group: &Group, profile: &Profile, origin: &str) -> Result<Sheet> {
    let (first, _) = group[0];
    let shape = first.shape_at(COUNTED_SIDE);
    let title = format!("{}: counters at {shape}, {origin}", first.episode.name());
    let mut sheet = Sheet::new(title, &["kernel", "counter", "Nsight Compute", "simulator"]);
    let (mut compared, mut equal) = (0, 0);
    for (Profiled { variant, .. }, counters) in group {
        let label = label(variant, profile)?;
        for ((name, simulated), metric) in counters.named().into_iter().zip(COUNTERS) {
            let launch = profile.launch_with(variant, metric)?;
            let hardware = launch.as_ref().map(|launch| launch.value.metrics[metric] as u64);
            // Other code has no reason to give the same count.
            if launch.is_some_and(|launch| !launch.is_of_older_code) {
                compared += 1;
                equal += usize::from(hardware == Some(simulated));
            }
            sheet.row([label.clone().into(), name.into(), hardware.into(), simulated.into()]);
        }
    }
    Ok(sheet.conclude(format!("{equal} of {compared} counters are equal.")))
}

/// What only the hardware can tell, with a column for each variant.
pub fn time(group: &Group, profile: &Profile, origin: &str) -> Result<Sheet> {
    let variants = || group.iter().map(|(one, _)| one.variant);
    let mut sheet = Sheet::new("", &["metric"]);
    for variant in variants() {
        sheet.columns.push(label(variant, profile)?);
    }
    let mut shape = None;
    for metric in TIME_METRICS {
        let mut cells = vec![metric.label.into()];
        for variant in variants() {
            let launch = profile.launch_with(variant, metric.name)?.map(|launch| launch.value);
            shape = shape.or(launch.map(|launch| launch.shape));
            cells.push(launch.map(|launch| launch.metrics[metric.name] / metric.unit).into());
        }
        sheet.row(cells);
    }
    let at = shape.map(|shape| format!(" at {shape}")).unwrap_or_default();
    sheet.title = format!("{}: where the time goes{at}, {origin}", group[0].0.episode.name());
    Ok(sheet.conclude("The simulator has no clock and no caches, so it has none of these."))
}

/// A variant's name, with a mark if the profile is from before an edit.
fn label(variant: &Variant, profile: &Profile) -> Result<String> {
    Ok(match profile.launch_with(variant, COUNTERS[0])? {
        Some(launch) if launch.is_of_older_code => {
            format!("{} (profile of {OLDER_CODE})", variant.name())
        }
        _ => variant.name().into(),
    })
}
