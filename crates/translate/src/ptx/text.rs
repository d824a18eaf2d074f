//! Writes the body of a function.

use std::collections::{BTreeMap, BTreeSet};

use super::{Class, Code, Operand, Register, SourceLines, label};

/// A name of the IR as PTX can spell it. LLVM's own back end replaces the same characters so.
pub fn symbol(name: &str) -> String {
    let mut symbol = String::new();
    for letter in name.chars() {
        match letter {
            '.' => symbol += "_$_",
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' => symbol.push(letter),
            other => symbol += &format!("_$_{:x}", u32::from(other)),
        }
    }
    symbol
}

/// Inline assembly may declare a `%r1` of its own, so these names differ from the usual ones.
fn prefix(class: Class) -> &'static str {
    match class {
        Class::Predicate => "%p_",
        Class::Half => "%rs_",
        Class::Word => "%r_",
        Class::Long => "%rd_",
    }
}

/// Numbers the registers of each class from 0, as they are met.
#[derive(Default)]
struct Names(BTreeMap<Class, BTreeMap<usize, usize>>);

impl Names {
    fn of(&mut self, operand: &Operand) -> String {
        match operand {
            Operand::Integer(number) => number.to_string(),
            Operand::Text(text) => text.clone(),
            &Operand::Register(Register { class, number }) => {
                let known = self.0.entry(class).or_default();
                let next = known.len();
                format!("{}{}", prefix(class), known.entry(number).or_insert(next))
            }
        }
    }
}

impl Code {
    pub fn text(&self, lines: &mut SourceLines) -> String {
        let (mut names, mut body) = (Names::default(), lines.start_function(self.start));
        let targets: BTreeSet<_> = self.blocks.iter().flat_map(|it| &it.successors).collect();
        for (number, block) in self.blocks.iter().enumerate() {
            if targets.contains(&number) {
                body += &format!("{}:\n", names.of(&label(number)));
            }
            for instruction in &block.instructions {
                let writes = instruction.writes.iter().map(|&it| Operand::from(it));
                let operands = writes.chain(instruction.reads.iter().cloned());
                let operands: Vec<_> = operands.map(|it| names.of(&it)).collect();
                body += &lines.directives(instruction.location);
                body += &format!("\t{}\n", filled(&instruction.text, &operands));
            }
        }
        let registers = names.0.iter().map(|(&class, known)| {
            format!("\t.reg .{} {}<{}>;\n", class.plain_type(), prefix(class), known.len())
        });
        [self.declarations.clone(), registers.collect(), body].concat()
    }
}

/// Puts the operands in place of `$0` or `${0}`. `$$` stands for the sign itself.
fn filled(mut template: &str, operands: &[String]) -> String {
    let mut text = String::new();
    while let Some((before, after)) = template.split_once('$') {
        text += before;
        let (digits, rest) = match after.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some(in_braces) => in_braces,
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        match digits.parse().ok().and_then(|number: usize| operands.get(number)) {
            Some(operand) => (text, template) = (text + operand, rest),
            // Anything else is left as it is, and no assembler takes it.
            None => (text, template) = (text + "$", after.strip_prefix('$').unwrap_or(after)),
        }
    }
    text + template
}
