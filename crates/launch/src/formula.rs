//! A whole number that follows from the sizes of a launch, such as `(cols + 31) / 32`.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Shape;

/// A longer text is refused, which also bounds how deeply it can nest.
const LONGEST_TEXT: usize = 200;

/// Arithmetic on whole numbers and named sizes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Formula {
    /// A constant.
    Number(i64),
    /// The size with this name.
    Size(Cow<'static, str>),
    /// Two formulas and what joins them.
    Binary(Operator, Box<[Formula; 2]>),
}

/// What joins two formulas. Each works as it does in C.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, which rounds towards zero.
    Divide,
    /// `%`
    Remainder,
    /// The smaller of the two.
    Min,
    /// The larger of the two.
    Max,
    /// `<`, which gives 1 or 0.
    Less,
    /// `==`, which gives 1 or 0.
    Equal,
    /// `&`
    BitAnd,
}

impl Formula {
    /// The rows of the matrix.
    pub const ROWS: Self = Self::Size(Cow::Borrowed("rows"));
    /// Its columns.
    pub const COLS: Self = Self::Size(Cow::Borrowed("cols"));

    /// `self operator other`.
    pub fn join(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }

    /// Its value, given each size's. `None` if it lacks a size, overflows or divides by zero.
    pub fn evaluate(&self, size: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Size(name) => size(name),
            Self::Binary(operator, sides) => {
                operator.apply(sides[0].evaluate(size)?, sides[1].evaluate(size)?)
            }
        }
    }

    /// Its value where `rows` and `cols` are those of `shape`.
    pub fn at(&self, shape: Shape) -> Option<i64> {
        self.evaluate(&|name| match name {
            "rows" => shape.rows.try_into().ok(),
            "cols" => shape.cols.try_into().ok(),
            _ => None,
        })
    }

    /// The name of each size in it, as often as it appears.
    pub fn sizes(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Size(name) => vec![name],
            Self::Binary(_, sides) => sides.iter().flat_map(Self::sizes).collect(),
        }
    }
}

impl Operator {
    /// `None` if it overflows or divides by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
            Self::Less => Some((left < right).into()),
            Self::Equal => Some((left == right).into()),
            Self::BitAnd => Some(left & right),
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Min => "min",
            Self::Max => "max",
            Self::Less => "<",
            Self::Equal => "==",
            Self::BitAnd => "&",
        }
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let bracketed = |side: &Self| match side {
            Self::Binary(..) => format!("({side})"),
            _ => side.to_string(),
        };
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Size(name) => name.fmt(f),
            Self::Binary(operator @ (Operator::Min | Operator::Max), sides) => {
                write!(f, "{}({}, {})", operator.symbol(), sides[0], sides[1])
            }
            Self::Binary(operator, sides) => {
                write!(f, "{}{}{}", bracketed(&sides[0]), operator.symbol(), bracketed(&sides[1]))
            }
        }
    }
}

/// Reads whole numbers, `rows` and `cols`, joined by `+ - * / %`, `min(a, b)` and brackets.
impl FromStr for Formula {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = "write whole numbers, rows and cols with + - * / and brackets";
        Some(text).filter(|text| text.len() <= LONGEST_TEXT).and_then(parse).ok_or(advice.into())
    }
}

/// Splits the text at the last of the operators that bind least, outside any brackets.
fn parse(text: &str) -> Option<Formula> {
    use Operator::{Add, Divide, Multiply, Remainder, Subtract};

    let text = text.trim();
    for operators in [&[Add, Subtract][..], &[Multiply, Divide, Remainder]] {
        let mut depth = 0;
        for (at, letter) in text.char_indices().rev() {
            depth += i32::from(letter == ')') - i32::from(letter == '(');
            let operator = operators.iter().find(|it| it.symbol().starts_with(letter));
            if let (0, Some(&operator)) = (depth, operator) {
                return Some(parse(&text[..at])?.join(operator, parse(&text[at + 1..])?));
            }
        }
    }
    match text {
        "rows" => Some(Formula::ROWS),
        "cols" => Some(Formula::COLS),
        _ if text.starts_with("min(") => {
            let (left, right) = text["min(".len()..].strip_suffix(')')?.split_once(',')?;
            Some(parse(left)?.join(Operator::Min, parse(right)?))
        }
        _ => match text.strip_prefix('(') {
            Some(inner) => parse(inner.strip_suffix(')')?),
            None => text.parse().ok().map(Formula::Number),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_worked_out_as_in_c_and_read_as_they_are_printed() {
        let shape = Shape::new(10, 7);
        for (text, value) in [
            ("rows * cols + 2*rows", Some(90)),
            ("(cols + 3) / 4", Some(2)),
            ("rows - 2 - 3", Some(5)),
            ("rows / (cols - 7)", None),
            ("99999999999 * 99999999999", None),
        ] {
            let formula: Formula = text.parse().unwrap();
            assert_eq!(formula.at(shape), value, "{text}");
            assert_eq!(formula.to_string().parse(), Ok(formula));
        }
        for refused in ["", "n", "rows +", "(rows", "1.5", "é+"] {
            assert!(refused.parse::<Formula>().is_err(), "{refused}");
        }
    }
}
