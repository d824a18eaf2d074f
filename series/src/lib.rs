//! The series as a whole: its episodes, and how one is added.

#[cfg(feature = "new")]
pub mod new;

use common::Episode;

/// What `episodes run` calls all of part two.
pub const PART_TWO: &str = "part-two";

/// Every episode of the transpose, in reading order.
pub static SERIES: &[&Episode] = &[
    &episode01_copy::EPISODE,
    &episode02_naive::EPISODE,
    &episode03_shared::EPISODE,
    &episode04_occupancy::EPISODE,
    &episode05_profiler::EPISODE,
    &episode06_vector::EPISODE,
    &episode07_ragged::EPISODE,
    &episode08_narrow::EPISODE,
    &episode09_async::EPISODE,
    &episode_x_memoryless::EPISODE,
];

/// The episodes of both parts.
pub fn all() -> impl Iterator<Item = &'static Episode> + Clone {
    SERIES.iter().chain(part_two::EPISODES).copied()
}

/// The episode with this name, or all of `part-two`. With no name, all of the transpose.
pub fn choose(name: Option<&str>) -> anyhow::Result<Vec<&'static Episode>> {
    Ok(match name {
        None => SERIES.into(),
        Some(name) if name.trim_end_matches('/').eq_ignore_ascii_case(PART_TWO) => {
            part_two::EPISODES.into()
        }
        Some(name) => vec![find(name)?],
    })
}

/// The episode that `name` stands for: `episode03-shared`, `episode03`, `03`, `3` or `shared`.
/// One of part two has only a name, such as `sum` or `part-two/sum`.
pub fn find(name: &str) -> anyhow::Result<&'static Episode> {
    fn parts(name: &str) -> impl Iterator<Item = &str> {
        let name = name.trim_start_matches("episode").trim_matches(['-', '/']);
        name.splitn(2, '-').map(|part| part.trim_start_matches('0'))
    }
    let wanted = name.to_lowercase();
    let wanted = wanted.strip_prefix("part-two/").unwrap_or(&wanted);
    let fits =
        |episode: &&Episode| parts(wanted).all(|part| parts(episode.name()).any(|own| own == part));
    all().find(fits).ok_or_else(|| {
        let names: Vec<_> = all().map(|episode| episode.name()).collect();
        anyhow::anyhow!(
            "there is no episode `{name}`; give the number or name of one of: {}",
            names.join(", ")
        )
    })
}
