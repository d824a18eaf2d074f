//! The series as a whole: its episodes, and how one is added.

#[cfg(feature = "new")]
pub mod new;

use common::Episode;

/// Every episode, in reading order.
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

/// The episode with this name, or with no name all of them.
pub fn choose(name: Option<&str>) -> anyhow::Result<Vec<&'static Episode>> {
    name.map_or(Ok(SERIES.into()), |name| Ok(vec![find(name)?]))
}

/// The episode that `name` stands for: `episode03-shared`, `episode03`, `03`, `3` or `shared`.
pub fn find(name: &str) -> anyhow::Result<&'static Episode> {
    fn parts(name: &str) -> impl Iterator<Item = &str> {
        let name = name.trim_start_matches("episode").trim_matches(['-', '/']);
        name.splitn(2, '-').map(|part| part.trim_start_matches('0'))
    }
    let wanted = name.to_lowercase();
    let fits = |episode: &&&Episode| {
        parts(&wanted).all(|part| parts(episode.name()).any(|own| own == part))
    };
    SERIES.iter().find(fits).copied().ok_or_else(|| {
        let names: Vec<_> = SERIES.iter().map(|episode| episode.name()).collect();
        anyhow::anyhow!(
            "there is no episode `{name}`; give the number or name of one of: {}",
            names.join(", ")
        )
    })
}
