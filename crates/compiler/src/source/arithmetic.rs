//! C's arithmetic on constants.

/// Every integer type counts as 64 bits with a sign, and `float` as `double`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar {
    Whole(i64),
    Fraction(f64),
}

use Scalar::{Fraction, Whole};

impl Scalar {
    pub fn is_true(self) -> bool {
        self.fraction() != 0.0
    }

    pub fn fraction(self) -> f64 {
        match self {
            Whole(whole) => whole as f64,
            Fraction(fraction) => fraction,
        }
    }

    /// As a cast to an integer gives it.
    pub fn whole(self) -> i64 {
        match self {
            Whole(whole) => whole,
            Fraction(fraction) => fraction as i64,
        }
    }
}

/// The value of a literal such as `0x20u`, `1e6` or `true`.
pub fn literal(text: &str) -> Option<Scalar> {
    let text = text.replace(['\'', ' '], "").to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let whole = |digits, radix| i64::from_str_radix(digits, radix).ok().map(Whole);
    match digits.as_bytes() {
        b"true" => Some(Whole(1)),
        b"false" => Some(Whole(0)),
        [b'0', b'x', ..] => whole(&digits[2..], 16),
        [b'0', b'b', ..] => whole(&digits[2..], 2),
        [b'0'..=b'9' | b'.' | b'-', ..] if digits.contains(['.', 'e']) => {
            digits.trim_end_matches('f').parse().ok().map(Fraction)
        }
        [b'0', ..] => whole(digits, 8),
        _ => whole(digits, 10),
    }
}

/// The operator and the left side that do the work of a unary operator: `-x` is `0 - x`.
pub fn as_binary(unary: &str) -> Option<(&'static str, Scalar)> {
    Some(match unary {
        "+" => ("+", Whole(0)),
        "-" => ("-", Whole(0)),
        "~" => ("-", Whole(-1)),
        "!" | "not" => ("==", Whole(0)),
        _ => return None,
    })
}

/// Whether an operator gives true or false.
pub fn is_test(operator: &str) -> bool {
    matches!(operator, "<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||")
}

/// `None` if it overflows or divides by zero. `min`, `max` and `pow` count as operators.
pub fn binary(operator: &str, left: Scalar, right: Scalar) -> Option<Scalar> {
    let (a, b) = (left.fraction(), right.fraction());
    let truth = |holds: bool| Some(Whole(holds.into()));
    match (operator, left, right) {
        ("<", ..) => truth(a < b),
        (">", ..) => truth(a > b),
        ("<=", ..) => truth(a <= b),
        (">=", ..) => truth(a >= b),
        ("==", ..) => truth(a == b),
        ("!=", ..) => truth(a != b),
        ("&&", ..) => truth(left.is_true() && right.is_true()),
        ("||", ..) => truth(left.is_true() || right.is_true()),
        ("pow", ..) => Some(Fraction(a.powf(b))),
        (_, Whole(left), Whole(right)) => on_wholes(operator, left, right).map(Whole),
        ("+", ..) => Some(Fraction(a + b)),
        ("-", ..) => Some(Fraction(a - b)),
        ("*", ..) => Some(Fraction(a * b)),
        ("/", ..) if b != 0.0 => Some(Fraction(a / b)),
        ("min", ..) => Some(Fraction(a.min(b))),
        ("max", ..) => Some(Fraction(a.max(b))),
        _ => None,
    }
}

fn on_wholes(operator: &str, left: i64, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "<<" => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        "&" => Some(left & right),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "min" => Some(left.min(right)),
        "max" => Some(left.max(right)),
        _ => None,
    }
}

/// A function of one number from `math.h`, or a cast: to `int`, or to `double`.
pub fn function(name: &str, argument: Scalar) -> Option<Scalar> {
    let work: fn(f64) -> f64 = match name {
        "int" => return Some(Whole(argument.whole())),
        "double" => |it| it,
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        "round" => f64::round,
        "sqrt" => f64::sqrt,
        "log" => f64::ln,
        "log2" => f64::log2,
        _ => return None,
    };
    Some(work(argument.fraction())).filter(|result| result.is_finite()).map(Fraction)
}
