//! Finds prices by gradient descent. They should guess the ratios between the times of one
//! workload's launches, above all of its quickest, and choose one of those.

use cuda_transpose::inspect::{Resource, SHARPNESS};

const STEPS: i32 = 500;
const FIRST_STEP_SIZE: f32 = 0.1;
/// Errors are in the logarithm of the time. Past this one, they pull only a little harder.
const USUAL_ERROR: f32 = 0.02;
/// A launch counts half if it both is and looks slower than the best by this much.
const HALF_WEIGHT_AT: f32 = 0.08;
/// How much it counts that a workload's guesses are all too high, or all too low.
const WEIGHT_OF_LEVEL: f32 = 0.1;
/// The choice of a launch is made soft, so that it has a gradient: one that looks slower by this
/// much is chosen `e` times less often.
const SOFTNESS: f32 = 0.01;
const WEIGHT_OF_CHOICE: f32 = 1.0;
/// Pulls a kernel's own price to that of all kernels, which matters where it has few timings.
const WEIGHT_OF_OWN_PRICE: f32 = 0.003;

pub struct Item {
    /// The number of the `Resource` that it keeps busy.
    pub resource: usize,
    /// Whether each kernel has its own price.
    pub is_own: bool,
}

pub struct Launch {
    pub kernel: usize,
    /// Of each item.
    pub amounts: Vec<f32>,
    pub microseconds: f32,
}

pub struct Prices {
    resources: Vec<usize>,
    /// Logarithms, so that no price falls below 0. A row for each kernel has a factor for each
    /// item, and the last row has the prices that those multiply.
    logarithms: Vec<Vec<f32>>,
}

pub fn fit(items: &[Item], kernels: usize, workloads: &[&[Launch]]) -> Prices {
    let mut prices = Prices::at_first(items, kernels, workloads);
    // This is Adam: each step follows the gradient's recent mean, divided by its recent size.
    let mut moments = vec![vec![(0.0f32, 0.0f32); items.len()]; kernels + 1];
    for step in 1..=STEPS {
        let gradient = prices.gradient(items, workloads);
        let size = FIRST_STEP_SIZE * (1.0 - step as f32 / STEPS as f32);
        let slopes = gradient.iter().flatten().zip(moments.iter_mut().flatten());
        for (value, (slope, (mean, square))) in prices.logarithms.iter_mut().flatten().zip(slopes) {
            *mean += 0.1 * (slope - *mean);
            *square += 0.02 * (slope * slope - *square);
            let usual = (*square / (1.0 - 0.98f32.powi(step))).sqrt();
            *value -= size * *mean / (1.0 - 0.9f32.powi(step)) / (usual + 1e-6);
        }
    }
    prices
}

impl Prices {
    /// A resource's items share its time evenly. The busiest is the memory, with plain bytes.
    fn at_first(items: &[Item], kernels: usize, workloads: &[&[Launch]]) -> Self {
        let logarithm = |(number, item): (usize, &Item)| {
            let rates =
                workloads.iter().copied().flatten().map(|it| it.amounts[number] / it.microseconds);
            let rates = Vec::from_iter(rates.filter(|&rate| rate > 0.0));
            let mean_rate = (rates.iter().sum::<f32>() / rates.len() as f32).max(f32::MIN_POSITIVE);
            let sharers = items.iter().filter(|it| it.resource == item.resource).count() as f32;
            let share = match item.resource {
                resource if resource == Resource::Once as usize => 0.1 / sharers,
                resource if resource == Resource::Memory as usize && item.is_own => 0.5,
                resource if resource == Resource::Memory as usize => 0.3 / sharers,
                _ => 0.6 / sharers,
            };
            if rates.is_empty() { f32::NEG_INFINITY } else { (share / mean_rate).ln() }
        };
        let mut logarithms = vec![vec![0.0; items.len()]; kernels];
        logarithms.push(items.iter().enumerate().map(logarithm).collect());
        Self { resources: items.iter().map(|item| item.resource).collect(), logarithms }
    }

    /// An item's price for one kernel, or for those that have none of their own.
    pub fn of(&self, item: usize, kernel: Option<usize>) -> f32 {
        let own = kernel.map_or(0.0, |kernel| self.logarithms[kernel][item]);
        (self.logarithms[self.logarithms.len() - 1][item] + own).exp()
    }

    /// For each kernel and item.
    fn table(&self) -> Vec<Vec<f32>> {
        let row = |kernel| (0..self.resources.len()).map(|it| self.of(it, Some(kernel))).collect();
        (0..self.logarithms.len() - 1).map(row).collect()
    }

    /// The logarithm of the library's guess, and how it grows with the time of each resource.
    fn guess(&self, table: &[Vec<f32>], launch: &Launch) -> (f32, [f32; Resource::COUNT]) {
        let mut times = [0.0; Resource::COUNT];
        let costs = launch.amounts.iter().zip(&table[launch.kernel]);
        for (&resource, (amount, price)) in self.resources.iter().zip(costs) {
            times[resource] += amount * price;
        }
        let [once, at_the_same_time @ ..] = times;
        let powers: f32 = at_the_same_time.iter().map(|time| time.powi(SHARPNESS)).sum();
        let busiest = powers.powf(1.0 / SHARPNESS as f32);
        let mut growth = times.map(|time| (time / busiest).powi(SHARPNESS - 1) / (once + busiest));
        growth[Resource::Once as usize] = 1.0 / (once + busiest);
        ((once + busiest).ln(), growth)
    }

    /// How the loss grows with each logarithm.
    fn gradient(&self, items: &[Item], workloads: &[&[Launch]]) -> Vec<Vec<f32>> {
        let table = self.table();
        let mut by_kernel = vec![vec![0.0; items.len()]; table.len()];
        for launches in workloads {
            let guesses = Vec::from_iter(launches.iter().map(|it| self.guess(&table, it)));
            let slopes = slopes(launches, &Vec::from_iter(guesses.iter().map(|guess| guess.0)));
            for ((launch, (_, growth)), slope) in launches.iter().zip(guesses).zip(slopes) {
                let sums = by_kernel[launch.kernel].iter_mut().zip(&self.resources);
                for ((sum, &resource), amount) in sums.zip(&launch.amounts) {
                    *sum += slope * growth[resource] * amount;
                }
            }
        }
        let mut shared = vec![0.0; items.len()];
        for (kernel, sums) in by_kernel.iter_mut().enumerate() {
            for (number, sum) in sums.iter_mut().enumerate() {
                let slope = *sum * table[kernel][number];
                shared[number] += slope;
                let pull = WEIGHT_OF_OWN_PRICE * self.logarithms[kernel][number];
                *sum = if items[number].is_own { slope + pull } else { 0.0 };
            }
        }
        by_kernel.push(shared);
        by_kernel
    }

    /// By how much the launch that looks quickest is slower than the best.
    pub fn regret(&self, launches: &[Launch]) -> f32 {
        let table = self.table();
        let guessed = launches.iter().map(|it| (self.guess(&table, it).0, it.microseconds));
        let chosen = guessed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, time)| time);
        chosen / least(launches.iter().map(|it| it.microseconds)) - 1.0
    }
}

/// How one workload's loss grows with the logarithm of each guess.
fn slopes(launches: &[Launch], guesses: &[f32]) -> Vec<f32> {
    let times = Vec::from_iter(launches.iter().map(|launch| launch.microseconds.ln()));
    let (best, quickest_guess) = (least(times.iter().copied()), least(guesses.iter().copied()));
    let weight = |(time, guess): (&f32, &f32)| {
        let behind = (time - best).min(guess - quickest_guess);
        1.0 / (1.0 + (behind / HALF_WEIGHT_AT).powi(2))
    };
    let weights = shares(times.iter().zip(guesses).map(weight));
    let chances = shares(guesses.iter().map(|guess| ((quickest_guess - guess) / SOFTNESS).exp()));
    let mean = |values: &[f32], by: &[f32]| values.iter().zip(by).map(|(a, b)| a * b).sum::<f32>();

    let level = mean(guesses, &weights) - mean(&times, &weights);
    let pull = |(guess, time): (&f32, &f32)| ((guess - time - level) / USUAL_ERROR).asinh();
    let pulls = Vec::from_iter(guesses.iter().zip(&times).map(pull));
    let of_all = WEIGHT_OF_LEVEL * (level / USUAL_ERROR).asinh() - mean(&pulls, &weights);
    // The choice should fall on each launch about as often as its true time deserves.
    let deserved = shares(times.iter().map(|time| ((best - time) / SOFTNESS).exp()));
    let slope = |at: usize| {
        weights[at] * (pulls[at] + of_all) + WEIGHT_OF_CHOICE * (deserved[at] - chances[at])
    };
    (0..launches.len()).map(slope).collect()
}

fn least(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(f32::INFINITY, f32::min)
}

/// The same values, scaled to add up to 1.
fn shares(values: impl Iterator<Item = f32> + Clone) -> Vec<f32> {
    let sum: f32 = values.clone().sum();
    values.map(|value| value / sum).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_prices_that_made_the_times() {
        let item = |is_own| Item { resource: Resource::Memory as usize, is_own };
        // The second item costs 5. The first costs 2 in one kernel, and 3 in the other.
        let launch = |number: usize| {
            let (kernel, amounts) =
                (number % 2, vec![(10 + number % 7) as f32, (number % 5) as f32]);
            let microseconds = amounts[0] * (2 + kernel) as f32 + amounts[1] * 5.0;
            Launch { kernel, amounts, microseconds }
        };
        let launches = Vec::from_iter((0..80).map(launch));
        let workloads = Vec::from_iter(launches.chunks(4));
        let prices = fit(&[item(true), item(false)], 2, &workloads);
        for (item, kernel, price) in [(0, Some(0), 2.0), (0, Some(1), 3.0), (1, None, 5.0)] {
            let found = prices.of(item, kernel);
            assert!((found / price - 1.0).abs() < 0.1, "{found} for {price}");
        }
        assert!(workloads.iter().all(|launches| prices.regret(launches) < 0.02));
    }
}
