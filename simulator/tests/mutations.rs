//! Damaged PTX may be refused or may fault, but never panics, hangs or answers in two ways.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use simulator::{Error, Launch, Memory, Module, Outcome, TensorMap};

const PTX: &str = include_str!("data/everything.ptx");
const ODDITIES: &str = "0 -1 1 31 32 64 255 4294967295 9223372036854775808 0f7F800000 0d0 \
    _ { } [ ] ( ) , ; | ! @ : é \" /* \
    pred b8 s8 u16 s16 s64 b64 f16 bf16 f16x2 f64 b128 v2 v4 sat cc hi wide \
    shared local const param generic \
    add addc madc mul24 div rem neg abs bfe bfi bmsk szext shf lop3 brev clz bfind \
    slct set cvt mov red exit trap";

/// Kernels that use what `everything.ptx` does not: asynchronous copies, matrices, flags and more.
const NEWER: [&str; 7] = [
    include_str!("hardware/kernels/nvcc/atomics.ptx"),
    include_str!("hardware/kernels/nvcc/groups.ptx"),
    include_str!("hardware/kernels/nvcc/language.ptx"),
    include_str!("hardware/kernels/nvcc/matrices.ptx"),
    include_str!("hardware/kernels/nvcc/numbers.ptx"),
    include_str!("hardware/kernels/nvcc/pipelines.ptx"),
    include_str!("hardware/kernels/nvcc/tiles.ptx"),
];

/// Runs the kernel in which the text was damaged.
fn run_newer(ptx: &str, damage: usize, workers: usize) -> Result<Outcome, Error> {
    let name = ptx[..damage].rsplit(".entry ").next().and_then(|rest| rest.split('(').next());
    let kernel = Module::parse(ptx)?.kernel(name.unwrap_or_default())?;
    let mut memory = Memory::new();
    let [out, input] = [0, 0x3c].map(|byte| memory.initialized("data", vec![byte; 8192]).address());
    let mut launch = Launch::new([2, 1, 1], [128, 1, 1])
        .budget(200_000, 400_000)
        .workers(workers)
        .pointer(out)
        .pointer(input);
    if kernel.parameter_bytes().len() == 4 {
        let map =
            TensorMap::new(out, 4, &[37, 8, 1], &[160, 1280], &[32, 8, 1]).swizzle(128).encode()?;
        launch =
            launch.argument(&map).argument([16, 0, 0, 1024].map(i32::to_le_bytes).as_flattened());
    }
    kernel.run(&launch, &mut memory)
}

fn run(ptx: &str, workers: usize) -> Result<Outcome, Error> {
    let mut memory = Memory::new();
    let (out, input) =
        (memory.unwritten("out", vec![0; 512]), memory.initialized("in", vec![0x3f; 512]));
    let launch = Launch::new([2, 1, 1], [64, 1, 1])
        .shared_bytes(64)
        .budget(50_000, 100_000)
        .workers(workers);
    Module::parse(ptx)?
        .kernel("everything")?
        .run(&launch.pointer(out.address()).pointer(input.address()).int(3), &mut memory)
}

/// Words and single other characters, so that a modifier or a register can change alone.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
    text.as_bytes()
        .chunk_by(|a, b| is_word(a) && is_word(b))
        .map(|piece| str::from_utf8(piece).unwrap())
        .collect()
}

fn survives(ptx: &str) -> Result<(), TestCaseError> {
    prop_assert_eq!(run(ptx, 1), run(ptx, 2));
    Ok(())
}

#[test]
fn the_original_runs_clean() {
    let outcome = run(PTX, 1).unwrap();
    assert_eq!(outcome.faults, []);
    assert_eq!(outcome.printed, "even 0 21.7\nodd 32 21.7\n");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn with_words_replaced(edits in prop::collection::vec(any::<(Index, Index, bool)>(), 1..3)) {
        let (mut text, oddities) = (pieces(PTX), ODDITIES.split(' ').collect::<Vec<_>>());
        let words: Vec<_> = (0..text.len()).filter(|&at| !text[at].trim().is_empty()).collect();
        for (place, choice, is_odd) in edits {
            let (odd, usual) = (*choice.get(&oddities), text[*choice.get(&words)]);
            text[*place.get(&words)] = if is_odd { odd } else { usual };
        }
        survives(&text.concat())?;
    }

    #[test]
    fn with_a_word_of_a_newer_kernel_replaced(
        file: Index,
        place: Index,
        choice: Index,
        is_odd: bool,
    ) {
        let mut text = pieces(NEWER[file.index(NEWER.len())]);
        let oddities: Vec<_> = ODDITIES.split(' ').collect();
        let is_word = |piece: &str| piece.ends_with(char::is_alphanumeric);
        let words: Vec<_> = (0..text.len()).filter(|&at| is_word(text[at])).collect();
        let at = *place.get(&words);
        // A word from nearby that starts alike often still decodes, and then gets to run.
        let nearby = &text[at.saturating_sub(300)..text.len().min(at + 300)];
        let is_alike = |word: &&str| word.get(..2) == text[at].get(..2) && is_word(word);
        let alike: Vec<_> = nearby.iter().copied().filter(is_alike).collect();
        text[at] = *choice.get(if is_odd { &oddities } else { &alike });
        let (ptx, damage) = (text.concat(), text[..at].concat().len());
        prop_assert_eq!(run_newer(&ptx, damage, 1), run_newer(&ptx, damage, 2));
    }

    #[test]
    fn with_lines_moved_or_dropped(
        edits in prop::collection::vec(any::<(Index, Option<Index>)>(), 1..6),
    ) {
        let mut lines: Vec<_> = PTX.lines().collect();
        for (from, to) in edits {
            let line = lines.remove(from.index(lines.len()));
            if let Some(to) = to {
                lines.insert(to.index(lines.len()), line);
            }
        }
        survives(&lines.join("\n"))?;
    }

    #[test]
    fn cut_short_with_noise(end: Index, noise in prop::collection::vec(any::<char>(), 0..8)) {
        survives(&(PTX[..end.index(PTX.len())].to_string() + &String::from_iter(noise)))?;
    }

    #[test]
    fn with_an_invented_instruction(
        words in prop::collection::vec(any::<Index>(), 1..4),
        name: Index,
        operands in prop::collection::vec(any::<Index>(), 1..6),
    ) {
        let (modifiers, names) =
            ODDITIES.split_once(" pred ").unwrap().1.split_once(" add ").unwrap();
        let (modifiers, names): (Vec<_>, Vec<_>) =
            (modifiers.split(' ').collect(), names.split(' ').collect());
        let values =
            ["%r1", "%r2", "%rd1", "%p1", "%r1", "%rd2", "-1", "0", "64", "{%r1, %r2}", "[%rd1]"];
        let modifiers: Vec<_> = words.iter().map(|word| *word.get(&modifiers)).collect();
        let operands: Vec<_> = operands.iter().map(|operand| *operand.get(&values)).collect();
        let instruction =
            format!("{}.{} {};", name.get(&names), modifiers.join("."), operands.join(", "));
        survives(&PTX.replace("bar.warp.sync", &format!("{instruction} bar.warp.sync")))?;
    }
}
