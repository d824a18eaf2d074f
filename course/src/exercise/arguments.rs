//! An exercise's `args`: the items of `episodes check --args`, with formulas for their numbers.

use anyhow::{Context, Result, anyhow};
use launch::{Item, Shape};

/// The item that `text` stands for at one size, such as `in[300]` for `in[3 * cols]`.
pub(super) fn item(text: &str, shape: Shape) -> Result<Item> {
    let plain = match text.trim().strip_suffix(']').and_then(|text| text.split_once('[')) {
        Some((role, count)) => value(count, shape).map(|count| format!("{role}[{count}]")),
        None if text.parse::<Item>().is_ok() => Some(text.into()),
        None => value(text, shape).map(|number| number.to_string()),
    };
    let plain = plain.with_context(|| {
        format!(
            "`{text}` is no argument; give in, out or zeros, with or without [ELEMENTS], or a \
             number. A number may be a formula of rows and cols with + and *, as in `3 * cols + 1`"
        )
    })?;
    plain.parse().map_err(|advice| anyhow!("`{text}` is no argument; {advice}"))
}

/// A sum of products.
fn value(formula: &str, shape: Shape) -> Option<usize> {
    let factor = |word: &str| match word.trim() {
        "rows" => Some(shape.rows),
        "cols" => Some(shape.cols),
        number => number.parse().ok(),
    };
    let product =
        |term: &str| term.split('*').try_fold(1usize, |all, word| all.checked_mul(factor(word)?));
    formula.split('+').try_fold(0usize, |sum, term| sum.checked_add(product(term)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_worked_out_and_all_else_is_kept_or_refused() {
        let at = |text| item(text, Shape::new(10, 7)).ok().map(|item| item.to_string());
        assert_eq!(at("in[rows * cols + 2*rows]").unwrap(), "in[90]");
        assert_eq!(at("cols + 8").unwrap(), "cols+8");
        for kept in ["out", "zeros[1]", "rows", "-0.5"] {
            assert_eq!(at(kept).unwrap(), kept);
        }
        for refused in ["in[n]", "in[0]", "input", ""] {
            assert_eq!(at(refused), None, "{refused}");
        }
    }
}
