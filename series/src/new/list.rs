//! Adds an episode to this crate's own list and manifest, below the one before it.

use anyhow::{Context, Result};
use syn::spanned::Spanned;
use syn::{Expr, Item};
use toml_edit::{DocumentMut, InlineTable, value};

/// The manifest with one more dependency.
pub fn add_dependency(manifest: &str, folder: &str) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    let dependencies = manifest.get_mut("dependencies").and_then(|table| table.as_table_like_mut());
    let dependencies = dependencies.context("it has no [dependencies]")?;
    dependencies.insert(folder, value(InlineTable::from_iter([("path", format!("../{folder}"))])));
    dependencies.sort_values();
    Ok(manifest.to_string())
}

/// The code with `module` in its list of episodes. The parser says where; the rest of the text,
/// comments and all, stays as it is.
pub fn add_to_list(code: &str, previous_module: &str, module: &str) -> Result<String> {
    let file = syn::parse_file(code)?;
    let list = file.items.iter().find_map(|item| match item {
        Item::Static(list) if list.ident == "SERIES" => match behind_reference(&list.expr) {
            Expr::Array(array) => Some(&array.elems),
            _ => None,
        },
        _ => None,
    });
    let is_previous = |episode: &&Expr| match behind_reference(episode) {
        Expr::Path(path) => path.path.segments[0].ident == previous_module,
        _ => false,
    };
    let previous = list.into_iter().flatten().find(is_previous);
    let previous =
        previous.with_context(|| format!("its `SERIES` does not list {previous_module}"))?;
    let (before, after) = code.split_at(previous.span().byte_range().end);
    let newline = if code.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(format!("{before},{newline}    &{module}::EPISODE{after}"))
}

/// `x` for `&x`.
pub fn behind_reference(expression: &Expr) -> &Expr {
    match expression {
        Expr::Reference(reference) => &reference.expr,
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_on_one_line_gets_its_episode_and_a_comment_is_not_mistaken_for_it() {
        let code = "// &é::EPISODE, &one::EPISODE,\nstatic SERIES: &[&Episode] = &[&one::EPISODE];";
        let added = add_to_list(code, "one", "two").unwrap();
        assert_eq!(added, code.replace("EPISODE]", "EPISODE,\n    &two::EPISODE]"));
        assert!(
            add_to_list(code, "zero", "two")
                .unwrap_err()
                .to_string()
                .contains("does not list zero")
        );
    }
}
