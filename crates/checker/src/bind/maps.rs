//! Parameters that are tensor maps. Each stands for a buffer, as a pointer does.

use anyhow::{Result, ensure};
use compiler::{Element, Kind, Parameter};
use simulator::TensorMap;

use super::names::{self, Meaning};
use crate::{Geometry, MapLayout, Program, Request, Role, Value};

/// Any struct may have a tensor map's size, so it is taken for one only if a box is given.
pub(super) fn is_one(parameter_bytes: usize, geometry: Geometry) -> bool {
    parameter_bytes == TensorMap::BYTES && geometry.tma_box.is_some()
}

/// A tensor map has no type, so the kernel's pointers say what its elements and its role are.
pub(super) fn treat_as_pointers(parameters: &mut [Parameter], sizes: &[usize], geometry: Geometry) {
    let pointer = parameters.iter().zip(sizes).find(|(it, bytes)| it.is_pointer && **bytes == 8);
    let pointer = pointer.map(|(pointer, _)| pointer.clone());
    let is_plain = |it: &Element| it.bytes == it.lane_bytes && it.kind != Kind::Void;
    let element = pointer.as_ref().map(|it| it.element).filter(is_plain).unwrap_or(Element::FLOAT);
    for (map, _) in parameters.iter_mut().zip(sizes).filter(|(_, it)| is_one(**it, geometry)) {
        (map.is_pointer, map.element) = (true, element);
        map.is_const = names::meaning(map) == Some(Meaning::Input);
    }
}

/// Only the host's code says what a map holds, so the user must.
pub(super) fn ensure_described(program: &Program, geometry: Geometry) -> Result<()> {
    ensure!(
        geometry.tma_box.is_some()
            || !program.kernel().parameter_bytes().contains(&TensorMap::BYTES),
        "`{}` takes a struct of {} bytes. If it is a tensor map of the matrix, describe it, as in \
         `--tma-box 64x32 --swizzle 128`. For anything else, run the whole program with `episodes exec`",
        program.name(),
        TensorMap::BYTES
    );
    Ok(())
}

/// What the map of a buffer says, if the parameter is one.
pub(super) fn layout(bytes: usize, value: &Value, request: &Request) -> Result<Option<MapLayout>> {
    let Request { geometry, shape, .. } = *request;
    let tma_box = geometry.tma_box.filter(|_| bytes == TensorMap::BYTES);
    let (Some(tma_box), &Value::Buffer { role, element, elements }) = (tma_box, value) else {
        return Ok(None);
    };
    ensure!(elements == shape.cells(), "a tensor map covers the whole matrix; set --size instead");
    let matrix = if role == Role::In { shape } else { geometry.operation.result(shape) };
    MapLayout::new(matrix, element.bytes, tma_box).map(Some)
}
