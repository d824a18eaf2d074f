//! Fits the embedded PTX to a card. It is made for compute capability 7.5, and holds the newer
//! cards' instructions as comments: see `kernels/basics.cuh`.

/// The oldest compute capability that the kernels run on.
pub const OLDEST_CARD: (i32, i32) = (7, 5);
/// From this one on, a launch may overlap the end of the kernel before it.
pub const HOPPER: (i32, i32) = (9, 0);

/// What to replace in the text, and with what.
type Replacements = &'static [(&'static str, &'static str)];

/// For each compute capability that brings something new.
const UPGRADES: [((i32, i32), Replacements); 2] = [
    (
        (8, 0),
        &[
            (".target sm_75", ".target sm_80"),
            ("// from sm_80: ", ""),
            ("/* before sm_80: */", "//"),
        ],
    ),
    (HOPPER, &[(".target sm_80", ".target sm_90"), ("// from sm_90: ", "")]),
];

/// One module's PTX, for a card of this compute capability.
pub fn fitted(ptx: &str, capability: (i32, i32)) -> String {
    let upgrades = UPGRADES.iter().filter(|(since, _)| capability >= *since);
    let replacements = upgrades.flat_map(|(_, replacements)| *replacements);
    replacements.fold(ptx.into(), |ptx, (old, new)| ptx.replace(old, new))
}

/// A module's PTX without the entry points that are not wanted.
pub fn keeping(ptx: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    const ENTRY: &str = ".visible .entry ";
    const END: &str = "\n}\n";
    let mut parts = ptx.split(ENTRY);
    let mut kept = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (entry, after) = part.split_once(END).expect("the compiler ends each entry");
        if entry.split_once('(').is_some_and(|(name, _)| is_wanted(name)) {
            kept.extend([ENTRY, entry, END]);
        }
        kept.push_str(after);
    }
    kept
}
