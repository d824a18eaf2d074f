//! Loads and stores. Each is as wide as its alignment allows, up to 16 bytes.

use super::Lowerer;
use super::bits::Field;
use crate::facts::Joined;
use crate::ir::{Block, Kind, Operation, Part, Space, Type, Value};
use crate::ptx::{Class, Operand, Register, modifier};
use crate::{Result, refusal};

const WIDEST_ACCESS: u64 = 16;

/// Where a value lies in memory.
#[derive(Clone)]
pub struct Place {
    pub space: Space,
    pub base: Operand,
    pub offset: i64,
    /// Of the base and the offset together.
    pub align: u64,
    pub is_volatile: bool,
    pub is_read_only: bool,
}

/// One instruction's share of a value: one, two or four elements.
struct Piece {
    offset: u64,
    count: u64,
    element: Type,
}

impl Place {
    pub fn new(space: Space, base: Operand, align: u64) -> Self {
        Self { space, base, offset: 0, align, is_volatile: false, is_read_only: false }
    }

    /// The instruction for a piece, and its address with the base as operand number `base`.
    fn spell(&self, opcode: &str, piece: &Piece, base: u64) -> (String, String) {
        let can_be_volatile = matches!(self.space, Space::Generic | Space::Global | Space::Shared);
        let volatile = if self.is_volatile && can_be_volatile { ".volatile" } else { "" };
        let cache =
            if self.is_read_only && !self.is_volatile && opcode == "ld" { ".nc" } else { "" };
        let vector = if piece.count > 1 { format!(".v{}", piece.count) } else { String::new() };
        let (kind, bits) = (if piece.element.is_float() { 'f' } else { 'u' }, piece.element.bits());
        let opcode =
            format!("{opcode}{volatile}{}{cache}{vector}.{kind}{bits}", modifier(self.space));
        (opcode, format!("[${base}+{}]", self.offset + piece.offset as i64))
    }
}

impl<'a> Lowerer<'a> {
    /// A constant that is added to the pointer goes into the instruction.
    pub(super) fn place(&mut self, pointer: &'a Value, align: u64) -> Result<Place> {
        let (mut base, mut offset) = (pointer, 0);
        while let Some(Operation { kind: Kind::Address(ty), operands, .. }) =
            self.facts.definition(base)
            && let (bytes, scaled) = ty.offset_of(&operands[1..])?
            && scaled.is_empty()
            && bytes.saturating_add(offset).unsigned_abs() < 1 << 23
        {
            (base, offset) = (&operands[0], offset + bytes);
        }
        let (space, is_read_only) = (self.facts.space(base), self.facts.is_read_only(base));
        let base = self.pointer_in(base, space)?;
        let base = match base {
            Operand::Integer(_) => self.code.copied(Class::of_address(space), base).into(),
            register => register,
        };
        Ok(Place { offset, is_read_only, ..Place::new(space, base, align) })
    }

    fn place_of(&mut self, access: &'a Operation) -> Result<Place> {
        let place = self.place(&access.operands[0], access.attributes.align.unwrap_or(1))?;
        Ok(Place { is_volatile: access.attributes.has("volatile"), ..place })
    }

    /// The registers that an access names, if its variable needs no memory.
    fn registers_at(&self, pointer: &'a Value) -> Option<Vec<Register>> {
        let is_variable = matches!(self.facts.definition(pointer)?.kind, Kind::Alloca(_));
        self.variables.get(pointer.local()?).filter(|_| is_variable).cloned()
    }

    pub(super) fn load(&mut self, load: &'a Operation) -> Result<Vec<Operand>> {
        if let Some(registers) = self.registers_at(&load.operands[0]) {
            return Ok(self.read_registers(registers));
        }
        let place = self.place_of(load)?;
        Ok(self.read(&place, &parts_in_memory(&load.ty)?))
    }

    pub(super) fn store(&mut self, store: &'a Operation) -> Result<()> {
        let (value, ty) = (self.parts(&store.operands[1])?, &store.operands[1].ty);
        if let Some(registers) = self.registers_at(&store.operands[0]) {
            registers.into_iter().zip(value).for_each(|(to, from)| self.code.copy(to, from));
            return Ok(());
        }
        let place = self.place_of(store)?;
        self.write(&place, &parts_in_memory(ty)?, value);
        Ok(())
    }

    pub(super) fn joined_access(&mut self, block: &'a Block, joined: &Joined) -> Result<()> {
        let mut place = self.place_of(&block.instructions[joined.leader].operation)?;
        (place.offset, place.align) = (place.offset - joined.leader_offset, joined.bytes);
        let members: Vec<_> = joined.members.iter().map(|&at| &block.instructions[at]).collect();
        let (mut elements, mut stored) = (Vec::new(), Vec::new());
        for operation in members.iter().map(|member| &member.operation) {
            let value = operation.operands.get(1);
            let parts = value.map_or(&operation.ty, |value| &value.ty).parts()?;
            elements.extend(parts.into_iter().map(|part| part.ty));
            stored.extend(value.map(|value| self.parts(value)).transpose()?.unwrap_or_default());
        }
        let parts = parts_in_memory(&Type::structure(elements, true))?;
        if !stored.is_empty() {
            self.write(&place, &parts, stored);
            return Ok(());
        }
        let mut loaded = self.read(&place, &parts).into_iter();
        for member in members {
            let ty = &member.operation.ty;
            let parts = self.as_kept(loaded.by_ref().take(ty.parts()?.len()).collect(), ty);
            self.values.insert(&member.name, parts);
        }
        Ok(())
    }

    /// Loads a value that has these parts.
    pub(super) fn read(&mut self, place: &Place, parts: &[Part]) -> Vec<Operand> {
        let mut values = Vec::new();
        for run in runs(parts) {
            let mut loaded: Vec<Field> = Vec::new();
            for piece in pieces(run, place.align) {
                let (opcode, address) = place.spell("ld", &piece, piece.count);
                let class = Class::of(&piece.element);
                let registers: Vec<_> =
                    (0..piece.count).map(|_| self.code.register(class)).collect();
                loaded.extend(registers.iter().map(|&it| (it.into(), piece.element.bits())));
                let text = format!("{opcode} {}, {address};", operand_list(piece.count));
                self.code.emit(text, registers, vec![place.base.clone()]);
            }
            for part in run {
                let start = 8 * (part.offset - run[0].offset) as u32;
                values.extend(self.recut(&loaded, start, &[part.ty.bits()]));
            }
        }
        values
    }

    /// Stores a value that has these parts.
    pub(super) fn write(&mut self, place: &Place, parts: &[Part], values: Vec<Operand>) {
        let mut values = values.into_iter();
        for run in runs(parts) {
            let mut fields: Vec<Field> = Vec::new();
            for (part, value) in run.iter().zip(&mut values) {
                // A `bool` takes a whole byte.
                let bits = 8 * stored_bytes(part) as u32;
                fields.push((self.recut(&[(value, part.ty.bits())], 0, &[bits]).remove(0), bits));
            }
            for piece in pieces(run, place.align) {
                let (opcode, address) = place.spell("st", &piece, piece.count);
                let widths = vec![piece.element.bits(); piece.count as usize];
                let elements =
                    self.recut(&fields, 8 * (piece.offset - run[0].offset) as u32, &widths);
                let elements = elements.into_iter().map(|it| it.typed(&piece.element));
                let text = format!("{opcode} {address}, {};", operand_list(piece.count));
                self.code.emit(text, Vec::new(), elements.chain([place.base.clone()]).collect());
            }
        }
    }
}

pub fn parts_in_memory(ty: &Type) -> Result<Vec<Part>> {
    match ty {
        Type::Vector(_, element) if u64::from(element.bits()) != 8 * element.bytes() => {
            Err(refusal(format!("a vector of {}-bit integers in memory", element.bits())))
        }
        _ => ty.parts(),
    }
}

fn stored_bytes(part: &Part) -> u64 {
    part.ty.bits().div_ceil(8).into()
}

/// The stretches of a value that have no padding in them.
fn runs(parts: &[Part]) -> impl Iterator<Item = &[Part]> {
    parts.chunk_by(|one, next| one.offset + stored_bytes(one) == next.offset)
}

/// The fewest aligned accesses that cover a run. `align` is that of the whole value.
fn pieces(run: &[Part], align: u64) -> Vec<Piece> {
    let (mut offset, mut pieces) = (run[0].offset, Vec::new());
    let end = offset + run.iter().map(stored_bytes).sum::<u64>();
    while offset < end {
        let aligned = 1 << (align | offset | WIDEST_ACCESS).trailing_zeros();
        let bytes = u64::min(aligned, 1 << (end - offset).ilog2());
        let inside = run.iter().filter(|it| (offset..offset + bytes).contains(&it.offset));
        let types: Vec<_> = inside.map(|part| &part.ty).collect();
        let count = types.len() as u64;
        let fills_its_share = |ty: &&Type| u64::from(ty.bits()) * count == 8 * bytes;
        // Parts that do not make one vector are moved as plain words.
        let (count, element) = match types[..] {
            [first, ..] if count <= 4 && types.iter().all(fills_its_share) => {
                (count, first.clone())
            }
            _ => (bytes.div_ceil(4), Type::Integer(8 * bytes.min(4) as u32)),
        };
        pieces.push(Piece { offset, count, element });
        offset += bytes;
    }
    pieces
}

/// `$0`, or `{$0, $1}` and so on.
fn operand_list(count: u64) -> String {
    let list = (0..count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ");
    if count > 1 { format!("{{{list}}}") } else { list }
}
