//! The measures that totals cannot give. They watch a sound launch again, block by block.

use std::collections::HashMap;
use std::ops::ControlFlow;

use checker::{Buffer, Data, Loaded, Plan};
use launch::Role;
use simulator::Space;
use simulator::action::Action;
use simulator::cost::Request;
use simulator::trace::{Executed, Input, Instruction};

const LANES: usize = 32;
const WORD_BYTES: u64 = 4;
/// The inputs' words count up from here. As floats they are ordinary, and no index is so large.
const FIRST_LABEL: u32 = 2f32.to_bits();
/// No label has this bit. It is set in those that are read from shared memory.
const MARK: u32 = 1 << 25;

/// How many blocks share the work: the bytes that all of them move, over those of the busiest.
/// Loads and stores are counted apart, so that idle loads cannot make up for one block's stores.
pub(super) fn sharing_the_work(plan: &Plan) -> f64 {
    let loaded = with_zeros(plan);
    let mut moved: [HashMap<u32, usize>; 2] = Default::default();
    watch(plan, &loaded, |block, instruction, step| {
        for request in requests(&step, Space::Global) {
            let bytes = lanes(request).count() * request.bytes();
            *moved[usize::from(is_store(instruction))].entry(block).or_default() += bytes;
        }
    });
    let shares = moved.iter().filter_map(|side| {
        Some(side.values().sum::<usize>() as f64 / *side.values().max()?.max(&1) as f64)
    });
    shares.reduce(f64::min).unwrap_or(1.0)
}

/// The bytes that go from global memory into registers. An asynchronous copy fills no register.
pub(super) fn loaded_into_registers(plan: &Plan) -> usize {
    let loaded = with_zeros(plan);
    let mut bytes = 0;
    watch(plan, &loaded, |_, instruction, step| {
        for request in requests(&step, Space::Global).filter(|_| !instruction.outputs.is_empty()) {
            bytes += lanes(request).count() * request.bytes();
        }
    });
    bytes
}

/// The most instructions that any one warp runs. Work that is done in turn makes a warp long, and
/// no extra work can shorten it.
pub(super) fn longest_warp(plan: &Plan) -> usize {
    let mut steps = HashMap::new();
    watch(plan, &plan.load(Data::PLAIN.fill(plan)), |block, _, step| {
        *steps.entry((block, step.warp)).or_default() += 1;
    });
    steps.into_values().max().unwrap_or(0)
}

/// The share of the output that really came through shared memory.
///
/// Each word of the input gets a label. A label that is read from shared memory is marked, in the
/// register that receives it. So a marked word in the output came that way, whatever else the
/// kernel does. A warp whose threads only read back what each wrote itself has moved nothing.
pub(super) fn through_shared(plan: &Plan) -> f64 {
    let mut labels = FIRST_LABEL..;
    let loaded = place(plan, |buffer| match buffer.role.is_input() {
        true => labels.by_ref().flat_map(u32::to_le_bytes).take(buffer.bytes() as usize).collect(),
        false => buffer.zeros(),
    });
    let outputs = loaded.buffers.iter().zip(&plan.buffers).filter(|(_, it)| !it.role.is_input());
    let outputs: Vec<_> = outputs.map(|(placed, it)| (placed.address(), it.bytes())).collect();

    let mut flow = Flow::default();
    watch(plan, &loaded, |_, instruction, mut step| {
        if step.requests.is_empty() {
            return;
        }
        if is_store(instruction) {
            flow.store(instruction, &step)
        } else if matches!(instruction.action, Action::Load(_)) {
            flow.load(instruction, &mut step)
        }
    });
    let words = (outputs.iter())
        .flat_map(|&(start, bytes)| (start..start + bytes).step_by(WORD_BYTES as usize));
    let marked = words.clone().filter(|word| flow.is_marked.get(word) == Some(&true));
    marked.count() as f64 / words.count().max(1) as f64
}

#[derive(Default)]
struct Flow {
    /// The thread that last stored to each address of shared memory.
    writers: HashMap<u64, usize>,
    /// Whether the word last stored at each address of global memory was marked.
    is_marked: HashMap<u64, bool>,
}

impl Flow {
    fn store(&mut self, instruction: &Instruction, step: &Executed) {
        for (lane, address) in requests(step, Space::Shared).flat_map(lanes) {
            self.writers.insert(address, step.warp * LANES + lane);
        }
        let values = instruction.inputs.get(1..).unwrap_or_default();
        for request in requests(step, Space::Global) {
            let words = request.bytes() as u64 / WORD_BYTES / values.len().max(1) as u64;
            for (index, value) in (0..).zip(values) {
                let bits = match value {
                    Input::Register(register) => step.register(*register).unwrap_or_default(),
                    _ => [0; LANES],
                };
                for (lane, address) in lanes(request) {
                    for word in 0..words.min(2) {
                        let stored = (bits[lane] >> (32 * word)) as u32;
                        let address = address + (index * words + word) * WORD_BYTES;
                        self.is_marked.insert(address, is_label(stored ^ MARK));
                    }
                }
            }
        }
    }

    fn load(&self, instruction: &Instruction, step: &mut Executed) {
        let readers: Vec<_> = requests(step, Space::Shared).flat_map(lanes).collect();
        let is_own = |&(lane, address): &(usize, u64)| {
            self.writers.get(&address) == Some(&(step.warp * LANES + lane))
        };
        if readers.iter().all(is_own) {
            return;
        }
        let marked = |word: u32| u64::from(if is_label(word) { word | MARK } else { word });
        for &register in &instruction.outputs {
            let Some(mut bits) = step.register(register) else { continue };
            for &(lane, _) in &readers {
                bits[lane] = marked((bits[lane] >> 32) as u32) << 32 | marked(bits[lane] as u32);
            }
            step.set_register(register, &bits);
        }
    }
}

fn is_label(word: u32) -> bool {
    (FIRST_LABEL..FIRST_LABEL + MARK).contains(&word)
}

fn is_store(instruction: &Instruction) -> bool {
    matches!(instruction.action, Action::Store(_) | Action::Atomic(..))
}

fn requests<'a>(step: &Executed<'a>, wanted: Space) -> impl Iterator<Item = &'a Request> + use<'a> {
    step.requests.iter().filter(move |(space, _)| *space == wanted).map(|(_, request)| request)
}

/// Each lane that takes part, with its address.
fn lanes(request: &Request) -> impl Iterator<Item = (usize, u64)> {
    (0..LANES).filter_map(|lane| Some((lane, request.address(lane)?)))
}

/// Shows every step of every block to `see`. The data is not what the kernel was checked on, so
/// it may fault; the blocks after that are not run.
fn watch(
    plan: &Plan,
    Loaded { launch, memory, .. }: &Loaded,
    mut see: impl FnMut(u32, &Instruction, Executed),
) {
    let kernel = plan.program.kernel();
    let listing = kernel.listing();
    for block in 0..plan.grid.into_iter().fold(1, u32::saturating_mul) {
        let faults = kernel.trace(launch, memory, block, &mut |step| {
            see(block, &listing[step.pc], step);
            ControlFlow::Continue(())
        });
        if !faults.is_ok_and(|faults| faults.is_empty()) {
            return;
        }
    }
}

fn with_zeros(plan: &Plan) -> Loaded {
    place(plan, Buffer::zeros)
}

/// Gives each buffer its contents, unless the exercise does.
fn place(plan: &Plan, mut contents: impl FnMut(&Buffer) -> Vec<u8>) -> Loaded {
    let given_or_made =
        |buffer: &Buffer| buffer.given.as_deref().map_or_else(|| contents(buffer), Vec::from);
    let mut all_written = plan.clone();
    all_written.buffers.iter_mut().for_each(|buffer| buffer.role = Role::In);
    all_written.load(plan.buffers.iter().map(given_or_made))
}
