//! What a reader can open in the editor. A page marks each place with `data-editor="ID"`, which a
//! code host and stock mdBook ignore. `editor/build/samples.ts` reads what is gathered here.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use common::record::HEADLINE_SIDE;
use common::{Shape, Variant};
use serde::Serialize;

use crate::evidence::Evidence;
use crate::html::{flat_name, regex};
use crate::listing::{self, File};

/// The side at which a ragged transpose is checked. Its odd size is the point of its chapter.
const RAGGED_SIDE: usize = 256;

/// The samples of the pages so far, by their IDs. A reader's work is saved under an ID, so a
/// sample keeps its ID from one release to the next.
#[derive(Default)]
pub struct Samples {
    all: Mutex<BTreeMap<String, Sample>>,
    /// The options of each file that no episode launches, by its path.
    declared: Mutex<BTreeMap<String, String>>,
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
    /// Lets a file run that no episode launches.
    pub fn declare(&self, path: &str, options: &str) {
        self.declared.lock().unwrap().insert(path.into(), options.into());
    }

    /// The mark for a listing of `file`, which is empty if the file cannot run by itself.
    pub fn kernel(&self, evidence: &Evidence, file: &File) -> Result<String> {
        let id = format!("kernel/{}", file.path());
        let kernel = Kernel::of(evidence, file, self.launches(evidence, file))?;
        Ok(kernel.map_or(String::new(), |kernel| self.add(id, Sample::Kernel(kernel))))
    }

    /// The same for an edit to try. Its options come later, from [`Self::follow_commands`].
    pub fn edit(&self, evidence: &Evidence, file: &File, edited: &File) -> Result<String> {
        let Some(mut kernel) = Kernel::of(evidence, file, self.launches(evidence, file))? else {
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
    fn launches(&self, evidence: &Evidence, file: &File) -> Vec<Launch> {
        let declared = self.declared.lock().unwrap().get(file.path()).cloned();
        let mut launches =
            Vec::from_iter(declared.map(|options| Launch { options, ..Launch::default() }));
        let variants = variants().filter(|it| it.kernel().name() == file.path());
        for launch in variants.map(|variant| Launch::of(evidence, variant, file)) {
            if launches.iter().all(|known| known.options != launch.options) {
                launches.push(launch);
            }
        }
        launches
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
        if let Some(commands) = estimates.captures(section) {
            let [before, after] = commands.extract().1;
            // An estimate's size is far too large to check, so the check keeps its own.
            let only_for_estimates = regex!(r" --(size|card) \S+");
            let size = only_for_estimates.find(&unedited.options).map_or("", |size| size.as_str());
            let for_check = |options| {
                format!("{}{size}", only_for_estimates.replace_all(options, "")).trim().to_string()
            };
            edit.options = for_check(after);
            unedited.options = for_check(before);
            let given: String = only_for_estimates.find_iter(after).map(|it| it.as_str()).collect();
            if given.contains("--size") {
                unedited.estimate.clear();
            }
            unedited.estimate += &given;
        } else if let Some(command) = regex!(r"(?m)^episodes check mine\.cu(.*)").captures(section)
        {
            edit.options = command[1].trim().into();
        }
    }
}

impl Launch {
    fn of(evidence: &Evidence, variant: &Variant, file: &File) -> Self {
        let size = |side| {
            let Shape { rows, cols } = evidence.shape_of(variant.name(), side);
            format!("--size {rows}x{cols}")
        };
        let mut options = variant.launch().to_string();
        if file.text().matches("__global__").count() > 1 && !options.contains("--kernel") {
            options = format!("--kernel {} {options}", variant.entry());
        }
        if variant.is_ragged() && variant.workload().moves().is_some() {
            options = format!("{options} {}", size(RAGGED_SIDE));
        }
        Self { name: variant.name().into(), options, estimate: size(HEADLINE_SIDE) }
    }
}

fn variants() -> impl Iterator<Item = &'static Variant> {
    let episodes = || crate::episodes().iter();
    let of_experiments = episodes().flat_map(|it| it.experiments()).flat_map(|it| it.variants());
    episodes().flat_map(|episode| episode.variants()).chain(of_experiments).copied()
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
