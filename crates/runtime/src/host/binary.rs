//! What a compiled file says about its source: the lines of its code, and its variables' sizes.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use gimli::{AttributeValue, DwAt, EndianRcSlice, LittleEndian, Operation, Reader as _};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use super::{PAGE_BYTES, Site};
use crate::toolkit::{HIDES_ACCESSES, UNOPTIMISED_SECTION};

type Reader = EndianRcSlice<LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader>;
type Entry = gimli::DebuggingInformationEntry<Reader>;
type Node<'a, 'b> = gimli::EntriesTreeNode<'a, 'b, Reader>;

/// The names of the sources that nvcc makes, and of those that start and end any program.
const NOT_FROM_OTHER_COMPILERS: [&str; 5] = [".cudafe1.", "link.stub", "crt", "atexit", "elf-init"];

/// The functions by which C, C++ and OpenMP start a thread.
const THREAD_STARTERS: [&str; 3] = ["pthread_create", "_M_start_thread", "GOMP_parallel"];

/// A variable's name, and where it lies.
type Placed = (String, Range<u64>);

/// A variable on the stack.
struct Local {
    name: String,
    start: Number,
    element_bytes: u64,
    /// One for each dimension of an array.
    last_indices: Vec<Number>,
}

/// An array whose size is no constant has its address and its size written down on the stack.
#[derive(Clone, Copy)]
enum Number {
    Constant(u64),
    /// The top of the frame, and this much more.
    InFrame(i64),
    StoredInFrame(i64),
}

/// A variable of the host, seen from an address inside it.
pub(crate) struct Variable {
    pub name: Option<String>,
    /// From that address to its end.
    pub bytes_left: u64,
}

pub(super) struct Binary {
    pub first_address: u64,
    /// The PTX of each of its source files, built with no optimiser.
    pub unoptimised_ptx: Vec<String>,
    /// Whether all its code calls `shim/accesses.c` before each access.
    pub checks_its_accesses: bool,
    /// Whether g++ has left out some of those calls.
    pub hides_accesses: bool,
    pub may_start_threads: bool,
    dwarf: addr2line::Context<Reader>,
    globals: Vec<Placed>,
    /// The variables that are in scope at an instruction.
    locals: HashMap<u64, Vec<Local>>,
}

impl Binary {
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let dwarf = gimli::Dwarf::load(|section| {
            let data = file.section_by_name(section.name()).and_then(|it| it.data().ok());
            Ok::<_, ()>(Reader::new(Rc::from(data.unwrap_or_default()), LittleEndian))
        });
        let data = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data);
        let globals = data.filter_map(|symbol| {
            let (name, start) = (symbol.name().ok()?, symbol.address());
            Some((name.into(), start..start + symbol.size()))
        });
        let first_address = file.segments().map(|segment| segment.address()).min()?;
        let section = file.section_by_name(UNOPTIMISED_SECTION).and_then(|it| it.data().ok());
        let texts = String::from_utf8_lossy(section.unwrap_or_default());
        let sources = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::File);
        let is_checked = |source: &str| {
            source.is_empty() || NOT_FROM_OTHER_COMPILERS.iter().any(|part| source.contains(part))
        };
        let has = |name| file.symbol_by_name(name).is_some();
        let has_checks = has("__tsan_init") && !has("episodes_accesses_are_not_checked");
        let starts_threads = |name: &str| THREAD_STARTERS.iter().any(|part| name.contains(part));
        Some(Self {
            may_start_threads: file.dynamic_symbols().flat_map(|it| it.name()).any(starts_threads),
            checks_its_accesses: has_checks && sources.flat_map(|it| it.name()).all(is_checked),
            hides_accesses: has(HIDES_ACCESSES),
            unoptimised_ptx: texts.split_terminator('\0').map(Into::into).collect(),
            first_address: first_address - first_address % PAGE_BYTES,
            dwarf: addr2line::Context::from_dwarf(dwarf.ok()?).ok()?,
            globals: globals.collect(),
            locals: HashMap::new(),
        })
    }

    /// An instruction has several lines if functions were inlined. The innermost comes first.
    pub fn lines_at(&self, instruction: u64) -> Vec<Site> {
        let Ok(mut frames) = self.dwarf.find_frames(instruction).skip_all_loads() else {
            return Vec::new();
        };
        let places = std::iter::from_fn(|| frames.next().ok()?).filter_map(|it| it.location);
        places.filter_map(|it| Some(Site { file: it.file?.into(), line: it.line? })).collect()
    }

    pub fn global_at(&self, address: u64) -> Option<Variable> {
        let variable = find(&self.globals, address)?;
        Some(Variable { name: variable.name.as_deref().map(simulator::demangle), ..variable })
    }

    /// `read` gives the word at an address of the program.
    pub fn local_at(
        &mut self,
        instruction: u64,
        top_of_frame: u64,
        address: u64,
        read: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Option<Variable> {
        let list = || {
            let unit = self.dwarf.find_dwarf_and_unit(instruction).skip_all_loads()?;
            let (mut tree, mut locals) = (unit.entries_tree(None).ok()?, Vec::new());
            add_locals(unit, tree.root().ok()?, instruction, false, &mut locals)?;
            Some(locals)
        };
        let locals = self.locals.entry(instruction).or_insert_with(|| list().unwrap_or_default());
        let mut value = |number| match number {
            Number::Constant(value) => Some(value),
            Number::InFrame(offset) => top_of_frame.checked_add_signed(offset),
            Number::StoredInFrame(offset) => read(top_of_frame.checked_add_signed(offset)?),
        };
        let place = |local: &Local| {
            let mut bytes = local.element_bytes;
            for &last_index in &local.last_indices {
                bytes = bytes.checked_mul(value(last_index)?.checked_add(1)?)?;
            }
            let start = value(local.start)?;
            Some((local.name.clone(), start..start.checked_add(bytes)?))
        };
        find(&locals.iter().filter_map(place).collect::<Vec<_>>(), address)
    }
}

/// A compiler may give two variables the same place. The one with more room then counts.
fn find(variables: &[Placed], address: u64) -> Option<Variable> {
    let holding = variables.iter().filter(|(_, place)| place.contains(&address));
    let (name, place) = holding.max_by_key(|(_, place)| place.end)?;
    Some(Variable { name: Some(name.clone()), bytes_left: place.end - address })
}

/// Walks the tree of functions and blocks, and takes the variables of those around `instruction`.
fn add_locals(
    unit: Unit,
    node: Node,
    instruction: u64,
    is_in_scope: bool,
    locals: &mut Vec<Local>,
) -> Option<()> {
    let entry = node.entry();
    let is_in_scope = match entry.tag() {
        gimli::DW_TAG_subprogram => {
            covers(unit, entry, instruction) && counts_from_top_of_frame(unit, entry)
        }
        gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => {
            is_in_scope && covers(unit, entry, instruction)
        }
        gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter if is_in_scope => {
            locals.extend(local(unit, entry));
            false
        }
        _ => false,
    };
    let mut children = node.children();
    while let Some(child) = children.next().ok()? {
        add_locals(unit, child, instruction, is_in_scope, locals)?;
    }
    Some(())
}

fn covers(unit: Unit, scope: &Entry, instruction: u64) -> bool {
    let Ok(mut ranges) = unit.die_ranges(scope) else { return false };
    std::iter::from_fn(|| ranges.next().ok()?).any(|it| (it.begin..it.end).contains(&instruction))
}

fn counts_from_top_of_frame(unit: Unit, function: &Entry) -> bool {
    let base = function.attr_value(gimli::DW_AT_frame_base);
    matches!(base.and_then(|it| steps(unit, &it)).as_deref(), Some([Operation::CallFrameCFA]))
}

/// A place or a size may be given as a small program.
fn steps(unit: Unit, value: &AttributeValue<Reader>) -> Option<Vec<Operation<Reader>>> {
    let mut steps = value.exprloc_value()?.operations(unit.encoding());
    std::iter::from_fn(|| steps.next().transpose()).collect::<Result<_, _>>().ok()
}

fn number(unit: Unit, entry: &Entry, attribute: DwAt) -> Option<Number> {
    let value = entry.attr_value(attribute)?;
    match steps(unit, &value).as_deref() {
        None => value.udata_value().map(Number::Constant),
        Some([Operation::FrameOffset { offset }]) => Some(Number::InFrame(*offset)),
        Some([Operation::FrameOffset { offset }, Operation::Deref { size: 8, .. }]) => {
            Some(Number::StoredInFrame(*offset))
        }
        _ => None,
    }
}

fn local(unit: Unit, variable: &Entry) -> Option<Local> {
    let start = number(unit, variable, gimli::DW_AT_location)?;
    // The variable of an inlined function points to its declaration.
    let origin = linked(unit, variable, gimli::DW_AT_abstract_origin);
    let declared = origin.as_ref().unwrap_or(variable);
    let name = unit.attr_string(declared.attr_value(gimli::DW_AT_name)?).ok()?;
    let name = name.to_string_lossy().ok()?.into();

    let (mut of, mut last_indices) = (linked(unit, declared, gimli::DW_AT_type)?, Vec::new());
    // A type with no size is another name for a type, or an array of one.
    while of.attr_value(gimli::DW_AT_byte_size).is_none() {
        let mut tree = unit.entries_tree(Some(of.offset())).ok()?;
        let mut dimensions = tree.root().ok()?.children();
        while let Some(dimension) = dimensions.next().ok()? {
            last_indices.push(number(unit, dimension.entry(), gimli::DW_AT_upper_bound)?);
        }
        of = linked(unit, &of, gimli::DW_AT_type)?;
    }
    let element_bytes = of.attr_value(gimli::DW_AT_byte_size)?.udata_value()?;
    Some(Local { name, start, element_bytes, last_indices })
}

fn linked(unit: Unit, entry: &Entry, attribute: DwAt) -> Option<Entry> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(attribute)? else { return None };
    unit.entry(offset).ok()
}
