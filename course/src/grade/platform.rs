//! The names that learning platforms give to the files and folders that they export.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use compiler::source::read_text;
use once_cell::sync::Lazy;
use regex_lite::Regex;

const CLASSROOM_FILE_BYTES: usize = 16 << 10;

/// `NAME[_LATE]_ID_UPLOAD_FILE`, or `..._ID_text.html` for a typed answer. A name can be all digits
/// and anonymous grading has none, so the order of these readings matters.
static CANVAS: Lazy<[Regex; 4]> = Lazy::new(|| {
    [
        r"(?<late>LATE_)?(?<id>anon_[A-Za-z0-9]{5})",
        r"(?<late>LATE_)(?<id>\d+)",
        r"(?<name>[^ .]*?)_(?<late>LATE_|late_)?(?<id>\d+)",
        r"(?<id>\d+)",
    ]
    .map(|who| pattern(&format!(r"^{who}_(?:(?<upload>\d+)_(?<file>.+)|(?:text|link)\.html)$")))
});
/// `Full Name_ID_assignsubmission_file` as a folder, or followed by `_FILE`.
static MOODLE: Lazy<Regex> = Lazy::new(|| {
    pattern(r"^(?<name>.+?)(?:_(?<id>\d+))?_assignsubmission_[a-z]+(?:_(?<file>.+)?)?$")
});

/// Classroom 50 clones each `SLUG-USER` into `SLUG_submissions_TIME`. GitHub Classroom's old
/// downloads are in `SLUG-submissions`.
static CLONES: Lazy<Regex> =
    Lazy::new(|| pattern(r"^(.+)(?:_submissions_\d{4}_\d\d_\d\d_T_.*|-submissions)$"));

/// A platform that takes grades and feedback back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    Canvas,
    Moodle,
}

/// Whose work something is.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub name: String,
    /// The platform's own, or nothing.
    pub id: String,
    pub is_late: bool,
    pub platform: Option<Platform>,
}

/// What the name of a file or folder from Canvas or Moodle says.
pub struct Exported {
    pub owner: Owner,
    /// The name that the student gave it.
    pub file: Option<String>,
    /// Canvas's number for the upload.
    pub upload: Option<String>,
}

impl Owner {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// What their variants are drawn from.
    pub fn id_or_name(&self) -> &str {
        if self.id.is_empty() { &self.name } else { &self.id }
    }

    /// Tells apart two students of the same name.
    pub fn title(&self) -> String {
        if self.id_or_name() == self.name {
            self.name.clone()
        } else {
            format!("{} ({})", self.name, self.id)
        }
    }
}

pub fn exported(name: &str, is_folder: bool) -> Option<Exported> {
    let (platform, found) = match MOODLE.captures(name) {
        Some(found) => (Platform::Moodle, found),
        // The time in the name of a download would pass for Canvas's numbers.
        None if is_folder || CLONES.is_match(name) => return None,
        None => (Platform::Canvas, CANVAS.iter().find_map(|reading| reading.captures(name))?),
    };
    let part = |name| found.name(name).map(|it| it.as_str().to_string());
    let id = part("id").unwrap_or_default();
    let name = part("name").filter(|name| !name.is_empty()).unwrap_or(id.clone());
    let owner = Owner { name, id, is_late: part("late").is_some(), platform: Some(platform) };
    Some(Exported { owner, file: part("file"), upload: part("upload") })
}

/// The `SLUG-` that stands before each user's name, if these entries of a folder are clones.
pub fn repository_prefix(folder_name: &str, entries: &[PathBuf]) -> Option<String> {
    if let Some(found) = CLONES.captures(folder_name) {
        return Some(format!("{}-", &found[1]));
    }
    // Each clone says so too. A student can edit theirs, so the most common answer counts.
    let mut votes = BTreeMap::<_, usize>::new();
    for prefix in entries.iter().filter_map(|clone| prefix_in(clone)) {
        *votes.entry(prefix).or_default() += 1;
    }
    votes.into_iter().rev().max_by_key(|(_, votes)| *votes).map(|(prefix, _)| prefix)
}

fn prefix_in(clone: &Path) -> Option<String> {
    let text = read_text(&clone.join(".classroom50.yaml"), CLASSROOM_FILE_BYTES).ok()?;
    let value = |key| {
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(value.trim().trim_matches('"').to_lowercase())
    };
    Some(format!("{}-{}-", value("classroom:")?, value("assignment:")?))
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, and tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platforms_names_are_taken_apart() {
        let read = |name: &str| match exported(name, !name.contains('.')) {
            Some(Exported { owner: Owner { name, id, is_late, .. }, file, .. }) => {
                format!("{name}|{id}|{is_late}|{}", file.unwrap_or_default())
            }
            None => String::new(),
        };
        for (name, parts) in [
            ("lastfirst_LATE_12345_678_tile-1.cu", "lastfirst|12345|true|tile-1.cu"),
            ("núñezjosé_12_34_a_5_6_b.zip", "núñezjosé|12|false|a_5_6_b.zip"),
            ("van_dam7_12_34_no_padding.cu", "van_dam7|12|false|no_padding.cu"),
            ("LATE_anon_Xy3Zq_34_tile.cu", "anon_Xy3Zq|anon_Xy3Zq|true|tile.cu"),
            ("anon_12345_34_tile.cu", "anon_12345|anon_12345|false|tile.cu"),
            ("12_34567_678_copy.cu", "12|34567|false|copy.cu"),
            ("12_LATE_34567_678_9_a.cu", "12|34567|true|9_a.cu"),
            ("12_34567_text.html", "12|34567|false|"),
            ("_34567_678_copy.cu", "34567|34567|false|copy.cu"),
            ("LATE_34567_678_copy.cu", "34567|34567|true|copy.cu"),
            ("late_34567_678_copy.cu", "late|34567|false|copy.cu"),
            ("anon_1234567_34_tile.cu", "anon|1234567|false|tile.cu"),
            ("lastfirst_12_text.html", "lastfirst|12|false|"),
            ("First Last_91_assignsubmission_file", "First Last|91|false|"),
            ("First Last_91_assignsubmission_file_", "First Last|91|false|"),
            (
                "First Last_91_assignsubmission_file_no_padding.cu",
                "First Last|91|false|no_padding.cu",
            ),
            ("Default group_assignsubmission_onlinetext", "Default group||false|"),
            ("student_1_2_b", ""),
            ("student01.zip", ""),
        ] {
            assert_eq!(read(name), parts, "{name}");
        }
    }
}
