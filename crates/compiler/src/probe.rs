//! A kernel's symbol, and the types of its parameters, of which PTX keeps only the sizes. A second
//! compilation stores both in variables.

use launch::{Element, Kind, Parameter};

use crate::source::tokens;

const PROBE: &str = include_str!("probe.cuh");

/// Parses some PTX, and gives what the variables with these names start as: their bytes, and the
/// symbol whose address they hold. The caller brings it, since only the simulator parses PTX.
pub type ReadVariables = fn(&str, &[String]) -> Vec<Option<(Vec<u8>, Option<String>)>>;

/// The code that describes the kernels at these addresses.
pub(crate) fn code<'a>(addresses: impl Iterator<Item = &'a str>) -> String {
    // The file's own macros, such as `N`, must not rewrite the probe.
    let words = tokens(PROBE).map(|token| token.text);
    let names =
        words.filter(|it| it.starts_with(char::is_alphabetic) && !it.starts_with("EPISODES"));
    let mut code: String = names.map(|name| format!("\n#undef {name}")).collect();
    code += PROBE;
    for (number, address) in addresses.enumerate() {
        code += &format!("EPISODES_DESCRIBE({number}, {address})\n");
    }
    code
}

/// The symbol and the parameters of each of `count` kernels, from the PTX of that code.
pub(crate) fn read(
    ptx: &str,
    count: usize,
    reader: ReadVariables,
) -> Vec<Option<(String, Vec<Parameter>)>> {
    let names = |number| ["kernel", "types"].map(|what| format!("episodes_{what}_{number}"));
    let values = reader(ptx, &(0..count).flat_map(names).collect::<Vec<_>>());
    let described = values.as_chunks().0.iter().map(|[address, types]| {
        let ((_, symbol), (types, _)) = (address.clone()?, types.as_ref()?);
        Some((symbol?, types.as_chunks().0.iter().map_while(parameter).collect()))
    });
    described.collect()
}

fn parameter(&[pointer, kind, bytes, lane_bytes]: &[u8; 4]) -> Option<Parameter> {
    let kind = match kind {
        b'f' => Kind::Float,
        b'B' => Kind::Bfloat,
        b'i' => Kind::Signed,
        b'u' => Kind::Unsigned,
        b'b' => Kind::Bool,
        b'p' => Kind::Pointer,
        b'v' => Kind::Void,
        b's' => Kind::Struct,
        _ => return None,
    };
    let element = Element { kind, bytes: bytes.into(), lane_bytes: lane_bytes.into() };
    Some(Parameter { is_const: pointer == 2, ..Parameter::new(pointer > 0, element) })
}
