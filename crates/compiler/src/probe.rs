//! A kernel's symbol, and the types of its parameters, of which PTX keeps only the sizes. A second
//! compilation stores both in variables.

use launch::{Element, Kind, Parameter};
use once_cell::sync::Lazy;
use regex_lite::Regex;

use crate::source::{pattern, tokens};

const PROBE: &str = include_str!("probe.cuh");

static VARIABLE: Lazy<Regex> =
    Lazy::new(|| pattern(r"(episodes_\w+)(?:\[\d+\])? = \{?([\w$, ]*)\}?;"));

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

/// The symbol and the parameters of the kernel with this number, from the PTX of that code.
pub(crate) fn read(ptx: &str, number: usize) -> Option<(String, Vec<Parameter>)> {
    let value_of = |name: String| {
        let found = VARIABLE.captures_iter(ptx).find(|found| found[1] == name)?;
        Some(found[2].to_string())
    };
    let types = value_of(format!("episodes_types_{number}"))?;
    let bytes: Vec<u8> = types.split(',').flat_map(|byte| byte.trim().parse::<u8>()).collect();
    let parameters = bytes.as_chunks().0.iter().map_while(parameter).collect();
    Some((value_of(format!("episodes_kernel_{number}"))?, parameters))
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
