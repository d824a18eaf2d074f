//! What is known of a value of the host's, and of its type.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use launch::Known;

use super::number::Number;
use crate::source::syntax::Node;

/// The size of each type that needs no declaration. A vector type is one of these and a digit.
const SIZES: [(i64, &str); 4] = [
    (1, "bool char uchar int8_t uint8_t"),
    (2, "short ushort int16_t uint16_t half __half nv_bfloat16 __nv_bfloat16 bfloat16"),
    (4, "int uint unsigned signed int32_t uint32_t float"),
    (8, "long ulong longlong ulonglong int64_t uint64_t size_t ssize_t ptrdiff_t double"),
];

#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    /// A variable that was given no value.
    Unset,
    Number(Number),
    /// A `dim3`, a struct, or an array with the keys "0", "1" and so on.
    Record(Rc<BTreeMap<String, Value<'a>>>),
    /// A pointer to a variable.
    Address(Place),
    /// Another name for a variable.
    Reference(Place),
    /// A pointer into the allocation with this number, or a vector that owns it.
    Memory {
        allocation: usize,
        is_start: bool,
    },
    /// The functions with this name, and the arguments of a template as far as they are written.
    Function(String, Vec<Value<'a>>),
    /// A lambda, and the variables that it can see.
    Lambda(&'a Node<'a>, Vec<Range<usize>>),
    Type(Type),
    /// An object from a caller outside the file, or a member of one, as the code spells it.
    Outside(String),
    /// With the reason.
    Unknown(Rc<str>),
}

/// A variable, or a member of one.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub variable: usize,
    pub members: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Type {
    /// With every `typedef` and template parameter replaced. Empty if it is not known.
    pub base: String,
    pub is_const: bool,
    /// How many `*` follow the base.
    pub pointers: usize,
    /// For an array, how many elements it has in all.
    pub elements: Option<Number>,
}

impl<'a> Value<'a> {
    pub fn unknown(reason: String) -> Self {
        Self::Unknown(reason.into())
    }

    /// For code of a kind that is not followed.
    pub fn unread(node: &Node) -> Self {
        let code: String = node.spelled().chars().take(60).collect();
        Self::unknown(format!("`{code}` is known only when the program runs"))
    }

    pub fn record<K: ToString>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Record(Rc::new(members.into_iter().map(|(key, it)| (key.to_string(), it)).collect()))
    }

    /// A `dim3` of the sides that are given.
    pub fn dim3(sides: Vec<Self>) -> Self {
        let sides = sides.into_iter().chain(std::iter::repeat(Self::Number(1.into())));
        let whole = sides.map(|side| Self::apply("int", &[side]));
        Self::record(["x", "y", "z"].into_iter().zip(whole))
    }

    pub fn number(&self) -> Known<Number> {
        match self {
            Self::Number(number) => Ok(number.clone()),
            Self::Outside(name) => Ok(Number::open(name.clone(), Some(name.clone()))),
            Self::Unknown(reason) => Err(reason.to_string()),
            Self::Unset => Err("a variable is used before the file sets it".into()),
            _ => Err("it takes a pointer or an object for a number".into()),
        }
    }

    pub fn apply(operation: &str, operands: &[Self]) -> Self {
        let operands: Known<Vec<_>> = operands.iter().map(Self::number).collect();
        let failure = || "the arithmetic is too long, overflows, or divides by zero".to_string();
        let result = operands.and_then(|it| Number::apply(operation, it).ok_or_else(failure));
        result.map_or_else(Self::unknown, Self::Number)
    }

    pub fn member(&self, key: &str) -> Option<Self> {
        match self {
            Self::Record(members) => members.get(key).cloned(),
            Self::Outside(name) => Some(Self::Outside(format!("{name}.{key}"))),
            Self::Unknown(_) => Some(self.clone()),
            _ => None,
        }
    }

    pub fn set_member(&mut self, keys: &[String], value: Self) {
        let Some((key, deeper)) = keys.split_first() else { return *self = value };
        if !matches!(self, Self::Record(_)) {
            *self = Self::Record(Rc::default());
        }
        if let Self::Record(members) = self {
            let member = Rc::make_mut(members).entry(key.clone()).or_insert(Self::Unset);
            member.set_member(deeper, value);
        }
    }

    pub fn is_zero(&self) -> bool {
        self.number().is_ok_and(|number| number.only_value().is_some_and(|it| !it.is_true()))
    }

    /// The value as a variable of this type holds it.
    pub fn converted(self, to: &Type) -> Self {
        match self {
            _ if to.pointers > 0 || to.elements.is_some() => self,
            Self::Unset if to.base == "dim3" => Self::dim3(Vec::new()),
            Self::Number(_) if to.base == "dim3" => Self::dim3(vec![self]),
            Self::Record(list) if to.base == "dim3" && list.contains_key("0") => {
                Self::dim3(list.values().cloned().collect())
            }
            Self::Number(ref test) if to.base == "bool" && !test.is_test() => {
                Self::apply("!=", &[self, Self::Number(0.into())])
            }
            Self::Number(_) | Self::Outside(_) if to.is_whole() => Self::apply("int", &[self]),
            Self::Number(_) if to.is_fraction() => Self::apply("double", &[self]),
            Self::Outside(name) if to.is_fraction() => {
                Self::unknown(format!("the file gives `{name}` no value"))
            }
            _ => self,
        }
    }
}

impl Type {
    pub fn named(base: &str) -> Self {
        Self { base: base.into(), ..Self::default() }
    }

    /// The type of what it points to, or of one element.
    pub fn pointee(&self) -> Self {
        let pointers = self.pointers.saturating_sub(self.elements.is_none().into());
        Self { pointers, elements: None, ..self.clone() }
    }

    pub fn is_fraction(&self) -> bool {
        matches!(&*self.base, "float" | "double" | "long double")
    }

    pub fn is_whole(&self) -> bool {
        let is_half = self.base.contains("half") || self.base.contains("float");
        scalar_bytes(&self.base).is_some() && !self.is_fraction() && !is_half
    }

    pub fn bytes(&self) -> Option<Number> {
        let vector = || {
            let (lane, lanes) = self.base.split_at_checked(self.base.len().checked_sub(1)?)?;
            Some(scalar_bytes(lane)? * lanes.parse::<i64>().ok()?)
        };
        let one = if self.pointers > 0 { 8 } else { scalar_bytes(&self.base).or_else(vector)? };
        self.elements.clone().map_or(Some(one.into()), |count| count.with("*", one.into()))
    }

    /// As C++ spells it.
    pub fn spelled(&self) -> Option<String> {
        let qualifier = if self.is_const { "const " } else { "" };
        let stars = "*".repeat(self.pointers);
        (!self.base.is_empty()).then(|| format!("{qualifier}{}{stars}", self.base))
    }
}

fn scalar_bytes(name: &str) -> Option<i64> {
    let size_of = |word: &str| {
        SIZES.iter().find(|(_, names)| names.split(' ').any(|it| it == word)).map(|size| size.0)
    };
    // In `unsigned long int`, only `long` tells the size.
    let sizes = name.trim_start_matches("std::").split(' ').map(size_of);
    sizes.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|&bytes| bytes != 4)
}
