//! Refuses what NVIDIA's assembler, `ptxas`, would refuse. A compiler passes inline assembly on
//! unread, so PTX can hold mistakes that would only show when a card loads it.

use crate::error::{Result, invalid};
use crate::syntax::{Instruction, Target};

/// An instruction that has all of these words needs at least this architecture and PTX version.
/// `a|b` stands for either word. Nothing older than `sm_75` and PTX 6.5 is listed.
const REQUIREMENTS: &[(&str, u32, u32)] = &[
    ("L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate", 70, 74),
    ("L2::64B|L2::128B", 75, 74),
    ("L2::256B|L2::cache_hint|L2::evict_last|L2::evict_normal|createpolicy", 80, 74),
    ("cp|mbarrier|redux|bf16|bf16x2|tf32|NaN|relu|m16n8k16|m16n8k32|m16n8k4", 80, 70),
    ("min|max f16|f16x2", 80, 70),
    ("cvt f16x2", 80, 70),
    ("cvt satfinite f16|f16x2|bf16|bf16x2|tf32", 80, 81),
    ("mma f64", 80, 70),
    ("bmsk|szext", 70, 76),
    ("xorsign", 86, 72),
    ("shared::cta", 30, 78),
    ("e4m3x2|e5m2x2", 89, 78),
    ("add|sub|mul|set|setp|ex2|tanh bf16|bf16x2", 90, 78),
    ("cvt bf16 f16|f64|s8|u8|s16|u16|s32|u32|s64|u64|rni|rzi|rmi|rpi", 90, 78),
    ("cvt tf32 rn|rz", 90, 78),
    ("cluster|shared::cluster|stmatrix|try_wait", 90, 78),
    ("elect|bulk|expect_tx|complete_tx|mbarrier_init|s16x2|u16x2|wgmma|setmaxnreg", 90, 80),
    ("min|max relu", 90, 80),
    ("fence async", 90, 80),
    ("atom|red v2|v4|v8", 90, 81),
    ("redux f32", 100, 86),
];

/// An instruction that has all of these words is valid on no architecture.
const CONTRADICTIONS: &[&str] = &[
    "ld|ldu wb|wt|release|acq_rel",
    "st nc|ca|lu|cv|acquire|acq_rel|const|L2::64B|L2::128B|L2::256B",
    "atom|red nc|volatile|weak|local|const|param|ca|cg|cs|lu|cv|wb|wt",
    "red acquire|acq_rel|exch|cas",
    "ld nc shared|local|const|param|lu|cv|volatile",
    "ld|st volatile|relaxed|acquire|release ca|cg|cs|lu|cv|wb|wt",
    "ld|st f16|f16x2|bf16|bf16x2|tf32",
    "ld|st shared|local|const L2::64B|L2::128B|L2::256B|L2::cache_hint",
    "and|or|xor|not|shl|brev|popc|clz|bfi|prmt|lop3|shfl f16|f32|f64",
    "cp cs|lu|cv|wb|wt",
];

/// These instructions are modelled well enough that all their modifiers are in [`MODIFIERS`].
const KNOWN_IN_FULL: &str = "ld ldu st atom red mov cvta prefetch prefetchu membar fence nanosleep \
    bar barrier shfl vote match redux activemask add sub mul mad fma div rem abs neg min max \
    and or xor not shl shr shf prmt lop3 bfe bfi setp selp bra call ret exit trap";

/// The newest version of PTX that [`MODIFIERS`] covers.
const KNOWN_VERSION: u32 = 90;

const MODIFIERS: &str = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 u16x2 s16x2 \
    f16 f16x2 bf16 bf16x2 f32 f32x2 f64 v2 v4 v8 \
    global shared shared::cta shared::cluster local const param param::entry param::func to \
    nc ca cg cs lu cv wb wt L1 L2 L1::evict_normal L1::evict_unchanged L1::evict_first \
    L1::evict_last L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last \
    L2::64B L2::128B L2::256B L2::cache_hint \
    weak volatile relaxed acquire release acq_rel sc mmio cta cluster gpu gl \
    sys async bulk mbarrier::complete_tx::bytes proxy alias tensormap tensormap::generic \
    async::generic mbarrier_init sync_restrict::shared::cta sync_restrict::shared::cluster \
    add min max inc dec and or xor exch cas popc noftz sync arrive wait red warp aligned uni \
    up down bfly idx all any ballot lo hi wide cc sat relu oob ftz rn rz rm rp approx full NaN \
    xorsign abs l r clamp wrap f4e b4e rc8 ecl ecr rc16 \
    eq ne lt le gt ge ls hs equ neu ltu leu gtu geu num nan";

pub(super) fn check(instruction: &Instruction, target: Target) -> Result<()> {
    let opcode = &instruction.opcode;
    let words: Vec<_> = opcode.split('.').collect();
    let refuse = |why: String| {
        let shown: String = opcode.chars().take(120).collect();
        Err(invalid(instruction.location.ptx_line, format!("`{shown}` {why}")))
    };
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    if target.version <= KNOWN_VERSION
        && is_in(KNOWN_IN_FULL, words[0])
        && let Some(word) = words[1..].iter().find(|word| !is_in(MODIFIERS, word))
    {
        let word: String = word.chars().take(40).collect();
        return refuse(format!("has `.{word}`, which is no modifier of `{}`", words[0]));
    }

    let has_one_of = |choices: &str| choices.split('|').any(|choice| words.contains(&choice));
    let has_all = |pattern: &str| pattern.split(' ').all(has_one_of);
    // A word such as `and` or `red` is also a modifier, so a contradiction starts at the name.
    let is_named = |pattern: &str| {
        pattern.split(' ').take(1).any(|names| names.split('|').any(|name| name == words[0]))
    };
    if CONTRADICTIONS.iter().any(|pattern| is_named(pattern) && has_all(pattern)) {
        return refuse("has modifiers that do not go together".into());
    }
    let is_hopper = target.is_specific && target.architecture == 90;
    if words[0] == "wgmma" && !is_hopper || words[0] == "setmaxnreg" && !target.is_specific {
        return refuse("needs the target sm_90a, with its `a`; compile for that".into());
    }
    for &(_, architecture, version) in REQUIREMENTS.iter().filter(|row| has_all(row.0)) {
        if target.architecture < architecture {
            let actual = target.architecture;
            return refuse(format!(
                "needs sm_{architecture} or later, but the target is sm_{actual}"
            ));
        }
        if target.version < version {
            let [needed, actual] =
                [version, target.version].map(|v| format!("{}.{}", v / 10, v % 10));
            return refuse(format!("needs PTX {needed} or later, but this is PTX {actual}"));
        }
    }
    Ok(())
}
