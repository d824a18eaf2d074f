//! Reads the outline of a module: its variables, its functions and their blocks.

use std::collections::HashMap;

use super::metadata::{self, Metadata};
use super::tokens::{Tokens, unquote_text};
use super::values::{Reader, Structs};
use super::{Block, Function, Module, Parameter, Space, Variable};
use crate::{Result, refusal};

/// Lines that start so say nothing that the PTX needs, or are read in the first pass.
const PASSED_OVER: [&str; 7] = [";", "source_filename", "target ", "$", "%", "!", "attributes "];
/// These lists only keep the optimiser from removing things.
const LISTS_OF_USED: [&str; 2] = ["@llvm.used ", "@llvm.compiler.used "];

pub fn parse(text: &str) -> Result<Module<'_>> {
    let (mut structs, mut metadata) = (Structs::default(), Metadata::default());
    let mut groups = HashMap::new();
    for line in text.lines() {
        if line.starts_with('!') {
            metadata.add(Tokens::new(line));
        } else if let Some(group) = line.strip_prefix("attributes ") {
            groups.extend(group.split_once(" = "));
        } else if line.starts_with('%') {
            structs.lines.extend(line.rsplit_once(" = type "));
        }
    }

    let reader = |line| Reader { tokens: Tokens::new(line), structs: &structs };
    let (mut variables, mut functions) = (Vec::new(), Vec::new());
    let mut lines = logical_lines(text).into_iter();
    while let Some(line) = lines.next() {
        let is_intrinsic = line.starts_with("declare ") && line.contains(" @llvm.");
        let mut starts = PASSED_OVER.iter().chain(&LISTS_OF_USED);
        if is_intrinsic || starts.any(|start| line.starts_with(start)) {
            continue;
        } else if line.starts_with('@') {
            variables.push(reader(line).variable()?);
        } else if line.starts_with("declare ") {
            functions.push(reader(line).function(&groups)?);
        } else if line.starts_with("define ") {
            let mut function = reader(line).function(&groups)?;
            let body = lines.by_ref().take_while(|&line| line != "}").map(reader);
            function.blocks = in_order(blocks(&function, body, &metadata))?;
            functions.push(function);
        } else {
            return Err(refusal(format!("`{line}`")));
        }
    }
    Ok(Module { variables, functions, metadata })
}

/// The lines that are not empty. A `switch` has a line for each case, and those count as one.
fn logical_lines(mut text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let start = if text.starts_with("  switch ") { text.find(']').unwrap_or(0) } else { 0 };
        let end = text[start..].find('\n').map_or(text.len(), |length| start + length + 1);
        lines.extend(Some(text[..end].trim_end()).filter(|line| !line.is_empty()));
        text = &text[end..];
    }
    lines
}

fn blocks<'a: 'b, 'b>(
    function: &Function,
    body: impl Iterator<Item = Reader<'a, 'b>>,
    metadata: &Metadata,
) -> Vec<Block> {
    // A first block with no label takes the number after those of the parameters.
    let numbered = function.parameters.iter().filter(|it| it.name[1..].parse::<u32>().is_ok());
    let mut block = Block { label: format!("%{}", numbered.count()), instructions: Vec::new() };
    let mut blocks = Vec::new();
    for line in body {
        match line.tokens.rest() {
            [] => {}
            [label, ":"] => {
                let next = Block { label: format!("%{label}"), instructions: Vec::new() };
                blocks.push(std::mem::replace(&mut block, next));
            }
            _ => block.instructions.push(line.instruction(metadata)),
        }
    }
    blocks.push(block);
    blocks.retain(|block| !block.instructions.is_empty());
    blocks
}

/// The blocks that can run, in reverse post-order. So a value is defined before any use of it
/// other than in a phi.
fn in_order(blocks: Vec<Block>) -> Result<Vec<Block>> {
    let indices: HashMap<_, _> = (0..).zip(&blocks).map(|(at, it)| (&it.label, at)).collect();
    let successors = |at: usize| {
        let block: &Block = blocks.get(at).ok_or_else(|| refusal("an empty function"))?;
        let indices = block.successors().iter().map(|label| indices.get(label).copied());
        let mut indices: Vec<usize> =
            indices.collect::<Option<_>>().ok_or_else(|| refusal("a jump to no block"))?;
        indices.sort_unstable();
        Ok(indices)
    };
    let (mut finished, mut is_met) = (Vec::new(), vec![false; blocks.len()]);
    let mut path = vec![(0, successors(0)?)];
    while let Some((at, onward)) = path.last_mut() {
        match onward.pop() {
            Some(next) if std::mem::replace(&mut is_met[next], true) => {}
            Some(next) => path.push((next, successors(next)?)),
            None => {
                finished.push(*at);
                path.pop();
            }
        }
    }
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    Ok(finished.into_iter().rev().filter_map(|at| blocks[at].take()).collect())
}

impl Reader<'_, '_> {
    fn variable(mut self) -> Result<Variable> {
        let name = unquote_text(&self.tokens.take()[1..]);
        // clang moves a `const` array out of its function. Its loads must not count as global.
        let is_a_table = name.starts_with("__const.") || name.starts_with("switch.table.");
        let mut space = if is_a_table { Space::Constant } else { Space::Global };
        let mut is_extern = false;
        while !self.tokens.accept("global") && !self.tokens.accept("constant") {
            match self.tokens.peek() {
                "addrspace" => space = self.space()?,
                "" | "appending" | "thread_local" => {
                    return Err(refusal(format!("the variable `{name}`")));
                }
                _ => is_extern |= matches!(self.tokens.take(), "external" | "extern_weak"),
            }
        }
        let ty = self.ty()?;
        let initial = if is_extern { None } else { Some(self.value(ty.clone())?) };
        let align = self.tokens.after(&["align"]).and_then(|it| it.parse().ok());
        Ok(Variable { name, space, align: align.unwrap_or(ty.align()), ty, initial })
    }

    /// `groups` holds the text of each group of attributes, such as `#3`.
    fn function(mut self, groups: &HashMap<&str, &str>) -> Result<Function> {
        let location = self.tokens.after(&["!dbg"]).and_then(metadata::number);
        let is_kernel = self.attributes()?.has("ptx_kernel");
        let result = self.ty()?;
        let name = unquote_text(self.tokens.take().trim_start_matches('@'));
        self.tokens.expect("(")?;
        let parameters = self.list(")", |reader| {
            let (ty, attributes) = (reader.ty()?, reader.attributes()?);
            let has_name = reader.tokens.peek().starts_with('%');
            let name = if has_name { reader.tokens.take() } else { "%" };
            Ok(Parameter { name: name.into(), ty, attributes })
        })?;
        let group = self.tokens.rest().iter().find_map(|token| groups.get(token));
        let attributes = group.iter().flat_map(|it| it.split(' ')).map(String::from).collect();
        let blocks = Vec::new();
        Ok(Function { name, is_kernel, result, parameters, attributes, blocks, location })
    }
}
