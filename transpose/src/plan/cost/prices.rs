//! Reads `prices.csv`, which has the microseconds that each item costs. They were not measured one
//! by one, but fitted all together to timed launches. The crate's README has the commands.

use std::sync::LazyLock;

use super::Item;
use crate::plan::{Family, Kernel};
use crate::problem::ELEMENT_BYTES;

const FAMILIES: usize = Family::CastTo4 as usize + 1;

type Prices = [f32; Item::ALL.len()];
/// For each family and size of element: the prices for DRAM, and those for L2.
type Table = [[[Prices; 2]; ELEMENT_BYTES.len()]; FAMILIES];

/// Its lines have an item, a kernel and the two prices. One with no kernel holds for all kernels,
/// unless a later line says otherwise.
const FITTED: &str = include_str!("prices.csv");
static TABLE: LazyLock<Table> = LazyLock::new(|| parse(FITTED).expect("the file is generated"));

pub fn of(kernel: Kernel, is_cached: bool) -> &'static Prices {
    &TABLE[kernel.family as usize][kernel.element_bytes.ilog2() as usize][usize::from(is_cached)]
}

fn parse(text: &str) -> Option<Table> {
    let mut table = [[[[0.0; Item::ALL.len()]; 2]; ELEMENT_BYTES.len()]; FAMILIES];
    for line in text.lines().skip(1) {
        let mut cells = line.split(',');
        let (item, symbol) = (cells.next()?, cells.next()?);
        let item = Item::ALL.into_iter().position(|it| it.name() == item)?;
        let prices: [f32; 2] = [cells.next()?.parse().ok()?, cells.next()?.parse().ok()?];
        let set = |[for_dram, for_l2]: &mut [Prices; 2]| [for_dram[item], for_l2[item]] = prices;
        match symbol.rsplit_once('_') {
            None => table.iter_mut().flatten().for_each(set),
            Some((name, bytes)) => {
                let family = Family::all().find(|family| family.name() == name)?;
                set(&mut table[family as usize][bytes.parse::<usize>().ok()?.ilog2() as usize]);
            }
        }
    }
    Some(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_has_a_price() {
        for item in Item::ALL {
            let start = format!("{},,", item.name());
            assert!(FITTED.lines().any(|line| line.starts_with(&start)), "fit the prices again");
        }
        assert!(parse(FITTED).is_some());
    }
}
