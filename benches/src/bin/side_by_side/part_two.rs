//! Part two, with each job at its one full size and beside its peers.

use anyhow::{Context, Result};
use common::gpu::Gpu;
use common::record::{HEADLINE_SIDE, Record};
use common::{Device, Shape, Sizes, Variant};
use terminal::Table;

use crate::python::Python;

pub fn measure(gpu: &'static Gpu) -> Result<Record> {
    let mut record = Record::new(gpu.card().clone());
    let mut python = Python::start();
    let mut variants = Vec::new();
    for episode in series::choose(Some(series::PART_TWO))? {
        variants.extend(crate::runnable(episode, gpu, &mut record)?);
    }

    let progress = terminal::progress(variants.len());
    for job in variants.chunk_by(|a, b| a.workload().peers() == b.workload().peers()) {
        let workload = job[0].workload();
        let shape = workload.size_at(HEADLINE_SIDE);
        if Sizes::of(job.iter().copied(), Device::Gpu(gpu))?.check(shape).is_err() {
            record.notes.push(format!("{shape} is left out: it does not fit in the free memory"));
            continue;
        }
        gpu.read_ceilings(job.iter().copied(), shape, &mut record.ceilings)?;
        for variant in job {
            progress.set_message(variant.name());
            record.add_variant(variant, shape, variant.time_on(gpu, shape)?)?;
            progress.inc(1);
        }
        for name in workload.peers() {
            progress.set_message(*name);
            add_peer(&mut record, &mut python, name, job[0], shape)?;
        }
        gpu.read_ceilings(job.iter().copied(), shape, &mut record.ceilings)?;
    }
    let through = python.ok().and_then(|mut python| python.through.take());
    record.notes.extend(through.map(|it| format!("All peers but CUB were called through {it}")));
    Ok(record)
}

/// Adds its time, or else a note of why there is none.
fn add_peer(
    record: &mut Record,
    python: &mut Result<Python>,
    name: &str,
    like: &Variant,
    shape: Shape,
) -> Result<()> {
    let (plan, workload) = (like.plan(shape)?, like.workload());
    match python.as_mut().map(|python| python.time(name, &plan, workload)) {
        Ok(Ok(timing)) => record.add_peer(name, &plan, workload, timing),
        Ok(Err(ref why)) | Err(&mut ref why) => {
            record.notes.push(format!("{name} is left out: {why:#}"))
        }
    }
    Ok(())
}

/// A row for each kernel and each peer, in the order in which they ran.
pub fn table(record: &Record) -> Result<Table> {
    let mut table = Table::new("<>>>><");
    table.header(["", "size", "µs", "speed", "%", "of"]);
    for speed in &record.results {
        let yardstick = speed.yardstick().context("a result has no yardstick")?;
        table.row([
            crate::label(record, speed)?,
            speed.shape.as_option(),
            format!("{:.1}", speed.timing.median_us),
            format!("{:.0} {}", speed.timing.rate(), speed.timing.unit()),
            record.percent(speed).map_or("-".into(), |percent| format!("{percent:.1}")),
            yardstick.name().into(),
        ]);
    }
    Ok(table)
}
