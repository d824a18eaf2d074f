//! Types, and how they lie in memory.

use std::rc::Rc;

use super::Value;
use crate::{Result, refusal};

/// No value in registers has more parts than this.
const MOST_PARTS: u64 = 4096;

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    Void,
    /// With its bits, which can be any number.
    Integer(u32),
    Float,
    Double,
    Pointer(Space),
    Vector(u64, Rc<Type>),
    Array(u64, Rc<Type>),
    Struct(Rc<Layout>),
}

/// A kind of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    /// Any of the others. The address itself tells which.
    Generic,
    Global,
    Shared,
    Constant,
    Local,
    Parameter,
}

#[derive(Debug, PartialEq)]
pub struct Layout {
    members: Vec<Part>,
    bytes: u64,
    align: u64,
}

/// A piece of a larger value.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// In bytes.
    pub offset: u64,
    pub ty: Type,
}

impl Type {
    pub const BOOL: Self = Self::Integer(1);

    pub fn structure(types: Vec<Self>, is_packed: bool) -> Self {
        let (mut members, mut end, mut widest) = (Vec::new(), 0u64, 1);
        for ty in types {
            let align = if is_packed { 1 } else { ty.align() };
            let offset = end.next_multiple_of(align);
            (end, widest) = (offset + ty.bytes(), widest.max(align));
            members.push(Part { offset, ty });
        }
        let bytes = end.next_multiple_of(widest);
        Self::Struct(Rc::new(Layout { members, bytes, align: widest }))
    }

    /// Whether it fits in one register.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Integer(..=64) | Self::Float | Self::Double | Self::Pointer(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The bits of a number or a pointer.
    pub fn bits(&self) -> u32 {
        if let Self::Integer(bits) = self { *bits } else { 8 * self.bytes() as u32 }
    }

    /// The distance between two of them in an array.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Integer(bits) => u64::from(bits.div_ceil(8)).next_multiple_of(self.align()),
            Self::Float => 4,
            Self::Double | Self::Pointer(_) => 8,
            Self::Vector(count, element) => {
                (count * u64::from(element.bits())).div_ceil(8).next_power_of_two()
            }
            Self::Array(count, element) => count * element.bytes(),
            Self::Struct(layout) => layout.bytes,
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Self::Void => 1,
            Self::Integer(bits) => bits.div_ceil(8).next_power_of_two().min(32).into(),
            Self::Array(_, element) => element.align(),
            Self::Struct(layout) => layout.align,
            _ => self.bytes(),
        }
    }

    /// The type of a vector's elements, or else the type itself.
    pub fn element(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    pub fn member(&self, index: u64) -> Result<Part> {
        let member = match self {
            Self::Vector(_, element) | Self::Array(_, element) => {
                Some(Part { offset: index * element.bytes(), ty: (**element).clone() })
            }
            Self::Struct(layout) => layout.members.get(index as usize).cloned(),
            _ => None,
        };
        member.ok_or_else(|| refusal("a member that its type does not have"))
    }

    /// The pieces of a value that each go into one register, in the order of memory.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let count = match self {
            Self::Void => 0,
            &Self::Integer(bits @ 65..) => {
                let part = |start| Part {
                    offset: u64::from(start / 8),
                    ty: Self::Integer(u32::min(bits - start, 64)),
                };
                return Ok((0..bits).step_by(64).map(part).collect());
            }
            Self::Vector(count, _) | Self::Array(count, _) => *count,
            Self::Struct(layout) => layout.members.len() as u64,
            scalar => return Ok(vec![Part { offset: 0, ty: scalar.clone() }]),
        };
        let mut parts = Vec::new();
        for index in 0..count {
            let Part { offset, ty } = self.member(index)?;
            parts.extend(
                ty.parts()?.into_iter().map(|it| Part { offset: offset + it.offset, ..it }),
            );
            if index.max(parts.len() as u64) > MOST_PARTS {
                return Err(refusal(format!("a single value of {} bytes", self.bytes())));
            }
        }
        Ok(parts)
    }

    /// What `getelementptr` adds to a pointer to this type: some bytes, and each index that is not
    /// a constant, times its stride.
    pub fn offset_of<'a>(&self, indices: &'a [Value]) -> Result<(i64, Vec<(&'a Value, i64)>)> {
        let (mut bytes, mut scaled) = (0i64, Vec::new());
        let mut outer = Self::Array(1, Rc::new(self.clone()));
        for index in indices {
            outer = match (&outer, index.constant()) {
                (Self::Struct(_), Some(number)) => {
                    let member = outer.member(number as u64)?;
                    bytes = bytes.wrapping_add(member.offset as i64);
                    member.ty
                }
                (Self::Array(_, element) | Self::Vector(_, element), constant)
                    if index.ty.is_scalar() =>
                {
                    let stride = element.bytes() as i64;
                    match constant {
                        Some(number) => bytes = bytes.wrapping_add(number.wrapping_mul(stride)),
                        None => scaled.push((index, stride)),
                    }
                    (**element).clone()
                }
                _ => return Err(refusal("this kind of index")),
            };
        }
        Ok((bytes, scaled))
    }
}
