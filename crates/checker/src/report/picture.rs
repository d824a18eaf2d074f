//! Draws one wasteful request as lanes against sectors or banks, and says why it is wasteful.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use simulator::cost::{BANKS, Request, SECTOR_BYTES, WORD_BYTES};
use simulator::{Site, Space};

use super::lines;

const LANES: usize = 32;
const WORD: i64 = WORD_BYTES as i64;
const MOST_ROWS: usize = 8;

/// For each sector or bank, the lanes in it with their addresses.
type Rows = BTreeMap<i64, Vec<(usize, i64)>>;

/// One warp's request, for a page to draw.
#[derive(Debug, Clone, Serialize)]
pub struct Picture {
    /// The line, from 1; `None` for code from a header.
    pub line: Option<u32>,
    /// `global` or `shared`.
    pub space: String,
    /// `load`, `store` or `atomic`.
    pub access: &'static str,
    /// The array that its first lane reaches, if that is known.
    pub array: Option<String>,
    /// The bytes that each lane moves.
    pub bytes: usize,
    /// `None` stands for an idle lane.
    pub lanes: [Option<Lane>; LANES],
    /// The banks serve this many neighbouring lanes together. Only those can conflict.
    pub lanes_per_phase: usize,
    /// `sectors` or `wavefronts`: what `actual` and `ideal` count.
    pub unit: &'static str,
    /// What it costs.
    pub actual: u64,
    /// What it would cost with the best addresses.
    pub ideal: u64,
    /// A sentence on why it costs more, if it does.
    pub why: Option<String>,
}

/// Where one lane's bytes begin.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Lane {
    /// Bytes from the start of the array.
    pub offset: i64,
    /// Its sector in global memory, or its bank in shared memory.
    pub slot: i64,
}

impl Picture {
    /// The request's addresses are offsets into its array.
    pub(crate) fn new(line: Option<u32>, space: Space, request: &Request) -> Self {
        let is_shared = space == Space::Shared;
        let cost = if is_shared { request.wavefronts() } else { request.sectors() };
        let slot_of = if is_shared { bank_of } else { sector_of };
        let why = if is_shared { why_banks } else { why_sectors };
        let lane = |offset: u64| Lane { offset: offset as i64, slot: slot_of(offset as i64) };
        Self {
            line,
            space: space.to_string(),
            access: lines::name(request.access()),
            array: None,
            bytes: request.bytes(),
            lanes: std::array::from_fn(|index| request.address(index).map(lane)),
            lanes_per_phase: if is_shared { request.lanes_per_phase() } else { LANES },
            unit: lines::unit(space),
            actual: cost.actual,
            ideal: cost.ideal,
            why: (cost.waste() > 0).then(|| why(request)),
        }
    }
}

/// The site's worst request, for a terminal.
pub(super) fn draw(site: &Site) -> String {
    if site.space == Space::Shared { banks(&site.worst) } else { sectors(&site.worst) }
}

fn sector_of(offset: i64) -> i64 {
    offset.div_euclid(SECTOR_BYTES as i64)
}

fn bank_of(offset: i64) -> i64 {
    offset.div_euclid(WORD).rem_euclid(BANKS as i64)
}

fn sectors(request: &Request) -> String {
    let rows = group(request, 0..LANES, sector_of);
    let used = |lanes: &[(usize, i64)]| {
        format!("{} of {SECTOR_BYTES} bytes used", distinct(lanes, 1) * request.bytes())
    };
    format!("{}\n{}", grid("sector", &rows, used), why_sectors(request))
}

fn why_sectors(request: &Request) -> String {
    let why = match stride(request) {
        Some(stride) if stride == request.bytes() as i64 => {
            "The lanes are side by side but start partway into a sector".into()
        }
        Some(stride) => format!("Neighbouring lanes are {} bytes apart", stride.abs()),
        None => "The lanes' bytes lie in separate runs".into(),
    };
    let cost = request.sectors();
    format!("{why}, so the request touches {} sectors where {} would do.", cost.actual, cost.ideal)
}

fn banks(request: &Request) -> String {
    let words = |lanes: &[(usize, i64)]| match distinct(lanes, WORD) {
        1 => "1 word".into(),
        words => format!("{words} different words"),
    };
    format!("{}\n{}", grid("bank", &worst_phase(request), words), why_banks(request))
}

/// Only lanes that are served together can conflict. These are the worst such group.
fn worst_phase(request: &Request) -> Rows {
    let phase = request.lanes_per_phase();
    let starts = (0..LANES).step_by(phase).rev();
    let phases = starts.map(|start| group(request, start..start + phase, bank_of));
    phases.max_by_key(depth).unwrap_or_default()
}

/// The most words in one bank.
fn depth(banks: &Rows) -> usize {
    banks.values().map(|lanes| distinct(lanes, WORD)).max().unwrap_or(0)
}

fn why_banks(request: &Request) -> String {
    let phase = request.lanes_per_phase();
    let why = match stride(request) {
        Some(stride) if stride % WORD == 0 => {
            format!("Neighbouring lanes are {} words apart, so", stride.abs() / WORD)
        }
        _ => "Here".into(),
    };
    let together = if phase < LANES {
        format!(" of the {phase} lanes served together")
    } else {
        String::new()
    };
    let cost = request.wavefronts();
    format!(
        "{why} {} words{together} fall in one bank, which serves one at a time: \
         {} wavefronts where {} would do.",
        depth(&worst_phase(request)),
        cost.actual,
        cost.ideal
    )
}

fn group(request: &Request, lanes: std::ops::Range<usize>, row_of: impl Fn(i64) -> i64) -> Rows {
    let mut rows = Rows::new();
    for (lane, address) in lanes.filter_map(|lane| Some((lane, request.address(lane)? as i64))) {
        rows.entry(row_of(address)).or_default().push((lane, address));
    }
    rows
}

fn distinct(lanes: &[(usize, i64)], size: i64) -> usize {
    lanes.iter().map(|(_, address)| address.div_euclid(size)).collect::<BTreeSet<_>>().len()
}

/// The distance between neighbouring lanes, if it is always the same.
fn stride(request: &Request) -> Option<i64> {
    let mut steps = (1..LANES).filter_map(|lane| {
        Some(request.address(lane)?.wrapping_sub(request.address(lane - 1)?) as i64)
    });
    steps.next().filter(|&first| steps.all(|step| step == first))
}

fn grid(unit: &str, rows: &Rows, remark: impl Fn(&[(usize, i64)]) -> String) -> String {
    let mut picture = format!("{:>16}  0       8       16      24     31\n", "lane");
    for (row, lanes) in rows.iter().take(MOST_ROWS) {
        let marks: String = (0..LANES)
            .map(|lane| if lanes.iter().any(|member| member.0 == lane) { '█' } else { '·' })
            .collect();
        picture += &format!("{:>16}  {marks}  {}\n", format!("{unit} {row}"), remark(lanes));
    }
    if rows.len() > MOST_ROWS {
        picture += &format!("{:>16}  and {} more\n", "", rows.len() - MOST_ROWS);
    }
    picture
}
