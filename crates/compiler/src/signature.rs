//! A kernel's parameters. PTX keeps only their sizes, so the types come from a second compilation
//! that stores a description of each in a variable, and the names come from the text.

use cpp_demangle::{DemangleOptions, Symbol};
use launch::{Element, Kind, Parameter};
use once_cell::sync::Lazy;
use regex_lite::Regex;

use crate::source::{Definition, bare, pattern, words};

const PROBE: &str = include_str!("signature.cuh");

static ENTRY: Lazy<Regex> = Lazy::new(|| pattern(r"(?m)^[ \t.\w]*\.entry\s+([\w$]+)"));
static DESCRIPTION: Lazy<Regex> =
    Lazy::new(|| pattern(r"episodes_signature_(\d+)\[\d+\] = \{([\d, ]*)\}"));

/// The symbols of the kernels in some PTX.
pub(crate) fn symbols(ptx: &str) -> Vec<String> {
    ENTRY.captures_iter(ptx).map(|entry| entry[1].into()).collect()
}

/// `flip` for `tools::flip<float>`, and for its symbol.
pub(crate) fn base_name(kernel: &str) -> String {
    let name = demangled(kernel, &DemangleOptions::new().no_params().no_return_type());
    let name = name.as_deref().unwrap_or(kernel).split('<').next().unwrap_or_default();
    name.rsplit("::").next().unwrap_or_default().trim().into()
}

fn demangled(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // A short `extern "C"` name such as `f` would be read as the name of a type.
    let text = Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"))?
        .demangle_with_options(options);
    Some(text.ok()?.replace("(anonymous namespace)::", ""))
}

/// The code that describes these kernels.
pub(crate) fn probe(symbols: &[String]) -> String {
    let describe = |(index, symbol): (usize, &String)| {
        let name = demangled(symbol, &DemangleOptions::new().no_params().no_return_type());
        let whole = demangled(symbol, &DemangleOptions::new().no_return_type());
        let pointer = match name.as_ref().zip(whole) {
            // The name alone would not do for an overloaded kernel.
            Some((name, whole)) if !name.contains('<') => {
                format!("void (*){}", &whole[name.len()..])
            }
            _ => format!("decltype(&{})", name.as_ref().unwrap_or(symbol)),
        };
        format!(
            "extern \"C\" {{ __device__ auto episodes_signature_{index} = episodes_signature::of(({pointer})0); }}\n"
        )
    };
    // The file's own macros, such as `N`, must not rewrite the probe.
    let code = bare(PROBE);
    let names = words(&code)
        .filter(|word| word.starts_with(char::is_alphabetic) && !word.starts_with("EPISODES"));
    let undefined: String = names.map(|name| format!("#undef {name}\n")).collect();
    symbols.iter().enumerate().map(describe).fold(undefined + PROBE, |code, line| code + &line)
}

/// Each symbol's parameters, from the PTX that its [`probe`] gave.
pub(crate) fn read(
    ptx: &str,
    symbols: &[String],
    definitions: &[Definition],
) -> Vec<(String, Vec<Parameter>)> {
    let signatures = DESCRIPTION.captures_iter(ptx).filter_map(|found| {
        let symbol = symbols.get(found[1].parse::<usize>().ok()?)?;
        let bytes: Vec<u8> =
            found[2].split(',').flat_map(|byte| byte.trim().parse::<u8>()).collect();
        let mut parameters: Vec<_> = bytes.as_chunks().0.iter().map_while(parameter).collect();
        let name = base_name(symbol);
        let mut fitting = (definitions.iter())
            .filter(|it| it.name == name && it.parameters.len() == parameters.len())
            .map(|it| &it.parameters);
        // Overloads that name their parameters differently cannot be told apart.
        if let Some(names) = fitting.next().filter(|&first| fitting.all(|other| other == first)) {
            parameters.iter_mut().zip(names).for_each(|(it, name)| it.name.clone_from(name));
        }
        Some((symbol.clone(), parameters))
    });
    signatures.collect()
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
