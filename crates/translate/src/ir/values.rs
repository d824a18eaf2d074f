//! Reads types, attributes and values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::instructions::{ARITHMETIC, CASTS};
use super::tokens::{Tokens, unquote, unquote_text};
use super::{Attributes, Form, Space, Type, Value};
use crate::{Result, refusal};

/// The words that start a type or a value. Any other word in their place is an attribute.
const NO_ATTRIBUTES: &str = "void ptr float double half bfloat fp128 metadata label token \
    true false null undef poison zeroinitializer splat asm getelementptr";

/// The structs that have names. One may use another that comes later, so each is read when needed.
#[derive(Default)]
pub struct Structs<'a> {
    pub lines: HashMap<&'a str, &'a str>,
    read: RefCell<HashMap<&'a str, Type>>,
}

/// Reads one line.
pub struct Reader<'a, 'b> {
    pub tokens: Tokens<'a>,
    pub structs: &'b Structs<'a>,
}

impl<'a> Reader<'a, '_> {
    pub fn ty(&mut self) -> Result<Type> {
        let word = self.tokens.take();
        if let Some(bits) = integer_bits(word) {
            return Ok(Type::Integer(bits));
        }
        Ok(match word {
            "void" => Type::Void,
            "float" => Type::Float,
            "double" => Type::Double,
            "ptr" => Type::Pointer(self.space()?),
            "{" => Type::structure(self.list("}", Self::ty)?, false),
            "<" if self.tokens.accept("{") => {
                let members = self.list("}", Self::ty)?;
                self.tokens.expect(">")?;
                Type::structure(members, true)
            }
            "<" | "[" => {
                let count = self.tokens.number()?;
                self.tokens.expect("x")?;
                let element = Rc::new(self.ty()?);
                match self.tokens.take() {
                    ">" if element.is_scalar() => Type::Vector(count, element),
                    "]" => Type::Array(count, element),
                    _ => return Err(refusal("a vector of such wide elements")),
                }
            }
            name => self.named_struct(name)?,
        })
    }

    fn named_struct(&self, name: &'a str) -> Result<Type> {
        let Self { structs, .. } = self;
        if let Some(known) = structs.read.borrow().get(name) {
            return Ok(known.clone());
        }
        let line = structs.lines.get(name).ok_or_else(|| refusal(format!("the type `{name}`")))?;
        let ty = Reader { tokens: Tokens::new(line), structs }.ty()?;
        structs.read.borrow_mut().insert(name, ty.clone());
        Ok(ty)
    }

    /// An `addrspace(3)`, if there is one.
    pub fn space(&mut self) -> Result<Space> {
        if !self.tokens.accept("addrspace") {
            return Ok(Space::Generic);
        }
        self.tokens.expect("(")?;
        let space = match self.tokens.number::<u32>()? {
            1 => Space::Global,
            3 => Space::Shared,
            4 => Space::Constant,
            5 => Space::Local,
            other => return Err(refusal(format!("address space {other}"))),
        };
        self.tokens.expect(")").map(|()| space)
    }

    pub fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while is_attribute(self.tokens.peek()) {
            match self.tokens.take() {
                "align" => attributes.align = Some(self.tokens.number()?),
                "byval" => {
                    self.tokens.expect("(")?;
                    attributes.by_value = self.list(")", Self::ty)?.pop();
                }
                _ if self.tokens.accept("(") => self.tokens.close_parenthesis()?,
                word => attributes.words.push(unquote_text(word)),
            }
        }
        Ok(attributes)
    }

    /// Items with commas between them, up to a closing mark.
    pub fn list<T>(&mut self, end: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.tokens.accept(end) {
            if !items.is_empty() {
                self.tokens.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A type and then a value.
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let form = match self.tokens.take() {
            "true" => Form::Number(-1),
            "false" | "null" | "zeroinitializer" => Form::Zero,
            "undef" | "poison" => Form::Undefined,
            "[" => Form::List(self.list("]", Self::typed_value)?),
            "{" => Form::List(self.list("}", Self::typed_value)?),
            "<" if self.tokens.accept("{") => {
                let members = self.list("}", Self::typed_value)?;
                self.tokens.expect(">")?;
                Form::List(members)
            }
            "<" => Form::List(self.list(">", Self::typed_value)?),
            "splat" => {
                self.tokens.expect("(")?;
                let element = self.typed_value()?;
                self.tokens.expect(")")?;
                Form::List(vec![element; ty.parts()?.len()])
            }
            word if word.starts_with('%') => Form::Local(word.into()),
            word if word.starts_with('@') => Form::Global(unquote_text(&word[1..])),
            word if word.starts_with("c\"") => {
                let byte =
                    |it| Value { ty: Type::Integer(8), form: Form::Number(it as i8 as i128) };
                Form::List(unquote(word).into_iter().map(byte).collect())
            }
            word if word.starts_with(char::is_alphabetic) => {
                Form::Expression(Box::new(self.operation(word)?))
            }
            word => {
                Form::Number(number(word, &ty).ok_or_else(|| refusal(format!("the value {word}")))?)
            }
        };
        Ok(Value { ty, form })
    }
}

pub fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn is_attribute(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_lowercase() || first == '"')
        && !word.starts_with("c\"")
        && integer_bits(word).is_none()
        && ![NO_ATTRIBUTES, ARITHMETIC, CASTS].iter().any(|list| is_in(list, word))
}

fn integer_bits(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=4096).contains(bits))
}

fn number(word: &str, ty: &Type) -> Option<i128> {
    // A float is written as the double that has its value.
    let double = || match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok().map(f64::to_bits),
    };
    match ty {
        Type::Integer(_) => word.parse().ok(),
        Type::Double => Some((double()? as i64).into()),
        Type::Float => Some((float_bits(double()?) as i32).into()),
        _ => None,
    }
}

/// A cast would be free to change a NaN, and kernels move those as plain bits.
fn float_bits(double: u64) -> u32 {
    if !f64::from_bits(double).is_nan() {
        return (f64::from_bits(double) as f32).to_bits();
    }
    let (sign, payload) = ((double >> 63) as u32, (double >> 29) as u32 & 0x007f_ffff);
    sign << 31 | f32::INFINITY.to_bits() | payload
}
