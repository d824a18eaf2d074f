//! A number of the host's, kept as the arithmetic that gives it from the program's sizes.

use std::rc::Rc;

use crate::source::arithmetic::{self, Scalar};

/// A few lines can double a formula again and again. One with more terms is not followed.
const MOST_TERMS: usize = 200;
/// The operation that gives its first operand. The others are the sizes that this came from.
pub const FIXED: &str = "fixed";

/// A whole number that everything else may be worked out from.
#[derive(Debug, Clone, PartialEq)]
pub struct Size {
    /// Tells it from other sizes, also where two variables get it: `argv[1]`.
    pub source: String,
    /// The variable that first got it.
    pub name: Option<String>,
    /// The file's own value for it.
    pub value: Option<i64>,
    /// Whether the program can be run with another value.
    pub is_open: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Number {
    Constant(Scalar),
    Size(Rc<Size>),
    /// A function of one number, an operator between two, or `?` with three.
    Apply(Rc<str>, Rc<[Number]>),
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self::Constant(Scalar::Whole(whole))
    }
}

impl Number {
    /// A size that comes from outside the file.
    pub fn open(source: String, name: Option<String>) -> Self {
        Self::Size(Size { source, name, value: None, is_open: true }.into())
    }

    /// Makes a size of a whole constant, and gives its name to a size that has none yet.
    pub fn named(self, name: &str) -> Self {
        let (source, name) = (name.into(), Some(name.into()));
        match self {
            Self::Constant(Scalar::Whole(value)) => {
                Self::Size(Size { source, name, value: Some(value), is_open: false }.into())
            }
            Self::Size(size) if size.name.is_none() => {
                Self::Size(Size { name, ..Size::clone(&size) }.into())
            }
            number => number,
        }
    }

    /// `None` if the result is too long, or is a constant that has no value.
    pub fn apply(operation: &str, operands: Vec<Self>) -> Option<Self> {
        let number = match (operation, &operands[..]) {
            ("?", [Self::Constant(test), yes, no]) => if test.is_true() { yes } else { no }.clone(),
            ("!=", [test, Self::Constant(Scalar::Whole(0))]) if test.is_test() => test.clone(),
            ("int", [whole]) if !whole.is_fraction() => whole.clone(),
            _ => Self::Apply(operation.into(), operands.into()),
        };
        if number.sizes().is_empty() {
            return number.own_value().map(Self::Constant);
        }
        if number.terms().count() <= MOST_TERMS {
            return Some(number);
        }
        // The value can still be had, as long as its sizes keep theirs.
        let mut operands = vec![Self::Constant(number.own_value()?)];
        for size in number.terms().filter(|term| matches!(term, Self::Size(_))) {
            operands.extend((!operands.contains(size)).then(|| size.clone()));
        }
        Some(Self::Apply(FIXED.into(), operands.into()))
            .filter(|it| it.terms().count() < MOST_TERMS)
    }

    pub fn with(self, operator: &str, right: Self) -> Option<Self> {
        Self::apply(operator, vec![self, right])
    }

    /// Its value when the program runs as the file has it.
    pub fn own_value(&self) -> Option<Scalar> {
        match self {
            Self::Constant(scalar) => Some(*scalar),
            Self::Size(size) => size.value.map(Scalar::Whole),
            Self::Apply(operation, operands) if &**operation == FIXED => operands[0].own_value(),
            Self::Apply(operation, operands) => match &operands[..] {
                [argument] => arithmetic::function(operation, argument.own_value()?),
                [left, right] => {
                    arithmetic::binary(operation, left.own_value()?, right.own_value()?)
                }
                [test, yes, no] => if test.own_value()?.is_true() { yes } else { no }.own_value(),
                _ => None,
            },
        }
    }

    /// Its value, if the program cannot be run with another.
    pub fn only_value(&self) -> Option<Scalar> {
        self.own_value().filter(|_| self.sizes().iter().all(|size| !size.is_open))
    }

    /// Whether it can only be 1 or 0.
    pub fn is_test(&self) -> bool {
        matches!(self, Self::Apply(operator, _) if arithmetic::is_test(operator))
    }

    /// Whether its type is `float` or `double`.
    pub fn is_fraction(&self) -> bool {
        match self {
            Self::Constant(scalar) => matches!(scalar, Scalar::Fraction(_)),
            Self::Size(_) => false,
            Self::Apply(operation, operands) => match (&**operation, &operands[..]) {
                ("int", _) => false,
                (FIXED, [value, ..]) => value.is_fraction(),
                (test, _) if arithmetic::is_test(test) => false,
                ("pow", _) | (_, [_]) => true,
                (_, [.., left, right]) => left.is_fraction() || right.is_fraction(),
                _ => false,
            },
        }
    }

    /// Each size in it, as often as it appears.
    pub fn sizes(&self) -> Vec<&Size> {
        let sizes = self.terms().filter_map(|term| match term {
            Self::Size(size) => Some(&**size),
            _ => None,
        });
        sizes.collect()
    }

    fn terms(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            waiting.pop().inspect(|term| {
                if let Self::Apply(_, operands) = term {
                    waiting.extend(operands.iter().rev());
                }
            })
        })
    }
}

impl Size {
    pub fn is(&self, other: &Self) -> bool {
        (&self.source, self.value) == (&other.source, other.value)
    }

    /// What to call it in a message or a formula.
    pub fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.source)
    }
}
