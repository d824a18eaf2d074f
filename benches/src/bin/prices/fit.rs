//! Reads timings, counts each launch's items afresh, and prints the prices that fit.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use benches::workload::{self, Workload};
use cuda_transpose::inspect::{Count, Trial, Trials};

use crate::model::{self, Item, Launch, Prices};
use crate::trials_of;

/// The launches of one workload that were timed, with their microseconds.
type Timed = Vec<(Trial, f32)>;

/// For DRAM and for L2: the launches of each workload.
type Workloads = [Vec<Vec<Launch>>; 2];

/// The items and the kernels that the timings have, which give each its number.
#[derive(Default)]
struct Names {
    items: Vec<Count>,
    kernels: BTreeMap<String, usize>,
}

pub fn run(timings: &[PathBuf], tests: &[PathBuf]) -> Result<()> {
    let mut names = Names::default();
    let mut load = |path: &PathBuf| {
        names.load(path).with_context(|| format!("cannot use the timings in {}", path.display()))
    };
    let loaded = timings.iter().chain(tests).map(&mut load).collect::<Result<Vec<_>>>()?;

    let item = |it: &Count| Item { resource: it.resource as usize, is_own: it.depends_on_kernel };
    let items = Vec::from_iter(names.items.iter().map(item));
    let mut fitted = Vec::new();
    for (memory, name) in ["DRAM", "L2"].into_iter().enumerate() {
        let workloads = loaded[..timings.len()].iter().flat_map(|it| &it[memory]);
        let workloads = Vec::from_iter(workloads.map(Vec::as_slice));
        ensure!(!workloads.is_empty(), "no workload is for {name}; time large ones and small ones");
        let prices = model::fit(&items, names.kernels.len(), &workloads);
        for (path, workloads) in timings.iter().chain(tests).zip(&loaded) {
            report(path, name, &prices, &workloads[memory]);
        }
        fitted.push(prices);
    }
    names.print(&fitted)
}

fn report(path: &Path, memory: &str, prices: &Prices, workloads: &[Vec<Launch>]) {
    let regrets = Vec::from_iter(workloads.iter().map(|launches| 100.0 * prices.regret(launches)));
    let Some(most) = regrets.iter().copied().reduce(f32::max) else { return };
    terminal::note(format_args!(
        "{}, {} launches of {} workloads for {memory}: the choice is {:.2}% slower than the best, \
         and at most {most:.1}%",
        path.display(),
        workloads.iter().map(Vec::len).sum::<usize>(),
        workloads.len(),
        regrets.iter().sum::<f32>() / regrets.len() as f32,
    ));
}

impl Names {
    fn load(&mut self, path: &Path) -> Result<Workloads> {
        let mut workloads = Workloads::default();
        for Timings { card, workload, times } in read(path)? {
            let timed = with_trials(&trials_of(&card, &workload)?, &times);
            let Some((first, _)) = timed.first() else { continue };
            self.items = first.counts().collect();
            let launches = timed.iter().map(|(trial, microseconds)| {
                let next = self.kernels.len();
                Launch {
                    kernel: *self.kernels.entry(trial.kernel()).or_insert(next),
                    amounts: trial.counts().map(|count| count.amount).collect(),
                    microseconds: *microseconds,
                }
            });
            workloads[usize::from(first.is_cached())].push(launches.collect());
        }
        Ok(workloads)
    }

    fn print(&self, fitted: &[Prices]) -> Result<()> {
        terminal::print("item,kernel,dram,l2")?;
        for (number, count) in self.items.iter().enumerate() {
            let own = self.kernels.iter().filter(|_| count.depends_on_kernel);
            let own = own.map(|(name, &kernel)| (name.as_str(), Some(kernel)));
            for (name, kernel) in [("", None)].into_iter().chain(own) {
                let [dram, l2] = [0, 1].map(|memory| fitted[memory].of(number, kernel));
                terminal::print(format_args!("{},{name},{dram:.3e},{l2:.3e}", count.item))?;
            }
        }
        Ok(())
    }
}

/// Those of one workload on one card.
struct Timings {
    card: String,
    workload: Workload,
    /// The microseconds of each launch, by its name.
    times: HashMap<String, f32>,
}

fn read(path: &Path) -> Result<Vec<Timings>> {
    let mut all: Vec<Timings> = Vec::new();
    let rows = csv::Reader::from_path(path)?.into_deserialize::<HashMap<String, String>>();
    for (workload, row) in workload::read(Some(path))?.into_iter().zip(rows) {
        let row = row?;
        let cell = |name| row.get(name).with_context(|| format!("it has no column `{name}`"));
        let microseconds: f32 = cell("microseconds")?.parse()?;
        ensure!(microseconds.is_normal() && microseconds > 0.0, "a time is {microseconds}");
        let (card, launch) = (cell("card")?.clone(), (cell("launch")?.clone(), microseconds));
        match all.last_mut() {
            Some(last) if last.workload == workload && last.card == card => {
                last.times.extend([launch])
            }
            _ => all.push(Timings { card, workload, times: HashMap::from([launch]) }),
        }
    }
    Ok(all)
}

/// A launch that today's library would not consider is left out.
fn with_trials(trials: &Trials, times: &HashMap<String, f32>) -> Timed {
    let mut all = trials.without_boxes();
    for shape in trials.shapes() {
        let launches = times.keys().filter(|name| name.starts_with(&shape.name)).count();
        let usual = if launches > 0 { trials.of_shape(&shape) } else { continue };
        all.extend(if launches > usual.len() { trials.variants(&usual[0]) } else { usual });
    }
    all.into_iter().filter_map(|trial| times.get(&trial.name).map(|&time| (trial, time))).collect()
}
