//! Draws one wasteful request as lanes against sectors or banks, and says why it is wasteful.

use std::collections::{BTreeMap, BTreeSet};

use simulator::cost::{BANKS, Request, SECTOR_BYTES, WORD_BYTES};
use simulator::{Site, Space};

const LANES: usize = 32;
const MOST_ROWS: usize = 8;

/// For each sector or bank, the lanes in it with their addresses.
type Rows = BTreeMap<i64, Vec<(usize, i64)>>;

pub(super) fn draw(site: &Site) -> String {
    if site.space == Space::Shared { banks(&site.worst) } else { sectors(&site.worst) }
}

fn sectors(request: &Request) -> String {
    let rows = group(request, 0..LANES, |address| address.div_euclid(SECTOR_BYTES as i64));
    let used = |lanes: &[(usize, i64)]| {
        format!("{} of {SECTOR_BYTES} bytes used", distinct(lanes, 1) * request.bytes())
    };
    let why = match stride(request) {
        Some(stride) if stride == request.bytes() as i64 => {
            "The lanes are side by side but start partway into a sector".into()
        }
        Some(stride) => format!("Neighbouring lanes are {} bytes apart", stride.abs()),
        None => "The lanes' bytes lie in separate runs".into(),
    };
    let cost = request.sectors();
    format!(
        "{}\n{why}, so the request touches {} sectors where {} would do.",
        grid("sector", &rows, used),
        cost.actual,
        cost.ideal
    )
}

fn banks(request: &Request) -> String {
    let (word, phase) = (WORD_BYTES as i64, request.lanes_per_phase());
    let depth = |rows: &Rows| rows.values().map(|lanes| distinct(lanes, word)).max().unwrap_or(0);
    // Only lanes that are served together can conflict, so show the worst such group.
    let phases = (0..LANES).step_by(phase).rev().map(|start| {
        group(request, start..start + phase, |address| {
            address.div_euclid(word).rem_euclid(BANKS as i64)
        })
    });
    let rows = phases.max_by_key(depth).unwrap_or_default();
    let words = |lanes: &[(usize, i64)]| match distinct(lanes, word) {
        1 => "1 word".into(),
        words => format!("{words} different words"),
    };
    let why = match stride(request) {
        Some(stride) if stride % word == 0 => {
            format!("Neighbouring lanes are {} words apart, so", stride.abs() / word)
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
        "{}\n{why} {} words{together} fall in one bank, which serves one at a time: \
         {} wavefronts where {} would do.",
        grid("bank", &rows, words),
        depth(&rows),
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
