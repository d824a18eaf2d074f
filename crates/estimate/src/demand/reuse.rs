//! How many other lines a block has used since it last used a line.
//!
//! A cache gives each line a whole place, even if only one of its bytes is wanted. So when every
//! thread walks along a row of its own, the places can run out although few bytes have gone by.

use rustc_hash::FxHashMap;

/// For each line of a sequence, the number of different lines since its last use, if it had one.
pub(super) fn distances(lines: &[u64]) -> Vec<Option<u32>> {
    let mut last_uses = FxHashMap::default();
    let mut is_a_last_use = Counts(vec![0; lines.len() + 1]);
    let distance = |(now, &line): (usize, &u64)| {
        let distance = last_uses.insert(line, now).map(|before| {
            is_a_last_use.add(before, -1);
            (is_a_last_use.before(now) - is_a_last_use.before(before)) as u32
        });
        is_a_last_use.add(now, 1);
        distance
    };
    lines.iter().enumerate().map(distance).collect()
}

/// The chance that a cache with this many places has lost a line by then. The warps of an SM drift
/// apart, so there is no sharp edge.
pub(super) fn chance_of_loss(distance: Option<u32>, places: f64) -> f64 {
    distance.map_or(0.0, |distance| (1.0 - places / f64::from(distance)).max(0.0))
}

/// A Fenwick tree: a list of counts in which a change, and the sum up to a place, are both quick.
struct Counts(Vec<i32>);

impl Counts {
    fn add(&mut self, index: usize, amount: i32) {
        let mut node = index + 1;
        while node < self.0.len() {
            self.0[node] += amount;
            node += 1 << node.trailing_zeros();
        }
    }

    fn before(&self, index: usize) -> i32 {
        let (mut node, mut sum) = (index, 0);
        while node > 0 {
            sum += self.0[node];
            node &= node - 1;
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_that_is_used_twice_in_between_counts_once() {
        let found = super::distances(&[7, 8, 9, 8, 7, 7, 9]);
        assert_eq!(found, [None, None, None, Some(1), Some(2), Some(0), Some(2)]);
    }
}
