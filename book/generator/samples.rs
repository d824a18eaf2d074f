//! What a reader can open in the editor. A page marks each place with `data-editor="ID"`, which a
//! code host and stock mdBook ignore. `editor/build/samples.ts` reads what is gathered here.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use common::Variant;
use common::record::HEADLINE_SIDE;
use serde::Serialize;

use crate::evidence::Evidence;
use crate::html::{flat_name, regex};
use crate::listing::{self, File};

/// The side at which a ragged transpose is checked. Its odd size is the point of its chapter.
const RAGGED_SIDE: u64 = 256;

/// The samples of the pages so far, by their IDs. A reader's work is saved under an ID, so a
/// sample keeps its ID from one release to the next.
#[derive(Default)]
pub struct Samples {
    all: Mutex<BTreeMap<String, Sample>>,
    /// The launches that pages have declared, by their file's path.
    declared: Mutex<BTreeMap<String, Vec<Launch>>>,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Sample {
    Kernel(Kernel),
    /// The engine has the exercises, so a name is enough.
    Exercise {
        exercise: String,
    },
}

#[derive(Clone, Serialize)]
pub struct Kernel {
    /// The name of its file.
    main: String,
    /// The text of that file, of its headers and of its reference.
    files: BTreeMap<String, String>,
    launches: Vec<Launch>,
    edit: Option<Edit>,
}

/// One way to run a file.
#[derive(Clone, Default, Serialize)]
struct Launch {
    name: String,
    /// As `episodes check` takes them.
    options: String,
    /// The size and the card of the estimate.
    estimate: String,
}

/// An edit to try.
#[derive(Clone, Serialize)]
struct Edit {
    text: String,
    options: String,
}

impl Samples {
    /// Adds a launch to a file that no variant launches, or whose experiment changes the launch.
    pub fn declare(&self, path: &str, options: &str) {
        let (name, _) = split(options, &["--kernel"]);
        let launch = Launch { name, options: options.into(), estimate: String::new() };
        self.declared.lock().unwrap().entry(path.into()).or_default().push(launch);
    }

    /// The mark for a listing of `file`, which is empty if the file cannot run by itself.
    pub fn kernel(&self, evidence: &Evidence, file: &File) -> Result<String> {
        let id = format!("kernel/{}", file.path());
        let kernel = Kernel::of(evidence, file, self.launches(evidence, file)?)?;
        Ok(kernel.map_or(String::new(), |kernel| self.add(id, Sample::Kernel(kernel))))
    }

    /// The same for an edit to try. Its options come later, from [`Self::follow_commands`].
    pub fn edit(&self, evidence: &Evidence, file: &File, edited: &File) -> Result<String> {
        let Some(mut kernel) = Kernel::of(evidence, file, self.launches(evidence, file)?)? else {
            return Ok(String::new());
        };
        kernel.launches.truncate(1);
        let options = kernel.launches[0].options.clone();
        kernel.edit = Some(Edit { text: edited.text().into(), options });
        let id = format!("edit/{}/{}", flat_name(file.page()), kernel.main);
        Ok(self.add(id, Sample::Kernel(kernel)))
    }

    pub fn exercise(&self, name: &str) -> String {
        self.add(format!("exercise/{name}"), Sample::Exercise { exercise: name.into() })
    }

    /// The playground starts with `file`, which has a launch line.
    pub fn playground(&self, file: &File) -> String {
        let main = file_name(file.path());
        let files = [(main.clone(), file.text().into()), ("reference.cu".into(), String::new())];
        let launches = vec![Launch::default()];
        let kernel = Kernel { main, files: files.into(), launches, edit: None };
        self.add("playground".into(), Sample::Kernel(kernel))
    }

    /// The different ways in which the book runs a file.
    fn launches(&self, evidence: &Evidence, file: &File) -> Result<Vec<Launch>> {
        if let Some(declared) = self.declared.lock().unwrap().get(file.path()) {
            return Ok(declared.clone());
        }
        let mut launches: Vec<Launch> = Vec::new();
        // A check is of one launch, so it cannot run a variant that takes several.
        let runs_it = |it: &&Variant| it.kernel().name() == file.path() && it.earlier().is_empty();
        for variant in evidence.variants().filter(runs_it) {
            let launch = Launch::of(evidence, variant, file)?;
            if launches.iter().all(|known| known.options != launch.options) {
                launches.push(launch);
            }
        }
        Ok(launches)
    }

    fn add(&self, id: String, sample: Sample) -> String {
        let mark = format!(" data-editor=\"{id}\"");
        self.all.lock().unwrap().insert(id, sample);
        mark
    }

    /// Runs each edit of a filled-in page as the commands below it do, so the two cannot disagree.
    pub fn follow_commands(&self, page: &str) -> Result<()> {
        let (mut samples, mut seen) = (self.all.lock().unwrap(), Vec::new());
        for section in page.split(" data-editor=\"").filter(|section| section.starts_with("edit/"))
        {
            let id = section.split('"').next().unwrap_or_default();
            ensure!(!seen.contains(&id), "a page can have only one edit to try for each file");
            seen.push(id);
            if let Some(Sample::Kernel(kernel)) = samples.get_mut(id) {
                kernel.follow_commands(section);
            }
        }
        Ok(())
    }

    pub fn all(&self) -> BTreeMap<String, Sample> {
        self.all.lock().unwrap().clone()
    }
}

impl Kernel {
    /// `None` if it has no launch.
    fn of(evidence: &Evidence, file: &File, launches: Vec<Launch>) -> Result<Option<Self>> {
        if launches.is_empty() {
            return Ok(None);
        }
        let main = file_name(file.path());
        let mut files = BTreeMap::from([(main.clone(), file.text().to_string())]);
        add_headers(&mut files, &evidence.root, file.path(), file.text())?;
        let words = launches.iter().flat_map(|launch| launch.options.split_whitespace());
        for reference in words.filter(|word| word.ends_with(".cu")) {
            let text = listing::read(&evidence.root, reference)?;
            add_headers(&mut files, &evidence.root, reference, &text)?;
            files.insert(reference.into(), text);
        }
        Ok(Some(Self { main, files, launches, edit: None }))
    }

    fn follow_commands(&mut self, section: &str) {
        let (Some(edit), [unedited]) = (&mut self.edit, &mut self.launches[..]) else { return };
        let estimates = regex!(r"(?m)^episodes estimate \S+(.*)\nepisodes estimate mine\.cu(.*)");
        let check = regex!(r"(?m)^episodes check mine\.cu(.*)");
        if let Some(commands) = estimates.captures(section) {
            let [before, after] = commands.extract().1;
            // An estimate judges no output, and its size is far too large to check.
            let (kept, _) = split(&unedited.options, &["--expect", "--size"]);
            let for_check = |options| {
                let (_, rest) = split(options, &["--expect", "--size", "--card", "-I"]);
                format!("{rest} {kept}").trim().to_string()
            };
            (unedited.options, edit.options) = (for_check(before), for_check(after));
            let (given, _) = split(after, &["--size", "--card"]);
            let size = if given.contains("--size") { "" } else { &unedited.estimate };
            unedited.estimate = format!("{size} {given}").trim().into();
        } else if let Some(command) = check.captures(section) {
            // In the editor, the headers lie beside the file.
            edit.options = split(&command[1], &["-I"]).1;
        }
    }
}

impl Launch {
    fn of(evidence: &Evidence, variant: &Variant, file: &File) -> Result<Self> {
        let size = |side| format!("--size {}", evidence.shape_of(variant.name(), side).as_option());
        let mut options = variant.check_options()?.join(" ");
        // A reader may then rename the file's only kernel.
        if file.text().matches("__global__").count() == 1 && !file.text().contains("template") {
            options = split(&options, &["--kernel"]).1;
        }
        if variant.is_ragged() && !options.contains("--size") {
            options = format!("{options} {}", size(RAGGED_SIDE));
        }
        Ok(Self { name: variant.name().into(), options, estimate: size(HEADLINE_SIDE) })
    }
}

/// The options that have one of these `names`, with their values, and then all the others.
fn split(options: &str, names: &[&str]) -> (String, String) {
    let (mut named, mut others) = (Vec::new(), Vec::new());
    let mut words = options.split_whitespace();
    while let Some(word) = words.next() {
        match names.contains(&word) {
            true => named.extend([word, words.next().unwrap_or_default()]),
            false => others.push(word),
        }
    }
    (named.join(" "), others.join(" "))
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).into()
}

/// Adds what the file at `path` includes from beside it, by the name that it uses.
fn add_headers(
    files: &mut BTreeMap<String, String>,
    root: &Path,
    path: &str,
    text: &str,
) -> Result<()> {
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    for include in regex!(r#"(?m)^#include "(.+?)""#).captures_iter(text) {
        let (name, path) = (&include[1], format!("{folder}/{}", &include[1]));
        if !files.contains_key(name) && root.join(&path).is_file() {
            let header = listing::read(root, &path)?;
            files.insert(name.into(), header.clone());
            add_headers(files, root, &path, &header)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_checked_at_a_small_size_and_estimated_as_its_commands_say() {
        let (options, estimate) = ("--block 32x8 --size 255x257".into(), "--size 64".into());
        let mut kernel = Kernel {
            main: "a.cu".into(),
            files: BTreeMap::new(),
            launches: vec![Launch { name: "a".into(), options, estimate }],
            edit: Some(Edit { text: String::new(), options: String::new() }),
        };
        kernel.follow_commands(
            "episodes estimate x/a.cu --size 8191x8193 --card h200\n\
             episodes estimate mine.cu -I x --block 32x32 --size 8191x8193 --card h200\n",
        );
        assert_eq!(kernel.edit.unwrap().options, "--block 32x32 --size 255x257");
        assert_eq!(kernel.launches[0].options, "--size 255x257");
        assert_eq!(kernel.launches[0].estimate, "--size 8191x8193 --card h200");
    }
}
