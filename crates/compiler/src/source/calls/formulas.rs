//! Turns the host's arithmetic into the [`Formula`]s of one launch, which hold only whole numbers.

use launch::Operator::{Add, BitAnd, Divide, Equal, Less, Max, Min, Multiply, Remainder, Subtract};
use launch::{Formula, Known, Operator};

use super::number::{FIXED, Number, Size};
use crate::source::arithmetic::{self, Scalar};

/// The sizes that stay names. Every other is replaced by the file's own value.
pub struct Sizes(Vec<(Size, launch::Size)>);

impl Sizes {
    pub fn new(sizes: &[&Size]) -> Self {
        let mut named: Vec<(Size, launch::Size)> = Vec::new();
        for &size in sizes {
            if named.iter().any(|(known, _)| known.is(size)) {
                continue;
            }
            let mut name = size.label().to_string();
            while named.iter().any(|(_, known)| known.name == name) {
                name.push('\'');
            }
            let Size { value, is_open, .. } = *size;
            named.push((size.clone(), launch::Size { name, value, is_open }));
        }
        Self(named)
    }

    pub fn into_list(self) -> Vec<launch::Size> {
        self.0.into_iter().map(|(_, size)| size).collect()
    }

    /// The sizes that must keep the file's own value, because no formula can say what `number`
    /// does with them: the `n` of `1 << n`, or of `sqrt(n)`.
    pub fn needed_as_values(number: &Number) -> Vec<&Size> {
        let is_formula = Self::new(&number.sizes()).whole(number).is_some();
        if is_formula { Vec::new() } else { number.sizes() }
    }

    pub fn formula(&self, number: &Number) -> Known<Formula> {
        self.whole(number).ok_or_else(|| why_it_has_no_value(number))
    }

    fn name_of(&self, size: &Size) -> Option<&str> {
        self.0.iter().find(|(known, _)| known.is(size)).map(|(_, known)| &*known.name)
    }

    fn is_constant(&self, number: &Number) -> bool {
        number.sizes().iter().all(|size| self.name_of(size).is_none())
    }

    /// The number, rounded towards zero if it is a fraction.
    fn whole(&self, number: &Number) -> Option<Formula> {
        if self.is_constant(number) {
            return Some(Formula::Number(number.own_value()?.whole()));
        }
        let (operation, operands) = match number {
            Number::Constant(_) => return None,
            Number::Size(size) => {
                return Some(Formula::Size(self.name_of(size)?.to_owned().into()));
            }
            Number::Apply(..) if number.is_fraction() => {
                return self.ratio(number).map(|[above, below]| join(above, Divide, below));
            }
            Number::Apply(operation, operands) => (&**operation, &operands[..]),
        };
        match operands {
            _ if operation == FIXED => None,
            [cast] => self.whole(cast),
            [left, right] if matches!(operation, "&&" | "||") => {
                let operator = if operation == "&&" { Min } else { Max };
                Some(join(self.truth(left)?, operator, self.truth(right)?))
            }
            [left, right] if !left.is_fraction() && !right.is_fraction() => {
                binary(operation, self.whole(left)?, self.whole(right)?)
            }
            [test, yes, no] if self.is_constant(test) => {
                self.whole(if test.own_value()?.is_true() { yes } else { no })
            }
            [test, yes, no] if !test.is_fraction() => {
                let (yes, no) = (self.whole(yes)?, self.whole(no)?);
                let extra = join(self.truth(test)?, Multiply, join(yes, Subtract, no.clone()));
                Some(join(no, Add, extra))
            }
            _ => None,
        }
    }

    /// 1 or 0.
    fn truth(&self, test: &Number) -> Option<Formula> {
        let whole = self.whole(test)?;
        if test.is_test() { Some(whole) } else { binary("!=", whole, Formula::Number(0)) }
    }

    /// A fraction as one whole number over another. Sizes are taken to be positive.
    fn ratio(&self, number: &Number) -> Option<[Formula; 2]> {
        let over_one = |whole| Some([whole, Formula::Number(1)]);
        let times = |left: &Formula, right: &Formula| join(left.clone(), Multiply, right.clone());
        if !number.is_fraction() {
            return over_one(self.whole(number)?);
        }
        if self.is_constant(number) {
            let value = number.own_value()?.fraction();
            let below = [1.0, 2.0, 4.0].into_iter().find(|below| (value * below).fract() == 0.0)?;
            return Some([value * below, below].map(|it| Formula::Number(it as i64)));
        }
        let Number::Apply(operation, operands) = number else { return None };
        let operands: Vec<_> = operands.iter().map(|it| self.ratio(it)).collect::<Option<_>>()?;
        match (&**operation, &operands[..]) {
            ("double", [ratio]) => Some(ratio.clone()),
            ("floor", [[above, below]]) => over_one(join(above.clone(), Divide, below.clone())),
            ("ceil", [[above, below]]) => {
                let nearly_one = join(below.clone(), Subtract, Formula::Number(1));
                over_one(join(join(above.clone(), Add, nearly_one), Divide, below.clone()))
            }
            ("*", [[a, b], [c, d]]) => Some([times(a, c), times(b, d)]),
            ("/", [[a, b], [c, d]]) => Some([times(a, d), times(b, c)]),
            ("+" | "-" | "min" | "max", [[a, b], [c, d]]) => {
                Some([binary(operation, times(a, d), times(c, b))?, times(b, d)])
            }
            _ => None,
        }
        // Each step doubles the terms.
        .filter(|ratio| ratio.iter().all(|side| side.sizes().len() <= MOST_SIZES))
    }
}

const MOST_SIZES: usize = 64;

pub fn why_it_has_no_value(number: &Number) -> String {
    match number.sizes().iter().find(|size| size.value.is_none()) {
        Some(size) => format!("the file gives `{}` no value", size.label()),
        None => "the arithmetic overflows, or divides by zero".into(),
    }
}

fn binary(operator: &str, left: Formula, right: Formula) -> Option<Formula> {
    let not = |test| join(test, Equal, Formula::Number(0));
    let power_of_two = |exponent: &Formula| match exponent {
        Formula::Number(exponent) => {
            let power = arithmetic::binary("<<", Scalar::Whole(1), Scalar::Whole(*exponent))?;
            Some(Formula::Number(power.whole()))
        }
        _ => None,
    };
    Some(match operator {
        "+" => join(left, Add, right),
        "-" => join(left, Subtract, right),
        "*" => join(left, Multiply, right),
        "/" => join(left, Divide, right),
        "%" => join(left, Remainder, right),
        "&" => join(left, BitAnd, right),
        "min" => join(left, Min, right),
        "max" => join(left, Max, right),
        "<<" => join(left, Multiply, power_of_two(&right)?),
        ">>" => join(left, Divide, power_of_two(&right)?),
        "<" => join(left, Less, right),
        ">" => join(right, Less, left),
        "<=" => not(join(right, Less, left)),
        ">=" => not(join(left, Less, right)),
        "==" => join(left, Equal, right),
        "!=" => not(join(left, Equal, right)),

        _ => return None,
    })
}

/// Leaves out what changes nothing, since people will read the result.
fn join(left: Formula, operator: Operator, right: Formula) -> Formula {
    use Formula::Number;

    if let (Number(left), Number(right)) = (&left, &right)
        && let Some(result) = operator.apply(*left, *right)
    {
        return Number(result);
    }
    match (left, operator, right) {
        (kept, Add | Subtract, Number(0)) | (kept, Multiply | Divide, Number(1)) => kept,
        (Number(0), Add, kept) | (Number(1), Multiply, kept) => kept,
        // `n + 32 - 1` is `n + 31`.
        (Formula::Binary(Add, sum), Subtract, Number(less)) if matches!(sum[1], Number(_)) => {
            let [size, more] = *sum;
            join(size, Add, join(more, Subtract, Number(less)))
        }
        (left, _, right) => left.join(operator, right),
    }
}
