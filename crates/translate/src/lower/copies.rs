//! `memcpy` and `memset`, which are also how clang copies and clears a struct.

use std::rc::Rc;

use super::Lowerer;
use super::bits::Sign;
use super::memory::Place;
use crate::ir::{Part, Type, Value};
use crate::ptx::{Class, Operand, modifier};
use crate::{Result, refusal};

/// A longer copy is a loop, as in LLVM's own back end.
const LONGEST_UNROLLED: u64 = 128;

impl<'a> Lowerer<'a> {
    /// `name` is `memcpy`, `memmove` or `memset`.
    pub(super) fn bulk_access(
        &mut self,
        name: &str,
        operands: &'a [Value],
        aligns: &[u64],
    ) -> Result<()> {
        let [to, from, length, is_volatile] = operands else {
            return Err(refusal(format!("this form of `{name}`")));
        };
        let is_volatile = is_volatile.constant() != Some(0);
        let to = Place { is_volatile, ..self.place(to, aligns[0])? };
        let known = length.constant().map(|bytes| bytes as u64);
        let length = (self.scalar(length)?, length.ty.bits());
        let length = self.extend(length, Sign::Unsigned, Class::Long);
        if name == "memset" {
            let byte = (self.scalar(from)?, 8);
            let word = match self.extend(byte, Sign::Unsigned, Class::Word) {
                Operand::Integer(byte) => (byte * 0x0101_0101).into(),
                byte => self.integer("mul", 32, [byte, 0x0101_0101.into()])?,
            };
            match known {
                Some(bytes @ ..=LONGEST_UNROLLED) => {
                    let parts = words(bytes, to.align)?;
                    self.write(&to, &parts, vec![word; parts.len()]);
                }
                _ => self.copy_in_a_loop(&to, Source::Word(word), length),
            }
            return Ok(());
        }
        let from = Place { is_volatile, ..self.place(from, aligns[1])? };
        // A short copy loads everything before it stores, so its two sides may overlap.
        if name == "memmove" && known.is_none_or(|bytes| bytes > LONGEST_UNROLLED) {
            return Err(refusal("a long `memmove`"));
        }
        self.copy_bytes(&to, from, length)
    }

    pub(super) fn copy_bytes(&mut self, to: &Place, from: Place, length: Operand) -> Result<()> {
        match length {
            Operand::Integer(bytes) if bytes as u64 <= LONGEST_UNROLLED => {
                let parts = words(bytes as u64, to.align.min(from.align))?;
                let values = self.read(&from, &parts);
                self.write(to, &parts, values);
            }
            _ => self.copy_in_a_loop(to, Source::Memory(from), length),
        }
        Ok(())
    }

    fn copy_in_a_loop(&mut self, to: &Place, from: Source, length: Operand) {
        let align = if let Source::Memory(from) = &from { from.align } else { to.align };
        let known = if let Operand::Integer(bytes) = length { bytes as u64 } else { 1 };
        let step = 1 << (to.align | align | known | 4).trailing_zeros();
        let access =
            |opcode, place: &Place| format!("{opcode}{}.u{}", modifier(place.space), 8 * step);
        let (source, fetch) = match from {
            Source::Word(word) => (word, "mov.b32 %word, $1;".into()),
            Source::Memory(from) => {
                let load = format!("add.s64 %at, $1, %done; {} %word, [%at];", access("ld", &from));
                (self.start_of(&from), load)
            }
        };
        let text = [
            "{ .reg .b64 %done, %at; .reg .b32 %word; .reg .pred %is_over;",
            "mov.u64 %done, 0;",
            "$$L__copy: setp.ge.u64 %is_over, %done, $2; @%is_over bra $$L__copied;",
            &fetch,
            &format!("add.s64 %at, $0, %done; {} [%at], %word;", access("st", to)),
            &format!("add.s64 %done, %done, {step}; bra $$L__copy;"),
            "$$L__copied: }",
        ];
        let operands = vec![self.start_of(to), source, length];
        self.code.emit(text.join("\n\t"), Vec::new(), operands);
    }

    /// The address of a place, in 64 bits.
    fn start_of(&mut self, place: &Place) -> Operand {
        let base = match place.base.clone() {
            name @ Operand::Text(_) => self.code.compute("mov.u64", Class::Long, [name]),
            register => self.resize(register, Class::of_address(place.space), Class::Long),
        };
        self.code.compute("add.s64", Class::Long, [base, place.offset.into()])
    }
}

enum Source {
    Memory(Place),
    Word(Operand),
}

/// So many bytes, as integers of up to 32 bits that are no wider than their alignment.
fn words(bytes: u64, align: u64) -> Result<Vec<Part>> {
    let array = |count, size: u64| Type::Array(count, Rc::new(Type::Integer(8 * size as u32)));
    let size = align.min(4);
    Type::structure(vec![array(bytes / size, size), array(bytes % size, 1)], true).parts()
}
