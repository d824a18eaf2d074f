//! A kernel's parameters, also where the compiler could not tell their types.

use launch::{Element, Item, Kind, Launch, Parameter};
use simulator::TensorMap;

use crate::Program;
use crate::settle::names::{self, Meaning};

const POINTER_BYTES: usize = 8;

/// Each parameter's type. A tensor map stands for a buffer, so it counts as a pointer here.
///
/// With `is_matrix`, every buffer is the same matrix, whose elements `--element-bytes` describes.
/// A kernel that computes may mix types, so its pointers keep their own.
pub(crate) fn of(program: &Program, launch: &Launch, is_matrix: bool) -> Vec<Parameter> {
    let sizes = program.kernel().parameter_bytes();
    let mut parameters = program.parameters.clone().unwrap_or_else(|| guess(sizes, &launch.args));

    // A map has no type, so its elements are those of the kernel's first pointer.
    let is_plain = |it: &Element| it.bytes == it.lane_bytes && it.kind != Kind::Void;
    let first_pointer = parameters.iter().find(|it| it.is_pointer).map(|it| it.element);
    let in_a_map = first_pointer.filter(is_plain).unwrap_or(Element::FLOAT);

    for (parameter, &bytes) in parameters.iter_mut().zip(sizes) {
        let is_map = bytes == TensorMap::BYTES;
        if is_map {
            (parameter.is_pointer, parameter.element) = (true, in_a_map);
            parameter.is_const = names::meaning(parameter) == Some(Meaning::Input);
        }
        let has_no_type = is_map || program.parameters.is_none();
        if parameter.is_pointer {
            parameter.element = match launch.element_bytes.filter(|_| is_matrix || has_no_type) {
                // A map of bfloat16 stays one, although halves have the same size.
                Some(bytes) if !is_matrix && bytes == parameter.element.bytes => parameter.element,
                Some(1) => Element::scalar(Kind::Unsigned, 1),
                Some(bytes) => Element::scalar(Kind::Float, bytes),
                None if parameter.element.kind == Kind::Void => Element::FLOAT,
                None => parameter.element,
            };
        }
    }
    parameters
}

/// PTX has only each parameter's size. The items say the rest. With none, the first two that can
/// be pointers are taken for pointers to floats.
fn guess(sizes: &[usize], items: &[Item]) -> Vec<Parameter> {
    let mut pointers = 0;
    let parameter = |(index, &bytes): (usize, &usize)| {
        let item = items.get(index);
        let is_buffer = item.map_or(pointers < 2, |item| item.role().is_some());
        match item {
            _ if is_buffer && [POINTER_BYTES, TensorMap::BYTES].contains(&bytes) => {
                pointers += 1;
                Parameter::new(true, Element::FLOAT)
            }
            Some(Item::Number(text)) if text.parse::<i128>().is_err() => {
                Parameter::new(false, Element::scalar(Kind::Float, bytes))
            }
            _ => Parameter::new(false, Element::scalar(Kind::Signed, bytes)),
        }
    };
    sizes.iter().enumerate().map(parameter).collect()
}
