//! The last numbered episode, read from the checkout, which may be ahead of this program.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use compiler::source::{SOURCE_BYTES, read_text};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Item, ItemStatic, Lit, LitStr, Token, Visibility};

use super::list::behind_reference;

/// An episode's folder: `episode03-shared` has the number 3 and the name `shared`.
pub struct Numbered {
    pub number: u32,
    pub name: String,
    pub folder: String,
}

/// The variant that an episode declares last.
pub struct LastVariant {
    /// The name of its `static`.
    pub item: String,
    /// Its file, without `.cu`.
    pub kernel: String,
    /// The headers that are embedded with it.
    pub headers: Vec<String>,
    pub entry: String,
}

/// In the order of their numbers.
pub fn episodes(root: &Path) -> Result<Vec<Numbered>> {
    let parse = |folder: String| {
        let (number, name) = folder.strip_prefix("episode")?.split_once('-')?;
        Some(Numbered { number: number.parse().ok()?, name: name.into(), folder })
    };
    let mut episodes = Vec::new();
    for entry in fs::read_dir(root)? {
        episodes.extend(entry?.file_name().into_string().ok().and_then(parse));
    }
    episodes.sort_by_key(|episode| (episode.number, episode.name.clone()));
    Ok(episodes)
}

pub fn last_variant(episode: &Path) -> Result<LastVariant> {
    let path = episode.join("src/lib.rs");
    let code = read_text(&path, SOURCE_BYTES)?;
    let advice = || {
        format!(
            "{} must declare a `pub static NAME: Variant = Variant::new(..)` and its \
             `static NAME: Kernel = kernel!(..)`, as the other episodes do",
            path.display()
        )
    };
    let file = syn::parse_file(&code).with_context(|| format!("cannot read {}", path.display()))?;
    let statics: Vec<_> = (file.items.iter())
        .filter_map(|item| if let Item::Static(item) = item { Some(item) } else { None })
        .collect();
    statics.iter().rev().find_map(|item| variant(item, &statics)).with_context(advice)
}

/// Reads `pub static ITEM: Variant = Variant::new("name", &KERNEL, "entry")`.
fn variant(item: &ItemStatic, statics: &[&ItemStatic]) -> Option<LastVariant> {
    let mut expression = &*item.expr;
    while let Expr::MethodCall(setting) = expression {
        expression = &setting.receiver;
    }
    let (Visibility::Public(_), Expr::Call(new)) = (&item.vis, expression) else { return None };
    let [_, kernel, Expr::Lit(ExprLit { lit: Lit::Str(entry), .. })] =
        new.args.iter().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let Expr::Path(kernel) = behind_reference(kernel) else { return None };
    let kernel = statics.iter().find(|other| kernel.path.is_ident(&other.ident))?;
    let Expr::Macro(embedded) = &*kernel.expr else { return None };
    let files = embedded.mac.parse_body_with(Punctuated::<LitStr, Token![,]>::parse_terminated);
    let mut files = files.ok()?.into_iter().map(|file| file.value());
    Some(LastVariant {
        item: item.ident.to_string(),
        kernel: files.next()?,
        headers: files.collect(),
        entry: entry.value(),
    })
}
